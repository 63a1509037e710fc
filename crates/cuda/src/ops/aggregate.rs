//! Messages and their reduction, and its backward pass. Nothing is kept per edge.

use linkwise_kernels::{Aggregate, Message};

use super::Needed;
use crate::memory::{Matrix, Span};
use crate::pass::Pass;
use crate::topology::{Links, Segment, Topology};

const TEAM: usize = 4;

/// What all layers of a network share.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub dim: usize,
    pub message: Message,
    pub aggregate: Aggregate,
}

impl Shape {
    /// The floats in a padded row.
    pub fn width(self) -> usize {
        self.dim.next_multiple_of(4)
    }

    fn has_extremes(self) -> bool {
        matches!(self.aggregate, Aggregate::Pna | Aggregate::Max)
    }
}

/// The vectors of one pass's queries and edges, or their gradients.
#[derive(Clone)]
pub(crate) struct Vectors {
    /// A row per query.
    pub queries: Matrix,
    /// Per layer, a vector for each kind of edge and group of queries.
    pub edges: Vec<Matrix>,
    /// Each query's group. If it is empty, each is one.
    pub groups: Span<u32>,
    /// The floats from one kind to the next, and from one group to the next.
    pub strides: [u64; 2],
}

impl Vectors {
    pub fn zeros_like(&self, pass: &mut Pass) -> Self {
        let edges = self.edges.iter().map(|&edges| pass.zeros_like(edges)).collect();
        Self { queries: pass.zeros_like(self.queries), edges, ..*self }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Messages {
    degrees: Span<u32>,
    sources: Span<u32>,
    boundaries: Matrix,
    pub states: Matrix,
    vectors: Span<f32>,
    groups: Span<u32>,
    strides: [u64; 2],
    pub needed: Needed,
    message: u32,
    aggregate: u32,
    dim: u32,
    is_first: u32,
}

/// A layer's statistics, and the edges that gave the extremes among them.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Pooled {
    pub statistics: Matrix,
    winners: Span<u32>,
}

#[repr(C)]
struct Pool {
    messages: Messages,
    incoming: Links,
    hubs: Span<Segment>,
    pooled: Pooled,
    partial: Pooled,
}

#[repr(C)]
struct Unpool {
    messages: Messages,
    incoming: Links,
    outgoing: Links,
    pooled: Pooled,
    d_pooled: Matrix,
    senders: Needed,
    d_states: Matrix,
    d_boundaries: Matrix,
    d_vectors: Span<f32>,
}

impl Pooled {
    fn new(pass: &mut Pass, rows: usize, width: usize, statistics: usize, has_winners: bool) -> Self {
        let winners = pass.take(if has_winners { 2 * rows * width } else { 0 });
        Self { statistics: pass.matrix(rows, statistics * width), winners }
    }
}

impl Messages {
    /// Those that the `needed` rows receive in a layer.
    pub fn new(
        shape: Shape,
        topology: &Topology,
        sources: Span<u32>,
        vectors: &Vectors,
        layer: usize,
        states: Matrix,
        needed: Needed,
    ) -> Self {
        Self {
            degrees: topology.degrees.span,
            sources,
            boundaries: vectors.queries,
            states,
            vectors: vectors.edges[layer].values,
            groups: vectors.groups,
            strides: vectors.strides,
            needed,
            message: match shape.message {
                Message::DistMult => 0,
                Message::TransE => 1,
                Message::Rotate => 2,
            },
            aggregate: match shape.aggregate {
                Aggregate::Pna => 0,
                Aggregate::Sum => 1,
                Aggregate::Mean => 2,
                Aggregate::Max => 3,
            },
            dim: shape.dim as u32,
            is_first: (layer == 0).into(),
        }
    }

    /// A thread for each of the items, each query and each four columns.
    fn launch<A>(&self, pass: &mut Pass, kernel: &'static str, items: usize, arguments: &A) {
        let queries = self.boundaries.rows();
        let threads = items * queries.next_multiple_of(queries.min(TEAM)) * self.boundaries.columns() / 4;
        pass.launch(kernel, threads, arguments);
    }

    /// `keep` says that a backward pass will follow.
    pub fn pool(self, pass: &mut Pass, shape: Shape, topology: &Topology, keep: bool) -> Pooled {
        let (width, is_full) = (shape.width(), shape.has_extremes());
        let pooled = Pooled::new(pass, self.states.rows(), width, shape.aggregate.statistics(), keep && is_full);
        pass.scope(|pass| {
            let rows = topology.hub_segments * self.boundaries.rows();
            let partial = Pooled::new(pass, rows, width, if is_full { 4 } else { 1 }, is_full);
            let pool =
                Pool { messages: self, incoming: topology.incoming.links(), hubs: topology.hubs.span, pooled, partial };
            let kernels = if is_full { ["pool_statistics", "join_statistics"] } else { ["pool_sums", "join_sums"] };
            self.launch(pass, kernels[0], pool.incoming.segments.len(), &pool);
            self.launch(pass, kernels[1], pool.hubs.len(), &pool);
        });
        pooled
    }

    /// Adds to the gradients of the states, the boundaries and the edge vectors, and spoils `d_pooled`.
    pub fn unpool(
        self,
        pass: &mut Pass,
        shape: Shape,
        topology: &Topology,
        (pooled, d_pooled): (Pooled, Matrix),
        senders: Needed,
        [d_states, d_boundaries, d_edges]: [Matrix; 3],
    ) {
        let (incoming, outgoing, d_vectors) = (topology.incoming.links(), topology.outgoing.links(), d_edges.values);
        let unpool =
            Unpool { messages: self, incoming, outgoing, pooled, d_pooled, senders, d_states, d_boundaries, d_vectors };
        self.launch(pass, "unpool_nodes", topology.nodes(), &unpool);
        if shape.aggregate != Aggregate::Max {
            self.launch(pass, "unpool_edges", outgoing.segments.len(), &unpool);
        }
    }
}
