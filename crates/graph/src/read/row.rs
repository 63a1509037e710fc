//! What every format is turned into.

use std::path::Path;

use crate::text::{counted, listed, quoted};
use crate::{Location, Message, Result};

/// Texts stored end to end, so that refilling allocates nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    pub const fn new() -> Self {
        Self { text: String::new(), ends: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// A cell, which is empty past the end of the row.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    /// Like [`get`](Self::get), and faster.
    #[inline]
    pub fn bytes_of(&self, index: usize) -> &[u8] {
        let Some(&end) = self.ends.get(index) else { return &[] };
        &self.text.as_bytes()[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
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
    /// A bit for each cell that was in quotes. The last one stands for all further cells.
    quoted: u64,
    /// The cells that hold a list or a record, which cannot be an id.
    pub nested: Vec<usize>,
    /// For an RDF statement about a literal, its language tag, which may be empty.
    pub literal: Option<String>,
}

impl Row {
    pub fn clear(&mut self) {
        self.cells.text.clear();
        self.cells.ends.clear();
        self.quoted = 0;
        self.nested.clear();
        self.literal = None;
    }

    /// A row that has only these cells.
    pub fn of(cells: Cells) -> Self {
        Self { cells, ..Self::default() }
    }

    pub fn push_quoted(&mut self, cell: &str) {
        self.quoted |= 1 << self.cells.len().min(63);
        self.cells.push(cell);
    }

    pub fn push_nested(&mut self, cell: &str) {
        self.nested.push(self.cells.len());
        self.cells.push(cell);
    }

    #[inline]
    pub fn has_quotes(&self) -> bool {
        self.quoted != 0
    }

    pub fn is_quoted(&self, column: usize) -> bool {
        self.quoted >> column.min(63) & 1 == 1
    }

    /// Whether this starts as a comment does.
    #[inline]
    pub fn is_comment(&self) -> bool {
        matches!(self.cells.bytes_of(0), [b'#' | b'%', ..]) && !self.is_quoted(0)
    }
}

/// What kind of thing the rows of a format are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// Lines of text with this delimiter, some of which may be comments.
    Text(u8),
    Table,
    /// Nodes or edges, whose other columns are attributes that any of them may lack.
    Graph,
}

/// What a file says apart from its rows.
#[derive(Default)]
pub(super) struct Extras {
    pub nodes: Option<Box<dyn Rows>>,
    /// The name of each relation, after its id.
    pub relation_names: Vec<[String; 2]>,
    /// Each RDF prefix, before the start of the IRIs that it stands for.
    pub prefixes: Vec<[String; 2]>,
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

    fn shape(&self) -> Shape {
        Shape::Table
    }

    /// Gives them away. Prefixes are known only after the last row.
    fn take_extras(&mut self) -> Extras {
        Extras::default()
    }

    /// What was changed or skipped so far.
    fn notes(&self) -> Vec<Message> {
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

    pub fn note(&self, path: &Path, what: &str) -> Option<Message> {
        let more = (self.count > 1).then(|| format!(" (and in {})", counted(self.count - 1, "later row")));
        let remark = format!("{what}{}", more.unwrap_or_default());
        (self.count > 0).then(|| Location::line(path, self.first_line).note(remark))
    }
}
