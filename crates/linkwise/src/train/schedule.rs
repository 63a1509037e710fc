//! The learning rate, the times of validation, and the end of a run.
//!
//! Unless there is a time limit, nothing here depends on where the run will end, so a run that is stopped and given
//! more epochs equals one that was given them all at once. Averaging the weights does what decay to zero otherwise does.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Ending;
use super::recipe::Recipe;
use crate::Error;

/// Without a limit, a run has this many epochs or this many steps, whichever is more.
const DEFAULT_LENGTH: (u64, u64) = (20, 2000);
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

/// How far a run has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub step: u64,
    pub seconds: f64,
    /// The step of the last scheduled validation.
    validated_at: u64,
    pub best: Option<f64>,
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

    /// Takes a scheduled validation's result, and says whether it is a new best.
    pub fn record(&mut self, result: f64) -> bool {
        self.record_with_tie(result, false)
    }

    /// Like [`record`](Self::record), where something else says whether a result that equals the best one beats it.
    pub fn record_with_tie(&mut self, result: f64, wins_tie: bool) -> bool {
        let is_best = self.best.is_none_or(|best| result > best || wins_tie && result == best);
        self.validated_at = self.step;
        if is_best {
            (self.best, self.stalls) = (Some(result), 0);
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
        Error::NotFinite(format!("the loss or its gradient is not finite at step {step}: try a lower --learning-rate"))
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

/// What ends a run.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Limits {
    pub epochs: Option<f64>,
    pub max_steps: Option<u64>,
    #[serde(default, with = "humantime_serde")]
    pub max_time: Option<Duration>,
    pub patience: u32,
}

pub(crate) struct Schedule {
    pub steps_per_epoch: u64,
    last_step: Option<u64>,
    /// What start-up has left of the time limit.
    max_seconds: Option<f64>,
    /// The seconds that one validation may take under the time limit.
    validation_budget: Option<f64>,
    /// None without validation triples.
    gap: Option<u64>,
    patience: u32,
}

impl Schedule {
    /// `gap` is the fewest steps between validations, if there are any.
    pub fn new(limits: Limits, steps_per_epoch: u64, gap: Option<u64>) -> Self {
        let by_epochs = limits.epochs.map(|epochs| (epochs * steps_per_epoch as f64).ceil() as u64);
        let by_default = limits.max_time.is_none().then(|| (DEFAULT_LENGTH.0 * steps_per_epoch).max(DEFAULT_LENGTH.1));
        Self {
            steps_per_epoch,
            last_step: by_epochs.into_iter().chain(limits.max_steps).min().or(by_default),
            max_seconds: limits.max_time.map(|time| time.as_secs_f64()),
            validation_budget: gap.and(limits.max_time).map(|time| VALIDATION_SHARE * time.as_secs_f64()),
            gap,
            patience: limits.patience,
        }
    }

    /// With validations as close as their cost allows.
    pub(super) fn of(recipe: &Recipe, steps_per_epoch: u64, validation_queries: usize) -> Self {
        let affordable = TRIPLES_PER_QUERY * validation_queries as u64 / recipe.batch_size as u64;
        let gap = recipe.validate_every.unwrap_or(affordable.min(steps_per_epoch).max(SHORTEST_GAP));
        Self::new(recipe.limits, steps_per_epoch, (validation_queries > 0).then_some(gap))
    }

    /// Takes time that was spent before the first step off the time limit.
    pub fn spend(&mut self, time: Duration) {
        self.max_seconds = self.max_seconds.map(|limit| (limit - time.as_secs_f64()).max(f64::MIN_POSITIVE));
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
        by_steps.into_iter().chain(self.time_left(at.seconds)).reduce(f64::min)
    }
}
