//! Choosing anchors: some by degree, then some by PageRank, then the rest at random.

use std::cmp::Reverse;

use linkwise_graph::{EntityId, Graph, Id};
use linkwise_kernels::Floats;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::random::{Purpose, stream};

/// The damping of PageRank, in percent.
const DAMPING: u64 = 85;
/// The rounds of the power method. Only the order of the highest ranks matters.
const ROUNDS: usize = 20;
/// Each entity's rank at the start. Whole numbers add up the same in any order, so the file's order decides nothing.
const UNIT: u64 = 1 << 24;

/// Over edges in both directions, in proportion to the true ranks.
fn pagerank(graph: &Graph) -> Vec<u64> {
    let edges = |index: usize| graph.edges(EntityId::from_index(index));
    let mut ranks = vec![UNIT; graph.entities().len()];
    // It is read in no order, which is far faster from the huge pages that this buffer has.
    let mut storage = Floats::zeros(2 * ranks.len());
    let sent: &mut [u64] = bytemuck::cast_slice_mut(&mut storage);
    for _ in 0..ROUNDS {
        let shares = sent.par_iter_mut().zip(&ranks).enumerate();
        shares.for_each(|(index, (share, rank))| *share = rank / edges(index).len().max(1) as u64);
        ranks.par_iter_mut().enumerate().for_each(|(index, rank)| {
            let received: u64 = edges(index).iter().map(|edge| sent[edge.target.index()]).sum();
            *rank = ((100 - DAMPING) * UNIT + DAMPING * received) / 100;
        });
    }
    ranks
}

/// Moves the `count` best of `free` to `chosen`, best first. Equals stand in the order of their names.
fn take_best(free: &mut Vec<u32>, count: usize, chosen: &mut Vec<u32>, merit: impl Fn(u32) -> u64) {
    let mut keys: Vec<_> = free.drain(..).map(|entity| (Reverse(merit(entity)), entity)).collect();
    if count < keys.len() {
        keys.select_nth_unstable(count);
    }
    keys[..count].sort_unstable();
    chosen.extend(keys[..count].iter().map(|key| key.1));
    free.extend(keys[count..].iter().map(|key| key.1));
}

/// The anchors, as positions in `linked`. The shares are those of degree, PageRank and chance.
pub(super) fn choose(graph: &Graph, linked: &[EntityId], count: usize, shares: &[f64], seed: u64) -> Vec<u32> {
    let (count, total) = (count.min(linked.len()), shares.iter().sum::<f64>());
    let [by_degree, by_merit] = [shares[0], shares[0] + shares[1]].map(|s| (s / total * count as f64).round() as usize);
    let (mut free, mut chosen) = ((0..linked.len() as u32).collect(), Vec::with_capacity(count));
    take_best(&mut free, by_degree, &mut chosen, |entity| graph.edges(linked[entity as usize]).len() as u64);
    if by_merit > by_degree {
        let ranks = pagerank(graph);
        take_best(&mut free, by_merit - by_degree, &mut chosen, |entity| ranks[linked[entity as usize].index()]);
    }
    free.sort_unstable();
    chosen.extend_from_slice(free.partial_shuffle(&mut stream(seed, Purpose::Anchors, [0, 0]), count - by_merit).0);
    chosen
}
