//! The memory that a model with a vector per entity takes.

use crate::model::footprint::{FLOAT, Size, Work};

/// The fewest entities that an encoder takes at a time.
pub(super) const SMALLEST_BLOCK: usize = 256;

/// What any model with a vector per entity takes. `encoding` gives the buffers of its encoder.
pub(in crate::model) fn footprint(size: Size, dim: usize, work: Work, encoding: impl Fn(f64) -> f64) -> f64 {
    let vector = FLOAT * dim as f64;
    let lookups = 16.0 * size.entities;
    let Work::Learning { questions, own, shared } = work else {
        let kept = (size.entities * vector).min(64e6);
        let scores = (size.entities * 512.0).min(32e6);
        return lookups + kept + size.threads * scores + encoding(SMALLEST_BLOCK as f64);
    };
    let distinct = (questions * (own + 1.0) + shared).min(size.entities);
    let comparing = 24.0 * questions * own + shared * (vector + size.threads * (vector + 1024.0));
    lookups + 3.0 * vector * (distinct + questions) + encoding(distinct) + comparing
}
