//! DRUM's controller. Each chain has a bidirectional LSTM that reads the query once per step, and all share one output
//! layer over the kinds of edge and standing still. Each step builds on the one before.

use linkwise_kernels::add_scaled;

use super::attention::{Attention, Controller, Decision};
use super::lstm::{Lstm, Tape};
use crate::affine::Affine;
use crate::parameters::{Gradient, Init, Layout, Parameters, Span};

const CHAINS: usize = 3;

pub(super) struct Bidirectional {
    queries: Span,
    /// Per chain, the one that runs forward and then the one that runs back.
    lstms: Vec<Lstm>,
    output: Affine,
    kinds: usize,
    dim: usize,
    steps: usize,
}

impl Bidirectional {
    /// What both of a chain's LSTMs say about a step.
    fn joined(&self, tapes: &[Tape], chain: usize, step: usize) -> Vec<f32> {
        [&tapes[2 * chain].outputs[step][..], &tapes[2 * chain + 1].outputs[self.steps - 1 - step]].concat()
    }
}

impl Controller<CHAINS> for Bidirectional {
    fn declare(layout: &mut Layout, kinds: usize, dim: usize, steps: usize) -> Self {
        let queries = layout.add("query.weight", &[kinds, dim], Init::Normal(1.0));
        let lstms = (0..2 * CHAINS).map(|index| Lstm::declare(layout, &format!("lstm.{index}"), dim)).collect();
        Self { queries, lstms, output: Affine::declare(layout, "output", 2 * dim, kinds + 1), kinds, dim, steps }
    }

    fn forward(&self, parameters: &Parameters, query: usize) -> Decision<CHAINS> {
        let inputs = std::iter::repeat_n(&parameters[self.queries][query * self.dim..][..self.dim], self.steps);
        let tapes: Vec<Tape> = self.lstms.iter().map(|lstm| lstm.forward(parameters, inputs.clone())).collect();
        let mut attention = Attention::zeros(self.steps, self.kinds);
        attention.memory.iter_mut().enumerate().for_each(|(latest, shares)| shares[latest] = 1.0);
        for chain in 0..CHAINS {
            for step in 0..self.steps {
                attention.attend(step, chain, &self.output.forward(parameters, &self.joined(&tapes, chain, step)));
            }
        }
        Decision { query, attention, tapes }
    }

    fn backward(
        &self,
        parameters: &Parameters,
        Decision { query, attention, tapes }: &Decision<CHAINS>,
        d_attention: &Attention<CHAINS>,
        gradient: &mut Gradient,
    ) {
        let mut d_outputs = vec![vec![Vec::new(); self.steps]; 2 * CHAINS];
        for chain in 0..CHAINS {
            for step in 0..self.steps {
                let d_logits = attention.d_logits(d_attention, step, chain, self.kinds + 1);
                let mut d_joined = vec![0.0; 2 * self.dim];
                self.output.backward(parameters, &self.joined(tapes, chain, step), &d_logits, &mut d_joined, gradient);
                d_outputs[2 * chain + 1][self.steps - 1 - step] = d_joined.split_off(self.dim);
                d_outputs[2 * chain][step] = d_joined;
            }
        }
        for ((lstm, tape), d_outputs) in self.lstms.iter().zip(tapes).zip(&d_outputs) {
            for d_input in lstm.backward(parameters, tape, d_outputs, gradient) {
                add_scaled(&mut gradient[self.queries][query * self.dim..], 1.0, &d_input);
            }
        }
    }
}
