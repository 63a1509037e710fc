//! What every format is turned into.

use std::path::Path;

use crate::text::{counted, listed, quoted};
use crate::{Location, Result};

/// Texts stored end to end, so that refilling allocates nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// A cell, which is empty past the end of the row.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    /// How many cells are not empty.
    pub fn filled(&self) -> usize {
        self.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// How many cells there are without the empty ones at the end.
    pub fn extent(&self) -> usize {
        self.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The cells as a message shows them.
    pub fn shown(&self) -> String {
        listed(self.iter().map(quoted))
    }
}

impl<'a> FromIterator<&'a str> for Cells {
    fn from_iter<Texts: IntoIterator<Item = &'a str>>(texts: Texts) -> Self {
        let mut cells = Self::default();
        texts.into_iter().for_each(|text| cells.push(text));
        cells
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    pub cells: Cells,
    pub line: u64,
    /// Whether any cell was in quotes.
    pub quoted: bool,
    /// The cells that hold a list or a record, which cannot be an id.
    pub nested: Vec<usize>,
    /// For an RDF statement about a literal, its language tag, which may be empty.
    pub literal: Option<String>,
}

impl Row {
    pub fn clear(&mut self) {
        self.cells.text.clear();
        self.cells.ends.clear();
        self.quoted = false;
        self.nested.clear();
        self.literal = None;
    }

    /// Whether this looks like a remark at the top of an edge list.
    pub fn is_comment(&self) -> bool {
        !self.quoted && self.cells.get(0).starts_with(['#', '%'])
    }
}

/// A reader of one format.
pub(super) trait Rows: Send {
    /// Fills an empty row, or says that there are no more.
    fn read(&mut self, row: &mut Row) -> Result<bool>;

    /// The format, in words.
    fn format(&self) -> String;

    /// The column names, in formats that store them apart from the rows.
    fn keys(&self) -> Option<Cells> {
        None
    }

    /// What was changed or skipped so far.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How many rows something happened to, and the first of them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub count: usize,
    first_line: u64,
}

impl Tally {
    pub fn add(&mut self, line: u64) {
        if self.count == 0 {
            self.first_line = line;
        }
        self.count += 1;
    }

    pub fn note(&self, path: &Path, what: &str) -> Option<String> {
        let more = (self.count > 1).then(|| format!(" (and in {})", counted(self.count - 1, "later row")));
        let remark = format!("{what}{}", more.unwrap_or_default());
        (self.count > 0).then(|| Location::line(path, self.first_line).note(remark))
    }
}
