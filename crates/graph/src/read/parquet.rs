//! Parquet files, whose values become the text that a CSV export would hold.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;

use super::row::{Cells, Row, Rows};
use super::source::Source;
use crate::{Error, Location, Result};

pub(super) struct Parquet {
    path: PathBuf,
    keys: Cells,
    records: RowIter<'static>,
    rows: u64,
}

impl Parquet {
    pub fn new(mut source: Source) -> Result<Self> {
        let path = source.path;
        let reader: Box<dyn FileReader> = if source.compression.is_none() && path.is_file() {
            let file = File::open(&path).map_err(Error::reading(&path))?;
            Box::new(guarded(&path, || SerializedFileReader::new(file))?)
        } else {
            // Parquet is read from its end, so a stream has to be held in memory.
            let mut bytes = Vec::new();
            source.bytes.read_to_end(&mut bytes).map_err(Error::reading(&path))?;
            Box::new(guarded(&path, || SerializedFileReader::new(bytes::Bytes::from(bytes)))?)
        };
        let schema = reader.metadata().file_metadata().schema();
        let keys = guarded(&path, || Ok(schema.get_fields().iter().map(|field| field.name()).collect::<Cells>()))?;
        if keys.len() == 0 {
            return Err(Location::file(&path).error("the Parquet file has no columns"));
        }
        Ok(Self { path, keys, records: RowIter::from_file_into(reader), rows: 0 })
    }
}

/// The Parquet library panics on some damaged files and on types that it does not know. That becomes an error,
/// and the panic's message is not printed. Other panics still reach the hook that was set before.
fn guarded<T>(path: &Path, call: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                earlier(info);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged or uses an unusual type".into(),
    };
    Err(Location::file(path)
        .error(format!("cannot read this as Parquet ({cause}); export it again with Snappy or zstd")))
}

impl Rows for Parquet {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.rows += 1;
        row.line = self.rows;
        guarded(&self.path, || {
            let Some(record) = self.records.next().transpose()? else { return Ok(false) };
            for (column, (_, field)) in record.get_column_iter().enumerate() {
                match field {
                    Field::Null => row.cells.push(""),
                    Field::Str(text) => row.cells.push(text),
                    Field::Bytes(bytes) if let Ok(text) = bytes.as_utf8() => row.cells.push(text),
                    Field::Bytes(_) | Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
                        row.nested.push(column);
                        row.cells.push(&field.to_string());
                    }
                    _ => row.cells.push(&field.to_string()),
                }
            }
            Ok(true)
        })
    }

    fn format(&self) -> String {
        "Parquet".into()
    }

    fn keys(&self) -> Option<Cells> {
        Some(self.keys.clone())
    }
}
