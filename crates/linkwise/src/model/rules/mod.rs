//! Neural LP (Yang, Yang and Cohen, 2017) and DRUM (Sadeghian, Armandpour, Ding and Wang, 2019): Bellman-Ford over
//! (+, ×), with each step's edge values learned from the query's relation.
//!
//! The two differ only in the controller that turns a relation into attention over the kinds of edge. One walk over
//! the reached entities then scores, learns and explains for both, and [`Model::rules`](super::Model::rules) reads the attention as rules.

mod attention;
mod drum;
mod edges;
mod extract;
mod family;
mod guide;
mod lstm;
mod neural_lp;
mod reasoner;
mod walk;

use serde::{Deserialize, Serialize};

pub use extract::{Atom, Coverage, Rule};

/// The shape of a Neural LP model: one LSTM, which also chooses the earlier step that each step builds on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NeuralLp {
    /// The real numbers in a relation's vector and in the LSTM's state.
    pub dim: usize,
    /// The steps, and so the edges in the longest rule.
    pub layers: usize,
}

/// The shape of a DRUM model: three bidirectional LSTMs, each with a chain of steps that may stand still.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drum {
    /// The real numbers in a relation's vector and in an LSTM's state.
    pub dim: usize,
    /// The steps, and so the edges in the longest rule.
    pub layers: usize,
}
