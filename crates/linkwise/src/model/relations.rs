//! Matching a graph's relations to a model's, by name.

use linkwise_graph::{Graph, Id, Kind, RelationId, Side, printable};

use crate::{Error, Model, Result};

/// The most relations that a message names.
const NAMED: usize = 3;

/// For each of a graph's relations, its position among a model's.
#[derive(Clone)]
pub(crate) struct RelationRows {
    rows: Vec<Option<u32>>,
    known: u32,
}

/// The relations that have edges in a graph, and that a model has no weights for.
pub(crate) struct UnknownRelations<'a> {
    graph: &'a Graph,
    /// In rising order.
    ids: Vec<RelationId>,
}

impl<'a> UnknownRelations<'a> {
    pub fn new(model: &Model, graph: &'a Graph) -> Self {
        let is_unknown = |&(id, text): &(RelationId, &str)| {
            model.abilities().is_tied_to_relations && graph.relation_size(id) > 0 && model.relations.get(text).is_none()
        };
        Self { graph, ids: graph.relations().iter().filter(is_unknown).map(|(id, _)| id).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn texts(&self) -> impl Iterator<Item = &'a str> {
        self.ids.iter().map(|&id| self.graph.relations().text(id))
    }

    /// How many triples they have.
    pub fn triples(&self) -> usize {
        self.ids.iter().map(|&id| self.graph.relation_size(id)).sum()
    }

    /// The first few, for a message.
    pub fn listed(&self) -> String {
        let named: Vec<_> = self.texts().take(NAMED).map(|text| format!("'{}'", printable(text))).collect();
        match self.ids.len() - named.len() {
            0 => named.join(", "),
            others => format!("{} and {others} more", named.join(", ")),
        }
    }

    /// The graph without their edges. Fails if it has no others.
    pub fn left_out(&self) -> Result<Graph> {
        if self.is_empty() {
            return Ok(self.graph.clone());
        }
        if self.triples() == self.graph.triples().len() {
            return Err(Error::Unsuitable(format!(
                "the model was trained on none of this graph's relations ({}): train on this graph, or use pretrained, which answers on any",
                self.listed()
            ).into()));
        }
        let known = self.graph.triples().iter().filter(|triple| self.ids.binary_search(&triple.relation).is_err());
        Ok(self.graph.with_triples(known.copied().collect()))
    }
}

impl Model {
    /// The part of a graph that it answers from: one that follows edges can follow only those of its own relations.
    pub(crate) fn followed(&self, graph: &Graph) -> Result<Graph> {
        if self.abilities().follows_edges { UnknownRelations::new(self, graph).left_out() } else { Ok(graph.clone()) }
    }
}

/// The rows of a table with one for each kind of edge. Undirected loops get a row of their own, unless there is one
/// relation to share with.
pub(super) fn kind_rows(model: &Model) -> usize {
    match (model.is_undirected(), model.relations.len()) {
        (false, relations) => 2 * relations,
        (true, 1) => 1,
        (true, relations) => relations + 1,
    }
}

impl RelationRows {
    /// Fails if the graph has an edge that the model could not follow.
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let unknown = UnknownRelations::new(model, graph);
        if unknown.is_empty() {
            return Ok(Self::unchecked(model, graph));
        }
        Err(Error::Unsuitable(
            format!("the model has no weights for {}: train it on this graph", unknown.listed()).into(),
        ))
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
