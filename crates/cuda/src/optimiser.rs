//! Adam and the running average of the weights, on the device.

use linkwise_kernels::AdamStep;

use crate::memory::Span;
use crate::{Result, Values};

#[repr(C)]
struct Finite {
    values: Span<f32>,
    has_failed: Span<u32>,
}

#[repr(C)]
struct Step {
    gradient: Span<f32>,
    state: [Span<f32>; 4],
    coefficients: [f32; 6],
    pull: f32,
}

/// Everything that a training step changes.
pub struct Optimiser {
    /// The weights.
    pub weights: Values,
    /// Their running average.
    pub average: Values,
    /// The running mean of each gradient.
    pub mean: Values,
    /// The running mean of its square.
    pub square: Values,
}

impl Optimiser {
    /// Takes a step, and then moves the average the share `pull` of the way to the new weights.
    pub fn step(&mut self, step: AdamStep, pull: f32, gradient: &Values) -> Result<()> {
        let state = [&self.weights, &self.average, &self.mean, &self.square].map(|values| values.buffer.span);
        assert!(state.iter().all(|values| values.len() == gradient.buffer.span.len()));
        let step = Step { gradient: gradient.buffer.span, state, coefficients: step.coefficients(), pull };
        gradient.layout.gpu.run("a step", |pass| pass.launch("adam_step", step.gradient.len() / 4, &step))
    }
}

impl Values {
    /// Whether none is NaN or infinite.
    pub fn are_finite(&self) -> Result<bool> {
        let has_failed = self.layout.gpu.run("a step", |pass| {
            let (values, has_failed) = (self.buffer.span, pass.take_zeros(1));
            pass.launch("check_finite", values.len() / 4, &Finite { values, has_failed });
            pass.download(has_failed)
        })?;
        Ok(has_failed == Some(vec![0]))
    }
}
