//! The Adam optimiser, with PyTorch's defaults and decoupled weight decay.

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
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

impl Adam {
    /// The state before the first step.
    pub fn new(len: usize) -> Self {
        Self { mean: vec![0.0; len], square: vec![0.0; len] }
    }

    /// Takes step number `step`, counted from one.
    pub fn apply(&mut self, step: u64, rate: f32, decay: f32, gradient: &[f32], weights: &mut [f32]) {
        let correction = |beta: f32| (1.0 - f64::from(beta).powf(step as f64)) as f32;
        let (size, unbias, shrink) =
            (rate / correction(BETAS.0), correction(BETAS.1).sqrt().recip(), 1.0 - rate * decay);
        let moments = self.mean.iter_mut().zip(&mut self.square);
        for ((weight, gradient), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
            *mean = flush(BETAS.0 * *mean + (1.0 - BETAS.0) * gradient);
            *square = flush(BETAS.1 * *square + (1.0 - BETAS.1) * gradient * gradient);
            *weight = *weight * shrink - size * *mean / (square.sqrt() * unbias + EPSILON);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
