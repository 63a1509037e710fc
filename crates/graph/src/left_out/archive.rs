//! Takes the place of `read::archive` in a build without the feature `archives`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::message::needs_feature;
use crate::{Location, ReadOptions, Result};

pub(super) fn unpack(path: &Path, _: &ReadOptions) -> Result<BTreeMap<PathBuf, Bytes>> {
    Err(Location::file(path).error(needs_feature("reading an archive", "archives")))
}
