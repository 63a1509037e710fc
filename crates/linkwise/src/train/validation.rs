//! Measuring a model on what was held out: triples for a link model, and entities for a classifier.

use std::time::Instant;

use linkwise_graph::message::Message;
use serde::Serialize;

use crate::Result;
use crate::rank::{BaselineComparison, Watch, Z};

/// The examples that are timed first, to find how many there is time for. Each further trial has four times as many.
const FIRST_TRIAL: usize = 2;
/// Trials end once they have taken this share of the time.
const TRIALS_SHARE: f64 = 0.1;

/// What validation measures. Each runs from 0 to 1, and higher is better.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Metric {
    Mrr,
    /// Of triples, against as many random pairs.
    Auroc,
    Accuracy,
    /// Of entities, as a mean over the classes.
    RocAuc,
}

/// What a run validates on.
pub(crate) struct HeldOut {
    /// How many examples each data set has.
    pub sizes: Vec<usize>,
    /// The most of each that a validation takes.
    pub sample: usize,
    /// What chooses the weights.
    pub metric: Metric,
    /// Whether the final model's AUROC is reported too.
    pub reports_auroc: bool,
    /// Whether finishing the model takes about as long as one more validation.
    pub is_measured_again: bool,
    /// What the baseline does, in words.
    pub baseline: &'static str,
    /// Whether the data has test triples that validation could filter out, and does not.
    pub ranks_against_test: bool,
}

impl HeldOut {
    /// The most examples that any data set has.
    pub fn most(&self) -> usize {
        self.sizes.iter().copied().max().unwrap_or(0)
    }
}

/// How a run's model did on validation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The triples, or for a classifier the entities, that it was measured on.
    pub triples: usize,
    /// The validation triples or entities that those are a sample of.
    pub of: usize,
    /// The figure of the baseline on the same sample: the `degree` method, or the commonest class.
    pub baseline: f64,
    /// Whether the data has test triples, which training does not look at, and so counts as wrong answers.
    pub ranks_against_test: bool,
    /// An undirected model's AUROC, if its weights were chosen by another measure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auroc: Option<f64>,
}

impl Validation {
    /// A warning, unless a model with this result is clearly better than the baseline.
    pub(super) fn warning(&self, held_out: &HeldOut, value: f64) -> Option<Message> {
        // A mean of values from 0 to 1 varies at most as much as a share does.
        let margin = Z * (value * (1.0 - value) / self.triples as f64).sqrt();
        let metric = &format!("validation {}", <&str>::from(held_out.metric).to_uppercase());
        BaselineComparison { metric, value, least: value - margin, baseline: self.baseline }.warning(held_out.baseline)
    }
}

/// A validation's result.
#[derive(Clone, Copy)]
pub(crate) struct Measured {
    /// The most examples that were taken of each data set.
    pub sample: usize,
    pub value: f64,
    /// If it is given, the lower loss settles a tie between two values.
    pub loss: Option<f32>,
}

/// A model that is ready to be measured.
pub(crate) trait Validator {
    fn measure(&mut self, sample: usize, watch: Watch) -> Result<Measured>;

    /// Like [`measure`](Self::measure), on a smaller sample if that one would take more than about these `seconds`.
    fn measure_within(&mut self, sample: usize, seconds: f64, watch: Watch) -> Result<Measured> {
        let started = Instant::now();
        let mut size = FIRST_TRIAL.min(sample);
        loop {
            let trial_started = Instant::now();
            let trial = self.measure(size, watch)?;
            let seconds_each = trial_started.elapsed().as_secs_f64() / size as f64;
            let spent = started.elapsed().as_secs_f64();
            let affordable = sample.min(((seconds - spent) / seconds_each) as usize);
            if affordable <= size {
                return Ok(trial);
            }
            if affordable == sample || spent >= TRIALS_SHARE * seconds {
                return self.measure(affordable, watch);
            }
            size = affordable.min(4 * size);
        }
    }
}
