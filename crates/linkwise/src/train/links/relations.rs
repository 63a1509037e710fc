//! Training to predict the relation between two entities, with other relations as the negatives.
//!
//! Each relation makes a query of its own, and a learner takes one query at a time. So the loss is one that takes each
//! score alone, the binary one, and a step is two batches: the triples, and their wrong relations. Any learner can
//! then be taught.

use linkwise_graph::{Side, Triple};
use linkwise_kernels::Loss;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::task::Task;
use crate::model::{Batch, Question, Shaping};
use crate::random::{Purpose, stream};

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
            shaping: Shaping { n3: 0.0, relation_weight: 0.0, ..batch.shaping },
            ..batch.clone()
        }
    }
}
