//! RDF as a table of subject, predicate and object. Named graphs are merged.
//!
//! The parsers give no position for a good statement, so they are fed a line at a time.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;
use oxrdf::{Term, Triple};
use oxrdfxml::{RdfXmlParseError, RdfXmlParser, ReaderRdfXmlParser};
use oxttl::nquads::LowLevelNQuadsParser;
use oxttl::turtle::LowLevelTurtleParser;
use oxttl::{NQuadsParser, TurtleParser, TurtleSyntaxError};

use super::row::{Cells, Row, Rows};
use super::source::{Text, line_breaks, line_length, stem_and_extension};
use super::{MAX_ROW_BYTES, MAX_STATEMENT_BYTES};
use crate::{Error, Location, Result};

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// N-Quads, which includes N-Triples.
    Lines,
    Turtle,
    Xml,
}

enum Parser {
    Lines(LowLevelNQuadsParser, Feed),
    Turtle(LowLevelTurtleParser, Feed),
    Xml(ReaderRdfXmlParser<Feed>),
}

pub(super) struct Rdf {
    parser: Parser,
    path: PathBuf,
    format: String,
    progress: Arc<Progress>,
    /// Numbers for the blank nodes that have no label, to which the parsers give random ones.
    anonymous: HashMap<u128, usize>,
}

impl Rdf {
    pub fn new(text: Text, syntax: Syntax) -> Result<Self> {
        let (path, progress) = (text.path().to_owned(), Arc::new(Progress::default()));
        let name = match syntax {
            Syntax::Lines => "N-Triples or N-Quads",
            Syntax::Turtle => "Turtle",
            Syntax::Xml => check_xml(&text).map(|()| "RDF/XML")?,
        };
        let (format, feed) = (text.describe(name), Feed { text, progress: progress.clone(), end_is_checked: false });
        // Lenient, because real dumps hold IRIs that break the rules, and ids are opaque here.
        let parser = match syntax {
            Syntax::Lines => Parser::Lines(NQuadsParser::new().lenient().low_level(), feed),
            Syntax::Turtle => Parser::Turtle(TurtleParser::new().lenient().low_level(), feed),
            Syntax::Xml => Parser::Xml(RdfXmlParser::new().lenient().for_reader(feed)),
        };
        Ok(Self { parser, path, format, progress, anonymous: HashMap::new() })
    }

    fn next_statement(&mut self) -> Result<Option<Triple>> {
        let invalid = |line, cause: &str| {
            Location::line(&self.path, line).error(format!("this is not valid RDF ({cause}); correct the statement"))
        };
        let syntax = |error: TurtleSyntaxError| invalid(error.location().start.line + 1, error.message());
        // The two parsers have the same methods but no trait.
        macro_rules! next {
            ($parser:ident, $feed:ident) => {
                loop {
                    match $parser.parse_next() {
                        Some(statement) => return statement.map(|found| Some(found.into())).map_err(syntax),
                        None if $parser.is_end() => return Ok(None),
                        None if $feed.text.rest().is_empty() => $parser.end(),
                        None => $feed.give(usize::MAX, |bytes| $parser.extend_from_slice(bytes))?,
                    }
                }
            };
        }
        match &mut self.parser {
            Parser::Lines(parser, feed) => next!(parser, feed),
            Parser::Turtle(parser, feed) => next!(parser, feed),
            Parser::Xml(parser) => parser.next().transpose().map_err(|error| match error {
                RdfXmlParseError::Io(error) => error.downcast::<Error>().unwrap_or_else(Error::reading(&self.path)),
                RdfXmlParseError::Syntax(error) => invalid(self.progress.line.load(Relaxed), &error.to_string()),
            }),
        }
    }

    fn push(&mut self, term: Term, row: &mut Row) {
        match term {
            Term::NamedNode(node) => row.cells.push(node.as_str()),
            Term::BlankNode(node) => match node.as_ref().unique_id() {
                Some(random) if random >> 80 != 0 && !matches!(self.parser, Parser::Lines(..)) => {
                    let next = self.anonymous.len() + 1;
                    let number = self.anonymous.entry(random).or_insert(next);
                    row.cells.push(&format!("_:{}/{number}", stem_and_extension(&self.path).0));
                }
                _ => row.cells.push(&node.to_string()),
            },
            Term::Literal(literal) => {
                row.cells.push(literal.value());
                row.literal = Some(literal.language().unwrap_or_default().to_owned());
            }
        }
    }
}

impl Rows for Rdf {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(Triple { subject, predicate, object }) = self.next_statement()? else { return Ok(false) };
        [subject.into(), predicate.into(), object].into_iter().for_each(|term| self.push(term, row));
        row.line = self.progress.line.load(Relaxed);
        self.progress.pending.store(0, Relaxed);
        Ok(true)
    }

    fn format(&self) -> String {
        self.format.clone()
    }

    fn keys(&self) -> Option<Cells> {
        Some(["subject", "predicate", "object"].into_iter().collect())
    }
}

/// Shared because the XML parser owns its feed.
#[derive(Default)]
struct Progress {
    /// The line last given to the parser.
    line: AtomicU64,
    /// The bytes given since the last statement.
    pending: AtomicU64,
}

struct Feed {
    text: Text,
    progress: Arc<Progress>,
    end_is_checked: bool,
}

impl Feed {
    fn give<T>(&mut self, at_most: usize, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let (rest, pending) = (self.text.rest(), self.progress.pending.load(Relaxed) as usize);
        if pending > MAX_STATEMENT_BYTES {
            let problem = "no statement ends within the limit of 16 MiB; look above for a quote that never closes";
            return Err(self.text.location().error(problem));
        }
        // A parser scans an unfinished literal again at every feed, so long ones get ever larger pieces.
        let near = &rest[..rest.floor_char_boundary(pending.max(4096))];
        let length = if pending > 4096 { near.len() } else { line_length(near) };
        let piece = &rest[..rest.floor_char_boundary(length.min(at_most))];
        self.progress.line.store(self.text.line, Relaxed);
        self.progress.pending.fetch_add(piece.len() as u64, Relaxed);
        let taken = take(piece.as_bytes());
        let lines = line_breaks(piece) - u64::from(piece.ends_with('\r') && rest[piece.len()..].starts_with('\n'));
        self.text.advance(piece.len(), lines).map(|()| taken)
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The XML parser takes a file that stops between two elements for a whole one.
        let rest = self.text.rest();
        if rest.len() <= MAX_ROW_BYTES && !std::mem::replace(&mut self.end_is_checked, true) {
            let closes_root = |tag: &str| tag.split_once('>').is_some_and(|(name, _)| name.trim_end().ends_with("RDF"));
            if !rest.split("</").skip(1).any(closes_root) {
                let end = Location::line(self.text.path(), self.text.line + line_breaks(rest.trim_end()));
                return Err(io::Error::other(end.error("the rdf:RDF element never closes; the file may be cut off")));
            }
        }
        self.give(buffer.len(), |mut bytes| bytes.read(buffer)).map_err(io::Error::other)?
    }
}

/// Refuses XML that is not RDF, which the parser would make triples of, and entities that would fill the memory.
fn check_xml(text: &Text) -> Result<()> {
    let refuse = |problem| Err(Location::file(text.path()).error(problem));
    if !text.rest().contains(":RDF") && !text.rest().contains("<RDF") {
        return refuse("this XML has no rdf:RDF element; export the graph as RDF/XML, Turtle or a table");
    }
    let mut sizes = HashMap::new();
    for declaration in text.rest().split("<!ENTITY").skip(1) {
        let mut parts = declaration.split('"');
        let (name, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let nested = value.split('&').skip(1).filter_map(|reference| sizes.get(reference.split(';').next()?));
        let size = value.len() + nested.sum::<usize>();
        if size > 1024 {
            return refuse("an XML entity expands past the limit of 1 KiB; write its text out in place");
        }
        sizes.insert(name.trim().trim_start_matches('%').trim(), size);
    }
    Ok(())
}
