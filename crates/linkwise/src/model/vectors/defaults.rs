//! Recipes that suit the scoring function and the graph. Where scores are a matrix product, a softmax over negatives
//! that the batch shares learns soonest; elsewhere every pair costs the same, so each triple draws its own, and
//! the self-adversarial loss does best with them.

use linkwise_graph::Graph;

use super::{Norm, Scoring};
use crate::Settings;
use crate::model::nodepiece::{EncoderKind, Tokenizer};
use crate::train::{LossKind, Pool};

/// The least number of steps to an epoch, which keeps the batches of a small graph small.
const STEPS_PER_EPOCH: usize = 32;

fn recipe(scoring: Scoring, norm: Norm, dim: usize, graph: &Graph, chosen: &Settings) -> Settings {
    let norm = scoring.has_norm().then_some(chosen.norm.unwrap_or(norm));
    let is_product = scoring.is_bilinear() || norm == Some(Norm::L2);
    let loss = chosen.loss.unwrap_or(if is_product { LossKind::Softmax } else { LossKind::Adversarial });
    let (negatives, shared_negatives) = match (chosen.negatives, chosen.shared_negatives) {
        (None, None) if is_product => (None, Some(Pool::Drawn(2048))),
        (None, None) => (Some(128), None),
        given => given,
    };
    // A distance is never positive, so a loss that judges each score by its sign needs a margin.
    let margin: f64 = match scoring {
        _ if loss == LossKind::Softmax || scoring.is_bilinear() => 0.0,
        Scoring::Pairre => 6.0,
        _ => 9.0,
    };
    Settings {
        norm,
        loss: Some(loss),
        negatives,
        shared_negatives,
        // Short vectors would spend the run growing to reach a wide one.
        margin: Some(margin.min(dim as f64 / 8.0)),
        // To a softmax the other answers are fair rivals; to the other losses they would be false labels.
        filtered: Some(loss != LossKind::Softmax),
        // Euclidean distances differ too little for a sharp softmax.
        scale: Some(if norm == Some(Norm::L2) && loss == LossKind::Softmax { 3.0 } else { 1.0 }),
        smoothing: Some(0.0),
        n3: scoring.is_bilinear().then_some(0.0),
        batch_size: Some((graph.triples().len() / STEPS_PER_EPOCH).clamp(1, 1024)),
        epochs: Some(100.0),
        ..Settings::default()
    }
}

pub(crate) fn table_defaults(scoring: Scoring, graph: &Graph, chosen: &Settings) -> (Settings, String) {
    let dim = chosen.dim.unwrap_or(200);
    let own = Settings {
        dim: Some(dim),
        learning_rate: Some(0.01),
        n3: scoring.is_bilinear().then_some(0.01),
        ..Settings::default()
    };
    (own.or(&recipe(scoring, Norm::L1, dim, graph, chosen)), "each entity with an edge gets a vector".into())
}

pub(crate) fn nodepiece_defaults(graph: &Graph, chosen: &Settings) -> (Settings, String) {
    let (tokenizer, dim) = (Tokenizer::suited(graph, chosen), chosen.dim.unwrap_or(64));
    let (decoder, encoder) = (chosen.decoder.unwrap_or(Scoring::Rotate), chosen.encoder.unwrap_or_default());
    let is_transformer = encoder == EncoderKind::Transformer;
    let reason = format!("{} anchors and the relations spell every entity", tokenizer.anchors);
    let own = Settings {
        dim: Some(dim),
        decoder: Some(decoder),
        encoder: Some(encoder),
        hidden: Some(if is_transformer { 512 } else { dim.saturating_mul(2) }),
        layers: is_transformer.then_some(2),
        heads: is_transformer.then_some(4),
        anchors: Some(tokenizer.anchors),
        anchors_per_node: Some(tokenizer.anchors_per_node),
        relations_per_node: Some(tokenizer.relations_per_node),
        anchor_shares: Some(tokenizer.anchor_shares),
        dropout: Some(0.1),
        learning_rate: Some(0.05),
        encoder_learning_rate: Some(2e-3),
        ..Settings::default()
    };
    (own.or(&recipe(decoder, Norm::L2, dim, graph, chosen)), reason)
}
