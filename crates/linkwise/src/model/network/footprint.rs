//! The memory that a propagation network takes.

use crate::model::footprint::{FLOAT, Size, Work, row};
use crate::propagate::pruned::Budget;

/// Cones are planned for a whole batch, but so many that each holds the whole graph would take too long to be asked for.
const FULL_CONES: f64 = 64.0;

/// The engine's states, with this many threads that each follow a query.
pub(super) fn propagation(entities: usize, dim: usize, layers: usize, threads: usize, goes_back: bool) -> f64 {
    // Going back adds what the norm keeps, and in each thread the gradients of the cone and of the background.
    let (background, cone) = if goes_back { (2.0, 4.0) } else { (1.0, 1.0) };
    let indices = 12.0 * (1.0 + threads as f64);
    entities as f64 * layers as f64 * (row(dim) * (background + cone * threads as f64) + indices)
}

pub(in crate::model) fn exact(size: Size, dim: usize, layers: usize, work: Work) -> f64 {
    let topology = 8.0 * size.edges + 64.0 * size.entities;
    let states = |goes_back| propagation(size.entities as usize, dim, layers, 1, goes_back);
    topology
        + match work {
            Work::Scoring => states(false),
            Work::Explaining => states(true) + 12.0 * size.edges * layers as f64,
            Work::Learning { questions, .. } => {
                states(true) + questions.min(FULL_CONES) * FLOAT * size.entities * layers as f64
            }
        }
}

pub(in crate::model) fn pruned(size: Size, dim: usize, layers: usize, budget: Budget, work: Work) -> f64 {
    let edges = budget.edges as f64;
    let tables = if matches!(work, Work::Scoring) { 1.0 } else { 4.0 };
    let states = layers as f64 * edges.min(size.entities) * (tables * row(dim) + 64.0);
    size.threads * (states + (8.0 * layers as f64 + 256.0) * edges)
}
