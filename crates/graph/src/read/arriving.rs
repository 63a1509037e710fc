//! Queries from a pipe, handed on as their lines arrive.
//!
//! The readers look ahead to tell a table's layout, which would leave a program that waits for its answer waiting for
//! ever. So whatever has arrived is read as a small file of its own, after the first lines of the stream.

use std::io::Read;
use std::path::Path;

use super::records::{QueryRow, Reader, Records, read_queries};
use super::source::line_breaks;
use super::table::Table;
use super::{Growth, MAX_ROW_BYTES};
use crate::{Error, Message, ReadOptions, Result};

/// The first lines, which decide the layout.
const OPENING_LINES: u64 = 100;

/// The queries of a stream, in [`read_queries`]'s formats. Each item has the rows that had arrived when it was asked for.
/// A stream that is not lines of UTF-8 is one item, at its end.
pub struct ArrivingQueries<R> {
    stream: R,
    options: ReadOptions,
    /// What has been read and not handed on.
    pending: Vec<u8>,
    opening: Vec<u8>,
    opening_lines: u64,
    lines_done: u64,
    has_ended: bool,
}

fn path() -> &'static Path {
    Path::new("-")
}

/// Whether a stream that starts so has a row on each line.
fn has_lines(start: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(start) else { return false };
    let first = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let is_whole_row = || {
        let row = serde_json::from_str::<serde_json::Value>(first);
        row.is_ok_and(|row| row.is_object() || row[0].is_string())
    };
    let is_binary = text.contains(|letter: char| letter.is_ascii_control() && !letter.is_ascii_whitespace());
    !is_binary && !text.starts_with("BZh") && (!first.starts_with(['{', '[']) || is_whole_row())
}

impl<R: Read> ArrivingQueries<R> {
    /// Messages call the stream standard input.
    pub fn new(stream: R, options: &ReadOptions) -> Self {
        let options = options.clone();
        Self { stream, options, pending: vec![], opening: vec![], opening_lines: 0, lines_done: 0, has_ended: false }
    }

    /// Waits for more, and takes all that there is.
    fn receive(&mut self) -> Result<()> {
        let mut buffer = vec![0; 1 << 18];
        match self.stream.read(&mut buffer) {
            Ok(0) => self.has_ended = true,
            Ok(length) => self.pending.extend_from_slice(&buffer[..length]),
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::reading(path())(error)),
        }
        Ok(())
    }

    /// The length of the pending lines, once there are any.
    fn await_lines(&mut self) -> Result<usize> {
        while !self.has_ended && self.pending.len() <= MAX_ROW_BYTES {
            if let Some(last) = memchr::memrchr(b'\n', &self.pending) {
                return Ok(last + 1);
            }
            self.receive()?;
        }
        Ok(self.pending.len())
    }

    fn open(&self, bytes: Vec<u8>) -> Result<Records<QueryRow>> {
        let mut options = self.options.clone();
        options.files.insert(path().to_owned(), bytes.into());
        read_queries(path(), &options)
    }

    fn whole(&mut self) -> Result<Records<QueryRow>> {
        let mut growth = Growth::default();
        while !self.has_ended {
            self.receive()?;
            growth.grow_to(path(), self.pending.len())?;
        }
        let bytes = std::mem::take(&mut self.pending);
        self.open(bytes)
    }

    fn next_rows(&mut self) -> Result<Option<Records<QueryRow>>> {
        let length = self.await_lines()?;
        if length == 0 {
            return Ok(None);
        }
        let lines = &self.pending[..length];
        let is_lines = || self.options.encoding.is_none() && lines.ends_with(b"\n") && has_lines(lines);
        if self.lines_done == 0 && !is_lines() {
            return self.whole().map(Some);
        }
        let place = Place { repeated: self.opening_lines, skipped: self.lines_done - self.opening_lines };
        let text = [&self.opening, lines].concat();
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            let breaks = line_breaks(&String::from_utf8_lossy(line));
            if self.lines_done < OPENING_LINES {
                self.opening.extend_from_slice(line);
                self.opening_lines += breaks;
            }
            self.lines_done += breaks;
        }
        self.pending.drain(..length);
        let rows = self.open(text).map_err(|error| place.relocate(error))?;
        Ok(Some(Records::new(Later { rows, place })))
    }
}

impl<R: Read> Iterator for ArrivingQueries<R> {
    type Item = Result<Records<QueryRow>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_rows().transpose()
    }
}

/// Where some lines stand in the stream.
#[derive(Clone, Copy)]
struct Place {
    /// The opening lines that were put before them.
    repeated: u64,
    /// The lines between those and them.
    skipped: u64,
}

impl Place {
    fn relocate(self, mut error: Error) -> Error {
        if let Error::Input { location, .. } = &mut error {
            location.line = location.line.map(|line| if line > self.repeated { line + self.skipped } else { line });
        }
        error
    }
}

/// The rows after the opening lines, numbered as in the stream.
struct Later {
    rows: Records<QueryRow>,
    place: Place,
}

impl Reader<QueryRow> for Later {
    fn next(&mut self) -> Result<Option<QueryRow>> {
        let is_repeat = |row: &Result<QueryRow>| row.as_ref().is_ok_and(|row| row.line <= self.place.repeated);
        let row = self.rows.find(|row| !is_repeat(row)).transpose().map_err(|error| self.place.relocate(error))?;
        Ok(row.map(|row| QueryRow { line: row.line + self.place.skipped, ..row }))
    }

    fn table(&self) -> &Table {
        self.rows.table()
    }

    /// Later notes would tell of the opening lines again.
    fn notes(&self) -> Vec<Message> {
        if self.place.repeated == 0 { self.rows.notes() } else { Vec::new() }
    }
}
