//! The second half of a step: moving the weights, and their running average.

use linkwise_kernels::{Adam, AdamStep, muon_step};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use super::Trainer;
use crate::parameters::Gradient;

/// What turns gradients into steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Optimizer {
    /// Adam, for every weight.
    #[default]
    Adam,
    /// Muon for the layers' matrices, and Adam for the rest.
    Muon,
}

impl Trainer {
    /// Counts a step, and returns its learning rate.
    pub(super) fn count_step(&mut self) -> f32 {
        let rate = self.schedule.rate(self.recipe.learning_rate, &self.position);
        self.position.step += 1;
        rate
    }

    /// For the step just counted: Adam's step for the dense parameters, and how far their average then moves.
    pub(super) fn dense_step(&self, rate: f32) -> (AdamStep, f32) {
        let (step, recipe) = (self.position.step, &self.recipe);
        (
            AdamStep::new(step, rate * recipe.dense_pace(), recipe.weight_decay as f32),
            self.position.pull(recipe.averaging),
        )
    }

    /// Takes one optimiser step, on the host. Only [`run`](Self::run) keeps the optimiser on a GPU.
    pub fn apply(&mut self, gradient: &Gradient) {
        let rate = self.count_step();
        self.apply_rows(rate, gradient);
        let ((adam, pull), Adam { mean, square }) = (self.dense_step(rate), &mut self.adam);
        let (weights, decay) =
            (&mut self.weights.values_mut()[..gradient.values().len()], self.recipe.weight_decay as f32);
        let dense =
            self.model.parameters.tensors().iter().filter(|one| one.span.range().end <= gradient.values().len());
        for tensor in dense {
            let (gradient, at) = (&gradient[tensor.span], tensor.span.range());
            let (weights, mean, square) = (&mut weights[at.clone()], &mut mean[at.clone()], &mut square[at]);
            if self.recipe.optimizer == Optimizer::Muon && tensor.is_wide_map() {
                muon_step(rate, decay, tensor.shape[1], gradient, weights, mean);
            } else {
                adam.apply(self.model.device.isa(), gradient, weights, mean, square);
            }
        }
        self.average.iter_mut().zip(weights).for_each(|(mean, weight)| *mean = (1.0 - pull) * *mean + pull * *weight);
    }
}
