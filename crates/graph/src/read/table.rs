//! Rows of any format, divided into title, header and data.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::delimited::{DELIMITERS, commonest};
use super::layouts::{Keys, key};
use super::row::{Cells, Row, Rows, Tally};
use super::{MAX_COLUMNS, format};
use crate::text::{counted, quoted};
use crate::{Error, Location, ReadOptions, Result};

/// How many rows are looked at before deciding what the first one is.
const LOOKAHEAD: usize = 100;

pub(super) struct Table {
    pub path: PathBuf,
    rows: Box<dyn Rows>,
    /// Rows that were looked at and not yet handed out.
    pub ahead: VecDeque<Row>,
    pub header: Option<Row>,
    pub width: usize,
    /// The row that [`advance`](Self::advance) stopped at.
    pub row: Row,
    pub notes: Vec<String>,
    repeated_headers: Tally,
}

impl Table {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        Self::open_delimited_by(path, options, DELIMITERS)
    }

    pub fn open_delimited_by(path: &Path, options: &ReadOptions, delimiters: &[u8]) -> Result<Self> {
        let rows = format::open(path, options, delimiters)?;
        let mut table = Self {
            path: path.to_owned(),
            header: rows.keys().map(|cells| Row { cells, ..Row::default() }),
            rows,
            ahead: VecDeque::new(),
            width: 0,
            row: Row::default(),
            notes: Vec::new(),
            repeated_headers: Tally::default(),
        };
        while table.ahead.len() < LOOKAHEAD && table.read()? {
            table.ahead.push_back(std::mem::take(&mut table.row));
        }
        Ok(table)
    }

    /// Sets aside the header, if there is one, and the titles and comments above it.
    pub fn find_header(&mut self, has_header: Option<bool>, is_header: impl Fn(&Cells) -> bool) {
        let widths = |rows: &VecDeque<Row>| rows.iter().map(|row| row.cells.len()).collect::<Vec<_>>();
        let usual_width = |rows: &VecDeque<Row>| commonest(&widths(rows)).map_or(0, |(_, width)| width);
        if self.header.is_none() {
            let usual = usual_width(&self.ahead);
            let is_remark = |row: &Row| {
                let first = row.cells.get(0);
                let is_marked = first.len() == 1 || first.get(1..2) == Some(" ") || row.cells.len() != usual;
                row.is_comment() && is_marked || row.line == 1 && first.starts_with("sep=") && row.cells.filled() == 1
            };
            let is_title = |row: &Row, below: &Row| is_remark(row) || row.cells.filled() < below.cells.filled();
            let under_titles = |&at: &usize| self.ahead.range(..at).all(|row| is_title(row, &self.ahead[at]));
            let known = self.ahead.iter().position(|row| is_header(&row.cells)).filter(under_titles);
            let first = self.ahead.iter().take_while(|row| is_remark(row)).count();
            let widest = self.ahead.iter().map(|row| row.cells.filled()).max().unwrap_or(0);
            let header = match has_header {
                Some(false) => None,
                Some(true) => {
                    known.or(self.ahead.iter().position(|row| !is_remark(row) && row.cells.filled() >= widest.min(2)))
                }
                None => known,
            };
            // Nothing but remarks means that the ids start with their mark.
            let skipped = header.unwrap_or(if first == self.ahead.len() { 0 } else { first });
            if let Some(top) = self.ahead.front().filter(|_| skipped > 0) {
                let remark =
                    format!("skipped {} above the table, starting {}", counted(skipped, "line"), top.cells.shown());
                self.notes.push(Location::line(&self.path, top.line).note(remark));
            }
            self.ahead.drain(..skipped);
            self.header = header.and_then(|_| self.ahead.pop_front());
        }
        let extent = self.ahead.iter().map(|row| row.cells.extent()).max().unwrap_or(0);
        self.width = match &self.header {
            Some(header) => header.cells.len().min(extent.max(header.cells.extent())),
            None => usual_width(&self.ahead).min(extent),
        };
    }

    pub fn keys(&self) -> Option<Keys> {
        self.header.as_ref().map(|header| Keys::of(&header.cells))
    }

    /// The column that a user means by a name or by a number from 1.
    pub fn column(&self, wanted: &str) -> Result<usize> {
        let by_number = wanted.trim().parse::<usize>().ok().filter(|number| (1..=self.width).contains(number));
        let found = by_number.map(|number| number - 1).or_else(|| position_of(&self.header.as_ref()?.cells, wanted));
        found.ok_or_else(|| {
            self.error_at_top(&format!(
                "there is no column {}; give a name or a number from 1 to {}",
                quoted(wanted),
                self.width
            ))
        })
    }

    /// An error about the table's shape, which shows its header or first row.
    pub fn error_at_top(&self, problem: &str) -> Error {
        match self.header.as_ref().or(self.ahead.front()) {
            Some(top) => {
                let location = Location { path: self.path.clone(), line: Some(top.line).filter(|&line| line > 0) };
                location.error(format!("found {}, but {problem}", top.cells.shown()))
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
            }
            let row = &self.row;
            if self
                .header
                .as_ref()
                .is_some_and(|top| top.line > 0 && top.cells == row.cells && top.quoted == row.quoted)
            {
                self.repeated_headers.add(row.line);
            } else if row.cells.len() > self.width && row.cells.extent() > self.width {
                return Err(self.wrong_width("put quotes around a cell that holds the delimiter"));
            } else {
                return Ok(true);
            }
        }
    }

    pub fn wrong_width(&self, remedy: &str) -> Error {
        let (cells, expected) = (&self.row.cells, counted(self.width, "column"));
        self.location().error(format!("expected {expected} but found {}: {}; {remedy}", cells.len(), cells.shown()))
    }

    /// A cell of the current row that must hold one value.
    #[inline]
    pub fn required(&self, column: usize, role: &str) -> Result<&str> {
        let cell = self.optional(column, role)?;
        if !cell.is_empty() {
            Ok(cell)
        } else if column >= self.row.cells.len() {
            Err(self.wrong_width("complete the row or remove it"))
        } else {
            let problem =
                format!("the {role} is missing from {}; fill it in or remove the row", self.row.cells.shown());
            Err(self.location().error(problem))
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

    /// Everything that was skipped or changed so far.
    pub fn all_notes(&self) -> Vec<String> {
        let repeated = self.repeated_headers.note(&self.path, "skipped a repeat of the header");
        self.notes.iter().cloned().chain(self.rows.notes()).chain(repeated).collect()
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
