//! A split as a folder of files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::folder::{NAME_FILES, TRIPLE_FILES};
use super::{Split, SplitFolder};
use crate::files::StagedFolder;
use crate::message::message;
use crate::read::MAX_ROW_BYTES;
use crate::text::quoted;
use crate::{Cell, Error, ReadOptions, Result, TableWriter, Triple, read_triples};

impl Split<'_> {
    /// Writes the split into a folder, which is made if need be, and returns the files of triples and names.
    ///
    /// An earlier split there is replaced as a whole, if it is as it was written. Any other file that is in the way is an
    /// error: [`SplitFolder::force`] overrules that.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        self.write_into(&SplitFolder::claim(folder)?)
    }

    /// Like [`write`](Self::write), into a folder that has been claimed.
    pub fn write_into(&self, folder: &SplitFolder) -> Result<Vec<PathBuf>> {
        self.check_ids()?;
        folder.replace(self.source, |stage| {
            self.write_triple_files(stage)?;
            self.write_name_files(stage, folder)
        })
    }

    fn check_ids(&self) -> Result<()> {
        let graph = &self.source.train;
        let mut ids = graph.entities().iter().map(|(_, id)| id).chain(graph.relations().iter().map(|(_, id)| id));
        match ids.find(|id| id.is_empty() || id.len() > MAX_ROW_BYTES / 8) {
            Some(id) => {
                Err(Error::Invalid(message!("cannot write the id ", quoted(id), ": it must have 1 byte to 128 KiB")))
            }
            None => Ok(()),
        }
    }

    fn write_triple_files(&self, stage: &mut StagedFolder) -> Result<()> {
        let graph = &self.source.train;
        let mut weights: HashMap<Triple, Vec<f64>> = HashMap::new();
        self.source.weighted_rows().iter().for_each(|row| weights.entry(row.triple).or_default().push(row.weight));
        for (&triple, &weight) in graph.triples().iter().zip(graph.weights().unwrap_or_default()) {
            weights.entry(triple).or_insert_with(|| vec![weight]);
        }
        let parts = [&self.train, &self.valid, &self.test, &self.inference, &self.inference_valid, &self.unused];
        for (name, triples) in
            TRIPLE_FILES.into_iter().zip(parts).filter(|(name, part)| !part.is_empty() || *name == "valid.tsv")
        {
            let path = stage.path(name);
            let mut write =
                |with_header| stage.write(name, |out| self.write_triples(out, triples, &weights, with_header));
            // Other programs expect no header, so there is one only where the first rows would be misread without it.
            let has_more_columns = !weights.is_empty() || self.source.labels.has_id_sets();
            write(has_more_columns)?;
            if !has_more_columns && !self.starts_alike(&path, triples) {
                write(true)?;
            }
        }
        Ok(())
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
        let labels = &self.source.labels;
        let mut columns = vec!["head", "relation", "tail"];
        if labels.has_id_sets() {
            columns.extend(["head_set", "tail_set"]);
        }
        if !weights.is_empty() {
            columns.push("weight");
        }
        let mut table = TableWriter::for_data(out, &columns);
        if with_header {
            table.write_header()?;
        }
        let mut row = Vec::new();
        for triple in triples {
            let [head, relation, tail] = self.texts(triple);
            row.clear();
            row.extend([labels.entity_id(head), relation, labels.entity_id(tail)].map(Cell::Text));
            if labels.has_id_sets() {
                row.extend([head, tail].map(|key| Cell::from(labels.entity_set(key))));
            }
            match weights.get(triple) {
                Some(weights) => {
                    weights
                        .iter()
                        .try_for_each(|&weight| table.write_row(&[&row[..], &[Cell::Number(weight)]].concat()))?;
                }
                None => table.write_row(&row)?,
            }
        }
        table.finish().map(drop)
    }

    fn write_name_files(&self, stage: &mut StagedFolder, folder: &SplitFolder) -> Result<()> {
        let prefixes: Vec<_> =
            self.source.labels.prefixes().iter().map(|(prefix, start)| (format!("{prefix}:"), start)).collect();
        let prefixes = NameTable {
            columns: &["prefix", "iri"],
            rows: prefixes.iter().map(|(prefix, start)| vec![Cell::Text(prefix), Cell::Text(start)]).collect(),
        };
        for (name, table) in NAME_FILES.into_iter().zip([self.entity_table(), self.relation_table(), prefixes]) {
            // A file that the names came from already says the same, and more.
            if table.rows.is_empty() || folder.is_input(name, self.source) {
                continue;
            }
            stage.write(name, |out| {
                let mut writer = TableWriter::for_data(out, table.columns);
                writer.write_header()?;
                table.rows.iter().try_for_each(|row| writer.write_row(&row[..table.columns.len()]))?;
                writer.finish().map(drop)
            })?;
        }
        Ok(())
    }

    fn entity_table(&self) -> NameTable<'_> {
        let labels = &self.source.labels;
        let mut rows = Vec::new();
        for (_, key) in self.source.train.entities().iter() {
            let name = labels.entity_name(key);
            let description = labels.entity_description(key);
            let row = |kind| {
                let mut cells = vec![Cell::Text(labels.entity_id(key)), name.into(), kind];
                cells.extend(labels.has_id_sets().then(|| Cell::from(labels.entity_set(key))));
                cells.push(description.into());
                cells
            };
            let rows_before = rows.len();
            rows.extend(labels.entity_types(key).map(|kind| row(Cell::Text(kind))));
            if name.or(description).is_some() && rows.len() == rows_before {
                rows.push(row(Cell::Empty));
            }
        }
        let columns: &[&str] = match (labels.has_id_sets(), labels.has_descriptions()) {
            (false, false) => &["id", "name", "type"],
            (false, true) => &["id", "name", "type", "description"],
            (true, false) => &["id", "name", "type", "set"],
            (true, true) => &["id", "name", "type", "set", "description"],
        };
        NameTable { columns, rows }
    }

    fn relation_table(&self) -> NameTable<'_> {
        let labels = &self.source.labels;
        let ids = || self.source.train.relations().iter().map(|(_, id)| id);
        let row = |id| {
            let direction = labels.is_undirected(id).then_some("undirected");
            let name = labels.relation_name(id);
            name.or(direction).map(|_| vec![Cell::Text(id), name.into(), direction.into()])
        };
        let has_undirected = ids().any(|id| labels.is_undirected(id));
        let columns = if has_undirected { &["id", "name", "direction"][..] } else { &["id", "name"] };
        NameTable { columns, rows: ids().filter_map(row).collect() }
    }
}

/// A row may have more cells than there are columns, and those are not written.
struct NameTable<'a> {
    columns: &'static [&'static str],
    rows: Vec<Vec<Cell<'a>>>,
}
