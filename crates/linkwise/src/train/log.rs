//! A run's record as JSON Lines, for experiment trackers.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use linkwise_graph::check_output;
use linkwise_graph::message::Message;
use serde_json::{Value, json};

use super::{Event, Trainer, checkpoint_path};
use crate::{Error, Result};

pub(super) struct Log {
    path: PathBuf,
    file: File,
}

impl<S> Trainer<S> {
    /// Makes [`run`](Self::run) add a line to this file at its start and its end, and for each epoch and validation.
    /// It may not be the run's `output`, or one of its `inputs`.
    pub fn log_to<'a>(
        &mut self,
        path: &Path,
        output: Option<&Path>,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<()> {
        check_output(path, inputs)?;
        let place = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
        if output.is_some_and(|output| [place(output), place(&checkpoint_path(output))].contains(&place(path))) {
            return Err(Error::Settings(
                format!("{} is the model's file: give the log another", path.display()).into(),
            ));
        }
        let file = File::options().append(true).create(true).open(path);
        let file = file.map_err(|cause| linkwise_graph::Error::Write { path: path.to_owned(), cause })?;
        self.log = Some(Log { path: path.to_owned(), file });
        Ok(())
    }

    /// Adds a line to the log, if there is one. A run is worth more than its log, so a failure only ends the log, and
    /// is returned as a note.
    pub(super) fn record(&mut self, event: &str, mut fields: Value) -> Option<Message> {
        let Log { path, file } = self.log.as_mut()?;
        fields["event"] = event.into();
        // One write for a line keeps it whole, for whoever follows the file.
        let error = file.write_all(format!("{fields}\n").as_bytes()).err()?;
        let note = format!("cannot write {}: {error}; the run goes on without its log", path.display());
        self.log = None;
        Some(note.into())
    }

    pub(super) fn record_event(&mut self, event: Event) -> Option<Message> {
        match event {
            Event::Validated(at) => self.record("validation", json!(at)),
            Event::EpochEnded(at) => self.record("epoch", json!(at)),
            _ => None,
        }
    }
}
