//! Products of large matrices, whose operands are worth packing. `matrixmultiply` picks its own instruction set.

/// A view of a matrix in a slice. Every entry lies within the slice.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_step: usize,
    column_step: usize,
}

impl<'a> Matrix<'a> {
    /// Whole rows of this many columns, one after another.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        assert!(values.len().is_multiple_of(columns));
        Self { values, rows: values.len() / columns, columns, row_step: columns, column_step: 1 }
    }

    /// `count` of the columns, from `first` on.
    pub fn columns(self, first: usize, count: usize) -> Self {
        assert!(first <= self.columns && count <= self.columns - first);
        Self { values: &self.values[first * self.column_step..], columns: count, ..self }
    }

    /// The transpose. Nothing is copied.
    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_step, column_step } = self;
        Self { values, rows: columns, columns: rows, row_step: column_step, column_step: row_step }
    }

    /// `product = self · right`
    pub fn times(self, right: Matrix, product: &mut [f32]) {
        self.multiply(right, 0.0, product);
    }

    /// `sum += self · right`
    pub fn add_times(self, right: Matrix, sum: &mut [f32]) {
        self.multiply(right, 1.0, sum);
    }

    #[expect(unsafe_code, reason = "the library's SIMD kernels take pointers and strides")]
    fn multiply(self, right: Matrix, kept: f32, out: &mut [f32]) {
        assert!(self.columns == right.rows && Some(out.len()) == self.rows.checked_mul(right.columns));
        // SAFETY: each view keeps its entries within its slice, and the assertion fits the three shapes together.
        unsafe {
            matrixmultiply::sgemm(
                self.rows,
                self.columns,
                right.columns,
                1.0,
                self.values.as_ptr(),
                self.row_step as isize,
                self.column_step as isize,
                right.values.as_ptr(),
                right.row_step as isize,
                right.column_step as isize,
                kept,
                out.as_mut_ptr(),
                right.columns as isize,
                1,
            );
        }
    }
}
