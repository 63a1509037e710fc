//! Deciding what to hide, by comparing what lies beside training triples with what lies beside held-out ones.

use hashbrown::HashSet;
use linkwise_graph::{Graph, Id, Kind, RelationId, Triple};
use rayon::prelude::*;

use super::HiddenEdges;
use super::tally::{Tally, samples};
use crate::recipe::HideRule;

/// A kind of edge is hidden if held-out triples have it less than this share as often as training triples.
const RARE: f64 = 0.1;
/// A pair of relations is judged alone if the held-out triples should have shown it this often.
const ENOUGH_ALONE: f64 = 10.0;
/// Rarer pairs are judged together, if the held-out triples should have shown them this often.
const ENOUGH_POOLED: f64 = 3.0;
/// With too few held-out triples, only mirrors and twins that accompany more than this share are hidden.
const NEARLY_ALWAYS: f64 = 0.95;
/// Edges that accompany more than this share of a relation's triples are pooled apart from the incidental ones.
const USUALLY: f64 = 0.5;
/// The most pairs of relations that are listed. A relation that would take more than its part hides every edge.
const MOST_PAIRS: usize = 1 << 18;
/// No relation's part is smaller than this.
const FEWEST_PAIRS: usize = 2;

/// Triples that stand for those that the model will be asked about.
pub(crate) enum Evidence<'a> {
    /// They are not in the graph.
    HeldOut(&'a [Triple]),
    /// They are in the graph, and are judged as if they had all been taken out of it.
    AsIfHeldOut(&'a [Triple]),
}

/// How often held-out triples have an edge beside them, and how often they would if they were like training triples.
#[derive(Clone, Copy, Default)]
struct Sightings {
    seen: f64,
    expected: f64,
}

impl Sightings {
    fn plus(self, other: Self) -> Self {
        Self { seen: self.seen + other.seen, expected: self.expected + other.expected }
    }

    fn are_rare(self) -> bool {
        self.seen < RARE * self.expected
    }
}

/// A kind of edge that lies beside some of a relation's training triples.
struct ParallelKind {
    kind: Kind,
    /// The share of those triples that have it.
    rate: f64,
    sightings: Sightings,
}

impl ParallelKind {
    /// Which of the two pools it is judged with, if it is too rare to be judged alone.
    fn pool(&self) -> Option<usize> {
        (self.sightings.expected < ENOUGH_ALONE).then_some(usize::from(self.rate > USUALLY))
    }

    fn is_hidden(&self, pools: &[Sightings; 2]) -> bool {
        match self.pool().map(|pool| pools[pool]) {
            None => self.sightings.are_rare(),
            Some(pool) if pool.expected >= ENOUGH_POOLED => pool.are_rare(),
            Some(_) => self.rate > NEARLY_ALWAYS,
        }
    }
}

/// Each relation's parallel kinds of edge are counted when they are needed, since all of them at once may not fit in memory.
struct Survey<'a> {
    graph: &'a Graph,
    training: Vec<Vec<Triple>>,
    held_out: Vec<Vec<Triple>>,
    absent: HashSet<Triple>,
}

impl<'a> Survey<'a> {
    fn new(graph: &'a Graph, evidence: Evidence) -> Self {
        let (held_out, absent) = match evidence {
            Evidence::HeldOut(triples) => (triples, HashSet::new()),
            Evidence::AsIfHeldOut(triples) => (triples, triples.iter().copied().collect()),
        };
        Self { graph, training: samples(graph, graph.triples()), held_out: samples(graph, held_out), absent }
    }

    fn parallel_kinds(&self, relation: usize) -> Vec<ParallelKind> {
        let (training, held_out) = (&self.training[relation], &self.held_out[relation]);
        let beside_held_out = Tally::new(self.graph, held_out, &self.absent);
        let parallel = |(kind, count): (Kind, usize)| {
            let rate = count as f64 / training.len() as f64;
            let sightings = Sightings { seen: beside_held_out.of(kind) as f64, expected: rate * held_out.len() as f64 };
            ParallelKind { kind, rate, sightings }
        };
        Tally::new(self.graph, training, &HashSet::new()).counts().map(parallel).collect()
    }

    fn pools(&self) -> [Sightings; 2] {
        let of_relation = |relation: usize| {
            let mut pools = [Sightings::default(); 2];
            for parallel in self.parallel_kinds(relation) {
                if let Some(pool) = parallel.pool() {
                    pools[pool] = pools[pool].plus(parallel.sightings);
                }
            }
            pools
        };
        // They are added in order, so that the number of threads cannot change the sums.
        let each: Vec<_> = (0..self.training.len()).into_par_iter().map(of_relation).collect();
        each.into_iter().fold(Default::default(), |sums, one| [sums[0].plus(one[0]), sums[1].plus(one[1])])
    }
}

/// What one relation hides.
struct Decision {
    /// None if it hides every edge.
    kinds: Option<Vec<Kind>>,
    /// The edges beside its triples, and how many of those are hidden.
    edges: f64,
    hidden_edges: f64,
}

impl HiddenEdges {
    /// Also returns the share of the edges beside the graph's triples that get hidden, if there are any.
    pub(crate) fn decide(rule: HideRule, graph: &Graph, evidence: Evidence) -> (Self, Option<f64>) {
        let survey = Survey::new(graph, evidence);
        let pools = if rule == HideRule::Auto { survey.pools() } else { Default::default() };
        let relations = graph.relations().len();
        let most_kinds = (MOST_PAIRS / relations.max(1)).max(FEWEST_PAIRS);
        let decide = |relation: usize| {
            let size = graph.relation_size(RelationId::from_index(relation)) as f64;
            let count_edges = |some: &[ParallelKind]| some.iter().fold(0.0, |sum, one| sum + one.rate * size);
            let mut parallel_kinds = survey.parallel_kinds(relation);
            let edges = count_edges(&parallel_kinds);
            parallel_kinds.retain(|parallel| rule == HideRule::Auto && parallel.is_hidden(&pools));
            if rule == HideRule::Pair && size > 0.0 || parallel_kinds.len() > most_kinds {
                return Decision { kinds: None, edges, hidden_edges: edges };
            }
            let kinds = parallel_kinds.iter().map(|parallel| parallel.kind).collect();
            Decision { kinds: Some(kinds), edges, hidden_edges: count_edges(&parallel_kinds) }
        };
        let decisions: Vec<Decision> = (0..relations).into_par_iter().map(decide).collect();
        let edges: f64 = decisions.iter().map(|decision| decision.edges).sum();
        let hidden_edges: f64 = decisions.iter().map(|decision| decision.hidden_edges).sum();
        let mut hidden = Self::default();
        for (decision, asked) in decisions.into_iter().zip((0..).map(RelationId)) {
            match decision.kinds {
                Some(kinds) => hidden.pairs.extend(kinds.into_iter().map(|kind| (asked, kind))),
                None => _ = hidden.whole.insert(asked),
            }
        }
        (hidden, (edges > 0.0).then(|| hidden_edges / edges))
    }
}
