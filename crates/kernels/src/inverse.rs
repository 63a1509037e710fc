//! The inverse of a symmetric positive definite matrix, in double precision.
//!
//! This is Gauss-Jordan elimination in its symmetric form, the sweep operator. It takes a block of pivots at a time, so
//! that nearly all of its n³ operations are matrix products. A matrix that is swept on every pivot is minus its inverse.

use std::ops::Range;

/// The pivots in a block.
const BLOCK: usize = 64;

/// Replaces a symmetric positive definite matrix of `size` rows by its inverse. Only the lower triangle is read.
pub fn invert_positive_definite(matrix: &mut [f64], size: usize) {
    assert_eq!(Some(matrix.len()), size.checked_mul(size));
    blocks(size).for_each(|pivots| sweep_block(matrix, size, pivots));
    for row in 0..size {
        for column in 0..=row {
            let entry = -matrix[row * size + column];
            matrix[row * size + column] = entry;
            matrix[column * size + row] = entry;
        }
    }
}

fn blocks(size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..size).step_by(BLOCK).map(move |start| start..size.min(start + BLOCK))
}

/// Sweeps the lower triangle on these pivots.
fn sweep_block(matrix: &mut [f64], size: usize, pivots: Range<usize>) {
    let width = pivots.len();
    let in_lower_triangle = |row: usize, column: usize| row.max(column) * size + row.min(column);
    let mut columns = Vec::with_capacity(size * width);
    for row in 0..size {
        columns.extend(pivots.clone().map(|pivot| matrix[in_lower_triangle(row, pivot)]));
    }
    let corner_rows = pivots.start * width..pivots.end * width;
    let mut corner = columns[corner_rows.clone()].to_vec();
    sweep_all(&mut corner, width);

    // The swept corner is minus its inverse, so subtracting gives the columns times that inverse.
    let mut swept = vec![0.0; size * width];
    subtract_product(&columns, &corner, width, &mut swept, width);
    for rows in blocks(size).filter(|rows| *rows != pivots) {
        let left = &swept[rows.start * width..rows.end * width];
        subtract_product(left, &columns[..rows.end * width], width, &mut matrix[rows.start * size..], size);
    }
    swept[corner_rows].copy_from_slice(&corner);
    for (row, entries) in swept.chunks(width).enumerate() {
        pivots.clone().zip(entries).for_each(|(pivot, &entry)| matrix[in_lower_triangle(row, pivot)] = entry);
    }
}

/// Sweeps a small, whole matrix on one pivot after another.
fn sweep_all(matrix: &mut [f64], size: usize) {
    let mut pivot_row = vec![0.0; size];
    for pivot in 0..size {
        pivot_row.copy_from_slice(&matrix[pivot * size..][..size]);
        let reciprocal = pivot_row[pivot].recip();
        for (row, &shared) in matrix.chunks_mut(size).zip(&pivot_row) {
            let factor = shared * reciprocal;
            row.iter_mut().zip(&pivot_row).for_each(|(entry, other)| *entry -= factor * other);
            row[pivot] = factor;
        }
        let row = &mut matrix[pivot * size..][..size];
        row.iter_mut().zip(&pivot_row).for_each(|(entry, old)| *entry = old * reciprocal);
        row[pivot] = -reciprocal;
    }
}

/// `out -= left · rightᵀ`. Rows of `left` and `right` have `width` entries, and those of `out` lie `out_step` apart.
#[expect(unsafe_code, reason = "the library's SIMD kernels take pointers and strides")]
fn subtract_product(left: &[f64], right: &[f64], width: usize, out: &mut [f64], out_step: usize) {
    let rows = left.len() / width;
    let columns = right.len() / width;
    assert!(columns <= out_step && rows.checked_mul(out_step).is_some_and(|needed| needed <= out.len()));
    // SAFETY: the operands hold the rows that were counted from their lengths, and the assertion fits those into `out`.
    unsafe {
        matrixmultiply::dgemm(
            rows,
            width,
            columns,
            -1.0,
            left.as_ptr(),
            width as isize,
            1,
            right.as_ptr(),
            1,
            width as isize,
            1.0,
            out.as_mut_ptr(),
            out_step as isize,
            1,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_times_its_inverse_is_the_identity() {
        for size in [0, 1, 5, BLOCK, BLOCK + 1, 2 * BLOCK + 22] {
            // The kernel exp(-|x - y|) of distinct points is positive definite.
            let point = |index: usize| (index * 37 % 151) as f64 / 20.0;
            let entry = |row: usize, column: usize| (-(point(row) - point(column)).abs()).exp();
            let lower = |at: usize| if at % size <= at / size { entry(at / size, at % size) } else { 0.0 };
            let mut inverse: Vec<f64> = (0..size * size).map(lower).collect();
            invert_positive_definite(&mut inverse, size);
            for at in 0..size * size {
                let (row, column) = (at / size, at % size);
                let product: f64 = (0..size).map(|inner| entry(row, inner) * inverse[inner * size + column]).sum();
                assert!((product - f64::from(row == column)).abs() < 1e-9, "{product} at {row}, {column} of {size}");
            }
        }
    }
}
