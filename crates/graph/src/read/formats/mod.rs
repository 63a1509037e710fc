//! The formats, and which one a file has: by its extension or, as on standard input, by how it starts.
//!
//! A format yields rows. One that has nodes and edges in the same file fills a `Document`, whose edges are the rows.

mod delimited;
mod document;
mod frame;
mod graphml;
mod guard;
mod json;
#[cfg(feature = "rdf")]
mod json_ld;
mod matrix_market;
mod networkx;
mod node_link;
mod obo;
#[cfg_attr(not(feature = "parquet"), path = "../../left_out/parquet.rs")]
mod parquet;
#[cfg_attr(not(feature = "rdf"), path = "../../left_out/rdf.rs")]
mod rdf;
#[cfg(feature = "rdf")]
mod rdf_feed;
mod sif;
mod unread;
#[cfg_attr(not(feature = "xlsx"), path = "../../left_out/workbook.rs")]
mod workbook;

use std::path::Path;

pub(super) use delimited::commonest;
use delimited::{DELIMITERS, Delimited};
pub use frame::Frame;
use frame::FrameRows;
pub use guard::panic_becomes_error;
use json::Json;
use matrix_market::MatrixMarket;
use sif::Sif;

use super::row::Rows;
use super::source::{Source, Text, stem_and_extension};
use crate::pack::MAGIC;
use crate::{Location, ReadOptions, Result};

/// What a caller looks for in a file.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    /// The delimiters that text may have.
    pub delimiters: &'a [u8],
    /// Whether it is the nodes, of a file that also has edges.
    pub nodes: bool,
    /// Whether it is ids with vectors.
    pub vectors: bool,
}

impl Wanted<'_> {
    pub const EDGES: Self = Self { delimiters: DELIMITERS, nodes: false, vectors: false };
    pub const NODES: Self = Self { nodes: true, ..Self::EDGES };
    pub const VECTORS: Self = Self { vectors: true, ..Self::EDGES };
}

/// The ways to write RDF.
#[derive(Clone, Copy)]
enum Syntax {
    /// N-Quads, which includes N-Triples.
    Lines,
    Turtle,
    TriG,
    Xml,
    JsonLd,
}

pub(super) fn open(path: &Path, options: &ReadOptions, wanted: Wanted) -> Result<Box<dyn Rows>> {
    if let Some(frame) = options.frames.get(path) {
        return Ok(Box::new(FrameRows { frame: frame.clone(), rows: 0 }));
    }
    let source = Source::open(path, options)?;
    let (_, extension) = stem_and_extension(path);
    // The fifth byte tells Parquet from a table whose first id is the protein PAR1.
    if source.magic.starts_with(b"PAR1\x15") || extension == "parquet" {
        return parquet::open(source, wanted);
    }
    if source.magic.starts_with(&MAGIC) {
        let problem =
            "a packed data set is mapped into memory, so it must be DATA itself: a plain file, not compressed or piped";
        return Err(Location::file(path).error(problem));
    }
    unread::check(&source, &extension)?;
    if source.magic.starts_with(b"PK\x03\x04") {
        return Ok(Box::new(workbook::read(source, options.sheet.as_deref(), wanted)?));
    }
    let mut rows = open_text(Text::new(source, options.encoding.as_deref())?, &extension, options, wanted)?;
    let nodes = if wanted.nodes { rows.take_extras().nodes } else { None };
    Ok(nodes.unwrap_or(rows))
}

fn open_text(text: Text, extension: &str, options: &ReadOptions, wanted: Wanted) -> Result<Box<dyn Rows>> {
    let start = text.rest();
    let is_table = matches!(extension, "tsv" | "csv" | "sif");
    if extension == "mtx" || matrix_market::starts(start) {
        return Ok(Box::new(MatrixMarket::new(text)?));
    }
    if extension == "graphml" || !is_table && graphml::starts(start) {
        return Ok(Box::new(graphml::read(text)?));
    }
    if extension == "obo" || !is_table && start.starts_with("format-version:") {
        return Ok(Box::new(obo::read(text)?));
    }
    let syntax = match extension {
        _ if is_table => None,
        "nt" | "nq" => Some(Syntax::Lines),
        "ttl" => Some(Syntax::Turtle),
        "trig" => Some(Syntax::TriG),
        "jsonld" => Some(Syntax::JsonLd),
        "rdf" | "owl" | "xml" => rdf_syntax(start).or(Some(Syntax::Xml)),
        "jsonl" | "ndjson" | "json" => return open_json(text, options),
        _ if is_json(start) => return open_json(text, options),
        _ => rdf_syntax(start),
    };
    Ok(match syntax {
        Some(syntax) => rdf::open(text, syntax)?,
        None if networkx::starts(start) => Box::new(networkx::read(text)?),
        None if extension == "sif" && options.columns.is_none() => Box::new(Sif::new(text)?),
        None => Box::new(Delimited::new(text, wanted.delimiters)?),
    })
}

fn open_json(text: Text, options: &ReadOptions) -> Result<Box<dyn Rows>> {
    let start = text.rest();
    let top = &start[..start.floor_char_boundary(4096)];
    let has_keyword = |keyword| top.contains(keyword) && !json::starts_with_triple(start);
    if has_keyword("\"@context\"") || has_keyword("\"@graph\"") {
        rdf::open(text, Syntax::JsonLd)
    } else if node_link::starts(start) {
        Ok(Box::new(node_link::read(text)?))
    } else if has_keyword("\"@id\"") {
        rdf::open(text, Syntax::JsonLd)
    } else {
        Ok(Box::new(Json::new(text, options.truth.as_deref())?))
    }
}

fn is_json(text: &str) -> bool {
    let mut marks = text.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"')) | (Some('['), Some('"' | '{')))
}

fn rdf_syntax(text: &str) -> Option<Syntax> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let first_word = line.split_whitespace().next()?.to_lowercase();
    if line.starts_with("<?xml") || line.starts_with("<rdf:RDF") || line.starts_with("<!DOCTYPE") {
        Some(Syntax::Xml)
    } else if matches!(first_word.as_str(), "@prefix" | "@base" | "prefix" | "base") && line.contains('<') {
        Some(Syntax::Turtle)
    } else {
        ((line.starts_with('<') || line.starts_with("_:")) && line.ends_with('.')).then_some(Syntax::Lines)
    }
}
