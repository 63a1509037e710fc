//! ULTRA's query and edge vectors: the states of its relation network, started at the asked relation.

use linkwise_graph::{Graph, Kind, Side, Triple};
use linkwise_kernels::{Floats, Source, add_scaled};
use rayon::prelude::*;

use super::relation_graph::{RelationGraph, TYPES};
use crate::affine::Affine;
use crate::model::network::{Conditioning, Vectors};
use crate::parameters::{Gradient, Layout, Parameters, Span};
use crate::propagate::{Engine, Network, Request};

/// From a kind's state to its edge vector in one layer of the entity network: affine, ReLU, affine.
pub(super) struct Projection([Affine; 2]);

impl Projection {
    pub fn declare(layout: &mut Layout, prefix: &str, dim: usize) -> Self {
        Self([0, 2].map(|index| Affine::declare(layout, &format!("{prefix}.{index}"), dim, dim)))
    }

    /// The hidden rows, and the edge vectors.
    fn forward(&self, parameters: &Parameters, states: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let mut hidden = self.0[0].forward(parameters, states);
        hidden.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
        let vectors = self.0[1].forward(parameters, &hidden);
        (hidden, vectors)
    }

    fn backward(
        &self,
        parameters: &Parameters,
        [states, hidden]: [&[f32]; 2],
        d_vectors: &[f32],
        d_states: &mut [f32],
        gradient: &mut Gradient,
    ) {
        let mut d_hidden = vec![0.0; hidden.len()];
        self.0[1].backward(parameters, hidden, d_vectors, &mut d_hidden, gradient);
        d_hidden.iter_mut().zip(hidden).filter(|(_, value)| **value == 0.0).for_each(|(d_value, _)| *d_value = 0.0);
        self.0[0].backward(parameters, states, &d_hidden, d_states, gradient);
    }
}

pub(super) struct RelationVectors {
    relations: RelationGraph,
    network: Network,
    engine: Engine,
    types: Vec<Span>,
    projections: Vec<Projection>,
    /// The boundary of the asked relation.
    ones: Floats,
    /// What the last forward pass kept: each kind's state, and each projection's hidden rows.
    states: Vec<f32>,
    hidden: Vec<Vec<f32>>,
}

/// Every kind's state is read. The source is the forward relation, even when heads are predicted.
fn request<'a>(relations: &RelationGraph, ones: &'a [f32], kind: Kind) -> [Request<'a>; 1] {
    let (topology, forward) = (&relations.topology, Kind::new(kind.relation(), Side::Tail));
    let candidates = (0..topology.adjacency.nodes() as u32).map(|kind| topology.node(kind)).collect();
    [Request {
        source: Source { node: topology.node(forward.index() as u32), vector: ones },
        candidates,
        own_edges: &[],
    }]
}

impl RelationVectors {
    pub fn new(relations: RelationGraph, network: Network, types: Vec<Span>, projections: Vec<Projection>) -> Self {
        let mut ones = Floats::default();
        network.shape.pack(&vec![1.0; network.shape.dim()], &mut ones);
        Self {
            relations,
            network,
            engine: Engine::new(rayon::current_num_threads()),
            types,
            projections,
            ones,
            states: vec![],
            hidden: vec![],
        }
    }
}

impl Conditioning for RelationVectors {
    fn group(&self, kind: Kind) -> u32 {
        kind.relation().0
    }

    fn query_row(&self, kind: Kind) -> u32 {
        kind.index() as u32
    }

    /// In the published checkpoints a relation's vector carries messages from its tail to its head.
    fn edge_row(&self, kind: Kind) -> u32 {
        kind.inverse().index() as u32
    }

    fn load(&mut self, parameters: &Parameters) {
        self.network.load(parameters);
        self.network.set_edge_vectors(&self.types.iter().map(|&span| &parameters[span]).collect::<Vec<_>>());
    }

    fn hide(&mut self, graph: &Graph, triples: &[Triple]) {
        self.relations.hide(graph, triples);
    }

    fn forward(&mut self, parameters: &Parameters, kind: Kind) -> Vectors {
        let job = self.relations.topology.job(&self.network);
        let shape = &self.network.shape;
        let unpack = |_: &mut (), _, rows: &[f32]| {
            let mut states = vec![0.0; job.adjacency.nodes() * shape.dim()];
            shape.add_unpacked(rows, &mut states);
            states
        };
        self.states = self.engine.read(job, &request(&self.relations, &self.ones, kind), &mut [()], unpack).remove(0);
        let edges;
        (self.hidden, edges) =
            self.projections.par_iter().map(|projection| projection.forward(parameters, &self.states)).unzip();
        Vectors { queries: self.states.clone(), edges, starts: vec![] }
    }

    fn backward(&mut self, parameters: &Parameters, kind: Kind, d_vectors: Vectors, gradient: &mut Gradient) {
        let job = self.relations.topology.job(&self.network);
        let shape = &self.network.shape;
        let (mut d_states, mut d_rows) = (d_vectors.queries, Floats::default());
        for ((projection, hidden), d_edges) in self.projections.iter().zip(&self.hidden).zip(&d_vectors.edges) {
            projection.backward(parameters, [&self.states, hidden], d_edges, &mut d_states, gradient);
        }
        shape.pack(&d_states, &mut d_rows);
        self.engine.reset_gradients(&self.network);
        let (request, mut locals) = (request(&self.relations, &self.ones, kind), vec![(); self.engine.threads()]);
        self.engine.differentiate(job, &request, &mut locals, |_, _, rows, _| rows.copy_from_slice(&d_rows));
        self.engine.add_layer_gradients(&self.network, gradient);
        let mut d_types = vec![vec![0.0; TYPES * shape.dim()]; self.types.len()];
        self.engine.add_edge_gradients(&self.network, &mut d_types);
        self.types.iter().zip(d_types).for_each(|(&span, d_types)| add_scaled(&mut gradient[span], 1.0, &d_types));
    }
}
