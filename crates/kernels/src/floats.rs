//! Float storage that starts on a cache line, and a few plain vector operations.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

const LINE_BYTES: usize = 64;
const HUGE_PAGE_BYTES: usize = 2 << 20;

#[derive(Debug)]
enum Storage {
    Heap(Vec<f32>),
    /// Rows are read in no order, so with small pages most reads of a large table would miss the TLB.
    HugePages(MmapMut),
}

/// A reusable buffer whose vectors never straddle two cache lines.
#[derive(Debug)]
pub struct Floats {
    storage: Storage,
    start: usize,
    len: usize,
}

impl Storage {
    /// Zeros, with room to start on the boundary that is returned too.
    fn new(len: usize) -> (Self, usize) {
        let mapped = (4 * len >= HUGE_PAGE_BYTES / 4)
            .then(|| MmapMut::map_anon((4 * len).next_multiple_of(HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES));
        let Some(Ok(pages)) = mapped else { return (Self::Heap(vec![0.0; len + LINE_BYTES / 4]), LINE_BYTES) };
        // A kernel without huge pages refuses the advice, which costs only speed.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        (Self::HugePages(pages), HUGE_PAGE_BYTES)
    }

    #[inline]
    fn all(&self) -> &[f32] {
        match self {
            Self::Heap(floats) => floats,
            Self::HugePages(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl Default for Floats {
    fn default() -> Self {
        Self { storage: Storage::Heap(Vec::new()), start: 0, len: 0 }
    }
}

impl Floats {
    /// A buffer of zeros.
    pub fn zeros(len: usize) -> Self {
        let (storage, boundary) = Storage::new(len);
        Self { start: storage.all().as_ptr().addr().wrapping_neg() % boundary / 4, storage, len }
    }

    /// Sets the length. A shorter buffer keeps its first values, and of a longer one the caller must overwrite all.
    pub fn reuse(&mut self, len: usize) -> &mut [f32] {
        if self.start + len > self.storage.all().len() {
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
        &self.storage.all()[self.start..][..self.len]
    }
}

impl DerefMut for Floats {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        let all = match &mut self.storage {
            Storage::Heap(floats) => floats,
            Storage::HugePages(pages) => bytemuck::cast_slice_mut(pages),
        };
        &mut all[self.start..][..self.len]
    }
}

/// `sum += scale · values`
#[inline]
pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// Whether all the values are zero.
#[inline]
pub fn is_zero(values: &[f32]) -> bool {
    // Stopping early would keep the compiler from using vectors.
    values.iter().fold(true, |all, &value| all & (value == 0.0))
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
