//! A recipe that suits the graph. Where three hops reach most of a large graph, a few layers and a softmax over many
//! negatives learn far sooner than the published recipe. In a large sparse one, few negatives keep the cones small.
//! In a small graph depth costs little, and it helps on graphs that are sparser than the one trained on.

use linkwise_graph::{EntityId, Graph, Id};

use super::Nbfnet;
use crate::Settings;
use crate::train::LossKind;

const SAMPLED_SOURCES: usize = 32;
/// The share of entities within three hops from which a graph counts as dense.
const DENSE_REACH: f64 = 0.5;
/// The triples from which six layers are too slow on a dense graph.
const LARGE_IF_DENSE: usize = 20_000;
/// The triples from which a sparse graph has enough steps to an epoch for a large batch.
const LARGE_IF_SPARSE: usize = 50_000;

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

pub(crate) fn defaults(graph: &Graph, chosen: &Settings, is_trained: bool) -> (Settings, String) {
    let (reach, undirected) = (reach(graph), chosen.undirected == Some(true));
    let dense = reach >= DENSE_REACH;
    let large = graph.triples().len() >= if dense { LARGE_IF_DENSE } else { LARGE_IF_SPARSE };
    let (layers, loss, negatives, batch_size) = match (large, dense) {
        // Each undirected negative costs a propagation of its own.
        _ if undirected => (if large && dense { 3 } else { 6 }, LossKind::Adversarial, 1, 64),
        (true, true) => (3, LossKind::Softmax, 2048, 16),
        (true, false) => (6, LossKind::Adversarial, 32, 128),
        (false, true) => (6, LossKind::Softmax, 64, 16),
        (false, false) => (6, LossKind::Softmax, 128, 32),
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
        loss: Some(loss),
        negatives: Some(negatives),
        // A batch is hidden as a whole, so it must be a small part of the graph.
        batch_size: Some((graph.triples().len() / 20).clamp(1, batch_size)),
        learning_rate: Some(if is_trained { 1e-3 } else { 5e-3 }),
        validation_triples: (large && dense).then_some(500),
        ..Settings::default()
    };
    let (size, density) = (if large { "large" } else { "small" }, if dense { "dense" } else { "sparse" });
    (
        settings,
        format!("three hops reach {:.1}% of the entities, and the graph counts as {size} and {density}", 100.0 * reach),
    )
}
