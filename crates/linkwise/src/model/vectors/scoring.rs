//! The scoring functions. Each makes a query from a source's vector `h` and a relation's `r`, and names the metric
//! that compares it with a candidate's `t`. A complex vector holds its real parts and then its imaginary ones.

use linkwise_graph::message::{message, setting};
use linkwise_kernels::{Metric, add_scaled};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::error::check_range;
use crate::{Error, Result};

/// Keeps a complex number of zero from being divided by its modulus.
const TINY: f32 = 1e-20;
/// The signed products of AutoSF, each with its quarter of `h`, of `r` and of `t`.
const AUTOSF_TERMS: [(f32, [usize; 3]); 7] = [
    (1.0, [0, 0, 0]),
    (1.0, [1, 1, 1]),
    (-1.0, [3, 1, 1]),
    (1.0, [2, 0, 2]),
    (1.0, [3, 3, 2]),
    (1.0, [1, 2, 3]),
    (1.0, [2, 2, 3]),
];

/// How a triple's three vectors become its score.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Scoring {
    /// `−‖h + r − t‖`
    Transe,
    /// `Σ h·r·t`
    Distmult,
    /// `Re Σ h·r·conj(t)`
    Complex,
    /// `−‖h·r/|r| − t‖` over complex numbers.
    Rotate,
    /// `−‖h·r − t·r′‖₁` for `h` and `t` of unit length, where `r′` is the inverse relation's vector.
    Pairre,
    /// The bilinear form that AutoSF found for ogbl-wikikg2.
    Autosf,
}

/// How a distance is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Norm {
    /// The sum of absolute values, or of moduli.
    L1,
    /// The Euclidean norm, under which shared negatives are scored by a matrix product.
    L2,
}

type Complex = [f32; 2];

fn get(vector: &[f32], index: usize) -> Complex {
    [vector[index], vector[vector.len() / 2 + index]]
}

fn add(vector: &mut [f32], index: usize, [real, imaginary]: Complex) {
    vector[index] += real;
    vector[vector.len() / 2 + index] += imaginary;
}

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

fn conjugate([real, imaginary]: Complex) -> Complex {
    [real, -imaginary]
}

/// The number of modulus one in the same direction, and the factor that makes it.
fn unit([real, imaginary]: Complex) -> (Complex, f32) {
    let factor = (real * real + imaginary * imaginary + TINY).sqrt().recip();
    ([real * factor, imaginary * factor], factor)
}

/// `sum += sign · left · right`
fn add_products(sum: &mut [f32], sign: f32, left: &[f32], right: &[f32]) {
    sum.iter_mut().zip(left.iter().zip(right)).for_each(|(sum, (left, right))| *sum += sign * left * right);
}

impl Scoring {
    pub(in crate::model) fn is_bilinear(self) -> bool {
        matches!(self, Self::Distmult | Self::Complex | Self::Autosf)
    }

    pub(super) fn has_norm(self) -> bool {
        matches!(self, Self::Transe | Self::Rotate)
    }

    pub(crate) fn check(self, dim: usize) -> Result<()> {
        check_range("dim", dim, 1..=4096)?;
        let parts = match self {
            Self::Complex | Self::Rotate => 2,
            Self::Autosf => 4,
            Self::Transe | Self::Distmult | Self::Pairre => 1,
        };
        if dim.is_multiple_of(parts) {
            return Ok(());
        }
        Err(Error::Settings(message!(
            "{self} cuts a vector in {parts}, so ",
            setting("dim").briefly(),
            " must be a multiple of {parts}, not {dim}"
        )))
    }

    pub(super) fn metric(self, norm: Option<Norm>) -> Result<Metric> {
        Ok(match (self, norm) {
            (Self::Transe | Self::Rotate, Some(Norm::L2)) => Metric::Euclidean,
            (Self::Transe, _) => Metric::Manhattan,
            (Self::Rotate, _) => Metric::Moduli,
            (_, Some(_)) => {
                return Err(Error::Settings(message!(
                    "{self} has no setting ",
                    setting("norm").briefly(),
                    ": leave it out"
                )));
            }
            (Self::Pairre, None) => Metric::Weighted,
            (Self::Distmult | Self::Complex | Self::Autosf, None) => Metric::Dot,
        })
    }

    /// Writes the first `dim` numbers of a query.
    pub(super) fn query(self, h: &[f32], r: &[f32], query: &mut [f32]) {
        let quarter = |number: usize| number * h.len() / 4..(number + 1) * h.len() / 4;
        query.fill(0.0);
        match self {
            Self::Transe => [h, r].into_iter().for_each(|addend| add_scaled(query, 1.0, addend)),
            Self::Distmult | Self::Pairre => add_products(query, 1.0, h, r),
            Self::Complex => (0..h.len() / 2).for_each(|at| add(query, at, times(get(h, at), get(r, at)))),
            Self::Rotate => (0..h.len() / 2).for_each(|at| add(query, at, times(get(h, at), unit(get(r, at)).0))),
            Self::Autosf => {
                for (sign, quarters) in AUTOSF_TERMS {
                    let [of_h, of_r, of_t] = quarters.map(quarter);
                    add_products(&mut query[of_t], sign, &h[of_h], &r[of_r]);
                }
            }
        }
    }

    /// Adds to the gradients of `h` and `r`.
    pub(super) fn query_backward(self, h: &[f32], r: &[f32], d_query: &[f32], d_h: &mut [f32], d_r: &mut [f32]) {
        let quarter = |number: usize| number * h.len() / 4..(number + 1) * h.len() / 4;
        match self {
            Self::Transe => [d_h, d_r].into_iter().for_each(|sum| add_scaled(sum, 1.0, d_query)),
            Self::Distmult | Self::Pairre => {
                add_products(d_h, 1.0, d_query, r);
                add_products(d_r, 1.0, d_query, h);
            }
            Self::Complex => (0..h.len() / 2).for_each(|at| {
                add(d_h, at, times(get(d_query, at), conjugate(get(r, at))));
                add(d_r, at, times(get(d_query, at), conjugate(get(h, at))));
            }),
            Self::Rotate => (0..h.len() / 2).for_each(|at| {
                let ([cos, sin], factor) = unit(get(r, at));
                add(d_h, at, times(get(d_query, at), [cos, -sin]));
                // Only the part along the circle changes the rotation.
                let [d_cos, d_sin] = times(get(d_query, at), conjugate(get(h, at)));
                let along = (d_sin * cos - d_cos * sin) * factor;
                add(d_r, at, [-sin * along, cos * along]);
            }),
            Self::Autosf => {
                for (sign, quarters) in AUTOSF_TERMS {
                    let [of_h, of_r, of_t] = quarters.map(quarter);
                    add_products(&mut d_h[of_h.clone()], sign, &d_query[of_t.clone()], &r[of_r.clone()]);
                    add_products(&mut d_r[of_r], sign, &d_query[of_t], &h[of_h]);
                }
            }
        }
    }

    /// N3 (Lacroix, Usunier and Obozinski, 2018): returns `weight` times the sum of the cubed moduli, and adds its
    /// gradient.
    pub(super) fn n3(self, weight: f32, vector: &[f32], d_vector: &mut [f32]) -> f32 {
        let (real, imaginary) = vector.split_at(vector.len() / 2);
        let mut slopes: Vec<f32> = if self == Self::Complex {
            real.iter().zip(imaginary).map(|(a, b)| (a * a + b * b).sqrt()).collect::<Vec<_>>().repeat(2)
        } else {
            vector.iter().map(|value| value.abs()).collect()
        };
        slopes.iter_mut().zip(vector).for_each(|(slope, value)| *slope *= value);
        add_scaled(d_vector, 3.0 * weight, &slopes);
        weight * linkwise_kernels::dot(&slopes, vector)
    }
}
