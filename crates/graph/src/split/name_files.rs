//! The files that would give their names to a split in the same folder.

use std::path::{Path, PathBuf};

const ENTITY_STEMS: [&str; 2] = ["entities", "nodes"];
const ENTITY_ENDINGS: [&str; 2] = ["_nodes", "-nodes"];
const RELATION_STEM: &str = "relations";
/// How the stems start in the `mapping` folder of the Open Graph Benchmark.
const OGB_STARTS: [&str; 2] = ["nodeidx2", "reltype2"];
const COMPRESSIONS: &[&str] = &[".gz", ".bgz", ".bz2", ".xz", ".zst", ".zstd"];
const DATA_EXTENSIONS: &[&str] = &[
    "", "tsv", "csv", "txt", "tab", "psv", "sif", "del", "dat", "edges", "edgelist", "triples", "nt", "nq", "ttl",
    "rdf", "owl", "xml", "jsonl", "ndjson", "json", "parquet", "pq",
];

/// The files that may be read as the names of a data set in this folder.
pub(super) fn name_files(folder: &Path) -> Vec<PathBuf> {
    let is_of_names = |stem: &str| {
        stem == RELATION_STEM || ENTITY_STEMS.contains(&stem) || ENTITY_ENDINGS.iter().any(|end| stem.ends_with(end))
    };
    let is_mapping = |stem: &str| OGB_STARTS.iter().any(|start| stem.starts_with(start));
    [data_files(folder, is_of_names), data_files(&folder.join("mapping"), is_mapping)].concat()
}

/// The data files of a folder whose stems are accepted, in order.
pub(super) fn data_files(folder: &Path, accept: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        entries.filter(|file| data_stem(file).is_some_and(|stem| accept(&stem)) && !file.is_dir()).collect();
    files.sort();
    files
}

/// `nodes` for `Nodes.csv.gz`, and none for a hidden file or one such as `nodes.py`.
pub(super) fn data_stem(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let plain = COMPRESSIONS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let (stem, extension) = plain.rsplit_once('.').unwrap_or((plain, ""));
    (!name.starts_with('.') && DATA_EXTENSIONS.contains(&extension)).then(|| stem.to_owned())
}
