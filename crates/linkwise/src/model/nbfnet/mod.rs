//! NBFNet (Zhu, Zhang, Xhonneux and Tang, 2021): Bellman-Ford with learned operators.
//!
//! # Adding a message function
//!
//! Messages live in `message.rs` of `linkwise-kernels`. Add a variant to [`Message`], say in `is_product` whether a
//! zero state sends zero messages, name the variant in `with_message!`, and implement `MessageFunction` for a unit
//! struct of the same name: `forward` over a strip of two SIMD vectors, and `backward` for one operand. Every
//! aggregate, instruction set, flag and model file then has it. Add its formula to the dense twin in
//! `tests/library/dense.rs`, and the property test checks its scores and gradients.

mod defaults;
mod vectors;

use linkwise_graph::Graph;
use linkwise_kernels::Shape;
pub use linkwise_kernels::{Aggregate, Message};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

pub(crate) use defaults::defaults;
use vectors::{EdgeSpans, LearnedVectors};

use super::network::{PathNetwork, ReadoutSpans};
use super::{Family, Learner, Model, RelationRows, Scorer};
use crate::error::check_range;
use crate::parameters::{Init, Layout, Span};
use crate::propagate::{LayerSpans, Network};
use crate::{Error, Result};

/// Where the vectors that messages are combined with come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EdgeVectors {
    /// One per layer and kind of edge.
    #[default]
    Table,
    /// Per layer, an affine map of the query's vector.
    Query,
}

/// The layers whose states are scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Readout {
    /// The last.
    #[default]
    Last,
    /// All of them, joined.
    All,
}

/// The shape of an NBFNet. The default is the published one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Nbfnet {
    /// The real numbers in a state.
    pub dim: usize,
    /// The layers, and so the edges in the longest path.
    pub layers: usize,
    /// What travels along an edge.
    pub message: Message,
    /// How a node's messages become one vector.
    pub aggregate: Aggregate,
    /// Where edge vectors come from.
    pub edge_vectors: EdgeVectors,
    /// The layers whose states are scored.
    pub readout: Readout,
    /// Whether edges have no direction, and a pair is scored from both its ends.
    pub undirected: bool,
}

impl Default for Nbfnet {
    fn default() -> Self {
        let (message, aggregate, edge_vectors, readout) = Default::default();
        Self { dim: 32, layers: 6, message, aggregate, edge_vectors, readout, undirected: false }
    }
}

struct Spans {
    queries: Span,
    layers: Vec<LayerSpans>,
    edges: Vec<EdgeSpans>,
    readout: ReadoutSpans,
}

impl Nbfnet {
    fn read_layers(&self) -> usize {
        if self.readout == Readout::All { self.layers } else { 1 }
    }

    /// The rows of each table. Undirected loops get a row of their own, unless there is one relation to share with.
    fn rows(&self, model: &Model) -> usize {
        match (self.undirected, model.relations.len()) {
            (false, relations) => 2 * relations,
            (true, 1) => 1,
            (true, relations) => relations + 1,
        }
    }

    fn spans(&self, model: &Model, layout: &mut Layout) -> Spans {
        let (rows, dim) = (self.rows(model), self.dim);
        let queries = layout.add("query.weight", &[rows, dim], Init::Normal(1.0));
        let layer = |index| {
            let prefix = format!("layers.{index}");
            let own = LayerSpans::declare(layout, &prefix, dim, self.aggregate);
            (own, EdgeSpans::declare(layout, &prefix, self.edge_vectors, rows, dim))
        };
        let (layers, edges) = (0..self.layers).map(layer).unzip();
        Spans { queries, layers, edges, readout: ReadoutSpans::declare(layout, "mlp", (self.read_layers() + 1) * dim) }
    }

    fn network(&self, model: &Model, graph: &Graph) -> Result<PathNetwork> {
        let isa = model.device.isa();
        let Spans { queries, layers, edges, readout } = self.spans(model, &mut Layout::default());
        let network = Network::new(Shape::new(isa, self.dim, self.message, self.aggregate), layers, self.read_layers());
        let loop_row = self.undirected.then(|| self.rows(model) as u32 - 1);
        let vectors =
            LearnedVectors { rows: RelationRows::new(model, graph)?, loop_row, dim: self.dim, queries, edges };
        Ok(PathNetwork::new(graph, network, readout, Box::new(vectors)))
    }
}

impl Family for Nbfnet {
    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        check_range("dim", self.dim, 1..=1024)?;
        check_range("layers", self.layers, 1..=64)?;
        if self.message == Message::Rotate && self.dim % 2 == 1 {
            return Err(Error::Settings(format!(
                "the rotate message pairs numbers up, so dim must be even, not {}",
                self.dim
            )));
        }
        self.spans(model, layout);
        Ok(())
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.network(model, graph)?.with_weights(&model.parameters)))
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Option<Box<dyn Learner>>> {
        Ok(Some(Box::new(self.network(model, graph)?)))
    }

    fn is_tied_to_relations(&self) -> bool {
        true
    }

    fn is_undirected(&self) -> bool {
        self.undirected
    }
}
