//! Lists of results, as a table for people, a streamed table for programs, or one JSON list.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use linkwise::graph::{Cell, Labels, Prefixes, TableFormat, TableWriter, printable, write_atomically};
use linkwise::named::RowSink;

use crate::args::{Global, check_output, usage};
use crate::output::{stdout, table};

#[derive(Args)]
pub struct RowArgs {
    /// Write the results to this .tsv, .csv, .jsonl or .xlsx file
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write the results in this format
    #[arg(long, conflicts_with = "json", help_heading = "Output",
        value_parser = PossibleValuesParser::new(["tsv", "csv", "jsonl"]).try_map(|name| name.parse::<TableFormat>()))]
    format: Option<TableFormat>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Aligned for reading, which needs all rows at once.
    Aligned,
    Json,
    Table(TableFormat),
}

/// Where a list of results will go.
pub struct Destination {
    style: Style,
    file: Option<PathBuf>,
    prefixes: Prefixes,
}

impl RowArgs {
    /// The file, if the results are to be a web page.
    pub fn page<'a>(&self, global: &Global, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Option<&Path>> {
        let is_page = |path: &&Path| {
            path.extension().is_some_and(|end| ["html", "htm"].iter().any(|known| end.eq_ignore_ascii_case(known)))
        };
        let Some(path) = self.output.as_deref().filter(is_page) else { return Ok(None) };
        if global.json || self.format.is_some() {
            return Err(usage("a web page has one format: leave out --json and --format"));
        }
        check_output(path, inputs)?;
        Ok(Some(path))
    }

    /// Whether a file or a format is asked for.
    pub fn is_given(&self) -> bool {
        self.output.is_some() || self.format.is_some()
    }

    /// `usual` is the style if none is asked for.
    pub fn destination<'a>(
        &self,
        global: &Global,
        usual: Style,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Destination> {
        let asked = self.format.map(Style::Table).or(global.json.then_some(Style::Json));
        match &self.output {
            Some(path) => Destination::file(path, asked, inputs),
            None => Ok(Destination::standard_output(asked.unwrap_or(usual))),
        }
    }
}

impl Destination {
    pub fn standard_output(style: Style) -> Self {
        Self { style, file: None, prefixes: Prefixes::default() }
    }

    /// Shortens the IRIs in a table for people by the data's prefixes.
    pub fn with_prefixes(self, labels: &Labels) -> Self {
        Self { prefixes: labels.prefixes().clone(), ..self }
    }

    /// A file, in the style that its extension stands for unless one is given.
    pub fn file<'a>(path: &Path, style: Option<Style>, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        if style.is_some() && TableFormat::of_path(path).is_ok_and(|format| format == TableFormat::Xlsx) {
            return Err(usage("a workbook has one format: leave out --json and --format"));
        }
        let style = match style {
            Some(style) => style,
            None if path.extension().is_some_and(|extension| extension == "json") => Style::Json,
            None => Style::Table(TableFormat::of_path(path).map_err(|error| usage(&error))?),
        };
        check_output(path, inputs)?;
        Ok(Self { file: Some(path.to_owned()), ..Self::standard_output(style) })
    }

    pub fn is_json(&self) -> bool {
        self.style == Style::Json
    }

    /// Lets `fill` write the rows. A file appears only if `fill` succeeds.
    pub fn write(&self, columns: &[&str], fill: impl FnOnce(&mut Rows) -> Result<()>) -> Result<()> {
        let write_to = |out: &mut dyn Write| {
            let sink = match self.style {
                Style::Aligned => Sink::Aligned(out, vec![], vec![false; columns.len()]),
                Style::Json => Sink::Json(BufWriter::new(out), true),
                Style::Table(format) => Sink::Table(TableWriter::new(out as &mut dyn Write, format, columns)?),
            };
            let mut rows = Rows { columns, sink, prefixes: &self.prefixes };
            fill(&mut rows)?;
            anyhow::Ok(rows.finish()?)
        };
        let Some(path) = &self.file else { return write_to(&mut stdout()) };
        let mut failure = None;
        let written = write_atomically(path, |file| {
            write_to(file).map_err(|error| {
                error.downcast().unwrap_or_else(|other| {
                    failure = Some(other);
                    io::ErrorKind::Other.into()
                })
            })
        });
        failure.map_or(written.map_err(Into::into), Err)
    }
}

enum Sink<'a> {
    /// With the rows so far, and whether each column holds numbers.
    Aligned(&'a mut dyn Write, Vec<Vec<String>>, Vec<bool>),
    /// With whether the list is still empty.
    Json(BufWriter<&'a mut dyn Write>, bool),
    Table(TableWriter<&'a mut dyn Write>),
}

pub struct Rows<'a> {
    columns: &'a [&'a str],
    sink: Sink<'a>,
    prefixes: &'a Prefixes,
}

fn shown(cell: &Cell, prefixes: &Prefixes) -> String {
    match cell {
        Cell::Text(text) => printable(&prefixes.shorten(text)).into_owned(),
        Cell::Integer(number) => number.to_string(),
        Cell::Single(number) => shown(&Cell::Number(f64::from(*number)), prefixes),
        Cell::Number(number) if *number == 0.0 || (1e-3..1e9).contains(&number.abs()) => format!("{number:.4}"),
        Cell::Number(number) => format!("{number:.3e}"),
        Cell::Empty => String::new(),
    }
}

impl RowSink for Rows<'_> {
    type Error = anyhow::Error;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        Ok(self.push(cells)?)
    }
}

impl Rows<'_> {
    pub fn push<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        let cells: Vec<Cell> = cells.into_iter().collect();
        match &mut self.sink {
            Sink::Table(table) => return table.write_row(&cells),
            Sink::Aligned(_, rows, is_number) => {
                is_number
                    .iter_mut()
                    .zip(&cells)
                    .for_each(|(is_number, cell)| *is_number |= !matches!(cell, Cell::Text(_) | Cell::Empty));
                rows.push(cells.iter().map(|cell| shown(cell, self.prefixes)).collect());
            }
            Sink::Json(out, is_first) => {
                out.write_all(if std::mem::take(is_first) { b"[\n" } else { b",\n" })?;
                serde::Serializer::collect_map(&mut serde_json::Serializer::new(out), self.columns.iter().zip(&cells))?;
            }
        }
        Ok(())
    }

    /// Adds a row that holds lists, in place of [`push`](Self::push), if the destination is JSON.
    pub fn push_json(&mut self, row: &serde_json::Value) -> io::Result<()> {
        let Sink::Json(out, is_first) = &mut self.sink else { unreachable!("the caller checks the style") };
        out.write_all(if std::mem::take(is_first) { b"[\n" } else { b",\n" })?;
        Ok(serde_json::to_writer(out, row)?)
    }

    /// Passes on the rows so far, if the style allows that.
    pub fn flush(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Table(table) => table.flush(),
            Sink::Json(out, _) => out.flush(),
            Sink::Aligned(..) => Ok(()),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self.sink {
            Sink::Table(table) => table.finish().map(drop),
            Sink::Json(mut out, is_empty) => {
                out.write_all(if is_empty { b"[]\n" } else { b"\n]\n" }).and_then(|()| out.flush())
            }
            Sink::Aligned(out, rows, is_number) => writeln!(out, "{}", aligned(self.columns, rows, &is_number)),
        }
    }
}

/// Puts each name before its id and the probability before the score, and leaves out the columns that are empty.
fn aligned(columns: &[&str], mut rows: Vec<Vec<String>>, is_number: &[bool]) -> String {
    for (name, column) in columns.iter().enumerate() {
        let Some(id) = columns.iter().position(|other| column.strip_suffix("_name") == Some(other)) else { continue };
        for row in &mut rows {
            let text = std::mem::take(&mut row[name]);
            if !text.is_empty() && text != row[id] {
                row[id] = format!("{text} ({})", row[id]);
            }
        }
    }
    let is_used = |&column: &usize| {
        rows.iter().any(|row| !row[column].is_empty()) || rows.is_empty() && !columns[column].ends_with("_name")
    };
    let mut used: Vec<usize> = (0..columns.len()).filter(is_used).collect();
    let place = |name: &str| used.iter().position(|&column| columns[column] == name);
    if let Some((score, probability)) = place("score").zip(place("probability")).filter(|(score, later)| score < later)
    {
        used[score..=probability].rotate_right(1);
    }
    let header: Vec<&str> = used.iter().map(|&column| columns[column]).collect();
    table(&header, rows.iter().map(|row| used.iter().map(|&column| row[column].clone()).collect()), |index| {
        is_number[used[index]]
    })
}
