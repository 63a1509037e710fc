//! Takes the place of `read::formats::parquet` in a build without the feature `parquet`.

use super::Wanted;
use crate::message::needs_feature;
use crate::read::row::Rows;
use crate::read::source::Source;
use crate::{Location, Result};

pub(super) fn open(source: Source, _: Wanted) -> Result<Box<dyn Rows>> {
    Err(Location::file(&source.path).error(needs_feature("reading Parquet", "parquet")))
}
