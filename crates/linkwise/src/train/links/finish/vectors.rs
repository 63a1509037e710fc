//! Training a blend's member with vectors, in runs of its own.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use linkwise_graph::Dataset;
use linkwise_graph::message::message;

use crate::model::Device;
use crate::model::blend::VectorPlan;
use crate::train::links::task::Task;
use crate::train::objective::Finishing;
use crate::train::{Control, Event, Start, Trainer};
use crate::{Error, Model, Result, Settings};

/// A time limit must be above zero.
const SHORTEST_RUN: Duration = Duration::from_millis(1);

/// Where each of the vectors' runs is kept, beside the main checkpoint, until the blend is written.
pub(in crate::train) fn vectors_checkpoints(main: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number: u32| main.with_added_extension(format!("vectors-{number}")))
}

/// The best of the plan's runs, which may take `seconds` together.
pub(super) fn train_vectors(
    plan: &VectorPlan,
    task: &Task,
    seconds: Option<f64>,
    finishing: &mut Finishing,
) -> Result<Option<Model>> {
    let started = Instant::now();
    let mut checkpoints = finishing.checkpoint.into_iter().flat_map(vectors_checkpoints);
    let mut trained = Vec::new();
    for (done, settings) in plan.runs.iter().enumerate() {
        let left = seconds.map(|seconds| Duration::from_secs_f64(seconds).saturating_sub(started.elapsed()));
        let max_time = left.map(|left| (left / (plan.runs.len() - done) as u32).max(SHORTEST_RUN));
        let work = format!("training vectors, run {} of {}", done + 1, plan.runs.len());
        trained.extend(run(Settings { max_time, ..settings.clone() }, task, checkpoints.next(), &work, finishing)?);
    }
    Ok(best_on_validation(trained))
}

pub(super) fn best_on_validation(models: impl IntoIterator<Item = Model>) -> Option<Model> {
    let result = |model: &Model| model.history.validation.as_ref().map_or(0.0, |&(_, result)| result);
    models.into_iter().max_by(|a, b| result(a).total_cmp(&result(b)))
}

/// None if there is no memory for it, or its loss does not stay finite. The blend then does without.
fn run(
    settings: Settings,
    task: &Task,
    checkpoint: Option<PathBuf>,
    work: &str,
    finishing: &mut Finishing,
) -> Result<Option<Model>> {
    let data = [Dataset::new(task.graph.clone(), task.valid.clone(), Vec::new())];
    let set_up = |start| Trainer::on(Device::default(), &data, &settings, start);
    let resumed =
        checkpoint.as_deref().filter(|_| finishing.is_resumed).and_then(|path| set_up(Start::Resume(path)).ok());
    let trained = resumed.map_or_else(|| set_up(Start::Fresh), Ok).and_then(|trainer| {
        trainer.run_as_member(checkpoint.clone(), finishing.saving.clone(), &mut |event| match event {
            Event::Stepped(at) | Event::Validating(at) => {
                let asked = finishing.report(&format!("{work}: epoch {:.2}", at.epoch));
                if asked == Control::Interrupt { Control::Interrupt } else { Control::Continue }
            }
            _ => Control::Continue,
        })
    });
    match trained {
        Ok(model) => Ok(Some(model)),
        Err(error @ (Error::NotFinite(_) | Error::Data(linkwise_graph::Error::Memory(_)))) => {
            (finishing.observer)(Event::Note(&message!("a run of the blend's vectors is left out: ", error.message())));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
