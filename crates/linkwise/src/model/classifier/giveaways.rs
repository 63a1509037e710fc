//! The edges that a classifier does not look at, because they state the classes.

use std::collections::BTreeSet;

use linkwise_graph::{EntityId, Graph, RelationId, Triple};
use serde::{Deserialize, Serialize};

/// The edges that a classifier leaves out of every graph, by the ids in the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Giveaways {
    /// The relations whose edges are left out where they end at one of the `classes`.
    pub stating: Vec<String>,
    /// The entities that stand for classes.
    pub classes: Vec<String>,
    /// The relations that are left out altogether.
    pub whole: Vec<String>,
}

impl Giveaways {
    /// The graph without them.
    pub(crate) fn removed_from(&self, graph: &Graph) -> Graph {
        let relations = |texts: &[String]| -> BTreeSet<RelationId> {
            texts.iter().filter_map(|text| graph.relations().get(text)).collect()
        };
        let stating = relations(&self.stating);
        let whole = relations(&self.whole);
        if stating.is_empty() && whole.is_empty() {
            return graph.clone();
        }
        let classes: BTreeSet<EntityId> = self.classes.iter().filter_map(|id| graph.entities().get(id)).collect();
        let gives_away = |Triple { head, relation, tail }: &Triple| {
            whole.contains(relation) || stating.contains(relation) && (classes.contains(head) || classes.contains(tail))
        };
        graph.with_triples(graph.triples().iter().filter(|triple| !gives_away(triple)).copied().collect())
    }
}
