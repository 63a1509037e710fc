//! An LSTM over one short sequence.

use linkwise_kernels::sigmoid;

use crate::affine::Affine;
use crate::parameters::{Gradient, Layout, Parameters};

/// One affine map of the input and the previous output gives the input, forget, candidate and output gates.
pub(super) struct Lstm {
    gates: Affine,
    dim: usize,
}

/// What one step keeps for the backward pass.
struct Moment {
    /// The input, and then the previous output.
    joined: Vec<f32>,
    /// After their activations.
    gates: Vec<f32>,
    cell_before: Vec<f32>,
    squashed_cell: Vec<f32>,
}

/// A forward pass.
pub(super) struct Tape {
    pub outputs: Vec<Vec<f32>>,
    moments: Vec<Moment>,
}

impl Lstm {
    pub fn declare(layout: &mut Layout, prefix: &str, dim: usize) -> Self {
        Self { gates: Affine::declare(layout, prefix, 2 * dim, 4 * dim), dim }
    }

    fn gates_of(&self, gates: &[f32], unit: usize) -> [f32; 4] {
        std::array::from_fn(|gate| gates[gate * self.dim + unit])
    }

    pub fn forward<'a>(&self, parameters: &Parameters, inputs: impl Iterator<Item = &'a [f32]>) -> Tape {
        let (mut output, mut cell) = (vec![0.0; self.dim], vec![0.0; self.dim]);
        let mut tape = Tape { outputs: vec![], moments: vec![] };
        for input in inputs {
            let (joined, cell_before) = ([input, &output].concat(), cell.clone());
            let (mut gates, mut squashed_cell) = (self.gates.forward(parameters, &joined), vec![0.0; self.dim]);
            for (gate, values) in gates.chunks_exact_mut(self.dim).enumerate() {
                values.iter_mut().for_each(|value| *value = if gate == 2 { value.tanh() } else { sigmoid(*value) });
            }
            for unit in 0..self.dim {
                let [admit, keep, candidate, emit] = self.gates_of(&gates, unit);
                cell[unit] = keep * cell[unit] + admit * candidate;
                squashed_cell[unit] = cell[unit].tanh();
                output[unit] = emit * squashed_cell[unit];
            }
            tape.outputs.push(output.clone());
            tape.moments.push(Moment { joined, gates, cell_before, squashed_cell });
        }
        tape
    }

    /// Returns the gradient of each step's input.
    pub fn backward(
        &self,
        parameters: &Parameters,
        tape: &Tape,
        d_outputs: &[Vec<f32>],
        gradient: &mut Gradient,
    ) -> Vec<Vec<f32>> {
        let (mut d_carried, mut d_cell) = (vec![0.0; self.dim], vec![0.0; self.dim]);
        let (mut d_gates, mut d_inputs) = (vec![0.0; 4 * self.dim], Vec::new());
        for (moment, d_output) in tape.moments.iter().zip(d_outputs).rev() {
            for unit in 0..self.dim {
                let [admit, keep, candidate, emit] = self.gates_of(&moment.gates, unit);
                let (d_output, squashed) = (d_output[unit] + d_carried[unit], moment.squashed_cell[unit]);
                let d_new_cell = d_cell[unit] + d_output * emit * (1.0 - squashed * squashed);
                d_gates[unit] = d_new_cell * candidate * admit * (1.0 - admit);
                d_gates[self.dim + unit] = d_new_cell * moment.cell_before[unit] * keep * (1.0 - keep);
                d_gates[2 * self.dim + unit] = d_new_cell * admit * (1.0 - candidate * candidate);
                d_gates[3 * self.dim + unit] = d_output * squashed * emit * (1.0 - emit);
                d_cell[unit] = d_new_cell * keep;
            }
            let mut d_joined = vec![0.0; 2 * self.dim];
            self.gates.backward(parameters, &moment.joined, &d_gates, &mut d_joined, gradient);
            d_carried = d_joined.split_off(self.dim);
            d_inputs.push(d_joined);
        }
        d_inputs.reverse();
        d_inputs
    }
}
