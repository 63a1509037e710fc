//! The popularity baseline: a model that loses to it has learned nothing.

use linkwise_graph::{EntityId, Graph, Id, Kind, Query};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Family, Model, Question, Scorer, Visit};
use crate::Result;

/// Scores a candidate by how often it is the asked end of the asked relation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Degree {}

impl Family for Degree {
    fn scorer(&self, _: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Counter(graph.clone())))
    }

    fn longest_path(&self) -> Option<usize> {
        None
    }

    fn is_tied_to_relations(&self) -> bool {
        false
    }
}

struct Counter(Graph);

impl Counter {
    /// How many queries of this kind the candidate answers.
    fn count(&self, kind: Kind, candidate: EntityId) -> f32 {
        self.0.answers(Query { source: candidate, kind: kind.inverse() }).len() as f32
    }
}

impl Scorer for Counter {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let numbered: Vec<_> = queries.iter().enumerate().collect();
        numbered.par_chunk_by(|a, b| a.1.kind == b.1.kind).for_each(|run| {
            let sources = (0..self.0.entities().len()).map(Id::from_index);
            let scores: Vec<f32> = sources.map(|candidate| self.count(run[0].1.kind, candidate)).collect();
            run.par_iter().for_each(|&(index, _)| visit(index, &scores));
        });
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let counts = |Question { query, candidates }: &Question| {
            candidates.iter().map(|&candidate| self.count(query.kind, candidate)).collect()
        };
        Ok(questions.par_iter().map(counts).collect())
    }
}
