//! One trainer for every model that learns.
//!
//! [`train`] is the whole job in memory. A [`Trainer`] adds files, checkpoints and progress through [`Trainer::run`],
//! and lets a caller take the steps itself with [`Trainer::gradient`] and [`Trainer::apply`].

mod batch;
mod checkpoint;
mod events;
mod fitting;
mod hiding;
mod log;
mod negatives;
mod optimizer;
mod order;
mod origin;
mod recipe;
mod relations;
mod rivals;
mod run;
mod saving;
pub(crate) mod schedule;
mod settings;
mod stepper;
mod strata;
mod table;
mod task;
mod trainer;
mod unused;
mod validation;
mod workers;

use linkwise_graph::Dataset;

pub use checkpoint::checkpoint_path;
pub use events::{Control, Ending, Event, Progress, Trained};
pub use hiding::Hiding;
pub use negatives::Pool;
pub use optimizer::Optimizer;
pub use relations::TaskKind;
pub use saving::Saving;
#[cfg(feature = "clap")]
pub use settings::choice;
pub use settings::{HideRule, LossKind, Settings};
pub use strata::Sampling;
pub use trainer::{Share, Start, Trainer};
pub use validation::Validation;
pub use workers::{Dispatch, Worker};

use crate::{Model, Result};

/// Trains a model on the data, and returns the weights that did best on validation.
pub fn train(data: &Dataset, settings: &Settings) -> Result<Model> {
    let trainer = Trainer::new(std::slice::from_ref(data), settings, Start::Fresh)?;
    Ok(trainer.run(None, &mut |_| Control::Continue)?.model)
}
