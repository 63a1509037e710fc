//! One trainer for every model that learns.
//!
//! [`train`] is the whole job in memory. A [`Trainer`] adds files, checkpoints and progress through [`Trainer::run`],
//! and lets a caller take the steps itself with [`Trainer::gradient`] and [`Trainer::apply`].

mod checkpoint;
mod fitting;
mod hiding;
mod log;
mod negatives;
mod order;
mod recipe;
mod relations;
mod rivals;
mod run;
mod schedule;
mod settings;
mod stepper;
mod table;
mod task;
mod trainer;
mod workers;

use linkwise_graph::Dataset;

pub use checkpoint::checkpoint_path;
pub use hiding::Hiding;
pub use negatives::Pool;
pub use relations::TaskKind;
pub use run::{Control, Ending, Event, Progress, Trained};
#[cfg(feature = "clap")]
pub use settings::choice;
pub use settings::{HideRule, LossKind, Settings};
pub use trainer::{Share, Start, Trainer};
pub use workers::{Dispatch, Worker};

use crate::{Model, Result};

/// Trains a model on the data, and returns the weights that did best on validation.
pub fn train(data: &Dataset, settings: &Settings) -> Result<Model> {
    let trainer = Trainer::new(std::slice::from_ref(data), settings, Start::Fresh)?;
    Ok(trainer.run(None, &mut |_| Control::Continue)?.model)
}
