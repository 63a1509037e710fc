//! Choosing the triples to hold out.

use hashbrown::HashSet;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::forest::Forest;
use crate::components::Components;
use crate::message::{Message, message};
use crate::text::counted;
use crate::twins::{CROWDED, Pairs};
use crate::{Graph, Id, RelationId, Triple};

/// With this share of the wanted triples, a few more are not worth cutting the graph apart.
const NEARLY_ENOUGH: f64 = 0.8;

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

impl HoldOut {
    /// How many to take of the target relations' `available` triples.
    pub(super) fn wanted(&self, available: usize) -> usize {
        ((self.share * available as f64).round() as usize).max(usize::from(self.share > 0.0)).min(self.at_most)
    }
}

/// A graph's triples in two parts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldOut {
    /// The triples that stay, sorted.
    pub rest: Vec<Triple>,
    /// The triples that were taken out, in random order, but with those whose ends stay connected first.
    pub held: Vec<Triple>,
    /// Why fewer were taken than asked, if so.
    pub shortfall: Option<Message>,
    /// What else a user should be told, such as that no path joins the ends of some of them.
    pub notes: Vec<Message>,
}

/// Takes out random triples, each with its mirror image and its twins under inverse or duplicate relations.
/// Every entity and relation of a held-out triple keeps an edge. Triples whose ends stay connected are taken first.
///
/// Checkpoints rely on getting the same triples again, so a change of the choice needs a migration.
pub fn hold_out(graph: &Graph, options: &HoldOut) -> HeldOut {
    let chosen = choose(graph, options, |_| true);
    let mut notes = chosen.notes;
    notes.extend(note_on_cuts(chosen.cutting.iter().map(Vec::len).sum(), "held-out triple"));
    let held = chosen.connected.iter().chain(&chosen.cutting).flatten().copied().collect();
    HeldOut { rest: chosen.rest, held, shortfall: chosen.shortfall, notes }
}

/// Says that no path joins the ends of this many triples, unless there are none.
pub(super) fn note_on_cuts(triples: usize, noun: &str) -> Option<Message> {
    (triples > 0).then(|| {
        format!(
            "the graph has too few cycles for the share, so no path joins the ends of {}; \
             a model that follows paths cannot find those",
            counted(triples, noun)
        )
        .into()
    })
}

pub(super) struct Chosen {
    pub rest: Vec<Triple>,
    /// Groups of triples that must stay together, and whose ends a path in `rest` joins.
    pub connected: Vec<Vec<Triple>>,
    /// The other groups.
    pub cutting: Vec<Vec<Triple>>,
    pub shortfall: Option<Message>,
    pub notes: Vec<Message>,
}

/// Only triples between two entities that `may_take` accepts are counted and taken.
pub(super) fn choose(graph: &Graph, options: &HoldOut, may_take: impl Fn(&Triple) -> bool) -> Chosen {
    let is_target = |triple: &&Triple| {
        may_take(triple) && (options.targets.is_empty() || options.targets.contains(&triple.relation))
    };
    let targets_in = |triples: &[Triple]| triples.iter().filter(is_target).count();
    let available = targets_in(graph.triples());
    let wanted = options.wanted(available);

    let groups = Pairs::new(graph).into_groups(options.undirected);
    let (mut candidates, staying): (Vec<_>, Vec<_>) = groups.iter().partition(|group| targets_in(group) > 0);
    candidates.shuffle(&mut ChaCha8Rng::seed_from_u64(options.seed));
    let forest = Forest::new(graph.entities().len(), &staying, &candidates, wanted as f64 / available.max(1) as f64);

    let mut selection = Selection::new(graph, wanted, options.at_most);
    selection.fill(forest.spare(), targets_in);
    if (selection.targets as f64) < NEARLY_ENOUGH * wanted as f64 && selection.is_short() {
        let cuts = forest.harmless_cuts(&selection.groups);
        selection.fill(cuts, targets_in);
    }
    if selection.is_far_short() {
        // A few long cycles can put every edge on a path. Too few triples measure nothing, so those paths give way.
        let taken: HashSet<Triple> = selection.groups.iter().map(|group| group[0]).collect();
        selection.fill(candidates.iter().copied().filter(|group| !taken.contains(&group[0])), targets_in);
    }
    let shortfall = selection.is_short().then(|| {
        format!(
            "the graph is too sparse to hold out {wanted} of {}: after {}, taking any other would leave an entity \
             or a relation without an edge to learn from, or a held-out triple without a path between its ends",
            counted(available, "triple"),
            selection.targets
        )
        .into()
    });
    let crowded_pairs = selection.groups.iter().filter(|group| group.len() > CROWDED).count();
    let notes = Vec::from_iter((crowded_pairs > 0).then(|| {
        let pairs = counted(crowded_pairs, "pair");
        message!("all triples of {pairs} of entities were held out together, since each has more than {CROWDED}")
    }));

    let rest = without(graph.triples(), selection.groups.concat());
    let mut components = Components::of_entities(graph.entities().len(), &rest);
    let (connected, cutting) =
        selection.groups.into_iter().map(<[_]>::to_vec).partition(|group| components.has_path(&group[0]));
    Chosen { rest, connected, cutting, shortfall, notes }
}

/// The `sorted` triples, less some of them.
pub(super) fn without(sorted: &[Triple], mut taken: Vec<Triple>) -> Vec<Triple> {
    taken.sort_unstable_by_key(Triple::key);
    let mut taken = taken.into_iter().peekable();
    sorted.iter().copied().filter(|triple| taken.next_if_eq(triple).is_none()).collect()
}

/// The groups that have been taken so far.
pub(super) struct Selection<'a> {
    pub groups: Vec<&'a [Triple]>,
    triples: usize,
    /// The triples of the target relations among them.
    targets: usize,
    wanted_targets: usize,
    most_triples: usize,
    /// Whether a group was passed over because it would have made too many triples.
    is_capped: bool,
    remaining: Remaining,
}

impl<'a> Selection<'a> {
    pub fn new(graph: &Graph, wanted_targets: usize, most_triples: usize) -> Self {
        let remaining = Remaining::new(graph);
        Self { groups: Vec::new(), triples: 0, targets: 0, wanted_targets, most_triples, is_capped: false, remaining }
    }

    /// Takes groups, in their order, until there are enough.
    pub fn fill(&mut self, groups: impl IntoIterator<Item = &'a [Triple]>, targets_in: impl Fn(&[Triple]) -> usize) {
        for group in groups {
            if self.targets >= self.wanted_targets {
                break;
            } else if self.triples + group.len() > self.most_triples {
                self.is_capped = true;
            } else if self.remaining.take(group) {
                self.triples += group.len();
                self.targets += targets_in(group);
                self.groups.push(group);
            }
        }
    }

    /// Whether it has too few, and the cap is not the reason.
    fn is_short(&self) -> bool {
        self.targets < self.wanted_targets && !(self.is_capped && self.triples > 0)
    }

    /// Whether it is short by more than half.
    fn is_far_short(&self) -> bool {
        self.is_short() && 2 * self.targets < self.wanted_targets
    }
}

/// The edges that each entity and relation still has. A self-loop connects an entity to nothing, so it does not count.
struct Remaining {
    degrees: Vec<usize>,
    sizes: Vec<usize>,
}

impl Remaining {
    fn new(graph: &Graph) -> Self {
        let sizes = graph.relations().iter().map(|(relation, _)| graph.relation_size(relation)).collect();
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
