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
mod deepen;
mod defaults;
mod family;
mod gpu;
mod vectors;
mod work;

use linkwise_graph::Graph;
use linkwise_graph::message::{Setting, message, setting};
use linkwise_kernels::Shape;
pub use linkwise_kernels::{Aggregate, Message};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

pub use beam::Beam;
pub(super) use family::pruned_instead;
use vectors::{EdgeSpans, LearnedVectors};
pub(super) use work::{has_bundles, step_seconds};

use super::network::{EntityBias, PathNetwork, PrunedNetwork, ReadoutSpans};
use super::relations::kind_rows;
use super::{Entities, EntityRows, Model, RelationRows};
use crate::parameters::{Init, Layout, Span};
use crate::propagate::{LayerSpans, Network};
use crate::{Error, Result};

/// Where the vectors that messages are combined with come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum EdgeVectors {
    /// One per layer and kind of edge.
    #[default]
    Table,
    /// Per layer, an affine map of the query's vector.
    Query,
    /// Such a map in the first and the last layer, and a table in the others. All queries can then still share one
    /// background, which sends nothing in the first layer and is not needed in the last.
    Ends,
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
    /// Whether every node's boundary holds a learned vector for each kind of edge that it has.
    #[serde(default)]
    pub relation_start: bool,
    /// Whether each entity of the training graph has a learned number that is added to its score.
    #[serde(default)]
    pub entity_bias: bool,
}

impl Default for Nbfnet {
    fn default() -> Self {
        Self {
            dim: 32,
            layers: 6,
            message: Message::default(),
            aggregate: Aggregate::default(),
            edge_vectors: EdgeVectors::default(),
            readout: Readout::default(),
            undirected: false,
            prune: Beam::Unpruned,
            relation_start: false,
            entity_bias: false,
        }
    }
}

/// Every neighbour sends its start, and only one sends the query. At the usual rate the starts soon drown that out.
const START_PACE: f32 = 0.02;

struct Spans {
    queries: Span,
    layers: Vec<LayerSpans>,
    edges: Vec<EdgeSpans>,
    readout: ReadoutSpans,
    starts: Option<Span>,
    bias: Option<Span>,
}

enum Prepared {
    Exact(Box<PathNetwork>),
    Pruned(Box<PrunedNetwork>),
}

impl Nbfnet {
    /// Whether a layer's edge vectors depend on the query.
    fn follows_query(&self, layer: usize) -> bool {
        match self.edge_vectors {
            EdgeVectors::Table => false,
            EdgeVectors::Query => true,
            EdgeVectors::Ends => layer == 0 || layer + 1 == self.layers,
        }
    }

    fn read_layers(&self) -> usize {
        if self.readout == Readout::All { self.layers } else { 1 }
    }

    fn spans(&self, model: &Model, layout: &mut Layout) -> Result<Spans> {
        let rows = kind_rows(model);
        let dim = self.dim;
        let queries = layout.add("query.weight", &[rows, dim], Init::Normal(1.0));
        let layer = |index| {
            let prefix = format!("layers.{index}");
            let own = LayerSpans::declare(layout, &prefix, dim, self.aggregate);
            (own, EdgeSpans::declare(layout, &prefix, self.follows_query(index), rows, dim))
        };
        let (layers, edges) = (0..self.layers).map(layer).unzip();
        // Under a name of its own, a pruned model's readout cannot be taken for an exact one's.
        let name = if self.prune == Beam::Unpruned { "mlp" } else { "priority" };
        let readout = ReadoutSpans::declare(layout, name, (self.read_layers() + 1) * dim);
        let starts = self.relation_start.then(|| layout.add_slow("start.weight", &[rows, dim], START_PACE));
        let entities = self.entity_bias.then(|| Entities::of(model)).transpose()?;
        let bias = entities.map(|entities| layout.add("entities.bias", &[entities.names.len()], Init::Constant(0.0)));
        Ok(Spans { queries, layers, edges, readout, starts, bias })
    }

    /// `find` matches the graph's entities to those that have a bias.
    fn prepare(
        &self,
        model: &Model,
        graph: &Graph,
        find: fn(&Model, &Graph) -> Result<EntityRows>,
    ) -> Result<Prepared> {
        let Spans { queries, layers, edges, readout, starts, bias } = self.spans(model, &mut Layout::default())?;
        let shape = Shape::new(model.device.isa(), self.dim, self.message, self.aggregate);
        let network = Network::new(shape, layers, self.read_layers());
        let rows = RelationRows::new(model, graph)?;
        let loop_row = self.undirected.then(|| kind_rows(model) as u32 - 1);
        let varies_at_ends = self.edge_vectors == EdgeVectors::Ends;
        let vectors =
            Box::new(LearnedVectors { rows, loop_row, dim: self.dim, queries, edges, starts, varies_at_ends });
        let bias = bias.map(|span| find(model, graph).map(|rows| EntityBias { span, rows }));
        Ok(match self.prune.on(graph) {
            None => {
                Prepared::Exact(PathNetwork::new(graph, network, readout, vectors).with_bias(bias.transpose()?).into())
            }
            Some(beam) => Prepared::Pruned(PrunedNetwork::new(graph, beam, network, readout, vectors).into()),
        })
    }

    /// The first option that a pruned search cannot have.
    fn against_pruning(&self) -> Option<Setting> {
        let options = [
            (self.undirected, setting("undirected").on()),
            (self.readout == Readout::All, setting("readout").word("all")),
            (self.message == Message::TransE, setting("message").word("transe")),
            (self.relation_start, setting("relation_start").on()),
            (self.entity_bias, setting("entity_bias").on()),
        ];
        options.into_iter().find(|option| option.0).map(|option| option.1)
    }

    fn check_conflicts(&self) -> Result<()> {
        if self.undirected && self.entity_bias {
            return Err(Error::Settings(message!(
                "an undirected model scores a pair the same from both ends, so it cannot have ",
                setting("entity_bias")
            )));
        }
        self.against_pruning().filter(|_| self.prune != Beam::Unpruned).map_or(Ok(()), |conflict| {
            Err(Error::Settings(message!(
                "a pruned search cannot have ",
                conflict,
                ": leave that out, or use ",
                setting("prune").word("none")
            )))
        })
    }
}
