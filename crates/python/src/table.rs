//! Tables of results, to Python and from there to files.

use std::io;
use std::path::PathBuf;

use linkwise::graph::{Cell, TableFormat, TableWriter, check_output, write_atomically};
use linkwise::named::RowSink;
use linkwise::{Error, Result};
use pyo3::prelude::*;
use serde::Serializer;
use serde_json::Value;

use crate::job::{self, Listener};

/// The columns, and the rows as a JSON list of lists. Through JSON a score has the digits that the command prints.
pub type Table = (Vec<&'static str>, String);

pub struct Rows(Vec<u8>);

impl RowSink for Rows {
    type Error = Error;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        self.0.extend((self.0.len() > 1).then_some(b','));
        serde_json::Serializer::new(&mut self.0).collect_seq(cells).expect("cells are plain data");
        Ok(())
    }
}

pub fn table(columns: Vec<&'static str>, fill: impl FnOnce(&mut Rows) -> Result<()>) -> Result<Table> {
    let mut rows = Rows(vec![b'[']);
    fill(&mut rows)?;
    Ok((columns, String::from_utf8(rows.0).expect("JSON is text") + "]"))
}

fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::String(text) => Cell::Text(text),
        _ => value.as_u64().map(Cell::Integer).or(value.as_f64().map(Cell::Number)).unwrap_or(Cell::Empty),
    }
}

/// Writes the rows that the listener's `next_rows` gives as JSON, until it gives `None`.
#[pyfunction]
pub fn write_table(job: &Listener, path: PathBuf, columns: Vec<String>, inputs: Vec<PathBuf>) -> PyResult<()> {
    job::run(job, move |_, caller| {
        let format = TableFormat::of_path(&path).map_err(|error| Error::Settings(error.message()))?;
        check_output(&path, inputs.iter().map(PathBuf::as_path))?;
        caller.begin_writing()?;
        let next = || caller.ask(|listener| listener.call_method0("next_rows")?.extract::<Option<String>>());
        let mut is_interrupted = false;
        let written = write_atomically(&path, |file| {
            let mut table = TableWriter::new(file, format, &columns.iter().map(String::as_str).collect::<Vec<_>>())?;
            while let Some(rows) = next().inspect_err(|_| is_interrupted = true).map_err(io::Error::other)? {
                for row in serde_json::from_str::<Vec<Vec<Value>>>(&rows)? {
                    table.write_row(&row.iter().map(cell).collect::<Vec<_>>())?;
                }
            }
            table.finish().map(drop)
        });
        if is_interrupted { Err(Error::Interrupted { checkpoint: None }) } else { Ok(written?) }
    })
}
