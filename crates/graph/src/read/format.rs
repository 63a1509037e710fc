//! Which reader a file needs: by its extension or, as on standard input, by how it starts.

use std::path::Path;

use super::delimited::Delimited;
use super::frame::FrameRows;
use super::json::Json;
use super::parquet::Parquet;
use super::rdf::{Rdf, Syntax};
use super::row::Rows;
use super::source::{Source, Text, stem_and_extension};
use crate::pack::MAGIC;
use crate::{Location, ReadOptions, Result};

pub(super) fn open(path: &Path, options: &ReadOptions, delimiters: &[u8]) -> Result<Box<dyn Rows>> {
    if let Some(frame) = options.frames.get(path) {
        return Ok(Box::new(FrameRows { frame: frame.clone(), rows: 0 }));
    }
    let (source, (_, extension)) = (Source::open(path)?, stem_and_extension(path));
    // The fifth byte tells Parquet from a table whose first id is the protein PAR1.
    if source.magic.starts_with(b"PAR1\x15") || extension == "parquet" {
        return Ok(Box::new(Parquet::new(source)?));
    }
    if source.magic == MAGIC {
        let problem =
            "a packed data set is mapped into memory, so it must be DATA itself: a plain file, not compressed or piped";
        return Err(Location::file(path).error(problem));
    }
    if source.magic.starts_with(b"PK\x03\x04") || source.magic.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(
            Location::file(path).error("this is a workbook or a zip archive; save the sheet as CSV, or unpack it")
        );
    }
    let text = Text::new(source, options.encoding.as_deref())?;
    let syntax = match extension.as_str() {
        "tsv" | "csv" => None,
        "nt" | "nq" => Some(Syntax::Lines),
        "ttl" => Some(Syntax::Turtle),
        "rdf" | "owl" | "xml" => rdf_syntax(text.rest()).or(Some(Syntax::Xml)),
        "jsonl" | "ndjson" | "json" => return Ok(Box::new(Json::new(text)?)),
        _ if is_json(text.rest()) => return Ok(Box::new(Json::new(text)?)),
        _ => rdf_syntax(text.rest()),
    };
    Ok(match syntax {
        Some(syntax) => Box::new(Rdf::new(text, syntax)?),
        None => Box::new(Delimited::new(text, delimiters)?),
    })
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
