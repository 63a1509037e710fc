//! A run on disk: its best model, with everything else that the next step depends on.

use std::path::{Path, PathBuf};
use std::time::Duration;

use linkwise_graph::check_output;
use linkwise_graph::message::{message, setting};
use linkwise_kernels::Adam;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::Trainer;
use super::schedule::Position;
use crate::{Error, Model, Result, store};

const TENSORS: [&str; 4] =
    ["checkpoint.weights", "checkpoint.average", "checkpoint.adam.mean", "checkpoint.adam.square"];
/// Only a model with tables has it.
const AVERAGED_AT: &str = "checkpoint.averaged_at";

#[derive(Serialize, Deserialize)]
pub(crate) struct State<S> {
    /// Under the names that users give them, which no release changes.
    pub settings: S,
    pub position: Position,
    /// CRC-32 of what is trained and validated on.
    data: u32,
    /// Whether the run went on to write its model.
    finished: bool,
}

pub(crate) struct Checkpoint<S> {
    pub model: Model,
    pub state: State<S>,
    tensors: [Vec<f32>; 4],
    averaged_at: Vec<f32>,
    path: PathBuf,
}

/// Where the checkpoint of a model file is kept: beside it, with `.checkpoint` added to its name.
pub fn checkpoint_path(model: &Path) -> PathBuf {
    model.with_added_extension("checkpoint")
}

impl<S: DeserializeOwned> Checkpoint<S> {
    /// `check_model` refuses a model of the sort that the caller does not train.
    pub fn read(path: &Path, check_model: impl FnOnce(&Model) -> Result<()>) -> Result<Self> {
        if !path.exists() {
            let problem =
                message!("there is no checkpoint to resume: train without ", setting("resume"), " to start a run");
            return Err(Error::ModelFile { path: path.to_owned(), problem });
        }
        store::read(path, |file| {
            let model = file.model()?;
            if let Err(refusal) = check_model(&model) {
                return Ok(Err(refusal));
            }
            let state = State::deserialize(file.checkpoint())
                .map_err(|error| format!("not a checkpoint that this linkwise can resume ({error})"))?;
            let [a, b, c, d] = TENSORS.map(|name| file.floats(name, &[model.parameters.values().len()]));
            let rows = model.parameters.row_count();
            let averaged_at = if rows > 0 { file.floats(AVERAGED_AT, &[rows])? } else { vec![] };
            Ok(Ok(Self { model, state, tensors: [a?, b?, c?, d?], averaged_at, path: path.to_owned() }))
        })?
    }
}

impl<S> Checkpoint<S> {
    /// The error for a run that is resumed on other data than it was started on.
    pub fn other_data(&self) -> Error {
        let problem = message!(
            "this run was started on other data: resume it on the same files, or start a new run without ",
            setting("resume").on()
        );
        Error::ModelFile { path: self.path.clone(), problem }
    }
}

/// Fails if a run's model file, or a checkpoint beside it, cannot be written or is one of the run's inputs.
pub fn check_outputs<'a>(model: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let inputs: Vec<&Path> = inputs.into_iter().collect();
    check_output(model, inputs.iter().copied())?;
    // One that does not exist is no input. A device or a pipe has nothing beside it.
    let checkpoint = checkpoint_path(model);
    Ok(if checkpoint.exists() { check_output(&checkpoint, inputs) } else { Ok(()) }?)
}

impl Checkpoint<IgnoredAny> {
    /// Moves a file out of a new run's way, unless it is a checkpoint whose work is in a model file or is nothing.
    pub fn set_aside(path: &Path) -> Result<Option<PathBuf>> {
        if !path.exists()
            || Self::read(path, |_| Ok(())).is_ok_and(|old| old.state.finished || old.state.position.step == 0)
        {
            return Ok(None);
        }
        let free = (1..).map(|number: u32| path.with_added_extension(number.to_string())).find(|name| !name.exists());
        let free = free.expect("some number is unused");
        let problem =
            |error| Error::ModelFile { path: path.to_owned(), problem: message!("cannot move it aside: {error}") };
        std::fs::rename(path, &free).map_err(problem)?;
        Ok(Some(free))
    }
}

impl<S: Serialize> Trainer<S> {
    fn fingerprint(&self) -> u32 {
        *self.fingerprint.get_or_init(|| {
            let mut hasher = crc32fast::Hasher::new();
            self.objective.fingerprint(&mut hasher);
            hasher.finalize()
        })
    }

    /// Goes on from a checkpoint of this run, which was written under the `earlier_time_limit`.
    pub(crate) fn restore(&mut self, saved: Checkpoint<S>, earlier_time_limit: Option<Duration>) -> Result<()> {
        if saved.state.data != self.fingerprint() {
            return Err(saved.other_data());
        }
        let Checkpoint { state, tensors, averaged_at, .. } = saved;
        let [weights, average, mean, square] = tensors;
        self.weights = self.weights.with_values(weights);
        self.average = average;
        self.averaged_at = averaged_at;
        self.adam = Adam { mean, square };
        self.position = state.position;
        self.is_resumed = true;
        if self.stepping.limits.max_time != earlier_time_limit {
            self.position.forget_small_sample();
        }
        Ok(())
    }

    /// The best model so far, or the latest if none has been validated.
    pub(super) fn best(&self) -> Model {
        if self.position.best.is_some() { self.model.clone() } else { self.averaged() }
    }

    /// Writes a checkpoint, from which [`Start::Resume`](super::Start::Resume) goes on as if the run had not stopped.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.save_as(path, false)
    }

    pub(super) fn save_as(&self, path: &Path, finished: bool) -> Result<()> {
        let state =
            State { settings: &self.settings, position: self.position.clone(), data: self.fingerprint(), finished };
        let state = serde_json::to_value(state).expect("the state is plain data");
        let tensors: Vec<_> = TENSORS
            .into_iter()
            .zip([self.weights.values(), &self.average, &self.adam.mean, &self.adam.square])
            .chain((!self.averaged_at.is_empty()).then_some((AVERAGED_AT, &self.averaged_at[..])))
            .collect();
        store::write(path, &store::encode(&self.best(), state, &tensors))
    }
}
