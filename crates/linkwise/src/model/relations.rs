//! Matching a graph's relations to a model's, by name.

use linkwise_graph::{Graph, Id, Kind, Side, printable};

use crate::{Error, Model, Result};

/// For each of a graph's relations, its position among a model's.
#[derive(Clone)]
pub(crate) struct RelationRows {
    rows: Vec<Option<u32>>,
    known: u32,
}

impl RelationRows {
    /// Fails if the graph has an edge that the model could not follow.
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let found = Self::unchecked(model, graph);
        let ids = graph.relations().iter().map(|(id, _)| id);
        let unknown: Vec<_> =
            ids.filter(|&id| found.rows[id.index()].is_none() && graph.relation_size(id) > 0).collect();
        if unknown.is_empty() {
            return Ok(found);
        }
        let shown: Vec<_> =
            unknown.iter().take(3).map(|&id| format!("'{}'", printable(graph.relations().text(id)))).collect();
        Err(Error::Unsuitable(format!(
            "the model was not trained on {} of this graph's relations, such as {}: train on this graph, or leave those triples out",
            unknown.len(),
            shown.join(", ")
        )))
    }

    /// For a model that follows no edges.
    pub fn unchecked(model: &Model, graph: &Graph) -> Self {
        let rows = graph.relations().iter().map(|(_, text)| model.relations.get(text).map(|id| id.0)).collect();
        Self { rows, known: model.relations.len() as u32 }
    }

    /// The position of the kind's relation.
    #[inline]
    pub fn undirected(&self, kind: Kind) -> u32 {
        self.rows[kind.relation().index()].expect("a predictor passes on only the relations that its model knows")
    }

    /// The row of a table that holds every relation, and then every inverse.
    #[inline]
    pub fn directed(&self, kind: Kind) -> u32 {
        self.undirected(kind) + if kind.toward() == Side::Head { self.known } else { 0 }
    }
}
