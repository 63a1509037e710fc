//! The second half of a step: moving the weights, and their running average.

use linkwise_kernels::{Adam, AdamStep, muon_step};

use super::Trainer;
use crate::parameters::Gradient;
use crate::recipe::Optimizer;

impl<S> Trainer<S> {
    /// Counts a step, and returns its learning rate.
    pub(super) fn count_step(&mut self) -> f32 {
        let rate = self.schedule.rate(self.stepping.learning_rate, &self.position);
        self.position.step += 1;
        rate
    }

    /// For the step just counted: Adam's step for the dense parameters, and how far their average then moves.
    pub(super) fn dense_step(&self, rate: f32) -> (AdamStep, f32) {
        let adam =
            AdamStep::new(self.position.step, rate * self.stepping.dense_pace(), self.stepping.weight_decay as f32);
        (adam, self.position.pull(self.stepping.averaging))
    }

    /// Takes one optimiser step, on the host. Only [`run`](Self::run) keeps the optimiser on a GPU.
    pub fn apply(&mut self, gradient: &Gradient) {
        let rate = self.count_step();
        self.apply_rows(rate, gradient);
        let (_, pull) = self.dense_step(rate);
        let adam_steps: Vec<AdamStep> =
            self.model.parameters.tensors().iter().map(|tensor| self.dense_step(rate * tensor.pace).0).collect();
        let Adam { mean, square } = &mut self.adam;
        let weights = &mut self.weights.values_mut()[..gradient.values().len()];
        let decay = self.stepping.weight_decay as f32;
        let dense =
            self.model.parameters.tensors().iter().filter(|one| one.span.range().end <= gradient.values().len());
        for (tensor, adam) in dense.zip(adam_steps) {
            let (gradient, at) = (&gradient[tensor.span], tensor.span.range());
            let (weights, mean, square) = (&mut weights[at.clone()], &mut mean[at.clone()], &mut square[at]);
            if self.stepping.optimizer == Optimizer::Muon && tensor.is_wide_map() {
                muon_step(rate, decay, tensor.shape[1], gradient, weights, mean);
            } else {
                adam.apply(self.model.device.isa(), gradient, weights, mean, square);
            }
        }
        self.average.iter_mut().zip(weights).for_each(|(mean, weight)| *mean = (1.0 - pull) * *mean + pull * *weight);
    }
}
