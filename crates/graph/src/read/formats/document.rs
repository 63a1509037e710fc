//! Files that are read whole, into a table of edges and a table of nodes.

use std::path::{Path, PathBuf};

use crate::message::Message;
use crate::read::row::{Cells, Extras, Row, Rows, Shape};
use crate::read::source::line_breaks;
use crate::read::{Growth, MAX_COLUMNS, MAX_ROW_BYTES};
use crate::{Id, Location, Result, Vocabulary};

/// The column in which a format says whether an edge is directed, as Gephi's tables do.
pub(super) const DIRECTION: &str = "direction";
pub(super) const UNDIRECTED: &str = "undirected";

/// The column of a key.
#[derive(Clone, Copy, Default)]
pub(super) struct Column(pub usize);

impl Id for Column {
    fn from_index(index: usize) -> Self {
        Self(index)
    }

    fn index(self) -> usize {
        self.0
    }
}

/// Where a value belongs in its row.
struct Place {
    column: u32,
    is_nested: bool,
}

struct RowEnd {
    line: u64,
    /// The number of values in this row and those before it.
    values: usize,
}

/// A table that stores only the cells that are filled. Its columns have keys, unless it is a workbook's.
#[derive(Default)]
pub(super) struct Sheet {
    path: PathBuf,
    keys: Vocabulary<Column>,
    width: usize,
    /// The empty columns at the left, which are not handed out.
    margin: Option<usize>,
    values: Cells,
    places: Vec<Place>,
    ends: Vec<RowEnd>,
    /// The bytes of the values of the rows that have ended.
    ended_bytes: usize,
    growth: Growth,
    rows_read: usize,
}

impl Sheet {
    /// These keys are its first columns.
    pub fn new(path: &Path, keys: &[&str]) -> Self {
        Self { path: path.to_owned(), keys: keys.iter().collect(), width: keys.len(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Gives the current row a value. Of several for one key, the first counts.
    pub fn set(&mut self, key: &str, value: &str) {
        self.set_cell(key, value, false);
    }

    /// Like [`set`](Self::set), for a value that may be a list or a record.
    pub fn set_cell(&mut self, key: &str, value: &str, is_nested: bool) {
        if !value.is_empty() {
            let Column(column) = self.keys.insert(key);
            self.put(column, value, is_nested);
        }
    }

    /// Fills a cell of the current row by its position.
    pub fn put(&mut self, column: usize, value: &str, is_nested: bool) {
        self.width = self.width.max(column + 1);
        self.margin = Some(self.margin.map_or(column, |margin| margin.min(column)));
        self.values.push(value);
        self.places.push(Place { column: column as u32, is_nested });
    }

    /// Fails if the current row, which starts on this line, is past a limit.
    pub fn check_row(&self, line: u64) -> Result<()> {
        let refuse = |problem: String| Err(Location::line(&self.path, line).error(problem));
        if self.width > MAX_COLUMNS {
            return refuse(format!(
                "there are more than the limit of {MAX_COLUMNS} columns or attributes; remove some"
            ));
        }
        if self.values.bytes() - self.ended_bytes > MAX_ROW_BYTES {
            return refuse("the values of this record pass the limit of 1 MiB; leave out its long ones".into());
        }
        Ok(())
    }

    pub fn end_row(&mut self, line: u64) -> Result<()> {
        self.check_row(line)?;
        self.ended_bytes = self.values.bytes();
        self.ends.push(RowEnd { line, values: self.places.len() });
        let per_value = size_of::<Place>() + size_of::<usize>();
        self.growth.grow_to(&self.path, self.ended_bytes + per_value * self.places.len())
    }

    /// Fills an empty row with the one at this position, if there is one.
    pub fn copy_row(&self, index: usize, row: &mut Row) -> bool {
        let Some(end) = self.ends.get(index) else { return false };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].values);
        let mut value_of_column = vec![None; self.width];
        for value in start..end.values {
            value_of_column[self.places[value].column as usize].get_or_insert(value);
        }
        let margin = if self.keys.is_empty() { self.margin.unwrap_or(0) } else { 0 };
        for (column, value) in value_of_column.into_iter().skip(margin).enumerate() {
            row.cells.push(value.map_or("", |value| self.values.get(value)));
            if value.is_some_and(|value| self.places[value].is_nested) {
                row.nested.push(column);
            }
        }
        row.line = end.line;
        true
    }
}

impl Rows for Sheet {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.rows_read += 1;
        Ok(self.copy_row(self.rows_read - 1, row))
    }

    fn format(&self) -> String {
        "a table of nodes".into()
    }

    fn keys(&self) -> Option<Cells> {
        (!self.keys.is_empty()).then(|| self.keys.iter().map(|(_, key)| key).collect())
    }

    fn shape(&self) -> Shape {
        if self.keys.is_empty() { Shape::Table } else { Shape::Graph }
    }
}

/// The edges of a file, which are its rows, and whatever else it says.
pub(super) struct Document {
    pub format: String,
    pub edges: Sheet,
    pub nodes: Sheet,
    /// The names of the relations, each after its id.
    pub relation_names: Vec<[String; 2]>,
    pub notes: Vec<Message>,
}

impl Document {
    pub fn new(path: &Path, format: String) -> Self {
        let edges = Sheet::new(path, &[]);
        let nodes = Sheet::new(path, &["id"]);
        Self { format, edges, nodes, relation_names: Vec::new(), notes: Vec::new() }
    }
}

impl Rows for Document {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.edges.read(row)
    }

    fn format(&self) -> String {
        self.format.clone()
    }

    fn keys(&self) -> Option<Cells> {
        self.edges.keys()
    }

    fn shape(&self) -> Shape {
        self.edges.shape()
    }

    fn notes(&self) -> Vec<Message> {
        self.notes.clone()
    }

    fn take_extras(&mut self) -> Extras {
        let nodes = std::mem::take(&mut self.nodes);
        Extras {
            nodes: if nodes.is_empty() { None } else { Some(Box::new(nodes)) },
            relation_names: std::mem::take(&mut self.relation_names),
            ..Extras::default()
        }
    }
}

/// Finds the lines of places in a text, quickly if they are asked for in order.
pub(super) struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: u64,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub fn at(&mut self, offset: usize) -> u64 {
        let mut offset = self.text.floor_char_boundary(offset);
        if self.text[..offset].ends_with('\r') && self.text[offset..].starts_with('\n') {
            offset -= 1;
        }
        if offset < self.offset {
            self.line -= line_breaks(&self.text[offset..self.offset]);
        } else {
            self.line += line_breaks(&self.text[self.offset..offset]);
        }
        self.offset = offset;
        self.line
    }

    /// The line on which a slice of the text starts.
    pub fn of_part(&mut self, part: &str) -> u64 {
        self.at(part.as_ptr().addr() - self.text.as_ptr().addr())
    }
}
