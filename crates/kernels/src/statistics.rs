//! The four statistics of a set of messages, a strip at a time, and each message's share of their gradient.

use fearless_simd::prelude::*;

use crate::Aggregate;
use crate::isa::{Lanes, Strip, both};

const MIN_VARIANCE: f32 = 1e-6;

/// One strip of the statistics of a node's messages so far.
#[derive(Clone, Copy)]
pub(crate) struct Statistics<S: Lanes> {
    pub sum: Strip<S>,
    pub squares: Strip<S>,
    pub max: Strip<S>,
    pub min: Strip<S>,
}

impl<S: Lanes> Statistics<S> {
    #[inline(always)]
    pub fn new(first: Strip<S>) -> Self {
        Self { sum: first, squares: both!(|i| first[i] * first[i]), max: first, min: first }
    }

    #[inline(always)]
    pub fn add(&mut self, message: Strip<S>) {
        self.sum = both!(|i| self.sum[i] + message[i]);
        self.squares = both!(|i| message[i].mul_add(message[i], self.squares[i]));
        self.max = both!(|i| self.max[i].max(message[i]));
        self.min = both!(|i| self.min[i].min(message[i]));
    }

    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        self.sum = both!(|i| self.sum[i] + other.sum[i]);
        self.squares = both!(|i| self.squares[i] + other.squares[i]);
        self.max = both!(|i| self.max[i].max(other.max[i]));
        self.min = both!(|i| self.min[i].min(other.min[i]));
    }

    /// The statistics of the same values, each multiplied by `factor`.
    #[inline(always)]
    pub fn times(self, factor: Strip<S>) -> Self {
        let from_max = both!(|i| factor[i] * self.max[i]);
        let from_min = both!(|i| factor[i] * self.min[i]);
        Self {
            sum: both!(|i| factor[i] * self.sum[i]),
            squares: both!(|i| factor[i] * factor[i] * self.squares[i]),
            max: both!(|i| from_max[i].max(from_min[i])),
            min: both!(|i| from_max[i].min(from_min[i])),
        }
    }

    /// `pooled` starts at the strip of the first statistic.
    #[inline(always)]
    pub fn store(self, simd: S, aggregate: Aggregate, width: usize, share: S::Vector, pooled: &mut [f32]) {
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
pub(crate) struct MessageGradient<S: Lanes> {
    pub constant: Strip<S>,
    pub slope: Strip<S>,
    max: Extreme<S>,
    min: Extreme<S>,
}

impl<S: Lanes> MessageGradient<S> {
    /// `pooled` and `gradient` start at the strip of the first statistic.
    #[inline(always)]
    pub fn new(simd: S, aggregate: Aggregate, width: usize, share: f32, pooled: &[f32], gradient: &[f32]) -> Self {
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
                let extremes = [simd.load(pooled, width), simd.load(pooled, 2 * width)];
                let d_extremes = [simd.load(gradient, width), simd.load(gradient, 2 * width)];
                Self::with_extremes(simd, constant, slope, extremes, d_extremes)
            }
        }
    }

    /// The maximum comes first, and then the minimum.
    #[inline(always)]
    pub fn with_extremes(
        simd: S,
        constant: Strip<S>,
        slope: Strip<S>,
        [high, low]: [Strip<S>; 2],
        [d_high, d_low]: [Strip<S>; 2],
    ) -> Self {
        // A message that is both extremes gets the minimum's reward alone, so that holds both gradients.
        let d_low = both!(|i| d_low[i] + high[i].simd_eq(low[i]).select(d_high[i], simd.all(0.0)));
        let max = Extreme { value: high, reward: both!(|i| constant[i] + d_high[i]) };
        let min = Extreme { value: low, reward: both!(|i| constant[i] + d_low[i]) };
        Self { constant, slope, max, min }
    }

    /// The constant part of a message's gradient, with the reward of any extreme that it claims.
    #[inline(always)]
    fn claim(&mut self, simd: S, aggregate: Aggregate, message: Strip<S>) -> Strip<S> {
        match aggregate {
            Aggregate::Sum | Aggregate::Mean => self.constant,
            Aggregate::Max => self.max.claim(simd, message, self.constant),
            Aggregate::Pna => {
                let constant = self.max.claim(simd, message, self.constant);
                self.min.claim(simd, message, constant)
            }
        }
    }

    /// The part of a message's gradient that it gets for being an extreme.
    #[inline(always)]
    pub fn reward(&mut self, simd: S, aggregate: Aggregate, message: Strip<S>) -> Strip<S> {
        let claimed = self.claim(simd, aggregate, message);
        both!(|i| claimed[i] - self.constant[i])
    }

    /// The gradient of a message. Each is asked for once.
    #[inline(always)]
    pub fn of(&mut self, simd: S, aggregate: Aggregate, message: Strip<S>) -> Strip<S> {
        let constant = self.claim(simd, aggregate, message);
        if aggregate == Aggregate::Pna { both!(|i| self.slope[i].mul_add(message[i], constant[i])) } else { constant }
    }
}
