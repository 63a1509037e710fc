//! From an entity's inputs to its vector, and from a vector and a relation to a query. Each forward pass has its
//! backward pass beside it.
//!
//! ```text
//! vector = fold(inputs) + P·inputs
//! query  = (1 + keep) ⊙ vector + W₂ relu((1 + gate) ⊙ W₁·vector + shift / SHIFT_DIVISOR)
//! score  = SHARPNESS · cosine(query, the candidate's vector)
//! ```
//!
//! `keep`, `gate` and `shift` belong to the kind of query. They start at zero, as do P and W₂, so an untrained network
//! ranks by how alike the inputs are.

use linkwise_kernels::{add_scaled, dot};

use super::Text;
use crate::error::check_range;
use crate::model::Model;
use crate::model::nodepiece::Linear;
use crate::parameters::{Init, Layout, Parameters};
use crate::{Error, Result};

pub(super) const SHARPNESS: f32 = 25.0;
/// A vector of unit length has small entries, which a shift must not outgrow in a few steps.
const SHIFT_DIVISOR: f32 = 8.0;
/// Keeps a vector of zeros from being divided by its length.
const SHORTEST: f32 = 1e-6;

#[derive(Clone, Copy)]
pub(super) struct Network {
    projection: Linear,
    first: Linear,
    second: Linear,
    inputs: usize,
    pub dim: usize,
    hidden: usize,
}

/// Rows of unit length, and the factors that made them so.
pub(super) struct Directions {
    pub rows: Vec<f32>,
    factors: Vec<f32>,
}

impl Directions {
    pub fn of(mut rows: Vec<f32>, dim: usize) -> Self {
        let normalise = |row: &mut [f32]| {
            let factor = dot(row, row).sqrt().max(SHORTEST).recip();
            row.iter_mut().for_each(|value| *value *= factor);
            factor
        };
        let factors = rows.chunks_exact_mut(dim).map(normalise).collect();
        Self { rows, factors }
    }

    /// Turns the gradient of the directions into that of the rows that they were made of.
    pub fn backward(&self, d_rows: &mut [f32], dim: usize) {
        for ((d_row, row), factor) in d_rows.chunks_exact_mut(dim).zip(self.rows.chunks_exact(dim)).zip(&self.factors) {
            add_scaled(d_row, -dot(d_row, row), row);
            d_row.iter_mut().for_each(|value| *value *= factor);
        }
    }
}

/// Some queries, with what their backward pass needs.
pub(super) struct Asked {
    pub queries: Directions,
    /// W₁·vector
    linear: Vec<f32>,
    units: Vec<f32>,
}

impl Network {
    pub fn declare(shape: &Text, model: &Model, layout: &mut Layout) -> Result<Self> {
        let &Text { dim, hidden, .. } = shape;
        check_range("dim", dim, 1..=4096)?;
        check_range("hidden", hidden, 1..=16_384)?;
        shape.sources.check()?;
        if shape.sources.is_empty() {
            return Err(Error::Unsuitable("it reads neither text nor features".into()));
        }
        let inputs = shape.sources.input_width();
        let projection = Linear::declare_as_zeros(layout, "projection", inputs, dim);
        let first = Linear::declare(layout, "query.0", dim, hidden);
        let second = Linear::declare_as_zeros(layout, "query.1", hidden, dim);
        layout.add_rows("relations.weight", 2 * model.relations.len(), dim + 2 * hidden, Init::Constant(0.0));
        Ok(Self { projection, first, second, inputs, dim, hidden })
    }

    /// [row, dim] from [row, inputs]
    pub fn vectors(&self, parameters: &Parameters, inputs: &[f32]) -> Vec<f32> {
        let mut vectors = self.projection.forward(parameters, inputs);
        for (vector, row) in vectors.chunks_exact_mut(self.dim).zip(inputs.chunks_exact(self.inputs)) {
            row.chunks(self.dim).for_each(|stretch| add_scaled(vector, 1.0, stretch));
        }
        vectors
    }

    /// `d_dense` is laid out as the parameters are.
    pub fn vectors_backward(&self, inputs: &[f32], d_vectors: &[f32], d_dense: &mut [f32]) {
        self.projection.add_own_gradient(inputs, d_vectors, &mut d_dense[self.projection.own()]);
    }

    /// `keep`, `gate` and `shift`
    fn of_kind<'a>(&self, parameters: &'a Parameters, kind: u32) -> [&'a [f32]; 3] {
        let (keep, rest) = parameters.row(kind).split_at(self.dim);
        let (gate, shift) = rest.split_at(self.hidden);
        [keep, gate, shift]
    }

    /// `kinds` has each query's row of the parameters, and `sources` its source's vector.
    pub fn ask(&self, parameters: &Parameters, sources: &[f32], kinds: &[u32]) -> Asked {
        let linear = self.first.forward(parameters, sources);
        let mut units = Vec::with_capacity(linear.len());
        for (linear, &kind) in linear.chunks_exact(self.hidden).zip(kinds) {
            let [_, gate, shift] = self.of_kind(parameters, kind);
            let terms = linear.iter().zip(gate).zip(shift);
            units.extend(terms.map(|((linear, gate), shift)| ((1.0 + gate) * linear + shift / SHIFT_DIVISOR).max(0.0)));
        }
        let mut queries = self.second.forward(parameters, &units);
        for ((query, source), &kind) in
            queries.chunks_exact_mut(self.dim).zip(sources.chunks_exact(self.dim)).zip(kinds)
        {
            let [keep, ..] = self.of_kind(parameters, kind);
            query.iter_mut().zip(source).zip(keep).for_each(|((sum, value), keep)| *sum += (1.0 + keep) * value);
        }
        Asked { queries: Directions::of(queries, self.dim), linear, units }
    }

    /// Returns the gradient of the sources' vectors, and each query's part in that of its kind's row.
    pub fn ask_backward(
        &self,
        parameters: &Parameters,
        (sources, kinds): (&[f32], &[u32]),
        asked: &Asked,
        mut d_queries: Vec<f32>,
        d_dense: &mut [f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let Self { dim, hidden, .. } = *self;
        asked.queries.backward(&mut d_queries, dim);
        let mut d_linear = self.second.backward(parameters, &asked.units, &d_queries, &mut d_dense[self.second.own()]);
        let mut d_kinds = vec![0.0; kinds.len() * (dim + 2 * hidden)];
        for (question, d_kind) in d_kinds.chunks_exact_mut(dim + 2 * hidden).enumerate() {
            let [keep, gate, _] = self.of_kind(parameters, kinds[question]);
            for (column, at) in (question * dim..).take(dim).enumerate() {
                d_kind[column] = d_queries[at] * sources[at];
                d_queries[at] *= 1.0 + keep[column];
            }
            for (unit, at) in (question * hidden..).take(hidden).enumerate() {
                let d_unit = if asked.units[at] > 0.0 { d_linear[at] } else { 0.0 };
                d_kind[dim + unit] = d_unit * asked.linear[at];
                d_kind[dim + hidden + unit] = d_unit / SHIFT_DIVISOR;
                d_linear[at] = d_unit * (1.0 + gate[unit]);
            }
        }
        let mut d_sources = self.first.backward(parameters, sources, &d_linear, &mut d_dense[self.first.own()]);
        add_scaled(&mut d_sources, 1.0, &d_queries);
        (d_sources, d_kinds)
    }
}
