//! Scores between a query and listed rows of a table of vectors, and their gradients.
//!
//! A score does not depend on the row's place in its list, so equal vectors get equal scores, bit for bit.

use crate::Isa;
use crate::isa::dispatch;
use crate::loss::sum_pairs;
use crate::terms::{Absolute, Dot, Modulus, Square, Weighted, pull, score};

/// Added under a Euclidean distance's root, which would otherwise magnify the rounding of a matrix product.
const EUCLIDEAN_FLOOR: f32 = 1e-6;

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
    ($metric:expr, $isa:expr, $function:ident$(::<$($flag:literal),*>)?($($argument:expr),*)) => {
        match $metric {
            Metric::Dot => dispatch!($isa, simd => $function::<_, Dot $($(, $flag)*)?>(simd, $($argument),*)),
            Metric::Euclidean => dispatch!($isa, simd => $function::<_, Square $($(, $flag)*)?>(simd, $($argument),*)),
            Metric::Manhattan => dispatch!($isa, simd => $function::<_, Absolute $($(, $flag)*)?>(simd, $($argument),*)),
            Metric::Moduli => dispatch!($isa, simd => $function::<_, Modulus $($(, $flag)*)?>(simd, $($argument),*)),
            Metric::Weighted => dispatch!($isa, simd => $function::<_, Weighted $($(, $flag)*)?>(simd, $($argument),*)),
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
        with_term!(self, isa, score::<true, 4>(query, vectors, rows, scores));
        self.finish(scores);
    }

    /// Writes the vector's score for each of the listed `queries`, which are usually few.
    pub fn score_vector(self, isa: Isa, vector: &[f32], queries: &[f32], rows: &[u32], scores: &mut [f32]) {
        with_term!(self, isa, score::<false, 2>(vector, queries, rows, scores));
        self.finish(scores);
    }

    fn finish(self, sums: &mut [f32]) {
        if self == Self::Euclidean {
            sums.iter_mut().for_each(|sum| *sum = -(*sum + EUCLIDEAN_FLOOR).sqrt());
        }
    }

    /// Turns the gradients of scores into the pulls that the backward pass takes.
    pub fn to_pulls(self, isa: Isa, scores: &[f32], d_scores: &mut [f32]) {
        if self == Self::Euclidean {
            dispatch!(isa, _simd => for (d_score, score) in d_scores.iter_mut().zip(scores) {
                *d_score /= -score;
            })
        }
    }

    /// The backward pass of [`score_vector`](Self::score_vector). Adds to the gradients of the vector and the queries.
    pub fn pull(self, isa: Isa, vector: WithGradient, queries: WithGradient, rows: &[u32], pulls: &[f32]) {
        with_term!(self, isa, pull(vector, queries, rows, pulls));
    }
}

/// Values, and their gradient.
pub type WithGradient<'a> = (&'a [f32], &'a mut [f32]);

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
