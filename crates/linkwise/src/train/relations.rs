//! Training to predict the relation between two entities, with other relations as the negatives.
//!
//! Each relation makes a query of its own, and a learner judges one query at a time. So the loss is one that takes each
//! score alone, the binary one, and a step is two batches: the triples, and their wrong relations. Any learner can
//! then be taught.

use linkwise_graph::{Graph, Side, Triple};
use linkwise_kernels::Loss;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::task::Task;
use super::{LossKind, Sampling, Settings};
use crate::model::{Batch, ModelKind, Question, Shaping};
use crate::random::{Purpose, stream};
use crate::{Error, Result};

/// The wrong relations for each triple, for a model with vectors, and for one that runs a propagation for each.
const NEGATIVES: (usize, usize) = (16, 7);
/// The most propagations that a validation takes by default.
const VALIDATION_SCORES: usize = 30_000;

/// The part of a triple that is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TaskKind {
    /// The head or the tail, given the other and the relation.
    #[default]
    Entity,
    /// The relation, given the head and the tail.
    Relation,
}

impl TaskKind {
    pub(crate) fn is_entity(&self) -> bool {
        *self == Self::Entity
    }
}

/// The `given` settings over those that relation prediction needs, if that is their task.
pub(super) fn with_task_defaults(given: Settings, graph: &Graph) -> Result<Settings> {
    if given.task != Some(TaskKind::Relation) {
        return Ok(given);
    }
    let model = given.model.unwrap_or_default();
    if matches!(model, ModelKind::NeuralLp | ModelKind::Drum) {
        return Err(Error::Settings(format!("{model} cannot learn to predict relations: use nodepiece or nbfnet")));
    }
    let unusable = [
        ("loss", given.loss.is_some_and(|loss| loss != LossKind::Binary)),
        ("shared-negatives", given.shared_negatives.is_some()),
        ("answers", given.answers.is_some_and(|most| most > 1)),
        ("sampling", given.sampling == Some(Sampling::Stratified)),
        ("smoothing", given.smoothing.is_some_and(|share| share != 0.0)),
    ];
    if let Some((name, _)) = unusable.into_iter().find(|setting| setting.1) {
        return Err(Error::Settings(format!(
            "relations are learned with the plain binary loss, against --negatives wrong ones: leave out {name}"
        )));
    }
    let affordable = (VALIDATION_SCORES / graph.relations().len().max(1)).clamp(50, 1000);
    let own = Settings {
        loss: Some(LossKind::Binary),
        negatives: Some(if model.has_vectors() { NEGATIVES.0 } else { NEGATIVES.1 }),
        // A table's scores start near zero, and the binary loss needs them far from it.
        learning_rate: (model.has_vectors() && model != ModelKind::Nodepiece).then_some(0.05),
        // A step computes the background twice, so it should serve many questions.
        batch_size: (model == ModelKind::Nbfnet).then(|| (graph.triples().len() / 20).clamp(1, 64)),
        validation_triples: (!model.has_vectors()).then_some(affordable),
        ..Settings::default()
    };
    Ok(given.or(&own))
}

impl Task {
    /// The second half of a step: each triple of `batch` under `count` relations that the graph does not state for it.
    pub fn wrong_relations(&self, batch: &Batch, count: usize, seed: u64, step: u64) -> Batch {
        let rivals = |question: &Question| {
            let triple = question.query.triple(question.candidates[0]);
            // The draw follows the triple and not its place, so every share of the step makes the same one.
            let number = self.examples.partition_point(|example| *example < triple);
            let mut random = stream(seed, Purpose::WrongRelations, [step, number as u64]);
            let others = |relation| Triple { relation, ..triple };
            let linking = self.graph.kinds_between(triple.head, triple.tail);
            let stated: Vec<_> =
                linking.map(|kind| kind.relation()).filter(|&id| self.stated.contains(others(id))).collect();
            let mut wrong: Vec<_> = self.relations.iter().copied().filter(|id| !stated.contains(id)).collect();
            let drawn = wrong.partial_shuffle(&mut random, count).0.iter();
            let asked = drawn.map(|&relation| others(relation).query(Side::Tail));
            asked.map(|(query, tail)| Question { query, candidates: vec![tail] }).collect::<Vec<_>>()
        };
        Batch {
            questions: batch.questions.par_iter().flat_map_iter(rivals).collect(),
            markings: vec![],
            loss: Loss::Wrong,
            shaping: Shaping { n3: 0.0, ..batch.shaping },
            ..batch.clone()
        }
    }
}
