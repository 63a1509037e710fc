//! The backward pass of [`aggregate`](crate::aggregate), which computes each message again.

use fearless_simd::prelude::*;

use crate::aggregate::{Block, MIN_VARIANCE, Rows, boundary, specialise};
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::message::{MessageFunction, with_message};
use crate::{Aggregate, Shape};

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
        let share = rows.share(node);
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
        let (share, filled) = (rows.share(node), importances.len());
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
