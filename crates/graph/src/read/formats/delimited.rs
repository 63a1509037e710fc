//! Text with a delimiter between cells.
//!
//! CSV libraries cannot read these files: in tab-separated graphs a quote is usually a character and sometimes
//! quoting, and a quote that never closes must be an error instead of one long cell.

use std::cmp::Reverse;

use crate::Result;
use crate::message::{Message, message, setting};
use crate::quoting::{spans_rows, unguarded};
use crate::read::row::{Row, Rows, Shape, Tally};
use crate::read::source::{Text, line_breaks, line_length};
use crate::read::{MAX_COLUMNS, layouts};

/// Every delimiter, in order of preference. A space stands for any run of spaces and tabs.
pub(super) const DELIMITERS: &[u8] = b"\t,;| ";

pub(super) struct Delimited {
    text: Text,
    delimiter: u8,
    usual_width: usize,
    trimmed: Tally,
    unquoted: Tally,
    unguarded: Tally,
}

impl Delimited {
    pub fn new(text: Text, delimiters: &[u8]) -> Result<Self> {
        if text.rest()[..line_length(text.rest())].contains('\0') {
            let problem = message!(
                "this is not a text table; if it is UTF-16 without a byte-order mark, pass ",
                setting("encoding").word("utf-16le")
            );
            return Err(text.location().error(problem));
        }
        let (delimiter, usual_width) = choose_delimiter(text.rest(), delimiters);
        let none = Tally::default();
        Ok(Self { text, delimiter, usual_width, trimmed: none, unquoted: none, unguarded: none })
    }
}

impl Rows for Delimited {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let (rest, line) = (self.text.rest(), self.text.line);
        if rest.is_empty() {
            return Ok(false);
        }
        // A quote in a comment opens nothing.
        let honours_quotes = !matches!(rest.as_bytes(), [b'#' | b'%', b' ', ..]);
        let Some(mut scanned) = scan(rest, self.delimiter, honours_quotes, row) else {
            let problem = "a quoted cell does not end with a quote; close it, and double any quote inside it";
            return Err(self.text.location().error(problem));
        };
        if row.has_quotes() && self.delimiter == b'\t' && row.cells.len() != self.usual_width {
            let mut literal = Row::default();
            let fits = scan(rest, b'\t', false, &mut literal).filter(|_| literal.cells.len() == self.usual_width);
            if let Some(fits) = fits.filter(|_| !scanned.unguarded) {
                (*row, scanned) = (literal, fits);
            }
        }
        row.line = line;
        if scanned.trimmed && !row.cells.is_blank() {
            self.trimmed.add(line);
        }
        if scanned.unguarded {
            self.unguarded.add(line);
        } else if row.has_quotes() && self.delimiter == b'\t' {
            self.unquoted.add(line);
        }
        let lines = if row.has_quotes() { line_breaks(&rest[..scanned.length]) } else { 1 };
        self.text.pass_row(scanned.length, lines)?;
        Ok(true)
    }

    fn format(&self) -> String {
        self.text.describe(match self.delimiter {
            b'\t' => "tab-separated text",
            b',' => "comma-separated text",
            b';' => "semicolon-separated text",
            b'|' => "pipe-separated text",
            _ => "space-separated text",
        })
    }

    fn shape(&self) -> Shape {
        Shape::Text(self.delimiter)
    }

    fn notes(&self) -> Vec<Message> {
        let tallies = [
            (self.trimmed, "spaces around a cell were removed"),
            (self.unquoted, "quotes around a whole cell were removed"),
            (self.unguarded, "the apostrophe that guards a cell from spreadsheets was removed"),
        ];
        tallies.iter().filter_map(|(tally, what)| tally.note(self.text.path(), what)).collect()
    }
}

#[derive(Default)]
struct Scanned {
    length: usize,
    trimmed: bool,
    unguarded: bool,
}

/// Splits the first row of `text` into cells, or gives nothing if its quoting is broken.
#[inline]
fn scan(text: &str, delimiter: u8, honour_quotes: bool, row: &mut Row) -> Option<Scanned> {
    let bytes = text.as_bytes();
    let other_delimiter = if delimiter == b' ' { b'\t' } else { delimiter };
    let divides = |byte: u8| byte == delimiter || byte == other_delimiter;
    let ends_cell = |byte: u8| divides(byte) || byte == b'\n' || byte == b'\r';
    let skip =
        |from: usize, wanted: &dyn Fn(u8) -> bool| from + bytes[from..].iter().take_while(|&&b| wanted(b)).count();
    let (mut scanned, mut at) = (Scanned::default(), 0);
    loop {
        if delimiter == b' ' {
            at = skip(at, &divides);
            if bytes.get(at).is_none_or(|&byte| ends_cell(byte)) {
                break;
            }
        }
        let start = at;
        at += bytes[at..].iter().position(|&byte| ends_cell(byte)).unwrap_or(bytes.len() - at);
        let raw = &text[start..at];
        let is_bare = |byte: Option<&u8>| byte.is_none_or(|&byte| byte > b'"' && byte.is_ascii());
        if is_bare(raw.as_bytes().first()) && is_bare(raw.as_bytes().last()) {
            row.cells.push(raw);
        } else {
            let padding = |byte| byte == b' ' && delimiter != b' ';
            let open = skip(start, &padding);
            let opens = honour_quotes && bytes.get(open) == Some(&b'"');
            let closed = opens.then(|| closing_quote(bytes, open)).flatten().and_then(|close| {
                let (inside, end) = (&text[open + 1..close], skip(close + 1, &padding));
                let stray = delimiter == b'\t' && spans_rows(inside) && unguarded(inside).is_none();
                (bytes.get(end).is_none_or(|&byte| ends_cell(byte)) && !stray).then_some((inside, end))
            });
            if let Some((inside, end)) = closed {
                let cell = inside.replace("\"\"", "\"");
                let bare = unguarded(&cell);
                row.push_quoted(bare.unwrap_or(&cell));
                scanned.unguarded |= bare.is_some();
                at = end;
            } else if opens && !matches!(delimiter, b'\t' | b' ') {
                return None;
            } else {
                // A byte-order mark turns up inside files that were joined end to end.
                let cell = raw.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
                scanned.trimmed |= cell.len() < raw.len();
                row.cells.push(cell);
            }
        }
        if !bytes.get(at).is_some_and(|&byte| divides(byte)) || row.cells.len() > MAX_COLUMNS {
            break;
        }
        at += 1;
    }
    scanned.length = at + if bytes.get(at) == Some(&b'\n') { 1 } else { line_length(&text[at..]) };
    Some(scanned)
}

/// The first quote after `open` that is not doubled.
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + memchr::memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The delimiter and the usual number of cells, judged from the first rows.
fn choose_delimiter(text: &str, delimiters: &[u8]) -> (u8, usize) {
    let judge = |(order, &delimiter): (usize, &u8)| {
        let mut rows = sample(text, delimiter);
        let has_data = !rows.iter().all(Row::is_comment);
        let fits_data = |row: &Row| rows.iter().any(|data| !data.is_comment() && data.cells.len() == row.cells.len());
        let is_header =
            |row: &&Row| row.cells.len() > 1 && layouts::is_known_header(&row.cells) && (!has_data || fits_data(row));
        if let Some(header) = rows.iter().find(is_header) {
            let alike = rows.iter().filter(|row| row.cells.len() > 1).count();
            // A title or a comment can read as a header when it is split at spaces.
            if delimiter != b' ' || alike == rows.len() && !text.contains(['\t', ',', ';']) {
                return Some(((3, alike, true, Reverse(order)), (delimiter, header.cells.len())));
            }
        }
        if has_data {
            rows.retain(|row| !row.is_comment());
        }
        let widths: Vec<_> = rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1).collect();
        let (agreeing, width) = commonest(&widths).filter(|_| 2 * widths.len() >= rows.len())?;
        // Ids often hold spaces and hardly ever tabs, so neither is chosen by counting alone.
        let rank = match delimiter {
            b'\t' => 2,
            b' ' => 0,
            _ => 1,
        };
        Some(((rank, agreeing, width == 3, Reverse(order)), (delimiter, width)))
    };
    let best = delimiters.iter().enumerate().filter_map(judge).max_by_key(|(merit, _)| *merit);
    best.map_or((delimiters[0], 1), |(_, choice)| choice)
}

/// How often the commonest width occurs, and that width. A tie goes to the wider.
pub(in crate::read) fn commonest(widths: &[usize]) -> Option<(usize, usize)> {
    widths.iter().map(|&width| (widths.iter().filter(|&&other| other == width).count(), width)).max()
}

fn sample(mut text: &str, delimiter: u8) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut comments = 0;
    while rows.len() - comments < 100 && rows.len() < 1000 && !text.is_empty() {
        let (mut row, mut literal) = (Row::default(), Row::default());
        let mut scanned = scan(text, delimiter, true, &mut row);
        if scanned.is_none() || delimiter == b'\t' && row.has_quotes() && row.cells.len() == 1 {
            scanned = scan(text, delimiter, false, &mut literal);
            row = literal;
        }
        text = &text[scanned.map_or(text.len(), |scanned| scanned.length)..];
        if !row.cells.is_blank() {
            comments += usize::from(row.is_comment());
            rows.push(row);
        }
    }
    rows
}
