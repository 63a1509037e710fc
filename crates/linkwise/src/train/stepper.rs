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
    fn new(gpu: Gpu, trainer: &mut Trainer) -> Result<Self> {
        // They hold the graphs on the device too.
        trainer.learners.clear();
        let networks = trainer.tasks.iter().map(|task| GpuNetwork::new(gpu, &trainer.model, &task.graph));
        let networks = networks.collect::<Result<Vec<_>>>()?;
        let network = &networks[0].network;
        let optimiser = Optimiser {
            weights: network.upload(trainer.weights.values())?,
            average: network.upload(&trainer.average)?,
            mean: network.upload(&trainer.adam.mean)?,
            square: network.upload(&trainer.adam.square)?,
        };
        Ok(Self { gradient: network.zeros()?, networks, optimiser, has_moved: false })
    }

    fn gradient(&mut self, trainer: &mut Trainer) -> Result<f32> {
        let (task, batches) = trainer.batches(Share::WHOLE);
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
    pub fn new(trainer: &mut Trainer) -> Result<Self> {
        Ok(match trainer.model.device {
            Device::Cuda(gpu) if trainer.workers.is_none() && trainer.recipe.optimizer == Optimizer::Adam => {
                Self::Gpu(Box::new(Resident::new(gpu, trainer)?))
            }
            _ => Self::Host(Gradient::zeros(&trainer.weights)),
        })
    }

    /// Computes the next step's gradient, and returns its loss.
    pub fn gradient(&mut self, trainer: &mut Trainer) -> Result<f32> {
        match self {
            Self::Host(gradient) => trainer.whole_gradient(gradient),
            Self::Gpu(resident) => resident.gradient(trainer),
        }
    }

    pub fn apply(&mut self, trainer: &mut Trainer) -> Result<()> {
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
    pub fn settle(&mut self, trainer: &mut Trainer) -> Result<()> {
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
