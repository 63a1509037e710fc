//! A generated data set as a folder of text files, with its negatives as OGB's protocol has them.

use std::io::{self, Write};
use std::path::Path;

use super::Generated;
use crate::read::negatives_name;
use crate::{FixedNegatives, FolderClaim, Result, Side, Triple, npy};

impl Generated {
    /// Fails if [`write_folder`](Self::write_folder) would, because the folder holds something.
    pub fn check_folder(folder: impl AsRef<Path>) -> Result<()> {
        FolderClaim::take_new(folder).map(drop)
    }

    /// Writes the splits and the types as TSV, and the negatives as `.npy`, into a folder that is new or empty.
    pub fn write_folder(&self, folder: impl AsRef<Path>) -> Result<()> {
        let data = &self.data;
        let claim = FolderClaim::take_new(folder)?;
        let mut stage = claim.stage()?;
        stage.write("train.tsv", |out| self.write_triples(out, data.train.triples()))?;
        stage.write("entities.tsv", |out| self.write_types(out))?;
        let splits = [("valid", &data.valid, data.valid_negatives()), ("test", &data.test, data.test_negatives())];
        for (split, triples, negatives) in splits {
            stage.write(&format!("{split}.tsv"), |out| self.write_triples(out, triples))?;
            for (negatives, side) in negatives.iter().flat_map(|negatives| Side::BOTH.map(|side| (negatives, side))) {
                stage.write(&negatives_name(split, side), |out| write_negatives(out, negatives, triples, side))?;
            }
        }
        stage.commit(&[])
    }

    fn write_types(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "id\ttype")?;
        let mut ids = self.data.train.entities().iter().map(|(_, id)| id);
        ids.try_for_each(|id| self.data.labels.entity_types(id).try_for_each(|kind| writeln!(out, "{id}\t{kind}")))
    }

    fn write_triples(&self, out: &mut dyn Write, triples: &[Triple]) -> io::Result<()> {
        let relations = self.data.train.relations();
        triples.iter().try_for_each(|t| writeln!(out, "{}\t{}\t{}", t.head.0, relations.text(t.relation), t.tail.0))
    }
}

fn write_negatives(out: &mut dyn Write, negatives: &FixedNegatives, triples: &[Triple], side: Side) -> io::Result<()> {
    npy::write_header(out, "<u4", [triples.len(), negatives.per_side()])?;
    let mut rows = triples.iter().map(|&triple| negatives.of(triple, side).map_err(io::Error::other));
    rows.try_for_each(|row| out.write_all(bytemuck::cast_slice(&row?)))
}
