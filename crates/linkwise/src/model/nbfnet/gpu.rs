//! An NBFNet in the terms of `linkwise-cuda`.

use linkwise_cuda::{Design, Origin};
use linkwise_graph::Graph;
use linkwise_graph::message::{message, setting};

use super::{Beam, Nbfnet};
use crate::model::RelationRows;
use crate::model::device::no_gpu_path;
use crate::model::gpu::Kinds;
use crate::model::relations::kind_rows;
use crate::{Error, Model, Result};

pub(super) fn design(shape: &Nbfnet, model: &Model, graph: &Graph) -> Result<(Design, Kinds)> {
    // Every field is named, so that a new option cannot be overlooked here.
    let &Nbfnet {
        dim,
        layers,
        message,
        aggregate,
        edge_vectors: _,
        readout: _,
        undirected,
        prune,
        relation_start,
        entity_bias,
    } = shape;
    if prune != Beam::Unpruned {
        return Err(Error::Unsuitable(message!(
            &no_gpu_path("a pruned nbfnet"),
            ", or train with ",
            setting("prune").word("none")
        )));
    }
    if relation_start || entity_bias {
        return Err(no_gpu_path(message!(
            "an nbfnet with ",
            setting("relation_start"),
            " or ",
            setting("entity_bias")
        )));
    }
    let rows = RelationRows::new(model, graph)?;
    let kinds = kind_rows(model);
    let origin = Origin::Learned { follows_query: (0..layers).map(|layer| shape.follows_query(layer)).collect() };
    Ok((
        Design { dim, layers, read_layers: shape.read_layers(), message, aggregate, undirected, kinds, origin },
        if undirected { Kinds::Undirected { rows, loop_row: kinds as u32 - 1 } } else { Kinds::Directed(rows) },
    ))
}
