//! A split as a folder of files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::folder::{NAME_FILES, TRIPLE_FILES};
use super::{Split, SplitFolder};
use crate::files::StagedFolder;
use crate::text::quoted;
use crate::{Cell, Error, MAX_ROW_BYTES, ReadOptions, Result, TableWriter, Triple, read_triples};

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
                Err(Error::Invalid(format!("cannot write the id {}: it must have 1 byte to 128 KiB", quoted(id))))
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
            write(!weights.is_empty())?;
            if !self.starts_alike(&path, triples) && weights.is_empty() {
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

    fn write_name_files(&self, stage: &mut StagedFolder, folder: &SplitFolder) -> Result<()> {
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
        for (name, rows) in NAME_FILES.into_iter().zip([entities, relations]) {
            // A file that the names came from already says the same, and more.
            let Some(first) = rows.first().filter(|_| !folder.is_input(name, self.source)) else { continue };
            stage.write(name, |out| {
                let mut table = TableWriter::for_data(out, &["id", "name", "type"][..first.len()]);
                table.write_header()?;
                rows.iter().try_for_each(|row| table.write_row(row))?;
                table.finish().map(drop)
            })?;
        }
        Ok(())
    }
}
