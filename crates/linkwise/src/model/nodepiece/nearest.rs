//! Every node's nearest anchors, without a search per node.
//!
//! Anchors spread outward a hop per round. A node keeps the first `k` distinct ones to arrive, the lower number first
//! within a round, and passes on only what it has just kept. That is exact: an anchor that a neighbour dropped has `k`
//! better ones ahead of it here too. An edge carries at most `k` anchors, so the work is O(k·|E|).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use linkwise_graph::{EntityId, Graph, Id};
use rayon::prelude::*;

use super::tokens::{EMPTY, anchor_token, split_token};

/// The nodes that a thread takes at a time.
const BLOCK: usize = 256;
/// If more than one node in this many sends, it is cheaper to try every node than to follow the senders' edges.
const CROWDED: usize = 8;

/// Where a node's tokens are, how many it has, and how many of the last it has yet to pass on.
#[derive(Clone, Copy, Default)]
struct Node {
    row: u32,
    kept: u16,
    fresh: u16,
}

struct Spread<'a> {
    graph: &'a Graph,
    slots: usize,
    nodes: Vec<Node>,
    tokens: Vec<u32>,
}

impl Spread<'_> {
    fn kept(&self, node: Node) -> &[u32] {
        &self.tokens[node.row as usize * self.slots..][..node.kept.into()]
    }

    fn keep(&mut self, entity: EntityId, anchors: &[u32], hops: u32) {
        let node = &mut self.nodes[entity.index()];
        let free = &mut self.tokens[node.row as usize * self.slots + usize::from(node.kept)..];
        free.iter_mut().zip(anchors).for_each(|(slot, &anchor)| *slot = anchor_token(anchor, hops));
        node.fresh = anchors.len() as u16;
        node.kept += node.fresh;
    }

    /// At least the neighbours of the senders that still have room, each once.
    fn receivers(&self, senders: &[EntityId], is_listed: &[AtomicBool]) -> Vec<EntityId> {
        if senders.len() > self.nodes.len() / CROWDED {
            let has_room = |entity: &EntityId| usize::from(self.nodes[entity.index()].kept) < self.slots;
            return (0..self.nodes.len()).map(EntityId::from_index).filter(has_room).collect();
        }
        let neighbours = senders.par_iter().flat_map_iter(|&sender| self.graph.edges(sender)).map(|edge| edge.target);
        let is_new = |entity: &EntityId| {
            let listed = &is_listed[entity.index()];
            usize::from(self.nodes[entity.index()].kept) < self.slots
                && !listed.load(Relaxed)
                && !listed.swap(true, Relaxed)
        };
        let mut receivers: Vec<EntityId> = neighbours.filter(is_new).collect();
        receivers.iter().for_each(|entity| is_listed[entity.index()].store(false, Relaxed));
        receivers.par_sort_unstable();
        receivers
    }

    /// How many anchors each node of a block keeps in this round, and those anchors.
    fn receive_all(&self, block: &[EntityId], seen_by: &mut [u32]) -> (Vec<u16>, Vec<u32>) {
        // Nearly every read here misses the cache. In loops of their own, with no branch on them, the misses overlap.
        let mut neighbours = Vec::new();
        for &entity in block {
            neighbours.extend(self.graph.edges(entity).iter().map(|edge| self.nodes[edge.target.index()]));
        }
        let first_token = |node: &Node| self.tokens[usize::from(node.fresh > 0) * node.row as usize * self.slots];
        let own = block.iter().map(|entity| self.tokens[self.nodes[entity.index()].row as usize * self.slots]);
        std::hint::black_box(neighbours.iter().map(first_token).chain(own).fold(0, |all, token| all ^ token));
        let (mut neighbours, mut found) = (&neighbours[..], Vec::new());
        let receive = |&entity: &EntityId| {
            let own = neighbours.split_off(..self.graph.edges(entity).len()).expect("each edge gave one");
            self.receive(entity, own, seen_by, &mut found) as u16
        };
        let counts = block.iter().map(receive).collect();
        found.shrink_to_fit();
        (counts, found)
    }

    /// Appends the anchors that a node keeps in this round. `seen_by` holds the last node that met each anchor.
    fn receive(&self, entity: EntityId, neighbours: &[Node], seen_by: &mut [u32], found: &mut Vec<u32>) -> usize {
        let (own, start) = (self.kept(self.nodes[entity.index()]), found.len());
        own.iter().for_each(|&token| seen_by[split_token(token).0 as usize] = entity.0);
        for &node in neighbours.iter().filter(|node| node.fresh > 0) {
            for &token in &self.kept(node)[usize::from(node.kept - node.fresh)..] {
                let anchor = split_token(token).0;
                if std::mem::replace(&mut seen_by[anchor as usize], entity.0) != entity.0 {
                    found.push(anchor);
                }
            }
        }
        let room = self.slots - own.len();
        if found.len() - start > room {
            found[start..].select_nth_unstable(room);
            found.truncate(start + room);
        }
        found[start..].sort_unstable();
        found.len() - start
    }
}

/// `slots` tokens for each of the `linked` entities, among which `anchors` are positions.
pub(super) fn find(graph: &Graph, linked: &[EntityId], anchors: &[u32], slots: usize) -> Vec<u32> {
    if slots == 0 {
        return Vec::new();
    }
    let mut nodes = vec![Node::default(); graph.entities().len()];
    linked.iter().zip(0..).for_each(|(entity, row)| nodes[entity.index()].row = row);
    let is_listed: Vec<_> = nodes.iter().map(|_| AtomicBool::new(false)).collect();
    let mut spread = Spread { graph, slots, nodes, tokens: vec![EMPTY; linked.len() * slots] };
    let mut senders: Vec<EntityId> = anchors.iter().map(|&anchor| linked[anchor as usize]).collect();
    senders.iter().zip(0..).for_each(|(&entity, anchor)| spread.keep(entity, &[anchor], 0));
    let mut hops = 0;
    while !senders.is_empty() {
        hops += 1;
        let receivers = spread.receivers(&senders, &is_listed);
        let receive = |seen_by: &mut Vec<u32>, block: &[EntityId]| spread.receive_all(block, seen_by);
        let blocks: Vec<_> = receivers.par_chunks(BLOCK).map_init(|| vec![u32::MAX; anchors.len()], receive).collect();
        senders.drain(..).for_each(|sender| spread.nodes[sender.index()].fresh = 0);
        for (block, (counts, found)) in receivers.chunks(BLOCK).zip(blocks) {
            let mut found = &found[..];
            for (&entity, count) in block.iter().zip(counts).filter(|(_, count)| *count > 0) {
                spread.keep(entity, found.split_off(..count.into()).expect("the counts add up"), hops);
                senders.push(entity);
            }
        }
    }
    for row in spread.tokens.chunks_exact_mut(slots).filter(|row| row[0] == EMPTY) {
        row[0] = anchor_token(anchors.len() as u32, 0);
    }
    spread.tokens
}
