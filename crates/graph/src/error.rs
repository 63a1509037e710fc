//! What can go wrong, and where.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::message::{Message, message};
use crate::text::{listed, printable, quoted};

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. Its message is complete and safe to print in a terminal.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened, read or decompressed.
    Read {
        /// The file.
        path: PathBuf,
        /// What the system or the decompressor said.
        cause: io::Error,
    },
    /// A file could not be written.
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file or folder does not hold what it should.
    Input {
        /// Where the problem is.
        location: Location,
        /// What is wrong and what to do about it.
        problem: Message,
    },
    /// Nothing has this id or name.
    Unknown {
        /// "entity", "relation" or "type".
        what: &'static str,
        /// What was asked for.
        text: String,
        /// Descriptions of the most similar ones.
        near: Vec<String>,
    },
    /// Several things have this name.
    Ambiguous {
        /// "entity" or "relation".
        what: &'static str,
        /// What was asked for.
        text: String,
        /// Descriptions of all that have the name.
        candidates: Vec<String>,
    },
    /// A job would take more memory than it may.
    Memory(Message),
    /// The request cannot be met, whatever the files hold.
    Invalid(Message),
}

fn suggestion(near: &[String]) -> String {
    if near.is_empty() { String::new() } else { format!("; did you mean {}?", listed(near)) }
}

impl Error {
    /// What it says, for a front end to put in its own words.
    pub fn message(&self) -> Message {
        let message = match self {
            Self::Read { path, cause } => format!("cannot read {}: {cause}", Location::file(path)).into(),
            Self::Write { path, cause } => format!("cannot write {}: {cause}", Location::file(path)).into(),
            Self::Input { location, problem } => message!("{location}: ", problem),
            Self::Unknown { what, text, near } => message!("unknown {what} ", quoted(text), suggestion(near)),
            Self::Ambiguous { what, text, candidates } => {
                let candidates = listed(candidates);
                message!(quoted(text), " names more than one {what}: {candidates}; give one of those ids instead")
            }
            Self::Memory(problem) | Self::Invalid(problem) => problem.clone(),
        };
        message.printable()
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Write { path: path.to_owned(), cause }
    }
}

impl From<&Error> for Message {
    fn from(error: &Error) -> Self {
        error.message()
    }
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file, or `-` for standard input.
    pub path: PathBuf,
    /// The line, counted from 1, unless the whole file is meant. In Parquet, a workbook and a frame it is the row.
    pub line: Option<u64>,
}

impl Location {
    /// A whole file.
    pub fn file(path: &Path) -> Self {
        Self { path: path.to_owned(), line: None }
    }

    /// One line of a file.
    pub fn line(path: &Path, line: u64) -> Self {
        Self { path: path.to_owned(), line: Some(line) }
    }

    /// An error at this place.
    pub fn error(self, problem: impl Into<Message>) -> Error {
        Error::Input { location: self, problem: problem.into() }
    }

    pub(crate) fn note(&self, remark: impl Into<Message>) -> Message {
        message!("{self}: ", remark).printable()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.to_string_lossy();
        out.write_str(&if path == "-" { "standard input".into() } else { printable(&path) })?;
        let unit =
            if path.ends_with(".parquet") || path.ends_with(".xlsx") || path.starts_with('<') { "row" } else { "line" };
        self.line.map_or(Ok(()), |line| write!(out, ", {unit} {line}"))
    }
}
