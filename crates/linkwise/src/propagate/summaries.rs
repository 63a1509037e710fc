//! Summaries of the background's messages to nodes of high degree. In training, a cone corrects such a node's statistics
//! for the few senders that it changed, and need not read the rest.

use linkwise_kernels::{
    Aggregate, Baseline, Floats, InputGradients, Inputs, SUMMARY_ROWS, States, add_scaled, spread_over_summaries,
    summarise,
};

use super::engine::Job;
use super::plan::Plan;
use super::sheet::keeps_statistics;
use super::threads::{deal, front, pieces};
use super::worker::Worker;

/// Fewer edges are read sooner than a summary is fetched and corrected.
pub(crate) const LOWEST_SUMMARISED_DEGREE: usize = 32;
/// A summary costs about two passes over its node's edges, which this many cones repay.
const FEWEST_CONES: u8 = 4;
/// A layer is corrected if it has this many edges for each that leaves a changed node.
const LAYER_EDGES_PER_CHANGED_EDGE: usize = 4;

/// Whether few enough of the messages in a layer of a cone have changed. `senders` are the changed nodes.
pub(super) fn is_worth_correcting(job: Job, layer: usize, senders: &[u32], nodes: &[u32]) -> bool {
    let edges = |nodes: &[u32]| nodes.iter().map(|&node| job.adjacency.degree(node)).sum::<usize>();
    job.network.shape.aggregate() == Aggregate::Pna
        && job.adjacency.bundles() == 0
        && LAYER_EDGES_PER_CHANGED_EDGE * edges(senders) <= edges(nodes)
        && keeps_statistics(job, layer, nodes)
}

/// One layer's summaries.
#[derive(Default)]
pub(super) struct SummaryTable {
    pub rows: Floats,
    nodes: Vec<u32>,
    /// Each node's place among those. It is short, since the nodes of high degree come first.
    places: Vec<Option<u32>>,
}

impl SummaryTable {
    /// Chooses the nodes that enough of the cones would correct.
    fn choose(&mut self, job: Job, layer: usize, cones: &[Plan]) {
        let mut uses: Vec<u8> = Vec::new();
        let nodes = cones.iter().filter(|cone| cone.is_corrected(layer)).flat_map(|cone| &cone.layers[layer]);
        for &node in nodes.filter(|&&node| job.adjacency.degree(node) >= LOWEST_SUMMARISED_DEGREE) {
            uses.resize(uses.len().max(node as usize + 1), 0);
            uses[node as usize] = uses[node as usize].saturating_add(1);
        }
        self.nodes = (0..).zip(&uses).filter(|(_, uses)| **uses >= FEWEST_CONES).map(|(node, _)| node).collect();
        self.places = vec![None; self.nodes.last().map_or(0, |&last| last as usize + 1)];
        (0..).zip(&self.nodes).for_each(|(place, &node)| self.places[node as usize] = Some(place));
    }

    /// Summarises what these cones need of a layer of the background, which reads `inputs`.
    pub fn forward(&mut self, job: Job, layer: usize, inputs: &Inputs, cones: &[Plan], workers: &mut [Worker]) {
        self.choose(job, layer, cones);
        let shape = &job.network.shape;
        let summary_width = SUMMARY_ROWS * shape.width();
        let mut rest = self.rows.reuse(self.nodes.len() * summary_width);
        let pieces = pieces(job.adjacency, &self.nodes, workers.len()).into_iter();
        let tasks = pieces.map(|piece| (front(&mut rest, piece.len() * summary_width), &self.nodes[piece]));
        deal(workers, tasks, |worker, (rows, nodes)| summarise(shape, inputs, nodes, rows, &mut worker.scratch));
    }

    /// What a cone corrects from, if there is any summary. `states` are the background's before the layer.
    pub fn baseline<'a>(&'a self, states: States<'a>) -> Option<Baseline<'a>> {
        (!self.nodes.is_empty()).then(|| Baseline { states, summaries: &self.rows, places: &self.places })
    }

    /// Sends what the workers gathered for the summaries on to their gradients of the layer's inputs.
    pub fn backward(&self, job: Job, layer: usize, inputs: &Inputs, workers: &mut [Worker]) {
        let shape = &job.network.shape;
        let summary_width = SUMMARY_ROWS * shape.width();
        let shares: Vec<Floats> =
            workers.iter_mut().map(|worker| std::mem::take(&mut worker.d_shared[layer].summaries)).collect();
        let pieces = pieces(job.adjacency, &self.nodes, workers.len());
        deal(workers, pieces.into_iter(), |worker, piece| {
            let floats = piece.start * summary_width..piece.end * summary_width;
            let d_rows = worker.features.reset(floats.len());
            shares.iter().for_each(|share| add_scaled(d_rows, 1.0, &share[floats.clone()]));
            let mut d_inputs: InputGradients = worker.d_shared[layer].of_inputs(
                [&mut worker.d_background[layer], &mut []],
                &mut worker.d_starts,
                &mut worker.d_source,
            );
            let nodes = &self.nodes[piece];
            spread_over_summaries(shape, inputs, nodes, &self.rows[floats], d_rows, &mut d_inputs, &mut worker.scratch);
        });
        workers.iter_mut().zip(shares).for_each(|(worker, share)| worker.d_shared[layer].summaries = share);
    }
}
