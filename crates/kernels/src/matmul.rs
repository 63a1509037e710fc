//! Small row-major matrix products, tiled for registers. The operands are expected to be in cache, so none is packed.
//!
//! A result does not depend on the row's place in its block, so equal inputs give equal scores, bit for bit.

use fearless_simd::prelude::*;

use crate::Isa;
use crate::isa::{Lanes, both, dispatch};

/// `c = a · b`, where `b` and `c` have `columns` columns, a whole number of strips.
pub(crate) fn product(isa: Isa, a: &[f32], b: &[f32], columns: usize, c: &mut [f32]) {
    dispatch!(isa, simd => tiles::<_, false, false>(simd, a, b, columns, c))
}

/// `c += a · b`
pub(crate) fn add_product(isa: Isa, a: &[f32], b: &[f32], columns: usize, c: &mut [f32]) {
    dispatch!(isa, simd => tiles::<_, false, true>(simd, a, b, columns, c))
}

/// `c += aᵀ · b`: the gradient of a product's weights.
pub(crate) fn add_transposed_product(isa: Isa, a: &[f32], b: &[f32], columns: usize, c: &mut [f32]) {
    dispatch!(isa, simd => tiles::<_, true, true>(simd, a, b, columns, c))
}

/// Writes the transpose of a matrix that has `columns` columns.
pub(crate) fn transpose(matrix: &[f32], columns: usize, transposed: &mut [f32]) {
    let rows = matrix.len() / columns;
    for (row, values) in matrix.chunks_exact(columns).enumerate() {
        values.iter().enumerate().for_each(|(column, value)| transposed[column * rows + row] = *value);
    }
}

#[inline(always)]
fn tiles<S: Lanes, const TRANSPOSED: bool, const ADD: bool>(
    simd: S,
    a: &[f32],
    b: &[f32],
    columns: usize,
    c: &mut [f32],
) {
    let (rows, depth) = (c.len() / columns, b.len() / columns);
    assert!(a.len() == rows * depth && columns.is_multiple_of(S::STRIP));
    let (row_step, depth_step) = if TRANSPOSED { (1, rows) } else { (depth, 1) };
    let mut row = 0;
    while row < rows && depth > 0 {
        // A tile of one or two rows waits for its own sums, so the last two tiles share what is left.
        let left = rows - row;
        let height = if left > S::TILE_ROWS { S::TILE_ROWS.min(left.div_ceil(2)) } else { left };
        for column in (0..columns / S::STRIP).map(|strip| strip * S::STRIP) {
            let tile = Tile { a: &a[row * row_step..], row_step, depth_step, depth, b: &b[column..], columns };
            let c = &mut c[row * columns + column..];
            match height {
                1 => tile.run::<S, 1, TRANSPOSED, ADD>(simd, c),
                2 => tile.run::<S, 2, TRANSPOSED, ADD>(simd, c),
                3 => tile.run::<S, 3, TRANSPOSED, ADD>(simd, c),
                4 => tile.run::<S, 4, TRANSPOSED, ADD>(simd, c),
                5 => tile.run::<S, 5, TRANSPOSED, ADD>(simd, c),
                6 => tile.run::<S, 6, TRANSPOSED, ADD>(simd, c),
                7 => tile.run::<S, 7, TRANSPOSED, ADD>(simd, c),
                _ => tile.run::<S, 8, TRANSPOSED, ADD>(simd, c),
            }
        }
        row += height;
    }
}

struct Tile<'a> {
    a: &'a [f32],
    row_step: usize,
    depth_step: usize,
    depth: usize,
    b: &'a [f32],
    columns: usize,
}

impl Tile<'_> {
    #[inline(always)]
    #[expect(unsafe_code, reason = "a bounds check per broadcast would cost more than its multiplication")]
    fn run<S: Lanes, const ROWS: usize, const TRANSPOSED: bool, const ADD: bool>(self, simd: S, c: &mut [f32]) {
        let Tile { a, row_step, depth_step, depth, b, columns } = self;
        assert!((ROWS - 1) * row_step + (depth - 1) * depth_step < a.len());
        assert!((depth - 1) * columns + S::STRIP <= b.len());
        let mut sums = [[simd.all(0.0); 2]; ROWS];
        if ADD {
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum = simd.load(c, row * columns);
            }
        }
        let lefts: [&[f32]; ROWS] = std::array::from_fn(|row| &a[row * row_step..]);
        // Where it can see how the rows' addresses are related, the compiler spends an instruction on each broadcast.
        let lefts = if TRANSPOSED { lefts } else { std::hint::black_box(lefts) };
        for k in 0..depth {
            // SAFETY: the second assertion covers the last value of `k`.
            let right = simd.load(unsafe { b.get_unchecked(k * columns..k * columns + S::STRIP) }, 0);
            for (row, sum) in sums.iter_mut().enumerate() {
                // SAFETY: the first assertion covers the last values of `row` and `k`.
                let left = simd.all(unsafe { *lefts[row].get_unchecked(k * depth_step) });
                *sum = both!(|i| left.mul_add(right[i], sum[i]));
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            simd.store(c, row * columns, sum);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_height_matches_the_definition() {
        // Small whole numbers make every sum exact.
        let fill = |len: usize, step: usize| (0..len).map(|i| (i * step % 7) as f32 - 3.0).collect::<Vec<_>>();
        for (isa, rows) in Isa::available().into_iter().flat_map(|isa| (1..=17).map(move |rows| (isa, rows))) {
            let (depth, columns) = (5, 2 * isa.strip());
            let (a, b) = (fill(rows * depth, 3), fill(depth * columns, 5));
            let entry =
                |at: usize| (0..depth).map(|k| a[at / columns * depth + k] * b[k * columns + at % columns]).sum();
            let expected: Vec<f32> = (0..rows * columns).map(entry).collect();
            let times = |factor: f32| expected.iter().map(|value| value * factor).collect::<Vec<_>>();

            let (mut c, mut transposed) = (vec![9.0; rows * columns], vec![0.0; a.len()]);
            product(isa, &a, &b, columns, &mut c);
            assert_eq!(c, expected);
            add_product(isa, &a, &b, columns, &mut c);
            assert_eq!(c, times(2.0));
            transpose(&a, depth, &mut transposed);
            add_transposed_product(isa, &transposed, &b, columns, &mut c);
            assert_eq!(c, times(3.0));
        }
    }
}
