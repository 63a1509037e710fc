//! The memory that a propagation network takes.

use linkwise_graph::Graph;
use linkwise_kernels::{Aggregate, BundleCounts, SMALLEST_BUNDLE, SUMMARY_ROWS};

use crate::model::footprint::{FLOAT, Size, Work, row};
use crate::propagate::pruned::Budget;
use crate::propagate::{EDGES_PER_KEPT_NODE, LOWEST_SUMMARISED_DEGREE};

/// Cones are planned for a whole batch, but so many that each holds the whole graph would take too long to be asked for.
const FULL_CONES: f64 = 64.0;
/// The triples whose parallel edges are counted.
const SAMPLED_TRIPLES: usize = 256;

/// What the memory of an exact network's layers depends on.
#[derive(Clone, Copy)]
pub(in crate::model) struct Stack {
    pub dim: usize,
    pub layers: usize,
    pub aggregate: Aggregate,
    pub has_starts: bool,
    pub reads_bundles: bool,
}

/// About what bundling makes of a graph's edges, from a sample. There are no bundles unless they pay.
fn sampled_bundles(graph: &Graph) -> BundleCounts {
    let edges = 2 * graph.triples().len();
    let sample = graph.triples().iter().step_by(graph.triples().len().div_ceil(SAMPLED_TRIPLES).max(1));
    let edges_per_sample = edges / sample.len().max(1);
    let stands_for = |parallel: usize| match parallel {
        SMALLEST_BUNDLE.. => {
            BundleCounts { singles: 0, bundles: edges_per_sample.div_ceil(parallel), bundled: edges_per_sample }
        }
        _ => BundleCounts { singles: edges_per_sample, ..BundleCounts::default() },
    };
    let counts: BundleCounts =
        sample.map(|triple| stands_for(graph.kinds_between(triple.head, triple.tail).count())).sum();
    if counts.pay() { counts } else { BundleCounts::default() }
}

impl Stack {
    /// The engine's states, with this many threads that each follow a query.
    pub(super) fn propagation(self, size: Size, bundles: usize, threads: usize, goes_back: bool) -> f64 {
        let threads = threads as f64;
        let layers = self.layers as f64;
        // Going back adds what the norm keeps, and in each thread the gradients of the cone and of the background.
        let tables = if goes_back { 2.0 + 4.0 * threads } else { 1.0 + threads };
        let indices = 12.0 * (1.0 + threads);
        // Starts take as much as one more layer. Without them, the first layer keeps no statistics and reads no bundles.
        let sheets = layers + f64::from(self.has_starts);
        // Each thread may also copy a layer's states, or list their addresses.
        let states = size.entities * (sheets * (row(self.dim) * tables + indices) + threads * (row(self.dim) + 24.0));
        let shares = if goes_back { 1.0 + threads } else { 1.0 };
        let bundle_rows = (bundles * self.aggregate.bundle_statistics()) as f64 * (sheets - 1.0);
        let nodes_of_degree = |degree: usize| size.entities.min(size.edges / degree as f64);
        let pooled_rows = nodes_of_degree(EDGES_PER_KEPT_NODE) * self.aggregate.statistics() as f64 * (sheets - 1.0);
        // Only the early layers are corrected, and only under PNA.
        let summarised_layers = if self.aggregate == Aggregate::Pna { layers.min(2.0) } else { 0.0 };
        let summary_rows = nodes_of_degree(LOWEST_SUMMARISED_DEGREE) * SUMMARY_ROWS as f64 * summarised_layers;
        let kept_rows = if goes_back { pooled_rows + summary_rows } else { 0.0 };
        states + shares * (bundle_rows + kept_rows) * row(self.dim)
    }

    pub fn exact(self, graph: &Graph, work: Work) -> f64 {
        let size = Size::of(graph);
        let layers = self.layers as f64;
        let counts = if self.reads_bundles { sampled_bundles(graph) } else { BundleCounts::default() };
        let bundled_topology = (8 * counts.singles + 24 * counts.bundles + 4 * counts.bundled) as f64;
        let topology = 8.0 * size.edges + 64.0 * size.entities + bundled_topology;
        let states = |goes_back| self.propagation(size, counts.bundles, 1, goes_back);
        topology
            + match work {
                Work::Scoring => states(false),
                Work::Explaining => states(true) + 12.0 * size.edges * layers,
                Work::Learning { questions, .. } => {
                    states(true) + questions.min(FULL_CONES) * FLOAT * size.entities * layers
                }
            }
    }
}

pub(in crate::model) fn pruned(size: Size, dim: usize, layers: usize, budget: Budget, work: Work) -> f64 {
    let edges = budget.edges as f64;
    let tables = if matches!(work, Work::Scoring) { 1.0 } else { 4.0 };
    let states = layers as f64 * edges.min(size.entities) * (tables * row(dim) + 64.0);
    size.threads * (states + (8.0 * layers as f64 + 256.0) * edges)
}
