//! A graph network over NodePiece's vectors: each layer updates an entity's vector from those of its neighbours.
//!
//! Such a model keeps no tokens. It spells whatever graph it is given, from its anchors and the kinds of edge, so
//! without anchors it answers on graphs that share no entity with the one that it trained on.
//!
//! # Adding a layer
//!
//! Implement `GraphLayer` in a file beside `compgcn.rs`, and add a variant to [`GnnKind`] with its arm in
//! `Gnn::declare_layer`. Link prediction, `classify`, `--gnn` and the model file then have it. Add its formula to
//! `scripts/task_fixtures.py`.

mod compgcn;
mod layer;
pub(super) mod link;
mod stack;
mod view;

use linkwise_graph::Graph;
use linkwise_kernels::{Aggregate, Message, Shape};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use compgcn::CompGcn;
use layer::GraphLayer;
pub(super) use link::TRANSFORMER_LAYERS;
pub(crate) use stack::GraphEncoder;
use view::{Speller, Viewer};

use super::encoder::EncoderSpans;
use super::{INIT, NodePiece, Tokenizer};
use crate::error::{check_message, check_range};
use crate::model::Model;
use crate::parameters::{Init, Layout};
use crate::{Error, Result};

/// The distances to an anchor that have a vector of their own. Longer ones share the last.
const DISTANCES: usize = 8;

/// The layers above the encoder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum GnnKind {
    /// There are none: an entity's vector comes from its tokens alone.
    None,
    /// CompGCN (Vashishth, Sanyal, Nitin and Talukdar, 2020).
    #[default]
    Compgcn,
}

/// The shape of an encoder with a graph network above it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Gnn {
    /// The real numbers in a vector.
    pub dim: usize,
    /// How entities are spelled.
    #[serde(flatten)]
    pub tokenizer: Tokenizer,
    /// The units of the encoder's hidden layer.
    pub hidden: usize,
    /// The kind of layer.
    pub gnn: GnnKind,
    /// The layers, and so how many hops away an entity's vector is affected from.
    pub layers: usize,
    /// What travels along an edge.
    pub message: Message,
    /// How the messages from one direction become one vector.
    pub aggregate: Aggregate,
}

impl Gnn {
    fn check(&self, model: &Model) -> Result<()> {
        check_range("dim", self.dim, 1..=1024)?;
        check_range("hidden", self.hidden, 1..=8192)?;
        check_range("layers", self.layers, 1..=16)?;
        self.tokenizer.check()?;
        check_message(self.message, self.dim)?;
        if self.aggregate == Aggregate::Pna {
            return Err(Error::Settings("a GNN's aggregate is mean, sum or max: pna is nbfnet's alone".into()));
        }
        if model.anchors.is_empty() != (self.tokenizer.anchors == 0) || model.relations.is_empty() {
            return Err(Error::Unsuitable("a GNN needs a graph with edges".into()));
        }
        Ok(())
    }

    fn declare_layer(&self, layout: &mut Layout, number: usize) -> Option<Box<dyn GraphLayer>> {
        match self.gnn {
            GnnKind::None => None,
            GnnKind::Compgcn => Some(Box::new(CompGcn::declare(layout, &format!("gnn.{number}"), self.dim))),
        }
    }

    /// The ids of the entities that a new model takes for its anchors.
    pub(crate) fn anchors(&self, graph: &Graph, seed: u64) -> Result<Vec<String>> {
        let anchors = self.tokenizer.tokenize(graph, seed)?.anchors();
        Ok(anchors.into_iter().map(|anchor| graph.entities().text(anchor).to_owned()).collect())
    }

    /// Checks the shape and declares the tensors. The relation vectors must be declared next. The encoder is the one
    /// that `encoder` names, or an MLP.
    pub(crate) fn declare(&self, model: &Model, layout: &mut Layout, encoder: Option<&NodePiece>) -> Result<Spans> {
        self.check(model)?;
        let Tokenizer { anchors_per_node, relations_per_node, .. } = self.tokenizer;
        let slots = [anchors_per_node, relations_per_node];
        let encoder = EncoderSpans::declare(layout, slots[0] + slots[1], [self.dim, self.hidden], encoder)?;
        let layers = (0..self.layers).filter_map(|number| self.declare_layer(layout, number)).collect();
        let (mut first_distance, mut first_kind) = (0, 0);
        if !model.anchors.is_empty() {
            layout.add_rows("anchors.weight", model.anchors.len() + 1, self.dim, INIT);
            first_distance = layout.add_rows("distances.weight", DISTANCES, self.dim, Init::Constant(0.0));
            first_kind = first_distance + DISTANCES as u32;
        }
        let shape = Shape::new(model.device.isa(), self.dim, self.message, self.aggregate);
        Ok(Spans { encoder, layers, shape, speller: Speller { slots, first_distance, first_kind } })
    }
}

/// A declared network, which is not yet on any graph.
pub(crate) struct Spans {
    encoder: EncoderSpans,
    layers: Vec<Box<dyn GraphLayer>>,
    shape: Shape,
    speller: Speller,
}

impl Spans {
    /// An encoder that takes the graph's own entity numbers.
    pub fn on(self, model: &Model, graph: &Graph) -> Result<GraphEncoder> {
        let viewer = Viewer::new(model, graph, self.speller)?;
        let tokens = self.encoder.with(viewer.pieces(model, self.shape.dim()));
        Ok(GraphEncoder::new(viewer, tokens, self.layers, self.shape))
    }
}
