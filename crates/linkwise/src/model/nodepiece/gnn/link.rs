//! Link prediction with a graph network. On any one graph it is a model with a vector per entity, so it trains, ranks
//! and embeds as those do.

use std::sync::Arc;

use linkwise_graph::{EntityId, Graph};
use linkwise_kernels::Dropout;

use super::super::{EncoderKind, INIT, NodePiece};
use super::view::Viewer;
use super::{Gnn, Spans};
use crate::Result;
use crate::model::table::Table;
use crate::model::vectors::{Decoder, Encoder, Parts};
use crate::model::{Architecture, Batch, Entities, Family, Learner, Model, Scorer};
use crate::parameters::{Gradient, Layout, Parameters};

/// Under a graph network `layers` counts the network's, and a Transformer has the paper's.
pub(crate) const TRANSFORMER_LAYERS: usize = 2;

/// The family of a [`NodePiece`] that has a graph network.
pub(crate) struct LinkGnn;

fn shapes(model: &Model) -> (&NodePiece, Gnn) {
    let Architecture::Nodepiece(shape) = &model.architecture else { unreachable!("only NodePiece has this family") };
    let gnn = Gnn {
        dim: shape.dim,
        tokenizer: shape.tokenizer.clone(),
        hidden: shape.hidden,
        gnn: shape.gnn.unwrap_or_default(),
        layers: shape.layers.unwrap_or(0),
        message: shape.message.unwrap_or_default(),
        aggregate: shape.aggregate.unwrap_or_default(),
    };
    (shape, gnn)
}

fn lay_out(model: &Model, layout: &mut Layout) -> Result<(Spans, Decoder)> {
    let (shape, gnn) = shapes(model);
    shape.decoder.check(shape.dim)?;
    let transformer = NodePiece { layers: Some(TRANSFORMER_LAYERS), ..shape.clone() };
    let spans = gnn.declare(model, layout, (shape.encoder == EncoderKind::Transformer).then_some(&transformer))?;
    Ok((spans, Decoder::declare(model, layout, (shape.decoder, shape.norm), shape.dim, INIT)?))
}

/// The model as if the graph's entities were its own, under the graph's numbers.
fn with_entities(model: &Model, graph: &Graph) -> Model {
    let all: Vec<EntityId> = graph.entities().iter().map(|entry| entry.0).collect();
    Model { entities: Some(Arc::new(Entities::new(graph, &all, None))), ..model.clone() }
}

fn as_table(model: &Model, graph: &Graph) -> Result<Model> {
    let ((shape, _), parameters) = (shapes(model), &model.parameters);
    let mut encoder = lay_out(model, &mut Layout::default())?.0.on(model, graph)?;
    let all: Vec<u32> = (0..graph.entities().len() as u32).collect();
    let mut values = vec![0.0; all.len() * shape.dim];
    encoder.encode(parameters, &all, Dropout::NONE, &mut values);
    values.extend(encoder.viewer.kinds.clone().flat_map(|row| parameters.row(row)));
    let architecture = Architecture::table(shape.decoder, Table { dim: shape.dim, norm: shape.norm });
    let table = Model { architecture, ..with_entities(model, graph) };
    Ok(Model { parameters: Parameters::new(table.layout()?, values), ..table })
}

impl Family for LinkGnn {
    fn anchors(&self, model: &Model, graph: &Graph, seed: u64) -> Result<Vec<String>> {
        shapes(model).1.anchors(graph, seed)
    }

    fn table(&self, model: &Model, graph: &Graph) -> Result<Option<Model>> {
        as_table(model, graph).map(Some)
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        lay_out(model, layout).map(drop)
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        let table = as_table(model, graph)?;
        table.family().scorer(&table, graph)
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Option<Box<dyn Learner>>> {
        let (spans, decoder) = lay_out(model, &mut Layout::default())?;
        let encoder = spans.on(model, graph)?;
        let (viewer, parts) = (encoder.viewer.clone(), Parts::new(Box::new(encoder), decoder));
        Ok(Some(Box::new(HidingLearner { viewer, learner: parts.learner(&with_entities(model, graph), graph)? })))
    }

    fn longest_path(&self) -> Option<usize> {
        None
    }

    fn is_tied_to_relations(&self) -> bool {
        true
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
