//! Which answers a path of limited length leads to.

use linkwise_graph::{EntityId, Graph, Id};

/// For each target, whether at most `hops` edges, walked in any direction, lead to it from the source.
pub(super) fn are_within(graph: &Graph, source: EntityId, targets: &[EntityId], hops: usize) -> Vec<bool> {
    let mut is_visited = vec![false; graph.entities().len()];
    is_visited[source.index()] = true;
    let mut rim = vec![source];
    let mut open: Vec<EntityId> = targets.iter().copied().filter(|&target| target != source).collect();
    // The last hop is taken back from the targets, which are few, and so spares the search its widest step.
    let touches = |is_visited: &[bool], target: EntityId| {
        is_visited[target.index()] || graph.edges(target).iter().any(|edge| is_visited[edge.target.index()])
    };
    for hop in 1..hops {
        // On a long chain, looking at every hop would cost more than the search.
        if hop.is_power_of_two() || hop < 8 {
            open.retain(|&target| !touches(&is_visited, target));
        }
        if open.is_empty() || rim.is_empty() {
            break;
        }
        let neighbours = rim.iter().flat_map(|&entity| graph.edges(entity)).map(|edge| edge.target);
        rim = neighbours.filter(|entity| !std::mem::replace(&mut is_visited[entity.index()], true)).collect();
    }
    targets.iter().map(|&target| touches(&is_visited, target)).collect()
}
