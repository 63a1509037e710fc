//! NBFNet (Zhu, Zhang, Xhonneux and Tang, 2021): Bellman-Ford with learned operators.
//!
//! # Adding a message function
//!
//! Messages live in `message.rs` of `linkwise-kernels`. Add a variant to [`Message`], say in `is_product` whether a
//! zero state sends zero messages, name the variant in `with_message!`, and implement `MessageFunction` for a unit
//! struct of the same name: `forward` over a strip of two SIMD vectors, and `backward` for one operand. Every
//! aggregate, instruction set, flag and model file then has it. Add its formula to the dense twin in
//! `tests/library/dense.rs`, and the property test checks its scores and gradients.

mod beam;
mod defaults;
mod vectors;

use linkwise_graph::Graph;
use linkwise_kernels::Shape;
pub use linkwise_kernels::{Aggregate, Message};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

pub use beam::Beam;
pub(crate) use defaults::{DEFAULT_BEAM, defaults};
use vectors::{EdgeSpans, LearnedVectors};

use super::network::{Conditioning, PathNetwork, PrunedNetwork, ReadoutSpans};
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
    /// How many of the reached entities each layer expands. Anything but all of them makes it a different model, a
    /// search that is led by its own scores (A*Net; Zhu et al., 2023).
    #[serde(default)]
    pub prune: Beam,
}

impl Default for Nbfnet {
    fn default() -> Self {
        let (message, aggregate, edge_vectors, readout) = Default::default();
        Self { dim: 32, layers: 6, message, aggregate, edge_vectors, readout, undirected: false, prune: Beam::Unpruned }
    }
}

struct Spans {
    queries: Span,
    layers: Vec<LayerSpans>,
    edges: Vec<EdgeSpans>,
    readout: ReadoutSpans,
}

impl Nbfnet {
    pub(super) fn read_layers(&self) -> usize {
        if self.readout == Readout::All { self.layers } else { 1 }
    }

    /// The rows of each table. Undirected loops get a row of their own, unless there is one relation to share with.
    pub(super) fn rows(&self, model: &Model) -> usize {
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
        // Under a name of its own, a pruned model's readout cannot be taken for an exact one's.
        let name = if self.prune == Beam::Unpruned { "mlp" } else { "priority" };
        Spans { queries, layers, edges, readout: ReadoutSpans::declare(layout, name, (self.read_layers() + 1) * dim) }
    }

    fn network(&self, model: &Model, graph: &Graph) -> Result<(Network, ReadoutSpans, Box<dyn Conditioning>)> {
        let isa = model.device.isa();
        let Spans { queries, layers, edges, readout } = self.spans(model, &mut Layout::default());
        let network = Network::new(Shape::new(isa, self.dim, self.message, self.aggregate), layers, self.read_layers());
        let loop_row = self.undirected.then(|| self.rows(model) as u32 - 1);
        let vectors =
            LearnedVectors { rows: RelationRows::new(model, graph)?, loop_row, dim: self.dim, queries, edges };
        Ok((network, readout, Box::new(vectors)))
    }

    fn check_pruning(&self) -> Result<()> {
        let conflicts = [
            (self.undirected, "--undirected"),
            (self.readout == Readout::All, "--readout all"),
            (self.message == Message::TransE, "--message transe"),
        ];
        conflicts.iter().find(|conflict| conflict.0 && self.prune != Beam::Unpruned).map_or(Ok(()), |(_, flag)| {
            Err(Error::Settings(format!("a pruned search cannot have {flag}: leave that out, or use --prune none")))
        })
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
        self.check_pruning()?;
        self.spans(model, layout);
        Ok(())
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        let ((network, readout, vectors), weights) = (self.network(model, graph)?, &model.parameters);
        Ok(match self.prune.on(graph) {
            None => Box::new(PathNetwork::new(graph, network, readout, vectors).with_weights(weights)),
            Some(beam) => Box::new(PrunedNetwork::new(graph, beam, network, readout, vectors).with_weights(weights)),
        })
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Option<Box<dyn Learner>>> {
        let (network, readout, vectors) = self.network(model, graph)?;
        Ok(Some(match self.prune.on(graph) {
            None => Box::new(PathNetwork::new(graph, network, readout, vectors)),
            Some(beam) => Box::new(PrunedNetwork::new(graph, beam, network, readout, vectors)),
        }))
    }

    fn is_tied_to_relations(&self) -> bool {
        true
    }

    fn is_undirected(&self) -> bool {
        self.undirected
    }
}
