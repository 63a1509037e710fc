//! One run of kernels, with working memory that is handed out as on a stack.
//!
//! A rehearsal takes the same path and only counts the memory. After a failure a pass does no more than that either,
//! and reports the failure at its end, so the code between need not check each call.

use bytemuck::Pod;

use crate::driver::{Driver, THREADS};
use crate::memory::{Matrix, Span};
use crate::{Error, Result};

/// Whole cache lines, which is more than any load needs.
const ALIGNMENT: usize = 128;
/// A NaN, and an index far out of bounds. The emulator knows it as memory that was never written.
const POISON: u32 = 0x7fba_dbad;

#[derive(Default)]
pub(crate) struct Pass {
    /// The model's weights, and the gradient that backward passes add to.
    pub weights: Span<f32>,
    pub gradient: Span<f32>,
    driver: Option<&'static Driver>,
    failure: Option<Error>,
    memory: Span<u8>,
    poisons: bool,
    used: usize,
    peak: usize,
}

impl Pass {
    pub fn rehearsal() -> Self {
        Self::default()
    }

    pub fn new(driver: &'static Driver, memory: Span<u8>, poisons: bool) -> Self {
        Self { driver: Some(driver), memory, poisons, ..Self::default() }
    }

    pub fn peak_bytes(&self) -> usize {
        self.peak
    }

    pub fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    /// The driver refuses empty grids, and need not be asked to move nothing.
    fn call(&mut self, size: usize, call: impl FnOnce(&Driver) -> Result<()>) {
        if let Some(Err(error)) = self.driver.filter(|_| size > 0).map(call) {
            (self.driver, self.failure) = (None, Some(error));
        }
    }

    /// Takes back the memory that `job` has taken.
    pub fn scope<R>(&mut self, job: impl FnOnce(&mut Self) -> R) -> R {
        let used = self.used;
        let result = job(self);
        self.used = used;
        result
    }

    fn fill<T>(&mut self, span: &Span<T>, word: u32) {
        self.call(span.len(), |driver| driver.fill(span.address, word, span.len() * size_of::<T>() / 4));
    }

    /// Memory with anything in it.
    pub fn take<T>(&mut self, len: usize) -> Span<T> {
        let span = Span::new(self.memory.address + self.used as u64, len);
        self.used += (len * size_of::<T>()).next_multiple_of(ALIGNMENT);
        self.peak = self.peak.max(self.used);
        assert!(self.driver.is_none() || self.used <= self.memory.len(), "a pass takes what its rehearsal took");
        if self.poisons {
            self.fill(&span, POISON);
        }
        span
    }

    pub fn take_zeros<T>(&mut self, len: usize) -> Span<T> {
        let span = self.take(len);
        self.fill(&span, 0);
        span
    }

    pub fn matrix(&mut self, rows: usize, columns: usize) -> Matrix {
        Matrix::new(self.take(rows * columns), rows, columns)
    }

    pub fn zeros(&mut self, rows: usize, columns: usize) -> Matrix {
        Matrix::new(self.take_zeros(rows * columns), rows, columns)
    }

    pub fn zeros_like(&mut self, other: Matrix) -> Matrix {
        self.zeros(other.rows(), other.columns())
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> Span<T> {
        let span = self.take(values.len());
        self.call(values.len(), |driver| driver.upload(span.address, values));
        span
    }

    /// None if no kernel has run.
    pub fn download<T: Pod>(&mut self, span: Span<T>) -> Option<Vec<T>> {
        let mut values = self.driver.map(|_| vec![T::zeroed(); span.len()])?;
        self.call(span.len(), |driver| driver.download(span.address, &mut values));
        self.driver.map(|_| values)
    }

    pub fn launch_blocks<A>(&mut self, kernel: &'static str, blocks: usize, arguments: &A) {
        self.call(blocks, |driver| driver.launch(kernel, blocks, arguments));
    }

    /// Runs at least this many threads.
    pub fn launch<A>(&mut self, kernel: &'static str, threads: usize, arguments: &A) {
        self.launch_blocks(kernel, threads.div_ceil(THREADS), arguments);
    }
}
