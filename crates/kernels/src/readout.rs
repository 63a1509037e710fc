//! The scoring network: `score = out · relu(W · [features, query] + bias) + out_bias`.
//!
//! Features are [candidate, read layers × width]. The query's share of the product is the same for every candidate,
//! so it is computed once. The backward pass computes the hidden layer again.

use fearless_simd::prelude::*;

use crate::isa::{Lanes, both, dispatch};
use crate::matmul::{add_product, add_transposed_product, product, transpose};
use crate::{Floats, Shape, add_scaled};

const BLOCK: usize = 48;

/// The readout's parameters, or their gradients, in PyTorch's layout.
pub struct ReadoutTensors<T> {
    /// [hidden, hidden], where hidden is (read layers + 1) × dim.
    pub weight: T,
    /// One per hidden unit.
    pub bias: T,
    /// One per hidden unit.
    pub out: T,
    /// A single number.
    pub out_bias: T,
}

/// The gradient of a [`Readout`], laid out like its weights.
#[derive(Default)]
pub struct ReadoutGradient(Packed);

#[derive(Default)]
struct Packed {
    /// [input, hidden]: the features' rows, then the query's.
    weights: Floats,
    bias: Floats,
    out: Floats,
    out_bias: f32,
}

/// The readout's weights, laid out for its kernels.
#[derive(Default)]
pub struct Readout {
    packed: Packed,
    /// The features' matrix and the query's, each transposed.
    transposed: Floats,
}

/// One thread's working memory for a [`Readout`].
#[derive(Default)]
pub struct ReadoutScratch {
    offset: Floats,
    d_offset: Floats,
    hidden: Floats,
}

/// Calls `visit` with each weight's index in PyTorch's layout and in the kernels'.
fn for_each_weight(shape: &Shape, hidden: usize, padded: usize, mut visit: impl FnMut(usize, usize)) {
    for input in 0..hidden {
        let row = shape.position(input) * padded;
        (0..hidden).for_each(|unit| visit(unit * hidden + input, row + unit));
    }
}

impl Readout {
    /// Takes new weights.
    pub fn load(&mut self, shape: &Shape, tensors: ReadoutTensors<&[f32]>) {
        let hidden = tensors.bias.len();
        let padded = hidden.next_multiple_of(shape.isa.strip());
        let weights = self.packed.weights.reset(hidden / shape.dim() * shape.width() * padded);
        for_each_weight(shape, hidden, padded, |plain, packed| weights[packed] = tensors.weight[plain]);
        let split = weights.len() - shape.width() * padded;
        let transposed = self.transposed.reuse(weights.len());
        transpose(&weights[..split], padded, &mut transposed[..split]);
        transpose(&weights[split..], padded, &mut transposed[split..]);
        self.packed.bias.reset(padded)[..hidden].copy_from_slice(tensors.bias);
        self.packed.out.reset(padded)[..hidden].copy_from_slice(tensors.out);
        self.packed.out_bias = tensors.out_bias[0];
    }

    /// The floats in one candidate's features.
    pub fn feature_width(&self, shape: &Shape) -> usize {
        self.packed.weights.len() / self.packed.bias.len() - shape.width()
    }

    /// The features' weights, after writing the bias plus the query's share to `offset`.
    fn start(&self, shape: &Shape, query: &[f32], offset: &mut Floats) -> &[f32] {
        let Packed { weights, bias, .. } = &self.packed;
        let (feature_weights, query_weights) = weights.split_at(self.feature_width(shape) * bias.len());
        offset.reuse(bias.len()).copy_from_slice(bias);
        add_product(shape.isa, query, query_weights, bias.len(), offset);
        feature_weights
    }

    /// Scores each row of features.
    pub fn forward(
        &self,
        shape: &Shape,
        query: &[f32],
        features: &[f32],
        scores: &mut [f32],
        scratch: &mut ReadoutScratch,
    ) {
        let (weights, padded) = (self.start(shape, query, &mut scratch.offset), self.packed.bias.len());
        for (features, scores) in features.chunks(BLOCK * self.feature_width(shape)).zip(scores.chunks_mut(BLOCK)) {
            let hidden = scratch.hidden.reuse(scores.len() * padded);
            product(shape.isa, features, weights, padded, hidden);
            dispatch!(shape.isa, simd => activate(simd, &self.packed, &scratch.offset, hidden, scores));
        }
    }

    /// Replaces the features with their gradient, and adds to the gradients of the query and the weights.
    #[expect(clippy::too_many_arguments, reason = "it mirrors `forward`, with a gradient for query and weights")]
    pub fn backward(
        &self,
        shape: &Shape,
        query: &[f32],
        features: &mut [f32],
        d_scores: &[f32],
        d_query: &mut [f32],
        ReadoutGradient(gradient): &mut ReadoutGradient,
        scratch: &mut ReadoutScratch,
    ) {
        let (isa, padded, feature_width) = (shape.isa, self.packed.bias.len(), self.feature_width(shape));
        let weights = self.start(shape, query, &mut scratch.offset);
        let (transposed, query_transposed) = self.transposed.split_at(weights.len());
        let (d_weights, d_query_weights) = gradient.weights.split_at_mut(weights.len());
        let d_offset = scratch.d_offset.reset(padded);
        for (features, d_scores) in features.chunks_mut(BLOCK * feature_width).zip(d_scores.chunks(BLOCK)) {
            let hidden = scratch.hidden.reuse(d_scores.len() * padded);
            product(isa, features, weights, padded, hidden);
            let (offset, d_out) = (&*scratch.offset, &mut *gradient.out);
            dispatch!(isa, simd => deactivate(simd, &self.packed.out, offset, hidden, d_scores, d_offset, d_out));
            add_transposed_product(isa, features, hidden, padded, d_weights);
            product(isa, hidden, transposed, feature_width, features);
        }
        gradient.out_bias += d_scores.iter().sum::<f32>();
        add_scaled(&mut gradient.bias, 1.0, d_offset);
        add_transposed_product(isa, query, d_offset, padded, d_query_weights);
        add_product(isa, d_offset, query_transposed, shape.width(), d_query);
    }
}

#[inline(always)]
fn activate<S: Lanes>(simd: S, packed: &Packed, offset: &[f32], hidden: &[f32], scores: &mut [f32]) {
    let (zero, out) = (simd.all(0.0), &*packed.out);
    for (row, score) in hidden.chunks_exact(out.len()).zip(scores) {
        let mut sum = [zero; 2];
        for lane in (0..out.len() / S::STRIP).map(|strip| strip * S::STRIP) {
            let (value, offset, out) = (simd.load(row, lane), simd.load(offset, lane), simd.load(out, lane));
            sum = both!(|i| simd.relu(value[i] + offset[i]).mul_add(out[i], sum[i]));
        }
        *score = (sum[0] + sum[1]).reduce_sum() + packed.out_bias;
    }
}

/// Replaces the hidden rows with their gradient.
#[inline(always)]
fn deactivate<S: Lanes>(
    simd: S,
    out: &[f32],
    offset: &[f32],
    hidden: &mut [f32],
    d_scores: &[f32],
    d_offset: &mut [f32],
    d_out: &mut [f32],
) {
    let zero = simd.all(0.0);
    for (row, &d_score) in hidden.chunks_exact_mut(out.len()).zip(d_scores) {
        for lane in (0..out.len() / S::STRIP).map(|strip| strip * S::STRIP) {
            let (value, offset, out) = (simd.load(row, lane), simd.load(offset, lane), simd.load(out, lane));
            let active = both!(|i| simd.relu(value[i] + offset[i]));
            let gradient = both!(|i| active[i].simd_gt(zero).select(out[i] * d_score, zero));
            simd.accumulate(d_out, lane, both!(|i| active[i] * d_score));
            simd.accumulate(d_offset, lane, gradient);
            simd.store(row, lane, gradient);
        }
    }
}

impl ReadoutGradient {
    /// Makes this a zero gradient of `readout`.
    pub fn reset(&mut self, readout: &Readout) {
        self.0.weights.reset(readout.packed.weights.len());
        self.0.bias.reset(readout.packed.bias.len());
        self.0.out.reset(readout.packed.out.len());
        self.0.out_bias = 0.0;
    }

    /// Adds the gradient to tensors in PyTorch's layout.
    pub fn add_to(&self, shape: &Shape, tensors: ReadoutTensors<&mut [f32]>) {
        let Packed { weights, bias, out, out_bias } = &self.0;
        let (hidden, weights) = (tensors.bias.len(), &**weights);
        for_each_weight(shape, hidden, bias.len(), |plain, packed| tensors.weight[plain] += weights[packed]);
        add_scaled(tensors.bias, 1.0, bias);
        add_scaled(tensors.out, 1.0, out);
        tensors.out_bias[0] += out_bias;
    }
}
