//! The states that a group's queries share, computed with each layer's nodes spread over the threads.

use linkwise_kernels::{Floats, InputGradients, Inputs, Slot, Source, States, add_scaled};
use rayon::prelude::*;

use super::bundles::BundleTable;
use super::engine::{Job, Purpose};
use super::plan::Plan;
use super::sheet::{Room, Sheet};
use super::starts;
use super::summaries::SummaryTable;
use super::threads::{deal, pieces};
use super::worker::Worker;

/// `slots` and `sheets` start at layer zero, the boundary. It has each node's start, or else one row of zeros that all
/// share, and then a row for the source.
#[derive(Default)]
pub(super) struct Background {
    plan: Plan,
    pub slots: Vec<Vec<Slot>>,
    pub sheets: Vec<Sheet>,
    /// For each layer, from the first.
    pub bundles: Vec<BundleTable>,
    /// For each layer, from the first. Only a pass that will go back has them.
    pub summaries: Vec<SummaryTable>,
    /// Counts the forward passes, so that a worker can tell whether its copy of the slots is current.
    pub version: u64,
    /// The floats of layer zero that are the nodes' starts.
    start_floats: usize,
}

impl Background {
    pub fn states(&self, layer: usize) -> States<'_> {
        States { slots: &self.slots[layer], tables: [&self.sheets[layer].states, &[]] }
    }

    /// Each node's boundary without a query. Empty if all are zero.
    pub fn starts(&self) -> &[f32] {
        &self.sheets[0].states[..self.start_floats]
    }

    /// What a layer reads, given the states before it.
    pub fn inputs<'a>(
        &'a self,
        job: Job<'a>,
        layer: usize,
        states: States<'a>,
        source: Option<Source<'a>>,
    ) -> Inputs<'a> {
        Inputs {
            adjacency: job.adjacency,
            states,
            edge_vectors: &job.network.edge_vectors[layer],
            bundles: &self.bundles[layer].rows,
            starts: self.starts(),
            source,
            only_source_sends: job.only_source_sends(layer),
            may_round_freely: job.purpose == Purpose::Learning,
            corrections: None,
        }
    }

    /// The nodes of each layer, from the first.
    pub fn layers(&self) -> &[Vec<u32>] {
        &self.plan.layers
    }

    /// Reduces the bundles that the planned nodes read, in the background or in a cone.
    pub fn prepare_bundles(&mut self, job: Job, plan: &Plan, workers: &mut [Worker]) {
        self.bundles.resize_with(job.network.depth(), BundleTable::default);
        for (layer, (table, nodes)) in self.bundles.iter_mut().zip(&plan.layers).enumerate() {
            table.forward(job, layer, nodes, workers);
        }
    }

    /// Computes the planned nodes, whose bundles must be prepared. With a `source`, they are that one query's states and no cone is needed.
    pub fn forward(&mut self, job: Job, plan: Plan, source: Option<Source>, keep: bool, workers: &mut [Worker]) {
        let Job { network, adjacency, .. } = job;
        self.plan = plan;
        self.version += 1;
        self.sheets.resize_with(network.depth() + 1, Sheet::default);
        self.slots.resize_with(network.depth() + 1, Vec::new);
        self.slots.iter_mut().for_each(|slots| slots.resize(adjacency.nodes(), Slot::background(0)));
        self.fill_boundary(job, source);
        self.place(job, source);
        for (index, (layer, nodes)) in network.layers.iter().zip(&self.plan.layers).enumerate() {
            let mut sheet = std::mem::take(&mut self.sheets[index + 1]);
            let inputs = self.inputs(job, index, self.states(index), source);
            let mut room = sheet.room(job, index, nodes, keep);
            let pieces = pieces(adjacency, nodes, workers.len()).into_iter();
            let tasks = pieces.map(|piece| (room.split_off(piece.len()), &nodes[piece]));
            deal(workers, tasks, |worker, (Room { states, kept, .. }, nodes)| {
                layer.forward(&network.shape, &inputs, nodes, states, kept, &mut worker.scratch);
            });
            self.sheets[index + 1] = sheet;
        }
    }

    /// Summarises the messages that these cones would correct. It follows each forward pass that will go back.
    pub fn summarise(&mut self, job: Job, cones: &[Plan], workers: &mut [Worker]) {
        let mut tables = std::mem::take(&mut self.summaries);
        tables.resize_with(job.network.depth(), SummaryTable::default);
        for (layer, table) in tables.iter_mut().enumerate() {
            table.forward(job, layer, &self.inputs(job, layer, self.states(layer), None), cones, workers);
        }
        self.summaries = tables;
    }

    fn fill_boundary(&mut self, Job { network, unbundled: adjacency, .. }: Job, source: Option<Source>) {
        let width = network.shape.width();
        let has_starts = !network.start_vectors.is_empty();
        let (source_row, row_of) =
            (if has_starts { adjacency.nodes() } else { 1 }, |node| node * usize::from(has_starts));
        self.start_floats = if has_starts { source_row * width } else { 0 };
        self.slots[0].iter_mut().enumerate().for_each(|(node, slot)| *slot = Slot::background(row_of(node)));
        let (shared, own) = self.sheets[0].states.reset((source_row + 1) * width).split_at_mut(source_row * width);
        starts::forward(adjacency, width, &network.start_vectors, &mut shared[..self.start_floats]);
        if let Some(Source { node, vector }) = source {
            self.slots[0][node as usize] = Slot::background(source_row);
            own.copy_from_slice(vector);
            add_scaled(own, 1.0, &shared[row_of(node as usize) * width..]);
        }
    }

    /// Gives each planned node its row.
    fn place(&mut self, job: Job, source: Option<Source>) {
        let adjacency = job.adjacency;
        // Where every first message is zero, a first state depends on degree alone: one node stands for its run.
        let by_degree = source.is_none() && job.only_source_sends(0);
        self.plan.layers.par_iter_mut().zip(&mut self.slots[1..]).enumerate().for_each(|(index, (nodes, slots))| {
            if index == 0 && by_degree {
                let runs = nodes.chunk_by(|&a, &b| adjacency.degree(a) == adjacency.degree(b)).enumerate();
                let stand_in = |(row, run): (usize, &[u32])| {
                    run.iter().for_each(|&node| slots[node as usize] = Slot::background(row));
                    run[0]
                };
                *nodes = runs.map(stand_in).collect();
            } else {
                nodes.iter().enumerate().for_each(|(row, &node)| slots[node as usize] = Slot::background(row));
            }
        });
    }

    /// Sends what the workers gathered for the background back through it, and adds to `d_source` if it has a source.
    /// `importances` gets, for each layer, a list for each piece of its nodes.
    pub fn backward(
        &self,
        job: Job,
        source: Option<Source>,
        workers: &mut [Worker],
        d_source: &mut [f32],
        mut importances: Option<&mut [Vec<Vec<f32>>]>,
    ) {
        let Job { network, adjacency, .. } = job;
        let width = network.shape.width();
        workers.iter_mut().for_each(|worker| _ = worker.d_source.reset(width));
        for (index, (layer, nodes)) in network.layers.iter().zip(&self.plan.layers).enumerate().rev() {
            let inputs = self.inputs(job, index, self.states(index), source);
            let take = |worker: &mut Worker| std::mem::take(&mut worker.d_background[index + 1]);
            let shares: Vec<Floats> = workers.iter_mut().map(take).collect();
            let pieces = pieces(adjacency, nodes, shares.len());
            let mut lists = importances.iter_mut().flat_map(|layers| {
                layers[index].resize(pieces.len(), Vec::new());
                &mut layers[index]
            });
            deal(workers, pieces.iter().map(|piece| (piece.clone(), lists.next())), |worker, (piece, importances)| {
                let d_states = worker.features.reset(piece.len() * width);
                shares.iter().for_each(|share| add_scaled(d_states, 1.0, &share[piece.start * width..]));
                let d_tables = [&mut *worker.d_background[index], &mut []];
                let d_inputs = worker.d_shared[index].of_inputs(d_tables, &mut worker.d_starts, &mut worker.d_source);
                let mut d_inputs = InputGradients { importances, ..d_inputs };
                let kept = self.sheets[index + 1].kept(piece.clone());
                let d_layer = &mut worker.d_layers[index];
                let (shape, nodes) = (&network.shape, &nodes[piece]);
                layer.backward(shape, &inputs, nodes, d_states, kept, &mut d_inputs, d_layer, &mut worker.scratch);
            });
            workers.iter_mut().zip(shares).for_each(|(worker, share)| worker.d_background[index + 1] = share);
            self.bundles[index].backward(job, index, workers);
            self.summaries[index].backward(job, index, &inputs, workers);
        }
        for Worker { d_background, d_starts, d_source: d_messages, .. } in workers {
            let (shared, own) = d_background[0].split_at(d_background[0].len() - width);
            add_scaled(d_starts, 1.0, shared);
            if let Some(source) = source {
                add_scaled(d_source, 1.0, d_messages);
                add_scaled(d_source, 1.0, own);
                starts::add_to_row(d_starts, source.node, own);
            }
        }
    }
}
