//! Pruned search: the engine's layers over the few edges that the model's own scores lead to.
//!
//! Each layer expands the reached nodes that score highest, and keeps those of their edges whose targets score highest.
//! A sender's state is multiplied by the sigmoid of its score, its *priority*, which is how the choice is learned. A
//! node that receives nothing keeps its state. A [`Search`] reads the graph's own rows and numbers only what it
//! visits, so no part of it is as large as the graph.

mod backward;
mod choose;
mod search;
mod visible;

pub(crate) use backward::SearchGradient;
pub(crate) use choose::Budget;
pub(crate) use search::{Ground, Search, UNREACHED};
pub(crate) use visible::Visible;

/// The readout, for one query.
pub(crate) trait Judge {
    /// A score per padded row.
    fn score(&mut self, states: &[f32]) -> Vec<f32>;

    /// Replaces the states with their gradient, and adds to that of the query's vector.
    fn backward(&mut self, states: &mut [f32], d_scores: &[f32], d_query: &mut [f32]);
}

fn priority(score: f32) -> f32 {
    (1.0 + (-score).exp()).recip()
}
