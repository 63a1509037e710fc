//! Progress on standard error: a line that is redrawn in a terminal, and a line now and then in a log.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::wording::worded;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use linkwise::train::{Control, Ending, Event, Progress, Trained, Trainer, checkpoint_path};
use serde::Serialize;

use crate::interruption::Interruption;
use crate::output::{count, print, tell};

const REDRAW_EVERY: Duration = Duration::from_millis(100);
const LOG_EVERY: Duration = Duration::from_secs(30);

pub struct Status {
    bar: ProgressBar,
    /// What stands before a count of work.
    label: String,
    started: Instant,
    shown_at: Instant,
}

fn describe(at: &Progress) -> String {
    let mut parts = vec![format!("epoch {:.2}", at.epoch), format!("step {}", count(at.step))];
    parts.extend(at.loss.map(|loss| format!("loss {loss:.4}")));
    parts.extend(at.validation.map(|result| format!("valid {} {result:.4}", at.metric.to_uppercase())));
    parts.extend(at.best.filter(|_| at.best != at.validation).map(|best| format!("best {best:.4}")));
    parts.extend(at.baseline.map(|baseline| format!("baseline {baseline:.4}")));
    parts.push(format!("{:.0}s", at.seconds));
    parts.extend(at.seconds_left.filter(|&left| left >= 1.0).map(|left| format!("at most {} left", rounded(left))));
    parts.join("  ")
}

fn rounded(seconds: f64) -> HumanDuration {
    HumanDuration(Duration::from_secs_f64(seconds.min(1e10)))
}

impl Status {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is well formed");
        Self {
            bar: ProgressBar::new_spinner().with_style(style),
            label: String::new(),
            started: Instant::now(),
            shown_at: Instant::now(),
        }
    }

    pub fn update(&mut self, line: impl FnOnce() -> String) {
        if self.shown_at.elapsed() >= if self.bar.is_hidden() { LOG_EVERY } else { REDRAW_EVERY } {
            if self.bar.is_hidden() {
                tell(line())
            } else {
                self.bar.set_message(line())
            }
            self.shown_at = Instant::now();
        }
    }

    /// Prints a line that stays.
    pub fn keep(&mut self, line: impl std::fmt::Display) {
        self.bar.suspend(|| tell(line));
        self.shown_at = Instant::now();
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Note(remark) => self.keep(format_args!("note: {}", worded(remark))),
            Event::Stepped(at) => self.update(|| describe(at)),
            Event::Validating(at) => self.update(|| format!("{}  validating", describe(at))),
            Event::Finishing(work) => self.update(|| work.to_owned()),
            Event::Validated(at) => self.keep(describe(at)),
            _ => {}
        }
    }

    /// A job may have several stages, each counted from zero.
    pub fn watch(&mut self, done: usize, total: usize) -> ControlFlow<()> {
        if done == 0 {
            self.started = Instant::now();
        } else {
            let left = self.started.elapsed().as_secs_f64() * (total - done) as f64 / done as f64;
            let label = self.label.clone();
            self.update(|| format!("{label}{} of {} done, about {} left", count(done), count(total), rounded(left)));
        }
        ControlFlow::Continue(())
    }
}

/// Shows the progress of some work for as long as it lives.
pub fn watching(work: &str) -> impl FnMut(usize, usize) -> ControlFlow<()> + use<> {
    let mut status = Status::new();
    status.label = format!("{work}: ");
    move |done, total| status.watch(done, total)
}

/// Like [`watching`], for work that prints rows as it goes. A terminal that shows them needs no other sign of life.
pub fn watching_rows(work: &str) -> impl FnMut(usize, usize) -> ControlFlow<()> + use<> {
    let mut watch = (!std::io::stdout().is_terminal()).then(|| watching(work));
    move |done, total| watch.as_mut().map_or(ControlFlow::Continue(()), |watch| watch(done, total))
}

impl Drop for Status {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Trains to the end with progress shown, or until a signal comes.
pub fn run_to_file(trainer: Trainer<impl Serialize>, output: &Path) -> anyhow::Result<Trained> {
    let interruption = Interruption::watch(trainer.saving(), &checkpoint_path(output))?;
    let mut status = Status::new();
    Ok(trainer.run(Some(output), &mut |event| {
        status.show(event);
        if interruption.has_come() { Control::Interrupt } else { Control::Continue }
    })?)
}

/// Says on standard output how a run ended.
pub fn print_ending(output: &Path, trained: &Trained) -> std::io::Result<()> {
    let Progress { step, epoch, seconds, metric, best, .. } = trained.progress;
    let why = match trained.ending {
        Ending::Stalled => ", when validation stopped improving",
        Ending::Time => ", when the time was up",
        Ending::Steps | Ending::Asked => "",
    };
    let output = output.display();
    print(format_args!("wrote {output} after {} steps ({epoch:.2} epochs, {seconds:.0}s){why}", count(step)))?;
    let Some(best) = best else { return Ok(()) };
    print(format_args!(
        "validation {} {best:.4}, at step {}",
        metric.to_uppercase(),
        count(trained.model.history().steps)
    ))
}
