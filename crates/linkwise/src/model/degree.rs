//! The popularity baseline: a model that loses to it has learned nothing.

use linkwise_graph::{Graph, Id, Query};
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

    fn is_tied_to_relations(&self) -> bool {
        false
    }
}

struct Counter(Graph);

impl Scorer for Counter {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let numbered: Vec<_> = queries.iter().enumerate().collect();
        numbered.par_chunk_by(|a, b| a.1.kind == b.1.kind).for_each(|run| {
            let (kind, mut counts) = (run[0].1.kind, vec![0u32; self.0.entities().len()]);
            for triple in self.0.triples().iter().filter(|triple| triple.relation == kind.relation()) {
                counts[triple.query(kind.toward()).1.index()] += 1;
            }
            let scores: Vec<f32> = counts.into_iter().map(|count| count as f32).collect();
            run.par_iter().for_each(|&(index, _)| visit(index, &scores));
        });
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let counts = |Question { query, candidates }: &Question| {
            candidates
                .iter()
                .map(|&source| self.0.answers(Query { source, kind: query.kind.inverse() }).len() as f32)
                .collect()
        };
        Ok(questions.par_iter().map(counts).collect())
    }
}
