//! A split as a folder of files.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::Split;
use crate::files::is_same_file;
use crate::read::split_files;
use crate::text::quoted;
use crate::{
    Cell, Error, Location, MAX_ROW_BYTES, ReadOptions, Result, TableWriter, Triple, read_triples, write_atomically,
};

/// A folder without its training file cannot be read, so that one is removed first and put in place last.
const TRIPLE_FILES: [&str; 6] =
    ["train.tsv", "valid.tsv", "test.tsv", "inference.tsv", "inference-valid.tsv", "unused.tsv"];

impl Split<'_> {
    /// Writes the split into a folder, which is made if need be, and returns the files written.
    ///
    /// An earlier split there is replaced as a whole. Other files are left alone, and the source is never replaced.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = folder.as_ref();
        self.check_ids()?;
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        self.check_folder(folder)?;
        let stage = tempfile::Builder::new().prefix(".linkwise-").tempdir_in(folder).map_err(Error::writing(folder))?;
        let mut written = self.write_triple_files(stage.path())?;
        written.extend(self.write_name_files(stage.path(), folder)?);
        for old in TRIPLE_FILES.map(|name| folder.join(name)).iter().filter(|old| old.symlink_metadata().is_ok()) {
            fs::remove_file(old).map_err(Error::writing(old))?;
        }
        for name in written.iter().rev() {
            fs::rename(stage.path().join(name), folder.join(name)).map_err(Error::writing(&folder.join(name)))?;
        }
        Ok(written.iter().map(|name| folder.join(name)).collect())
    }

    fn is_source(&self, path: &Path) -> bool {
        self.source.paths().any(|source| is_same_file(&self.source.reading.base.join(source), path))
    }

    fn check_folder(&self, folder: &Path) -> Result<()> {
        let replaced = TRIPLE_FILES.map(|name| folder.join(name));
        if let Some(source) = replaced.iter().find(|path| self.is_source(path)) {
            return Err(Location::file(source).error("the split would replace its own input; choose another folder"));
        }
        let in_the_way = split_files(folder)?.into_iter().find(|file| !replaced.contains(file));
        match in_the_way.or(replaced.into_iter().find(|path| path.is_dir())) {
            Some(other) => Err(Location::file(&other)
                .error("this would be mixed with the new split; move it or choose another folder")),
            None => Ok(()),
        }
    }

    fn check_ids(&self) -> Result<()> {
        let graph = &self.source.train;
        let mut ids = graph.entities().iter().map(|(_, id)| id).chain(graph.relations().iter().map(|(_, id)| id));
        match ids.find(|id| id.is_empty() || id.len() > MAX_ROW_BYTES / 8) {
            Some(id) => {
                Err(Error::Invalid(format!("cannot write the id {}: it must have 1 byte to 128 KiB", quoted(id))))
            }
            None => Ok(()),
        }
    }

    fn write_triple_files(&self, stage: &Path) -> Result<Vec<&'static str>> {
        let graph = &self.source.train;
        let mut weights: HashMap<Triple, Vec<f64>> = HashMap::new();
        self.source.weighted_rows().iter().for_each(|row| weights.entry(row.triple).or_default().push(row.weight));
        for (&triple, &weight) in graph.triples().iter().zip(graph.weights().unwrap_or_default()) {
            weights.entry(triple).or_insert_with(|| vec![weight]);
        }
        let parts = [&self.train, &self.valid, &self.test, &self.inference, &self.inference_valid, &self.unused];
        let mut written = Vec::new();
        for (name, triples) in
            TRIPLE_FILES.into_iter().zip(parts).filter(|(name, part)| !part.is_empty() || *name == "valid.tsv")
        {
            let path = stage.join(name);
            let write =
                |with_header| write_atomically(&path, |out| self.write_triples(out, triples, &weights, with_header));
            // Other programs expect no header, so there is one only where the first rows would be misread without it.
            write(!weights.is_empty())?;
            if !self.starts_alike(&path, triples) && weights.is_empty() {
                write(true)?;
            }
            written.push(name);
        }
        Ok(written)
    }

    fn texts(&self, triple: &Triple) -> [&str; 3] {
        triple.texts(self.source.train.entities(), self.source.train.relations())
    }

    fn starts_alike(&self, path: &Path, triples: &[Triple]) -> bool {
        let Ok(mut rows) = read_triples(path, &ReadOptions::default()) else { return false };
        let mut is_next = |triple| matches!(rows.next(), Some(Ok(row)) if [&*row.head, &row.relation, &row.tail] == self.texts(triple));
        triples.iter().take(1000).all(&mut is_next)
    }

    fn write_triples(
        &self,
        out: &mut dyn Write,
        triples: &[Triple],
        weights: &HashMap<Triple, Vec<f64>>,
        with_header: bool,
    ) -> io::Result<()> {
        let columns = &["head", "relation", "tail", "weight"][..if weights.is_empty() { 3 } else { 4 }];
        let mut table = TableWriter::for_data(out, columns);
        if with_header {
            table.write_header()?;
        }
        for triple in triples {
            let [head, relation, tail] = self.texts(triple).map(Cell::Text);
            match weights.get(triple) {
                Some(weights) => weights
                    .iter()
                    .try_for_each(|&weight| table.write_row(&[head, relation, tail, Cell::Number(weight)]))?,
                None => table.write_row(&[head, relation, tail])?,
            }
        }
        table.finish().map(drop)
    }

    fn write_name_files(&self, stage: &Path, folder: &Path) -> Result<Vec<&'static str>> {
        let (graph, labels) = (&self.source.train, &self.source.labels);
        let mut entities = Vec::new();
        for (_, id) in graph.entities().iter() {
            let (name, rows_before) = (labels.entity_name(id), entities.len());
            entities.extend(labels.entity_types(id).map(|kind| vec![Cell::Text(id), name.into(), Cell::Text(kind)]));
            if name.is_some() && entities.len() == rows_before {
                entities.push(vec![Cell::Text(id), name.into(), Cell::Empty]);
            }
        }
        let named = |(_, id)| Some(vec![Cell::Text(id), Cell::Text(labels.relation_name(id)?)]);
        let relations = graph.relations().iter().filter_map(named).collect();
        let mut written = Vec::new();
        for (name, rows) in [("entities.tsv", entities), ("relations.tsv", relations)] {
            // A file that the names came from already says the same, and more.
            let Some(first) = rows.first().filter(|_| !self.is_source(&folder.join(name))) else { continue };
            write_atomically(stage.join(name), |out| {
                let mut table = TableWriter::for_data(out, &["id", "name", "type"][..first.len()]);
                table.write_header()?;
                rows.iter().try_for_each(|row| table.write_row(row))?;
                table.finish().map(drop)
            })?;
            written.push(name);
        }
        Ok(written)
    }
}
