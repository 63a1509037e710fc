//! What a run tells its observer, and what the observer can answer.

use linkwise_graph::message::Message;
use serde::Serialize;

use super::Validation;
use super::schedule::{Position, Schedule};
use crate::Model;

/// Where a run stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken.
    pub step: u64,
    /// The passes over the triples that those steps make.
    pub epoch: f64,
    /// The mean loss of the latest steps.
    pub loss: Option<f32>,
    /// The time spent since start-up, that of earlier parts of a resumed run included.
    pub seconds: f64,
    /// The most time that is left, since a stall ends a run sooner.
    pub seconds_left: Option<f64>,
    /// What validation measures: `mrr`, or `auroc` for an undirected model that learns from both ends. For a classifier
    /// it is `accuracy`, or `roc-auc` where entities can have several classes.
    pub metric: &'static str,
    /// The latest result of validation.
    pub validation: Option<f64>,
    /// The best one.
    pub best: Option<f64>,
    /// The result of the baseline on the same sample: the `degree` method, or the commonest class.
    pub baseline: Option<f64>,
}

impl Progress {
    pub(super) fn new(
        schedule: &Schedule,
        position: &Position,
        loss: Option<f32>,
        metric: &'static str,
        validation: Option<f64>,
    ) -> Self {
        let &Position { step, seconds, best, .. } = position;
        let (epoch, seconds_left) = (step as f64 / schedule.steps_per_epoch as f64, schedule.seconds_left(position));
        Self { step, epoch, loss, seconds, seconds_left, metric, validation, best, baseline: None }
    }
}

/// What an observer of a run is told.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something that the user should know.
    Note(&'a Message),
    /// A step was taken.
    Stepped(&'a Progress),
    /// A validation is under way.
    Validating(&'a Progress),
    /// A validation has ended.
    Validated(&'a Progress),
    /// An epoch has ended, and so has any validation that was due with it.
    EpochEnded(&'a Progress),
    /// The last step has been taken, and this is being done: a blend's other members, or probabilities.
    Finishing(&'a str),
}

/// An observer's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    /// Go on.
    Continue,
    /// End as if the limit had been reached, with the best model.
    Finish,
    /// Save a checkpoint and fail with [`Error::Interrupted`](crate::Error::Interrupted), leaving any model file as it was.
    Interrupt,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// It took all its steps or epochs.
    Steps,
    /// Its time was up.
    Time,
    /// Validation stopped improving.
    Stalled,
    /// The observer asked.
    Asked,
}

/// A finished run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The weights that did best on validation, or the last if there was none.
    pub model: Model,
    /// Where the run stood at its end.
    pub progress: Progress,
    /// Whether validation was still rising when a limit ended the run, so that a longer one would help.
    pub was_improving: bool,
    /// Why it ended.
    pub ending: Ending,
    /// What the model's result on validation is from, if the run had validation.
    pub validation: Option<Validation>,
}
