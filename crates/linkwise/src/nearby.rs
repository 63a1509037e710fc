//! The entities within a few hops of others.

use linkwise_graph::{EntityId, Graph, Id};

/// The distance of every entity that is more than three hops away.
pub(crate) const FAR: u8 = 3;

/// A graph's neighbours, for searches that do not care about the kinds of edge.
pub(crate) struct Neighbours {
    graph: Graph,
    /// Each entity's neighbours once, if the graph's own rows would name them twice as often.
    distinct: Option<Vec<Vec<EntityId>>>,
}

impl Neighbours {
    pub fn of(graph: &Graph) -> Self {
        let entities = (0..graph.entities().len()).map(EntityId::from_index);
        let mut is_listed = vec![false; graph.entities().len()];
        let mut distinct = |entity: EntityId| {
            let targets = graph.edges(entity).iter().map(|edge| edge.target);
            let row: Vec<_> = targets.filter(|to| !std::mem::replace(&mut is_listed[to.index()], true)).collect();
            row.iter().for_each(|to| is_listed[to.index()] = false);
            row
        };
        let distinct_edges: usize = entities.clone().map(|entity| distinct(entity).len()).sum();
        let is_repetitive = distinct_edges < graph.triples().len();
        Self { graph: graph.clone(), distinct: is_repetitive.then(|| entities.map(distinct).collect()) }
    }

    pub fn entities(&self) -> usize {
        self.graph.entities().len()
    }

    /// Visits each of an entity's neighbours at least once.
    #[inline]
    pub fn for_each(&self, entity: EntityId, visit: impl FnMut(EntityId)) {
        match &self.distinct {
            Some(rows) => rows[entity.index()].iter().copied().for_each(visit),
            None => self.graph.edges(entity).iter().map(|edge| edge.target).for_each(visit),
        }
    }

    /// Each entity's distance, counted from zero for the source and its neighbours. No further hop is taken once more
    /// than this share of the entities is near.
    pub fn distances(&self, source: EntityId, most_near: f64) -> Vec<u8> {
        let mut distances = vec![FAR; self.entities()];
        let mut found = vec![source];
        let mut walked = 0;
        distances[source.index()] = 0;
        for distance in 0..FAR {
            if found.len() as f64 > (most_near * distances.len() as f64).max(1.0) {
                break;
            }
            for at in std::mem::replace(&mut walked, found.len())..found.len() {
                self.for_each(found[at], |target| {
                    if distances[target.index()] == FAR {
                        distances[target.index()] = distance;
                        found.push(target);
                    }
                });
            }
        }
        distances
    }
}
