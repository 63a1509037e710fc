//! Takes the place of `parquet_writer` in a build without the feature `parquet`.

use std::io::{self, Write};

use crate::message::needs_feature;
use crate::vector_writer::Blocks;

pub(crate) fn write_parquet(_: &mut dyn Write, _: usize, _: Blocks) -> io::Result<()> {
    Err(io::Error::other(needs_feature("writing Parquet", "parquet").to_string()))
}
