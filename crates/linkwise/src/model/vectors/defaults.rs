//! Recipes that suit the scoring function and the graph. Where scores are a matrix product, a softmax over negatives
//! that the batch shares learns soonest; elsewhere every pair costs the same, so each triple draws its own, and
//! the self-adversarial loss does best with them.

use linkwise_graph::Graph;

use super::{Norm, Scoring};
use crate::model::plan::Usual;
use crate::model::{Choices, Settings};
use crate::recipe::{LossKind, Pool, Recipe, Shaping};

/// The least number of steps to an epoch, which keeps the batches of a small graph small.
const STEPS_PER_EPOCH: usize = 32;
pub const SHARED_NEGATIVES: usize = 2048;
pub const EPOCHS: f64 = 100.0;

pub fn batch_size(graph: &Graph) -> usize {
    (graph.triples().len() / STEPS_PER_EPOCH).clamp(1, 1024)
}

/// How the scoring function measures a distance, if it has the choice.
pub fn norm(scoring: Scoring, usual: Norm, choices: &mut Choices) -> Option<Norm> {
    scoring.has_norm().then(|| choices.norm().or(usual))
}

/// What a recipe must suit, and the model's own defaults for it.
pub struct Decoding {
    pub scoring: Scoring,
    pub norm: Option<Norm>,
    pub dim: usize,
    pub shared_negatives: usize,
    pub n3: f64,
}

pub(in crate::model) fn recipe(decoding: Decoding, usual: Usual, choices: &mut Choices) -> Recipe {
    let Decoding { scoring, norm, dim, .. } = decoding;
    let is_product = scoring.is_bilinear() || norm == Some(Norm::L2);
    let loss = choices.loss().or(if is_product { LossKind::Softmax } else { LossKind::Adversarial });
    let is_softmax = loss == LossKind::Softmax;
    // A distance is never positive, so a loss that judges each score by its sign needs a margin.
    let margin: f64 = match scoring {
        _ if is_softmax || scoring.is_bilinear() => 0.0,
        Scoring::Pairre => 6.0,
        _ => 9.0,
    };
    let shaping = Shaping {
        // Euclidean distances differ too little for a sharp softmax.
        scale: choices.scale().or(if norm == Some(Norm::L2) && is_softmax { 3.0 } else { 1.0 }) as f32,
        // Short vectors would spend the run growing to reach a wide margin.
        margin: choices.margin().or(margin.min(dim as f64 / 8.0)) as f32,
        n3: if scoring.is_bilinear() { choices.n3().or(decoding.n3) as f32 } else { 0.0 },
        relation_weight: if scoring.is_bilinear() { choices.relation_weight().or(0.0) as f32 } else { 0.0 },
        dropout: 0.0,
    };
    // Either sort of negatives, if it is given, replaces the usual sort.
    let is_open = !choices.given().has_negatives();
    let pool = Pool::Drawn(decoding.shared_negatives);
    Recipe {
        loss,
        shaping,
        negatives: choices.negatives().or_maybe((is_open && !is_product).then_some(128)),
        shared_negatives: choices.shared_negatives().or_maybe((is_open && is_product).then_some(pool)),
        // To a softmax the other answers are fair rivals; to the other losses they would be false labels.
        filtered: choices.filtered().or(!is_softmax),
        smoothing: choices.smoothing().or(0.0),
        ..choices.plain_recipe(usual)
    }
}

/// A wrong relation costs no more than a wrong entity, so there are many.
pub fn for_relations() -> Settings {
    Settings { negatives: Some(16), ..Settings::default() }
}
