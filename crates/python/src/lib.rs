//! `linkwise._native`, which the Python package in `python/linkwise` wraps. It only converts arguments and results.
//!
//! Options come in as JSON and results go out as JSON, in the command's words. Each call that takes time is a
//! [job](job::run) on threads that it has to itself, and reports to a listener on the thread that called.
#![cfg(feature = "module")]

mod answers;
mod classify;
mod editing;
mod errors;
mod evaluation;
mod findings;
mod folder;
mod graph;
mod job;
mod model;
mod options;
mod pools;
mod source;
mod table;
mod training;
mod wording;

use std::ffi::OsString;

use linkwise::memory::{self, ByteSize};
use pyo3::prelude::*;

/// Runs the `linkwise` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| linkwise_cli::run(arguments))
}

/// `size` is such as `4GiB`, or a number of bytes.
#[pyfunction]
#[pyo3(signature = (size))]
fn set_max_memory(py: Python, size: Option<&str>) -> PyResult<()> {
    let refuse = |problem: String| errors::exception(py, "SettingsError", &format!("size: {problem}"));
    memory::set_limit(size.map(str::parse::<ByteSize>).transpose().map_err(refuse)?.map(|size| size.as_u64()));
    Ok(())
}

/// Escapes control characters.
#[pyfunction]
fn printable(text: &str) -> String {
    linkwise::graph::printable(text).into_owned()
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::answers::{candidate_ids, check_queries, embed, explain, explain_all, predict, rules, score};
    #[pymodule_export]
    use super::classify::{classes, evaluate_classes, predict_classes, train_classifier};
    #[pymodule_export]
    use super::editing::Session;
    #[pymodule_export]
    use super::evaluation::{ShareRanker, evaluate, evaluate_outside};
    #[pymodule_export]
    use super::findings::{audit, discover};
    #[pymodule_export]
    use super::folder::{check_new_folder, write_new_folder};
    #[pymodule_export]
    use super::graph::Graph;
    #[pymodule_export]
    use super::model::{Model, download};
    #[pymodule_export]
    use super::source::Source;
    #[pymodule_export]
    use super::table::write_table;
    #[pymodule_export]
    use super::training::{Worker, train};
    #[pymodule_export]
    use super::{command, printable, set_max_memory};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// This module has its own copy of Rust's runtime, so the hook sees no panic of another extension.
    #[pymodule_init]
    fn init(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        linkwise_cli::hide_panics_of_damaged_files();
        Ok(())
    }
}
