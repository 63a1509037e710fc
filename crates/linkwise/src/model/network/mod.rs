//! A propagation network with a readout, prepared for one graph: what NBFNet, ULTRA and RuleNet share. They differ
//! in their [`Conditioning`], which says where the vectors of queries and edges come from.

mod bias;
mod evidence;
pub(super) mod footprint;
mod gradient;
mod learn;
mod own_edges;
mod pruned;
mod readout;
mod score;
mod trace;
mod weights;

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Side, Triple};
use linkwise_kernels::{InEdge, Source};

pub(super) use bias::EntityBias;
pub(super) use evidence::Evidence;
pub(super) use pruned::PrunedNetwork;
use readout::Reader;
pub(super) use readout::ReadoutSpans;
use weights::Weights;

use super::footprint::Size;
use super::{Learner, Question, Scorer};
use crate::memory;
use crate::parameters::{Gradient, Parameters};
use crate::propagate::{Engine, Job, Network, Request, Topology};

/// Plain [row, dim] tables for one group of queries, or their gradients.
pub(super) struct Vectors {
    pub queries: Vec<f32>,
    /// One table per layer.
    pub edges: Vec<Vec<f32>>,
    /// What each kind of edge adds to the boundary of a node that has it. It may be empty.
    pub starts: Vec<f32>,
}

/// Where a network's query and edge vectors come from.
pub(super) trait Conditioning: Send + Sync {
    /// Queries whose kinds are in one group share their [`Vectors`], and so their background.
    fn group(&self, kind: Kind) -> u32;

    /// Whether groups differ in nothing but the edge vectors of the first and the last layer. If so,
    /// [`backward`](Self::backward) must not depend on which group was loaded last.
    fn varies_only_at_ends(&self) -> bool {
        false
    }

    /// The row of a query's vector.
    fn query_row(&self, kind: Kind) -> u32;

    /// The row of the vector that carries a message along an edge, walked in this direction.
    fn edge_row(&self, kind: Kind) -> u32;

    /// In an undirected network, the row of the loop that every node gets.
    fn loop_row(&self) -> Option<u32> {
        None
    }

    /// Whether its [`Vectors`] have starts, which take as much memory as one more layer.
    fn has_starts(&self) -> bool {
        false
    }

    /// Takes new weights.
    fn load(&mut self, _parameters: &Parameters) {}

    /// Brings whatever was derived from the graph into line with the graph that lacks these triples.
    fn hide(&mut self, _graph: &Graph, _triples: &[Triple]) {}

    /// Hides a training step's triples, as far as is needed to keep them from giving their answers away.
    fn hide_for_step(&mut self, _triples: &[Triple]) {}

    /// The vectors of the group that `kind` is in.
    fn forward(&mut self, parameters: &Parameters, kind: Kind) -> Vectors;

    /// Takes the gradient of what [`forward`](Self::forward) last returned back to the parameters.
    fn backward(&mut self, parameters: &Parameters, kind: Kind, d_vectors: Vectors, gradient: &mut Gradient);

    /// For a query of the last group. Without a source, it is what an entity gets that no path reaches.
    fn evidence(&self, _kind: Kind, _source: Option<EntityId>) -> Option<Box<dyn Evidence + '_>> {
        None
    }

    /// Takes a [gradient of the evidence](Evidence::weight_gradient) back to the parameters.
    fn add_evidence_gradient(&self, _d_weights: &[f32], _gradient: &mut Gradient) {}
}

/// The parts that the threads only read.
struct Shared {
    weights: Weights,
    topology: Topology,
    bias: Option<EntityBias>,
}

pub(super) struct PathNetwork {
    shared: Shared,
    graph: Graph,
    /// Held only for scoring: a learner that held them would make every optimiser step copy them.
    parameters: Parameters,
    engine: Engine,
    readers: Vec<Reader>,
}

impl Shared {
    fn job(&self) -> Job<'_> {
        self.topology.job(&self.weights.network)
    }

    fn is_undirected(&self) -> bool {
        self.weights.conditioning.loop_row().is_some()
    }

    fn add_bias(&self, parameters: &Parameters, entities: impl Iterator<Item = EntityId>, scores: &mut [f32]) {
        if let Some(bias) = &self.bias {
            bias.add(parameters, entities, scores);
        }
    }

    fn evidence(&self, query: Query) -> Option<Box<dyn Evidence + '_>> {
        self.weights.conditioning.evidence(query.kind, Some(query.source))
    }

    fn source(&self, query: Query) -> Source<'_> {
        Source { node: self.topology.node(query.source.0), vector: self.weights.query(query.kind) }
    }

    fn request(&self, query: Query, candidates: &[EntityId]) -> Request<'_> {
        Request {
            source: self.source(query),
            candidates: candidates.iter().map(|id| self.topology.node(id.0)).collect(),
            own_edges: &[],
        }
    }

    /// A request per question and then, for `both_ends`, one from each candidate back to its source.
    fn requests(&self, questions: &[&Question], both_ends: bool) -> Vec<Request<'_>> {
        let outward = questions.iter().map(|question| self.request(question.query, &question.candidates));
        let back = questions.iter().filter(|_| both_ends).flat_map(|Question { query, candidates }| {
            candidates.iter().map(|&source| self.request(Query { source, ..*query }, &[query.source]))
        });
        outward.chain(back).collect()
    }
}

impl PathNetwork {
    /// It has no threads until it is made a [`learner`](Self::learner) or a [`scorer`](Self::scorer).
    pub fn new(graph: &Graph, network: Network, readout: ReadoutSpans, conditioning: Box<dyn Conditioning>) -> Self {
        let topology = Topology::new(graph.entities().len(), |entity, arriving| {
            let edges = graph.edges(EntityId::from_index(entity)).iter();
            arriving.extend(
                edges.map(|edge| InEdge { kind: conditioning.edge_row(edge.kind.inverse()), source: edge.target.0 }),
            );
            arriving.extend(conditioning.loop_row().map(|kind| InEdge { kind, source: entity as u32 }));
        });
        let topology = topology.bundled_for(&network.shape);
        Self {
            shared: Shared { weights: Weights::new(network, readout, conditioning), topology, bias: None },
            graph: graph.clone(),
            parameters: Parameters::default(),
            readers: Vec::new(),
            engine: Engine::new(0),
        }
    }

    pub fn with_bias(mut self, bias: Option<EntityBias>) -> Self {
        self.shared.bias = bias;
        self
    }

    /// Each thread needs states for the whole graph, so only as many take part as memory allows.
    fn with_threads(self, goes_back: bool) -> Self {
        let Weights { network, conditioning, .. } = &self.shared.weights;
        let stack = footprint::Stack {
            dim: network.shape.dim(),
            layers: network.depth(),
            aggregate: network.shape.aggregate(),
            has_starts: conditioning.has_starts(),
            reads_bundles: network.shape.reads_bundles(),
        };
        let bundles = self.shared.job().adjacency.bundles();
        let bytes = |threads| stack.propagation(Size::of(&self.graph), bundles, threads, goes_back);
        let threads = memory::block_size(rayon::current_num_threads(), 1, bytes);
        Self { engine: Engine::new(threads), readers: (0..threads).map(|_| Reader::default()).collect(), ..self }
    }

    pub fn learner(self) -> Box<dyn Learner> {
        Box::new(self.with_threads(true))
    }

    pub fn scorer(mut self, parameters: &Parameters) -> Box<dyn Scorer> {
        self.shared.weights.load(parameters);
        Box::new(Self { parameters: parameters.clone(), ..self.with_threads(false) })
    }

    fn hide_edges(&mut self, triples: &[Triple]) {
        let Shared { weights: Weights { conditioning, .. }, topology, .. } = &mut self.shared;
        let walks = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
        topology.hide(
            walks.map(|(walk, to)| (to.0, InEdge { kind: conditioning.edge_row(walk.kind), source: walk.source.0 })),
        );
        self.engine.forget();
    }

    /// Loads the vectors of the group that `kind` is in. A group that is loaded already keeps its background.
    fn visit_group(&mut self, kind: Kind) {
        if !self.shared.weights.serves(kind) {
            self.engine.forget();
            self.readers.iter_mut().for_each(Reader::forget);
            self.shared.weights.enter(&self.parameters, kind);
        }
    }

    /// For each question of an undirected network, the mean of its pairs' features from both ends.
    fn pair_features(shared: &Shared, engine: &mut Engine, requests: &[Request], questions: usize) -> Vec<Vec<f32>> {
        let mut features =
            engine.read(shared.job(), requests, &mut vec![(); engine.threads()], |_, _, rows| rows.to_vec());
        let back = features.split_off(questions);
        let pairs = features.iter_mut().flatten().zip(back.iter().flatten());
        pairs.for_each(|(outward, back)| *outward = (*outward + back) / 2.0);
        features
    }
}
