//! Negatives that stand for all entities, drawn most densely where the hard ones are.
//!
//! An answer's real rivals lie near the source, or often answer the same kind of query, and a uniform draw seldom holds
//! them. So entities are sorted into strata by those two marks, and each stratum gets an equal part of the draw. Each
//! negative's score is lifted by the logarithm of how many it stands for, so the softmax estimates that over all.

use linkwise_graph::{EntityId, Graph, Id, Query};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::known::Answers;
use crate::nearby::{FAR, Neighbours};

/// Once this share of the entities is near, being a hop further says little.
const MOST_NEAR: f64 = 0.25;
/// An entity is a usual answer to a kind of query if it answers this many.
const USUAL: usize = 4;
/// One for each distance and level. The levels are never an answer, sometimes, and usually.
const STRATA: usize = 3 * (FAR as usize + 1);

pub(super) struct Strata {
    neighbours: Neighbours,
    /// For each kind of query, the entities that answer one, each with its level.
    by_kind: Vec<Vec<(EntityId, u8)>>,
}

impl Strata {
    pub fn new(graph: &Graph) -> Self {
        let mut by_kind = vec![Vec::new(); 2 * graph.relations().len()];
        for entity in (0..graph.entities().len()).map(EntityId::from_index) {
            for run in graph.edges(entity).chunk_by(|a, b| a.kind == b.kind) {
                by_kind[run[0].kind.inverse().index()].push((entity, 1 + u8::from(run.len() >= USUAL)));
            }
        }
        Self { neighbours: Neighbours::of(graph), by_kind }
    }

    /// Appends `count` entities that are not `stated`, or all if there are no more, and returns their lifts.
    pub fn draw(
        &self,
        (query, stated): (Query, Answers),
        count: usize,
        random: &mut impl Rng,
        drawn: &mut Vec<EntityId>,
    ) -> Vec<f32> {
        let mut marks = self.neighbours.distances(query.source, MOST_NEAR);
        self.by_kind[query.kind.index()].iter().for_each(|&(entity, level)| marks[entity.index()] += level * (FAR + 1));
        let mut strata = vec![Vec::new(); STRATA];
        // With fewer negatives than strata, some would have none to stand for them.
        let (last, is_stated) = (count.min(STRATA) - 1, stated.sieve(marks.len(), marks.len()));
        for (mark, entity) in marks.into_iter().zip((0..).map(EntityId)).filter(|entry| !is_stated(entry.1)) {
            strata[last.min(mark.into())].push(entity);
        }
        // The small ones come first, and leave what they do not need to the others.
        strata.sort_by_key(Vec::len);
        let mut lifts = Vec::new();
        for (mut stratum, remaining) in strata.into_iter().zip((1..=STRATA).rev()) {
            let (size, part) = (stratum.len(), (count - lifts.len()) / remaining);
            let chosen = stratum.partial_shuffle(random, part).0;
            lifts.extend(chosen.iter().map(|_| (size as f32 / chosen.len() as f32).ln()));
            drawn.extend_from_slice(chosen);
        }
        lifts
    }
}
