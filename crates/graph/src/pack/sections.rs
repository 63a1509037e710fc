//! The frame of a packed data set. A section is its length in bytes, a CRC-32, its little-endian values, and zeros up
//! to a multiple of eight bytes. The length and the CRC take eight bytes each.

use std::io::{self, Write};
use std::path::Path;

use bytemuck::Pod;
use bytes::{Buf, Bytes};
use crc32fast::Hasher;
use rayon::prelude::*;

use super::PACK_VERSION;
use crate::column::Column;
use crate::{Error, Location, Result};

/// No text starts so, and a transfer that changes line endings spoils it.
pub(crate) const MAGIC: [u8; 8] = *b"\x89LWPK\r\n\x1a";
/// The bytes that one thread sums at a time.
const BLOCK: usize = 1 << 22;

pub(crate) fn damaged(path: &Path, detail: &str) -> Error {
    Location::file(path).error(format!("the packed data set is damaged ({detail}); copy it again, or pack it again"))
}

/// Of a section's length, and of those of its bytes that are checked on opening.
fn checksum(length: usize, checked: &[u8]) -> u64 {
    let sum = |bytes: &[u8]| {
        let mut hasher = Hasher::new();
        hasher.update(bytes);
        hasher
    };
    let mut whole = sum(&(length as u64).to_le_bytes());
    checked.par_chunks(BLOCK).map(sum).collect::<Vec<_>>().iter().for_each(|part| whole.combine(part));
    whole.finalize().into()
}

fn padding(length: usize) -> &'static [u8] {
    &[0; 8][..length.wrapping_neg() % 8]
}

pub(super) struct Writer<'a>(&'a mut dyn Write);

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all([MAGIC, PACK_VERSION.to_le_bytes()].as_flattened())?;
        Ok(Self(out))
    }

    fn begin(&mut self, length: usize, checked: &[u8]) -> io::Result<()> {
        self.0.write_all([length as u64, checksum(length, checked)].map(u64::to_le_bytes).as_flattened())
    }

    pub fn column<T: Pod>(&mut self, values: &[T]) -> io::Result<()> {
        let bytes = bytemuck::cast_slice(values);
        self.begin(bytes.len(), bytes)?;
        self.0.write_all(bytes)?;
        self.0.write_all(padding(bytes.len()))
    }

    /// `count` values, which come in rows that have checksums of their own.
    pub fn unchecked_column(
        &mut self,
        count: usize,
        mut rows: impl Iterator<Item = io::Result<Vec<u32>>>,
    ) -> io::Result<()> {
        self.begin(4 * count, &[])?;
        rows.try_for_each(|row| self.0.write_all(bytemuck::cast_slice(&row?)))?;
        self.0.write_all(padding(4 * count))
    }
}

pub(super) struct Reader<'a> {
    pub path: &'a Path,
    rest: Bytes,
}

impl<'a> Reader<'a> {
    /// `bytes` are aligned for `u64`.
    pub fn new(path: &'a Path, bytes: Bytes) -> Result<Self> {
        let mut file = Self { path, rest: bytes };
        file.take(MAGIC.len())?;
        match file.take(8)?.get_u64_le() {
            1..=PACK_VERSION => Ok(file),
            version => Err(Location::file(path).error(format!(
                "its format is version {version}, and this linkwise reads up to {PACK_VERSION}; upgrade linkwise, or pack the data again"
            ))),
        }
    }

    pub fn require(&self, holds: bool, otherwise: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(damaged(self.path, otherwise)) }
    }

    fn take(&mut self, length: usize) -> Result<Bytes> {
        self.require(length <= self.rest.len(), "it is cut off")?;
        Ok(self.rest.split_to(length))
    }

    fn section<T: Pod>(&mut self, is_checked: bool) -> Result<Column<T>> {
        let mut frame = self.take(16)?;
        let (length, stored) = (usize::try_from(frame.get_u64_le()).unwrap_or(usize::MAX), frame.get_u64_le());
        let (bytes, zeros) = (self.take(length)?, self.take(padding(length).len())?);
        let found = checksum(length, if is_checked { &bytes } else { &[] });
        self.require(found == stored && zeros == padding(length), "a checksum is wrong")?;
        Column::mapped(bytes).ok_or_else(|| damaged(self.path, "an array has the wrong length"))
    }

    pub fn column<T: Pod>(&mut self) -> Result<Column<T>> {
        self.section(true)
    }

    pub fn unchecked_column(&mut self) -> Result<Column<u32>> {
        self.section(false)
    }

    /// The next section, which divides `items` things into consecutive stretches.
    pub fn starts(&mut self, items: usize) -> Result<Column<u64>> {
        let starts = self.column::<u64>()?;
        let covers = starts.first() == Some(&0) && starts.last() == Some(&(items as u64));
        self.require(covers && starts.is_sorted(), "an index is out of order")?;
        Ok(starts)
    }

    pub fn finish(&self) -> Result<()> {
        self.require(self.rest.is_empty(), "something follows its end")
    }
}
