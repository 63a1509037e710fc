//! The state of a training run, whatever it learns.

use std::sync::OnceLock;
use std::time::Duration;

use linkwise_graph::message::Message;
use linkwise_kernels::Adam;

use super::log::Log;
use super::objective::Objective;
use super::schedule::{Position, Schedule};
use super::{Dispatch, Saving};
use crate::parameters::{Gradient, Parameters};
use crate::recipe::Stepping;
use crate::{Model, Result, Settings};

/// For the weights, their average, the best ones, those under validation, Adam's two tables and a checkpoint of five.
pub(crate) const TRAINING_BYTES_PER_PARAMETER: f64 = 11.0 * 4.0;

/// A training run: of a link model, or with [`ClassifierSettings`](crate::classify::ClassifierSettings) of a classifier.
pub struct Trainer<S = Settings> {
    /// It holds the best weights so far.
    pub(super) model: Model,
    pub(super) weights: Parameters,
    pub(super) average: Vec<f32>,
    /// For each row of the tables, the step up to which `average` covers it. A float, as only ratios matter.
    pub(super) averaged_at: Vec<f32>,
    pub(super) adam: Adam,
    pub(super) position: Position,
    /// They are only shown and stored. What the run follows is `stepping`, `schedule` and `objective`.
    pub(super) settings: S,
    pub(super) stepping: Stepping,
    pub(super) schedule: Schedule,
    pub(super) objective: Box<dyn Objective>,
    pub(super) origin: Option<Model>,
    pub(super) is_resumed: bool,
    pub(super) log: Option<Log>,
    pub(super) workers: Option<Dispatch>,
    /// Of the data, once a checkpoint has needed it.
    pub(super) fingerprint: OnceLock<u32>,
    decisions: Decisions,
    pub(super) opening_notes: Vec<Message>,
    pub(super) saving: Saving,
}

/// What was decided in setting a run up, in words.
#[derive(Default)]
pub(crate) struct Decisions {
    /// For every user.
    pub notes: Vec<Message>,
    /// For those who ask.
    pub details: Vec<Message>,
}

/// What a run begins with.
pub(crate) struct Beginning<S> {
    pub model: Model,
    pub settings: S,
    pub stepping: Stepping,
    pub schedule: Schedule,
    pub objective: Box<dyn Objective>,
    /// A trained model that the result must be no worse than.
    pub origin: Option<Model>,
    pub decisions: Decisions,
    /// What the run tells its observer as it begins.
    pub opening_notes: Vec<Message>,
}

impl<S> Trainer<S> {
    pub(crate) fn begin(beginning: Beginning<S>) -> Self {
        let Beginning { model, settings, stepping, schedule, objective, origin, decisions, opening_notes } = beginning;
        Self {
            weights: model.parameters.clone(),
            average: model.parameters.values().to_vec(),
            averaged_at: vec![0.0; model.parameters.row_count()],
            adam: Adam::new(model.parameters.values().len()),
            model: Model { read_as: None, ..model },
            position: Position::default(),
            is_resumed: false,
            log: None,
            workers: None,
            fingerprint: OnceLock::new(),
            saving: Saving::default(),
            settings,
            stepping,
            schedule,
            objective,
            origin,
            decisions,
            opening_notes,
        }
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
    pub fn settings(&self) -> &S {
        &self.settings
    }

    /// What was decided about the data, for the user to read.
    pub fn notes(&self) -> &[Message] {
        &self.decisions.notes
    }

    /// Why the settings were chosen, and what training hides. Few users need these, and the log has them too.
    pub fn details(&self) -> &[Message] {
        &self.decisions.details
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

    /// Passes the next step's loss on, unless it or its gradient is not finite.
    pub(super) fn check_finite(&self, loss: f32, gradient: &Gradient) -> Result<f32> {
        if loss.is_finite() && gradient.is_finite() { Ok(loss) } else { Err(self.position.not_finite()) }
    }
}
