//! The optimiser step and the running average of the rows that a batch touches. The other rows cost nothing.

use linkwise_kernels::{AdamStep, Isa, blend};
use rayon::prelude::*;

use super::Trainer;
use crate::parameters::Gradient;

/// The most rows that are updated without offering half to another thread.
const BLOCK: usize = 256;

/// The share of the gap between a row's average and its weights that outlasts the steps from `from` to `to`. These
/// shares multiply up, so a row that has not changed can catch up on many steps at once.
fn kept(averaging: f64, from: f32, to: f32) -> f32 {
    if from == to { 1.0 } else { (from / to).powf(averaging.recip() as f32) }
}

/// A stretch of the rows.
struct Stretch<'a> {
    first: usize,
    /// The weights, Adam's two moments, and the average.
    values: [&'a mut [f32]; 4],
    averaged_at: &'a mut [f32],
}

struct Update {
    isa: Isa,
    adam: AdamStep,
    width: usize,
    averaging: f64,
    steps_before: f32,
}

impl Update {
    fn apply(&self, mut stretch: Stretch, rows: &[u32], gradient: &[f32]) {
        if rows.len() > BLOCK {
            let (rows, gradient) = (rows.split_at(rows.len() / 2), gradient.split_at(rows.len() / 2 * self.width));
            let count = rows.1[0] as usize - stretch.first;
            let values = stretch.values.each_mut().map(|all| all.split_off_mut(..count * self.width).expect("a row"));
            let (averaged_at, later) = stretch.averaged_at.split_at_mut(count);
            let low = Stretch { first: stretch.first, values, averaged_at };
            let high = Stretch { first: stretch.first + count, values: stretch.values, averaged_at: later };
            rayon::join(|| self.apply(low, rows.0, gradient.0), || self.apply(high, rows.1, gradient.1));
            return;
        }
        for (&row, gradient) in rows.iter().zip(gradient.chunks_exact(self.width)) {
            let row = row as usize - stretch.first;
            let [weights, mean, square, average] =
                stretch.values.each_mut().map(|all| &mut all[row * self.width..][..self.width]);
            if self.averaging > 0.0 {
                let since = std::mem::replace(&mut stretch.averaged_at[row], self.steps_before);
                blend(self.isa, average, kept(self.averaging, since, self.steps_before), weights);
            }
            self.adam.apply(self.isa, gradient, weights, mean, square);
        }
    }
}

impl<S> Trainer<S> {
    /// The rows' part in the step that `position` has just counted.
    pub(super) fn apply_rows(&mut self, rate: f32, gradient: &Gradient) {
        let step = self.position.step;
        let dense = gradient.values().len();
        let update = Update {
            isa: self.model.device.isa(),
            adam: AdamStep::new(step, rate, self.stepping.weight_decay as f32),
            width: self.weights.row_width(),
            averaging: self.stepping.averaging,
            steps_before: (step - 1) as f32,
        };
        let values = [self.weights.values_mut(), &mut self.adam.mean, &mut self.adam.square, &mut self.average];
        let stretch =
            Stretch { first: 0, values: values.map(|all| &mut all[dense..]), averaged_at: &mut self.averaged_at };
        let (rows, values) = gradient.rows();
        update.apply(stretch, rows, values);
    }

    /// The running average of the weights, with every row brought up to date.
    pub(super) fn current_average(&self) -> Vec<f32> {
        let mut average = self.average.clone();
        let dense = self.weights.dense_len();
        let width = self.weights.row_width();
        let isa = self.model.device.isa();
        let averaging = self.stepping.averaging;
        let step = self.position.step as f32;
        let rows = average[dense..].par_chunks_mut(width).zip(self.weights.values()[dense..].par_chunks(width));
        rows.zip(&self.averaged_at).for_each(|((average, weights), &since)| {
            blend(isa, average, kept(averaging, since, step), weights);
        });
        average
    }
}
