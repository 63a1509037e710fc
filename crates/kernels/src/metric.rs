//! Scores between a query and listed rows of a table of vectors, and their gradients.
//!
//! A score does not depend on the row's place in its list, so equal vectors get equal scores, bit for bit.

use fearless_simd::prelude::*;

use crate::Isa;
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::links::prefetch;
use crate::loss::sum_pairs;

/// Added under a Euclidean distance's root, which would otherwise magnify the rounding of a matrix product.
const EUCLIDEAN_FLOOR: f32 = 1e-6;
/// Added under a modulus's root, so that its gradient at zero is zero.
const MODULUS_FLOOR: f32 = 1e-20;
/// The rows that are scored side by side, so that their cache misses overlap.
const SCORED_TOGETHER: usize = 4;
/// From a table larger than this, rows are fetched ahead.
const CACHED_FLOATS: usize = 1 << 17;
/// The rows whose gradients are summed in registers.
const SUMMED_TOGETHER: usize = 16;

/// How a query `q` is compared with a vector `t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// `Σ q·t`
    Dot,
    /// `−‖q − t‖₂`
    Euclidean,
    /// `−‖q − t‖₁`
    Manhattan,
    /// `−Σ |q − t|` over complex numbers: the real parts come first, then the imaginary ones.
    Moduli,
    /// `−‖q − w·t‖₁`, where the query holds `q` and then `w`.
    Weighted,
}

macro_rules! with_term {
    ($metric:expr, $isa:expr, $function:ident$(::<$flag:literal>)?($($argument:expr),*)) => {
        match $metric {
            Metric::Dot => dispatch!($isa, simd => $function::<_, Dot $(, $flag)?>(simd, $($argument),*)),
            Metric::Euclidean => dispatch!($isa, simd => $function::<_, Square $(, $flag)?>(simd, $($argument),*)),
            Metric::Manhattan => dispatch!($isa, simd => $function::<_, Absolute $(, $flag)?>(simd, $($argument),*)),
            Metric::Moduli => dispatch!($isa, simd => $function::<_, Modulus $(, $flag)?>(simd, $($argument),*)),
            Metric::Weighted => dispatch!($isa, simd => $function::<_, Weighted $(, $flag)?>(simd, $($argument),*)),
        }
    };
}

impl Metric {
    /// The floats in a query that is compared with vectors of `dim`.
    pub fn query_width(self, dim: usize) -> usize {
        if self == Self::Weighted { 2 * dim } else { dim }
    }

    /// Whether many scores at once follow from a matrix product.
    pub fn is_product(self) -> bool {
        matches!(self, Self::Dot | Self::Euclidean)
    }

    /// Writes the query's score for each of the listed `vectors`.
    pub fn score(self, isa: Isa, query: &[f32], vectors: &[f32], rows: &[u32], scores: &mut [f32]) {
        with_term!(self, isa, score(query, vectors, rows, scores));
        if self == Self::Euclidean {
            scores.iter_mut().for_each(|score| *score = -(*score + EUCLIDEAN_FLOOR).sqrt());
        }
    }

    /// Turns the gradients of scores into the pulls that the backward passes take.
    pub fn to_pulls(self, isa: Isa, scores: &[f32], d_scores: &mut [f32]) {
        if self == Self::Euclidean {
            dispatch!(isa, _simd => for (d_score, score) in d_scores.iter_mut().zip(scores) {
                *d_score /= -score;
            })
        }
    }

    /// Adds to a query's gradient the pull of each of the listed `vectors`.
    pub fn pull_query(self, isa: Isa, query: &[f32], vectors: &[f32], pulls: Pulls, d_query: &mut [f32]) {
        with_term!(self, isa, pull::<true>(query, vectors, pulls, d_query));
    }

    /// Adds to a vector's gradient the pull of each of the listed `queries`.
    pub fn pull_vector(self, isa: Isa, vector: &[f32], queries: &[f32], pulls: Pulls, d_vector: &mut [f32]) {
        with_term!(self, isa, pull::<false>(vector, queries, pulls, d_vector));
    }
}

/// Rows, each with the strength that [`Metric::to_pulls`] gave it.
pub type Pulls<'a> = (&'a [u32], &'a [f32]);

/// Turns a query's inner products into Euclidean scores, given its squared length and those of the vectors.
pub fn products_to_euclidean(isa: Isa, square: f32, squares: &[f32], products: &mut [f32]) {
    dispatch!(isa, _simd => for (product, other) in products.iter_mut().zip(squares) {
        let distance = square + other - 2.0 * *product;
        *product = -(if distance < 0.0 { 0.0 } else { distance } + EUCLIDEAN_FLOOR).sqrt();
    })
}

/// Adds each pull to its total, and returns the sum of the pulls.
pub fn tally_pulls(isa: Isa, pulls: &[f32], totals: &mut [f32]) -> f32 {
    crate::add(isa, totals, pulls);
    dispatch!(isa, _simd => sum_pairs(pulls, pulls, |pull, _| pull))
}

/// One lane's part in a score. Queries and vectors are one or two equally long parts, which a strip holds side by side.
trait Term {
    const QUERY_PARTS: usize = 1;
    const VECTOR_PARTS: usize = 1;

    fn value<S: Lanes>(q: Strip<S>, t: Strip<S>) -> S::Vector;

    /// The gradients of `q` and of `t`.
    fn slopes<S: Lanes>(simd: S, q: Strip<S>, t: Strip<S>, pull: S::Vector) -> [Strip<S>; 2];
}

struct Dot;
struct Square;
struct Absolute;
struct Modulus;
struct Weighted;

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

#[inline(always)]
fn score<S: Lanes, T: Term>(simd: S, query: &[f32], vectors: &[f32], rows: &[u32], scores: &mut [f32]) {
    let walk = Walk::new(simd, query.len() / T::QUERY_PARTS);
    let width = walk.len * T::VECTOR_PARTS;
    let groups = rows.chunks(SCORED_TOGETHER).zip(scores.chunks_mut(SCORED_TOGETHER));
    let fetched = if vectors.len() > CACHED_FLOATS { rows } else { &[] };
    for (number, (rows, scores)) in groups.enumerate() {
        for &row in fetched.iter().skip((number + 2) * SCORED_TOGETHER).take(SCORED_TOGETHER) {
            prefetch(vectors.as_ptr().wrapping_add(row as usize * width), 0..width);
        }
        let group: [_; SCORED_TOGETHER] =
            std::array::from_fn(|member| &vectors[rows[member.min(rows.len() - 1)] as usize * width..][..width]);
        let mut sums = [simd.all(0.0); SCORED_TOGETHER];
        for step in 0..walk.steps {
            let (at, mask) = walk.step(step);
            let q = walk.load(query, at, T::QUERY_PARTS);
            for (sum, vector) in sums.iter_mut().zip(group) {
                *sum = T::value::<S>(q, walk.load(vector, at, T::VECTOR_PARTS)).mul_add(mask, *sum);
            }
        }
        for (score, sum) in scores.iter_mut().zip(sums) {
            *score = sum.reduce_sum();
        }
    }
}

#[inline(always)]
fn pull<S: Lanes, T: Term, const ON_QUERY: bool>(
    simd: S,
    own: &[f32],
    others: &[f32],
    (rows, pulls): Pulls,
    d_own: &mut [f32],
) {
    let (own_parts, other_parts) =
        if ON_QUERY { (T::QUERY_PARTS, T::VECTOR_PARTS) } else { (T::VECTOR_PARTS, T::QUERY_PARTS) };
    let walk = Walk::new(simd, own.len() / own_parts);
    let width = walk.len * other_parts;
    for (rows, pulls) in rows.chunks(SUMMED_TOGETHER).zip(pulls.chunks(SUMMED_TOGETHER)) {
        for step in 0..walk.steps {
            let (at, mask) = walk.step(step);
            let (own, mut sum) = (walk.load(own, at, own_parts), [simd.all(0.0); 2]);
            for (&row, &pull) in rows.iter().zip(pulls) {
                let other = walk.load(others, row as usize * width + at, other_parts);
                let (q, t) = if ON_QUERY { (own, other) } else { (other, own) };
                let slope = T::slopes(simd, q, t, simd.all(pull))[usize::from(!ON_QUERY)];
                sum = both!(|i| sum[i] + slope[i]);
            }
            for (part, sum) in sum.into_iter().enumerate().take(own_parts) {
                walk.add(d_own, part * walk.len + at, sum * mask);
            }
        }
    }
}
