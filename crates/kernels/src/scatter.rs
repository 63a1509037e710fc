//! The backward pass of [`aggregate`](crate::aggregate), which computes each message again.

use fearless_simd::prelude::*;

use crate::aggregate::{Block, MIN_VARIANCE, MOST_STRIPS, Rows, Variant, message, specialise};
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::message::{MessageFunction, with_message};
use crate::{Aggregate, Shape};

/// The gradients of a layer's inputs, but for those of the states, which the links reach.
pub(crate) struct Sums<'a> {
    pub edge_vectors: &'a mut [f32],
    pub starts: &'a mut [f32],
    pub source: &'a mut [f32],
}

/// Sends a block's gradients back to the states, the edge vectors and the boundaries.
pub(crate) fn backward(shape: &Shape, rows: Rows<true>, pooled: &[f32], gradient: Block<&[f32]>, sums: Sums) {
    specialise!(shape, scatter(rows, pooled, gradient, sums))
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

/// A maximum or minimum. The first message that equals it takes all of its gradient, so ties count once.
#[derive(Clone, Copy)]
struct Extreme<S: Lanes> {
    /// NaN, which equals nothing, once it is claimed.
    value: Strip<S>,
    /// The constant part of the gradient of the message that claims it.
    reward: Strip<S>,
}

impl<S: Lanes> Extreme<S> {
    #[inline(always)]
    fn claim(&mut self, simd: S, message: Strip<S>, otherwise: Strip<S>) -> Strip<S> {
        let equal = both!(|i| message[i].simd_eq(self.value[i]));
        self.value = both!(|i| equal[i].select(simd.all(f32::from_bits(u32::MAX)), self.value[i]));
        both!(|i| equal[i].select(self.reward[i], otherwise[i]))
    }
}

/// The gradient of any one message of a node: `constant + slope · message`, and the extremes that it holds.
#[derive(Clone, Copy)]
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
        let (max, min) = (Extreme { value: first, reward: d_first }, Extreme { value: zero, reward: zero });
        match aggregate {
            Aggregate::Sum => Self { constant: d_first, slope: zero, max, min },
            Aggregate::Mean => Self { constant: both!(|i| d_first[i] * share), slope: zero, max, min },
            Aggregate::Max => Self { constant: zero, slope: zero, max, min },
            Aggregate::Pna => {
                let (deviation, d_deviation) = (simd.load(pooled, 3 * width), simd.load(gradient, 3 * width));
                let unclamped = both!(|i| deviation[i].simd_gt(MIN_VARIANCE.sqrt()));
                let slope = both!(|i| unclamped[i].select(d_deviation[i] * share / deviation[i], zero[i]));
                let constant = both!(|i| d_first[i].mul_sub(share, slope[i] * first[i]));
                let (high, d_high) = (simd.load(pooled, width), simd.load(gradient, width));
                let (low, d_low) = (simd.load(pooled, 2 * width), simd.load(gradient, 2 * width));
                // A message that is both extremes gets the minimum's reward alone, so that holds both gradients.
                let d_low = both!(|i| d_low[i] + high[i].simd_eq(low[i]).select(d_high[i], zero[i]));
                let max = Extreme { value: high, reward: both!(|i| constant[i] + d_high[i]) };
                let min = Extreme { value: low, reward: both!(|i| constant[i] + d_low[i]) };
                Self { constant, slope, max, min }
            }
        }
    }

    #[inline(always)]
    fn of(&mut self, simd: S, aggregate: Aggregate, message: Strip<S>) -> Strip<S> {
        match aggregate {
            Aggregate::Sum | Aggregate::Mean => self.constant,
            Aggregate::Max => self.max.claim(simd, message, self.constant),
            Aggregate::Pna => {
                let constant = self.max.claim(simd, message, self.constant);
                let constant = self.min.claim(simd, message, constant);
                both!(|i| self.slope[i].mul_add(message[i], constant[i]))
            }
        }
    }
}

/// Edges of one kind stand together and add to the same row. A wide pass has other work while it waits for that row.
#[inline(always)]
fn scatter<S: Lanes, M: MessageFunction>(
    simd: S,
    Variant { aggregate, width, strips }: Variant,
    Rows { inputs, nodes, mut links }: Rows<true>,
    pooled: &[f32],
    gradient: Block<&[f32]>,
    sums: Sums,
) {
    for (row, &node) in nodes.iter().enumerate() {
        let (links, share, at) =
            (links.take(simd, node, width), inputs.share(node), row * aggregate.statistics() * width);
        for pass in 0..width / (strips * S::STRIP) {
            let lane = |strip: usize| (pass * strips + strip) * S::STRIP;
            let mut d_messages =
                [MessageGradient::new(simd, Aggregate::Sum, width, share, pooled, pooled); MOST_STRIPS];
            for (strip, d_message) in d_messages[..strips].iter_mut().enumerate() {
                let (lane, at) = (lane(strip), at + lane(strip));
                let (before, d_own) = (links.itself(lane).d_state(), simd.load(gradient.own, row * width + lane));
                links.itself(lane).set_d_state(both!(|i| before[i] + d_own[i]));
                *d_message = MessageGradient::new(simd, aggregate, width, share, &pooled[at..], &gradient.pooled[at..]);
                let d_boundary = d_message.of(simd, aggregate, inputs.boundary(simd, node, width, lane));
                if inputs.source.is_some_and(|source| source.node == node) {
                    simd.accumulate(sums.source, lane, d_boundary);
                }
                if !inputs.starts.is_empty() {
                    simd.accumulate(sums.starts, node as usize * width + lane, d_boundary);
                }
            }
            for edge in 0..links.degree() {
                for (strip, d_message) in d_messages[..strips].iter_mut().enumerate() {
                    let link = links.edge(edge, lane(strip));
                    let (state, vector, d_vector) = (link.state(), link.vector(), link.d_vector(sums.edge_vectors));
                    let gradient = d_message.of(simd, aggregate, M::forward::<S>(state, vector));
                    link.set_d_state(M::backward::<S>(gradient, vector, link.d_state()));
                    simd.store(d_vector, 0, M::backward::<S>(gradient, state, simd.load(d_vector, 0)));
                }
            }
        }
    }
}

#[inline(always)]
fn weigh<S: Lanes, M: MessageFunction>(
    simd: S,
    shape: &Shape,
    Rows { inputs, nodes, mut links }: Rows<true>,
    pooled: &[f32],
    d_pooled: &[f32],
    importances: &mut Vec<f32>,
) {
    let (aggregate, width) = (shape.aggregate, shape.width());
    for (row, &node) in nodes.iter().enumerate() {
        let (links, share, filled) = (links.take(simd, node, width), inputs.share(node), importances.len());
        importances.resize(filled + links.degree(), 0.0);
        for lane in (0..width / S::STRIP).map(|strip| strip * S::STRIP) {
            let at = row * aggregate.statistics() * width + lane;
            let mut d_message = MessageGradient::new(simd, aggregate, width, share, &pooled[at..], &d_pooled[at..]);
            d_message.of(simd, aggregate, inputs.boundary(simd, node, width, lane));
            for (edge, importance) in importances[filled..].iter_mut().enumerate() {
                let message = message::<S, M, _>(links.edge(edge, lane));
                let gradient = d_message.of(simd, aggregate, message);
                *importance += gradient[0].mul_add(message[0], gradient[1] * message[1]).reduce_sum();
            }
        }
    }
}
