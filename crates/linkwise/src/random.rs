//! Randomness that is a function of the seed and of its use, so that a checkpoint has no generator to store.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// What the numbers are for. The values are part of the checkpoint format: a resumed run must draw the same numbers.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Weights = 0,
    Order = 1,
    Sides = 2,
    Negatives = 3,
    Sample = 4,
    FalseTriples = 5,
    Families = 6,
    Anchors = 16,
    Context = 17,
    SharedNegatives = 18,
    Rivals = 19,
    WrongRelations = 48,
    Labelled = 49,
    FurtherAnswers = 64,
    DroppedEdges = 65,
    BackwardNegatives = 66,
    Estimates = 67,
    Folds = 68,
}

/// An independent generator for each seed, purpose and position.
pub(crate) fn stream(seed: u64, purpose: Purpose, position: [u64; 2]) -> ChaCha8Rng {
    let words = [seed, purpose as u64, position[0], position[1]].map(u64::to_le_bytes);
    ChaCha8Rng::from_seed(bytemuck::cast(words))
}
