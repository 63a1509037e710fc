//! Results to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use comfy_table::{CellAlignment, Table};
use linkwise::Message;
use linkwise::graph::printable;
use serde::Serialize;

use crate::wording::worded;

/// A terminal, and the unfinished line. Tables and JSON keep ids as they are, which only a file or a pipe can bear.
struct Screen(Vec<u8>);

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.0.extend_from_slice(part);
            if self.0.pop_if(|byte| *byte == b'\n').is_some() {
                let line = std::mem::take(&mut self.0);
                writeln!(
                    io::stdout(),
                    "{}",
                    String::from_utf8_lossy(&line).split('\t').map(printable).collect::<Vec<_>>().join("\t")
                )?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Standard output, for whole lines. In a terminal, control characters are escaped.
pub fn stdout() -> Box<dyn Write> {
    if io::stdout().is_terminal() { Box::new(Screen(Vec::new())) } else { Box::new(io::stdout()) }
}

/// Unlike `eprintln!`, it does not panic when nobody is listening.
pub fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn note(remark: impl Into<Message>) {
    tell(format_args!("note: {}", worded(remark)));
}

/// For a word that an option takes in place of a file, when a file has that very name.
pub fn note_hidden_file(word: &Path) {
    if word.is_file() {
        let word = word.display();
        note(format!("{word} is taken as a word, and the file of that name is not read: for the file, write ./{word}"));
    }
}

pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(stdout(), "{text}")
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Columns under a header, with numbers on the right. The text must be safe for a terminal already.
pub fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    is_number: impl Fn(usize) -> bool,
) -> String {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_number(index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt()
}

/// With commas between thousands.
pub fn count(number: impl TryInto<u64>) -> indicatif::HumanCount {
    indicatif::HumanCount(number.try_into().unwrap_or(u64::MAX))
}
