//! One trainer for every model that learns, whether links, relations or classes.
//!
//! [`train`] is the whole job in memory. A [`Trainer`] adds files, checkpoints and progress through [`Trainer::run`],
//! and lets a caller take the steps itself with [`Trainer::gradient`] and [`Trainer::apply`].

pub(crate) mod checkpoint;
mod events;
mod links;
mod log;
pub(crate) mod objective;
mod optimizer;
mod report;
mod run;
mod saving;
pub(crate) mod schedule;
mod stepper;
mod table;
pub(crate) mod trainer;
pub(crate) mod validation;
mod workers;

use linkwise_graph::Dataset;

pub use checkpoint::{check_outputs, checkpoint_path};
pub use events::{Control, Ending, Event, Progress, Trained};
pub use links::Start;
pub use saving::Saving;
pub use trainer::Trainer;
pub use validation::Validation;
pub use workers::{Dispatch, Worker};

#[cfg(feature = "clap")]
pub use crate::choices::choice;
pub use crate::hiding::Hiding;
pub use crate::model::Settings;
pub use crate::recipe::{HideRule, LossKind, Optimizer, Pool, Sampling, Share, TaskKind};
use crate::{Model, Result};

/// Trains a model on the data, and returns the weights that did best on validation.
pub fn train(data: &Dataset, settings: &Settings) -> Result<Model> {
    let trainer = Trainer::new(std::slice::from_ref(data), settings, Start::Fresh)?;
    Ok(trainer.run(None, &mut |_| Control::Continue)?.model)
}
