//! Vectors with their ids as Parquet, a row group for each block.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, FloatType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::vector_writer::Blocks;

const PARQUET_SCHEMA: &str = "message vectors {
    required binary id (UTF8);
    required group vector (LIST) { repeated group list { required float element; } }
}";

pub(crate) fn write_parquet(out: &mut dyn Write, dim: usize, blocks: Blocks) -> io::Result<()> {
    let properties = Arc::new(WriterProperties::builder().set_dictionary_enabled(false).build());
    // The writer needs a sink that it could send to another thread, so it fills a buffer that each block empties.
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(PARQUET_SCHEMA)?), properties)?;
    for (ids, values) in blocks {
        let mut group = file.next_row_group()?;
        let mut column = group.next_column()?.expect("the schema has ids");
        let texts: Vec<ByteArray> = ids.iter().map(|&id| id.into()).collect();
        column.typed::<ByteArrayType>().write_batch(&texts, None, None)?;
        column.close()?;
        let mut column = group.next_column()?.expect("the schema has vectors");
        let continues: Vec<i16> = (0..values.len()).map(|index| i16::from(index % dim > 0)).collect();
        column.typed::<FloatType>().write_batch(&values, Some(&vec![1; values.len()]), Some(&continues))?;
        column.close()?;
        group.close()?;
        out.write_all(&std::mem::take(file.inner_mut()))?;
    }
    out.write_all(&file.into_inner()?)
}
