//! A propagation network with a readout, prepared for one graph: what NBFNet and ULTRA share. They differ in their
//! [`Conditioning`], which says where the vectors of queries and edges come from.

mod learn;
mod readout;
mod score;
mod trace;

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Side, Triple};
use linkwise_kernels::{Floats, InEdge, Source};

pub(super) use readout::ReadoutSpans;
use readout::{Head, Reader};

use super::Question;
use crate::parameters::{Gradient, Parameters};
use crate::propagate::{Engine, Job, Network, Request, Topology};

/// Plain [row, dim] tables for one group of queries, or their gradients.
pub(super) struct Vectors {
    pub queries: Vec<f32>,
    /// One table per layer.
    pub edges: Vec<Vec<f32>>,
}

/// Where a network's query and edge vectors come from.
pub(super) trait Conditioning: Send + Sync {
    /// Queries whose kinds are in one group share their [`Vectors`], and so their background.
    fn group(&self, kind: Kind) -> u32;

    /// The row of a query's vector.
    fn query_row(&self, kind: Kind) -> u32;

    /// The row of the vector that carries a message along an edge, walked in this direction.
    fn edge_row(&self, kind: Kind) -> u32;

    /// In an undirected network, the row of the loop that every node gets.
    fn loop_row(&self) -> Option<u32> {
        None
    }

    /// Takes new weights.
    fn load(&mut self, _parameters: &Parameters) {}

    /// Brings whatever was derived from the graph into line with the graph that lacks these triples.
    fn hide(&mut self, _graph: &Graph, _triples: &[Triple]) {}

    /// The vectors of the group that `kind` is in.
    fn forward(&mut self, parameters: &Parameters, kind: Kind) -> Vectors;

    /// Takes the gradient of what [`forward`](Self::forward) last returned back to the parameters.
    fn backward(&mut self, parameters: &Parameters, kind: Kind, d_vectors: Vectors, gradient: &mut Gradient);
}

/// The parts that the threads only read.
struct Shared {
    conditioning: Box<dyn Conditioning>,
    network: Network,
    head: Head,
    topology: Topology,
    /// The current group's query vectors, as padded rows.
    queries: Floats,
}

pub(super) struct PathNetwork {
    shared: Shared,
    graph: Graph,
    /// Held only for scoring: a learner that held them would make every optimiser step copy them.
    parameters: Parameters,
    /// The group whose vectors are loaded.
    group: Option<u32>,
    engine: Engine,
    readers: Vec<Reader>,
}

impl Shared {
    fn job(&self) -> Job<'_> {
        Job { network: &self.network, adjacency: &self.topology.adjacency }
    }

    fn is_undirected(&self) -> bool {
        self.conditioning.loop_row().is_some()
    }

    fn source(&self, query: Query) -> Source<'_> {
        let (row, width) = (self.conditioning.query_row(query.kind) as usize, self.network.shape.width());
        Source { node: self.topology.node(query.source.0), vector: &self.queries[row * width..][..width] }
    }

    fn request(&self, query: Query, candidates: &[EntityId]) -> Request<'_> {
        Request {
            source: self.source(query),
            candidates: candidates.iter().map(|id| self.topology.node(id.0)).collect(),
        }
    }

    /// A request per question and then, if the network is undirected, one from each candidate back to its source.
    fn requests(&self, questions: &[&Question]) -> Vec<Request<'_>> {
        let outward = questions.iter().map(|question| self.request(question.query, &question.candidates));
        let back = questions.iter().filter(|_| self.is_undirected()).flat_map(|Question { query, candidates }| {
            candidates.iter().map(|&source| self.request(Query { source, ..*query }, &[query.source]))
        });
        outward.chain(back).collect()
    }

    /// The positions of the kinds, gathered by group.
    fn groups(&self, kinds: impl Iterator<Item = Kind>) -> Vec<Vec<usize>> {
        let mut keyed: Vec<_> =
            kinds.enumerate().map(|(index, kind)| (self.conditioning.group(kind), kind, index)).collect();
        keyed.sort_unstable();
        keyed.chunk_by(|a, b| a.0 == b.0).map(|group| group.iter().map(|member| member.2).collect()).collect()
    }
}

impl PathNetwork {
    /// Ready to learn. To score, it needs [`with_weights`](Self::with_weights).
    pub fn new(graph: &Graph, network: Network, readout: ReadoutSpans, conditioning: Box<dyn Conditioning>) -> Self {
        let topology = Topology::new(graph.entities().len(), |entity, arriving| {
            let edges = graph.edges(EntityId::from_index(entity)).iter();
            arriving.extend(
                edges.map(|edge| InEdge { kind: conditioning.edge_row(edge.kind.inverse()), source: edge.target.0 }),
            );
            arriving.extend(conditioning.loop_row().map(|kind| InEdge { kind, source: entity as u32 }));
        });
        let engine = Engine::new();
        Self {
            shared: Shared { conditioning, network, head: Head::new(readout), topology, queries: Floats::default() },
            graph: graph.clone(),
            parameters: Parameters::default(),
            group: None,
            readers: (0..engine.threads()).map(|_| Reader::default()).collect(),
            engine,
        }
    }

    pub fn with_weights(mut self, parameters: &Parameters) -> Self {
        self.load(parameters);
        Self { parameters: parameters.clone(), ..self }
    }

    fn load(&mut self, parameters: &Parameters) {
        let Shared { conditioning, network, head, .. } = &mut self.shared;
        conditioning.load(parameters);
        network.load(parameters);
        head.load(&network.shape, parameters);
        self.group = None;
    }

    fn hide_edges(&mut self, triples: &[Triple]) {
        let Shared { conditioning, topology, .. } = &mut self.shared;
        let walks = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
        topology.hide(
            walks.map(|(walk, to)| (to.0, InEdge { kind: conditioning.edge_row(walk.kind), source: walk.source.0 })),
        );
        self.engine.forget();
    }

    /// Loads the vectors of the group that `kind` is in.
    fn enter(&mut self, parameters: &Parameters, kind: Kind) -> Vectors {
        let Shared { conditioning, network, queries, .. } = &mut self.shared;
        let vectors = conditioning.forward(parameters, kind);
        network.set_edge_vectors(&vectors.edges);
        network.shape.pack(&vectors.queries, queries);
        self.group = Some(conditioning.group(kind));
        self.engine.forget();
        self.readers.iter_mut().for_each(Reader::forget);
        vectors
    }

    /// Like [`enter`](Self::enter), but a group that is loaded already keeps its background.
    fn visit_group(&mut self, kind: Kind) {
        if self.group != Some(self.shared.conditioning.group(kind)) {
            self.enter(&self.parameters.clone(), kind);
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
