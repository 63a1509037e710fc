//! Sums that do not depend on the order of their terms.
//!
//! Entities are numbered in the order of a file's rows, and rounding would let that order decide ties. So every term is
//! a multiple of 2⁻³², and double precision adds those without error up to a total of two million.

use linkwise_graph::{EntityId, Id};

const STEPS_PER_UNIT: f64 = (1u64 << 32) as f64;

/// The nearest value that can be added exactly.
pub(super) fn exact_term(value: f64) -> f32 {
    ((value * STEPS_PER_UNIT).round() / STEPS_PER_UNIT) as f32
}

/// A sum for each entity.
pub(super) struct Sums {
    totals: Vec<f64>,
    scores: Vec<f32>,
}

impl Sums {
    pub const BYTES_PER_ENTITY: f64 = (size_of::<f64>() + size_of::<f32>()) as f64;

    pub fn new(entities: usize) -> Self {
        Self { totals: vec![0.0; entities], scores: vec![0.0; entities] }
    }

    /// Adds an [`exact_term`].
    #[inline]
    pub fn add(&mut self, entity: EntityId, term: f32) {
        self.totals[entity.index()] += f64::from(term);
    }

    /// The sums so far. The next ones start from zero.
    pub fn take(&mut self) -> &mut [f32] {
        for (score, total) in self.scores.iter_mut().zip(&mut self.totals) {
            *score = std::mem::take(total) as f32;
        }
        &mut self.scores
    }
}
