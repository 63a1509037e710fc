//! What a graph has, for someone who is looking around in it.

use std::cmp::Reverse;

use hashbrown::HashMap;
use linkwise_graph::{Edge, EntityId, Id, Vocabulary};
use serde_json::{Value, json};

use super::Names;

/// The most types, and the most pairs of types for one relation, that an outline lists.
const MOST_TYPES: usize = 200;
const MOST_LINKS: usize = 30;

impl Names<'_> {
    /// An entity's `id`, `name` and `types`, how many `facts` it is in, and the `key` that means it alone.
    pub fn entity_summary(self, entity: EntityId) -> Value {
        let key = self.graph.entities().text(entity);
        let edges = self.graph.edges(entity);
        // A loop is one fact with two edges.
        let loops = edges.iter().filter(|edge| edge.target == entity).count() / 2;
        json!({
            "key": key,
            "id": self.id(entity),
            "name": self.name(entity),
            "types": self.labels.entity_types(key).collect::<Value>(),
            "facts": edges.len() - loops,
        })
    }

    /// The [summary](Self::entity_summary), with the `description`, and the facts in `groups` of one relation and one
    /// `side`, which is where the other entity stands. A group lists up to `k` of those, after the first `offset`.
    pub fn entity_page(self, entity: EntityId, offset: usize, k: usize) -> Value {
        let group = |edges: &[Edge]| {
            let relation = self.graph.relations().text(edges[0].kind.relation());
            let listed = edges.iter().skip(offset).take(k).map(|edge| self.entity_summary(edge.target));
            json!({
                "relation": relation,
                "relation_name": self.labels.relation_name(relation),
                "side": edges[0].kind.toward(),
                "count": edges.len(),
                "entities": listed.collect::<Value>(),
            })
        };
        let mut page = self.entity_summary(entity);
        page["description"] = json!(self.description(entity));
        page["groups"] = self.graph.edges(entity).chunk_by(|a, b| a.kind == b.kind).map(group).collect();
        page
    }

    /// The graph's sizes, its commonest `types`, and its `relations`, each with the pairs of types that it `links`
    /// most. An entity is linked under its first type, or null.
    pub fn outline(self) -> Value {
        let Self { graph, labels } = self;
        // Types are numbered as entities would be.
        let mut types = Vocabulary::<EntityId>::default();
        let mut sizes = HashMap::<EntityId, usize>::new();
        let mut first_types = Vec::with_capacity(graph.entities().len());
        for (_, key) in graph.entities().iter() {
            labels.entity_types(key).for_each(|name| *sizes.entry(types.insert(name)).or_default() += 1);
            first_types.push(labels.entity_types(key).next().and_then(|name| types.get(name)));
        }
        let mut links = vec![HashMap::<[Option<EntityId>; 2], usize>::new(); graph.relations().len()];
        for triple in graph.triples() {
            let ends = [triple.head, triple.tail].map(|end| first_types[end.index()]);
            *links[triple.relation.index()].entry(ends).or_default() += 1;
        }
        let link = |(ends, triples): ([Option<EntityId>; 2], usize)| {
            let [head_type, tail_type] = ends.map(|end| end.map(|number| types.text(number)));
            json!({ "head_type": head_type, "tail_type": tail_type, "triples": triples })
        };
        let relations = graph.relations().iter().zip(links).map(|((relation, id), links)| {
            json!({
                "id": id,
                "name": labels.relation_name(id),
                "triples": graph.relation_size(relation),
                "links": largest(links, MOST_LINKS).map(link).collect::<Value>(),
            })
        });
        let listed = largest(sizes, MOST_TYPES).map(|(of, size)| json!({ "name": types.text(of), "entities": size }));
        json!({
            "entities": graph.entities().len(),
            "triples": graph.triples().len(),
            "type_count": types.len(),
            "types": listed.collect::<Value>(),
            "relations": relations.collect::<Value>(),
        })
    }
}

fn largest<K: Copy + Ord>(counts: HashMap<K, usize>, most: usize) -> impl Iterator<Item = (K, usize)> {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(key, count)| (Reverse(count), key));
    counts.into_iter().take(most)
}
