//! Telling titles, comments and the header from the data.

use super::Table;
use crate::Location;
use crate::read::formats::commonest;
use crate::read::row::{Cells, Row, Shape};
use crate::text::counted;

impl Table {
    /// The commonest number of cells in the rows ahead, not counting comments unless there is nothing else.
    fn usual_width(&self) -> usize {
        let has_data = self.ahead.iter().any(|row| !row.is_comment());
        let rows = self.ahead.iter().filter(|row| !has_data || !row.is_comment());
        commonest(&rows.map(|row| row.cells.len()).collect::<Vec<_>>()).map_or(0, |(_, width)| width)
    }

    /// Sets aside the header, if there is one, and the titles and comments above it.
    pub fn find_header(&mut self, has_header: Option<bool>, is_header: impl Fn(&Cells) -> bool) {
        if self.header.is_none() {
            let usual = self.usual_width();
            let is_remark = |row: &Row| {
                let first = row.cells.get(0);
                let is_marked = first.len() == 1 || first.get(1..2) == Some(" ") || row.cells.len() != usual;
                row.is_comment() && is_marked || row.line == 1 && first.starts_with("sep=") && row.cells.filled() == 1
            };
            // In `# source target` the mark is a cell, though no column.
            let names = |row: &Row| match row.cells.get(0) {
                "#" | "%" if self.shape == Shape::Text(b' ') => row.cells.iter().skip(1).collect(),
                _ => row.cells.clone(),
            };
            // A comment is a header only if it has a word for each column: `# from here to there` is none.
            let has_data = self.ahead.iter().any(|row| !row.is_comment());
            let fits = |row: &Row| !row.is_comment() || names(row).len() == usual || !has_data;
            let is_title = |row: &Row, below: &Row| is_remark(row) || row.cells.filled() < below.cells.filled();
            let under_titles = |&at: &usize| self.ahead.range(..at).all(|row| is_title(row, &self.ahead[at]));
            let known = self.ahead.iter().position(|row| fits(row) && is_header(&names(row))).filter(under_titles);
            let first = self.ahead.iter().take_while(|row| is_remark(row)).count();
            let widest = self.ahead.iter().map(|row| row.cells.filled()).max().unwrap_or(0);
            let header = match has_header {
                Some(false) => None,
                Some(true) => {
                    known.or(self.ahead.iter().position(|row| !is_remark(row) && row.cells.filled() >= widest.min(2)))
                }
                None => known,
            };
            let header_names = header.map(|at| names(&self.ahead[at]));
            // Nothing but remarks means that the ids start with their mark.
            let are_marks_ids = first == self.ahead.len();
            self.skip(header.unwrap_or(if are_marks_ids { 0 } else { first }));
            if let Some(cells) = header_names {
                self.header = self.ahead.pop_front();
                self.header.iter_mut().for_each(|header| header.cells = cells.clone());
            }
            if are_marks_ids && header.is_none() {
                self.shape = Shape::Table;
            }
        }
        self.measure();
    }

    /// Sets aside the rows with one value at the top of a table that has no header.
    pub fn skip_titles(&mut self) {
        let titles = self.ahead.iter().take_while(|row| row.cells.filled() == 1).count();
        if 2 * titles <= self.ahead.len() {
            self.skip(titles);
            self.measure();
        }
    }

    pub fn take_first_row_as_header(&mut self) {
        self.header = self.ahead.pop_front();
        self.measure();
    }

    pub fn take_header_as_data(&mut self) {
        self.header.take().into_iter().for_each(|row| self.ahead.push_front(row));
        self.measure();
    }

    fn skip(&mut self, rows: usize) {
        if let Some(top) = self.ahead.front().filter(|_| rows > 0) {
            let remark = format!("skipped {} above the table, starting {}", counted(rows, "line"), top.cells.shown());
            self.notes.push(Location::line(&self.path, top.line).note(remark));
        }
        self.ahead.drain(..rows);
    }

    /// Finds the width, and clears the rows ahead of those that are no data.
    fn measure(&mut self) {
        self.width = self.header.as_ref().map_or_else(|| self.usual_width(), |header| header.cells.len());
        for row in std::mem::take(&mut self.ahead) {
            self.row = row;
            if self.is_data() {
                self.ahead.push_back(std::mem::take(&mut self.row));
            }
        }
        let extent = self.ahead.iter().map(|row| row.cells.extent()).max().unwrap_or(0);
        self.width = self.width.min(extent.max(self.header_cells().extent()));
        self.first_row = self.ahead.front().cloned().unwrap_or_default();
    }

    /// Whether the current row is data, and not a comment or the header again, which are counted.
    #[inline]
    pub(super) fn is_data(&mut self) -> bool {
        let row = &self.row;
        let is_repeat = |top: &Row| top.line > 0 && top.cells == row.cells && top.has_quotes() == row.has_quotes();
        if self.header.as_ref().is_some_and(is_repeat) {
            self.repeated_headers.add(row.line);
            return false;
        }
        let (true, Shape::Text(delimiter)) = (row.is_comment(), self.shape) else { return true };
        // An id may start with the mark, as a hashtag does.
        let after_mark = &row.cells.get(0)[1..];
        let is_set_off = after_mark.starts_with(' ') || after_mark.is_empty() && delimiter == b' ';
        let is_misfit = row.cells.len() == 1 && self.width > 1 || row.cells.extent() > self.width;
        if is_set_off || is_misfit {
            self.comments.add(row.line);
        }
        !(is_set_off || is_misfit)
    }
}
