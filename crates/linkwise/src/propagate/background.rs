//! The states that a group's queries share, computed with each layer's nodes spread over the threads.

use std::ops::Range;

use linkwise_kernels::{
    Adjacency, Floats, InputGradients, Inputs, Normalised, Slot, Source, StateGradients, States, add_scaled,
};
use rayon::prelude::*;

use super::engine::Job;
use super::plan::{NODE_COST, Plan};
use super::starts;
use super::worker::Worker;

/// Pieces per thread. Taking turns evens out what the cost estimate misses between hubs and leaves.
const TURNS: usize = 8;
/// Below this, handing a piece to another thread takes longer than doing it.
const SMALLEST_PIECE: usize = 200 * NODE_COST;

/// The rows that one layer wrote, and what it kept for the backward pass.
#[derive(Default)]
pub(super) struct Sheet {
    pub states: Floats,
    normalised: Floats,
    factors: Floats,
}

impl Sheet {
    pub fn rooms(&mut self, nodes: usize, width: usize, keep: bool) -> (&mut [f32], Option<Normalised<&mut [f32]>>) {
        let kept =
            keep.then(|| Normalised { rows: self.normalised.reuse(nodes * width), factors: self.factors.reuse(nodes) });
        (self.states.reuse(nodes * width), kept)
    }

    pub fn kept(&self, rows: Range<usize>, width: usize) -> Normalised<&[f32]> {
        Normalised { rows: &self.normalised[rows.start * width..rows.end * width], factors: &self.factors[rows] }
    }
}

/// `slots` and `sheets` start at layer zero, the boundary. It has each node's start, or else one row of zeros that all
/// share, and then a row for the source.
#[derive(Default)]
pub(super) struct Background {
    plan: Plan,
    pub slots: Vec<Vec<Slot>>,
    pub sheets: Vec<Sheet>,
    /// Counts the forward passes, so that a worker can tell whether its copy of the slots is current.
    pub version: u64,
    /// The floats of layer zero that are the nodes' starts.
    start_floats: usize,
}

/// Cuts a layer's nodes into stretches of about equal cost. The cuts depend on nothing but the arguments.
fn pieces(adjacency: &Adjacency, nodes: &[u32], threads: usize) -> Vec<Range<usize>> {
    let cost = |node: u32| NODE_COST + adjacency.degree(node);
    let total: usize = nodes.iter().map(|&node| cost(node)).sum();
    let turns = (total / (threads * SMALLEST_PIECE)).clamp(1, TURNS);
    let share = total.div_ceil(threads * turns).max(SMALLEST_PIECE);
    let (mut pieces, mut start, mut spent) = (Vec::new(), 0, 0);
    for (index, &node) in nodes.iter().enumerate() {
        spent += cost(node);
        if spent >= share * (pieces.len() + 1) || index + 1 == nodes.len() {
            pieces.push(start..index + 1);
            start = index + 1;
        }
    }
    pieces
}

/// Runs each task on a fixed worker, so that every sum is taken in the same order in every run.
fn deal<T: Send>(workers: &mut [Worker], tasks: impl Iterator<Item = T>, run: impl Fn(&mut Worker, T) + Sync) {
    let mut hands: Vec<Vec<T>> = workers.iter().map(|_| Vec::new()).collect();
    tasks.enumerate().for_each(|(index, task)| hands[index % workers.len()].push(task));
    hands.retain(|hand| !hand.is_empty());
    workers.par_iter_mut().zip(hands).for_each(|(worker, hand)| hand.into_iter().for_each(|task| run(worker, task)));
}

fn front<'a>(floats: &mut &'a mut [f32], len: usize) -> &'a mut [f32] {
    floats.split_off_mut(..len).expect("the pieces cover the layer exactly")
}

impl Background {
    pub fn states(&self, layer: usize) -> States<'_> {
        States { slots: &self.slots[layer], tables: [&self.sheets[layer].states, &[]] }
    }

    /// Each node's boundary without a query. Empty if all are zero.
    pub fn starts(&self) -> &[f32] {
        &self.sheets[0].states[..self.start_floats]
    }

    /// The nodes of each layer, from the first.
    pub fn layers(&self) -> &[Vec<u32>] {
        &self.plan.layers
    }

    /// Computes the planned nodes. With a `source`, they are that one query's states and no cone is needed.
    pub fn forward(&mut self, job: Job, plan: Plan, source: Option<Source>, keep: bool, workers: &mut [Worker]) {
        let (Job { network, adjacency }, width) = (job, job.network.shape.width());
        (self.plan, self.version) = (plan, self.version + 1);
        self.sheets.resize_with(network.depth() + 1, Sheet::default);
        self.slots.resize_with(network.depth() + 1, Vec::new);
        self.slots.iter_mut().for_each(|slots| slots.resize(adjacency.nodes(), Slot::background(0)));
        self.fill_boundary(job, source);
        self.place(job, source);
        for (index, (layer, nodes)) in network.layers.iter().zip(&self.plan.layers).enumerate() {
            let (before, after) = self.sheets.split_at_mut(index + 1);
            let states = States { slots: &self.slots[index], tables: [&before[index].states, &[]] };
            let (edge_vectors, starts) = (&*network.edge_vectors[index], &before[0].states[..self.start_floats]);
            let inputs = Inputs { adjacency, states, edge_vectors, starts, source };
            let (mut rows, mut kept) = after[0].rooms(nodes.len(), width, keep);
            let tasks = pieces(adjacency, nodes, workers.len()).into_iter().map(|piece| {
                let len = piece.len();
                let kept = kept.as_mut().map(|kept| Normalised {
                    rows: front(&mut kept.rows, len * width),
                    factors: front(&mut kept.factors, len),
                });
                (&nodes[piece], front(&mut rows, len * width), kept)
            });
            deal(workers, tasks, |worker, (nodes, rows, kept)| {
                layer.forward(&network.shape, &inputs, nodes, rows, kept, &mut worker.scratch);
            });
        }
    }

    fn fill_boundary(&mut self, Job { network, adjacency }: Job, source: Option<Source>) {
        let (width, has_starts) = (network.shape.width(), !network.start_vectors.is_empty());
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
    fn place(&mut self, Job { network, adjacency }: Job, source: Option<Source>) {
        // Where every first message is zero, a first state depends on degree alone: one node stands for its run.
        let by_degree = source.is_none() && self.start_floats == 0 && network.shape.zero_is_silent();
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
        let (Job { network, adjacency }, width) = (job, job.network.shape.width());
        workers.iter_mut().for_each(|worker| _ = worker.d_source.reset(width));
        for (index, (layer, nodes)) in network.layers.iter().zip(&self.plan.layers).enumerate().rev() {
            let (states, edge_vectors) = (self.states(index), &*network.edge_vectors[index]);
            let inputs = Inputs { adjacency, states, edge_vectors, starts: self.starts(), source };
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
                let mut d_inputs = InputGradients {
                    states: StateGradients([&mut worker.d_background[index], &mut []]),
                    edge_vectors: &mut worker.d_edge_vectors[index],
                    starts: &mut worker.d_starts,
                    source: &mut worker.d_source,
                    importances,
                };
                let (kept, d_layer) = (self.sheets[index + 1].kept(piece.clone(), width), &mut worker.d_layers[index]);
                let (shape, nodes) = (&network.shape, &nodes[piece]);
                layer.backward(shape, &inputs, nodes, d_states, kept, &mut d_inputs, d_layer, &mut worker.scratch);
            });
            workers.iter_mut().zip(shares).for_each(|(worker, share)| worker.d_background[index + 1] = share);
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
