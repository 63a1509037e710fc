//! Relations that say the same thing, in the same direction or in the opposite one.
//!
//! To find them, each triple is compared with the others between its two entities. On a crowded pair that would be
//! quadratic, so its triples are never compared with each other. They are looked up instead, for just those relations
//! that also meet on an ordinary pair. Counts are therefore exact. Twins that meet only on crowded pairs are not found,
//! and need not be: a split keeps all triples of such a pair together.

use std::ops::Range;

use rayon::prelude::*;

use crate::components::Components;
use crate::{EntityId, Graph, Id, Kind, RelationId, Side, Triple};

/// A pair of entities with more triples than this is crowded.
pub(crate) const CROWDED: usize = 1024;

/// The two entities of a triple, whichever way it points.
pub(crate) fn pair(triple: &Triple) -> (EntityId, EntityId) {
    (triple.head.min(triple.tail), triple.head.max(triple.tail))
}

/// The kind of the edge that leads from the triple's lower entity to its higher one.
fn upward_kind(triple: &Triple) -> Kind {
    Kind::new(triple.relation, if triple.head <= triple.tail { Side::Tail } else { Side::Head })
}

/// Two different relations, the lower first, and whether they are compared in opposite directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pairing {
    pub relations: [RelationId; 2],
    pub opposite: bool,
}

impl Pairing {
    /// The pairing of two triples between the same entities.
    pub fn of(a: &Triple, b: &Triple) -> Self {
        Self { relations: [a.relation.min(b.relation), a.relation.max(b.relation)], opposite: a.head != b.head }
    }
}

/// How far two relations repeat each other.
#[derive(Clone, Copy)]
pub(crate) struct Overlap {
    pub pairing: Pairing,
    /// The triples of either relation that the other one repeats.
    pub shared: usize,
}

impl Overlap {
    /// For each of the two relations, the share of its triples that the other one repeats.
    pub fn shares(&self, graph: &Graph) -> [f64; 2] {
        self.pairing.relations.map(|relation| self.shared as f64 / graph.relation_size(relation).max(1) as f64)
    }

    /// Whether the relations are inverses or duplicates of each other.
    pub fn makes_twins(&self, graph: &Graph) -> bool {
        let [a, b] = self.shares(graph);
        // One relation implying another in the same direction is a rule worth learning, not a copy.
        if self.pairing.opposite { a.max(b) >= 0.8 || a.min(b) >= 0.5 } else { a.min(b) >= 0.8 }
    }
}

/// Where a triple is in [`Pairs::triples`], and where its pair ends.
#[derive(Clone, Copy)]
struct Place {
    at: u32,
    pair_end: u32,
}

impl Place {
    /// The triples that follow it on its pair. None of them has a lower relation.
    fn later(self) -> Range<usize> {
        self.at as usize + 1..self.pair_end as usize
    }
}

/// A graph's triples, arranged by the two entities that they link.
pub(crate) struct Pairs<'a> {
    graph: &'a Graph,
    /// Sorted by pair, and then by relation.
    triples: Vec<Triple>,
    /// The upward kind of each.
    kinds: Vec<Kind>,
    /// For each relation, its triples that another follows on an ordinary pair.
    followed: Vec<Vec<Place>>,
    /// For each relation, its triples on crowded pairs, sorted.
    crowded: Vec<Vec<Triple>>,
}

impl<'a> Pairs<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut triples = graph.triples().to_vec();
        triples.par_sort_unstable_by_key(|triple| {
            let (low, high) = pair(triple);
            u128::from(low.0) << 64 | u128::from(high.0) << 32 | upward_kind(triple).index() as u128
        });
        let mut followed = vec![Vec::new(); graph.relations().len()];
        let mut crowded = vec![Vec::new(); graph.relations().len()];
        let mut start = 0;
        for parallel in triples.chunk_by(|a, b| pair(a) == pair(b)) {
            let pair_end = start + parallel.len() as u32;
            if parallel.len() > CROWDED {
                parallel.iter().for_each(|&triple| crowded[triple.relation.index()].push(triple));
            } else {
                for (at, triple) in (start..pair_end - 1).zip(parallel) {
                    followed[triple.relation.index()].push(Place { at, pair_end });
                }
            }
            start = pair_end;
        }
        crowded.iter_mut().for_each(|triples| triples.sort_unstable());
        Self { graph, kinds: triples.iter().map(upward_kind).collect(), triples, followed, crowded }
    }

    pub fn graph(&self) -> &'a Graph {
        self.graph
    }

    /// The triples between a triple's two entities, whichever way they point.
    pub fn beside(&self, triple: &Triple) -> &[Triple] {
        let rest = &self.triples[self.triples.partition_point(|other| pair(other) < pair(triple))..];
        &rest[..rest.partition_point(|other| pair(other) == pair(triple))]
    }

    /// Gives `visit` each relation with those of its twins that have a higher id and meet it on an ordinary pair.
    pub fn for_each_relation(&self, mut visit: impl FnMut(RelationId, &[Overlap])) {
        // By the other triple's kind, as seen from this triple's head.
        let mut counts = vec![0_u32; 2 * self.followed.len()];
        let mut met = Vec::new();
        let mut twins = Vec::new();
        for (relation, _) in self.graph.relations().iter() {
            for &place in &self.followed[relation.index()] {
                for kind in self.later_kinds(place) {
                    let count = &mut counts[kind.index()];
                    if *count == 0 {
                        met.push(kind);
                    }
                    *count += 1;
                }
            }
            twins.clear();
            for kind in met.drain(..) {
                let count = std::mem::take(&mut counts[kind.index()]) as usize;
                if kind.relation() != relation {
                    let opposite = kind.toward() == Side::Head;
                    twins.extend(self.as_twins(Pairing { relations: [relation, kind.relation()], opposite }, count));
                }
            }
            visit(relation, &twins);
        }
    }

    /// Whether the crowded pairs alone make two relations twins.
    pub fn are_twins_in_crowds(&self, pairing: Pairing) -> bool {
        let is_in_a_crowd = |relation: &RelationId| !self.crowded[relation.index()].is_empty();
        pairing.relations.iter().all(is_in_a_crowd) && self.as_twins(pairing, 0).is_some()
    }

    /// The kinds of the triples that follow one on its pair, as seen from its head.
    fn later_kinds(&self, place: Place) -> impl Iterator<Item = Kind> {
        let points_down = self.kinds[place.at as usize].toward() == Side::Head;
        self.kinds[place.later()].iter().map(move |&kind| if points_down { kind.inverse() } else { kind })
    }

    /// The overlap of two relations that share this many triples on ordinary pairs, if it makes them twins.
    fn as_twins(&self, pairing: Pairing, on_ordinary_pairs: usize) -> Option<Overlap> {
        let if_twins = |on_crowded_pairs: usize| {
            let overlap = Overlap { pairing, shared: on_ordinary_pairs + on_crowded_pairs };
            overlap.makes_twins(self.graph).then_some(overlap)
        };
        let mut relations = pairing.relations;
        relations.sort_by_key(|relation| self.crowded[relation.index()].len());
        let [fewer, more] = relations.map(|relation| &self.crowded[relation.index()]);
        // Most relations would not be twins even if they shared all of these.
        if_twins(fewer.len())?;
        let is_repeated = |triple: &&Triple| {
            let copy = Triple { relation: relations[1], ..**triple };
            let is_loop = copy.head == copy.tail;
            if pairing.opposite {
                !is_loop && more.binary_search(&copy.mirror()).is_ok()
            } else {
                more.binary_search(&copy).is_ok()
            }
        };
        if_twins(fewer.iter().filter(is_repeated).count())
    }

    /// Divides the triples into the sets whose members give each other away.
    pub fn into_groups(self, undirected: bool) -> Groups {
        let mut groups = Components::new(self.triples.len());
        let mut start = 0;
        for parallel in self.triples.chunk_by(|a, b| pair(a) == pair(b)) {
            let is_one_group = undirected || parallel.len() > CROWDED;
            for (at, neighbours) in (start..).zip(parallel.windows(2)) {
                let are_mirrors = neighbours[0].relation == neighbours[1].relation;
                if is_one_group || are_mirrors {
                    groups.join(at, at + 1);
                }
            }
            start += parallel.len();
        }
        if !undirected {
            self.join_twins(&mut groups);
        }
        let roots: Vec<u32> = (0..self.triples.len()).map(|at| groups.root(at) as u32).collect();
        let mut order: Vec<u32> = (0..self.triples.len() as u32).collect();
        order.sort_by_key(|&at| roots[at as usize]);
        let sizes = order.chunk_by(|&a, &b| roots[a as usize] == roots[b as usize]).map(|group| group.len() as u32);
        Groups { sizes: sizes.collect(), triples: order.iter().map(|&at| self.triples[at as usize]).collect() }
    }

    fn join_twins(&self, groups: &mut Components) {
        let mut is_twin = vec![false; 2 * self.followed.len()];
        let kind_of = |twin: &Overlap| {
            Kind::new(twin.pairing.relations[1], if twin.pairing.opposite { Side::Head } else { Side::Tail })
        };
        self.for_each_relation(|relation, twins| {
            if twins.is_empty() {
                return;
            }
            twins.iter().for_each(|twin| is_twin[kind_of(twin).index()] = true);
            for &place in &self.followed[relation.index()] {
                for (other, kind) in place.later().zip(self.later_kinds(place)) {
                    if is_twin[kind.index()] {
                        groups.join(place.at as usize, other);
                    }
                }
            }
            twins.iter().for_each(|twin| is_twin[kind_of(twin).index()] = false);
        });
    }
}

/// Sets of triples that must stay together. Each lies between two entities.
pub(crate) struct Groups {
    /// One group after another.
    triples: Vec<Triple>,
    sizes: Vec<u32>,
}

impl Groups {
    pub fn iter(&self) -> impl Iterator<Item = &[Triple]> {
        let mut rest = &self.triples[..];
        self.sizes.iter().filter_map(move |&size| rest.split_off(..size as usize))
    }
}
