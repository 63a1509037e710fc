//! Runs a group of queries that share their edge vectors: one background, then the cones on all threads.

use std::cmp::Reverse;

use linkwise_kernels::{Adjacency, Floats, InEdge, Source, add_scaled};
use rayon::prelude::*;

use super::background::Background;
use super::plan::Plan;
use super::summaries::is_worth_correcting;
use super::threads::{for_each, in_order};
use super::worker::{Cone, Worker};
use super::{Network, Outcome, starts};
use crate::parameters::Gradient;

/// What a pass is for, which decides the short cuts that it may take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A score must not depend on what is asked beside it, even in its rounding.
    Scoring,
    Learning,
    /// Every edge is gone through on its own, for its importance.
    Weighing,
}

/// The weights and the visible graph.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub network: &'a Network,
    /// What layers and plans read. It may have bundles.
    pub adjacency: &'a Adjacency,
    /// The same edges, one by one and sorted by kind.
    pub(super) unbundled: &'a Adjacency,
    pub(super) purpose: Purpose,
}

impl Job<'_> {
    /// Whether a layer gets nothing but zeros from every node other than a query's source.
    pub(super) fn only_source_sends(self, layer: usize) -> bool {
        let has_starts = !self.network.start_vectors.is_empty();
        layer == 0 && self.network.shape.zero_is_silent() && !has_starts && self.purpose != Purpose::Weighing
    }

    /// Whether the background can do without a layer's edge vectors.
    pub fn may_have_own_edges(self, layer: usize) -> bool {
        self.only_source_sends(layer) || layer + 1 == self.network.depth()
    }

    fn without_bundles(self) -> Self {
        Self { adjacency: self.unbundled, ..self }
    }
}

/// One query, and the nodes whose features it needs.
pub(crate) struct Request<'a> {
    pub source: Source<'a>,
    pub candidates: Vec<u32>,
    /// For each layer, the padded edge vectors that it has in place of the network's. Any or all may be left out.
    /// Only [`Engine::differentiate`] takes them, of several requests, and only for layers that
    /// [may have their own](Job::may_have_own_edges).
    pub own_edges: &'a [Option<Floats>],
}

/// The gradients of what one request brought.
pub(crate) struct RequestGradients {
    /// Of its source's vector, as a padded row.
    pub source: Vec<f32>,
    /// Of its own edge vectors.
    pub own_edges: Vec<Option<Vec<f32>>>,
}

/// The working memory of propagation. Methods that take `locals` hand each thread one of them.
pub(crate) struct Engine {
    background: Background,
    /// Whether the background covers every node, has no source, and is still right.
    reusable: bool,
    workers: Vec<Worker>,
}

/// Shares tasks out by cost, dearest first, each to the thread that has least so far.
fn share_out(plans: &[Plan], threads: usize) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..plans.len()).collect();
    order.sort_by_key(|&task| Reverse(plans[task].cost));
    let mut hands = vec![(0, Vec::new()); threads];
    for task in order {
        let (load, hand) = hands.iter_mut().min_by_key(|(load, _)| *load).expect("there is a thread");
        *load += plans[task].cost + 1;
        hand.push(task);
    }
    hands.into_iter().map(|(_, hand)| hand).collect()
}

impl Engine {
    pub fn new(threads: usize) -> Self {
        let workers = (0..threads).map(|_| Worker::default()).collect();
        Self { background: Background::default(), reusable: false, workers }
    }

    pub fn threads(&self) -> usize {
        self.workers.len()
    }

    /// Must be called when the weights, the edge vectors or the visible graph change.
    pub fn forget(&mut self) {
        self.reusable = false;
    }

    fn spread(&mut self, job: Job, nodes: impl Iterator<Item = u32>, source: Option<Source>, keep: bool) {
        let plan = Plan::feeding(job.adjacency, job.network.depth(), nodes);
        self.background.prepare_bundles(job, &plan, &mut self.workers);
        self.background.forward(job, plan, source, keep, &mut self.workers);
        self.reusable = false;
    }

    /// The background that these cones are laid over. Its last layer has only the candidates that one fails to reach.
    fn spread_under(&mut self, job: Job, requests: &[Request], cones: &[Plan]) {
        let mut plan = Plan::feeding(job.adjacency, job.network.depth(), all_candidates(requests));
        self.background.prepare_bundles(job, &plan, &mut self.workers);
        plan.end_with(job.adjacency, cones.iter().flat_map(|cone| cone.unreached.iter().copied()));
        self.background.forward(job, plan, None, true, &mut self.workers);
        self.reusable = false;
    }

    /// Propagates from each source to every node.
    pub fn reach<L: Send>(
        &mut self,
        job: Job,
        sources: &[Source],
        locals: &mut [L],
        look: impl Fn(&mut L, usize, &Outcome, &mut Floats) + Sync,
    ) {
        let everything = 0..job.adjacency.nodes() as u32;
        let depth = job.network.depth();
        // A lone query gains nothing from sharing, and as the background it is spread over the threads.
        let lone = (sources.len() == 1 && !self.reusable).then(|| sources[0]);
        if !self.reusable {
            self.spread(job, everything, lone, false);
            self.reusable = lone.is_none();
        }
        for_each(self.workers.iter_mut().zip(locals).collect(), sources.len(), |(worker, local), task| {
            let source = lone.is_none().then_some(sources[task]);
            let plan = source.map_or(Plan::empty(depth), |source| Plan::reach(job.adjacency, depth, source.node));
            let cone = Cone::new(job, &self.background, &plan, source);
            worker.visit(cone, |outcome, features| look(local, task, outcome, features));
        });
    }

    /// Hands `look` the features of each request's candidates.
    pub fn read<L: Send, R: Send>(
        &mut self,
        job: Job,
        requests: &[Request],
        locals: &mut [L],
        look: impl Fn(&mut L, usize, &[f32]) -> R + Sync,
    ) -> Vec<R> {
        let lone = (requests.len() == 1 && !self.reusable).then(|| requests[0].source);
        if !self.reusable {
            self.spread(job, all_candidates(requests), lone, false);
        }
        for_each(self.workers.iter_mut().zip(locals).collect(), requests.len(), |(worker, local), task| {
            let request = &requests[task];
            let plan = plan(job, &requests[task], lone.is_some());
            let source = lone.is_none().then_some(request.source);
            worker.visit(Cone::new(job, &self.background, &plan, source), |outcome, features| {
                outcome.features(&request.candidates, features);
                look(local, task, features)
            })
        })
    }

    /// Starts a new sum of the layers' gradients.
    pub fn reset_gradients(&mut self, network: &Network) {
        self.workers.par_iter_mut().for_each(|worker| worker.reset_layer_gradients(network));
    }

    /// Runs forward and back. `turn` replaces the features of a request's candidates with their gradient, and may add
    /// to the gradient of its source's vector. That gradient is returned beside `turn`'s result.
    pub fn differentiate<L: Send, R: Send>(
        &mut self,
        job: Job,
        requests: &[Request],
        locals: &mut [L],
        turn: impl Fn(&mut L, usize, &mut [f32], &mut [f32]) -> R + Sync,
    ) -> Vec<(R, RequestGradients)> {
        let lone = (requests.len() == 1).then(|| requests[0].source);
        // One query does not repay reducing the bundles and going back through them.
        let job = if lone.is_some() { job.without_bundles() } else { job };
        let job = Job { purpose: Purpose::Learning, ..job };
        let plans: Vec<Plan> =
            requests.par_iter().map(|request| plan_to_go_back(job, request, lone.is_some())).collect();
        match lone {
            Some(_) => self.spread(job, all_candidates(requests), lone, true),
            None => self.spread_under(job, requests, &plans),
        }
        self.background.summarise(job, &plans, &mut self.workers);
        let hands = share_out(&plans, self.threads());
        let background = &self.background;
        let results = self.workers.par_iter_mut().zip(locals).zip(hands).flat_map_iter(|((worker, local), hand)| {
            worker.reset_group_gradients(job.network, background);
            let run = |task: usize| {
                let source = lone.is_none().then_some(requests[task].source);
                let cone = Cone { job, background, plan: &plans[task], source, own_edges: requests[task].own_edges };
                let turn = |features: &mut [f32], d_source: &mut [f32]| turn(local, task, features, d_source);
                let result = worker.differentiate(cone, &requests[task].candidates, turn);
                let own_edges = worker.take_own_edge_gradients(cone);
                (task, (result, RequestGradients { source: worker.d_source.to_vec(), own_edges }))
            };
            hand.into_iter().map(run).collect::<Vec<_>>()
        });
        let mut results = in_order(results.collect());
        background.backward(job, lone, &mut self.workers, &mut results[0].1.source, None);
        results
    }

    /// Adds the last group's gradient of each layer's edge vectors to plain [kind, dim] tables.
    pub fn add_edge_gradients(&self, network: &Network, by_layer: &mut [Vec<f32>]) {
        for worker in &self.workers {
            let layers = worker.d_shared.iter().zip(by_layer.iter_mut());
            layers.for_each(|(gradients, plain)| network.shape.add_unpacked(&gradients.edge_vectors, plain));
        }
    }

    /// Adds the last group's gradient of the start vectors to a plain [kind, dim] table.
    pub fn add_start_gradient(&mut self, Job { network, unbundled, .. }: Job, plain: &mut [f32]) {
        let (first, others) = self.workers.split_first_mut().expect("there is a thread");
        others.iter().for_each(|other| add_scaled(&mut first.d_starts, 1.0, &other.d_starts));
        let mut rows = vec![0.0; network.start_vectors.len()];
        starts::backward(unbundled, network.shape.width(), &first.d_starts, &mut rows);
        network.shape.add_unpacked(&rows, plain);
    }

    /// Ends the sum that [`reset_gradients`](Self::reset_gradients) started.
    pub fn add_layer_gradients(&mut self, network: &Network, gradient: &mut Gradient) {
        let (first, others) = self.workers.split_first_mut().expect("there is a thread");
        for (layer, sum) in first.d_layers.iter_mut().enumerate() {
            others.iter().for_each(|other| sum.add(&other.d_layers[layer]));
            network.add_gradient(layer, sum, gradient);
        }
    }

    /// For each layer, what `label` makes of each edge that the candidates depend on, given its target and the gradient
    /// of a multiplier on its message. `turn` is as in [`differentiate`](Self::differentiate).
    pub fn weigh<T: Send>(
        &mut self,
        job: Job,
        request: &Request,
        turn: impl FnOnce(&mut [f32], &mut [f32]),
        label: impl Fn(u32, InEdge, f32) -> Option<T> + Sync,
    ) -> Vec<Vec<T>> {
        let job = Job { purpose: Purpose::Weighing, ..job.without_bundles() };
        let source = Some(request.source);
        let depth = job.network.depth();
        self.spread(job, request.candidates.iter().copied(), source, true);
        self.background.summarise(job, &[], &mut self.workers);
        self.reset_gradients(job.network);
        let background = &self.background;
        self.workers.par_iter_mut().for_each(|worker| worker.reset_group_gradients(job.network, background));
        let nothing = Plan::empty(depth);
        let cone = Cone::new(job, background, &nothing, None);
        self.workers[0].differentiate(cone, &request.candidates, turn);
        let mut importances = vec![Vec::new(); depth];
        let mut d_source = vec![0.0; job.network.shape.width()];
        background.backward(job, source, &mut self.workers, &mut d_source, Some(&mut importances));
        let labelled = |(nodes, pieces): (&Vec<u32>, Vec<Vec<f32>>)| {
            let (mut edges, mut importances) =
                (Vec::with_capacity(pieces.iter().map(Vec::len).sum()), pieces.iter().flatten());
            for &node in nodes {
                let row = job.adjacency.row(node).iter().zip(importances.by_ref());
                edges.extend(row.filter_map(|(&edge, &importance)| label(node, edge, importance)));
            }
            edges
        };
        background.layers().par_iter().zip(importances).map(labelled).collect()
    }
}

fn all_candidates<'a>(requests: &'a [Request]) -> impl Iterator<Item = u32> + 'a {
    requests.iter().flat_map(|request| request.candidates.iter().copied())
}

fn plan(job: Job, request: &Request, in_background: bool) -> Plan {
    let depth = job.network.depth();
    if in_background {
        Plan::empty(depth)
    } else {
        Plan::cone(job.adjacency, depth, request.source.node, &request.candidates)
    }
}

/// Only training corrects statistics. That rounds differently, and a score must not depend on what is asked beside it.
fn plan_to_go_back(job: Job, request: &Request, in_background: bool) -> Plan {
    let mut plan = plan(job, request, in_background);
    let is_own = |layer: usize| request.own_edges.get(layer).is_some_and(Option::is_some);
    if is_own(job.network.depth() - 1) {
        plan.end_with(job.adjacency, request.candidates.iter().copied());
        plan.unreached.clear();
    }
    let senders = [std::slice::from_ref(&request.source.node)].into_iter().chain(plan.layers.iter().map(Vec::as_slice));
    let layers = senders.zip(&plan.layers).enumerate();
    let is_corrected = |(layer, (senders, nodes)): (usize, (&[u32], &Vec<u32>))| {
        !is_own(layer) && is_worth_correcting(job, layer, senders, nodes)
    };
    plan.corrected = layers.map(is_corrected).collect();
    plan
}
