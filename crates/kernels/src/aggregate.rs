//! Messages and their reduction, fused: one pass over a node's edges, with every statistic in registers.
//!
//! For a block of nodes, `own` is [node, width] and `pooled` is [node, statistic, width]. Nothing is kept per edge;
//! the backward pass computes each message again.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use crate::isa::{Lanes, Strip, both, dispatch};
use crate::links::Links;
use crate::message::{MessageFunction, with_message};
use crate::{Adjacency, Shape, StateGradients, States};

const MIN_VARIANCE: f32 = 1e-6;
/// The floats of a plain sum that fit in registers on every instruction set, whose strips have 16 floats or more.
const WIDE: usize = 64;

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
    fn spans(&self) -> impl Iterator<Item = (u32, usize, usize)> {
        self.nodes.iter().scan(0, |next, &node| {
            let degree = self.inputs.adjacency.degree(node);
            *next += 1 + degree;
            Some((node, *next - 1 - degree, degree))
        })
    }
}

/// Fills a block with the nodes' own states and the statistics of their messages.
pub(crate) fn forward(shape: &Shape, rows: Rows<false>, block: Block<&mut [f32]>) {
    if shape.aggregate == Aggregate::Sum && shape.width().is_multiple_of(WIDE) {
        with_message!(shape.message, M => dispatch!(shape.isa, simd => sum_wide::<_, M>(simd, shape.width(), rows, block)))
    } else {
        specialise!(shape, gather(shape.width(), rows, block))
    }
}

/// Sends a block's gradients back to the states, the edge vectors and the boundary.
pub(crate) fn backward(
    shape: &Shape,
    rows: Rows<true>,
    pooled: &[f32],
    gradient: Block<&[f32]>,
    d_vectors: &mut [f32],
    d_source: &mut [f32],
) {
    specialise!(shape, scatter(shape.width(), rows, pooled, gradient, d_vectors, d_source))
}

/// Appends each message's inner product with its own gradient.
pub(crate) fn importances(
    shape: &Shape,
    rows: Rows<true>,
    pooled: &[f32],
    d_pooled: &[f32],
    importances: &mut Vec<f32>,
) {
    with_message!(shape.message, M => dispatch!(shape.isa, simd => weigh::<_, M>(simd, shape, rows, pooled, d_pooled, importances)))
}

#[inline(always)]
fn boundary<S: Lanes>(simd: S, inputs: &Inputs, node: u32, lane: usize) -> Option<Strip<S>> {
    match inputs.source {
        Some(source) if source.node == node => Some(simd.load(source.vector, lane)),
        _ => None,
    }
}

/// `aggregate` is a constant at each call, so the statistics that it does not use are compiled away.
#[inline(always)]
fn gather<S: Lanes, M: MessageFunction>(
    simd: S,
    aggregate: Aggregate,
    width: usize,
    rows: Rows<false>,
    block: Block<&mut [f32]>,
) {
    let outputs = block.own.chunks_exact_mut(width).zip(block.pooled.chunks_exact_mut(aggregate.statistics() * width));
    for ((node, start, degree), (own, pooled)) in rows.spans().zip(outputs) {
        let share = simd.all(1.0 / (degree + 1) as f32);
        for lane in (0..width / S::STRIP).map(|strip| strip * S::STRIP) {
            let (itself, edges) = rows.links.of_node(simd, start, degree, lane);
            simd.store(own, lane, itself.state());
            let first = boundary(simd, rows.inputs, node, lane).unwrap_or([simd.all(0.0); 2]);
            let (mut sum, mut squares, mut max, mut min) = (first, both!(|i| first[i] * first[i]), first, first);
            for edge in edges {
                let message = M::forward::<S>(edge.state(), edge.vector());
                sum = both!(|i| sum[i] + message[i]);
                squares = both!(|i| message[i].mul_add(message[i], squares[i]));
                max = both!(|i| max[i].max(message[i]));
                min = both!(|i| min[i].min(message[i]));
            }
            let mean = both!(|i| sum[i] * share);
            match aggregate {
                Aggregate::Sum => simd.store(pooled, lane, sum),
                Aggregate::Mean => simd.store(pooled, lane, mean),
                Aggregate::Max => simd.store(pooled, lane, max),
                Aggregate::Pna => {
                    let variance = both!(|i| squares[i].mul_sub(share, mean[i] * mean[i]));
                    simd.store(pooled, lane, mean);
                    simd.store(pooled, width + lane, max);
                    simd.store(pooled, 2 * width + lane, min);
                    simd.store(pooled, 3 * width + lane, both!(|i| variance[i].max(MIN_VARIANCE).sqrt()));
                }
            }
        }
    }
}

/// [`gather`] for a sum, which needs so few registers that one pass over the edges can take several strips.
#[inline(always)]
fn sum_wide<S: Lanes, M: MessageFunction>(simd: S, width: usize, rows: Rows<false>, block: Block<&mut [f32]>) {
    let outputs = block.own.chunks_exact_mut(width).zip(block.pooled.chunks_exact_mut(width));
    for ((node, start, degree), (own, pooled)) in rows.spans().zip(outputs) {
        for lane in (0..width / WIDE).map(|pass| pass * WIDE) {
            let (itself, edges) = rows.links.of_node(simd, start, degree, lane);
            let mut sums = [[simd.all(0.0); 2]; WIDE / 16];
            for (strip, sum) in sums[..WIDE / S::STRIP].iter_mut().enumerate() {
                simd.store(own, lane + strip * S::STRIP, itself.moved(strip).state());
                *sum = boundary(simd, rows.inputs, node, lane + strip * S::STRIP).unwrap_or(*sum);
            }
            for edge in edges {
                for (strip, sum) in sums[..WIDE / S::STRIP].iter_mut().enumerate() {
                    let message = M::forward::<S>(edge.moved(strip).state(), edge.moved(strip).vector());
                    *sum = both!(|i| sum[i] + message[i]);
                }
            }
            for (strip, sum) in sums[..WIDE / S::STRIP].iter().enumerate() {
                simd.store(pooled, lane + strip * S::STRIP, *sum);
            }
        }
    }
}

/// The gradient of a maximum or minimum. The first message that equals it takes all of it, so ties count once.
struct Extreme<S: Lanes> {
    value: Strip<S>,
    unclaimed: Strip<S>,
}

impl<S: Lanes> Extreme<S> {
    #[inline(always)]
    fn claim(&mut self, simd: S, message: Strip<S>, gradient: Strip<S>) -> Strip<S> {
        let equal = both!(|i| message[i].simd_eq(self.value[i]));
        let gradient = both!(|i| gradient[i] + equal[i].select(self.unclaimed[i], simd.all(0.0)));
        self.unclaimed = both!(|i| equal[i].select(simd.all(0.0), self.unclaimed[i]));
        gradient
    }
}

/// The gradient of any one message of a node: `constant + slope · message`, and the extremes that it holds.
struct MessageGradient<S: Lanes> {
    constant: Strip<S>,
    slope: Strip<S>,
    max: Extreme<S>,
    min: Extreme<S>,
}

impl<S: Lanes> MessageGradient<S> {
    /// `pooled` and `gradient` start at the strip of the first statistic.
    #[inline(always)]
    fn new(simd: S, aggregate: Aggregate, width: usize, share: f32, pooled: &[f32], gradient: &[f32]) -> Self {
        let zero = [simd.all(0.0); 2];
        let (first, d_first) = (simd.load(pooled, 0), simd.load(gradient, 0));
        let (max, min) = (Extreme { value: first, unclaimed: d_first }, Extreme { value: zero, unclaimed: zero });
        match aggregate {
            Aggregate::Sum => Self { constant: d_first, slope: zero, max, min },
            Aggregate::Mean => Self { constant: both!(|i| d_first[i] * share), slope: zero, max, min },
            Aggregate::Max => Self { constant: zero, slope: zero, max, min },
            Aggregate::Pna => {
                let (deviation, d_deviation) = (simd.load(pooled, 3 * width), simd.load(gradient, 3 * width));
                let unclamped = both!(|i| deviation[i].simd_gt(MIN_VARIANCE.sqrt()));
                let slope = both!(|i| unclamped[i].select(d_deviation[i] * share / deviation[i], zero[i]));
                Self {
                    constant: both!(|i| d_first[i].mul_sub(share, slope[i] * first[i])),
                    slope,
                    max: Extreme { value: simd.load(pooled, width), unclaimed: simd.load(gradient, width) },
                    min: Extreme { value: simd.load(pooled, 2 * width), unclaimed: simd.load(gradient, 2 * width) },
                }
            }
        }
    }

    #[inline(always)]
    fn of(&mut self, simd: S, aggregate: Aggregate, message: Strip<S>) -> Strip<S> {
        match aggregate {
            Aggregate::Sum | Aggregate::Mean => self.constant,
            Aggregate::Max => self.max.claim(simd, message, self.constant),
            Aggregate::Pna => {
                let smooth = both!(|i| self.slope[i].mul_add(message[i], self.constant[i]));
                let with_max = self.max.claim(simd, message, smooth);
                self.min.claim(simd, message, with_max)
            }
        }
    }
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "the first two only select the compiled variant")]
fn scatter<S: Lanes, M: MessageFunction>(
    simd: S,
    aggregate: Aggregate,
    width: usize,
    rows: Rows<true>,
    pooled: &[f32],
    gradient: Block<&[f32]>,
    d_vectors: &mut [f32],
    d_source: &mut [f32],
) {
    for (row, (node, start, degree)) in rows.spans().enumerate() {
        let share = 1.0 / (degree + 1) as f32;
        for lane in (0..width / S::STRIP).map(|strip| strip * S::STRIP) {
            let (itself, edges) = rows.links.of_node(simd, start, degree, lane);
            let (before, d_own) = (itself.d_state(), simd.load(gradient.own, row * width + lane));
            itself.set_d_state(both!(|i| before[i] + d_own[i]));
            let at = row * aggregate.statistics() * width + lane;
            let mut d_message =
                MessageGradient::new(simd, aggregate, width, share, &pooled[at..], &gradient.pooled[at..]);
            let first = boundary(simd, rows.inputs, node, lane);
            let d_first = d_message.of(simd, aggregate, first.unwrap_or([simd.all(0.0); 2]));
            if first.is_some() {
                simd.accumulate(d_source, lane, d_first);
            }
            for edge in edges {
                let (state, vector, at) = (edge.state(), edge.vector(), edge.vector_at());
                let gradient = d_message.of(simd, aggregate, M::forward::<S>(state, vector));
                edge.set_d_state(M::backward::<S>(gradient, vector, edge.d_state()));
                simd.store(d_vectors, at, M::backward::<S>(gradient, state, simd.load(d_vectors, at)));
            }
        }
    }
}

#[inline(always)]
fn weigh<S: Lanes, M: MessageFunction>(
    simd: S,
    shape: &Shape,
    rows: Rows<true>,
    pooled: &[f32],
    d_pooled: &[f32],
    importances: &mut Vec<f32>,
) {
    let (aggregate, width) = (shape.aggregate, shape.width());
    for (row, (node, start, degree)) in rows.spans().enumerate() {
        let (share, filled) = (1.0 / (degree + 1) as f32, importances.len());
        importances.resize(filled + degree, 0.0);
        for lane in (0..width / S::STRIP).map(|strip| strip * S::STRIP) {
            let at = row * aggregate.statistics() * width + lane;
            let mut d_message = MessageGradient::new(simd, aggregate, width, share, &pooled[at..], &d_pooled[at..]);
            d_message.of(simd, aggregate, boundary(simd, rows.inputs, node, lane).unwrap_or([simd.all(0.0); 2]));
            for (edge, importance) in rows.links.of_node(simd, start, degree, lane).1.zip(&mut importances[filled..]) {
                let message = M::forward::<S>(edge.state(), edge.vector());
                let gradient = d_message.of(simd, aggregate, message);
                *importance += gradient[0].mul_add(message[0], gradient[1] * message[1]).reduce_sum();
            }
        }
    }
}
