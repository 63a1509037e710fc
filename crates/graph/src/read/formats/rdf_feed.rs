//! Text for the RDF parsers. They give no position for a good statement, so they are fed a line at a time.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;

use crate::read::source::{Text, line_breaks, line_length};
use crate::read::{MAX_ROW_BYTES, MAX_STATEMENT_BYTES};
use crate::{Location, Result};

/// Shared because the XML parser owns its feed.
#[derive(Default)]
pub(super) struct Progress {
    /// The line last given to the parser.
    pub line: AtomicU64,
    /// The bytes given since the last statement.
    pub pending: AtomicU64,
    /// Whether that line has one of the marks with which RDF-star quotes a triple.
    pub has_star: AtomicBool,
}

pub(super) struct Feed {
    pub text: Text,
    progress: Arc<Progress>,
    end_is_checked: bool,
}

impl Feed {
    pub fn new(text: Text, progress: Arc<Progress>) -> Self {
        Self { text, progress, end_is_checked: false }
    }

    pub fn give<T>(&mut self, at_most: usize, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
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
        self.progress.has_star.store(piece.contains("<<") || piece.contains("{|"), Relaxed);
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
pub(super) fn check_xml(text: &Text) -> Result<()> {
    let refuse = |problem| Err(Location::file(text.path()).error(problem));
    if !text.rest().contains(":RDF") && !text.rest().contains("<RDF") {
        return refuse("this XML has no rdf:RDF element; export the graph as GraphML, RDF/XML or a table");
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
