//! A graph renumbered for propagation.

use linkwise_kernels::{Adjacency, InEdge, Shape};

use super::engine::Purpose;
use super::{Job, Network};

/// Incoming edges over nodes that are numbered by falling degree, so that a sorted list of nodes falls into runs that
/// share their PNA weights. An *item* is a node under the caller's own number. Every edge must have a reverse.
pub(crate) struct Topology {
    pub adjacency: Adjacency,
    /// The same edges with the parallel ones in bundles, where that spares work.
    bundled: Option<Adjacency>,
    node_of: Vec<u32>,
    item_of: Vec<u32>,
}

impl Topology {
    /// `fill` appends the edges that arrive at an item, with items as their sources. Repeats count once.
    pub fn new(items: usize, fill: impl Fn(usize, &mut Vec<InEdge>)) -> Self {
        let mut row = Vec::new();
        let distinct = |item: usize, row: &mut Vec<InEdge>| {
            row.clear();
            fill(item, row);
            row.sort_unstable();
            row.dedup();
        };
        let mut item_of: Vec<u32> = (0..items as u32).collect();
        item_of.sort_by_cached_key(|&item| {
            distinct(item as usize, &mut row);
            // Nodes with the same first edge tend to share others, whose rows are then still in cache.
            (std::cmp::Reverse(row.len()), row.first().copied())
        });
        let mut node_of = vec![0; items];
        item_of.iter().enumerate().for_each(|(node, &item)| node_of[item as usize] = node as u32);
        let adjacency = Adjacency::new(items, |node, edges| {
            distinct(item_of[node] as usize, &mut row);
            let start = edges.len();
            edges.extend(row.iter().map(|edge| InEdge { source: node_of[edge.source as usize], ..*edge }));
            // The senders of one kind are then read in the order in which they lie.
            edges[start..].sort_unstable();
        });
        Self { adjacency, bundled: None, node_of, item_of }
    }

    /// Bundles the parallel edges, if layers of this shape gain by that.
    pub fn bundled_for(self, shape: &Shape) -> Self {
        Self { bundled: shape.reads_bundles().then(|| self.adjacency.bundled()).flatten(), ..self }
    }

    /// The network on the visible graph.
    pub fn job<'a>(&'a self, network: &'a Network) -> Job<'a> {
        let adjacency = self.bundled.as_ref().unwrap_or(&self.adjacency);
        Job { network, adjacency, unbundled: &self.adjacency, purpose: Purpose::Scoring }
    }

    #[inline]
    pub fn node(&self, item: u32) -> u32 {
        self.node_of[item as usize]
    }

    #[inline]
    pub fn item(&self, node: u32) -> u32 {
        self.item_of[node as usize]
    }

    /// Hides exactly these (target, edge) pairs, given in items.
    pub fn hide(&mut self, edges: impl Iterator<Item = (u32, InEdge)>) {
        let renumber =
            |(target, edge): (u32, InEdge)| (self.node(target), InEdge { source: self.node(edge.source), ..edge });
        let mut hidden: Vec<_> = edges.map(renumber).collect();
        self.adjacency.hide(&mut hidden);
        self.bundled.iter_mut().for_each(|bundled| bundled.hide(&mut hidden));
    }
}
