//! Pair ridge: which relations already link the two entities, and what each says about the asked one.
//!
//! M has a row for each ordered pair of distinct, linked entities, and a column for each directed relation. With
//! P = (MᵀM + λI)⁻¹ and B = −P / diag(P) with a zero diagonal, the scores are MB. That is EASE (Steck 2019): each
//! column of B is the ridge regression of one directed relation on the others. A pair without a link scores 0.

mod groups;
mod patterns;
mod weights;

use linkwise_graph::{EntityId, Graph, Kind, Query};
use rayon::prelude::*;

use super::sums::Sums;
use super::{in_order, positions_by};
use crate::Result;
use crate::model::{Question, Scorer, Visit};
use weights::Weights;

pub(super) struct PairRidge {
    graph: Graph,
    weights: Weights,
}

impl PairRidge {
    pub fn new(graph: &Graph) -> Self {
        Self { graph: graph.clone(), weights: Weights::fit(graph) }
    }

    /// The kinds of the edges from the source to each of the sorted candidates, read from the end that has fewer.
    fn links(&self, source: EntityId, candidates: &[EntityId]) -> Vec<Vec<Kind>> {
        let edges = self.graph.edges(source);
        if candidates.iter().map(|&candidate| self.graph.edges(candidate).len()).sum::<usize>() < edges.len() {
            return candidates.iter().map(|&candidate| self.graph.kinds_between(source, candidate).collect()).collect();
        }
        let mut links = vec![Vec::new(); candidates.len()];
        for edge in edges {
            if let Ok(candidate) = candidates.binary_search(&edge.target) {
                links[candidate].push(edge.kind);
            }
        }
        links
    }

    /// Answers the questions at these positions, which have one source.
    fn score_source(&self, questions: &[Question], positions: &[usize]) -> Vec<(usize, Vec<f32>)> {
        let mut candidates: Vec<EntityId> =
            positions.iter().flat_map(|&position| &questions[position].candidates).copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        let links = self.links(questions[positions[0]].query.source, &candidates);
        let row = |question: &Question| {
            let weight = self.weights.toward(question.query.kind);
            let score = |candidate: &EntityId| {
                let kinds = &links[candidates.partition_point(|other| other < candidate)];
                kinds.iter().fold(0.0, |sum, &kind| sum + f64::from(weight(kind))) as f32
            };
            question.candidates.iter().map(score).collect()
        };
        positions.iter().map(|&position| (position, row(&questions[position]))).collect()
    }
}

impl Scorer for PairRidge {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        queries.par_iter().enumerate().for_each_init(
            || Sums::new(self.graph.entities().len()),
            |sums, (position, query)| {
                let weight = self.weights.toward(query.kind);
                self.graph.edges(query.source).iter().for_each(|edge| sums.add(edge.target, weight(edge.kind)));
                visit(position, sums.take());
            },
        );
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let by_source = positions_by(questions, |question| question.query.source);
        Ok(in_order(by_source.par_iter().flat_map_iter(|positions| self.score_source(questions, positions)).collect()))
    }
}

/// The most directed relations that are fitted together.
fn largest_group(graph: &Graph) -> f64 {
    2.0 * groups::size_limit(graph.relations().len()) as f64
}

pub(super) fn memory(graph: &Graph) -> f64 {
    let kinds = 2.0 * graph.relations().len() as f64;
    let patterns = 32.0 * graph.triples().len() as f64;
    // The matrices in double precision, the weights in single, and what an inversion keeps of each row.
    let matrices = kinds * (12.0 * largest_group(graph) + 1200.0);
    patterns + matrices + (rayon::current_num_threads() * graph.entities().len()) as f64 * Sums::BYTES_PER_ENTITY
}

pub(super) fn preparing_work(graph: &Graph) -> f64 {
    let kinds = 2.0 * graph.relations().len() as f64;
    100.0 * graph.triples().len() as f64 + kinds * largest_group(graph).powi(2) / super::OPERATIONS_PER_STEP
}

pub(super) fn asking_work(graph: &Graph, queries: &[Query]) -> f64 {
    queries.iter().map(|query| graph.edges(query.source).len() as f64).sum()
}
