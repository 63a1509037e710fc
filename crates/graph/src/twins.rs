//! Relations that say the same thing, in the same direction or in the opposite one.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::{EntityId, Graph, Id, RelationId, Triple};

/// Between two entities with more triples than this, comparing each with each would take too long.
pub(crate) const MAX_COMPARED: usize = 256;

/// The two entities of a triple, whichever way it points.
pub(crate) fn pair(triple: &Triple) -> (EntityId, EntityId) {
    (triple.head.min(triple.tail), triple.head.max(triple.tail))
}

/// The graph's triples, with those between the same two entities side by side.
pub(crate) fn sorted_by_pair(graph: &Graph) -> Vec<Triple> {
    let mut triples = graph.triples().to_vec();
    triples.par_sort_unstable_by_key(|triple| (pair(triple), triple.relation, triple.head));
    triples
}

/// Two relations, the lower first, and whether they are compared in opposite directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pairing {
    pub relations: [RelationId; 2],
    pub opposite: bool,
}

impl Pairing {
    /// The pairing of two triples between the same entities.
    fn of(a: &Triple, b: &Triple) -> Self {
        Self { relations: [a.relation.min(b.relation), a.relation.max(b.relation)], opposite: a.head != b.head }
    }
}

/// How often relations link the same two entities.
pub(crate) struct Twins {
    /// The number of triples of each relation.
    pub sizes: Vec<usize>,
    pub shared: HashMap<Pairing, usize>,
}

impl Twins {
    pub fn count(by_pair: &[Triple], relations: usize) -> Self {
        let (mut sizes, mut shared) = (vec![0; relations], HashMap::new());
        by_pair.iter().for_each(|triple| sizes[triple.relation.index()] += 1);
        for parallel in by_pair.chunk_by(|a, b| pair(a) == pair(b)).filter(|parallel| parallel.len() <= MAX_COMPARED) {
            for (at, a) in parallel.iter().enumerate() {
                parallel[..at].iter().for_each(|b| *shared.entry(Pairing::of(a, b)).or_default() += 1);
            }
        }
        Self { sizes, shared }
    }

    /// For each of the two relations, the share of its triples that the other one repeats.
    pub fn shares(&self, pairing: Pairing) -> [f64; 2] {
        let per_match = if pairing.relations[0] == pairing.relations[1] { 2 } else { 1 };
        let matched = per_match * self.shared.get(&pairing).copied().unwrap_or(0);
        pairing.relations.map(|relation| matched as f64 / self.sizes[relation.index()].max(1) as f64)
    }

    /// Whether two different relations are inverses or duplicates of each other.
    pub fn are_twins(&self, pairing: Pairing) -> bool {
        let [a, b] = self.shares(pairing);
        // One relation implying another in the same direction is a rule worth learning, not a copy.
        if pairing.opposite { a.max(b) >= 0.8 || a.min(b) >= 0.5 } else { a.min(b) >= 0.8 }
    }

    /// Whether one of two triples between the same entities gives the other away.
    pub fn give_away(&self, a: &Triple, b: &Triple) -> bool {
        a.relation == b.relation || self.are_twins(Pairing::of(a, b))
    }
}
