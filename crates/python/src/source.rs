//! A table for the library's readers: a file, or rows from Python.

use std::path::PathBuf;
use std::sync::Arc;

use linkwise::graph::Frame;
use linkwise::{ReadOptions, Result};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};
use serde_json::Value;

use crate::options::Options;

/// The rows between two looks for Ctrl-C.
const STRETCH: usize = 1 << 16;

#[pyclass(frozen, from_py_object, module = "linkwise._native")]
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    OnDisk,
    Frame(Arc<Frame>),
    /// What a file would hold.
    Text(Arc<[u8]>),
}

/// Adds a cell that is not text. `text_of` gives its text, or `None` if it holds several values.
fn push_other(frame: &mut Frame, cell: &Bound<PyAny>, text_of: &Bound<PyAny>) -> PyResult<()> {
    if cell.is_exact_instance_of::<PyInt>() {
        frame.push(cell.str()?.to_str()?);
    } else if let Ok(number) = cell.cast::<PyFloat>().map(PyFloatMethods::value) {
        // A column of whole numbers turns into floats beside a weight or a gap. 7.0 is written as 7, and stays one id.
        frame.push(&if number.is_nan() { String::new() } else { number.to_string() });
    } else if let Some(text) = text_of.call1((cell,))?.extract::<Option<String>>()? {
        frame.push(&text);
    } else {
        let parts = cell.try_iter()?.map(|part| Ok(part?.str()?.to_string()));
        frame.push_nested(&Value::from(parts.collect::<PyResult<Vec<_>>>()?).to_string());
    }
    Ok(())
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn file(path: PathBuf) -> Self {
        Self { path, contents: Contents::OnDisk }
    }

    #[staticmethod]
    fn text(name: &str, text: &str) -> Self {
        Self { path: format!("<{name}>").into(), contents: Contents::Text(text.as_bytes().into()) }
    }

    /// Every row has a cell for each column.
    #[staticmethod]
    fn frame(name: &str, columns: Vec<String>, rows: &Bound<PyAny>, text_of: &Bound<PyAny>) -> PyResult<Self> {
        let mut frame = Frame::new(columns.iter().map(String::as_str));
        for (number, row) in rows.try_iter()?.enumerate() {
            if number % STRETCH == 0 {
                rows.py().check_signals()?;
            }
            for cell in row?.try_iter()? {
                let cell = cell?;
                match cell.cast::<PyString>() {
                    Ok(text) => frame.push(text.to_str()?),
                    Err(_) => push_other(&mut frame, &cell, text_of)?,
                }
            }
        }
        Ok(Self { path: format!("<{name}>").into(), contents: Contents::Frame(Arc::new(frame)) })
    }

    #[getter]
    fn path(&self) -> Option<PathBuf> {
        matches!(self.contents, Contents::OnDisk).then(|| self.path.clone())
    }
}

/// The options under which the readers find these sources, each in its own layout.
pub fn reading<'a>(options: &Options, sources: impl IntoIterator<Item = &'a Source>) -> Result<ReadOptions> {
    let encoding = options.text("encoding")?;
    let label_column = options.text("label_column")?;
    let mut reading = ReadOptions { encoding, label_column, ..ReadOptions::default() };
    for Source { path, contents } in sources.into_iter().cloned() {
        match contents {
            Contents::OnDisk => {}
            Contents::Frame(frame) => _ = reading.frames.insert(path, frame),
            Contents::Text(text) => _ = reading.files.insert(path, text.to_vec().into()),
        }
    }
    Ok(reading)
}
