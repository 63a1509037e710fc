//! The relations whose facts are the same read either way round.

use linkwise_graph::{Graph, Id, Labels, RelationId, Triple};

use crate::Model;

/// For each of a graph's relations, why it is symmetric, if it is.
pub(crate) struct Symmetric {
    /// The model or the files say that it has no direction.
    is_undirected: Vec<bool>,
    /// Most of its facts are stated both ways round.
    is_mirrored: Vec<bool>,
}

/// A fact's vote on whether its relation is stated both ways round.
fn vote(graph: &Graph, fact: &Triple) -> i64 {
    match graph.contains(fact.mirror()) {
        _ if fact.head == fact.tail => 0,
        true => 1,
        false => -1,
    }
}

pub(crate) fn is_mostly_mirrored(graph: &Graph, relation: RelationId) -> bool {
    graph.triples().iter().filter(|fact| fact.relation == relation).map(|fact| vote(graph, fact)).sum::<i64>() > 0
}

impl Symmetric {
    pub fn new(model: &Model, graph: &Graph, labels: &Labels) -> Self {
        let mut leads = vec![0; graph.relations().len()];
        graph.triples().iter().for_each(|fact| leads[fact.relation.index()] += vote(graph, fact));
        Self {
            is_undirected: graph
                .relations()
                .iter()
                .map(|(_, id)| model.is_undirected() || labels.is_undirected(id))
                .collect(),
            is_mirrored: leads.into_iter().map(|lead| lead > 0).collect(),
        }
    }

    pub fn is_undirected(&self, relation: RelationId) -> bool {
        self.is_undirected[relation.index()]
    }

    pub fn contains(&self, relation: RelationId) -> bool {
        self.is_undirected(relation) || self.is_mirrored[relation.index()]
    }

    /// The fact, and its mirror if that is the same fact.
    pub fn forms(&self, fact: Triple) -> impl Iterator<Item = Triple> + use<> {
        [fact].into_iter().chain(self.contains(fact.relation).then(|| fact.mirror()))
    }
}
