//! ULTRA (Galkin, Yuan, Mostafa, Tang and Zhu, 2024): one NBFNet over the graph of relations gives the vectors for
//! another over the graph of entities. No weight belongs to an entity or a relation, so it answers on any graph.

mod family;
#[cfg_attr(not(feature = "pytorch"), path = "no_import.rs")]
mod import;
mod relation_graph;
mod vectors;

use linkwise_graph::Graph;
use linkwise_kernels::{Aggregate, Message, Shape};
use serde::{Deserialize, Serialize};

use relation_graph::{RelationGraph, TYPES};
use vectors::{Projection, RelationVectors};

use super::Model;
use super::network::{PathNetwork, ReadoutSpans};
use crate::Result;
use crate::parameters::{Init, Layout, Span};
use crate::propagate::{LayerSpans, Network};

/// The shape of both of ULTRA's networks. The default is that of the published checkpoints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ultra {
    /// The real numbers in a state.
    pub dim: usize,
    /// The layers of each network.
    pub layers: usize,
}

impl Default for Ultra {
    fn default() -> Self {
        Self { dim: 64, layers: 6 }
    }
}

struct Spans {
    relation_layers: Vec<LayerSpans>,
    /// Per layer, a vector for each type of edge in the relation graph.
    types: Vec<Span>,
    entity_layers: Vec<LayerSpans>,
    projections: Vec<Projection>,
    readout: ReadoutSpans,
}

impl Ultra {
    fn spans(&self, layout: &mut Layout) -> Spans {
        let relation_layer = |index| {
            let prefix = format!("relation_model.layers.{index}");
            let own = LayerSpans::declare(layout, &prefix, self.dim, Aggregate::Sum);
            (own, layout.add(format!("{prefix}.relation.weight"), &[TYPES, self.dim], Init::Normal(1.0)))
        };
        let (relation_layers, types) = (0..self.layers).map(relation_layer).unzip();
        let entity_layer = |index| {
            let prefix = format!("entity_model.layers.{index}");
            let own = LayerSpans::declare(layout, &prefix, self.dim, Aggregate::Sum);
            (own, Projection::declare(layout, &format!("{prefix}.relation_projection"), self.dim))
        };
        let (entity_layers, projections) = (0..self.layers).map(entity_layer).unzip();
        let readout = ReadoutSpans::declare(layout, "entity_model.mlp", 2 * self.dim);
        Spans { relation_layers, types, entity_layers, projections, readout }
    }

    fn network(&self, model: &Model, graph: &Graph) -> Result<PathNetwork> {
        let isa = model.device.isa();
        let Spans { relation_layers, types, entity_layers, projections, readout } = self.spans(&mut Layout::default());
        let network = |layers| Network::new(Shape::new(isa, self.dim, Message::DistMult, Aggregate::Sum), layers, 1);
        let vectors = RelationVectors::new(RelationGraph::new(graph)?, network(relation_layers), types, projections);
        Ok(PathNetwork::new(graph, network(entity_layers), readout, Box::new(vectors)))
    }
}
