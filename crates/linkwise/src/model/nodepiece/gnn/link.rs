//! Link prediction with a graph network. On any one graph it is a model with a vector per entity, so it trains, ranks
//! and embeds as those do.

use std::sync::Arc;

use linkwise_graph::{EntityId, Graph};
use linkwise_kernels::Dropout;

use super::super::{INIT, NodePiece};
use super::view::Viewer;
use super::{Gnn, Spans};
use crate::Result;
use crate::model::table::Table;
use crate::model::vectors::{Decoder, Encoder, Parts};
use crate::model::{Architecture, Batch, Entities, Learner, Model};
use crate::parameters::{Gradient, Layout, Parameters};

/// Under a graph network `layers` counts the network's, and a Transformer has the paper's.
pub(crate) const TRANSFORMER_LAYERS: usize = 2;

impl NodePiece {
    /// Its graph network, if it has one.
    pub(in crate::model::nodepiece) fn with_gnn(&self) -> Option<LinkGnn<'_>> {
        let gnn = Gnn {
            dim: self.dim,
            tokenizer: self.tokenizer.clone(),
            hidden: self.hidden,
            gnn: self.gnn.filter(|_| self.has_gnn())?,
            layers: self.layers.unwrap_or(0),
            message: self.message.unwrap_or_default(),
            aggregate: self.aggregate.unwrap_or_default(),
        };
        Some(LinkGnn { shape: self, gnn })
    }
}

/// A [`NodePiece`] that has a graph network.
pub(in crate::model::nodepiece) struct LinkGnn<'a> {
    shape: &'a NodePiece,
    pub gnn: Gnn,
}

/// The model as if the graph's entities were its own, under the graph's numbers.
fn with_entities(model: &Model, graph: &Graph) -> Model {
    let all: Vec<EntityId> = graph.entities().iter().map(|entry| entry.0).collect();
    Model { entities: Some(Arc::new(Entities::new(graph, &all, None))), ..model.clone() }
}

impl LinkGnn<'_> {
    pub fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<(Spans, Decoder)> {
        let shape = self.shape;
        shape.decoder.check(shape.dim)?;
        let encoder = NodePiece { layers: Some(TRANSFORMER_LAYERS), ..shape.clone() };
        let spans = self.gnn.declare(model, layout, Some(&encoder))?;
        Ok((spans, Decoder::declare(model, layout, (shape.decoder, shape.norm), shape.dim, INIT)?))
    }

    /// The table that has this graph's vectors.
    pub fn as_table(&self, model: &Model, graph: &Graph) -> Result<Model> {
        let &NodePiece { decoder, dim, norm, .. } = self.shape;
        let (spans, _) = self.lay_out(model, &mut Layout::default())?;
        let mut encoder = spans.on(model, graph)?;
        let all: Vec<u32> = (0..graph.entities().len() as u32).collect();
        let mut values = vec![0.0; all.len() * dim];
        encoder.encode(&model.parameters, &all, Dropout::NONE, &mut values);
        values.extend(encoder.viewer.kinds.clone().flat_map(|row| model.parameters.row(row)));
        let architecture = Architecture::Table(Table { scoring: decoder, dim, norm });
        let table = Model { architecture, ..with_entities(model, graph) };
        Ok(Model { parameters: Parameters::new(table.layout()?, values), ..table })
    }

    pub fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        let (spans, decoder) = self.lay_out(model, &mut Layout::default())?;
        let encoder = spans.on(model, graph)?;
        let viewer = encoder.viewer.clone();
        let learner = Parts::new(Box::new(encoder), decoder).learner(&with_entities(model, graph), graph)?;
        Ok(Box::new(HidingLearner { viewer, learner }))
    }
}

struct HidingLearner {
    viewer: Viewer,
    learner: Box<dyn Learner>,
}

impl Learner for HidingLearner {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        self.viewer.hide(&batch.hidden);
        self.learner.gradient(parameters, batch, gradient)
    }
}
