//! Drawing wrong answers: each question's own, and those that a whole batch shares.

use linkwise_graph::{EntityId, Query};
use rand::seq::{SliceRandom, index};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::task::Task;
use crate::model::{Question, Shared};
use crate::recipe::Pool;

/// The most entities that are cheap to list for one question.
const SMALL_GRAPH: usize = 1 << 16;

impl Task {
    /// Gives a question wrong answers that the graph does not state, and returns their lifts, if they have any.
    pub fn add_negatives(&self, question: &mut Question, count: usize, random: &mut impl Rng) -> Vec<f32> {
        let Question { query, candidates } = question;
        candidates.reserve(1 + count.min(self.drawable.len()));
        match &self.strata {
            _ if count == 0 => {}
            Some(strata) => {
                return strata.draw((*query, self.stated.find(*query)), count, random, candidates);
            }
            None => self.draw_negatives(*query, count, random, candidates),
        }
        Vec::new()
    }

    fn draw_negatives(&self, query: Query, count: usize, random: &mut impl Rng, drawn: &mut Vec<EntityId>) {
        let (stated, entities) = (self.stated.find(query), &self.drawable);
        // Drawing until one is wrong would take long where few are, and repeat many where most are needed. Listing the
        // wrong ones costs as much as there are entities, so on a large graph it is the last resort.
        let is_crowded = |stated: usize| match entities.len() {
            all @ ..=SMALL_GRAPH => 2 * (stated + count) >= all,
            all => all.saturating_sub(stated) <= (2 * count).max((all * count).isqrt()),
        };
        let is_listed = is_crowded(stated.most()) && is_crowded(stated.to_vec().len());
        let is_stated = stated.sieve(self.graph.entities().len(), if is_listed { entities.len() } else { count });
        let is_wrong = |entity: &EntityId| !is_stated(*entity);
        if is_listed {
            let mut wrong: Vec<EntityId> = entities.iter().copied().filter(is_wrong).collect();
            drawn.extend_from_slice(wrong.partial_shuffle(random, count).0);
        } else {
            // On a large graph each look into the list would miss the cache, and a list without gaps needs none.
            let has_gaps = entities.len() < self.graph.entities().len();
            let entity = |at: u32| if has_gaps { entities[at as usize] } else { EntityId(at) };
            let any = std::iter::repeat_with(|| entity(random.random_range(0..entities.len() as u32)));
            drawn.extend(any.filter(is_wrong).take(count));
        }
    }

    /// Draws a step's shared negatives. Each question also gets its own source as a negative: to a model that compares
    /// vectors it is the hardest of all, and a draw would seldom hold it.
    pub fn share_negatives(
        &self,
        pool: Pool,
        filtered: bool,
        questions: &mut [Question],
        random: &mut impl Rng,
    ) -> Shared {
        let mut entities = match pool {
            Pool::Drawn(count) if count < self.drawable.len() => {
                index::sample(random, self.drawable.len(), count).into_iter().map(|at| self.drawable[at]).collect()
            }
            _ => self.drawable.clone(),
        };
        entities.sort_unstable();
        let exclude = |Question { query, candidates }: &mut Question| {
            let (stated, answer) = (filtered.then(|| self.stated.find(*query)), candidates[0]);
            let position = |entity: EntityId| Some(entities.binary_search(&entity).ok()? as u32);
            let mut left_out = stated.map_or_else(|| Vec::from_iter(position(answer)), |all| all.positions(&entities));
            if !stated.map_or(answer == query.source, |all| all.contains(query.source)) {
                candidates.push(query.source);
                left_out.extend(position(query.source));
                left_out.sort_unstable();
            }
            left_out
        };
        let lift = (self.drawable.len() as f32 / entities.len() as f32).ln();
        Shared { excluded: questions.par_iter_mut().map(exclude).collect(), entities, lift }
    }
}
