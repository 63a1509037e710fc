//! A recipe that suits the graph. Where three hops reach most of a large graph, a few layers and a softmax over many
//! negatives learn far sooner than the published recipe. In a large sparse one, few negatives keep the cones small.
//! In a small graph depth costs little, and it helps on graphs that are sparser than the one trained on.

use linkwise_graph::{EntityId, Graph, Id};

use super::{Beam, Message, Nbfnet, Readout};
use crate::Settings;
use crate::train::LossKind;

const SAMPLED_SOURCES: usize = 32;
/// The share of entities within three hops from which a graph counts as dense.
const DENSE_REACH: f64 = 0.5;
/// The triples from which six layers are too slow on a dense graph.
const LARGE_IF_DENSE: usize = 20_000;
/// The triples from which a sparse graph has enough steps to an epoch for a large batch.
const LARGE_IF_SPARSE: usize = 50_000;
/// The triples from which an exact query takes seconds, and the search is pruned.
const TOO_LARGE_TO_SEARCH: usize = 1_000_000;
/// The entities that each layer then expands. With far fewer, an untrained search seldom comes upon a rule of three hops.
pub(crate) const DEFAULT_BEAM: Beam = Beam::Entities(512);
/// The share of all entities that a pruned search draws as negatives, and their least and greatest number. Most are
/// never reached, and cost one lookup.
const PRUNED_NEGATIVES: (usize, usize, usize) = (16, 256, 1 << 16);

/// The mean share of the entities that lie within three hops of a triple's end.
fn reach(graph: &Graph) -> f64 {
    let stride = graph.triples().len().div_ceil(SAMPLED_SOURCES).max(1);
    let within_three = |source: EntityId| {
        let (mut seen, mut found, mut walked) = (vec![false; graph.entities().len()], vec![source], 0);
        seen[source.index()] = true;
        for _ in 0..3 {
            for at in std::mem::replace(&mut walked, found.len())..found.len() {
                let targets = graph.edges(found[at]).iter().map(|edge| edge.target);
                found.extend(targets.filter(|target| !std::mem::replace(&mut seen[target.index()], true)));
            }
        }
        found.len() as f64 / seen.len() as f64
    };
    let shares: Vec<f64> = graph.triples().iter().step_by(stride).map(|triple| within_three(triple.head)).collect();
    shares.iter().sum::<f64>() / shares.len() as f64
}

/// Layers, loss, negatives and batch size.
type Recipe = (usize, LossKind, usize, usize);

/// Also says whether a query is slow enough to halve the validation, and why the recipe was chosen.
fn exact_recipe(graph: &Graph, chosen: &Settings) -> (Recipe, bool, String) {
    let (reach, undirected) = (reach(graph), chosen.undirected == Some(true));
    let dense = reach >= DENSE_REACH;
    let large = graph.triples().len() >= if dense { LARGE_IF_DENSE } else { LARGE_IF_SPARSE };
    let recipe = match (large, dense) {
        // Each undirected negative costs a propagation of its own.
        _ if undirected => (if large && dense { 3 } else { 6 }, LossKind::Adversarial, 1, 64),
        (true, true) => (3, LossKind::Softmax, 2048, 16),
        (true, false) => (6, LossKind::Adversarial, 32, 128),
        (false, true) => (6, LossKind::Softmax, 64, 16),
        (false, false) => (6, LossKind::Softmax, 128, 32),
    };
    let (size, density) = (if large { "large" } else { "small" }, if dense { "dense" } else { "sparse" });
    let reason =
        format!("three hops reach {:.1}% of the entities, and the graph counts as {size} and {density}", 100.0 * reach);
    (recipe, large && dense, reason)
}

pub(crate) fn defaults(graph: &Graph, chosen: &Settings, is_trained: bool) -> (Settings, String) {
    let can_prune = chosen.undirected != Some(true)
        && chosen.readout != Some(Readout::All)
        && chosen.message != Some(Message::TransE);
    let is_huge = graph.triples().len() >= TOO_LARGE_TO_SEARCH;
    let prune = chosen.prune.unwrap_or(if is_huge && can_prune { DEFAULT_BEAM } else { Beam::Unpruned });
    let ((layers, loss, negatives, batch_size), is_slow, reason) = match prune.on(graph) {
        None => exact_recipe(graph, chosen),
        Some(beam) => {
            let (divisor, least, most) = PRUNED_NEGATIVES;
            let negatives = (graph.entities().len() / divisor).clamp(least, most);
            let why = if chosen.prune.is_none() { "the graph is too large to search whole, so " } else { "" };
            let reason = format!("{why}each layer expands up to {} entities along {} edges", beam.nodes, beam.edges);
            ((6, LossKind::Softmax, negatives, 32), is_huge, reason)
        }
    };
    let Nbfnet { dim, message, aggregate, edge_vectors, readout, .. } = Nbfnet::default();
    let settings = Settings {
        dim: Some(dim),
        layers: Some(layers),
        message: Some(message),
        aggregate: Some(aggregate),
        edge_vectors: Some(edge_vectors),
        readout: Some(readout),
        undirected: Some(false),
        prune: Some(prune),
        loss: Some(loss),
        negatives: Some(negatives),
        // A batch is hidden as a whole, so it must be a small part of the graph.
        batch_size: Some((graph.triples().len() / 20).clamp(1, batch_size)),
        learning_rate: Some(if is_trained { 1e-3 } else { 5e-3 }),
        validation_triples: is_slow.then_some(500),
        ..Settings::default()
    };
    (settings, reason)
}
