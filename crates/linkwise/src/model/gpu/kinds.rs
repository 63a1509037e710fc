//! Which rows of a network's tables the kinds of a graph's edges use.

use linkwise_graph::{Kind, Side};

use crate::model::RelationRows;

/// The rows that a model has for the kinds of a graph.
pub(crate) enum Kinds {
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
