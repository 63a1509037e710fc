//! Immutable arrays that are either in memory or part of a mapped file.

use std::fs::File;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use bytes::Bytes;

use crate::{Error, Result};

/// A clone shares the values.
#[derive(Clone, Debug)]
pub(crate) enum Column<T> {
    Owned(Arc<Vec<T>>),
    /// Aligned for `T`, and a whole number of them.
    Mapped(Bytes),
}

impl<T: Pod> Column<T> {
    /// None if the bytes are not aligned for `T`, or not a whole number of them.
    pub fn mapped(bytes: Bytes) -> Option<Self> {
        // An empty `Bytes` forgets its address, and with that its alignment.
        if bytes.is_empty() {
            return Some(Vec::new().into());
        }
        bytemuck::try_cast_slice::<u8, T>(&bytes).is_ok().then_some(Self::Mapped(bytes))
    }
}

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(values) => values,
            Self::Mapped(bytes) => bytemuck::cast_slice(bytes),
        }
    }
}

impl<T> From<Vec<T>> for Column<T> {
    fn from(values: Vec<T>) -> Self {
        Self::Owned(Arc::new(values))
    }
}

impl<T> FromIterator<T> for Column<T> {
    fn from_iter<Values: IntoIterator<Item = T>>(values: Values) -> Self {
        Vec::from_iter(values).into()
    }
}

/// A copy that is aligned for `u64`, as a mapped file is.
pub(crate) fn aligned_copy(bytes: &[u8]) -> Bytes {
    let mut copy = Vec::<u8>::with_capacity(bytes.len() + align_of::<u64>());
    let start = copy.as_ptr().addr().wrapping_neg() % align_of::<u64>();
    copy.resize(start, 0);
    copy.extend_from_slice(bytes);
    Bytes::from_owner(copy).slice(start..)
}

/// A whole file, read as its pages are touched.
#[expect(unsafe_code, reason = "there is no safe way to map a file")]
pub(crate) fn map_file(path: &Path) -> Result<Bytes> {
    let file = File::open(path).map_err(Error::reading(path))?;
    // SAFETY: the file must not change while it is mapped. linkwise replaces files by renaming, which leaves a mapped
    // one as it is, and the manual asks the same of other programs.
    let map = unsafe { memmap2::Mmap::map(&file) };
    map.map(Bytes::from_owner).map_err(Error::reading(path))
}
