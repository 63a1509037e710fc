//! The learning rate, the times of validation, and the end of a run.
//!
//! Unless there is a time limit, nothing here depends on where the run will end, so a run that is stopped and given
//! more epochs equals one that was given them all at once. Averaging the weights does what decay to zero otherwise does.

use std::time::Duration;

use linkwise_graph::message::{message, setting};
use serde::{Deserialize, Serialize};

use super::Ending;
use super::validation::Measured;
use crate::Error;
use crate::recipe::{Limits, Optimizer, Recipe, Stepping};

const USUAL_LENGTH: Length = Length { epochs: 20, fewest_steps: 2000 };
/// Muon learns several times sooner than Adam.
const LENGTH_UNDER_MUON: Length = Length { epochs: 4, fewest_steps: 1000 };
/// Training triples per validation query, so that validation takes a small part of the time.
const TRIPLES_PER_QUERY: u64 = 12;
/// Fewer steps than this change a model too little to be worth measuring.
const SHORTEST_GAP: u64 = 50;
/// Progress slows as a run goes on, so the gap grows to this part of the steps so far.
const GAP_DIVISOR: u64 = 10;
/// The learning rate is halved after this many validations in a row without a new best.
const STALLS_PER_HALVING: u32 = 2;
/// The most of a time limit that one validation may take.
const VALIDATION_SHARE: f64 = 0.08;

/// How long a run is if no limit is set.
struct Length {
    epochs: u64,
    fewest_steps: u64,
}

impl Length {
    fn steps(&self, steps_per_epoch: u64) -> u64 {
        (self.epochs * steps_per_epoch).max(self.fewest_steps)
    }
}

/// How far a run has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub step: u64,
    pub seconds: f64,
    /// The step of the last scheduled validation.
    validated_at: u64,
    pub best: Option<f64>,
    /// The loss in the best validation, where that settles a tie.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    best_loss: Option<f32>,
    stalls: u32,
    halvings: i32,
    /// The triples that each validation takes, if a time limit has made them fewer than the settings say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<usize>,
    /// What the last scheduled validation took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation_seconds: Option<f64>,
}

impl Position {
    /// Where the run will be after a step that takes this long.
    pub fn after_step(&self, seconds: f64) -> Self {
        Self { step: self.step + 1, seconds: self.seconds + seconds, ..self.clone() }
    }

    /// Whether a validation's result is a new best.
    pub fn is_beaten_by(&self, result: Measured) -> bool {
        let wins_tie = result.loss.zip(self.best_loss).is_some_and(|(loss, best)| loss < best);
        self.best.is_none_or(|best| result.value > best || wins_tie && result.value == best)
    }

    /// Takes a scheduled validation's result, and says whether it is a new best.
    pub fn record(&mut self, result: Measured) -> bool {
        let is_best = self.is_beaten_by(result);
        self.validated_at = self.step;
        if is_best {
            self.best = Some(result.value);
            self.best_loss = result.loss;
            self.stalls = 0;
        } else {
            self.stalls += 1;
            self.halvings += i32::from(self.stalls.is_multiple_of(STALLS_PER_HALVING));
        }
        is_best
    }

    /// How far the step just counted moves an average over this share of the steps so far. Its window grows with the
    /// run, so it needs no knowledge of the run's length.
    pub fn pull(&self, averaging: f64) -> f32 {
        (1.0 + averaging * (self.step - 1) as f64).recip() as f32
    }

    /// For a next step whose loss or gradient is not finite.
    pub fn not_finite(&self) -> Error {
        let step = self.step + 1;
        Error::NotFinite(message!(
            "the loss or its gradient is not finite at step {step}: try a lower ",
            setting("learning_rate")
        ))
    }

    /// If a time limit cut the validation sample short, lets the next validation size it anew. Results on the two
    /// cannot be compared, so the best one is forgotten too.
    pub fn forget_small_sample(&mut self) {
        if self.sample.take().is_some() {
            (self.best, self.stalls, self.validation_seconds) = (None, 0, None);
        }
    }

    pub fn is_validated(&self) -> bool {
        self.best.is_some() && self.validated_at == self.step
    }
}

pub(crate) struct Schedule {
    pub steps_per_epoch: u64,
    last_step: Option<u64>,
    /// What start-up has left of the time limit.
    max_seconds: Option<f64>,
    /// The seconds that one validation may take under the time limit.
    validation_budget: Option<f64>,
    /// What is kept back from the time limit for the work after the last step.
    kept_seconds: f64,
    /// None without validation triples.
    gap: Option<u64>,
    patience: u32,
}

impl Schedule {
    /// `gap` is the fewest steps between validations, if there are any.
    pub fn new(limits: Limits, steps_per_epoch: u64, gap: Option<u64>) -> Self {
        Self::with_usual_steps(limits, steps_per_epoch, gap, USUAL_LENGTH.steps(steps_per_epoch))
    }

    fn with_usual_steps(limits: Limits, steps_per_epoch: u64, gap: Option<u64>, usual_steps: u64) -> Self {
        let by_epochs = limits.epochs.map(|epochs| (epochs * steps_per_epoch as f64).ceil() as u64);
        let by_default =
            limits.max_time.is_none().then_some(usual_steps.min(limits.affordable_steps.unwrap_or(u64::MAX)));
        Self {
            steps_per_epoch,
            last_step: by_epochs.into_iter().chain(limits.max_steps).min().or(by_default),
            max_seconds: limits.max_time.map(|time| time.as_secs_f64()),
            validation_budget: gap.and(limits.max_time).map(|time| VALIDATION_SHARE * time.as_secs_f64()),
            kept_seconds: 0.0,
            gap,
            patience: limits.patience,
        }
    }

    /// With validations as close as their cost allows. `triples` counts the graph's, held out or not.
    pub(super) fn for_links(recipe: &Recipe, triples: usize, steps_per_epoch: u64, validation_queries: usize) -> Self {
        let Stepping { batch_size, optimizer, limits, validate_every, .. } = recipe.stepping;
        let affordable = TRIPLES_PER_QUERY * validation_queries as u64 / batch_size as u64;
        let gap = validate_every.unwrap_or(affordable.min(steps_per_epoch).max(SHORTEST_GAP));
        // An epoch of some relations' triples is shorter than the graph's, so those keep the usual length.
        let usual_steps = if optimizer == Optimizer::Muon && recipe.target.is_empty() {
            LENGTH_UNDER_MUON.steps(triples.div_ceil(batch_size) as u64)
        } else {
            USUAL_LENGTH.steps(steps_per_epoch)
        };
        Self::with_usual_steps(limits, steps_per_epoch, (validation_queries > 0).then_some(gap), usual_steps)
    }

    /// Takes time that was spent before the first step off the time limit.
    pub fn spend(&mut self, time: Duration) {
        self.max_seconds = self.max_seconds.map(|limit| (limit - time.as_secs_f64()).max(f64::MIN_POSITIVE));
    }

    /// Ends the steps this much before the time limit.
    pub fn keep_back(&mut self, seconds: f64) {
        self.spend(Duration::from_secs_f64(seconds));
        self.kept_seconds = seconds;
    }

    /// What is left for the work after the last step, once this many seconds have passed.
    pub fn time_to_finish(&self, seconds: f64) -> Option<f64> {
        self.max_seconds.map(|limit| (limit + self.kept_seconds - seconds).max(0.0))
    }

    pub fn last_step(&self) -> Option<u64> {
        self.last_step
    }

    /// None without a time limit or without validation.
    pub fn validation_budget(&self) -> Option<f64> {
        self.validation_budget
    }

    /// What is left of the time limit after this many seconds.
    pub fn time_left(&self, seconds: f64) -> Option<f64> {
        self.max_seconds.map(|limit| (limit - seconds).max(0.0))
    }

    pub fn validates(&self) -> bool {
        self.gap.is_some()
    }

    pub fn is_validation_due(&self, at: &Position) -> bool {
        self.gap.is_some_and(|gap| at.step >= at.validated_at + gap.max(at.validated_at / GAP_DIVISOR))
    }

    /// Under a time limit, the rate falls to zero over the second half of the time.
    pub fn rate(&self, first: f64, at: &Position) -> f32 {
        let fade = self
            .max_seconds
            .filter(|_| at.step > 0)
            .map_or(1.0, |limit| (2.0 * (1.0 - at.seconds / limit)).clamp(0.0, 1.0));
        (first * 0.5f64.powi(at.halvings) * fade) as f32
    }

    /// `reserve` is the seconds that one more step and the run's end would need. There is always time for a first step.
    pub fn ending(&self, at: &Position, reserve: f64) -> Option<Ending> {
        if at.stalls >= self.patience {
            Some(Ending::Stalled)
        } else if self.last_step.is_some_and(|last| at.step >= last) {
            Some(Ending::Steps)
        } else {
            self.max_seconds.filter(|limit| at.step > 0 && at.seconds + reserve >= *limit).map(|_| Ending::Time)
        }
    }

    /// The most seconds that are left, at the pace so far.
    pub fn seconds_left(&self, at: &Position) -> Option<f64> {
        let by_steps = self
            .last_step
            .filter(|_| at.step > 0)
            .map(|last| last.saturating_sub(at.step) as f64 * at.seconds / at.step as f64);
        by_steps.into_iter().chain(self.time_to_finish(at.seconds)).reduce(f64::min)
    }
}
