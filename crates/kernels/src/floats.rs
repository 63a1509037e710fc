//! Float storage that starts on a cache line, and two plain vector operations.

use std::ops::{Deref, DerefMut};

const LINE_BYTES: usize = 64;

/// A reusable buffer whose vectors never straddle two cache lines.
#[derive(Debug, Default)]
pub struct Floats {
    storage: Vec<f32>,
    start: usize,
    len: usize,
}

impl Floats {
    /// A buffer of zeros.
    pub fn zeros(len: usize) -> Self {
        let storage = vec![0.0; len + LINE_BYTES / 4];
        Self { start: storage.as_ptr().addr().wrapping_neg() % LINE_BYTES / 4, storage, len }
    }

    /// Sets the length, for a caller that will overwrite every value.
    pub fn reuse(&mut self, len: usize) -> &mut [f32] {
        if self.start + len > self.storage.len() {
            // Room to grow costs nothing until its pages are touched.
            *self = Self::zeros(len + len / 2);
        }
        self.len = len;
        self
    }

    /// Sets the length and makes every value zero.
    pub fn reset(&mut self, len: usize) -> &mut [f32] {
        self.reuse(len).fill(0.0);
        self
    }
}

impl Deref for Floats {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for Floats {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.len]
    }
}

/// `sum += scale · values`
#[inline]
pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// The inner product.
#[inline]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    // Separate partial sums let the compiler use vectors without reordering additions.
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        (0..8).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    sums.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f32>()
}
