//! How an edited graph differs from the one that was read.

use std::sync::Arc;

use linkwise_graph::{EntityId, Graph, Id, Triple};
use serde_json::{Value, json};

use super::Snapshot;
use crate::named::Names;

/// What one graph has and another lacks, in the ids of the first.
struct Surplus {
    entities: Vec<EntityId>,
    facts: Vec<Triple>,
}

impl Surplus {
    /// The graphs share their relations.
    fn of(graph: &Graph, other: &Graph) -> Self {
        let is_numbered_alike = Arc::ptr_eq(graph.shared_entities(), other.shared_entities());
        let find = |(entity, key)| if is_numbered_alike { Some(entity) } else { other.entities().get(key) };
        let in_other: Vec<Option<EntityId>> = graph.entities().iter().map(find).collect();
        let is_shared = |triple: &Triple| {
            let ends = in_other[triple.head.index()].zip(in_other[triple.tail.index()]);
            ends.is_some_and(|(head, tail)| other.contains(Triple { head, tail, ..*triple }))
        };
        let all = (0..in_other.len()).map(EntityId::from_index);
        Self {
            entities: all.filter(|entity| in_other[entity.index()].is_none()).collect(),
            facts: graph.triples().iter().copied().filter(|triple| !is_shared(triple)).collect(),
        }
    }

    fn to_json(&self, names: Names, k: usize) -> Value {
        json!({
            "entity_count": self.entities.len(),
            "fact_count": self.facts.len(),
            "entities": self.entities.iter().take(k).map(|&entity| names.entity_summary(entity)).collect::<Value>(),
            "facts": self.facts.iter().take(k).map(|&triple| names.fact(triple)).collect::<Value>(),
        })
    }
}

impl Snapshot {
    /// What has been `added` and `removed` in all: how many entities and facts, and up to `k` of each.
    pub fn changes(&self, k: usize) -> Value {
        let old = Names::of(self.original());
        let now = self.session().names();
        json!({
            "added": Surplus::of(now.graph, old.graph).to_json(now, k),
            "removed": Surplus::of(old.graph, now.graph).to_json(old, k),
        })
    }
}
