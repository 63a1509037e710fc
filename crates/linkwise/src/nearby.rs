//! The entities within three hops of one.

use linkwise_graph::{EntityId, Graph, Id};

/// The distance of every entity that is further away.
pub(crate) const FAR: u8 = 3;

/// Each entity's distance, counted from zero for the source and its neighbours. No further hop is taken once more than
/// this share of the entities is near.
pub(crate) fn distances(graph: &Graph, source: EntityId, most_near: f64) -> Vec<u8> {
    let (mut distances, mut found, mut walked) = (vec![FAR; graph.entities().len()], vec![source], 0);
    distances[source.index()] = 0;
    for distance in 0..FAR {
        if found.len() as f64 > (most_near * distances.len() as f64).max(1.0) {
            break;
        }
        for at in std::mem::replace(&mut walked, found.len())..found.len() {
            for edge in graph.edges(found[at]) {
                if distances[edge.target.index()] == FAR {
                    distances[edge.target.index()] = distance;
                    found.push(edge.target);
                }
            }
        }
    }
    distances
}
