//! The training loop: steps, validations and checkpoints, until the schedule or the caller ends it.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use linkwise_graph::check_writable;
use serde_json::{Value, json};

use super::checkpoint::{Checkpoint, checkpoint_path};
use super::stepper::Stepper;
use super::{Control, Ending, Event, Progress, Trained, Trainer};
use crate::{Error, Model, Result};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(30);
/// A large model's checkpoints come further apart: by this many times what the last one took to write.
const CHECKPOINT_PATIENCE: u32 = 20;
/// The steps over which the reported loss is smoothed.
const LOSS_WINDOW: u64 = 50;
/// A gain on a sample of the validation triples that is smaller than this may be the sample's luck.
const CLEAR_GAIN: f64 = 0.03;

struct Run<'a> {
    trainer: Trainer,
    stepper: Stepper,
    observer: &'a mut dyn FnMut(Event) -> Control,
    control: Control,
    checkpoint: Option<PathBuf>,
    /// When the next one is due.
    save_at: Instant,
    clock: Instant,
    loss: Option<f32>,
    validation: Option<f64>,
    validation_seconds: f64,
    /// Whether the last step ended an epoch, and the observer has not been told.
    has_ended_epoch: bool,
}

impl Trainer {
    /// Trains to the end. With an `output`, checkpoints are kept beside it, and the model is written only on success
    /// or, if the loss stops being finite and there is no such file yet, as the best one before that.
    pub fn run(mut self, output: Option<&Path>, observer: &mut dyn FnMut(Event) -> Control) -> Result<Trained> {
        // A device or a pipe has nothing beside it.
        let checkpoint = output.filter(|output| output.is_file() || !output.exists()).map(checkpoint_path);
        let now = Instant::now();
        let mut run = Run {
            stepper: Stepper::new(&mut self)?,
            trainer: self,
            observer,
            control: Control::Continue,
            checkpoint,
            save_at: now,
            clock: now,
            loss: None,
            validation: None,
            validation_seconds: 0.0,
            has_ended_epoch: false,
        };
        output.map_or(Ok(()), |output| run.claim(output))?;
        run.record("start", json!({ "step": run.trainer.position.step, "settings": run.trainer.settings.entries() }));
        match run.finish() {
            Ok(trained) => {
                output.map_or(Ok(()), |output| trained.model.save(output))?;
                run.save(true)?;
                run.record("end", trained.report(&run.trainer.settings));
                Ok(trained)
            }
            Err(Error::Interrupted { .. }) => {
                run.save(false)?;
                Err(Error::Interrupted { checkpoint: run.checkpoint })
            }
            Err(Error::NotFinite(problem)) => Err(Error::NotFinite(problem + &run.keep_last_good(output)?)),
            Err(error) => Err(error),
        }
    }
}

impl Run<'_> {
    fn progress(&mut self) -> Progress {
        let Trainer { schedule, position, model, recipe, .. } = &mut self.trainer;
        position.seconds += std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64();
        let metric = if model.is_undirected() && recipe.task.is_entity() { "auroc" } else { "mrr" };
        Progress::new(schedule, position, self.loss, metric, self.validation)
    }

    fn tell(&mut self, event: Event) {
        let failure = self.trainer.record_event(event);
        for event in [event].into_iter().chain(failure.as_deref().map(Event::Note)) {
            self.control = self.control.max((self.observer)(event));
        }
    }

    fn record(&mut self, event: &str, fields: Value) {
        if let Some(failure) = self.trainer.record(event, fields) {
            self.tell(Event::Note(&failure));
        }
    }

    /// Finds an unwritable output before any work is done, and makes the checkpoint this run's.
    fn claim(&mut self, output: &Path) -> Result<()> {
        check_writable(output)?;
        if !self.trainer.is_resumed
            && let Some(checkpoint) = &self.checkpoint
            && let Some(moved) = Checkpoint::set_aside(checkpoint)?
        {
            self.tell(Event::Note(&format!("an unfinished run's checkpoint was moved to {}", moved.display())));
        }
        self.save(false)
    }

    fn save(&mut self, finished: bool) -> Result<()> {
        let started = Instant::now();
        self.stepper.settle(&mut self.trainer)?;
        self.checkpoint.as_ref().map_or(Ok(()), |path| self.trainer.save_as(path, finished))?;
        self.save_at = Instant::now() + CHECKPOINT_EVERY.max(CHECKPOINT_PATIENCE * started.elapsed());
        Ok(())
    }

    /// The mean over the data sets that have validation triples. It is recorded in the model.
    fn measure(&mut self, model: &mut Model, at_most: usize) -> Result<f64> {
        let (progress, started) = (self.progress(), Instant::now());
        let mut watch = |_, _| {
            self.control = self.control.max((self.observer)(Event::Validating(&progress)));
            if self.control == Control::Interrupt { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let tasks = self.trainer.tasks.iter().filter(|task| !task.valid.is_empty());
        let results = tasks.map(|task| task.validate(model, at_most, &mut watch)).collect::<Result<Vec<_>>>()?;
        let result = results.iter().sum::<f64>() / results.len() as f64;
        (self.validation, self.validation_seconds) = (Some(result), started.elapsed().as_secs_f64());
        model.history.validation = Some((progress.metric.to_owned(), result));
        Ok(result)
    }

    fn validate(&mut self) -> Result<()> {
        self.stepper.settle(&mut self.trainer)?;
        let mut model = self.trainer.averaged();
        let result = self.measure(&mut model, self.trainer.recipe.validation_triples)?;
        if self.trainer.position.record(result) {
            self.trainer.model = model;
        }
        let progress = self.progress();
        self.tell(Event::Validated(&progress));
        self.save(false)
    }

    fn take_steps(&mut self) -> Result<Ending> {
        if self.trainer.origin.is_some() && self.trainer.schedule.validates() {
            self.validate()?;
        }
        let mut taken = 0;
        loop {
            let Trainer { schedule, position, .. } = &self.trainer;
            match (
                self.control,
                schedule.is_validation_due(position),
                schedule.ending(position, self.validation_seconds),
            ) {
                (Control::Interrupt, ..) => return Err(Error::Interrupted { checkpoint: None }),
                (_, true, _) => self.validate()?,
                _ if self.has_ended_epoch => {
                    self.has_ended_epoch = false;
                    let progress = self.progress();
                    self.tell(Event::EpochEnded(&progress));
                }
                (Control::Finish, ..) => return Ok(Ending::Asked),
                (.., Some(ending)) => return Ok(ending),
                (.., None) => {
                    let loss = self.stepper.gradient(&mut self.trainer)?;
                    // Only weights that have just given a finite loss are worth saving.
                    if Instant::now() >= self.save_at {
                        self.save(false)?;
                    }
                    self.stepper.apply(&mut self.trainer)?;
                    taken += 1;
                    self.loss =
                        Some(self.loss.map_or(loss, |mean| mean + (loss - mean) / taken.min(LOSS_WINDOW) as f32));
                    let progress = self.progress();
                    self.has_ended_epoch = progress.step.is_multiple_of(self.trainer.schedule.steps_per_epoch);
                    self.tell(Event::Stepped(&progress));
                }
            }
        }
    }

    fn finish(&mut self) -> Result<Trained> {
        let ending = self.take_steps()?;
        self.stepper.settle(&mut self.trainer)?;
        let mut model = self.trainer.best();
        if !self.trainer.schedule.validates() {
            // Nothing has looked at the weights since the last step.
            self.trainer.tasks.iter().try_for_each(|task| task.check_scores(&model))?;
        } else if !self.trainer.position.is_validated() {
            // This validation is off the schedule, so it leaves no trace in the state that a resumed run goes on from.
            let mut last = self.trainer.averaged();
            let result = self.measure(&mut last, self.trainer.recipe.validation_triples)?;
            if self.trainer.position.best.is_none_or(|best| result > best) {
                model = last;
            }
            let progress = Progress { best: best_result(&model), ..self.progress() };
            self.tell(Event::Validated(&progress));
        }
        let model = self.confirm_gain(model)?;
        Ok(Trained { progress: Progress { best: best_result(&model), ..self.progress() }, model, ending })
    }

    /// A small gain over the model that the run began with must hold on all validation triples, not only the sample.
    fn confirm_gain(&mut self, mut model: Model) -> Result<Model> {
        let sample = self.trainer.recipe.validation_triples;
        let is_sampled = self.trainer.tasks.iter().any(|task| task.valid.len() > sample);
        let Some(mut origin) = self.trainer.origin.clone().filter(|_| is_sampled && model.history.steps > 0) else {
            return Ok(model);
        };
        if best_result(&model) >= Some(self.measure(&mut origin, sample)? + CLEAR_GAIN) {
            return Ok(model);
        }
        self.tell(Event::Note("the gain is small, so both models are compared on all validation triples"));
        Ok(if self.measure(&mut model, usize::MAX)? > self.measure(&mut origin, usize::MAX)? { model } else { origin })
    }

    /// The rest of the message about a run that diverged.
    fn keep_last_good(&self, output: Option<&Path>) -> Result<String> {
        let Some(output) = output else { return Ok(String::new()) };
        if self.trainer.position.best.is_some() && !output.exists() {
            self.trainer.model.save(output)?;
            return Ok(format!("; the best model before that is in {}", output.display()));
        }
        Ok(format!("; the last good model is in {}", checkpoint_path(output).display()))
    }
}

fn best_result(model: &Model) -> Option<f64> {
    model.history.validation.as_ref().map(|(_, result)| *result)
}
