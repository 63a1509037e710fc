//! Which labelled entities are learned from, which choose the best weights, and which are left for a test.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use linkwise_graph::message::{Message, message};
use linkwise_graph::{Dataset, EntityId, printable};
use rand::seq::SliceRandom;

use super::classes::{Classes, Found, Labelled};
use super::recipe::ClassRecipe;
use crate::model::classifier::Example;
use crate::random::{Purpose, stream};
use crate::{Error, Result};

/// The share of the entities that is held out for validation.
const VALID_SHARE: f64 = 0.1;
const MOST_HELD_OUT: usize = 5000;
/// With fewer entities, a validation would cost more in labels than its choice of weights is worth.
const ENOUGH_TO_HOLD_OUT: usize = 1000;

pub(super) fn numbered(labelled: &[Labelled], classes: &[String]) -> Vec<Example> {
    let positions: HashMap<&str, u32> = classes.iter().map(String::as_str).zip(0..).collect();
    let example = |(entity, own): &Labelled| Example {
        entity: *entity,
        classes: own.iter().filter_map(|class| positions.get(class)).copied().collect(),
    };
    labelled.iter().map(example).collect()
}

pub(super) struct Division<'a> {
    pub train: Vec<Labelled<'a>>,
    pub valid: Vec<Labelled<'a>>,
    pub unused: Vec<Labelled<'a>>,
    /// Whether `valid` was taken from the training labels, and so cannot be told from them by a later test.
    pub is_carved: bool,
}

fn present<'a>(
    classes: &'a Classes,
    data: &Dataset,
    what: &str,
    notes: &mut Vec<Message>,
) -> Result<Vec<Labelled<'a>>> {
    let Found { present, absent } = classes.find(&data.train, &data.labels)?;
    notes.extend(absent.first().map(|(text, _)| {
        let (count, text) = (absent.len(), printable(text));
        message!("{what} entities left out because the graph lacks them: {count}, such as '{text}'")
    }));
    Ok(present)
}

/// Takes about this share of the entities from the end of the list, and leaves at least one.
fn take<'a>(from: &mut Vec<Labelled<'a>>, share: f64, at_most: usize) -> Vec<Labelled<'a>> {
    let count = ((share * from.len() as f64).round() as usize).min(at_most).min(from.len() - 1);
    from.split_off(from.len() - count)
}

impl<'a> Division<'a> {
    pub fn new(
        data: &Dataset,
        classes: &'a Classes,
        valid: Option<&'a Classes>,
        recipe: &ClassRecipe,
        notes: &mut Vec<Message>,
    ) -> Result<Self> {
        let mut train = present(classes, data, "labelled", notes)?;
        let labelled = train.len();
        train.shuffle(&mut stream(recipe.stepping.seed, Purpose::Labelled, [0, 0]));
        let unused = take(&mut train, 1.0 - recipe.label_share, usize::MAX);
        if let count @ 1.. = unused.len() {
            notes.push(message!(
                "{count} of the {labelled} labelled entities are not used, and can test the classifier"
            ));
        }
        let Some(valid) = valid else {
            let usual = if train.len() < ENOUGH_TO_HOLD_OUT { 0.0 } else { VALID_SHARE };
            let valid = take(&mut train, recipe.valid_share.unwrap_or(usual), MOST_HELD_OUT);
            notes.extend(
                (!valid.is_empty()).then(|| format!("held out {} entities for validation", valid.len()).into()),
            );
            return Ok(Self { train, valid, unused, is_carved: true });
        };
        let mut valid = present(valid, data, "validation", notes)?;
        let (learned, before): (HashSet<EntityId>, _) = (train.iter().map(|one| one.0).collect(), valid.len());
        valid.retain(|one| !learned.contains(&one.0));
        if valid.len() < before {
            notes.push(
                format!("validation entities left out because they are learned from: {}", before - valid.len()).into(),
            );
        }
        Ok(Self { train, valid, unused, is_carved: false })
    }

    /// The labels that the classifier counts as having seen.
    pub fn seen(&self) -> impl Iterator<Item = &Labelled<'a>> {
        self.train.iter().chain(self.valid.iter().filter(|_| self.is_carved))
    }

    /// Their classes, the commonest first.
    pub fn classes(&self) -> Result<Vec<String>> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        self.seen().flat_map(|one| &one.1).for_each(|class| *counts.entry(class).or_default() += 1);
        let mut classes: Vec<&str> = counts.keys().copied().collect();
        classes.sort_by_key(|class| Reverse(counts[class]));
        if let [only] = classes[..] {
            let only = printable(only);
            return Err(Error::Unsuitable(message!(
                "every labelled entity has the class '{only}': label some that have another, or a class such as 'other'"
            )));
        }
        Ok(classes.into_iter().map(str::to_owned).collect())
    }
}
