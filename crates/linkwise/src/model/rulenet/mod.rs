//! RuleNet: a path network that is told what counting shows of the graph at hand. No weight belongs to an entity or a
//! relation, so it answers on any graph. The built-in `pretrained` model is one.
//!
//! For a kind of query it [tallies](tally) how often short rules hold. Those counts make a [profile](profile) of each
//! kind of edge, from which a small network makes that kind's [vectors](vectors). They also give [clues](clues) about
//! each candidate, which the readout gets beside the candidate's state.

mod census;
mod clues;
mod family;
mod pretrained;
mod profile;
mod tally;
mod vectors;
mod view;

use linkwise_graph::Graph;
use linkwise_kernels::{Aggregate, Message, Shape};
use serde::{Deserialize, Serialize};

pub(crate) use pretrained::PRETRAINED;
use vectors::{CountedVectors, VectorSpans};

use super::Model;
use super::network::{PathNetwork, ReadoutSpans};
use crate::parameters::Layout;
use crate::propagate::{LayerSpans, Network};

/// The shape of a RuleNet. The default is that of the built-in model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RuleNet {
    /// The real numbers in a state.
    pub dim: usize,
    /// The most edges in a path.
    pub layers: usize,
}

impl Default for RuleNet {
    fn default() -> Self {
        Self { dim: 32, layers: 4 }
    }
}

struct Spans {
    layers: Vec<LayerSpans>,
    vectors: VectorSpans,
    readout: ReadoutSpans,
}

impl RuleNet {
    fn spans(&self, layout: &mut Layout) -> Spans {
        let layer = |index| LayerSpans::declare(layout, &format!("layers.{index}"), self.dim, Aggregate::Sum);
        Spans {
            layers: (0..self.layers).map(layer).collect(),
            vectors: VectorSpans::declare(layout, self),
            readout: ReadoutSpans::declare(layout, "mlp", 2 * self.dim),
        }
    }

    fn network(&self, model: &Model, graph: &Graph) -> PathNetwork {
        let Spans { layers, vectors, readout } = self.spans(&mut Layout::default());
        let shape = || Shape::new(model.device.isa(), self.dim, Message::DistMult, Aggregate::Sum);
        let vectors = CountedVectors::new(graph, shape(), vectors);
        PathNetwork::new(graph, Network::new(shape(), layers, 1), readout, Box::new(vectors))
    }
}

/// A share on a logarithmic scale that keeps 0 and 1, since rules that hold once in a hundred still differ in worth.
fn level(share: f32) -> f32 {
    const FINEST: f32 = 1000.0;
    (FINEST * share).ln_1p() / FINEST.ln_1p()
}

/// A count on a logarithmic scale, on which the usual ones lie between 0 and 2.
fn magnitude(count: f32) -> f32 {
    count.ln_1p() / 4.0
}
