//! Parquet files, whose values become the text that Python gives for the same frame.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::{Type, TypePtr};
use serde_json::Value;

use super::Wanted;
use super::guard::guarded;
use crate::read::row::{Cells, Row, Rows};
use crate::read::source::Source;
use crate::{Error, Location, Result};

/// What is done with a column.
#[derive(Clone, Copy, PartialEq)]
enum Handling {
    Decode,
    Uuid,
    /// It cannot hold an id, a name or a type, and is not even decompressed.
    Skip,
}

struct Parquet {
    path: PathBuf,
    keys: Cells,
    handling: Vec<Handling>,
    records: RowIter<'static>,
    rows: u64,
}

fn invalid(path: &Path) -> impl Fn(String) -> Error {
    move |cause| {
        Location::file(path)
            .error(format!("cannot read this as Parquet ({cause}); export it again with Snappy or zstd"))
    }
}

pub(super) fn open(source: Source, wanted: Wanted) -> Result<Box<dyn Rows>> {
    Ok(Box::new(Parquet::new(source, wanted)?))
}

impl Parquet {
    fn new(source: Source, wanted: Wanted) -> Result<Self> {
        let path = source.path.clone();
        let reader: Box<dyn FileReader> = if source.compression.is_none() && path.is_file() {
            let file = File::open(&path).map_err(Error::reading(&path))?;
            Box::new(guarded(|| SerializedFileReader::new(file)).map_err(invalid(&path))?)
        } else {
            // Parquet is read from its end, so a stream has to be held in memory.
            let bytes = source.whole()?;
            Box::new(guarded(|| SerializedFileReader::new(bytes)).map_err(invalid(&path))?)
        };
        let open = || -> parquet::errors::Result<Self> {
            let schema = reader.metadata().file_metadata().schema();
            // pandas stores the index of a filtered frame under such a name. Beside vectors, that is their ids.
            let is_column = |field: &&TypePtr| wanted.vectors || !field.name().starts_with("__index_level_");
            let fields: Vec<_> = schema.get_fields().iter().filter(is_column).collect();
            let handling_of = |field: &Type| if wanted.vectors { Handling::Decode } else { handling_of(field) };
            let keys = fields.iter().map(|field| field.name()).collect();
            let handling = fields.iter().map(|field| handling_of(field)).collect();
            let decoded = fields.into_iter().filter(|field| handling_of(field) != Handling::Skip).map(Arc::clone);
            let projection = Type::group_type_builder(schema.name()).with_fields(decoded.collect()).build()?;
            let records = RowIter::from_file_into(reader).project(Some(projection))?;
            Ok(Self { path: path.clone(), keys, handling, records, rows: 0 })
        };
        let file = guarded(open).map_err(invalid(&path))?;
        if file.handling.iter().all(|&handling| handling == Handling::Skip) {
            return Err(Location::file(&path).error("the Parquet file has no columns of texts or numbers"));
        }
        Ok(file)
    }
}

fn handling_of(field: &Type) -> Handling {
    let info = field.get_basic_info();
    if info.logical_type_ref() == Some(&LogicalType::Uuid) {
        Handling::Uuid
    } else if field.is_primitive() && info.converted_type() != ConvertedType::INTERVAL || is_list_of_texts(field) {
        Handling::Decode
    } else {
        Handling::Skip
    }
}

/// Such a list may give a node its types.
fn is_list_of_texts(field: &Type) -> bool {
    let mut inner = field;
    while let Type::GroupType { fields, .. } = inner
        && let [only] = &fields[..]
    {
        inner = only;
    }
    field.get_basic_info().converted_type() == ConvertedType::LIST
        && inner.get_basic_info().converted_type() == ConvertedType::UTF8
}

fn push(field: &Field, handling: Handling, row: &mut Row) {
    match field {
        Field::Null => row.cells.push(""),
        Field::Str(text) => row.cells.push(text),
        // A column of whole numbers turns into floats beside a gap. 7.0 is written as 7, and stays one id.
        Field::Double(number) => row.cells.push(&if number.is_nan() { String::new() } else { number.to_string() }),
        Field::Float(number) => row.cells.push(&if number.is_nan() { String::new() } else { number.to_string() }),
        Field::Bytes(bytes) if handling == Handling::Uuid => row.cells.push(&uuid(bytes.data())),
        Field::Bytes(bytes) if let Ok(text) = bytes.as_utf8() => row.cells.push(text),
        // Not every program marks its UUIDs as such.
        Field::Bytes(bytes) if bytes.len() == 16 => row.cells.push(&uuid(bytes.data())),
        Field::ListInternal(list) => {
            row.push_nested(&list.elements().iter().map(element).collect::<Value>().to_string());
        }
        Field::Bytes(_) | Field::Group(_) | Field::MapInternal(_) => row.push_nested("(binary or nested data)"),
        _ => row.cells.push(&field.to_string()),
    }
}

/// An element of a list of texts or of numbers.
fn element(field: &Field) -> Value {
    match field {
        Field::Str(text) => text.as_str().into(),
        Field::Null => "".into(),
        Field::Float(number) => (*number).into(),
        Field::Double(number) => (*number).into(),
        other => other.to_string().into(),
    }
}

fn uuid(bytes: &[u8]) -> String {
    let hyphen_before = |at| if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
    bytes.iter().enumerate().map(|(at, byte)| format!("{}{byte:02x}", hyphen_before(at))).collect()
}

impl Rows for Parquet {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.rows += 1;
        row.line = self.rows;
        let read = || -> parquet::errors::Result<bool> {
            let Some(record) = self.records.next().transpose()? else { return Ok(false) };
            let mut fields = record.get_column_iter();
            for &handling in &self.handling {
                match if handling == Handling::Skip { None } else { fields.next() } {
                    Some((_, field)) => push(field, handling, row),
                    None => row.push_nested("(binary or nested data)"),
                }
            }
            Ok(true)
        };
        guarded(read).map_err(invalid(&self.path))
    }

    fn format(&self) -> String {
        "Parquet".into()
    }

    fn keys(&self) -> Option<Cells> {
        Some(self.keys.clone())
    }
}
