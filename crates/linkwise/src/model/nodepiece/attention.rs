//! Multi-head self-attention among one entity's tokens.

use linkwise_kernels::{Dropout, Isa, Matrix, dot, softmax};

#[derive(Clone, Copy)]
pub(super) struct Attention {
    pub slots: usize,
    pub dim: usize,
    pub heads: usize,
    pub isa: Isa,
}

/// Writes `left · right` into the columns from `first` on, of rows that are `width` long.
fn multiply_into(left: Matrix, right: Matrix, product: &mut [f32], rows: &mut [f32], [first, width]: [usize; 2]) {
    left.times(right, product);
    let columns = product.len() / (rows.len() / width);
    for (row, values) in rows.chunks_exact_mut(width).zip(product.chunks_exact(columns)) {
        row[first..first + columns].copy_from_slice(values);
    }
}

impl Attention {
    fn head_dim(self) -> usize {
        self.dim / self.heads
    }

    /// A head's queries, keys and values, from `projected`: [slot, 3 · dim].
    fn parts(self, projected: &[f32], head: usize) -> [Matrix<'_>; 3] {
        let first = |part: usize| part * self.dim + head * self.head_dim();
        [0, 1, 2].map(|part| Matrix::new(projected, 3 * self.dim).columns(first(part), self.head_dim()))
    }

    /// Writes `mixed`, [slot, dim], and `weights`, [head, slot, slot], as they are before dropout.
    pub fn forward(self, projected: &[f32], dropout: Dropout, weights: &mut [f32], mixed: &mut [f32]) {
        let Self { slots, dim, isa, .. } = self;
        let (mut square, mut product) = (vec![0.0; slots * slots], vec![0.0; slots * self.head_dim()]);
        for (head, weights) in weights.chunks_exact_mut(slots * slots).enumerate() {
            let [queries, keys, values] = self.parts(projected, head);
            queries.times(keys.transposed(), &mut square);
            for (scores, weights) in square.chunks_exact(slots).zip(weights.chunks_exact_mut(slots)) {
                softmax(scores, (self.head_dim() as f32).sqrt(), weights);
            }
            square.copy_from_slice(weights);
            dropout.at(head as u32).apply(isa, &mut square);
            multiply_into(Matrix::new(&square, slots), values, &mut product, mixed, [head * self.head_dim(), dim]);
        }
    }

    /// Writes the gradient of `projected`.
    pub fn backward(self, projected: &[f32], dropout: Dropout, weights: &[f32], d_mixed: &[f32], out: &mut [f32]) {
        let (Self { slots, dim, isa, .. }, head_dim) = (self, self.head_dim());
        let (mut product, sharpness) = (vec![0.0; slots * head_dim], (head_dim as f32).sqrt().recip());
        for (head, weights) in weights.chunks_exact(slots * slots).enumerate() {
            let ([queries, keys, values], dropout) = (self.parts(projected, head), dropout.at(head as u32));
            let place = |part: usize| [part * dim + head * head_dim, 3 * dim];
            let (d_mixed, mut square) =
                (Matrix::new(d_mixed, dim).columns(head * head_dim, head_dim), weights.to_vec());
            dropout.apply(isa, &mut square);
            multiply_into(Matrix::new(&square, slots).transposed(), d_mixed, &mut product, out, place(2));
            d_mixed.times(values.transposed(), &mut square);
            dropout.apply(isa, &mut square);
            for (slopes, weights) in square.chunks_exact_mut(slots).zip(weights.chunks_exact(slots)) {
                let mean = dot(slopes, weights);
                slopes
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(slope, weight)| *slope = (*slope - mean) * weight * sharpness);
            }
            let d_scores = Matrix::new(&square, slots);
            multiply_into(d_scores, keys, &mut product, out, place(0));
            multiply_into(d_scores.transposed(), queries, &mut product, out, place(1));
        }
    }
}
