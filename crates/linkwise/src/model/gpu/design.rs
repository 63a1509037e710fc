//! Which models have a GPU path, and what they are in the terms of `linkwise-cuda`.

use linkwise_cuda::{Design, Link, Origin};
use linkwise_graph::{Graph, Kind, Side};
use linkwise_kernels::{Aggregate, Message};

use crate::model::device::no_gpu_path;
use crate::model::nbfnet::{Beam, EdgeVectors, Nbfnet};
use crate::model::ultra::{self, Ultra};
use crate::model::{Architecture, RelationRows};
use crate::{Error, Model, Result};

/// The rows that a model has for the kinds of a graph.
pub(super) enum Kinds {
    Directed(RelationRows),
    Undirected { rows: RelationRows, loop_row: u32 },
    Ultra,
}

impl Kinds {
    pub fn query_row(&self, kind: Kind) -> u32 {
        match self {
            Self::Directed(rows) => rows.directed(kind),
            Self::Undirected { rows, .. } => rows.undirected(kind),
            Self::Ultra => kind.index() as u32,
        }
    }

    /// ULTRA's messages run against the edge.
    pub fn edge_row(&self, kind: Kind) -> u32 {
        self.query_row(if matches!(self, Self::Ultra) { kind.inverse() } else { kind })
    }

    /// ULTRA's relation network starts at the forward relation, even when heads are predicted.
    pub fn start(kind: Kind) -> u32 {
        Kind::new(kind.relation(), Side::Tail).index() as u32
    }
}

pub(super) fn of(model: &Model, graph: &Graph) -> Result<(Design, Kinds)> {
    // Every field is named, so that a new option cannot be overlooked here.
    match &model.architecture {
        shape @ Architecture::Nbfnet(Nbfnet { prune, .. }) if *prune != Beam::Unpruned => Err(Error::Unsuitable(
            format!("a pruned {} has no GPU path: use --device cpu, or train with --prune none", shape.name()),
        )),
        Architecture::Nbfnet(Nbfnet { relation_start: true, .. } | Nbfnet { entity_bias: true, .. }) => {
            Err(no_gpu_path("an nbfnet with --relation-start or --entity-bias"))
        }
        Architecture::Nbfnet(shape) => {
            let &Nbfnet {
                dim,
                layers,
                message,
                aggregate,
                edge_vectors,
                readout: _,
                undirected,
                prune: _,
                relation_start: _,
                entity_bias: _,
            } = shape;
            let (rows, kinds, read_layers) = (RelationRows::new(model, graph)?, shape.rows(model), shape.read_layers());
            let origin = match edge_vectors {
                EdgeVectors::Table => Origin::Table,
                EdgeVectors::Query => Origin::Query,
            };
            Ok((
                Design { dim, layers, read_layers, message, aggregate, undirected, kinds, origin },
                if undirected { Kinds::Undirected { rows, loop_row: kinds as u32 - 1 } } else { Kinds::Directed(rows) },
            ))
        }
        &Architecture::Ultra(Ultra { dim, layers }) => {
            let link =
                |(target, edge): (u32, linkwise_kernels::InEdge)| Link { target, kind: edge.kind, source: edge.source };
            let origin =
                Origin::Relations { types: ultra::TYPES, links: ultra::relation_edges(graph)?.map(link).collect() };
            let (message, aggregate, kinds) = (Message::DistMult, Aggregate::Sum, 2 * graph.relations().len());
            Ok((
                Design { dim, layers, read_layers: 1, message, aggregate, undirected: false, kinds, origin },
                Kinds::Ultra,
            ))
        }
        other => Err(no_gpu_path(other.name())),
    }
}
