//! The limit on what is read whole, and not a row at a time.

use std::path::Path;

use super::MAX_HELD_BYTES;
use crate::{Location, Result, memory};

/// The system is first asked for memory at this size, and again whenever the size has doubled.
const FIRST_CHECK: usize = 1 << 20;

/// Follows the size of something that grows.
#[derive(Default)]
pub(super) struct Growth {
    bytes: usize,
    checked_bytes: usize,
}

impl Growth {
    pub fn grow_by(&mut self, path: &Path, bytes: usize) -> Result<()> {
        self.grow_to(path, self.bytes + bytes)
    }

    /// Fails past the limit, or if as much again would not fit in memory.
    pub fn grow_to(&mut self, path: &Path, bytes: usize) -> Result<()> {
        self.bytes = bytes;
        if bytes as u64 > MAX_HELD_BYTES {
            let problem = "this format is read whole, and the file passes the limit of 2 GiB; export a table of edges";
            return Err(Location::file(path).error(problem));
        }
        if bytes > FIRST_CHECK.max(2 * self.checked_bytes) {
            self.checked_bytes = bytes;
            memory::check_reading(format_args!("reading {}", Location::file(path)), bytes as f64)?;
        }
        Ok(())
    }
}
