//! Results as a table, a row at a time.

use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use serde::Serialize;

use crate::message::{message, needs_feature};
use crate::quoting::{is_formula, spans_rows, unguarded};
use crate::text::quoted;
use crate::workbook_writer::Sheet;
use crate::{Error, Result};

/// The formats that tables are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Tab-separated text under a header.
    #[default]
    Tsv,
    /// Comma-separated text under a header.
    Csv,
    /// One JSON object on each line.
    JsonLines,
    /// An Excel workbook with one sheet.
    Xlsx,
}

impl TableFormat {
    /// The format that a file's extension stands for, which is TSV if it has none.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self> {
        path.as_ref().extension().map_or(Ok(Self::Tsv), |extension| extension.to_string_lossy().parse())
    }
}

impl FromStr for TableFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "tsv" | "tab" | "txt" => Ok(Self::Tsv),
            "csv" => Ok(Self::Csv),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "xlsx" if cfg!(feature = "xlsx") => Ok(Self::Xlsx),
            "xlsx" => Err(Error::Invalid(needs_feature("writing a workbook", "xlsx"))),
            _ => Err(Error::Invalid(message!(
                "cannot write a table as ",
                quoted(name),
                "; choose tsv, csv, jsonl or xlsx"
            ))),
        }
    }
}

/// A value in a table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    /// An id, a name or other text.
    Text(&'a str),
    /// A count or a rank.
    Integer(u64),
    /// A score, written with the digits that single precision has.
    Single(f32),
    /// Any other number. JSON has `null` for one that is not finite.
    Number(f64),
    /// No value.
    Empty,
}

impl<'a> From<Option<&'a str>> for Cell<'a> {
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Empty, Self::Text)
    }
}

/// Writes rows as they come. No text is run as a formula by a spreadsheet, and linkwise reads every id back unchanged.
///
/// ```
/// use linkwise_graph::{Cell, TableFormat, TableWriter};
///
/// let mut table = TableWriter::new(Vec::new(), TableFormat::Csv, &["tail", "score"])?;
/// table.write_row(&[Cell::Text("=1+1"), Cell::Single(-0.1)])?;
/// assert_eq!(table.finish()?, b"tail,score\n\"'=1+1\",-0.1\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TableWriter<W: Write> {
    out: io::BufWriter<W>,
    format: TableFormat,
    columns: Vec<String>,
    guards_formulas: bool,
    /// Where the rows wait, if the table is a workbook.
    sheet: Option<Box<Sheet>>,
}

impl<W: Write> TableWriter<W> {
    /// Starts a table with these columns. It does its own buffering.
    pub fn new(out: W, format: TableFormat, columns: &[&str]) -> io::Result<Self> {
        let mut writer = Self { format, guards_formulas: true, ..Self::for_data(out, columns) };
        match format {
            TableFormat::Xlsx => writer.sheet = Some(Box::new(Sheet::new(columns)?)),
            _ => writer.write_header()?,
        }
        Ok(writer)
    }

    /// A TSV file for other programs to train on: ids are not guarded from spreadsheets, and the header is optional.
    pub(crate) fn for_data(out: W, columns: &[&str]) -> Self {
        let columns = columns.iter().map(|&column| column.to_owned()).collect();
        Self { out: io::BufWriter::new(out), format: TableFormat::Tsv, columns, guards_formulas: false, sheet: None }
    }

    pub(crate) fn write_header(&mut self) -> io::Result<()> {
        if self.format == TableFormat::JsonLines {
            return Ok(());
        }
        let columns = self.columns.clone();
        self.write_delimited(&columns.iter().map(|column| Cell::Text(column)).collect::<Vec<_>>(), false)
    }

    /// Writes a row, which has a cell for each column.
    pub fn write_row(&mut self, cells: &[Cell<'_>]) -> io::Result<()> {
        if cells.len() != self.columns.len() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a row must have one cell for each column"));
        }
        if let Some(sheet) = &mut self.sheet {
            return sheet.add_row(cells);
        }
        if self.format != TableFormat::JsonLines {
            // Unquoted, the reader would skip it as a repeat of the header.
            let equals_header = cells.iter().zip(&self.columns).all(|(cell, column)| *cell == Cell::Text(column));
            return self.write_delimited(cells, equals_header);
        }
        for (index, (column, cell)) in self.columns.iter().zip(cells).enumerate() {
            self.out.write_all(if index == 0 { b"{" } else { b"," })?;
            serde_json::to_writer(&mut self.out, column)?;
            self.out.write_all(b":")?;
            serde_json::to_writer(&mut self.out, cell)?;
        }
        self.out.write_all(b"}\n")
    }

    /// Passes on the rows so far. A workbook's wait for its end.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Flushes the table and returns where it went.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some(sheet) = self.sheet.take() {
            self.out.write_all(&sheet.into_bytes()?)?;
        }
        self.out.flush()?;
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }

    fn write_delimited(&mut self, cells: &[Cell<'_>], quote_all: bool) -> io::Result<()> {
        for (index, cell) in cells.iter().enumerate() {
            if index > 0 {
                self.out.write_all(if self.format == TableFormat::Csv { b"," } else { b"\t" })?;
            }
            match cell {
                Cell::Text(text) => self.write_text(text, quote_all)?,
                Cell::Integer(number) => write!(self.out, "{number}")?,
                Cell::Single(number) => write!(self.out, "{number:?}")?,
                Cell::Number(number) => write!(self.out, "{number:?}")?,
                Cell::Empty => {}
            }
        }
        self.out.write_all(b"\n")
    }

    fn write_text(&mut self, text: &str, must_quote: bool) -> io::Result<()> {
        let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
        let needs_guard = self.guards_formulas && is_formula(text) || spans_rows(text);
        // In many countries a spreadsheet divides CSV at semicolons.
        let needs_quotes = text.contains(['\t', '\n', '\r'])
            || text.starts_with('"')
            || text.starts_with("# ")
            || text.starts_with("% ")
            || text.trim_matches(is_padding) != text
            || self.format == TableFormat::Csv && text.contains([',', ';', '"']);
        if !(must_quote || needs_guard || needs_quotes) {
            return self.out.write_all(text.as_bytes());
        }
        let guard = if needs_guard || unguarded(text).is_some() { "'" } else { "" };
        write!(self.out, "\"{guard}{}\"", text.replace('"', "\"\""))
    }
}
