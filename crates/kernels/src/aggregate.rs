//! Messages and their reduction, fused: one pass over a node's edges, with every statistic in registers.
//!
//! For a block of nodes, `own` is [node, width] and `pooled` is [node, statistic, width]. Nothing is kept per edge.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use crate::isa::{Lanes, Strip, both, dispatch};
use crate::links::Links;
use crate::message::{MessageFunction, with_message};
use crate::{Adjacency, Shape, StateGradients, States};

pub(crate) const MIN_VARIANCE: f32 = 1e-6;
/// The most floats that one pass over a node's edges takes, and the most strips that they make.
const WIDE: usize = 64;
const MOST_STRIPS: usize = 4;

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

    /// The degree scalers per statistic.
    pub fn scalers(self) -> usize {
        if self == Aggregate::Pna { 3 } else { 1 }
    }
}

/// The one node whose boundary is not zero.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The node.
    pub node: u32,
    /// Its boundary, as a padded row.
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
    /// The query's source, or none for the background.
    pub source: Option<Source<'a>>,
}

/// Where the gradients of a layer's [`Inputs`] are added.
pub struct InputGradients<'a> {
    /// Of the states of the layer before.
    pub states: StateGradients<'a>,
    /// Of the edge vectors.
    pub edge_vectors: &'a mut [f32],
    /// Of the source's boundary.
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

/// Runs a kernel that is compiled for the shape's instruction set, message and aggregate.
macro_rules! specialise {
    ($shape:expr, $kernel:ident $arguments:tt) => {
        specialise!(@arms $shape, $kernel $arguments, Pna, Sum, Mean, Max)
    };
    (@arms $shape:expr, $kernel:ident $arguments:tt, $($name:ident),*) => {
        with_message!($shape.message, M => match $shape.aggregate {
            $(Aggregate::$name => dispatch!($shape.isa, simd => {
                specialise!(@call $kernel, M, simd, Aggregate::$name, $arguments)
            }),)*
        })
    };
    (@call $kernel:ident, $message:ty, $simd:expr, $aggregate:expr, ($($argument:expr),*)) => {
        $kernel::<_, $message>($simd, $aggregate, $($argument),*)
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

impl<const BACKWARD: bool> Rows<'_, BACKWARD> {
    /// Each node with the number of its first link and its degree.
    #[inline(always)]
    pub fn spans(&self) -> impl Iterator<Item = (u32, usize, usize)> {
        self.nodes.iter().scan(0, |next, &node| {
            let degree = self.inputs.adjacency.degree(node);
            *next += 1 + degree;
            Some((node, *next - 1 - degree, degree))
        })
    }

    /// Each message's part in a node's means. The boundary counts as a message.
    #[inline(always)]
    pub fn share(&self, node: u32) -> f32 {
        1.0 / (self.inputs.adjacency.full_degree(node) + 1) as f32
    }
}

/// Fills a block with the nodes' own states and the statistics of their messages.
pub(crate) fn forward(shape: &Shape, rows: Rows<false>, block: Block<&mut [f32]>) {
    // A plain sum needs so few registers that one pass can take several strips. PNA's would spill, and be slower.
    if shape.aggregate == Aggregate::Sum && shape.width().is_multiple_of(WIDE) {
        with_message!(shape.message, M => dispatch!(shape.isa, simd => {
            gather::<_, M>(simd, Aggregate::Sum, WIDE, shape.width(), rows, block)
        }))
    } else {
        specialise!(shape, gather(0, shape.width(), rows, block))
    }
}

#[inline(always)]
pub(crate) fn boundary<S: Lanes>(simd: S, inputs: &Inputs, node: u32, lane: usize) -> Option<Strip<S>> {
    match inputs.source {
        Some(source) if source.node == node => Some(simd.load(source.vector, lane)),
        _ => None,
    }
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

/// Each pass over a node's edges takes `floats` of the row, or a strip if that is more. That and `aggregate` are
/// constants at each call, so the loop over strips and the statistics that are not used are compiled away.
#[inline(always)]
fn gather<S: Lanes, M: MessageFunction>(
    simd: S,
    aggregate: Aggregate,
    floats: usize,
    width: usize,
    rows: Rows<false>,
    block: Block<&mut [f32]>,
) {
    let (strips, zero) = ((floats / S::STRIP).max(1), [simd.all(0.0); 2]);
    let outputs = block.own.chunks_exact_mut(width).zip(block.pooled.chunks_exact_mut(aggregate.statistics() * width));
    for ((node, start, degree), (own, pooled)) in rows.spans().zip(outputs) {
        let share = simd.all(rows.share(node));
        for lane in (0..width / (strips * S::STRIP)).map(|pass| pass * strips * S::STRIP) {
            let (itself, edges) = rows.links.of_node(simd, start, degree, lane);
            let mut statistics = [Statistics::<S>::new(zero); MOST_STRIPS];
            for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                simd.store(own, lane + strip * S::STRIP, itself.moved(strip).state());
                *statistics =
                    Statistics::new(boundary(simd, rows.inputs, node, lane + strip * S::STRIP).unwrap_or(zero));
            }
            for edge in edges {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    statistics.add(M::forward::<S>(edge.moved(strip).state(), edge.moved(strip).vector()));
                }
            }
            for (strip, statistics) in statistics[..strips].iter().enumerate() {
                statistics.store(simd, aggregate, width, share, &mut pooled[lane + strip * S::STRIP..]);
            }
        }
    }
}
