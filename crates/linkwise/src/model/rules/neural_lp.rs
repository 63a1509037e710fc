//! Neural LP's controller. An LSTM reads the query once per step and then an end token. Each output gives attention
//! over the kinds of edge and, by its likeness to the outputs so far, over the states so far.

use linkwise_kernels::{add_scaled, dot};

use super::attention::{Attention, Controller, Decision, softmax, softmax_backward};
use super::lstm::Lstm;
use crate::affine::Affine;
use crate::parameters::{Gradient, Init, Layout, Parameters, Span};

pub(super) struct Recurrent {
    /// A row per kind, and a last one for the end token.
    queries: Span,
    lstm: Lstm,
    output: Affine,
    kinds: usize,
    dim: usize,
    steps: usize,
}

impl Recurrent {
    /// Where each of the LSTM's inputs starts among the query vectors.
    fn inputs(&self, query: usize) -> impl Iterator<Item = usize> {
        std::iter::repeat_n(query * self.dim, self.steps).chain([self.kinds * self.dim])
    }
}

impl Controller<1> for Recurrent {
    fn declare(layout: &mut Layout, kinds: usize, dim: usize, steps: usize) -> Self {
        let queries = layout.add("query.weight", &[kinds + 1, dim], Init::Normal(1.0));
        let lstm = Lstm::declare(layout, "lstm.0", dim);
        Self { queries, lstm, output: Affine::declare(layout, "output", dim, kinds), kinds, dim, steps }
    }

    fn forward(&self, parameters: &Parameters, query: usize) -> Decision<1> {
        let inputs = self.inputs(query).map(|start| &parameters[self.queries][start..][..self.dim]);
        let (tape, mut attention) = (self.lstm.forward(parameters, inputs), Attention::zeros(self.steps, self.kinds));
        for (step, output) in tape.outputs.iter().enumerate() {
            let likeness: Vec<f32> = tape.outputs[..=step].iter().map(|earlier| dot(output, earlier)).collect();
            attention.memory[step] = softmax(&likeness);
            if step < self.steps {
                attention.attend(step, 0, &self.output.forward(parameters, output));
            }
        }
        Decision { query, attention, tapes: vec![tape] }
    }

    fn backward(
        &self,
        parameters: &Parameters,
        Decision { query, attention, tapes }: &Decision<1>,
        d_attention: &Attention<1>,
        gradient: &mut Gradient,
    ) {
        let (outputs, mut d_outputs) = (&tapes[0].outputs, vec![vec![0.0; self.dim]; self.steps + 1]);
        for (step, output) in outputs.iter().enumerate() {
            let d_likeness = softmax_backward(&attention.memory[step], &d_attention.memory[step]);
            for (earlier, d_likeness) in d_likeness.into_iter().enumerate() {
                add_scaled(&mut d_outputs[step], d_likeness, &outputs[earlier]);
                add_scaled(&mut d_outputs[earlier], d_likeness, output);
            }
            if step < self.steps {
                let d_logits = attention.d_logits(d_attention, step, 0, self.kinds);
                self.output.backward(parameters, output, &d_logits, &mut d_outputs[step], gradient);
            }
        }
        let d_inputs = self.lstm.backward(parameters, &tapes[0], &d_outputs, gradient);
        for (start, d_input) in self.inputs(*query).zip(d_inputs) {
            add_scaled(&mut gradient[self.queries][start..], 1.0, &d_input);
        }
    }
}
