//! Device memory, and the views of it that kernels take. The views are twins of those in `memory.cuh`.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use crate::Result;
use crate::driver::Driver;

/// Some `T`s on the device. The default is empty, which to a kernel means that they are not given.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Span<T> {
    pub address: u64,
    len: u64,
    of: PhantomData<T>,
}

impl<T> Default for Span<T> {
    fn default() -> Self {
        Self::new(0, 0)
    }
}

impl<T> Span<T> {
    pub fn new(address: u64, len: usize) -> Self {
        Self { address, len: len as u64, of: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn part(&self, range: &Range<usize>) -> Self {
        assert!(range.end <= self.len());
        Self::new(self.address + (range.start * size_of::<T>()) as u64, range.len())
    }
}

/// Rows of floats, whose length is a multiple of four.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Matrix {
    pub values: Span<f32>,
    stride: u64,
    rows: u32,
    columns: u32,
}

impl Matrix {
    pub fn new(values: Span<f32>, rows: usize, columns: usize) -> Self {
        assert!(values.len() == rows * columns && columns.is_multiple_of(4));
        let [rows, columns] = [rows, columns].map(|size| size.try_into().expect("a pass and a model have a limit"));
        Self { values, stride: u64::from(columns), rows, columns }
    }

    pub fn rows(&self) -> usize {
        self.rows as usize
    }

    pub fn columns(&self) -> usize {
        self.columns as usize
    }

    /// The `index`th of the strips, each `width` columns wide, that make up the matrix.
    pub fn strip(&self, index: usize, width: usize) -> Self {
        assert!((index + 1) * width <= self.columns());
        let len = self.values.len();
        Self { values: self.values.part(&((index * width).min(len)..len)), columns: width as u32, ..*self }
    }
}

/// An allocation, which is freed when it is dropped.
pub(crate) struct Buffer<T> {
    driver: &'static Driver,
    pub span: Span<T>,
}

impl<T: Pod> Buffer<T> {
    /// None if there is no room.
    pub fn new(driver: &'static Driver, len: usize) -> Result<Option<Self>> {
        Ok(driver.allocate(len * size_of::<T>())?.map(|address| Self { driver, span: Span::new(address, len) }))
    }

    pub fn write(&mut self, values: &[T]) -> Result<()> {
        assert_eq!(values.len(), self.span.len());
        if values.is_empty() { Ok(()) } else { self.driver.upload(self.span.address, values) }
    }

    pub fn read(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.span.len()];
        self.driver.download(self.span.address, &mut values)?;
        Ok(values)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.driver.fill(self.span.address, 0, self.span.len() * size_of::<T>() / 4)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.driver.free(self.span.address);
    }
}
