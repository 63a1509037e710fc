//! The data files of a folder, which is on disk or was an archive, and the tables that come in several parts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::source::stem_and_extension;
use crate::{Error, Location, Result};

/// Extensions of files that hold data, so that `train.py` or `train.log` is never taken for a split.
const DATA_EXTENSIONS: &[&str] = &[
    "", "tsv", "csv", "txt", "tab", "psv", "sif", "del", "dat", "dict", "edges", "edgelist", "ncol", "wel", "triples",
    "mtx", "nt", "nq", "ttl", "trig", "rdf", "owl", "obo", "xml", "graphml", "jsonl", "ndjson", "json", "jsonld",
    "parquet", "pq", "xlsx",
];

/// Spark's own files start with an underscore, and Excel's locks with a tilde.
pub(super) fn is_data_file(path: &Path) -> bool {
    let is_hidden = path.file_name().is_none_or(|name| name.to_string_lossy().starts_with(['.', '_', '~']));
    !is_hidden && DATA_EXTENSIONS.contains(&&*stem_and_extension(path).1)
}

/// One of the files of a table that is named like `train-00000-of-00002`.
pub(super) struct Shard {
    pub table: String,
    pub total: usize,
}

impl Shard {
    pub fn of(path: &Path) -> Option<Self> {
        let (stem, _) = stem_and_extension(path);
        let (before, after) = stem.rsplit_once("-of-")?;
        let (table, number) = before.rsplit_once('-')?;
        number.parse::<usize>().ok()?;
        Some(Self { table: table.to_owned(), total: after.split('-').next()?.parse().ok()? })
    }

    /// Whether these files are all shards of one table. It fails if that table has others.
    pub fn are_one_table(files: &[PathBuf]) -> Result<bool> {
        let Some(first) = files.first().and_then(|file| Self::of(file)) else { return Ok(false) };
        if !files.iter().all(|file| Self::of(file).is_some_and(|shard| shard.table == first.table)) {
            return Ok(false);
        }
        if files.len() != first.total {
            let problem = format!("this is one of {} parts, but the folder has {}", first.total, files.len());
            return Err(Location::file(&files[0]).error(problem + "; copy the table again"));
        }
        Ok(true)
    }
}

/// Whether a file is named as Spark, Hive, Dask and DuckDB name the parts of a table.
fn is_part(path: &Path) -> bool {
    let (stem, _) = stem_and_extension(path);
    let after = |word| stem.strip_prefix(word).map(|rest: &str| rest.trim_start_matches(['-', '_', '.', 'r', 'm']));
    let is_numbered =
        after("part").or(after("data_")).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_numbered || stem.starts_with("00") && stem.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
}

/// The disk, and the files that are held in memory.
#[derive(Clone, Copy)]
pub(super) struct Listing<'a>(pub &'a BTreeMap<PathBuf, Bytes>);

impl<'a> Listing<'a> {
    pub const DISK: Listing<'static> = Listing(&BTreeMap::new());

    fn held_under(self, folder: &Path) -> impl Iterator<Item = &'a Path> {
        let from_here = self.0.range(folder.to_owned()..).map(|(path, _)| path.as_path());
        from_here.map_while(move |path| path.strip_prefix(folder).ok()).filter(|rest| *rest != Path::new(""))
    }

    pub fn is_folder(self, path: &Path) -> bool {
        self.held_under(path).next().is_some() || path.is_dir()
    }

    /// The files and folders in a folder, in order.
    pub fn entries(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut entries: Vec<_> =
            self.held_under(folder).filter_map(|rest| Some(folder.join(rest.iter().next()?))).collect();
        if entries.is_empty() && !folder.is_file() {
            let found = std::fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
            entries = found.map_err(Error::reading(folder))?;
        }
        entries.sort();
        entries.dedup();
        Ok(entries)
    }

    /// The tables in a folder: data files, and folders of parts.
    pub fn tables(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut tables = self.entries(folder)?;
        let has_parts = |entry| self.files(entry).is_ok_and(|files| files.iter().any(|file| is_part(file)));
        tables =
            tables.iter().filter(|it| is_data_file(it) && (!self.is_folder(it) || has_parts(it))).cloned().collect();
        Ok(tables)
    }

    fn files(self, folder: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.entries(folder)?.into_iter().filter(|entry| is_data_file(entry) && !self.is_folder(entry)).collect())
    }

    /// The parts of the one table that a folder holds, or none if it is no such folder.
    pub fn parts_in(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut files = self.files(folder)?;
        if !Shard::are_one_table(&files)? {
            files.retain(|file| is_part(file));
        }
        Ok(files)
    }

    /// The files of a table, which is a file or a folder of parts.
    pub fn parts_of(self, table: &Path) -> Result<Vec<PathBuf>> {
        let parts = if self.is_folder(table) { self.parts_in(table)? } else { Vec::new() };
        Ok(if parts.is_empty() { vec![table.to_owned()] } else { parts })
    }
}
