//! The statistics of the vectors in bundles of parallel edges, computed once for a group of queries.

use std::ops::Range;

use linkwise_kernels::{Floats, add_scaled, is_zero, reduce_bundles, spread_over_bundles};

use super::engine::Job;
use super::threads::{deal, front};
use super::worker::Worker;

/// The most bundles that a thread takes at a time, so that their gradients stay in cache.
const STRETCH: usize = 64;

/// One layer's statistics. The table has a place for every bundle, but only those that the layer may read are filled.
#[derive(Default)]
pub(super) struct BundleTable {
    pub rows: Floats,
    /// The filled bundles, in order.
    stretches: Vec<Range<usize>>,
    /// The floats of one bundle.
    width: usize,
}

impl BundleTable {
    fn floats(&self, bundles: &Range<usize>) -> Range<usize> {
        bundles.start * self.width..bundles.end * self.width
    }

    /// Fills in the bundles that arrive at these nodes.
    pub fn forward(&mut self, job: Job, layer: usize, nodes: &[u32], workers: &mut [Worker]) {
        let Job { network, adjacency, .. } = job;
        self.stretches.clear();
        if adjacency.bundles() == 0 || job.only_source_sends(layer) {
            self.rows.reuse(0);
            return;
        }
        for bundles in nodes.iter().map(|&node| adjacency.bundles_of(node)) {
            self.stretches
                .extend(bundles.clone().step_by(STRETCH).map(|start| start..bundles.end.min(start + STRETCH)));
        }
        self.stretches.sort_unstable_by_key(|bundles| bundles.start);
        self.width = network.shape.bundle_width();
        let width = self.width;
        let mut rest = self.rows.reuse(adjacency.bundles() * width);
        let mut passed = 0;
        let tasks = self.stretches.iter().map(|bundles| {
            front(&mut rest, (bundles.start - passed) * width);
            passed = bundles.end;
            (bundles.clone(), front(&mut rest, bundles.len() * width))
        });
        deal(workers, tasks, |_, (bundles, rows)| {
            reduce_bundles(&network.shape, adjacency, bundles, &network.edge_vectors[layer], rows);
        });
    }

    /// Lays a gradient out like the table, with zeros for the filled bundles.
    pub fn reset_gradient(&self, gradient: &mut Floats) {
        let gradient = gradient.reuse(self.rows.len());
        self.stretches.iter().for_each(|bundles| gradient[self.floats(bundles)].fill(0.0));
    }

    /// Sends what the workers gathered for the table on to their gradients of the edge vectors.
    pub fn backward(&self, Job { network, adjacency, .. }: Job, layer: usize, workers: &mut [Worker]) {
        let shares: Vec<Floats> =
            workers.iter_mut().map(|worker| std::mem::take(&mut worker.d_shared[layer].bundles)).collect();
        deal(workers, self.stretches.iter(), |worker, bundles| {
            let floats = self.floats(bundles);
            let d_rows = worker.features.reset(floats.len());
            shares.iter().for_each(|share| add_scaled(d_rows, 1.0, &share[floats.clone()]));
            if is_zero(d_rows) {
                return;
            }
            let vectors = &network.edge_vectors[layer];
            let d_vectors = &mut worker.d_shared[layer].edge_vectors;
            spread_over_bundles(
                &network.shape,
                adjacency,
                bundles.clone(),
                vectors,
                &self.rows[floats],
                d_rows,
                d_vectors,
            );
        });
        workers.iter_mut().zip(shares).for_each(|(worker, share)| worker.d_shared[layer].bundles = share);
    }
}
