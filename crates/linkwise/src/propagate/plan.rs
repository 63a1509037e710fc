//! Which nodes each layer must update.

use linkwise_kernels::Adjacency;
use rayon::prelude::*;

use super::node_set::NodeSet;

/// A node's matrix products take about as long as this many of its edges.
pub(crate) const NODE_COST: usize = 40;
/// Reading a table that has all nodes in order saves one part in this many of each edge's time.
const EDGES_PER_SPARED_EDGE: usize = 5;

/// The time that updating a node takes, in edges.
pub(super) fn node_cost(adjacency: &Adjacency, node: u32) -> usize {
    NODE_COST + adjacency.work(node)
}

/// The nodes to update in each layer, from the first to the last.
#[derive(Default)]
pub(super) struct Plan {
    pub layers: Vec<Vec<u32>>,
    pub cost: usize,
    /// The candidates that a cone does not reach. Their last states are the background's.
    pub unreached: Vec<u32>,
    /// For each layer, whether its statistics may be corrected from the background's. It may be empty.
    pub corrected: Vec<bool>,
}

/// The nodes within 0, 1, 2, … hops of a centre.
struct Balls {
    by_radius: Vec<NodeSet>,
    rim: NodeSet,
}

impl Balls {
    fn new(adjacency: &Adjacency, centre: impl Iterator<Item = u32>) -> Self {
        let rim = NodeSet::of(adjacency, centre);
        Self { by_radius: vec![rim.clone()], rim }
    }

    fn radius(&self) -> usize {
        self.by_radius.len() - 1
    }

    fn widen(&mut self, adjacency: &Adjacency) {
        let largest = &self.by_radius[self.radius()];
        self.rim = self.rim.grown(adjacency, &largest.complement(adjacency));
        self.by_radius.push(largest.joined(&self.rim));
    }

    fn up_to(mut self, adjacency: &Adjacency, radius: usize) -> Vec<NodeSet> {
        (0..radius).for_each(|_| self.widen(adjacency));
        self.by_radius
    }
}

impl Plan {
    fn listed(adjacency: &Adjacency, sets: &[NodeSet]) -> Self {
        let layers: Vec<_> = sets.iter().map(|set| set.list(adjacency)).collect();
        let cost = layers.iter().flatten().map(|&node| node_cost(adjacency, node)).sum();
        Self { layers, cost, ..Self::default() }
    }

    /// No node in any layer.
    pub fn empty(depth: usize) -> Self {
        Self { layers: vec![vec![]; depth], ..Self::default() }
    }

    /// Every node that the last states of `candidates` depend on.
    pub fn feeding(adjacency: &Adjacency, depth: usize, candidates: impl Iterator<Item = u32>) -> Self {
        let mut sets = Balls::new(adjacency, candidates).up_to(adjacency, depth - 1);
        sets.reverse();
        Self { layers: sets.par_iter().map(|set| set.list(adjacency)).collect(), ..Self::default() }
    }

    /// At least every node that `source` can change.
    pub fn reach(adjacency: &Adjacency, depth: usize, source: u32) -> Self {
        let mut balls = Balls::new(adjacency, [source].into_iter()).up_to(adjacency, depth);
        // The next layer reads a table of all nodes faster than a part, which pays for updating a few needlessly.
        for ball in &mut balls[1..depth] {
            let rest = ball.complement(adjacency);
            if rest.volume() + NODE_COST * rest.len() < adjacency.whole_edges() / EDGES_PER_SPARED_EDGE {
                *ball = ball.joined(&rest);
            }
        }
        Self::listed(adjacency, &balls[1..])
    }

    /// The nodes that `source` can change and that `candidates` depend on. The searches from the two ends only go far
    /// enough to meet; each other layer is the one beside it, grown by a hop and cut by the ball on its side.
    pub fn cone(adjacency: &Adjacency, depth: usize, source: u32, candidates: &[u32]) -> Self {
        let mut near = Balls::new(adjacency, [source].into_iter());
        let mut far = Balls::new(adjacency, candidates.iter().copied());
        for _ in 1..depth {
            if near.rim.volume() <= far.rim.volume() { near.widen(adjacency) } else { far.widen(adjacency) }
        }
        let mut sets = vec![near.by_radius[near.radius()].grown(adjacency, &far.by_radius[far.radius()])];
        for ball in near.by_radius[1..].iter().rev() {
            sets.push(sets[sets.len() - 1].grown(adjacency, ball));
        }
        sets.reverse();
        for ball in far.by_radius[..far.radius()].iter().rev() {
            sets.push(sets[sets.len() - 1].grown(adjacency, ball));
        }
        let unreached = candidates.iter().copied().filter(|&node| !sets[depth - 1].contains(node)).collect();
        Self { unreached, ..Self::listed(adjacency, &sets) }
    }

    pub fn is_corrected(&self, layer: usize) -> bool {
        self.corrected.get(layer) == Some(&true)
    }

    /// Leaves only these nodes in the last layer.
    pub fn end_with(&mut self, adjacency: &Adjacency, nodes: impl Iterator<Item = u32>) {
        *self.layers.last_mut().expect("there is a layer") = NodeSet::of(adjacency, nodes).list(adjacency);
    }
}
