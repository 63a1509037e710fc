use std::path::{Path, PathBuf};

use linkwise_graph::{Dataset, Graph, Message, ReadOptions, Result, Triple};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

// The limits that the manual states.
pub const MAX_ROW_BYTES: usize = 1 << 20;
pub const MAX_COLUMNS: usize = 4096;
pub const MAX_DEPTH: usize = 128;
pub const MAX_HELD_BYTES: u64 = 2 << 30;
pub const MAX_WORKBOOK_BYTES: u64 = 1 << 30;
pub const MAX_ARCHIVE_FILES: usize = 10_000;

pub fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

pub fn export(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/exports").join(name)
}

/// A file of the reference material. A test that needs one is marked `ignore`, and `scripts/test` runs it if it can.
pub fn reference(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LINKWISE_REFERENCE").expect("LINKWISE_REFERENCE is not set")).join(name)
}

pub fn read(path: impl AsRef<Path>) -> Dataset {
    Dataset::read(path, &ReadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn counts(data: &Dataset) -> (usize, usize, usize) {
    (data.train.triples().len(), data.train.entities().len(), data.train.relations().len())
}

/// Triples as sorted texts.
pub fn texts<'a>(graph: &'a Graph, triples: &[Triple]) -> Vec<[&'a str; 3]> {
    let (entities, relations) = (graph.entities(), graph.relations());
    let mut rows: Vec<_> =
        triples.iter().map(|t| [entities.text(t.head), relations.text(t.relation), entities.text(t.tail)]).collect();
    rows.sort_unstable();
    rows
}

pub fn train_texts(data: &Dataset) -> Vec<[&str; 3]> {
    texts(&data.train, data.train.triples())
}

pub fn joined(notes: &[Message]) -> String {
    Message::join(notes, "\n").to_string()
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

pub fn folder<Bytes: AsRef<[u8]>>(files: &[(&str, Bytes)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

pub fn read_bytes_with(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset> {
    Dataset::read(folder(&[(name, bytes)]).path().join(name), options)
}

pub fn read_bytes(name: &str, bytes: impl AsRef<[u8]>) -> Dataset {
    read_bytes_with(name, bytes, &ReadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// The message with which a file is refused.
#[track_caller]
pub fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    read_bytes_with(name, bytes, &ReadOptions::default()).map(|data| counts(&data)).unwrap_err().to_string()
}

pub fn columns(list: &str) -> ReadOptions {
    ReadOptions { columns: Some(list.split(',').map(str::to_owned).collect()), ..Default::default() }
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Texts made of everything that means something to a reader or a spreadsheet.
pub fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = vec![
        "\t", "\n", "\r", "\"", "'", ",", ";", "|", " ", "=", "-", "@", "#", "%", "\\", "\0", "\u{feff}", "\u{a0}",
        "é", "1", "a", "{", "<", "head", "relation", "tail", "PAR1", "BZh",
    ];
    prop::collection::vec(prop::sample::select(pieces), 1..5).prop_map(|pieces| pieces.concat())
}
