//! Takes the place of `read::formats::workbook` in a build without the feature `xlsx`.

use super::Wanted;
use super::document::Document;
use crate::message::needs_feature;
use crate::read::source::Source;
use crate::{Location, Result};

pub(super) fn read(source: Source, _: Option<&str>, _: Wanted) -> Result<Document> {
    Err(Location::file(&source.path).error(needs_feature("reading a workbook", "xlsx")))
}
