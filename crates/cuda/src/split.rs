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
        // One large ask must not leave all the later ones to go in small parts. A part that is too large costs only
        // its rehearsal.
        size = 2 * part.len();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fit_and_grow_again_after_an_item_that_does_not() {
        let cost = |item: usize| if item == 3 { 100_000 } else { 1 };
        let attempt = |parts: &mut Vec<Range<usize>>, part: Range<usize>| match part.clone().map(cost).sum() {
            needed @ 65.. => Err(Error::Memory { what: "a part", needed, available: 64 }),
            _ => {
                parts.push(part);
                Ok(())
            }
        };
        let (mut parts, mut alone) = (Vec::new(), Vec::new());
        let set_aside = |_: &mut _, item, _| {
            alone.push(item);
            Ok(())
        };
        in_parts(&mut parts, 1000, attempt, set_aside).unwrap();
        assert!(alone == [3] && parts.len() < 30, "{parts:?}");
        assert!(parts.into_iter().flatten().eq((0..1000).filter(|&item| item != 3)));
    }
}
