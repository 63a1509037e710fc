//! A run whose gradients are computed elsewhere, in shares.
//!
//! Each step, the run sends its step number and weights to every [`Worker`]. A worker keeps nothing from one step to
//! the next, so one that is lost can be replaced at any time. The messages are bytes, which mean something only to
//! the same release on the same kind of machine.

use linkwise_graph::Dataset;

use super::{Settings, Share, Trainer};
use crate::model::Device;
use crate::parameters::Gradient;
use crate::{Error, Model, Result};

/// Gives a step's message to the [`Worker`] of each share, and returns their replies in the order of the shares.
pub type Dispatch = Box<dyn FnMut(Vec<u8>) -> Result<Vec<Vec<u8>>> + Send>;

/// Computes shares of another trainer's steps.
pub struct Worker {
    trainer: Trainer,
    gradient: Gradient,
}

fn foreign() -> Error {
    Error::Unsuitable("a worker and its run do not fit: give them the same data and the same release".into())
}

fn take<T: bytemuck::Pod>(bytes: &mut &[u8], count: usize) -> Result<Vec<T>> {
    bytes.split_off(..count * size_of::<T>()).map(bytemuck::pod_collect_to_vec).ok_or_else(foreign)
}

impl Worker {
    /// For the run on this data that has these [settings](Trainer::settings) and this [model](Trainer::averaged).
    pub fn new(device: Device, data: &[Dataset], settings: &Settings, model: Model) -> Result<Self> {
        let trainer = Trainer::following(device, data, settings, model)?;
        Ok(Self { gradient: Gradient::zeros(&trainer.weights), trainer })
    }

    /// The reply to a step's message: a share of the loss and of its gradient.
    pub fn work(&mut self, mut message: &[u8], share: Share) -> Result<Vec<u8>> {
        self.trainer.position.step = take(&mut message, 1)?[0];
        let weights = bytemuck::cast_slice_mut::<f32, u8>(self.trainer.weights.values_mut());
        if weights.len() != message.len() || share.index >= share.of {
            return Err(foreign());
        }
        weights.copy_from_slice(message);
        let loss = self.trainer.gradient(share, &mut self.gradient)?;
        let (rows, row_values) = self.gradient.rows();
        let parts: [&[u8]; 5] = [
            &loss.to_ne_bytes(),
            &(rows.len() as u32).to_ne_bytes(),
            bytemuck::cast_slice(self.gradient.values()),
            bytemuck::cast_slice(rows),
            bytemuck::cast_slice(row_values),
        ];
        Ok(parts.concat())
    }
}

impl Trainer {
    /// Makes [`run`](Self::run) get its gradients from workers. It still applies them, validates and saves.
    pub fn spread_over(&mut self, workers: Dispatch) {
        self.workers = Some(workers);
    }
}

impl<S> Trainer<S> {
    /// Writes the gradient of the next step's whole loss, and returns that loss.
    pub(super) fn whole_gradient(&mut self, gradient: &mut Gradient) -> Result<f32> {
        gradient.clear();
        let Some(workers) = &mut self.workers else {
            let loss = self.objective.gradient(&self.weights, self.position.step, gradient)?;
            return self.check_finite(loss, gradient);
        };
        let message = [&self.position.step.to_ne_bytes(), bytemuck::cast_slice(self.weights.values())].concat();
        let mut loss = 0.0;
        for reply in workers(message)? {
            let reply = &mut &reply[..];
            loss += take::<f32>(reply, 1)?[0];
            let touched = take::<u32>(reply, 1)?[0] as usize;
            let dense = take(reply, gradient.values().len())?;
            linkwise_kernels::add_scaled(gradient.values_mut(), 1.0, &dense);
            gradient.add_rows(&take(reply, touched)?, &mut take(reply, touched * self.weights.row_width())?);
        }
        Ok(loss)
    }
}
