//! When NodePiece gets a graph network, and its recipe then.

use linkwise_graph::{Dataset, Graph};
use linkwise_kernels::{Aggregate, Message};

use super::GnnKind;
use crate::model::vectors::{Scoring, nodepiece_defaults};
use crate::model::{Architecture, Model, ModelKind};
use crate::train::{HideRule, Pool};
use crate::{Error, Result, Settings};

/// An inference graph is one of strangers if the training graph has less than this share of its entities.
const STRANGERS: f64 = 0.1;
/// A step costs a pass over the graph whatever its batch, so an epoch has few.
const STEPS_PER_EPOCH: usize = 8;

pub(crate) fn has_strangers(data: &Dataset) -> bool {
    data.inference.as_ref().map(|inference| inference.graph.entities()).is_some_and(|entities| {
        let shared = entities.iter().filter(|(_, id)| data.train.entities().get(id).is_some()).count();
        (shared as f64) < STRANGERS * entities.len() as f64
    })
}

/// The `given` settings, with a graph network if NodePiece must answer on a graph of other entities. A model to start
/// from has its shape already.
pub(crate) fn for_start(given: &Settings, data: &Dataset, start: Option<&Model>) -> Result<Settings> {
    let wants_gnn = given.gnn.is_some_and(|kind| kind != GnnKind::None);
    match start.map(Model::architecture) {
        Some(Architecture::Nodepiece(shape)) if wants_gnn && !shape.has_gnn() => {
            Err(Error::Settings("the model to start from has no GNN, and cannot get one: leave out gnn".into()))
        }
        None if given.model == Some(ModelKind::Nodepiece) && given.gnn.is_none() && has_strangers(data) => {
            Ok(Settings { gnn: Some(GnnKind::Compgcn), anchors: given.anchors.or(Some(0)), ..given.clone() })
        }
        _ => Ok(given.clone()),
    }
}

/// NodePiece's defaults, with those of a graph network over them if one was `chosen`.
pub(crate) fn gnn_defaults(graph: &Graph, chosen: &Settings) -> (Settings, String) {
    if chosen.gnn.is_none_or(|kind| kind == GnnKind::None) {
        let (plain, reason) = nodepiece_defaults(graph, chosen);
        return (Settings { gnn: chosen.gnn, ..plain }, reason);
    }
    let anchors = chosen.anchors.or(chosen.anchors_per_node.is_none().then_some(0));
    let anchors_per_node = if anchors == Some(0) { Some(0) } else { chosen.anchors_per_node };
    let decoder = chosen.decoder.or(Some(Scoring::Rotate));
    let (plain, reason) = nodepiece_defaults(graph, &Settings { anchors, anchors_per_node, decoder, ..chosen.clone() });
    let own = Settings {
        gnn: chosen.gnn,
        layers: Some(3),
        message: Some(Message::DistMult),
        aggregate: Some(Aggregate::Mean),
        hide: Some(HideRule::Auto),
        shared_negatives: plain.shared_negatives.map(|_| Pool::Drawn(512)),
        batch_size: Some((graph.triples().len() / STEPS_PER_EPOCH).clamp(1, 8192)),
        learning_rate: Some(0.02),
        encoder_learning_rate: Some(2e-3),
        ..Settings::default()
    };
    let spelled = "the relations alone spell every entity, so the model answers on any graph that has them";
    (own.or(&plain), format!("a GNN follows the edges, and {}", if anchors == Some(0) { spelled } else { &reason }))
}
