//! A recipe that suits the graph. Where three hops reach most of a large graph, each further layer costs a pass over
//! all of it, so there are few. In a large sparse one the background is the main cost, and a large batch shares it.
//! In a small graph depth costs little, and it helps on graphs that are sparser than the one trained on.

use linkwise_graph::{EntityId, Graph};

use super::{Beam, Nbfnet};
use crate::Settings;
use crate::nearby::{FAR, distances};
use crate::train::{LossKind, Optimizer, Sampling};

const SAMPLED_SOURCES: usize = 32;
/// The share of entities within three hops from which a graph counts as dense.
const DENSE_REACH: f64 = 0.5;
/// The triples from which six layers are too slow on a dense graph.
const LARGE_IF_DENSE: usize = 15_000;
/// The triples from which a sparse graph has enough steps to an epoch for a large batch.
const LARGE_IF_SPARSE: usize = 50_000;
/// The triples from which an exact query takes seconds, and the search is pruned.
const TOO_LARGE_TO_SEARCH: usize = 1_000_000;
/// The entities that each layer then expands. With far fewer, an untrained search seldom comes upon a rule of three hops.
pub(crate) const DEFAULT_BEAM: Beam = Beam::Entities(512);
/// The share of all entities that a pruned search draws as negatives, and their least and greatest number. Most are
/// never reached, and cost one lookup.
const PRUNED_NEGATIVES: (usize, usize, usize) = (16, 256, 1 << 16);
/// Muon's own work grows with the cube of the width.
const WIDEST_FOR_MUON: usize = 64;
/// Under Muon a run has this many epochs or this many steps, whichever is more.
const LENGTH: (usize, usize) = (4, 1000);

/// The mean share of the entities that lie within three hops of a triple's end.
fn reach(graph: &Graph) -> f64 {
    let stride = graph.triples().len().div_ceil(SAMPLED_SOURCES).max(1);
    let within_three = |source: EntityId| {
        distances(graph, source, 1.0).iter().filter(|&&distance| distance < FAR).count() as f64
            / graph.entities().len() as f64
    };
    let shares: Vec<f64> = graph.triples().iter().step_by(stride).map(|triple| within_three(triple.head)).collect();
    shares.iter().sum::<f64>() / shares.len() as f64
}

/// Whether an undirected model learns as in the paper, from each pair's features at both ends. Each negative then
/// costs a propagation of its own, so there are too few for a softmax, and the model ranks far worse.
fn learns_from_both_ends(chosen: &Settings) -> bool {
    let has_other_loss = chosen.loss.is_some_and(|loss| loss != LossKind::Softmax);
    chosen.undirected == Some(true) && chosen.both_ends.unwrap_or(has_other_loss)
}

/// Layers, loss, negatives and batch size.
type Recipe = (usize, LossKind, usize, usize);

/// Also says whether the graph counts as large and as dense, and why.
fn exact_recipe(graph: &Graph, chosen: &Settings) -> (Recipe, [bool; 2], String) {
    let reach = reach(graph);
    let dense = reach >= DENSE_REACH;
    let large = graph.triples().len() >= if dense { LARGE_IF_DENSE } else { LARGE_IF_SPARSE };
    let recipe = match (large, dense) {
        _ if learns_from_both_ends(chosen) => (if large && dense { 3 } else { 6 }, LossKind::Adversarial, 1, 64),
        (true, true) => (3, LossKind::Softmax, 512, 32),
        (true, false) if chosen.loss == Some(LossKind::Adversarial) => (6, LossKind::Adversarial, 32, 128),
        (true, false) => (6, LossKind::Softmax, 512, 64),
        (false, _) => (6, LossKind::Softmax, 64, 32),
    };
    let (size, density) = (if large { "large" } else { "small" }, if dense { "dense" } else { "sparse" });
    let reason =
        format!("three hops reach {:.1}% of the entities, and the graph counts as {size} and {density}", 100.0 * reach);
    (recipe, [large, dense], reason)
}

pub(crate) fn defaults(graph: &Graph, chosen: &Settings, is_trained: bool) -> (Settings, String) {
    let usual = Nbfnet::default();
    let shape = Nbfnet {
        undirected: chosen.undirected.unwrap_or(usual.undirected),
        readout: chosen.readout.unwrap_or(usual.readout),
        message: chosen.message.unwrap_or(usual.message),
        relation_start: chosen.relation_start.unwrap_or(usual.relation_start),
        entity_bias: chosen.entity_bias.unwrap_or(usual.entity_bias),
        ..usual
    };
    let (triples, can_prune) = (graph.triples().len(), shape.against_pruning().is_none());
    let is_huge = triples >= TOO_LARGE_TO_SEARCH;
    let prune = chosen.prune.unwrap_or(if is_huge && can_prune { DEFAULT_BEAM } else { Beam::Unpruned });
    let ((layers, loss, negatives, batch_size), [is_large, is_dense], reason) = match prune.on(graph) {
        None => exact_recipe(graph, chosen),
        Some(beam) => {
            let (divisor, least, most) = PRUNED_NEGATIVES;
            let negatives = (graph.entities().len() / divisor).clamp(least, most);
            let why = if chosen.prune.is_none() { "the graph is too large to search whole, so " } else { "" };
            let reason = format!("{why}each layer expands up to {} entities along {} edges", beam.nodes, beam.edges);
            ((6, LossKind::Softmax, negatives, 32), [is_huge; 2], reason)
        }
    };
    // What speeds learning up was tuned for the exact model under a softmax. All else keeps the published optimiser.
    let is_tuned = prune == Beam::Unpruned && chosen.loss.unwrap_or(loss) == LossKind::Softmax;
    let (sampling, answers) = if is_tuned { (Sampling::Stratified, 8) } else { (Sampling::Uniform, 1) };
    let is_narrow = chosen.dim.unwrap_or(shape.dim) <= WIDEST_FOR_MUON;
    let optimizer = if is_tuned && is_narrow { Optimizer::Muon } else { Optimizer::Adam };
    let has_muon = chosen.optimizer.unwrap_or(optimizer) == Optimizer::Muon;
    let rate = match (has_muon, is_large) {
        (false, _) => 5e-3,
        (true, true) => 0.01,
        (true, false) => 0.02,
    };
    // A batch is hidden as a whole, so it must be a small part of the graph.
    let batch_size = (triples / 20).clamp(1, batch_size);
    let steps = (LENGTH.0 * triples.div_ceil(chosen.batch_size.unwrap_or(batch_size).max(1))).max(LENGTH.1);
    let settings = Settings {
        dim: Some(shape.dim),
        layers: Some(layers),
        message: Some(shape.message),
        aggregate: Some(shape.aggregate),
        edge_vectors: Some(shape.edge_vectors),
        readout: Some(shape.readout),
        undirected: Some(shape.undirected),
        prune: Some(prune),
        relation_start: Some(shape.relation_start),
        entity_bias: Some(shape.entity_bias),
        loss: Some(loss),
        negatives: Some(negatives),
        sampling: Some(sampling),
        answers: Some(answers),
        skip_isolated: Some(is_tuned),
        both_ends: Some(learns_from_both_ends(chosen)),
        edge_dropout: Some(0.0),
        optimizer: Some(optimizer),
        batch_size: Some(batch_size),
        learning_rate: Some(if is_trained { rate / 5.0 } else { rate }),
        // An epoch of some relations' triples is shorter than the graph's, and they keep the usual length.
        max_steps: (has_muon && chosen.target.as_ref().is_none_or(Vec::is_empty)).then_some(steps as u64),
        validation_triples: (is_large && is_dense).then_some(500),
        ..Settings::default()
    };
    (settings, reason)
}
