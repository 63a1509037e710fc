//! The graph whose nodes are the kinds of edge, joined where they meet at an entity.
//!
//! A target of a kind is a source of its inverse, so all four types of edge follow from one symmetric relation: which
//! two kinds leave the same entity. Kinds are numbered by [`Kind::index`], and a kind's inverse differs in the last bit.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use linkwise_graph::message::message;
use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Side, Triple};
use linkwise_kernels::InEdge;
use rayon::prelude::*;

use crate::propagate::Topology;
use crate::{Error, Result};

/// Both kinds start at an entity; both end at one; the receiver starts where the sender ends; and the reverse.
pub(crate) const TYPES: usize = 4;
/// At this size the edges take 2 GiB, and one relation's vectors take seconds.
const MOST_EDGES: usize = 1 << 28;

pub(super) struct RelationGraph {
    pub topology: Topology,
    /// For each kind, the kinds that leave an entity that it leaves too, in order.
    partners: Vec<Vec<u32>>,
}

/// The kinds that leave one entity. A long list is also kept as bits, so that a hub costs a word per 64 kinds.
struct Signature {
    kinds: Vec<u32>,
    bits: Option<Vec<u64>>,
}

fn mark(bits: &mut [u64], kinds: &[u32]) {
    kinds.iter().for_each(|&kind| bits[kind as usize / 64] |= 1 << (kind % 64));
}

/// The edges, with their targets, that stand for `receiver` and `sender` leaving one entity.
fn edges_of_pair(receiver: u32, sender: u32) -> [(u32, InEdge); TYPES] {
    let flips = [(0, 0), (1, 1), (0, 1), (1, 0)];
    std::array::from_fn(|kind| (receiver ^ flips[kind].0, InEdge { kind: kind as u32, source: sender ^ flips[kind].1 }))
}

fn partners(graph: &Graph) -> Result<Vec<Vec<u32>>> {
    let (count, words) = (2 * graph.relations().len(), graph.relations().len().div_ceil(32));
    let leaving = |(entity, _): (EntityId, &str)| {
        graph.edges(entity).chunk_by(|a, b| a.kind == b.kind).map(|run| run[0].kind.index() as u32).collect()
    };
    let signature = |kinds: Vec<u32>| {
        let mut bits = (kinds.len() > words).then(|| vec![0; words]);
        bits.iter_mut().for_each(|bits| mark(bits, &kinds));
        Signature { kinds, bits }
    };
    let signatures: Vec<_> =
        graph.entities().iter().map(leaving).collect::<HashSet<Vec<u32>>>().into_iter().map(signature).collect();
    let mut containing = vec![Vec::new(); count];
    signatures
        .iter()
        .for_each(|signature| signature.kinds.iter().for_each(|&kind| containing[kind as usize].push(signature)));
    let edges = AtomicUsize::new(0);
    let union = |signatures: Vec<&Signature>| {
        let mut row = vec![0u64; words];
        for Signature { kinds, bits } in signatures {
            match bits {
                Some(bits) => row.iter_mut().zip(bits).for_each(|(word, other)| *word |= other),
                None => mark(&mut row, kinds),
            }
        }
        let kinds: Vec<u32> = crate::propagate::ones(&row).collect();
        (edges.fetch_add(TYPES * kinds.len(), Ordering::Relaxed) + TYPES * kinds.len() <= MOST_EDGES).then_some(kinds)
    };
    containing.into_par_iter().map(union).collect::<Option<_>>().ok_or_else(|| {
        Error::Unsuitable(message!(
            "ULTRA's graph of relations would have more than {MOST_EDGES} edges: merge or leave out rare relations"
        ))
    })
}

/// Every edge, with its target.
pub(crate) fn relation_edges(graph: &Graph) -> Result<impl Iterator<Item = (u32, InEdge)>> {
    let edges = |(receiver, senders): (u32, Vec<u32>)| {
        senders.into_iter().flat_map(move |sender| edges_of_pair(receiver, sender))
    };
    Ok((0..).zip(partners(graph)?).flat_map(edges))
}

impl RelationGraph {
    pub fn new(graph: &Graph) -> Result<Self> {
        let partners = partners(graph)?;
        let topology = Topology::new(partners.len(), |kind, arriving| {
            for receiver in [kind as u32, kind as u32 ^ 1] {
                let edges = partners[receiver as usize].iter().flat_map(|&sender| edges_of_pair(receiver, sender));
                arriving.extend(edges.filter(|(target, _)| *target == kind as u32).map(|(_, edge)| edge));
            }
        });
        Ok(Self { topology, partners })
    }

    /// Hides the edges that only these triples give rise to.
    pub fn hide(&mut self, graph: &Graph, triples: &[Triple]) {
        let is_left = |query: Query| graph.answers(query).any(|answer| !triples.contains(&query.triple(answer)));
        let walks = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side).0));
        let emptied: BTreeSet<Query> = walks.filter(|&walk| !is_left(walk)).collect();
        let mut parted = Vec::new();
        for kind in emptied.iter().map(|walk| walk.kind).collect::<BTreeSet<Kind>>() {
            let mut still_meets = vec![false; self.partners.len()];
            for source in
                (0..graph.entities().len()).map(EntityId::from_index).filter(|&source| is_left(Query { source, kind }))
            {
                let kinds = graph.edges(source).chunk_by(|a, b| a.kind == b.kind).map(|run| run[0].kind);
                kinds
                    .filter(|&kind| !emptied.contains(&Query { source, kind }))
                    .for_each(|kind| still_meets[kind.index()] = true);
            }
            let gone = self.partners[kind.index()].iter().filter(|&&other| !still_meets[other as usize]);
            parted.extend(gone.flat_map(|&other| [(kind.index() as u32, other), (other, kind.index() as u32)]));
        }
        self.topology.hide(parted.into_iter().flat_map(|(receiver, sender)| edges_of_pair(receiver, sender)));
    }
}
