//! The SIMD loops behind each [`Metric`](crate::Metric).

use fearless_simd::prelude::*;

use crate::WithGradient;
use crate::isa::{Lanes, Strip, both};

/// Added under a modulus's root, so that its gradient at zero is zero.
const MODULUS_FLOOR: f32 = 1e-20;

/// One lane's part in a score. Queries and vectors are one or two equally long parts, which a strip holds side by side.
pub(crate) trait Term {
    const QUERY_PARTS: usize = 1;
    const VECTOR_PARTS: usize = 1;

    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector;

    /// The gradients of `q` and of `t`.
    fn slopes<S: Lanes>(simd: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2];
}

pub(crate) struct Dot;
pub(crate) struct Square;
pub(crate) struct Absolute;
pub(crate) struct Modulus;
pub(crate) struct Weighted;

impl Term for Dot {
    #[inline(always)]
    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector {
        q[0] * t[0]
    }

    #[inline(always)]
    fn slopes<S: Lanes>(_: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2] {
        [[pull * t[0]; 2], [pull * q[0]; 2]]
    }
}

impl Term for Square {
    #[inline(always)]
    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector {
        (q[0] - t[0]) * (q[0] - t[0])
    }

    #[inline(always)]
    fn slopes<S: Lanes>(_: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2] {
        [[pull * (t[0] - q[0]); 2], [pull * (q[0] - t[0]); 2]]
    }
}

impl Term for Absolute {
    #[inline(always)]
    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector {
        -(q[0] - t[0]).abs()
    }

    #[inline(always)]
    fn slopes<S: Lanes>(simd: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2] {
        let slope = pull * simd.all(1.0).copysign(q[0] - t[0]);
        [[-slope; 2], [slope; 2]]
    }
}

#[inline(always)]
fn modulus<S: Lanes>([real, imaginary]: Strip<S>) -> S::Vector {
    real.mul_add(real, imaginary.mul_add(imaginary, MODULUS_FLOOR)).sqrt()
}

impl Term for Modulus {
    const QUERY_PARTS: usize = 2;
    const VECTOR_PARTS: usize = 2;

    #[inline(always)]
    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector {
        -modulus::<S>(both!(|i| q[i] - t[i]))
    }

    #[inline(always)]
    fn slopes<S: Lanes>(_: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2] {
        let gap = both!(|i| q[i] - t[i]);
        let scale = pull / modulus::<S>(gap);
        [both!(|i| -scale * gap[i]), both!(|i| scale * gap[i])]
    }
}

impl Term for Weighted {
    const QUERY_PARTS: usize = 2;

    #[inline(always)]
    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector {
        -(q[0] - q[1] * t[0]).abs()
    }

    #[inline(always)]
    fn slopes<S: Lanes>(simd: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2] {
        let slope = pull * simd.all(1.0).copysign(q[0] - q[1] * t[0]);
        [[-slope, slope * t[0]], [slope * q[1]; 2]]
    }
}

/// Walks parts of any length a SIMD vector at a time. The last step backs up to fit, and masks the lanes it repeats.
#[derive(Clone, Copy)]
struct Walk<S: Lanes> {
    simd: S,
    len: usize,
    steps: usize,
    last_mask: S::Vector,
}

impl<S: Lanes> Walk<S> {
    const LANES: usize = S::STRIP / 2;

    #[inline(always)]
    fn new(simd: S, len: usize) -> Self {
        const MIDDLE: [[f32; 16]; 3] = [[0.0; 16], [1.0; 16], [0.0; 16]];
        let steps = len.div_ceil(Self::LANES);
        let from = if len < Self::LANES { 32 - len } else { 16 - (steps * Self::LANES - len) };
        Self { simd, len, steps, last_mask: S::Vector::from_slice(simd, &MIDDLE.as_flattened()[from..][..Self::LANES]) }
    }

    /// Where a step starts, and which of its lanes count.
    #[inline(always)]
    fn step(self, step: usize) -> (usize, S::Vector) {
        if step + 1 < self.steps {
            (step * Self::LANES, self.simd.all(1.0))
        } else {
            (self.len.saturating_sub(Self::LANES), self.last_mask)
        }
    }

    #[inline(always)]
    fn load(self, values: &[f32], at: usize, parts: usize) -> Strip<S> {
        both!(|i| {
            let at = at + i % parts * self.len;
            if self.len < Self::LANES {
                S::Vector::from_slice(self.simd, &padded(&values[at..at + self.len])[..Self::LANES])
            } else {
                S::Vector::from_slice(self.simd, &values[at..at + Self::LANES])
            }
        })
    }

    #[inline(always)]
    fn add(self, values: &mut [f32], at: usize, addend: S::Vector) {
        if self.len < Self::LANES {
            crate::add_scaled(&mut values[at..at + self.len], 1.0, addend.as_slice());
        } else {
            let values = &mut values[at..at + Self::LANES];
            (S::Vector::from_slice(self.simd, values) + addend).store_slice(values);
        }
    }
}

#[cold]
fn padded(values: &[f32]) -> [f32; 16] {
    std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0))
}

/// Compares `own` with `GROUP` of the others at a time, so that their chains of additions overlap.
#[inline(always)]
pub(crate) fn score<S: Lanes, T: Term, const IS_QUERY: bool, const GROUP: usize>(
    simd: S,
    own: &[f32],
    others: &[f32],
    rows: &[u32],
    scores: &mut [f32],
) {
    let (own_parts, other_parts) =
        if IS_QUERY { (T::QUERY_PARTS, T::VECTOR_PARTS) } else { (T::VECTOR_PARTS, T::QUERY_PARTS) };
    let walk = Walk::new(simd, own.len() / own_parts);
    // Slices of equal length share their bounds checks.
    let (width, own) = (walk.len * other_parts, &own[..walk.len * own_parts]);
    for (rows, scores) in rows.chunks(GROUP).zip(scores.chunks_mut(GROUP)) {
        let group: [_; GROUP] =
            std::array::from_fn(|member| &others[rows[member.min(rows.len() - 1)] as usize * width..][..width]);
        let mut sums = [simd.all(0.0); GROUP];
        for step in 0..walk.steps {
            let (at, mask) = walk.step(step);
            let own = walk.load(own, at, own_parts);
            for (sum, other) in sums.iter_mut().zip(group) {
                let other = walk.load(other, at, other_parts);
                let value = if IS_QUERY { T::value::<S>(own, other) } else { T::value::<S>(other, own) };
                *sum = value.mul_add(mask, *sum);
            }
        }
        for (score, sum) in scores.iter_mut().zip(sums) {
            *score = sum.reduce_sum();
        }
    }
}

#[inline(always)]
pub(crate) fn pull<S: Lanes, T: Term>(
    simd: S,
    (vector, d_vector): WithGradient,
    (queries, d_queries): WithGradient,
    rows: &[u32],
    pulls: &[f32],
) {
    let walk = Walk::new(simd, vector.len() / T::VECTOR_PARTS);
    let [width, dim] = [walk.len * T::QUERY_PARTS, walk.len * T::VECTOR_PARTS];
    let (vector, d_vector) = (&vector[..dim], &mut d_vector[..dim]);
    for (&row, &pull) in rows.iter().zip(pulls) {
        let start = row as usize * width;
        let (query, d_query) = (&queries[start..][..width], &mut d_queries[start..][..width]);
        for step in 0..walk.steps {
            let (at, mask) = walk.step(step);
            let (q, t) = (walk.load(query, at, T::QUERY_PARTS), walk.load(vector, at, T::VECTOR_PARTS));
            let [d_q, d_t] = T::slopes(simd, q, t, mask * pull);
            walk.add(d_query, at, d_q[0]);
            walk.add(d_vector, at, d_t[0]);
            if T::QUERY_PARTS == 2 {
                walk.add(d_query, at + walk.len, d_q[1]);
            }
            if T::VECTOR_PARTS == 2 {
                walk.add(d_vector, at + walk.len, d_t[1]);
            }
        }
    }
}
