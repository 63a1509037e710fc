//! Tables in memory, which are read as files are.

use std::sync::Arc;

use crate::Result;
use crate::read::row::{Cells, Row, Rows};

/// A table in memory. Under a name in [`ReadOptions::frames`](crate::ReadOptions::frames), it is read in place of a
/// file of that name. A name in angle brackets makes messages speak of rows, not lines.
///
/// ```
/// use linkwise_graph::{Dataset, Frame, ReadOptions};
///
/// let mut frame = Frame::new(["source", "type", "target"]);
/// ["Oslo", "capital of", "Norway"].into_iter().for_each(|cell| frame.push(cell));
/// let options = ReadOptions { frames: [("<facts>".into(), frame.into())].into(), ..ReadOptions::default() };
/// assert_eq!(Dataset::read("<facts>", &options)?.train.entities().len(), 2);
/// # Ok::<(), linkwise_graph::Error>(())
/// ```
#[derive(Debug)]
pub struct Frame {
    keys: Cells,
    cells: Cells,
    /// The positions of the cells that hold several values, in rising order.
    nested: Vec<usize>,
}

impl Frame {
    /// An empty table with these columns.
    pub fn new<'a>(columns: impl IntoIterator<Item = &'a str>) -> Self {
        Self { keys: columns.into_iter().collect(), cells: Cells::default(), nested: Vec::new() }
    }

    /// Adds the next cell, row after row. A missing value is empty.
    pub fn push(&mut self, cell: &str) {
        self.cells.push(cell);
    }

    /// Adds a cell that holds a list or a record, and so cannot be an id.
    pub fn push_nested(&mut self, json: &str) {
        self.nested.push(self.cells.len());
        self.push(json);
    }
}

pub(super) struct FrameRows {
    pub frame: Arc<Frame>,
    pub rows: usize,
}

impl Rows for FrameRows {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Frame { keys, cells, nested } = &*self.frame;
        let first = self.rows * keys.len();
        if first >= cells.len() || keys.len() == 0 {
            return Ok(false);
        }
        self.rows += 1;
        row.line = self.rows as u64;
        for column in 0..keys.len() {
            row.cells.push(cells.get(first + column));
            row.nested.extend(nested.binary_search(&(first + column)).is_ok().then_some(column));
        }
        Ok(true)
    }

    fn format(&self) -> String {
        "a table in memory".into()
    }

    fn keys(&self) -> Option<Cells> {
        Some(self.frame.keys.clone())
    }
}
