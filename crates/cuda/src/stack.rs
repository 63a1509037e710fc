//! Bellman-Ford layers over a graph, for all of a pass's queries at once.
//!
//! States are [node, query, width]. Layer t of T computes only the rows within T − t hops of one that is wanted.

use std::ops::Range;

use linkwise_kernels::Message;

use crate::memory::Matrix;
use crate::ops::{Ending, Linear, Messages, Needed, Norm, Picks, Pooled, Rows, Shape, Vectors};
use crate::pass::Pass;
use crate::topology::Topology;

/// Where a layer's weights lie among the parameters.
pub(crate) struct Layer {
    /// The map of a node's own state, which has the bias, and that of its statistics.
    pub own: Linear,
    pub pooled: Linear,
    pub gain: Range<usize>,
    pub shift: Range<usize>,
}

pub(crate) struct Stack {
    pub shape: Shape,
    pub layers: Vec<Layer>,
    /// How many of the last layers' states are read.
    pub read_layers: usize,
    pub topology: Topology,
}

/// What a layer's backward pass needs.
struct Kept {
    messages: Messages,
    pooled: Pooled,
    norm: Norm,
}

/// A forward pass.
pub(crate) struct Trace {
    /// The states of the layers that are read.
    pub read: Vec<Matrix>,
    sources: Picks,
    by_degree: Rows,
    kept: Vec<Kept>,
}

impl Stack {
    /// `sources` holds an item per query. `wanted` are the rows that will be read, and `keep` says that a backward pass
    /// will follow.
    pub fn forward(&self, pass: &mut Pass, sources: &[u32], vectors: &Vectors, wanted: Needed, keep: bool) -> Trace {
        let Self { shape, topology, .. } = self;
        let (queries, depth) = (sources.len(), self.layers.len());
        let source_nodes = pass.upload(&Vec::from_iter(sources.iter().map(|&item| topology.node(item))));
        let source_rows = sources.iter().enumerate().map(|(query, &item)| topology.row(item, query, queries));
        let sources = Picks::new(pass, &Vec::from_iter(source_rows));
        let by_degree =
            if shape.aggregate.scalers() > 1 { Rows::by_degree(pass, topology, queries) } else { Rows::default() };
        let mut needs = vec![wanted; depth];
        (1..depth).rev().for_each(|layer| needs[layer - 1] = needs[layer].widened(pass, topology));

        let mut trace = Trace { read: vec![], sources, by_degree, kept: vec![] };
        let mut states = pass.zeros(topology.nodes() * queries, shape.width());
        sources.scatter(pass, states, vectors.queries);
        for (index, (layer, needed)) in self.layers.iter().zip(needs).enumerate() {
            let messages = Messages::new(*shape, topology, source_nodes, vectors, index, states, needed);
            let next = if keep || !trace.read.is_empty() { pass.matrix(states.rows(), shape.width()) } else { states };
            let update = |pass: &mut Pass| {
                let pooled = messages.pool(pass, *shape, topology, keep);
                let norm = Norm::new(pass, needed, states.rows(), shape.dim, [&layer.gain, &layer.shift]);
                layer.own.forward(pass, Rows::default().only(needed), states, norm.rows, Ending::Set);
                layer.pooled.forward(pass, by_degree.only(needed), pooled.statistics, norm.rows, Ending::Add);
                norm.forward(pass, states, next);
                Kept { messages, pooled, norm }
            };
            if keep {
                trace.kept.push(update(pass))
            } else {
                _ = pass.scope(update)
            }
            states = next;
            trace.read.extend((index + self.read_layers >= depth).then_some(states));
        }
        trace
    }

    /// The rows whose messages in the first layer have a gradient that matters.
    fn first_senders(&self, pass: &mut Pass, trace: &Trace) -> Needed {
        match self.shape.message {
            // All other states are constant zeros, which give a product's edge vector no gradient.
            Message::DistMult | Message::Rotate => {
                Needed::only(pass, &self.topology, trace.sources.rows.len(), &[trace.sources.rows])
            }
            Message::TransE => trace.kept[0].messages.needed.widened(pass, &self.topology),
        }
    }

    /// Adds to the gradients of the layers and to `d_vectors`. `seed` adds that of one of the states that were read.
    pub fn backward(
        &self,
        pass: &mut Pass,
        trace: &Trace,
        d_vectors: &Vectors,
        seed: impl Fn(&mut Pass, usize, Matrix),
    ) {
        // The residual passes a gradient on unchanged, so one matrix holds each layer's in turn.
        let d_states = pass.zeros_like(trace.read[0]);
        for (index, (layer, &Kept { messages, pooled, norm })) in self.layers.iter().zip(&trace.kept).enumerate().rev()
        {
            if let Some(read) = (index + self.read_layers).checked_sub(self.layers.len()) {
                seed(pass, read, d_states);
            }
            pass.scope(|pass| {
                let d_product = norm.backward(pass, [&layer.gain, &layer.shift], d_states);
                let d_pooled = pass.matrix(d_states.rows(), pooled.statistics.columns());
                let [rows, by_degree] = [Rows::default(), trace.by_degree].map(|rows| rows.only(messages.needed));
                layer.own.backward(pass, rows, [messages.states, d_states], d_product, Ending::Add);
                layer.pooled.backward(pass, by_degree, [pooled.statistics, d_pooled], d_product, Ending::Set);
                let senders =
                    if index > 0 { trace.kept[index - 1].messages.needed } else { self.first_senders(pass, trace) };
                let gradients = [d_states, d_vectors.queries, d_vectors.edges[index]];
                messages.unpool(pass, self.shape, &self.topology, (pooled, d_pooled), senders, gradients);
            });
        }
        trace.sources.gather_adding(pass, d_states, d_vectors.queries);
    }
}
