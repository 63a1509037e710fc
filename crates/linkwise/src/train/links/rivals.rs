//! What validation ranks an answer against.

use linkwise_graph::message::Message;
use linkwise_graph::{Dataset, EntityId, FixedNegatives, Side, Triple};
use rand::RngExt;

use crate::Result;
use crate::known::Known;
use crate::random::{Purpose, stream};

/// Above this many entities, ranking them all would cost a model with vectors more than the steps between validations.
const MOST_RANKED: usize = 200_000;
/// The rivals that are drawn instead, which are as many as OGB gives.
const DRAWN: usize = 500;
/// Draws for each rival that is wanted, after which a query that nearly every entity answers makes do with fewer.
const TRIES: usize = 20;
/// A training triple costs a model with vectors about as much as encoding this many rivals.
const RIVALS_PER_TRIPLE: usize = 5;

/// A sample of the entities, which is the same at each validation.
pub(super) enum Rivals {
    Fixed(FixedNegatives),
    Drawn { seed: u64 },
}

impl Rivals {
    /// None to rank against all entities. The data's fixed negatives serve only its own validation triples.
    pub fn choose(data: &Dataset, has_own_valid: bool, has_vectors: bool, seed: u64) -> Option<Self> {
        let is_large = has_vectors && data.train.entities().len() > MOST_RANKED;
        let fixed = data.valid_negatives().filter(|_| has_own_valid).cloned().map(Self::Fixed);
        fixed.or(is_large.then_some(Self::Drawn { seed }))
    }

    pub fn per_side(&self) -> usize {
        if let Self::Fixed(fixed) = self { fixed.per_side() } else { DRAWN }
    }

    pub fn note(&self) -> Message {
        let sort = if let Self::Fixed(_) = self { "fixed" } else { "random" };
        format!("validation ranks against {} {sort} negatives", self.per_side()).into()
    }

    /// What a query costs a model with vectors, in training triples.
    pub fn cost(&self) -> usize {
        self.per_side().div_ceil(RIVALS_PER_TRIPLE)
    }

    pub fn of(&self, known: &Known, triple: Triple, side: Side) -> Result<Vec<EntityId>> {
        let seed = match self {
            Self::Fixed(fixed) => return Ok(fixed.of(triple, side)?),
            Self::Drawn { seed } => *seed,
        };
        let (query, answer) = triple.query(side);
        let position = [u64::from(query.source.0) << 32 | u64::from(answer.0), query.kind.index() as u64];
        let (mut random, entities) = (stream(seed, Purpose::Rivals, position), known.graph().entities().len() as u32);
        let (any, answers) =
            ((0..TRIES * DRAWN).map(|_| EntityId(random.random_range(0..entities))), known.find(query));
        Ok(any.filter(|&entity| !answers.contains(entity)).take(DRAWN).collect())
    }
}
