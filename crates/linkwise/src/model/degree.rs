//! The popularity baseline: a model that loses to it has learned nothing.

use linkwise_graph::{EntityId, Graph, Id, Kind, Query};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::footprint::Work;
use super::{Abilities, Architecture, Family, Kept, Model, Question, Scorer, Trainable, Visit, nothing_to_learn};
use crate::Result;
use crate::parameters::Layout;

/// Scores a candidate by how often it is the asked end of the asked relation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Degree {}

impl Family for Degree {
    fn name(&self) -> &'static str {
        "degree"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: false,
            has_vectors: false,
            follows_edges: true,
            longest_path: None,
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        1
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, _: &Model, _: &mut Layout) -> Result<()> {
        Ok(())
    }

    /// It reads the graph's own rows.
    fn footprint(&self, _: &Graph, _: Work) -> f64 {
        0.0
    }

    fn scorer(&self, _: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Counter(graph.clone())))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Err(nothing_to_learn(self))
    }
}

impl Model {
    /// The popularity baseline.
    pub(crate) fn popularity() -> Self {
        Self::without_weights(Architecture::Degree(Degree {}), Default::default())
    }

    pub(crate) fn is_popularity(&self) -> bool {
        matches!(self.architecture, Architecture::Degree(_))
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
