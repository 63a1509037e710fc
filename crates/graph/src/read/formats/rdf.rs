//! RDF as a table of subject, predicate and object. Named graphs are merged, and nothing is ever fetched.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use oxjsonld::{JsonLdErrorCode, JsonLdParseError, JsonLdParser, ReaderJsonLdParser};
use oxrdf::{Term, Triple};
use oxrdfxml::{RdfXmlParseError, RdfXmlParser, ReaderRdfXmlParser};
use oxttl::nquads::LowLevelNQuadsParser;
use oxttl::trig::LowLevelTriGParser;
use oxttl::{NQuadsParser, TriGParser, TurtleSyntaxError};

use super::guard::guarded;
use super::rdf_feed::{Feed, Progress, check_xml};
use super::{Syntax, json_ld};
use crate::message::Message;
use crate::read::row::{Cells, Extras, Row, Rows, Tally};
use crate::read::source::{Text, stem_and_extension};
use crate::{Error, Location, Result};

/// The parser takes a relative prefix, such as `<#>`, only beside a base. This one is taken off the ids again, so that
/// they do not depend on where the file is kept.
const STAND_IN_BASE: &str = "relative:/here/";

enum Parser {
    Lines(LowLevelNQuadsParser, Feed),
    /// TriG includes Turtle.
    TriG(LowLevelTriGParser, Feed),
    Xml(ReaderRdfXmlParser<Feed>),
    JsonLd(Box<ReaderJsonLdParser<Cursor<String>>>),
}

struct Rdf {
    parser: Parser,
    path: PathBuf,
    format: String,
    progress: Arc<Progress>,
    has_stand_in_base: bool,
    /// Numbers for the blank nodes that have no label, to which the parsers give random ones.
    anonymous: HashMap<u128, usize>,
    /// Those in force at the first statement. In XML and JSON-LD, none is left at the end.
    first_prefixes: Option<Vec<[String; 2]>>,
    bad_iris: Tally,
}

pub(super) fn open(text: Text, syntax: Syntax) -> Result<Box<dyn Rows>> {
    Ok(Box::new(Rdf::new(text, syntax)?))
}

impl Rdf {
    fn new(text: Text, syntax: Syntax) -> Result<Self> {
        let path = text.path().to_owned();
        let progress = Arc::new(Progress::default());
        let format = text.describe(match syntax {
            Syntax::Lines => "N-Triples or N-Quads",
            Syntax::Turtle => "Turtle",
            Syntax::TriG => "TriG",
            Syntax::Xml => check_xml(&text).map(|()| "RDF/XML")?,
            Syntax::JsonLd => "JSON-LD",
        });
        let has_stand_in_base = matches!(syntax, Syntax::Turtle | Syntax::TriG) && has_relative_prefix(text.rest());
        let feed = |text| Feed::new(text, progress.clone());
        // Lenient, because real dumps hold IRIs that break the rules, and ids are opaque here.
        let parser = match syntax {
            Syntax::Lines => Parser::Lines(NQuadsParser::new().lenient().low_level(), feed(text)),
            Syntax::Turtle | Syntax::TriG => {
                let mut parser = TriGParser::new().lenient();
                if has_stand_in_base {
                    parser = parser.with_base_iri(STAND_IN_BASE).expect("the base is a valid IRI");
                }
                Parser::TriG(parser.low_level(), feed(text))
            }
            Syntax::Xml => Parser::Xml(RdfXmlParser::new().lenient().for_reader(feed(text))),
            Syntax::JsonLd => {
                let whole = text.whole()?;
                json_ld::check(&path, &whole)?;
                progress.line.store(1, Relaxed);
                Parser::JsonLd(Box::new(JsonLdParser::new().lenient().for_reader(Cursor::new(whole))))
            }
        };
        let (anonymous, bad_iris) = (HashMap::new(), Tally::default());
        Ok(Self { parser, path, format, progress, has_stand_in_base, anonymous, first_prefixes: None, bad_iris })
    }

    fn next_statement(&mut self) -> Result<Option<Triple>> {
        let invalid = |line, cause: &str| {
            Location { path: self.path.clone(), line }.error(if self.progress.has_star.load(Relaxed) {
                "this is RDF-star, which linkwise does not read; export it without quoted triples".to_owned()
            } else {
                format!("this is not valid RDF ({cause}); correct the statement")
            })
        };
        let syntax = |error: TurtleSyntaxError| invalid(Some(error.location().start.line + 1), error.message());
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
            Parser::TriG(parser, feed) => next!(parser, feed),
            Parser::Xml(parser) => parser.next().transpose().map_err(|error| match error {
                RdfXmlParseError::Io(error) => error.downcast::<Error>().unwrap_or_else(Error::reading(&self.path)),
                RdfXmlParseError::Syntax(error) => invalid(Some(self.progress.line.load(Relaxed)), &error.to_string()),
            }),
            Parser::JsonLd(parser) => {
                let next = guarded(|| Ok::<_, String>(parser.next())).map_err(|cause| invalid(None, &cause))?;
                next.transpose().map(|quad| quad.map(Triple::from)).map_err(|error| match error {
                    JsonLdParseError::Syntax(error)
                        if matches!(error.code(), Some(JsonLdErrorCode::LoadingRemoteContextFailed)) =>
                    {
                        let problem = "its JSON-LD context is in another document, and linkwise fetches none";
                        Location::file(&self.path)
                            .error(format!("{problem}; put the context itself under \"@context\""))
                    }
                    JsonLdParseError::Syntax(error) => {
                        invalid(error.location().map(|place| place.start.line + 1), &error.to_string())
                    }
                    JsonLdParseError::Io(error) => Error::reading(&self.path)(error),
                })
            }
        }
    }

    fn without_base<'a>(&self, iri: &'a str) -> &'a str {
        if !self.has_stand_in_base {
            return iri;
        }
        match iri.strip_prefix(STAND_IN_BASE).or_else(|| iri.strip_prefix("relative:")) {
            Some("") => "./",
            relative => relative.unwrap_or(iri),
        }
    }

    fn prefixes(&self) -> Vec<[String; 2]> {
        let owned = |(prefix, start): (&str, &str)| [prefix.to_owned(), self.without_base(start).to_owned()];
        match &self.parser {
            Parser::Lines(..) => Vec::new(),
            Parser::TriG(parser, _) => parser.prefixes().map(owned).collect(),
            Parser::Xml(parser) => parser.prefixes().map(owned).collect(),
            Parser::JsonLd(parser) => parser.prefixes().map(owned).collect(),
        }
    }

    fn push(&mut self, term: Term, row: &mut Row) {
        match term {
            Term::NamedNode(node) => row.cells.push(self.without_base(node.as_str())),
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

fn has_relative_prefix(text: &str) -> bool {
    let is_declaration = |line: &&str| {
        line.trim_start_matches([' ', '@']).get(..6).is_some_and(|word| word.eq_ignore_ascii_case("prefix"))
    };
    let mut iris = text.lines().filter(is_declaration).filter_map(|line| line.split_once('<')?.1.split_once('>'));
    iris.any(|(iri, _)| !iri.contains(':'))
}

impl Rows for Rdf {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(Triple { subject, predicate, object }) = self.next_statement()? else { return Ok(false) };
        if self.first_prefixes.is_none() {
            self.first_prefixes = Some(self.prefixes());
        }
        row.line = self.progress.line.load(Relaxed);
        let terms: [Term; 3] = [subject.into(), predicate.into(), object];
        // N-Triples alone has no relative IRIs.
        let needs_scheme = matches!(self.parser, Parser::Lines(..));
        let is_bad = |iri: &str| iri.contains(' ') || needs_scheme && !iri.contains(':');
        if terms.iter().any(|term| matches!(term, Term::NamedNode(node) if is_bad(node.as_str()))) {
            self.bad_iris.add(row.line);
        }
        terms.into_iter().for_each(|term| self.push(term, row));
        self.progress.pending.store(0, Relaxed);
        Ok(true)
    }

    fn format(&self) -> String {
        self.format.clone()
    }

    fn keys(&self) -> Option<Cells> {
        Some(["subject", "predicate", "object"].into_iter().collect())
    }

    fn take_extras(&mut self) -> Extras {
        let mut prefixes = self.first_prefixes.take().unwrap_or_default();
        prefixes.extend(self.prefixes());
        Extras { prefixes, ..Extras::default() }
    }

    fn notes(&self) -> Vec<Message> {
        let remark = "an IRI is not valid, with a space or without a scheme; it is read as it stands";
        self.bad_iris.note(&self.path, remark).into_iter().collect()
    }
}
