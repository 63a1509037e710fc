//! A scoring function with its relation vectors: one for each relation, and one for each inverse.

use linkwise_graph::Kind;
use linkwise_kernels::{Isa, Matrix, Metric, add_scaled, dot, products_to_euclidean};
use rayon::prelude::*;

use super::{Norm, Scoring};
use crate::Result;
use crate::model::{Model, RelationRows};
use crate::parameters::{Init, Layout, Parameters};

/// Keeps a vector of zeros from being divided by its length.
const SHORTEST: f32 = 1e-12;

#[derive(Clone, Copy)]
pub(crate) struct Decoder {
    pub scoring: Scoring,
    pub metric: Metric,
    pub dim: usize,
    pub isa: Isa,
    /// The row of the parameters at which the relation vectors start.
    pub first_row: u32,
}

impl Decoder {
    pub fn declare(
        model: &Model,
        layout: &mut Layout,
        (scoring, norm): (Scoring, Option<Norm>),
        dim: usize,
        init: Init,
    ) -> Result<Self> {
        let first_row = layout.add_rows("relations.weight", 2 * model.relations.len(), dim, init);
        Ok(Self { scoring, metric: scoring.metric(norm)?, dim, isa: model.device.isa(), first_row })
    }

    pub fn query_width(&self) -> usize {
        self.metric.query_width(self.dim)
    }

    /// The rows of the parameters that a query of this kind reads: its own, and for PairRE its inverse's.
    pub fn rows(&self, relations: &RelationRows, kind: Kind) -> [u32; 2] {
        let second = if self.scoring == Scoring::Pairre { kind.inverse() } else { kind };
        [kind, second].map(|kind| self.first_row + relations.directed(kind))
    }

    pub fn query(&self, parameters: &Parameters, source: &[f32], rows: [u32; 2], query: &mut [f32]) {
        let (query, weights) = query.split_at_mut(self.dim);
        self.scoring.query(source, parameters.row(rows[0]), query);
        weights.copy_from_slice(&parameters.row(rows[1])[..weights.len()]);
    }

    /// Gives vectors unit length if the scoring function asks for it, and then returns the factors that did so.
    pub fn normalise(&self, vectors: &mut [f32]) -> Vec<f32> {
        if self.scoring != Scoring::Pairre {
            return Vec::new();
        }
        let normalise = |vector: &mut [f32]| {
            let factor = dot(vector, vector).sqrt().max(SHORTEST).recip();
            vector.iter_mut().for_each(|value| *value *= factor);
            factor
        };
        vectors.par_chunks_exact_mut(self.dim).map(normalise).collect()
    }

    pub fn normalise_backward(&self, vectors: &[f32], factors: &[f32], d_vectors: &mut [f32]) {
        let rows = d_vectors.par_chunks_exact_mut(self.dim).zip(vectors.par_chunks_exact(self.dim));
        rows.zip(factors).for_each(|((d_vector, vector), factor)| {
            add_scaled(d_vector, -dot(d_vector, vector), vector);
            d_vector.iter_mut().for_each(|value| *value *= factor);
        });
    }

    /// What [`score_all`](Self::score_all) needs beside the vectors: for a Euclidean metric, their squared lengths.
    pub fn squares(&self, vectors: &[f32]) -> Vec<f32> {
        let needed = if self.metric == Metric::Euclidean { vectors } else { &[] };
        needed.chunks_exact(self.dim).map(|vector| dot(vector, vector)).collect()
    }

    /// Writes, for each query, a row with its score for every vector.
    pub fn score_all(&self, queries: &[f32], vectors: &[f32], squares: &[f32], scores: &mut [f32]) {
        /// The vectors that stay in cache while every query is compared with them.
        const TILE: usize = 32;
        let (count, each_query) = (vectors.len() / self.dim, queries.chunks_exact(self.query_width()));
        if self.metric.is_product() {
            Matrix::new(queries, self.dim).times(Matrix::new(vectors, self.dim).transposed(), scores);
            if self.metric == Metric::Euclidean {
                for (query, scores) in each_query.zip(scores.chunks_exact_mut(count)) {
                    products_to_euclidean(self.isa, dot(query, query), squares, scores);
                }
            }
            return;
        }
        let in_order: [u32; TILE] = std::array::from_fn(|row| row as u32);
        for (number, tile) in vectors.chunks(TILE * self.dim).enumerate() {
            let rows = &in_order[..tile.len() / self.dim];
            for (query, scores) in each_query.clone().zip(scores.chunks_exact_mut(count)) {
                self.metric.score(self.isa, query, tile, rows, &mut scores[number * TILE..][..rows.len()]);
            }
        }
    }
}
