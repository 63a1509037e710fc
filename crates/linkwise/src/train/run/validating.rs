//! A run's validations: how large they are, the time that they need, and the choice of the final model.
//!
//! Every validation of a run takes the same sample, the first of the shuffled validation triples, so that the results can
//! be compared. The settings say how many, and three things change that:
//!
//! - Under a time limit, the first validation takes only as many as there is time for, and the later ones follow it.
//! - A run's only validation takes only as many as cost little beside its steps.
//! - A small gain over a starting model is checked on more.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use linkwise_graph::message::message;
use serde::Serialize;

use super::{Run, best_result};
use crate::train::objective::{Finished, Finishing};
use crate::train::validation::{Measured, Metric, Validation};
use crate::train::{Control, Event, Progress, Trainer};
use crate::{Model, Result};

/// A gain on a sample of the validation triples that is smaller than this may be the sample's luck.
const CLEAR_GAIN: f64 = 0.03;
/// Where such a gain is checked, the sample grows at least this many times.
const WIDER_SAMPLE: usize = 4;

impl<S: Serialize> Run<'_, S> {
    /// The examples of each data set that every validation takes, so that their results can be compared.
    fn sample(&self) -> usize {
        self.trainer.position.sample.unwrap_or(self.held_out.sample).min(self.held_out.most())
    }

    fn affordable_sample(&self) -> usize {
        self.trainer.objective.affordable_sample(self.trainer.position.step)
    }

    /// The seconds to keep back for the validations that follow the last step.
    pub(super) fn validation_reserve(&self) -> f64 {
        let Trainer { schedule, position, origin, .. } = &self.trainer;
        let Some(budget) = schedule.validation_budget() else { return 0.0 };
        let last = position.validation_seconds.unwrap_or(budget);
        let auroc = if self.held_out.reports_auroc { position.validation_seconds.unwrap_or(0.0) } else { 0.0 };
        let may_compare = origin.is_some() && self.held_out.most() > self.sample();
        let comparison =
            if may_compare { 2.0 * last * self.held_out.most() as f64 / self.sample() as f64 } else { 0.0 };
        let finishing = if self.held_out.is_measured_again && self.stands_alone { last } else { 0.0 };
        last + auroc + finishing + comparison.min(budget)
    }

    /// With a `budget` in seconds, the sample may be made smaller.
    fn measure(&mut self, model: &Model, metric: Metric, sample: usize, budget: Option<f64>) -> Result<Measured> {
        let progress = self.progress();
        let started = Instant::now();
        let mut watch = |_, _| {
            self.control = self.control.max((self.observer)(Event::Validating(&progress)));
            if self.control == Control::Interrupt { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut validator = self.trainer.objective.validator(model, metric)?;
        match budget.map(|seconds| seconds - started.elapsed().as_secs_f64()) {
            Some(seconds) => validator.measure_within(sample, seconds, &mut watch),
            None => validator.measure(sample, &mut watch),
        }
    }

    /// Measures a model by the run's own metric, and records the result in it.
    fn measure_and_record(&mut self, model: &mut Model, sample: usize, budget: Option<f64>) -> Result<Measured> {
        let metric = self.held_out.metric;
        let started = Instant::now();
        let measured = self.measure(model, metric, sample, budget)?;
        self.seconds_per_sampled = Some(started.elapsed().as_secs_f64() / measured.sample as f64);
        self.validation = Some(measured.value);
        model.history.validation = Some((<&str>::from(metric).to_owned(), measured.value));
        self.measure_baseline(measured.sample)?;
        Ok(measured)
    }

    /// The baseline's result on a sample of this size.
    fn measure_baseline(&mut self, sample: usize) -> Result<f64> {
        if let Some(baseline) = self.baseline.filter(|baseline| baseline.sample == sample) {
            return Ok(baseline.value);
        }
        let value = self.trainer.objective.baseline(sample)?;
        self.baseline = Some(Measured { sample, value, loss: None });
        Ok(value)
    }

    /// The time for a validation, if it is the first and so settles the sample.
    fn first_budget(&self) -> Option<f64> {
        self.trainer.schedule.validation_budget().filter(|_| self.trainer.position.best.is_none())
    }

    /// A validation on the schedule.
    pub(super) fn validate(&mut self) -> Result<()> {
        self.stepper.settle(&mut self.trainer)?;
        let mut model = self.trainer.averaged();
        let started = Instant::now();
        let measured = self.measure_and_record(&mut model, self.sample(), self.first_budget())?;
        if measured.sample < self.sample() {
            self.trainer.position.sample = Some(measured.sample);
        }
        self.trainer.position.validation_seconds = Some(started.elapsed().as_secs_f64());
        if self.trainer.position.record(measured) {
            self.trainer.model = model;
        }
        let progress = self.progress();
        self.tell(Event::Validated(&progress));
        self.save(false)
    }

    /// The best model of a run that has taken its last step, and how it did.
    pub(super) fn choose_model(&mut self) -> Result<(Model, Validation)> {
        let mut model = self.trainer.best();
        let mut sample = self.sample();
        if !self.trainer.position.is_validated() {
            // This validation is off the schedule, so it leaves no trace in the state that a resumed run goes on from.
            let mut last = self.trainer.averaged();
            let mut budget = self.first_budget();
            if self.trainer.position.best.is_none() {
                sample = sample.min(self.affordable_sample());
                budget = budget.map(|seconds| if self.held_out.reports_auroc { seconds / 2.0 } else { seconds });
            }
            let measured = self.measure_and_record(&mut last, sample, budget)?;
            sample = measured.sample;
            if self.trainer.position.is_beaten_by(measured) {
                model = last;
            }
            let progress = Progress { best: best_result(&model), ..self.progress() };
            self.tell(Event::Validated(&progress));
        }
        let (model, compared_on) = self.confirm_gain(model, sample)?;
        let auroc = self.held_out.reports_auroc.then(|| self.measure(&model, Metric::Auroc, sample, None));
        // A graph in which every pair is linked has no false triple, and so no AUROC.
        let auroc = match auroc {
            Some(Err(crate::Error::Unsuitable(_))) | None => None,
            Some(measured) => Some(measured?.value),
        };
        let Finished { model, sample: compared_on } = self.finish_model(model, compared_on)?;
        let baseline = self.measure_baseline(compared_on)?;
        let sizes = &self.held_out.sizes;
        let validation = Validation {
            triples: sizes.iter().map(|&size| size.min(compared_on)).sum(),
            of: sizes.iter().sum(),
            baseline,
            ranks_against_test: self.held_out.ranks_against_test,
            auroc,
        };
        Ok((model, validation))
    }

    /// Lets the objective fit what it will to the chosen model, which was measured on a sample of this size.
    fn finish_model(&mut self, model: Model, sample: usize) -> Result<Finished> {
        if !self.stands_alone {
            return Ok(Finished { model, sample });
        }
        if self.last_save.is_stale(true) {
            self.save(false)?;
        }
        let seconds = self.progress().seconds;
        let Trainer { schedule, position, objective, .. } = &self.trainer;
        let finishing = Finishing {
            sample,
            seconds_per_sampled: self.seconds_per_sampled,
            steps: position.step,
            deadline: schedule
                .time_to_finish(seconds)
                .and_then(|left| Instant::now().checked_add(Duration::try_from_secs_f64(left).ok()?)),
            is_cut_short: self.control == Control::Finish,
            is_resumed: self.trainer.is_resumed,
            output: self.output,
            checkpoint: self.checkpoint.as_deref(),
            saving: self.trainer.saving(),
            observer: self.observer,
        };
        objective.finish(model, finishing)
    }

    /// As many validation triples as both models can be compared on, at a fair cost and in the time that is left.
    fn widest_sample(&mut self, sample: usize) -> usize {
        let seconds = self.progress().seconds;
        let Trainer { schedule, position, .. } = &self.trainer;
        let by_cost = self.affordable_sample().max(WIDER_SAMPLE * sample);
        let by_time = schedule.time_left(seconds).zip(position.validation_seconds);
        let by_time = by_time.map_or(usize::MAX, |(left, each)| (sample as f64 * left / (2.0 * each)) as usize);
        self.held_out.most().min(by_cost).min(by_time)
    }

    /// A small gain over the model that the run began with must hold on more triples than the sample. Returns the
    /// better model, and the size of the sample that its result is from.
    fn confirm_gain(&mut self, mut model: Model, sample: usize) -> Result<(Model, usize)> {
        let Some(mut origin) = self.trainer.origin.clone().filter(|_| model.history.steps > 0) else {
            return Ok((model, sample));
        };
        let wider = self.widest_sample(sample);
        if wider <= sample || best_result(&model) >= self.origin_result.map(|result| result + CLEAR_GAIN) {
            return Ok((model, sample));
        }
        self.tell(Event::Note(&message!(
            "the gain is small, so both models are compared on {wider} validation triples"
        )));
        let is_better = self.measure_and_record(&mut model, wider, None)?.value
            > self.measure_and_record(&mut origin, wider, None)?.value;
        Ok((if is_better { model } else { origin }, wider))
    }
}
