//! Where a run takes its steps. On a GPU under Adam, the weights and the optimiser's state stay there from step to
//! step, and come back only to be validated or saved.

use linkwise_cuda::{Gpu, Optimiser, Values};
use linkwise_kernels::Adam;

use super::{Optimizer, Share, Trainer};
use crate::Result;
use crate::model::{Device, GpuNetwork};
use crate::parameters::Gradient;

pub(super) enum Stepper {
    Host(Gradient),
    Gpu(Box<Resident>),
}

pub(super) struct Resident {
    /// One for each task.
    networks: Vec<GpuNetwork>,
    optimiser: Optimiser,
    gradient: Values,
    /// Whether the trainer's copy is behind.
    has_moved: bool,
}

impl Resident {
    /// None unless the run learns links.
    fn new<S>(gpu: Gpu, trainer: &mut Trainer<S>) -> Result<Option<Self>> {
        let Some(links) = trainer.objective.as_links() else { return Ok(None) };
        let networks = links.hand_over_to(gpu, &trainer.model)?;
        let network = &networks[0].network;
        let optimiser = Optimiser {
            weights: network.upload(trainer.weights.values())?,
            average: network.upload(&trainer.average)?,
            mean: network.upload(&trainer.adam.mean)?,
            square: network.upload(&trainer.adam.square)?,
        };
        Ok(Some(Self { gradient: network.zeros()?, networks, optimiser, has_moved: false }))
    }

    fn gradient<S>(&mut self, trainer: &mut Trainer<S>) -> Result<f32> {
        let links = trainer.objective.as_links().expect("only links are learned on a GPU");
        let (task, batches) = links.batches(trainer.position.step, Share::WHOLE);
        self.gradient.clear()?;
        let losses = batches
            .iter()
            .map(|batch| self.networks[task].gradient(&self.optimiser.weights, batch, &mut self.gradient));
        let loss = losses.sum::<Result<f32>>()?;
        if loss.is_finite() && self.gradient.are_finite()? { Ok(loss) } else { Err(trainer.position.not_finite()) }
    }
}

impl Stepper {
    /// A run that is spread over workers applies their gradients where they arrive, on the host. So does Muon.
    pub fn new<S>(trainer: &mut Trainer<S>) -> Result<Self> {
        if let Device::Cuda(gpu) = trainer.model.device
            && trainer.workers.is_none()
            && trainer.stepping.optimizer == Optimizer::Adam
            && let Some(resident) = Resident::new(gpu, trainer)?
        {
            return Ok(Self::Gpu(Box::new(resident)));
        }
        Ok(Self::Host(Gradient::zeros(&trainer.weights)))
    }

    /// Computes the next step's gradient, and returns its loss.
    pub fn gradient<S>(&mut self, trainer: &mut Trainer<S>) -> Result<f32> {
        match self {
            Self::Host(gradient) => trainer.whole_gradient(gradient),
            Self::Gpu(resident) => resident.gradient(trainer),
        }
    }

    pub fn apply<S>(&mut self, trainer: &mut Trainer<S>) -> Result<()> {
        match self {
            Self::Host(gradient) => trainer.apply(gradient),
            Self::Gpu(resident) => {
                let rate = trainer.count_step();
                let (adam, pull) = trainer.dense_step(rate);
                resident.has_moved = true;
                resident.optimiser.step(adam, pull, &resident.gradient)?;
            }
        }
        Ok(())
    }

    /// Brings the trainer's weights and optimiser up to date. It must come before anything reads them.
    pub fn settle<S>(&mut self, trainer: &mut Trainer<S>) -> Result<()> {
        if let Self::Gpu(resident) = self
            && resident.has_moved
        {
            let Optimiser { weights, average, mean, square } = &resident.optimiser;
            (trainer.weights, trainer.average) = (trainer.weights.with_values(weights.read()?), average.read()?);
            trainer.adam = Adam { mean: mean.read()?, square: square.read()? };
            resident.has_moved = false;
        }
        Ok(())
    }
}
