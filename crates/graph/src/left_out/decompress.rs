//! Takes the place of `read::decompress` in a build without the feature `compression`.

use std::io;

use super::source::Stream;
use crate::message::needs_feature;

pub(super) use {refuse as bzip2, refuse as xz, refuse as zstd};

pub(super) fn refuse(_: Stream) -> io::Result<Stream> {
    Err(io::Error::other(needs_feature("reading bzip2, xz or zstd", "compression").to_string()))
}
