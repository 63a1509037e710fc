//! The end of a layer: `state = own + relu(layer_norm(product + bias))`, over rows of [node, width].
//!
//! `affine` is three padded rows: the product's bias, then the norm's gain and shift.

use fearless_simd::prelude::*;

use crate::aggregate::{Variant, specialise};
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::{Aggregate, Shape};

const EPSILON: f32 = 1e-5;

/// Each row before gain and shift, and the factor that normalised it.
pub struct Normalised<T> {
    /// [node, width]
    pub rows: T,
    /// One per node.
    pub factors: T,
}

/// Normalises `kept.rows`, which holds the product, in place, and writes the new states.
pub(crate) fn forward(shape: &Shape, affine: &[f32], own: &[f32], kept: Normalised<&mut [f32]>, states: &mut [f32]) {
    specialise!(shape, simd, variant => normalise(simd, shape, variant.width, affine, own, kept, states))
}

/// Writes the gradient of the product, and adds to that of `affine`.
pub(crate) fn backward(
    shape: &Shape,
    affine: &[f32],
    kept: Normalised<&[f32]>,
    d_states: &[f32],
    d_product: &mut [f32],
    d_affine: &mut [f32],
) {
    specialise!(shape, simd, variant => {
        differentiate(simd, shape.dim(), variant.width, affine, kept, d_states, d_product, d_affine)
    })
}

#[inline(always)]
fn total<S: Lanes>(strip: Strip<S>) -> f32 {
    (strip[0] + strip[1]).reduce_sum()
}

/// Each step runs over all rows before the next, so that one row's long chain of latencies overlaps the others'.
#[inline(always)]
fn normalise<S: Lanes>(
    simd: S,
    shape: &Shape,
    width: usize,
    affine: &[f32],
    own: &[f32],
    Normalised { rows, factors }: Normalised<&mut [f32]>,
    states: &mut [f32],
) {
    let share = 1.0 / shape.dim() as f32;
    let zero = simd.all(0.0);
    // Slices of known length need no checks in the loops.
    let mask = &shape.mask[..width];
    let affine = &affine[..3 * width];
    let lanes = (0..width / S::STRIP).map(|strip| strip * S::STRIP);
    for (row, mean) in rows.chunks_exact(width).zip(factors.iter_mut()) {
        let mut sum = [zero; 2];
        for lane in lanes.clone() {
            let (value, bias) = (simd.load(row, lane), simd.load(affine, lane));
            sum = both!(|i| sum[i] + (value[i] + bias[i]));
        }
        *mean = total::<S>(sum) * share;
    }
    for (row, moment) in rows.chunks_exact_mut(width).zip(factors.iter_mut()) {
        let mut squares = [zero; 2];
        for lane in lanes.clone() {
            let (value, bias, mask) = (simd.load(row, lane), simd.load(affine, lane), simd.load(mask, lane));
            let centred = both!(|i| (value[i] + bias[i] - *moment) * mask[i]);
            squares = both!(|i| centred[i].mul_add(centred[i], squares[i]));
            simd.store(row, lane, centred);
        }
        *moment = total::<S>(squares) * share;
    }
    for variance in factors.iter_mut() {
        *variance = 1.0 / (*variance + EPSILON).sqrt();
    }
    for (node, &factor) in factors.iter().enumerate() {
        for lane in lanes.clone() {
            let at = node * width + lane;
            let (centred, own) = (simd.load(rows, at), simd.load(own, at));
            let (gain, shift) = (simd.load(affine, width + lane), simd.load(affine, 2 * width + lane));
            let normalised = both!(|i| centred[i] * factor);
            simd.store(rows, at, normalised);
            simd.store(states, at, both!(|i| own[i] + simd.relu(normalised[i].mul_add(gain[i], shift[i]))));
        }
    }
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "it mirrors `normalise`, with a gradient for the rows and the weights")]
fn differentiate<S: Lanes>(
    simd: S,
    dim: usize,
    width: usize,
    affine: &[f32],
    kept: Normalised<&[f32]>,
    d_states: &[f32],
    d_product: &mut [f32],
    d_affine: &mut [f32],
) {
    let share = 1.0 / dim as f32;
    let zero = simd.all(0.0);
    let affine = &affine[..3 * width];
    let d_affine = &mut d_affine[..3 * width];
    let lanes = (0..width / S::STRIP).map(|strip| strip * S::STRIP);
    for (node, &factor) in kept.factors.iter().enumerate() {
        let (mut sum, mut along) = ([zero; 2], [zero; 2]);
        for lane in lanes.clone() {
            let at = node * width + lane;
            let (normalised, d_state) = (simd.load(kept.rows, at), simd.load(d_states, at));
            let (gain, shift) = (simd.load(affine, width + lane), simd.load(affine, 2 * width + lane));
            let passed = both!(|i| normalised[i].mul_add(gain[i], shift[i]).simd_gt(zero).select(d_state[i], zero));
            simd.accumulate(d_affine, width + lane, both!(|i| passed[i] * normalised[i]));
            simd.accumulate(d_affine, 2 * width + lane, passed);
            let d_normalised = both!(|i| passed[i] * gain[i]);
            sum = both!(|i| sum[i] + d_normalised[i]);
            along = both!(|i| d_normalised[i].mul_add(normalised[i], along[i]));
            simd.store(d_product, at, d_normalised);
        }
        let (mean, mean_along) = (total::<S>(sum) * share, total::<S>(along) * share);
        for lane in lanes.clone() {
            let at = node * width + lane;
            let (normalised, d_normalised) = (simd.load(kept.rows, at), simd.load(d_product, at));
            let gradient = both!(|i| (d_normalised[i] - normalised[i].mul_add(mean_along, mean)) * factor);
            simd.store(d_product, at, gradient);
            simd.accumulate(d_affine, lane, gradient);
        }
    }
}
