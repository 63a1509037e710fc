//! What a run must know about the trained model that it starts from.

use linkwise_graph::Graph;
use linkwise_graph::message::{Message, message, setting};

use super::task::Task;
use crate::model::UnknownRelations;
use crate::{Model, Result};

/// The starting model was trained on some of this run's validation triples.
pub(super) struct Leak {
    share: f64,
    /// Whether it can know them by heart, so that validation would choose the weights that have forgotten least.
    pub spoils_validation: bool,
}

impl Leak {
    pub fn find(origin: &Model, tasks: &[Task]) -> Option<Self> {
        let shares = tasks.iter().filter_map(|task| origin.share_trained_on(&task.graph, &task.valid));
        Some(Self { share: shares.reduce(f64::max)?, spoils_validation: origin.entities.is_some() })
    }

    pub fn warning(&self) -> Message {
        let effect =
            if self.spoils_validation { "this run has no validation" } else { "its validation figure is too high" };
        let percent = (100.0 * self.share).ceil();
        message!(
            "the starting model was trained on about {percent:.0}% of the validation triples, so {effect}: give ",
            setting("valid"),
            " a file of triples that it has not seen"
        )
    }
}

/// The model with weights for the graph's relations that it lacks, if it lacks any.
pub(super) fn grow(origin: &Model, graph: &Graph, seed: u64, notes: &mut Vec<Message>) -> Result<Option<Model>> {
    let new = UnknownRelations::new(origin, graph);
    if new.is_empty() {
        return Ok(None);
    }
    notes.push(format!("the starting model lacks {}, and gets new weights to learn it", new.listed()).into());
    origin.with_relations(new.texts(), seed).map(Some)
}

/// Whether a blend that a run goes on from may be its result: it must answer all that the `new` model will, and must not
/// have been trained on the validation triples.
pub(super) fn is_rival(blend: &Model, tasks: &[Task], new: &Model) -> bool {
    let knows_relations = tasks.iter().all(|task| UnknownRelations::new(blend, &task.graph).is_empty());
    knows_relations && blend.history.targets == new.history.targets && Leak::find(blend, tasks).is_none()
}
