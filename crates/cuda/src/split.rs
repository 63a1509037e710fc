//! Cutting work into parts that fit in memory.

use std::ops::Range;

use crate::{Error, Result};

/// Calls `attempt` on consecutive parts of `0..len`, which shrink for as long as it fails with [`Error::Memory`].
/// `alone` gets what does not fit even by itself, with that error.
pub(crate) fn in_parts<S>(
    state: &mut S,
    len: usize,
    mut attempt: impl FnMut(&mut S, Range<usize>) -> Result<()>,
    mut alone: impl FnMut(&mut S, usize, Error) -> Result<()>,
) -> Result<()> {
    let (mut start, mut size) = (0, len);
    while start < len {
        let part = start..len.min(start + size);
        match attempt(state, part.clone()) {
            Err(Error::Memory { needed, available, .. }) if part.len() > 1 => {
                size = part.len().div_ceil(needed.div_ceil(available.max(1)).max(2));
                continue;
            }
            Err(error @ Error::Memory { .. }) => alone(state, start, error)?,
            outcome => outcome?,
        }
        start = part.end;
        // One large ask must not leave all the later ones to go singly.
        if size == 1 {
            size = 2;
        }
    }
    Ok(())
}
