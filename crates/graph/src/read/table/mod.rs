//! Rows of any format, divided into title, header and data.

mod top;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::formats::Wanted;
use super::layouts::{Keys, key};
use super::row::{Cells, Extras, Row, Rows, Shape, Tally};
use super::{MAX_COLUMNS, formats};
use crate::message::{Message, message};
use crate::text::{counted, quoted};
use crate::{Error, Location, ReadOptions, Result};

/// How many rows are looked at before deciding what the first one is.
const LOOKAHEAD: usize = 100;

pub(super) struct Table {
    pub path: PathBuf,
    rows: Box<dyn Rows>,
    pub shape: Shape,
    /// Rows that were looked at and not yet handed out.
    pub ahead: VecDeque<Row>,
    pub header: Option<Row>,
    /// The first row of data, for messages.
    pub first_row: Row,
    pub width: usize,
    /// The row that [`advance`](Self::advance) stopped at.
    pub row: Row,
    pub notes: Vec<Message>,
    repeated_headers: Tally,
    comments: Tally,
}

impl Table {
    pub fn open(path: &Path, options: &ReadOptions, wanted: Wanted) -> Result<Self> {
        Self::of_rows(path, formats::open(path, options, wanted)?)
    }

    pub fn of_rows(path: &Path, rows: Box<dyn Rows>) -> Result<Self> {
        let mut table = Self {
            path: path.to_owned(),
            shape: rows.shape(),
            header: rows.keys().map(Row::of),
            rows,
            ahead: VecDeque::new(),
            first_row: Row::default(),
            width: 0,
            row: Row::default(),
            notes: Vec::new(),
            repeated_headers: Tally::default(),
            comments: Tally::default(),
        };
        // Comments say nothing about the columns, and some files start with hundreds.
        let mut rows_of_data = 0;
        while rows_of_data < LOOKAHEAD && table.ahead.len() < 10 * LOOKAHEAD && table.read()? {
            rows_of_data += usize::from(!table.row.is_comment() || table.row.cells.bytes() > 1000);
            table.ahead.push_back(std::mem::take(&mut table.row));
        }
        Ok(table)
    }

    /// The names of the columns, which are none without a header.
    pub fn header_cells(&self) -> &Cells {
        static NONE: Cells = Cells::new();
        self.header.as_ref().map_or(&NONE, |header| &header.cells)
    }

    /// A column's cells in the rows ahead, without the empty ones.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.ahead.iter().map(move |row| row.cells.get(column)).filter(|cell| !cell.is_empty())
    }

    /// Whether there are such cells, and all of them pass a test.
    pub fn all(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        self.cells(column).next().is_some() && self.cells(column).all(test)
    }

    /// How many of those cells differ.
    pub fn distinct(&self, column: usize) -> usize {
        self.cells(column).collect::<HashSet<_>>().len()
    }

    pub fn keys(&self) -> Option<Keys> {
        self.header.as_ref().map(|header| Keys::of(&header.cells))
    }

    /// The column that a user means by a name or by a number from 1.
    pub fn column(&self, wanted: &str) -> Result<usize> {
        let by_number = wanted.trim().parse::<usize>().ok().filter(|number| (1..=self.width).contains(number));
        let found = by_number.map(|number| number - 1).or_else(|| position_of(&self.header.as_ref()?.cells, wanted));
        found.ok_or_else(|| {
            self.error_at_top(format!(
                "there is no column {}; give a name or a number from 1 to {}",
                quoted(wanted),
                self.width
            ))
        })
    }

    /// An error about the table's shape, which shows its header or first row.
    pub fn error_at_top(&self, problem: impl Into<Message>) -> Error {
        match self.header.as_ref().or(Some(&self.first_row).filter(|row| row.line > 0)) {
            Some(top) => {
                let location = Location { path: self.path.clone(), line: Some(top.line).filter(|&line| line > 0) };
                location.error(message!("found ", top.cells.shown(), ", but ", problem))
            }
            None => Location::file(&self.path).error("the file is empty"),
        }
    }

    pub fn location(&self) -> Location {
        Location::line(&self.path, self.row.line)
    }

    /// Moves to the next row of data, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            if let Some(row) = self.ahead.pop_front() {
                self.row = row;
            } else if !self.read()? {
                return Ok(false);
            } else if !self.is_data() {
                continue;
            }
            if self.row.cells.len() > self.width && self.row.cells.extent() > self.width {
                return Err(self.wrong_width("put quotes around a cell that holds the delimiter"));
            }
            return Ok(true);
        }
    }

    pub fn wrong_width(&self, remedy: &str) -> Error {
        let (cells, expected) = (&self.row.cells, counted(self.width, "column"));
        self.location().error(format!("expected {expected} but found {}: {}; {remedy}", cells.len(), cells.shown()))
    }

    /// A cell of the current row that must hold one value.
    #[inline(always)]
    pub fn required(&self, column: usize, role: &str) -> Result<&str> {
        let cell = self.row.cells.get(column);
        if cell.is_empty() || self.row.nested.contains(&column) {
            return Err(self.lacks_value(column, role));
        }
        Ok(cell)
    }

    #[cold]
    fn lacks_value(&self, column: usize, role: &str) -> Error {
        if let Err(not_single) = self.optional(column, role) {
            not_single
        } else if column >= self.row.cells.len() {
            self.wrong_width("complete the row or remove it")
        } else {
            let problem =
                format!("the {role} is missing from {}; fill it in or remove the row", self.row.cells.shown());
            self.location().error(problem)
        }
    }

    /// A cell of the current row that holds one value or is empty.
    #[inline]
    pub fn optional(&self, column: usize, role: &str) -> Result<&str> {
        let cell = self.row.cells.get(column);
        if self.row.nested.contains(&column) {
            let problem = format!("the {role} {} is not a single value; it must be a text or a number", quoted(cell));
            return Err(self.location().error(problem));
        }
        Ok(cell)
    }

    pub fn format(&self) -> String {
        self.rows.format()
    }

    pub fn take_extras(&mut self) -> Extras {
        self.rows.take_extras()
    }

    /// Everything that was skipped or changed so far.
    pub fn all_notes(&self) -> Vec<Message> {
        let repeated = self.repeated_headers.note(&self.path, "skipped a repeat of the header");
        let comments = self.comments.note(&self.path, "skipped a comment");
        self.notes.iter().cloned().chain(self.rows.notes()).chain(repeated).chain(comments).collect()
    }

    /// Reads the next row that is not blank.
    #[inline]
    fn read(&mut self) -> Result<bool> {
        loop {
            self.row.clear();
            if !self.rows.read(&mut self.row)? {
                return Ok(false);
            }
            if self.row.cells.len() > MAX_COLUMNS {
                let problem =
                    format!("the row has more than the limit of {MAX_COLUMNS} columns; put one triple on a line");
                return Err(self.location().error(problem));
            }
            // A record with keys is never mere spacing, even if it has no values.
            if !self.row.cells.is_blank() || self.header.as_ref().is_some_and(|header| header.line == 0) {
                return Ok(true);
            }
        }
    }
}

/// The column with this very name or, failing that, with this name in another case or spelling.
pub(super) fn position_of(header: &Cells, name: &str) -> Option<usize> {
    let loose = || header.iter().position(|cell| key(cell) == key(name) && !key(name).is_empty());
    header.iter().position(|cell| cell == name).or_else(loose)
}
