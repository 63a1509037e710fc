//! Matrix Market's sparse matrices. An entry is an edge from its row to its column.

use std::path::PathBuf;

use super::delimited::Delimited;
use super::document::{DIRECTION, UNDIRECTED};
use crate::read::row::{Cells, Row, Rows};
use crate::read::source::{Text, line_length};
use crate::text::{counted, quoted};
use crate::{Location, Result};

pub(super) fn starts(text: &str) -> bool {
    // The Network Repository writes one percent sign.
    let banner = text.strip_prefix('%').map(|rest| rest.trim_start_matches('%').trim_start());
    banner.and_then(|banner| banner.get(..12)).is_some_and(|word| word.eq_ignore_ascii_case("MatrixMarket"))
}

pub(super) struct MatrixMarket {
    path: PathBuf,
    format: String,
    entries: Delimited,
    /// The number of rows and of columns.
    size: [u64; 2],
    promised_entries: u64,
    entries_read: u64,
    has_values: bool,
    is_symmetric: bool,
}

impl MatrixMarket {
    pub fn new(mut text: Text) -> Result<Self> {
        let first_line = |text: &Text| text.rest()[..line_length(text.rest())].trim().to_lowercase();
        let banner = first_line(&text);
        if !starts(&banner) {
            let remedy =
                "start it with \"%%MatrixMarket matrix coordinate real general\", or rename it if it is a table";
            return Err(text.location().error(format!("this is not the first line of Matrix Market; {remedy}")));
        }
        let says = |word| banner.split_whitespace().any(|other| other == word);
        if !says("coordinate") || says("complex") || says("skew-symmetric") {
            let problem = "of Matrix Market, only real coordinate matrices that are general or symmetric are read";
            return Err(text.location().error(format!("{problem}; write it as a sparse, general matrix")));
        }
        while !text.rest().is_empty() && first_line(&text).chars().next().is_none_or(|first| first == '%') {
            text.pass_row(line_length(text.rest()), 1)?;
        }
        let size_line = first_line(&text);
        let numbers: Vec<_> = size_line.split_whitespace().map(|number| number.parse::<u64>().ok()).collect();
        let [Some(rows), Some(columns), Some(promised_entries)] = numbers[..] else {
            let problem = "is not Matrix Market's size line; give the numbers of rows, columns and entries";
            return Err(text.location().error(format!("{} {problem}", quoted(&size_line))));
        };
        text.pass_row(line_length(text.rest()), 1)?;
        Ok(Self {
            path: text.path().to_owned(),
            format: text.describe("Matrix Market"),
            entries: Delimited::new(text, b" ")?,
            size: [rows, columns],
            promised_entries,
            entries_read: 0,
            has_values: !says("pattern"),
            is_symmetric: says("symmetric"),
        })
    }

    /// The keys and the values of the columns that are the same for every entry.
    fn constants(&self) -> &'static [[&'static str; 2]] {
        if self.size[0] != self.size[1] {
            // Only in a square matrix can row 1 and column 1 be the same thing.
            &[["head_set", "row"], ["tail_set", "column"]]
        } else if self.is_symmetric {
            &[[DIRECTION, UNDIRECTED]]
        } else {
            &[]
        }
    }

    fn check_count(&self) -> Result<()> {
        if self.entries_read == self.promised_entries {
            return Ok(());
        }
        Err(Location::file(&self.path).error(format!(
            "the size line promises {} but the file has {}; it may be cut off, or the count needs correcting",
            counted(self.promised_entries as usize, "entry"),
            self.entries_read
        )))
    }
}

impl Rows for MatrixMarket {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        while row.cells.is_blank() || row.is_comment() {
            row.clear();
            if !self.entries.read(row)? {
                return self.check_count().map(|()| false);
            }
        }
        let is_index = |end: usize| row.cells.get(end).parse().is_ok_and(|index| (1..=self.size[end]).contains(&index));
        if !is_index(0) || !is_index(1) || row.cells.len() != 2 + usize::from(self.has_values) {
            let [rows, columns] = self.size;
            let kind = if self.has_values { "matrix of values" } else { "pattern" };
            let problem = format!("{} is no entry of a {rows} by {columns} {kind}", row.cells.shown());
            return Err(Location::line(&self.path, row.line).error(problem + "; correct it or the file's first lines"));
        }
        self.entries_read += 1;
        self.constants().iter().for_each(|[_, value]| row.cells.push(value));
        Ok(true)
    }

    fn format(&self) -> String {
        self.format.clone()
    }

    fn keys(&self) -> Option<Cells> {
        let own = ["source", "target"].into_iter().chain(self.has_values.then_some("weight"));
        Some(own.chain(self.constants().iter().map(|[key, _]| *key)).collect())
    }
}
