//! Drawing wrong answers: each question's own, and those that a whole batch shares.

use std::str::FromStr;

use linkwise_graph::{EntityId, Query, Side, Triple};
use rand::seq::{SliceRandom, index};
use rand::{Rng, RngExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::task::Task;
use crate::model::{Question, Shared};

/// The negatives that all the triples of a step are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Pool {
    /// This many entities, drawn anew for each step, or all if there are no more.
    Drawn(usize),
    /// Every entity.
    All,
}

impl FromStr for Pool {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let drawn = text.parse().ok().filter(|&count| count > 0).map(Self::Drawn);
        drawn.or((text == "all").then_some(Self::All)).ok_or("it must be a number above 0, or \"all\"")
    }
}

impl TryFrom<Value> for Pool {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Pool> for Value {
    fn from(pool: Pool) -> Self {
        match pool {
            Pool::Drawn(count) => count.into(),
            Pool::All => "all".into(),
        }
    }
}

impl Task {
    /// One end of a triple as a question, with wrong answers that the graph does not state.
    pub fn question(&self, triple: Triple, side: Side, negatives: usize, random: &mut impl Rng) -> Question {
        let (query, answer) = triple.query(side);
        let mut candidates = Vec::with_capacity(2 + negatives.min(self.drawable.len()));
        candidates.push(answer);
        if negatives > 0 {
            self.draw_negatives(query, negatives, random, &mut candidates);
        }
        Question { query, candidates }
    }

    fn draw_negatives(&self, query: Query, count: usize, random: &mut impl Rng, drawn: &mut Vec<EntityId>) {
        let (stated, entities) = (self.stated.answers(query), &self.drawable);
        let is_wrong = |entity: &EntityId| stated.binary_search(entity).is_err();
        // Drawing until one is wrong would take long where few are, and repeat many where most are needed.
        if 2 * (stated.len() + count) >= entities.len() {
            let mut wrong: Vec<EntityId> = entities.iter().copied().filter(is_wrong).collect();
            drawn.extend_from_slice(wrong.partial_shuffle(random, count).0);
        } else {
            let any = std::iter::repeat_with(|| entities[random.random_range(0..entities.len() as u32) as usize]);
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
            let mut left_out = if filtered { self.stated.answers(*query) } else { vec![candidates[0]] };
            if let Err(at) = left_out.binary_search(&query.source) {
                left_out.insert(at, query.source);
                candidates.push(query.source);
            }
            left_out.iter().filter_map(|entity| Some(entities.binary_search(entity).ok()? as u32)).collect()
        };
        let lift = (self.drawable.len() as f32 / entities.len() as f32).ln();
        Shared { excluded: questions.par_iter_mut().map(exclude).collect(), entities, lift }
    }
}
