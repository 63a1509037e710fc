//! A new folder whose files Python writes.

use std::path::PathBuf;

use linkwise::graph::FolderClaim;
use pyo3::prelude::*;

use crate::job::{self, Listener};

/// Fails unless the folder is new or empty, and can be written.
#[pyfunction]
pub fn check_new_folder(job: &Listener, folder: PathBuf) -> PyResult<()> {
    job::run(job, move |_, _| Ok(FolderClaim::take_new(folder).map(drop)?))
}

/// Has the listener's `fill` write files to a hidden place, and then moves them all into a new or an empty folder.
#[pyfunction]
pub fn write_new_folder(job: &Listener, folder: PathBuf) -> PyResult<()> {
    job::run(job, move |_, caller| {
        caller.begin_writing()?;
        FolderClaim::take_new(folder)?.fill(|stage| {
            let stage = stage.to_owned();
            caller.ask(move |listener| listener.call_method1("fill", (stage,)).map(drop))
        })
    })
}
