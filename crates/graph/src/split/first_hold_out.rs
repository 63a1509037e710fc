//! The choice of triples that earlier releases made, which did not keep their ends connected.
//!
//! A checkpoint holds no triples, so a run that held out its own validation triples can go on only if the same ones are
//! chosen again. The order of the groups decides that choice, so nothing here may change.

use hashbrown::HashMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::hold_out::{HeldOut, HoldOut, Selection, without};
use crate::twins::{Overlap, Pairing, pair};
use crate::{Graph, Triple};

/// A pair of entities with more triples than this is one group, and is not counted.
const MOST_COMPARED: usize = 256;

/// What [`hold_out`](super::hold_out) gave in those releases.
pub fn first_hold_out(graph: &Graph, options: &HoldOut) -> HeldOut {
    let is_target = |triple: &&Triple| options.targets.is_empty() || options.targets.contains(&triple.relation);
    let targets_in = |triples: &[Triple]| triples.iter().filter(is_target).count();
    let mut triples = graph.triples().to_vec();
    triples.sort_unstable_by_key(|triple| (pair(triple), triple.relation, triple.head));
    let mut groups = groups(graph, &mut triples, options.undirected);
    groups.retain(|group| targets_in(group) > 0);
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(options.seed));
    let mut selection = Selection::new(graph, options.wanted(targets_in(graph.triples())), options.at_most);
    selection.fill(groups, targets_in);
    let held = selection.groups.concat();
    HeldOut { rest: without(graph.triples(), held.clone()), held, shortfall: None, notes: Vec::new() }
}

fn count_shared(by_pair: &[Triple]) -> HashMap<Pairing, usize> {
    let mut shared = HashMap::new();
    for parallel in by_pair.chunk_by(|a, b| pair(a) == pair(b)).filter(|parallel| parallel.len() <= MOST_COMPARED) {
        for (at, a) in parallel.iter().enumerate() {
            parallel[..at].iter().for_each(|b| *shared.entry(Pairing::of(a, b)).or_default() += 1);
        }
    }
    shared
}

/// Divides triples, sorted by pair, into the sets whose members give each other away.
fn groups<'a>(graph: &Graph, by_pair: &'a mut [Triple], undirected: bool) -> Vec<&'a [Triple]> {
    let shared = count_shared(by_pair);
    let give_away = |a: &Triple, b: &Triple| {
        let pairing = Pairing::of(a, b);
        a.relation == b.relation
            || Overlap { pairing, shared: shared.get(&pairing).copied().unwrap_or(0) }.makes_twins(graph)
    };
    let mut groups = Vec::new();
    for mut parallel in by_pair.chunk_by_mut(|a, b| pair(a) == pair(b)) {
        while !parallel.is_empty() {
            let mut size = if undirected || parallel.len() > MOST_COMPARED { parallel.len() } else { 1 };
            let mut member = 0;
            while member < size {
                let outsiders = size..parallel.len();
                for other in outsiders {
                    if give_away(&parallel[member], &parallel[other]) {
                        parallel.swap(size, other);
                        size += 1;
                    }
                }
                member += 1;
            }
            let (group, others) = parallel.split_at_mut(size);
            groups.push(&*group);
            parallel = others;
        }
    }
    groups
}
