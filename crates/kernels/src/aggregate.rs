//! Messages and their reduction, fused: one pass over a node's edges gives every statistic.
//!
//! For a block of nodes, `own` is [node, width] and `pooled` is [node, statistic, width]. Nothing is kept per edge.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use crate::isa::{Lanes, Strip, both, dispatch};
use crate::links::{Link, Links};
use crate::message::{MessageFunction, with_message};
use crate::{Adjacency, Shape, StateGradients, States};

pub(crate) const MIN_VARIANCE: f32 = 1e-6;
/// The most strips that one pass over a node's edges takes.
pub(crate) const MOST_STRIPS: usize = 4;
/// Edges are reduced this many at a time before they join a node's statistics, which need not then fit in registers.
const GROUP: usize = 4;

/// How a node's messages become one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Aggregate {
    /// Mean, maximum, minimum and deviation, each under three degree scalers.
    #[default]
    Pna,
    /// The sum.
    Sum,
    /// The mean.
    Mean,
    /// The maximum.
    Max,
}

impl Aggregate {
    /// The statistics per dimension.
    pub fn statistics(self) -> usize {
        if self == Aggregate::Pna { 4 } else { 1 }
    }

    /// The width of the published model that has this aggregate: NBFNet or ULTRA.
    pub(crate) const fn usual_width(self) -> usize {
        if matches!(self, Aggregate::Pna) { 32 } else { 64 }
    }

    /// The degree scalers per statistic.
    pub fn scalers(self) -> usize {
        if self == Aggregate::Pna { 3 } else { 1 }
    }
}

/// The node that a query starts from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The node.
    pub node: u32,
    /// What the query adds to its boundary, as a padded row.
    pub vector: &'a [f32],
}

/// What a layer reads.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The visible edges.
    pub adjacency: &'a Adjacency,
    /// The states of the layer before.
    pub states: States<'a>,
    /// A padded row for each kind of edge.
    pub edge_vectors: &'a [f32],
    /// Each node's boundary without a query, as padded rows. Empty if all are zero.
    pub starts: &'a [f32],
    /// The query's source, or none for the background.
    pub source: Option<Source<'a>>,
}

/// Where the gradients of a layer's [`Inputs`] are added.
pub struct InputGradients<'a> {
    /// Of the states of the layer before.
    pub states: StateGradients<'a>,
    /// Of the edge vectors.
    pub edge_vectors: &'a mut [f32],
    /// Of the nodes' starts, if there are any.
    pub starts: &'a mut [f32],
    /// Of the source's vector.
    pub source: &'a mut [f32],
    /// If given, receives the gradient of a multiplier on each edge's message, node by node and edge by edge.
    pub importances: Option<&'a mut Vec<f32>>,
}

/// The `own` and `pooled` rows of a block, or their gradients.
#[derive(Clone, Copy)]
pub(crate) struct Block<T> {
    pub own: T,
    pub pooled: T,
}

/// What a kernel is compiled for. As far as these are constants, its loops over strips and the statistics that it does
/// not use are compiled away.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub aggregate: Aggregate,
    pub width: usize,
    /// The strips that each pass over a node's edges takes.
    pub strips: usize,
}

impl Variant {
    #[inline(always)]
    pub fn whole_rows<S: Lanes>(_: S, aggregate: Aggregate, width: usize) -> Self {
        Self { aggregate, width, strips: width / S::STRIP }
    }
}

/// Runs a kernel that is compiled for the shape's instruction set, message and aggregate, and for its width if that is
/// the usual one.
macro_rules! specialise {
    ($shape:expr, $kernel:ident $arguments:tt) => {
        specialise!(@arms $shape, $kernel $arguments, [Pna, Sum], [Pna, Sum, Mean, Max])
    };
    (@arms $shape:expr, $kernel:ident $arguments:tt, [$($usual:ident),*], [$($any:ident),*]) => {
        with_message!($shape.message, M => match $shape.aggregate {
            $(Aggregate::$usual if $shape.width() == Aggregate::$usual.usual_width() => dispatch!($shape.isa, simd => {
                let variant = Variant::whole_rows(simd, Aggregate::$usual, const { Aggregate::$usual.usual_width() });
                specialise!(@call $kernel, M, simd, variant, $arguments)
            }),)*
            $(Aggregate::$any => dispatch!($shape.isa, simd => {
                let variant = Variant { aggregate: Aggregate::$any, width: $shape.width(), strips: 1 };
                specialise!(@call $kernel, M, simd, variant, $arguments)
            }),)*
        })
    };
    (@call $kernel:ident, $message:ty, $simd:expr, $variant:expr, ($($argument:expr),*)) => {
        $kernel::<_, $message>($simd, $variant, $($argument),*)
    };
}
pub(crate) use specialise;

/// A block's nodes, with the links that were listed for them.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, const BACKWARD: bool> {
    pub inputs: &'a Inputs<'a>,
    pub nodes: &'a [u32],
    pub links: Links<'a, BACKWARD>,
}

impl Inputs<'_> {
    /// Each message's part in a node's means. The boundary counts as a message.
    #[inline(always)]
    pub(crate) fn share(&self, node: u32) -> f32 {
        1.0 / (self.adjacency.full_degree(node) + 1) as f32
    }

    #[inline(always)]
    pub(crate) fn boundary<S: Lanes>(&self, simd: S, node: u32, width: usize, lane: usize) -> Strip<S> {
        let start = if self.starts.is_empty() {
            [simd.all(0.0); 2]
        } else {
            simd.load(self.starts, node as usize * width + lane)
        };
        match self.source {
            Some(source) if source.node == node => {
                let query = simd.load(source.vector, lane);
                both!(|i| start[i] + query[i])
            }
            _ => start,
        }
    }
}

/// Fills a block with the nodes' own states and the statistics of their messages.
pub(crate) fn forward(shape: &Shape, rows: Rows<false>, block: Block<&mut [f32]>) {
    specialise!(shape, gather(rows, block))
}

#[inline(always)]
pub(crate) fn message<S: Lanes, M: MessageFunction, const BACKWARD: bool>(link: Link<S, BACKWARD>) -> Strip<S> {
    M::forward::<S>(link.state(), link.vector())
}

/// One strip of the statistics of a node's messages so far.
#[derive(Clone, Copy)]
struct Statistics<S: Lanes> {
    sum: Strip<S>,
    squares: Strip<S>,
    max: Strip<S>,
    min: Strip<S>,
}

impl<S: Lanes> Statistics<S> {
    #[inline(always)]
    fn new(first: Strip<S>) -> Self {
        Self { sum: first, squares: both!(|i| first[i] * first[i]), max: first, min: first }
    }

    #[inline(always)]
    fn add(&mut self, message: Strip<S>) {
        self.sum = both!(|i| self.sum[i] + message[i]);
        self.squares = both!(|i| message[i].mul_add(message[i], self.squares[i]));
        self.max = both!(|i| self.max[i].max(message[i]));
        self.min = both!(|i| self.min[i].min(message[i]));
    }

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.sum = both!(|i| self.sum[i] + other.sum[i]);
        self.squares = both!(|i| self.squares[i] + other.squares[i]);
        self.max = both!(|i| self.max[i].max(other.max[i]));
        self.min = both!(|i| self.min[i].min(other.min[i]));
    }

    /// `pooled` starts at the strip of the first statistic.
    #[inline(always)]
    fn store(self, simd: S, aggregate: Aggregate, width: usize, share: S::Vector, pooled: &mut [f32]) {
        let mean = both!(|i| self.sum[i] * share);
        match aggregate {
            Aggregate::Sum => simd.store(pooled, 0, self.sum),
            Aggregate::Mean => simd.store(pooled, 0, mean),
            Aggregate::Max => simd.store(pooled, 0, self.max),
            Aggregate::Pna => {
                let variance = both!(|i| self.squares[i].mul_sub(share, mean[i] * mean[i]));
                simd.store(pooled, 0, mean);
                simd.store(pooled, width, self.max);
                simd.store(pooled, 2 * width, self.min);
                simd.store(pooled, 3 * width, both!(|i| variance[i].max(MIN_VARIANCE).sqrt()));
            }
        }
    }
}

#[inline(always)]
fn gather<S: Lanes, M: MessageFunction>(
    simd: S,
    Variant { aggregate, width, strips }: Variant,
    Rows { inputs, nodes, mut links }: Rows<false>,
    block: Block<&mut [f32]>,
) {
    let outputs = block.own.chunks_exact_mut(width).zip(block.pooled.chunks_exact_mut(aggregate.statistics() * width));
    for (&node, (own, pooled)) in nodes.iter().zip(outputs) {
        let (links, share) = (links.take(simd, node, width), simd.all(inputs.share(node)));
        for pass in 0..width / (strips * S::STRIP) {
            let lane = |strip: usize| (pass * strips + strip) * S::STRIP;
            let mut statistics = [Statistics::<S>::new([simd.all(0.0); 2]); MOST_STRIPS];
            for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                simd.store(own, lane(strip), links.itself(lane(strip)).state());
                *statistics = Statistics::new(inputs.boundary(simd, node, width, lane(strip)));
            }
            let (groups, rest) = links.groups::<GROUP>();
            for links in groups {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    let mut group = Statistics::<S>::new(message::<S, M, _>(links.edge(0, lane(strip))));
                    for later in 1..GROUP {
                        group.add(message::<S, M, _>(links.edge(later, lane(strip))));
                    }
                    statistics.merge(group);
                }
            }
            for edge in 0..rest.degree() {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    statistics.add(message::<S, M, _>(rest.edge(edge, lane(strip))));
                }
            }
            for (strip, statistics) in statistics[..strips].iter().enumerate() {
                statistics.store(simd, aggregate, width, share, &mut pooled[lane(strip)..]);
            }
        }
    }
}
