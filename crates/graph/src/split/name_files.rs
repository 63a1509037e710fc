//! The files that would give their names to a split in the same folder.

use std::path::{Path, PathBuf};

const STEMS: [&str; 5] = ["entities", "nodes", "create_final_entities", "relations", "prefixes"];
const STEM_ENDINGS: [&str; 2] = ["_nodes", "-nodes"];
/// How the stems start in the `mapping` folder of the Open Graph Benchmark.
const OGB_STARTS: [&str; 2] = ["nodeidx2", "reltype2"];
const COMPRESSIONS: &[&str] = &[".gz", ".bgz", ".bz2", ".xz", ".zst", ".zstd"];
const DATA_EXTENSIONS: &[&str] = &[
    "", "tsv", "csv", "txt", "tab", "psv", "sif", "del", "dat", "dict", "edges", "edgelist", "ncol", "wel", "triples",
    "mtx", "nt", "nq", "ttl", "trig", "rdf", "owl", "obo", "xml", "graphml", "jsonl", "ndjson", "json", "jsonld",
    "parquet", "pq", "xlsx",
];

/// The files that may be read as the names of a data set in this folder.
pub(super) fn name_files(folder: &Path) -> Vec<PathBuf> {
    let is_of_names = |stem: &str| STEMS.contains(&stem) || STEM_ENDINGS.iter().any(|end| stem.ends_with(end));
    let is_mapping = |stem: &str| OGB_STARTS.iter().any(|start| stem.starts_with(start));
    [data_files(folder, is_of_names), data_files(&folder.join("mapping"), is_mapping)].concat()
}

/// The files of a folder's tables whose stems are accepted, in order. A table may be a folder of parts.
pub(super) fn data_files(folder: &Path, accept: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let tables = data_entries(folder).filter(|table| data_stem(table).is_some_and(|stem| accept(&stem)));
    let parts = |table: PathBuf| if table.is_dir() { data_entries(&table).collect() } else { vec![table] };
    let mut files: Vec<_> = tables.flat_map(parts).filter(|file| !file.is_dir()).collect();
    files.sort();
    files
}

fn data_entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| data_stem(entry).is_some())
}

/// `nodes` for `Nodes.csv.gz` and `nodes-00000-of-00002.csv`, and none for a hidden file or one such as `nodes.py`.
pub(super) fn data_stem(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let plain = COMPRESSIONS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let (stem, extension) = plain.rsplit_once('.').unwrap_or((plain, ""));
    let shard = stem.rsplit_once("-of-").and_then(|(before, _)| before.rsplit_once('-'));
    let table = shard.map_or(stem, |(table, _)| table);
    (!name.starts_with(['.', '_', '~']) && DATA_EXTENSIONS.contains(&extension)).then(|| table.to_owned())
}
