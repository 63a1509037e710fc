//! Training a blend's members with vectors and with text, in runs of their own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use linkwise_graph::Dataset;
use linkwise_graph::message::message;

use crate::model::blend::{MOST_VECTOR_RUNS, MemberPlan, Role};
use crate::model::content::Content;
use crate::train::links::task::Task;
use crate::train::objective::Finishing;
use crate::train::{Control, Event, Start, Trainer};
use crate::{Error, Model, Result, Settings};

/// A time limit must be above zero.
const SHORTEST_RUN: Duration = Duration::from_millis(1);

fn checkpoint_of(main: &Path, role: Role, run: usize) -> PathBuf {
    main.with_added_extension(format!("{}-{}", role.name(), run + 1))
}

/// Where the members' runs are kept, beside the main checkpoint, until the blend is written.
pub(in crate::train) fn member_checkpoints(main: &Path) -> impl Iterator<Item = PathBuf> {
    let of_vectors = (0..MOST_VECTOR_RUNS).map(|run| checkpoint_of(main, Role::Vectors, run));
    of_vectors.chain([checkpoint_of(main, Role::Text, 0)])
}

/// What a member is trained on.
#[derive(Clone, Copy)]
pub(super) struct Material<'a> {
    pub role: Role,
    pub task: &'a Task,
    pub content: Option<&'a Arc<Content>>,
}

/// The best of the plan's runs, which may take `seconds` together.
pub(super) fn train_member(
    plan: &MemberPlan,
    material: Material,
    seconds: Option<f64>,
    finishing: &mut Finishing,
) -> Result<Option<Model>> {
    let started = Instant::now();
    let mut trained = Vec::new();
    for (done, settings) in plan.runs.iter().enumerate() {
        let left = seconds.map(|seconds| Duration::from_secs_f64(seconds).saturating_sub(started.elapsed()));
        let max_time = left.map(|left| (left / (plan.runs.len() - done) as u32).max(SHORTEST_RUN));
        let work = format!("training {}, run {} of {}", material.role.name(), done + 1, plan.runs.len());
        let checkpoint = finishing.checkpoint.map(|main| checkpoint_of(main, material.role, done));
        trained.extend(run(Settings { max_time, ..settings.clone() }, material, checkpoint, &work, finishing)?);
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
    Material { role, task, content }: Material,
    checkpoint: Option<PathBuf>,
    work: &str,
    finishing: &mut Finishing,
) -> Result<Option<Model>> {
    let data = [Dataset::new(task.graph.clone(), task.valid.clone(), Vec::new())];
    let set_up = |start| Trainer::for_member(&data, &settings, start, content);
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
            let role = role.name();
            (finishing.observer)(Event::Note(&message!("a run of the blend's {role} is left out: ", error.message())));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
