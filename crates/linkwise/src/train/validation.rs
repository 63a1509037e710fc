//! Measuring a model on the validation triples.

use std::ops::ControlFlow;
use std::time::Instant;

use linkwise_graph::{Side, Triple};
use serde::Serialize;

use super::TaskKind;
use super::task::Task;
use crate::rank::{self, BaselineComparison, POPULARITY, Ties, Watch, Z};
use crate::{Model, Predictor, Result};

/// The triples that are timed first, to find how many there is time for. Each further trial has four times as many.
const FIRST_TRIAL: usize = 2;
/// Trials end once they have taken this share of the time.
const TRIALS_SHARE: f64 = 0.1;

/// What validation measures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Metric {
    Mrr,
    /// Against as many random pairs.
    Auroc,
}

impl Metric {
    pub fn name(self) -> &'static str {
        if self == Self::Mrr { "mrr" } else { "auroc" }
    }
}

/// How a run's model did on validation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The triples that it was measured on.
    pub triples: usize,
    /// The validation triples that those are a sample of.
    pub of: usize,
    /// The figure of the `degree` baseline on the same triples.
    pub baseline: f64,
    /// Whether the data has test triples, which training does not look at, and so counts as wrong answers.
    pub ranks_against_test: bool,
    /// An undirected model's AUROC, if its weights were chosen by another measure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auroc: Option<f64>,
}

impl Validation {
    /// A warning, unless a model with this result is clearly better than the baseline.
    pub(super) fn warning(&self, metric: Metric, value: f64) -> Option<String> {
        // A mean of values from 0 to 1 varies at most as much as a share does.
        let margin = Z * (value * (1.0 - value) / self.triples as f64).sqrt();
        let metric = &format!("validation {}", metric.name().to_uppercase());
        BaselineComparison { metric, value, least: value - margin, baseline: self.baseline }.warning(POPULARITY)
    }
}

/// A model, prepared for each data set that has validation triples.
pub(super) struct Validator<'a> {
    prepared: Vec<(&'a Task, Predictor)>,
}

/// How many of each data set's validation triples were measured at most, and the mean of their results.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub sample: usize,
    pub value: f64,
}

impl<'a> Validator<'a> {
    pub fn new(model: &Model, tasks: &'a [Task]) -> Result<Self> {
        // Room for validation was found when the run began, and what others take meanwhile must not end it.
        let prepare = |task: &'a Task| Ok((task, Predictor::new(model, &task.graph)?));
        Ok(Self { prepared: tasks.iter().filter(|task| !task.valid.is_empty()).map(prepare).collect::<Result<_>>()? })
    }

    /// The result of the `degree` baseline.
    pub fn baseline(tasks: &'a [Task], metric: Metric, sample: usize) -> Result<f64> {
        let degree = Model::method("degree").expect("degree is a method");
        Ok(Self::new(&degree, tasks)?.measure(metric, sample, &mut |_, _| ControlFlow::Continue(()))?.value)
    }

    pub fn measure(&mut self, metric: Metric, sample: usize, watch: Watch) -> Result<Measured> {
        let mut sum = 0.0;
        for (task, predictor) in &mut self.prepared {
            let triples = &task.valid[..sample.min(task.valid.len())];
            sum += match metric {
                Metric::Mrr => task.mrr(predictor, triples, watch)?,
                Metric::Auroc => task.auroc(predictor, triples, watch)?,
            };
        }
        Ok(Measured { sample, value: sum / self.prepared.len() as f64 })
    }

    /// Like [`measure`](Self::measure), on a smaller sample if that one would take more than about these `seconds`.
    pub fn measure_within(&mut self, metric: Metric, sample: usize, seconds: f64, watch: Watch) -> Result<Measured> {
        let (started, mut size) = (Instant::now(), FIRST_TRIAL.min(sample));
        loop {
            let trial_started = Instant::now();
            let trial = self.measure(metric, size, watch)?;
            let seconds_per_triple = trial_started.elapsed().as_secs_f64() / size as f64;
            let spent = started.elapsed().as_secs_f64();
            let affordable = sample.min(((seconds - spent) / seconds_per_triple) as usize);
            if affordable <= size {
                return Ok(trial);
            }
            if affordable == sample || spent >= TRIALS_SHARE * seconds {
                return self.measure(metric, affordable, watch);
            }
            size = affordable.min(4 * size);
        }
    }
}

impl Task {
    fn auroc(&self, predictor: &mut Predictor, triples: &[Triple], watch: Watch) -> Result<f64> {
        let false_triples = rank::sample_false(&self.known, triples, 0)?;
        Ok(rank::separate(predictor, triples, &false_triples, watch)?.auroc)
    }

    fn mrr(&self, predictor: &mut Predictor, triples: &[Triple], watch: Watch) -> Result<f64> {
        let asked: Vec<_> = triples.iter().flat_map(|&triple| Side::BOTH.map(|side| (triple, side))).collect();
        let ranks = match (self.kind, &self.rivals) {
            (TaskKind::Entity, Some(rivals)) => {
                let of = |triple, side| rivals.of(&self.known, triple, side);
                rank::rank_fixed(predictor, (rivals.per_side(), &of), &asked, watch)?
            }
            (TaskKind::Entity, None) => rank::rank_all(predictor, &self.known, &asked, None, watch)?,
            (TaskKind::Relation, _) => rank::rank_relations(predictor, &self.known, triples, &self.relations, watch)?,
        };
        Ok(ranks.iter().map(|rank| rank.value(Ties::Realistic).recip()).sum::<f64>() / ranks.len() as f64)
    }
}
