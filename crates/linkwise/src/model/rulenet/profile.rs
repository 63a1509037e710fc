//! What each kind of edge is to one kind of query, as a row of numbers that mean the same on every graph.

use std::ops::Range;

use linkwise_graph::Kind;

use super::census::Census;
use super::tally::{Record, Tally};
use super::{level, magnitude};

/// What one tally says of one kind: as the first and the second step of chains, as an edge beside the asked ones, and
/// whether it is the asked kind.
const IN_CHAINS: Range<usize> = 0..4;
const BESIDE: Range<usize> = 4..12;
const IS_ASKED: usize = 12;
const TALLIED: usize = 13;
/// What the census says of one kind.
const SIZES: usize = 5;
/// The tallies of the asked kind and its inverse, each on a kind and its inverse; the sizes of that kind and of the
/// asked one; and two numbers on the whole graph.
pub(super) const PROFILE: usize = 4 * TALLIED + 2 * SIZES + 2;

/// How the chains fare that have one kind at one of their steps.
#[derive(Clone, Copy, Default)]
struct InChains {
    best: f32,
    /// The answers that they find, each counted by its chain's confidence. In fixed point, since the chains have no order.
    found: u64,
}

impl InChains {
    const ONE: f32 = 65_536.0;

    fn add(&mut self, chain: Record) {
        let confidence = chain.confidence(0.0);
        self.best = self.best.max(confidence);
        self.found += (chain.stated as f32 * confidence * Self::ONE) as u64;
    }
}

/// For each kind.
fn tallied(tally: &Tally, asked: Kind, census: &Census) -> Vec<[f32; TALLIED]> {
    let mut in_chains = vec![[InChains::default(); 2]; census.kinds.len()];
    for (steps, &chain) in tally.chains.iter().filter(|(_, chain)| chain.stated > 0) {
        for (step, kind) in steps.iter().enumerate() {
            in_chains[kind.index()][step].add(chain);
        }
    }
    let facts = tally.facts.max(1) as f32;
    let mut rows = vec![[0.0; TALLIED]; census.kinds.len()];
    for (row, steps) in rows.iter_mut().zip(in_chains).filter(|(_, steps)| steps[0].best + steps[1].best > 0.0) {
        let [first, second] = steps.map(|step| [level(step.best), level(step.found as f32 / InChains::ONE / facts)]);
        row[IN_CHAINS].copy_from_slice([first, second].as_flattened());
    }
    let asked_size = census.size(asked);
    for (&kind, beside) in &tally.beside {
        let share_of_asked = beside.sources as f32 / tally.sources.max(1) as f32;
        let share_of_own = share_of_asked * asked_size.sources as f32 / census.size(kind).sources.max(1) as f32;
        let direct = beside.direct.confidence(0.0);
        let by_chance = (beside.by_chance / asked_size.facts.max(1) as f64) as f32;
        let direct_recall = beside.direct.stated as f32 / facts;
        let peers_recall = beside.peers.stated as f32 / facts;
        let lead_over_chance = magnitude(beside.peers.stated as f32) - magnitude(by_chance.max(0.0));
        rows[kind.index()][BESIDE].copy_from_slice(&[
            share_of_asked,
            share_of_own.min(1.0).sqrt(),
            direct,
            level(direct),
            direct_recall.sqrt(),
            level(beside.peers.confidence(0.0)),
            lead_over_chance,
            level(peers_recall),
        ]);
    }
    rows[asked.index()][IS_ASKED] = 1.0;
    rows
}

/// `index` is a kind's, whose inverse differs in the last bit.
fn sizes(census: &Census, index: usize) -> [f32; SIZES] {
    let [forward, back] = [index, index ^ 1].map(|index| &census.kinds[index]);
    let further_edges = |sources: usize| magnitude((forward.facts - sources) as f32 / sources.max(1) as f32);
    let share = |sources: usize| level(sources as f32 / census.entities.max(1) as f32);
    [
        magnitude(forward.facts as f32) / 2.0,
        further_edges(forward.sources),
        further_edges(back.sources),
        share(forward.sources),
        share(back.sources),
    ]
}

/// A row of [`PROFILE`] numbers for each kind, from the tallies of the asked kind and of its inverse.
pub(super) fn profiles(asked: Kind, [forward, back]: [&Tally; 2], census: &Census) -> Vec<f32> {
    let tallied = [tallied(forward, asked, census), tallied(back, asked.inverse(), census)];
    let asked_sizes = sizes(census, asked.index());
    let mean_degree = census.edges as f32 / census.entities.max(1) as f32;
    let used_kinds = census.kinds.iter().filter(|size| size.facts > 0).count();
    let mut rows = Vec::with_capacity(census.kinds.len() * PROFILE);
    for index in 0..census.kinds.len() {
        for of_tally in &tallied {
            rows.extend(of_tally[index]);
            rows.extend(of_tally[index ^ 1]);
        }
        rows.extend(sizes(census, index));
        rows.extend(asked_sizes);
        rows.extend([magnitude(mean_degree), magnitude(used_kinds as f32).min(1.5)]);
    }
    rows
}
