//! Classes that stand in the text or the features themselves. A table with the columns `id`, `label` and `text` makes
//! each entity's class its name.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{Dataset, Features};

use crate::model::content::Sources;
use crate::{Error, Result};

/// An entity's key, and one of its classes.
pub(super) type Labelled<'a> = (&'a str, &'a str);

/// The position of a column of the features that is the class of every entity which has them.
fn class_column(features: &Features, labelled: &[Labelled]) -> Option<usize> {
    let rows: Vec<_> =
        labelled.iter().filter_map(|(key, class)| Some((features.of(key)?, class.parse::<f32>().ok()))).collect();
    let is_class = |&column: &usize| rows.iter().all(|(vector, class)| *class == Some(vector[column]));
    (0..features.width()).find(is_class).filter(|_| rows.len() > 1)
}

/// Fails if the classifier could read the classes off its sources.
pub(super) fn check_sources(sources: &Sources, data: &Dataset, labelled: &[Labelled]) -> Result<()> {
    let labels = &data.labels;
    let says_class =
        |(key, class): &&Labelled| [labels.entity_name(key), labels.entity_description(key)].contains(&Some(class));
    if sources.text.is_some() && 2 * labelled.iter().filter(says_class).count() > labelled.len() {
        return Err(Error::Unsuitable(message!(
            "the entities' names or descriptions are their classes, so ",
            setting("text"),
            " would read the answers: in the table of nodes, call that column class"
        )));
    }
    match labels.features().filter(|_| sources.features.is_some()).and_then(|own| class_column(own, labelled)) {
        Some(column) => {
            Err(Error::Unsuitable(format!("number {} of the features is the class: remove it", column + 1).into()))
        }
        None => Ok(()),
    }
}
