//! An affine map of a few rows, straight from the parameter store.

use linkwise_kernels::{add_scaled, dot};

use crate::parameters::{Gradient, Layout, Parameters, Span};

/// `output = weight · input + bias`, for each row of the input.
#[derive(Clone, Copy)]
pub(crate) struct Affine {
    weight: Span,
    bias: Span,
    inputs: usize,
}

impl Affine {
    pub fn declare(layout: &mut Layout, prefix: &str, inputs: usize, outputs: usize) -> Self {
        let [weight, bias] = layout.linear(prefix, inputs, outputs);
        Self { weight, bias, inputs }
    }

    pub fn forward(&self, parameters: &Parameters, input: &[f32]) -> Vec<f32> {
        let units = parameters[self.weight].chunks_exact(self.inputs).zip(&parameters[self.bias]);
        input
            .chunks_exact(self.inputs)
            .flat_map(|row| units.clone().map(move |(weights, bias)| dot(weights, row) + bias))
            .collect()
    }

    /// Adds to `d_input` and to the gradients of the weight and the bias.
    pub fn backward(
        &self,
        parameters: &Parameters,
        input: &[f32],
        d_output: &[f32],
        d_input: &mut [f32],
        gradient: &mut Gradient,
    ) {
        let [d_weight, d_bias] = gradient.disjoint([self.weight, self.bias]);
        let rows = input.chunks_exact(self.inputs).zip(d_input.chunks_exact_mut(self.inputs));
        for ((row, d_row), d_output) in rows.zip(d_output.chunks_exact(d_bias.len())) {
            add_scaled(d_bias, 1.0, d_output);
            let units = parameters[self.weight].chunks_exact(self.inputs).zip(d_weight.chunks_exact_mut(self.inputs));
            for ((weights, d_weights), &d_unit) in units.zip(d_output).filter(|(_, d_unit)| **d_unit != 0.0) {
                add_scaled(d_row, d_unit, weights);
                add_scaled(d_weights, d_unit, row);
            }
        }
    }
}
