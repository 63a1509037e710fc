//! Vectors with their ids, written a block at a time.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::message::{message, needs_feature};
use crate::parquet_writer::write_parquet;
use crate::text::quoted;
use crate::{Cell, Error, Location, OutputClaim, Result, TableFormat, TableWriter, npy};

/// The floats that are held at a time.
const BLOCK_FLOATS: usize = 1 << 22;

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Parquet,
    Table(TableFormat),
}

/// A file for vectors, in the format that its extension stands for.
///
/// A table has the columns `id`, `v0`, `v1` and so on. Parquet has `id` and a list, `vector`. An `.npy` file holds the
/// matrix alone, and the ids of its rows go to a table beside it.
pub struct VectorFile {
    path: PathBuf,
    format: Format,
}

impl VectorFile {
    /// Fails if the extension is not that of a format for vectors. Nothing is written yet.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let unknown = |_| {
            Error::Invalid(message!(
                "cannot write vectors as ",
                quoted(&extension),
                "; choose npy, parquet, tsv, csv or xlsx"
            ))
        };
        let format = match extension.as_str() {
            "npy" => Format::Npy,
            "parquet" if cfg!(feature = "parquet") => Format::Parquet,
            "parquet" => return Err(Error::Invalid(needs_feature("writing Parquet", "parquet"))),
            "xlsx" => Format::Table(extension.parse()?),
            _ => Format::Table(TableFormat::of_path(&path).map_err(unknown)?),
        };
        Ok(Self { path, format })
    }

    /// The second file, which only `.npy` needs: `vectors.ids.tsv` for `vectors.npy`.
    pub fn ids_path(&self) -> Option<PathBuf> {
        matches!(self.format, Format::Npy).then(|| self.path.with_extension("ids.tsv"))
    }

    /// Writes a vector of `dim` numbers for each id. `vectors` gives those of a stretch of the ids.
    pub fn write(&self, ids: &[&str], dim: usize, vectors: &mut dyn FnMut(Range<usize>) -> Vec<f32>) -> Result<()> {
        let rows = (BLOCK_FLOATS / dim).max(1);
        let mut blocks =
            ids.chunks(rows).enumerate().map(|(block, ids)| (ids, vectors(block * rows..block * rows + ids.len())));
        let claim = OutputClaim::take(&self.path)?;
        let ids_claim = self.ids_path().map(OutputClaim::take).transpose()?;
        self.check_ids_replaceable()?;
        let staged = claim.stage(|out| match self.format {
            Format::Npy => write_npy(out, [ids.len(), dim], &mut blocks),
            Format::Parquet => write_parquet(out, dim, &mut blocks),
            Format::Table(format) => write_table(out, format, dim, &mut blocks),
        })?;
        let Some(ids_claim) = &ids_claim else { return staged.commit() };
        let staged_ids = ids_claim.stage(|out| {
            let mut table = TableWriter::new(out, TableFormat::Tsv, &["id"])?;
            ids.iter().try_for_each(|id| table.write_row(&[Cell::Text(id)]))?;
            table.finish().map(drop)
        })?;
        staged.commit_with(staged_ids)
    }

    /// The user did not name the file of ids, so it is replaced only along with the vectors that it belongs to.
    fn check_ids_replaceable(&self) -> Result<()> {
        match self.ids_path() {
            Some(ids) if ids.exists() && !self.path.exists() => Err(Location::file(&ids).error(format!(
                "the ids for {} would replace this file; move it, or choose another output",
                self.path.display()
            ))),
            _ => Ok(()),
        }
    }
}

pub(crate) type Blocks<'a, 'b> = &'a mut dyn Iterator<Item = (&'b [&'b str], Vec<f32>)>;

fn write_npy(out: &mut dyn Write, [rows, dim]: [usize; 2], blocks: Blocks) -> io::Result<()> {
    npy::write_header(out, "<f4", [rows, dim])?;
    for (_, values) in blocks {
        out.write_all(values.into_iter().map(f32::to_le_bytes).collect::<Vec<_>>().as_flattened())?;
    }
    Ok(())
}

fn write_table(out: &mut dyn Write, format: TableFormat, dim: usize, blocks: Blocks) -> io::Result<()> {
    let names: Vec<String> = (0..dim).map(|index| format!("v{index}")).collect();
    let columns: Vec<&str> = ["id"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let mut table = TableWriter::new(out, format, &columns)?;
    for (ids, values) in blocks {
        for (id, vector) in ids.iter().zip(values.chunks_exact(dim)) {
            let cells = [Cell::Text(id)].into_iter().chain(vector.iter().copied().map(Cell::Single));
            table.write_row(&cells.collect::<Vec<_>>())?;
        }
    }
    table.finish().map(drop)
}
