//! The facts that count as known, in the graph or beside it.

use linkwise_graph::{EntityId, Graph, Query, Triple};

pub(crate) struct Known {
    graph: Graph,
    /// The triples of other splits, indexed apart so that the graph need not be copied.
    others: Option<Graph>,
    /// Whether a fact also states its mirror.
    undirected: bool,
}

impl Known {
    pub fn new(graph: &Graph, others: Vec<Triple>, undirected: bool) -> Self {
        Self { graph: graph.clone(), others: (!others.is_empty()).then(|| graph.with_triples(others)), undirected }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    fn parts(&self) -> impl Iterator<Item = &Graph> {
        [&self.graph].into_iter().chain(&self.others)
    }

    /// Sorted and distinct. In an undirected graph an entity is no answer to its own query.
    pub fn answers(&self, query: Query) -> Vec<EntityId> {
        let mut answers: Vec<_> = self.parts().flat_map(|part| part.answers(query)).collect();
        if self.undirected {
            answers.extend(self.parts().flat_map(|part| part.answers(Query { kind: query.kind.inverse(), ..query })));
            answers.push(query.source);
        }
        answers.sort();
        answers.dedup();
        answers
    }

    pub fn contains(&self, triple: Triple) -> bool {
        self.parts().any(|part| part.contains(triple) || self.undirected && part.contains(triple.mirror()))
    }
}
