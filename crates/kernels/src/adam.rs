//! The Adam optimiser, with PyTorch's defaults and decoupled weight decay.

use crate::Isa;
use crate::isa::dispatch;

const BETAS: (f32, f32) = (0.9, 0.999);
const EPSILON: f32 = 1e-8;

/// Adam's state for a flat list of parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Adam {
    /// The running mean of each gradient.
    pub mean: Vec<f32>,
    /// The running mean of its square.
    pub square: Vec<f32>,
}

/// The moments of a parameter that is seldom used decay into denormals, which some CPUs handle very slowly.
#[inline(always)]
pub(crate) fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

impl Adam {
    /// The state before the first step.
    pub fn new(len: usize) -> Self {
        Self { mean: vec![0.0; len], square: vec![0.0; len] }
    }

    /// Takes step number `step`, counted from one.
    pub fn apply(&mut self, step: u64, rate: f32, decay: f32, gradient: &[f32], weights: &mut [f32]) {
        AdamStep::new(step, rate, decay).update(gradient, weights, &mut self.mean, &mut self.square);
    }
}

/// One step of [`Adam`], which can also be applied to only the rows that a batch touched.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    size: f32,
    unbias: f32,
    shrink: f32,
}

impl AdamStep {
    /// Step number `step`, counted from one.
    pub fn new(step: u64, rate: f32, decay: f32) -> Self {
        let correction = |beta: f32| (1.0 - f64::from(beta).powf(step as f64)) as f32;
        let unbias = correction(BETAS.1).sqrt().recip();
        Self { size: rate / correction(BETAS.0), unbias, shrink: 1.0 - rate * decay }
    }

    /// For a device that takes the step itself: the two betas, epsilon, the step's size, the factor on the root of the
    /// square, and that on the weights.
    pub fn coefficients(self) -> [f32; 6] {
        [BETAS.0, BETAS.1, EPSILON, self.size, self.unbias, self.shrink]
    }

    /// Updates a row and its two moments.
    pub fn apply(self, isa: Isa, gradient: &[f32], weights: &mut [f32], mean: &mut [f32], square: &mut [f32]) {
        dispatch!(isa, _simd => self.update(gradient, weights, mean, square))
    }

    #[inline(always)]
    fn update(self, gradient: &[f32], weights: &mut [f32], mean: &mut [f32], square: &mut [f32]) {
        for ((weight, gradient), (mean, square)) in weights.iter_mut().zip(gradient).zip(mean.iter_mut().zip(square)) {
            *mean = flush(BETAS.0 * *mean + (1.0 - BETAS.0) * gradient);
            *square = flush(BETAS.1 * *square + (1.0 - BETAS.1) * gradient * gradient);
            *weight = *weight * self.shrink - self.size * *mean / (square.sqrt() * self.unbias + EPSILON);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_is_always_touched_moves_as_under_dense_adam() {
        for isa in Isa::available() {
            let start: Vec<f32> = (0..37).map(|index| (index as f32).sin()).collect();
            let (mut dense, mut expected) = (Adam::new(start.len()), start.clone());
            let (mut own, mut found) = (Adam::new(start.len()), start);
            for step in 1..=5 {
                let gradient: Vec<f32> = expected.iter().map(|weight| 3.0 * weight * weight).collect();
                dense.apply(step, 0.1, 0.05, &gradient, &mut expected);
                AdamStep::new(step, 0.1, 0.05).apply(isa, &gradient, &mut found, &mut own.mean, &mut own.square);
            }
            assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-6));
        }
    }

    #[test]
    fn five_steps_on_a_sum_of_cubes_match_pytorch() {
        let (mut adam, mut weights) = (Adam::new(3), [1.0, -2.0, 0.5]);
        for step in 1..=5 {
            adam.apply(step, 0.1, 0.05, &weights.map(|weight| 3.0 * weight * weight), &mut weights);
        }
        for (weight, expected) in weights.into_iter().zip([0.501_578_9, -2.447_674, 0.054_097_7]) {
            assert!((weight - expected).abs() < 1e-5, "{weight} is not {expected}");
        }
    }
}
