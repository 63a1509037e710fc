//! Choosing the triples to hold out.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::text::counted;
use crate::twins::{MAX_COMPARED, Twins, pair, sorted_by_pair};
use crate::{Graph, Id, RelationId, Triple};

/// What to hold out.
#[derive(Clone, Debug)]
pub struct HoldOut {
    /// The share of the target relations' triples, from 0 to 1.
    pub share: f64,
    /// The most triples to hold out.
    pub at_most: usize,
    /// The relations to hold out, or none for all. Their inverses and duplicates go with them.
    pub targets: Vec<RelationId>,
    /// Whether all triples between two entities are one edge.
    pub undirected: bool,
    /// The same seed gives the same choice.
    pub seed: u64,
}

impl Default for HoldOut {
    fn default() -> Self {
        Self { share: 0.1, at_most: usize::MAX, targets: Vec::new(), undirected: false, seed: 0 }
    }
}

/// A graph's triples in two parts.
#[derive(Clone, Debug)]
pub struct HeldOut {
    /// The triples that stay, sorted.
    pub rest: Vec<Triple>,
    /// The triples that were taken out, in random order.
    pub held: Vec<Triple>,
    /// Why fewer were taken than asked, if so.
    pub shortfall: Option<String>,
}

/// Takes out random triples, each with its mirror image and its twins under inverse or duplicate relations.
/// Every entity and relation of a held-out triple keeps an edge.
pub fn hold_out(graph: &Graph, options: &HoldOut) -> HeldOut {
    let Chosen { rest, groups, shortfall } = choose(graph, options, |_| true);
    HeldOut { rest, held: groups.concat(), shortfall }
}

pub(super) struct Chosen {
    pub rest: Vec<Triple>,
    /// Triples that must stay together.
    pub groups: Vec<Vec<Triple>>,
    pub shortfall: Option<String>,
}

/// Only triples between two entities that `may_take` accepts are counted and taken.
pub(super) fn choose(graph: &Graph, options: &HoldOut, may_take: impl Fn(&Triple) -> bool) -> Chosen {
    let mut triples = sorted_by_pair(graph);
    let twins = Twins::count(&triples, graph.relations().len());
    let is_target = |triple: &&Triple| {
        may_take(triple) && (options.targets.is_empty() || options.targets.contains(&triple.relation))
    };
    let targets_in = |triples: &[Triple]| triples.iter().filter(is_target).count();
    let available = targets_in(&triples);
    let wanted = ((options.share * available as f64).round() as usize)
        .max(usize::from(options.share > 0.0))
        .min(options.at_most);

    let mut groups = group(&mut triples, &twins, options.undirected);
    groups.retain(|group| targets_in(group) > 0);
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(options.seed));

    let mut remaining = Remaining::new(graph, twins.sizes);
    let (mut chosen, mut held, mut held_targets, mut is_capped) = (Vec::new(), 0, 0, false);
    for group in groups {
        if held_targets >= wanted {
            break;
        } else if held + group.len() > options.at_most {
            is_capped = true;
        } else if remaining.take(group) {
            (held, held_targets) = (held + group.len(), held_targets + targets_in(group));
            chosen.push(group.to_vec());
        }
    }
    let shortfall = (held_targets < wanted && !(is_capped && held > 0)).then(|| {
        format!(
            "the graph is too sparse to hold out {wanted} of {}: after {held_targets}, \
             taking any other would leave an entity or a relation without an edge to learn from",
            counted(available, "triple")
        )
    });
    let taken: hashbrown::HashSet<_> = chosen.iter().flatten().copied().collect();
    let rest = graph.triples().iter().filter(|triple| !taken.contains(*triple)).copied().collect();
    Chosen { rest, groups: chosen, shortfall }
}

/// Divides triples, sorted by pair, into the sets whose members give each other away.
fn group<'a>(by_pair: &'a mut [Triple], twins: &Twins, undirected: bool) -> Vec<&'a [Triple]> {
    let mut groups = Vec::new();
    for mut parallel in by_pair.chunk_by_mut(|a, b| pair(a) == pair(b)) {
        while !parallel.is_empty() {
            let mut size = if undirected || parallel.len() > MAX_COMPARED { parallel.len() } else { 1 };
            let mut member = 0;
            while member < size {
                let outsiders = size..parallel.len();
                for other in outsiders {
                    if twins.give_away(&parallel[member], &parallel[other]) {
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

/// The edges that each entity and relation still has. A self-loop connects an entity to nothing, so it does not count.
struct Remaining {
    degrees: Vec<usize>,
    sizes: Vec<usize>,
}

impl Remaining {
    fn new(graph: &Graph, sizes: Vec<usize>) -> Self {
        let degree = |(entity, _)| graph.edges(entity).iter().filter(|edge| edge.target != entity).count();
        Self { degrees: graph.entities().iter().map(degree).collect(), sizes }
    }

    /// Removes a group, unless that would take the last edge of an entity or a relation.
    fn take(&mut self, group: &[Triple]) -> bool {
        let ends = [group[0].head.index(), group[0].tail.index()];
        let edges = if ends[0] == ends[1] { 0 } else { group.len() };
        if ends.iter().any(|&end| self.degrees[end] <= edges) {
            return false;
        }
        group.iter().for_each(|triple| self.sizes[triple.relation.index()] -= 1);
        if group.iter().any(|triple| self.sizes[triple.relation.index()] == 0) {
            group.iter().for_each(|triple| self.sizes[triple.relation.index()] += 1);
            return false;
        }
        ends.iter().for_each(|&end| self.degrees[end] -= edges);
        true
    }
}
