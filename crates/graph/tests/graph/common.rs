use std::path::{Path, PathBuf};

use linkwise_graph::{Dataset, Graph, ReadOptions, Triple};

pub fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

/// A file of the reference material, which is not part of the repository.
pub fn reference(name: &str) -> Option<PathBuf> {
    let root = std::env::var_os("LINKWISE_REFERENCE");
    if root.is_none() {
        eprintln!("skipped {name}: LINKWISE_REFERENCE is not set");
    }
    root.map(|root| Path::new(&root).join(name))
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

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}
