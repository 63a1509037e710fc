//! Takes the place of `workbook_writer` in a build without the feature `xlsx`.

use std::io;

use crate::Cell;
use crate::message::needs_feature;

/// None can be made.
pub(crate) enum Sheet {}

impl Sheet {
    pub fn new(_: &[&str]) -> io::Result<Self> {
        Err(io::Error::other(needs_feature("writing a workbook", "xlsx").to_string()))
    }

    pub fn add_row(&mut self, _: &[Cell]) -> io::Result<()> {
        match *self {}
    }

    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        match self {}
    }
}
