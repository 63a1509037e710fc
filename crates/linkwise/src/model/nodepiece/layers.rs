//! The layers that encoders are made of, over many rows at once. Each backward pass adds to `d_own`, the stretch of a
//! gradient that holds the layer's two tensors.

use std::ops::Range;

use linkwise_kernels::{Matrix, add_scaled, dot};

use crate::parameters::{Init, Layout, Parameters, Span};

const NORM_EPSILON: f32 = 1e-5;

/// A NaN survives, and is reported instead of becoming zero.
pub(crate) fn relu(values: &mut [f32]) {
    values.iter_mut().for_each(|value| *value = if *value < 0.0 { 0.0 } else { *value });
}

/// The backward pass of dropout and a ReLU, from their output: a value that is zero passes nothing back.
pub(crate) fn relu_backward(output: &[f32], dropout_rate: f32, gradient: &mut [f32]) {
    let gain = (1.0 - dropout_rate).recip();
    gradient.iter_mut().zip(output).for_each(|(slope, &value)| *slope = if value > 0.0 { *slope * gain } else { 0.0 });
}

/// `output = input · weightᵀ + bias`
#[derive(Clone, Copy)]
pub(crate) struct Linear {
    weight: Span,
    bias: Span,
    pub inputs: usize,
    pub outputs: usize,
}

impl Linear {
    pub fn declare(layout: &mut Layout, prefix: &str, inputs: usize, outputs: usize) -> Self {
        let [weight, bias] = layout.linear(prefix, inputs, outputs);
        Self { weight, bias, inputs, outputs }
    }

    /// For a map that is added to something which works without it.
    pub fn declare_as_zeros(layout: &mut Layout, prefix: &str, inputs: usize, outputs: usize) -> Self {
        let weight = layout.add(format!("{prefix}.weight"), &[outputs, inputs], Init::Constant(0.0));
        let bias = layout.add(format!("{prefix}.bias"), &[outputs], Init::Constant(0.0));
        Self { weight, bias, inputs, outputs }
    }

    pub fn own(&self) -> Range<usize> {
        self.weight.range().start..self.bias.range().end
    }

    pub fn forward(&self, parameters: &Parameters, input: &[f32]) -> Vec<f32> {
        let mut output = parameters[self.bias].repeat(input.len() / self.inputs);
        let weight = Matrix::new(&parameters[self.weight], self.inputs);
        Matrix::new(input, self.inputs).add_times(weight.transposed(), &mut output);
        output
    }

    /// The part of [`backward`](Self::backward) that an input which is not learned needs.
    pub fn add_own_gradient(&self, input: &[f32], d_output: &[f32], d_own: &mut [f32]) {
        let (d_weight, d_bias) = d_own.split_at_mut(self.inputs * self.outputs);
        d_output.chunks_exact(self.outputs).for_each(|row| add_scaled(d_bias, 1.0, row));
        Matrix::new(d_output, self.outputs).transposed().add_times(Matrix::new(input, self.inputs), d_weight);
    }

    /// Returns the gradient of the input.
    pub fn backward(&self, parameters: &Parameters, input: &[f32], d_output: &[f32], d_own: &mut [f32]) -> Vec<f32> {
        self.add_own_gradient(input, d_output, d_own);
        let mut d_input = vec![0.0; input.len()];
        Matrix::new(d_output, self.outputs).times(Matrix::new(&parameters[self.weight], self.inputs), &mut d_input);
        d_input
    }
}

#[derive(Clone, Copy)]
pub(super) struct LayerNorm {
    gain: Span,
    shift: Span,
    dim: usize,
}

/// Each row before gain and shift, and the factor that normalised it.
pub(super) struct Normalised {
    rows: Vec<f32>,
    factors: Vec<f32>,
}

impl LayerNorm {
    pub fn declare(layout: &mut Layout, prefix: &str, dim: usize) -> Self {
        let gain = layout.add(format!("{prefix}.weight"), &[dim], Init::Constant(1.0));
        Self { gain, shift: layout.add(format!("{prefix}.bias"), &[dim], Init::Constant(0.0)), dim }
    }

    pub fn own(&self) -> Range<usize> {
        self.gain.range().start..self.shift.range().end
    }

    pub fn forward(&self, parameters: &Parameters, mut rows: Vec<f32>) -> (Vec<f32>, Normalised) {
        let (mut output, mut factors) = (Vec::with_capacity(rows.len()), Vec::new());
        for row in rows.chunks_exact_mut(self.dim) {
            let mean = row.iter().sum::<f32>() / self.dim as f32;
            row.iter_mut().for_each(|value| *value -= mean);
            let factor = (dot(row, row) / self.dim as f32 + NORM_EPSILON).sqrt().recip();
            row.iter_mut().for_each(|value| *value *= factor);
            let affine = parameters[self.gain].iter().zip(&parameters[self.shift]);
            output.extend(row.iter().zip(affine).map(|(value, (gain, shift))| value * gain + shift));
            factors.push(factor);
        }
        (output, Normalised { rows, factors })
    }

    /// Turns the gradient of the output into that of the input.
    pub fn backward(&self, parameters: &Parameters, kept: &Normalised, gradient: &mut [f32], d_own: &mut [f32]) {
        let (d_gain, d_shift) = d_own.split_at_mut(self.dim);
        let rows = gradient.chunks_exact_mut(self.dim).zip(kept.rows.chunks_exact(self.dim));
        for ((slopes, row), factor) in rows.zip(&kept.factors) {
            add_scaled(d_shift, 1.0, slopes);
            d_gain.iter_mut().zip(slopes.iter().zip(row)).for_each(|(sum, (slope, value))| *sum += slope * value);
            slopes.iter_mut().zip(&parameters[self.gain]).for_each(|(slope, gain)| *slope *= gain);
            let [mean, along] = [slopes.iter().sum(), dot(slopes, row)].map(|sum: f32| sum / self.dim as f32);
            slopes.iter_mut().zip(row).for_each(|(slope, value)| *slope = (*slope - mean - value * along) * factor);
        }
    }
}
