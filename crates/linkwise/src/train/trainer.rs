//! The state of a training run, and the first half of each step: its gradient.

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use linkwise_graph::{Dataset, Side};
use linkwise_kernels::Adam;

use super::checkpoint::Checkpoint;
use super::log::Log;
use super::order::{Epoch, steps_per_epoch};
use super::origin::{self, Leak};
use super::recipe::{self, Recipe};
use super::rivals::Rivals;
use super::schedule::{Position, Schedule};
use super::task::{Earlier, Task};
use super::{Dispatch, Saving, Settings, fitting, unused};
use crate::model::nodepiece::gnn::for_start;
use crate::model::{Device, Learner};
use crate::parameters::{Gradient, Parameters};
use crate::{Error, Model, Result};

/// Where a run's weights come from.
pub enum Start<'a> {
    /// Random ones.
    Fresh,
    /// An existing model's. It gets weights for any relation that it lacks. If it lacks none, the result is never worse
    /// on validation than this model. An NBFNet may be given more layers.
    From(Box<Model>),
    /// Those in a checkpoint file, with its optimiser and its place in the data.
    Resume(&'a Path),
}

/// One of several equal parts of each step's questions.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// Which part, counted from zero.
    pub index: usize,
    /// How many parts there are.
    pub of: usize,
}

impl Share {
    /// All of the questions.
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

/// A training run.
pub struct Trainer {
    /// It holds the best weights so far.
    pub(super) model: Model,
    pub(super) weights: Parameters,
    pub(super) average: Vec<f32>,
    /// For each row of the tables, the step up to which `average` covers it. A float, as only ratios matter.
    pub(super) averaged_at: Vec<f32>,
    pub(super) adam: Adam,
    pub(super) position: Position,
    pub(super) settings: Settings,
    pub(super) recipe: Recipe,
    pub(super) schedule: Schedule,
    pub(super) tasks: Vec<Task>,
    /// The model that the run began with, if that was a trained one and had all the relations.
    pub(super) origin: Option<Model>,
    pub(super) is_resumed: bool,
    pub(super) log: Option<Log>,
    pub(super) workers: Option<Dispatch>,
    /// Of the data, once a checkpoint has needed it.
    pub(super) fingerprint: OnceLock<u32>,
    notes: Vec<String>,
    /// What was given and has no effect. The run tells these as it begins.
    pub(super) warnings: Vec<String>,
    pub(super) saving: Saving,
    pub(super) learners: Vec<Box<dyn Learner>>,
    pub(super) epoch: Option<Epoch>,
}

impl Trainer {
    /// Settles the settings, holds out validation triples where a data set has none, and decides what to hide.
    pub fn new(data: &[Dataset], given: &Settings, start: Start) -> Result<Self> {
        Self::on(Device::default(), data, given, start)
    }

    /// Like [`new`](Self::new), computing on the given device.
    pub fn on(device: Device, data: &[Dataset], given: &Settings, start: Start) -> Result<Self> {
        Self::set_up(device, data, given, start, false)
    }

    /// `is_worker` says that the starting model is that of another trainer's run, which has made all decisions.
    pub(super) fn set_up(
        device: Device,
        data: &[Dataset],
        given: &Settings,
        start: Start,
        is_worker: bool,
    ) -> Result<Self> {
        let started = Instant::now();
        let first = data.first().ok_or_else(|| Error::Settings("training needs a data set".into()))?;
        unused::check_finite(given)?;
        let (mut origin, checkpoint) = match start {
            Start::Fresh => (None, None),
            Start::From(model) => {
                (Some(model.on(device).deepened(given.layers.unwrap_or(0), given.seed.unwrap_or(0))?), None)
            }
            Start::Resume(path) => (None, Some(Checkpoint::read(path)?)),
        };
        let (mut settings, reason) = match &checkpoint {
            Some(saved) => (
                recipe::continued(given, &saved.state.settings)?,
                format!("resuming at step {}", saved.state.position.step),
            ),
            None => recipe::complete(&for_start(given, first, origin.as_ref())?, &first.train, origin.as_ref())?,
        };
        let mut recipe = Recipe::new(&settings)?;
        let earlier_model = checkpoint.as_ref().map(|saved| &saved.model).or(origin.as_ref());
        recipe.first_hold_out = earlier_model.is_some_and(|model| model.has_first_hold_out);
        fitting::check(data, &settings, device, checkpoint.is_none() && origin.is_none())?;
        let undirected = settings.undirected == Some(true);
        let earlier = match (&checkpoint, &origin) {
            (Some(saved), _) => Earlier::Settled(&saved.model.history.hiding),
            (_, Some(model)) if is_worker => Earlier::Settled(&model.history.hiding),
            (_, Some(model)) => Earlier::Origin(&model.history.hiding),
            (None, None) => Earlier::Nothing,
        };
        let (mut tasks, mut notes) = Task::for_each(data, &recipe, undirected, earlier)?;
        let mut warnings = Vec::new();
        if let Some(leak) = origin.as_ref().filter(|_| !is_worker).and_then(|origin| Leak::find(origin, &tasks)) {
            warnings.push(leak.warning());
            if leak.spoils_validation {
                (settings.validation_triples, recipe.validation_triples) = (Some(0), 0);
                (tasks, notes) = Task::for_each(data, &recipe, undirected, earlier)?;
            }
        }
        notes.insert(0, reason);
        let grown = origin.as_ref().map(|origin| origin::grow(origin, &tasks[0].graph, recipe.seed, &mut notes));
        let grown = grown.transpose()?.flatten();
        // A model that lacks a relation must not be what is written, so it is no rival in validation.
        origin.take_if(|_| grown.is_some());
        let mut model = match checkpoint.as_ref().map(|saved| &saved.model).or(grown.as_ref()).or(origin.as_ref()) {
            Some(model) => model.clone(),
            None => Model::new(recipe::architecture(&settings)?, &tasks[0].graph, recipe.seed)?,
        };
        if tasks.len() > 1 && model.family().is_tied_to_relations() {
            return Err(Error::Settings(format!(
                "{} trains on one data set; only ultra takes several",
                model.architecture.name()
            )));
        }
        (model.device, model.read_as) = (device, None);
        model.check_storable()?;
        if !is_worker && (checkpoint.is_none() || model.sketches.is_empty()) {
            data.iter().zip(&tasks).for_each(|(data, task)| model.remember(&data.train, &task.examples));
        }
        if checkpoint.is_none() {
            model.history.targets =
                tasks[0].targets.iter().map(|&id| first.train.relations().text(id).to_owned()).collect();
            model.history.hiding = tasks[0].companions.named(&tasks[0].graph);
            model.history.task = recipe.task;
            model.history.validation = None;
        }
        // A model with vectors pays for each rival that it must encode, and others for each query.
        let cost = |task: &Task| task.rivals.as_ref().filter(|_| recipe.model.has_vectors()).map_or(1, Rivals::cost);
        let queries = |task: &Task| Side::BOTH.len() * task.valid.len().min(recipe.validation_triples);
        let validation_queries = tasks.iter().map(|task| cost(task) * queries(task)).sum();
        warnings.extend(unused::notes(given, &settings, validation_queries > 0));
        warnings.extend(data.iter().find_map(|data| model.note_on_weights(&data.train)));
        let mut trainer = Self {
            warnings,
            saving: Saving::default(),
            learners: tasks.iter().map(|task| model.learner(&task.graph)).collect::<Result<_>>()?,
            schedule: Schedule::of(&recipe, steps_per_epoch(&tasks, recipe.batch_size), validation_queries),
            weights: model.parameters.clone(),
            average: model.parameters.values().to_vec(),
            averaged_at: vec![0.0; model.parameters.row_count()],
            adam: Adam::new(model.parameters.values().len()),
            position: Position::default(),
            is_resumed: checkpoint.is_some(),
            fingerprint: OnceLock::new(),
            epoch: None,
            log: None,
            workers: None,
            model,
            settings,
            recipe,
            tasks,
            origin,
            notes,
        };
        checkpoint.map_or(Ok(()), |saved| trainer.restore(saved))?;
        trainer.count_start_up(started.elapsed());
        Ok(trainer)
    }

    /// Counts time that the caller has spent on this run, such as on reading its data, against `max_time`.
    pub fn count_start_up(&mut self, time: Duration) {
        self.schedule.spend(time);
    }

    /// For a program that may have to stop without waiting for [`run`](Self::run).
    pub fn saving(&self) -> Saving {
        self.saving.clone()
    }

    /// Records in the model that it has learned from the data set of this name.
    pub fn credit(&mut self, name: &str) {
        let names = &mut self.model.history.trained_on;
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }

    /// Every setting of the run, the chosen ones included.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What was decided about the data, for the user to read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The weights that the optimiser is moving.
    pub fn weights(&self) -> &Parameters {
        &self.weights
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.position.step
    }

    /// The model with the running average of the weights.
    pub fn averaged(&self) -> Model {
        let mut model = Model { parameters: self.weights.with_values(self.current_average()), ..self.model.clone() };
        model.history.steps = self.position.step;
        model
    }

    /// Writes the gradient of a share of the next step's loss, and returns that part of the loss. The shares' gradients
    /// add up to the whole, because each is computed with the whole step's edges hidden.
    pub fn gradient(&mut self, share: Share, gradient: &mut Gradient) -> Result<f32> {
        let (task, batches) = self.batches(share);
        gradient.clear();
        let losses = batches.iter().map(|batch| self.learners[task].gradient(&self.weights, batch, gradient));
        let loss = losses.sum::<Result<f32>>()?;
        if loss.is_finite() && gradient.is_finite() { Ok(loss) } else { Err(self.position.not_finite()) }
    }
}
