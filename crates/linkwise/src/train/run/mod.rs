//! The training loop: steps, validations and checkpoints, until the schedule or the caller ends it.

mod validating;

use std::path::{Path, PathBuf};
use std::time::Instant;

use linkwise_graph::OutputClaim;
use linkwise_graph::message::{message, setting};
use serde::Serialize;
use serde_json::{Value, json};

use super::checkpoint::{Checkpoint, checkpoint_path};
use super::links::member_checkpoints;
use super::saving::LastSave;
use super::stepper::Stepper;
use super::validation::{HeldOut, Measured};
use super::{Control, Ending, Event, Progress, Saving, Trained, Trainer};
use crate::{Error, Model, Result};

/// The steps over which the reported loss is smoothed.
const LOSS_WINDOW: u64 = 50;
/// A run whose best weights came after this share of its steps was still improving.
const LATE: f64 = 0.9;

struct Run<'a, S> {
    trainer: Trainer<S>,
    output: Option<&'a Path>,
    held_out: HeldOut,
    stepper: Stepper,
    observer: &'a mut dyn FnMut(Event) -> Control,
    control: Control,
    checkpoint: Option<PathBuf>,
    last_save: LastSave,
    clock: Instant,
    /// What the latest step took.
    step_seconds: f64,
    /// What each example took in the latest validation.
    seconds_per_sampled: Option<f64>,
    loss: Option<f32>,
    validation: Option<f64>,
    /// The result of the model that the run began with, if that was a trained one.
    origin_result: Option<f64>,
    baseline: Option<Measured>,
    /// Whether the last step ended an epoch, and the observer has not been told.
    has_ended_epoch: bool,
    /// Whether its model is a result, and not a member of another run's blend.
    stands_alone: bool,
}

impl<S: Serialize> Trainer<S> {
    /// Trains to the end. With an `output`, checkpoints are kept beside it, and the model is written only on success
    /// or, if the loss stops being finite and there is no such file yet, as the best one before that.
    pub fn run(self, output: Option<&Path>, observer: &mut dyn FnMut(Event) -> Control) -> Result<Trained> {
        // A device or a pipe has nothing beside it.
        let checkpoint = output.filter(|output| output.is_file() || !output.exists()).map(checkpoint_path);
        self.run_with_files(output, checkpoint, true, observer)
    }

    /// Trains a member of a blend within another run, with which it shares the writing of files.
    pub(super) fn run_as_member(
        mut self,
        checkpoint: Option<PathBuf>,
        saving: Saving,
        observer: &mut dyn FnMut(Event) -> Control,
    ) -> Result<Model> {
        self.saving = saving;
        Ok(self.run_with_files(None, checkpoint, false, observer)?.model)
    }

    fn run_with_files(
        mut self,
        output: Option<&Path>,
        checkpoint: Option<PathBuf>,
        stands_alone: bool,
        observer: &mut dyn FnMut(Event) -> Control,
    ) -> Result<Trained> {
        // They find an unwritable output before any work is done, and keep a second run from mixing its files in.
        let _claims =
            output.into_iter().chain(checkpoint.as_deref()).map(OutputClaim::take).collect::<Result<Vec<_>, _>>()?;
        let now = Instant::now();
        let mut run = Run {
            stepper: Stepper::new(&mut self)?,
            held_out: self.objective.held_out(),
            trainer: self,
            observer,
            control: Control::Continue,
            checkpoint,
            last_save: LastSave::since(now),
            clock: now,
            loss: None,
            validation: None,
            step_seconds: 0.0,
            seconds_per_sampled: None,
            origin_result: None,
            baseline: None,
            has_ended_epoch: false,
            stands_alone,
            output,
        };
        run.begin_checkpoint()?;
        let trainer = &run.trainer;
        let notes: Vec<String> = trainer.notes().iter().chain(trainer.details()).map(ToString::to_string).collect();
        run.record("start", json!({ "step": trainer.position.step, "settings": trainer.settings, "notes": notes }));
        for warning in std::mem::take(&mut run.trainer.opening_notes) {
            run.tell(Event::Note(&warning));
        }
        match run.finish() {
            Ok(trained) => {
                output.map_or(Ok(()), |output| run.write_model(&trained.model, output))?;
                run.save(true)?;
                run.remove_member_checkpoints(&trained.model);
                run.record("end", trained.report(&run.trainer.settings));
                Ok(trained)
            }
            Err(Error::Interrupted { .. }) => {
                run.save(false)?;
                Err(Error::Interrupted { checkpoint: run.checkpoint })
            }
            Err(Error::NotFinite(problem)) => Err(Error::NotFinite(problem.then(run.keep_last_good(output)?))),
            Err(error) => Err(error),
        }
    }
}

impl<S: Serialize> Run<'_, S> {
    fn progress(&mut self) -> Progress {
        let metric = self.held_out.metric.into();
        let Trainer { schedule, position, .. } = &mut self.trainer;
        position.seconds += std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64();
        let baseline = self.baseline.map(|baseline| baseline.value);
        Progress { baseline, ..Progress::new(schedule, position, self.loss, metric, self.validation) }
    }

    fn tell(&mut self, event: Event) {
        let failure = self.trainer.record_event(event);
        for event in [event].into_iter().chain(failure.as_ref().map(Event::Note)) {
            self.control = self.control.max((self.observer)(event));
        }
    }

    fn record(&mut self, event: &str, fields: Value) {
        if let Some(failure) = self.trainer.record(event, fields) {
            self.tell(Event::Note(&failure));
        }
    }

    /// Makes the checkpoint this run's.
    fn begin_checkpoint(&mut self) -> Result<()> {
        if !self.trainer.is_resumed
            && let Some(checkpoint) = &self.checkpoint
            && let Some(moved) = Checkpoint::set_aside(checkpoint)?
        {
            self.tell(Event::Note(&format!("an unfinished run's checkpoint was moved to {}", moved.display()).into()));
        }
        self.save(false)
    }

    fn save(&mut self, finished: bool) -> Result<()> {
        let started = Instant::now();
        let saving = self.trainer.saving();
        let _writing = saving.wait();
        self.stepper.settle(&mut self.trainer)?;
        self.checkpoint.as_ref().map_or(Ok(()), |path| self.trainer.save_as(path, finished))?;
        self.last_save = LastSave::since(started);
        Ok(())
    }

    /// Once a blend is written, the runs of its other members are of no more use.
    fn remove_member_checkpoints(&self, model: &Model) {
        if let Some(checkpoint) = self.checkpoint.as_deref().filter(|_| model.blend().is_some()) {
            for file in member_checkpoints(checkpoint) {
                // It is only left over if this fails.
                _ = std::fs::remove_file(file);
            }
        }
    }

    fn write_model(&self, model: &Model, output: &Path) -> Result<()> {
        let _writing = self.trainer.saving.wait();
        model.save(output)
    }

    /// The seconds that one more step and the end of the run would take.
    fn reserve(&self) -> f64 {
        // The model and the checkpoint are both written.
        self.step_seconds + self.validation_reserve() + 2.0 * self.last_save.took.as_secs_f64()
    }

    /// Whether a slow step or a validation comes after the step under way.
    fn long_work_follows(&self) -> bool {
        let Trainer { schedule, position, .. } = &self.trainer;
        let next = position.after_step(self.step_seconds);
        let is_last = schedule.ending(&next, self.reserve()).is_some();
        self.step_seconds >= Saving::GRACE.as_secs_f64()
            || schedule.is_validation_due(&next)
            || is_last && schedule.validates()
    }

    /// `taken` counts this step among those since the run began or was resumed.
    fn take_step(&mut self, taken: u64) -> Result<()> {
        let started = Instant::now();
        let loss = self.stepper.gradient(&mut self.trainer)?;
        self.step_seconds = started.elapsed().as_secs_f64();
        // Only weights that have just given a finite loss are worth saving.
        if self.last_save.is_stale(self.long_work_follows()) {
            self.save(false)?;
        }
        self.stepper.apply(&mut self.trainer)?;
        self.loss = Some(self.loss.map_or(loss, |mean| mean + (loss - mean) / taken.min(LOSS_WINDOW) as f32));
        let progress = self.progress();
        self.has_ended_epoch = progress.step.is_multiple_of(self.trainer.schedule.steps_per_epoch);
        self.tell(Event::Stepped(&progress));
        Ok(())
    }

    fn take_steps(&mut self) -> Result<Ending> {
        if self.trainer.origin.is_some() && self.trainer.schedule.validates() {
            self.validate()?;
            self.origin_result = self.validation;
        }
        let mut taken = 0;
        loop {
            let Trainer { schedule, position, .. } = &self.trainer;
            match (self.control, schedule.is_validation_due(position), schedule.ending(position, self.reserve())) {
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
                    taken += 1;
                    self.take_step(taken)?;
                }
            }
        }
    }

    fn finish(&mut self) -> Result<Trained> {
        let ending = self.take_steps()?;
        self.stepper.settle(&mut self.trainer)?;
        let (model, validation) = if self.trainer.schedule.validates() {
            self.choose_model().map(|(model, validation)| (model, Some(validation)))?
        } else {
            // Nothing has looked at the weights since the last step.
            let model = self.trainer.best();
            self.trainer.objective.check_scores(&model)?;
            (model, None)
        };
        let best = best_result(&model);
        if let Some(warning) =
            validation.as_ref().zip(best).and_then(|(validation, best)| validation.warning(&self.held_out, best))
        {
            self.tell(Event::Note(&warning));
        }
        if ending == Ending::Time && self.trainer.position.step == 1 {
            let remedy = message!("go on with ", setting("resume").on(), " and a longer ", setting("max_time"));
            self.tell(Event::Note(&message!("there was time for only one step: ", remedy)));
        }
        let is_best_late = model.history.steps as f64 >= LATE * self.trainer.position.step as f64;
        let was_improving = validation.is_some() && matches!(ending, Ending::Steps | Ending::Time) && is_best_late;
        Ok(Trained { progress: Progress { best, ..self.progress() }, model, was_improving, ending, validation })
    }

    /// The rest of the message about a run that diverged.
    fn keep_last_good(&self, output: Option<&Path>) -> Result<String> {
        let Some(output) = output else { return Ok(String::new()) };
        if self.trainer.position.best.is_some() && !output.exists() {
            self.write_model(&self.trainer.model, output)?;
            return Ok(format!("; the best model before that is in {}", output.display()));
        }
        Ok(format!("; the last good model is in {}", checkpoint_path(output).display()))
    }
}

fn best_result(model: &Model) -> Option<f64> {
    model.history.validation.as_ref().map(|(_, result)| *result)
}
