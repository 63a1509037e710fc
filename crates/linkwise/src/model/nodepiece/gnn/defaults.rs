//! When NodePiece gets a graph network, and its recipe then.

use linkwise_graph::{Dataset, Graph};
use linkwise_kernels::{Aggregate, Message};

use super::GnnKind;
use crate::model::vectors::nodepiece_defaults;
use crate::model::{Architecture, Model, ModelKind};
use crate::train::{HideRule, Pool};
use crate::{Error, Result, Settings};

/// An inference graph is one of strangers if the training graph has less than this share of its entities.
const STRANGERS: f64 = 0.1;
/// A step costs a pass over the graph whatever its batch, so an epoch has few. With so much of the graph hidden, the
/// model also cannot learn its entities by heart.
const STEPS_PER_EPOCH: usize = 3;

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
        None if given.model == Some(ModelKind::Nodepiece)
            && given.gnn != Some(GnnKind::None)
            && has_strangers(data) =>
        {
            let (gnn, none) = (Some(GnnKind::Compgcn), given.anchors.is_none().then_some(0));
            Ok(given.or(&Settings { gnn, anchors: none, anchors_per_node: none, ..Settings::default() }))
        }
        _ => Ok(given.clone()),
    }
}

/// NodePiece's defaults, with those of a graph network over them if one was `chosen`.
pub(crate) fn gnn_defaults(graph: &Graph, chosen: &Settings) -> (Settings, String) {
    let (plain, reason) = nodepiece_defaults(graph, chosen);
    if chosen.gnn.is_none_or(|kind| kind == GnnKind::None) {
        return (Settings { gnn: chosen.gnn, ..plain }, reason);
    }
    let has_anchors = plain.anchors != Some(0);
    let own = Settings {
        gnn: chosen.gnn,
        layers: Some(3),
        message: Some(Message::DistMult),
        // A mean hides how popular an entity is, which decides many answers.
        aggregate: Some(Aggregate::Sum),
        relations_per_node: Some(12.min(2 * graph.relations().len())),
        hide: Some(HideRule::Auto),
        shared_negatives: plain.shared_negatives.map(|_| Pool::Drawn(512)),
        batch_size: Some((graph.triples().len() / STEPS_PER_EPOCH).clamp(1, 1 << 14)),
        dropout: Some(0.3),
        learning_rate: Some(0.02),
        encoder_learning_rate: Some(5e-3),
        weight_decay: Some(0.1),
        epochs: Some(200.0),
        ..Settings::default()
    };
    let alone = "the relations alone spell every entity, so the model answers on any graph that has them";
    (own.or(&plain), format!("a GNN follows the edges, and {}", if has_anchors { &reason } else { alone }))
}
