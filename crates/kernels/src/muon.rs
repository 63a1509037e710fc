//! Muon (Jordan et al., 2024): momentum for a matrix, with every singular value of the step made about equal.
//!
//! A layer's inputs are strongly correlated, so a few directions hold most of its gradient and Adam follows only those.

use crate::adam::flush;
use crate::{Matrix, dot};

const MOMENTUM: f32 = 0.95;
/// The odd polynomial that, applied this many times, takes singular values from 0.002 to 1 into 0.7 to 1.2.
const POLYNOMIAL: [f32; 3] = [3.4445, -4.775, 2.0315];
const ROUNDS: usize = 5;
/// The root mean square of a step under a rate of one. It is half of Adam's, so that a rate which suits the tables
/// of vectors suits the matrices too.
const STEP_SIZE: f32 = 0.1;

/// Keeps the singular vectors of a matrix that has this many columns, and takes its singular values to about one.
fn orthogonalise(matrix: &mut Vec<f32>, columns: usize) {
    let (rows, [linear, cubic, quintic]) = (matrix.len() / columns, POLYNOMIAL);
    let scale = (dot(matrix, matrix).sqrt() + 1e-12).recip();
    matrix.iter_mut().for_each(|value| *value *= scale);
    let (mut gram, mut factor, mut next) = (vec![0.0; rows * rows], vec![0.0; rows * rows], matrix.clone());
    for _ in 0..ROUNDS {
        let current = Matrix::new(matrix, columns);
        current.times(current.transposed(), &mut gram);
        Matrix::new(&gram, rows).times(Matrix::new(&gram, rows), &mut factor);
        factor.iter_mut().zip(&gram).for_each(|(square, gram)| *square = cubic * gram + quintic * *square);
        factor.iter_mut().step_by(rows + 1).for_each(|diagonal| *diagonal += linear);
        Matrix::new(&factor, rows).times(current, &mut next);
        std::mem::swap(matrix, &mut next);
    }
}

/// Updates a matrix that has this many columns, and its momentum. The cost grows with the square of the rows.
pub fn muon_step(rate: f32, decay: f32, columns: usize, gradient: &[f32], weights: &mut [f32], mean: &mut [f32]) {
    let ahead = |(mean, gradient): (&mut f32, &f32)| {
        *mean = flush(MOMENTUM * *mean + (1.0 - MOMENTUM) * gradient);
        MOMENTUM * *mean + (1.0 - MOMENTUM) * gradient
    };
    let mut step: Vec<f32> = mean.iter_mut().zip(gradient).map(ahead).collect();
    orthogonalise(&mut step, columns);
    let size = rate * STEP_SIZE * (columns.max(step.len() / columns) as f32).sqrt();
    weights.iter_mut().zip(step).for_each(|(weight, step)| *weight = *weight * (1.0 - rate * decay) - size * step);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singular_values_follow_the_polynomial_and_the_vectors_stay() {
        // U · diag(values) · Vᵀ, for a rotation U and two orthonormal rows Vᵀ.
        let (left, right) = ([[0.6, -0.8], [0.8, 0.6]], [[1.0, 2.0, 2.0], [2.0, 1.0, -2.0]]);
        let build = |values: [f32; 2]| -> Vec<f32> {
            (0..6).map(|at| (0..2).map(|k| left[at / 3][k] * values[k] * right[k][at % 3] / 3.0).sum()).collect()
        };
        let round = |x: f32, _| POLYNOMIAL[0] * x + POLYNOMIAL[1] * x.powi(3) + POLYNOMIAL[2] * x.powi(5);
        let values = [50.0f32, 0.5].map(|value| (0..ROUNDS).fold(value / 50f32.hypot(0.5), round));
        assert!(values.iter().all(|value| (0.65..1.25).contains(value)), "{values:?}");
        let mut matrix = build([50.0, 0.5]);
        orthogonalise(&mut matrix, 3);
        assert!(matrix.iter().zip(build(values)).all(|(found, expected)| (found - expected).abs() < 1e-3));
    }

    #[test]
    fn no_gradient_leaves_only_the_decay() {
        let mut weights = [2.0; 4];
        muon_step(0.5, 0.5, 2, &[0.0; 4], &mut weights, &mut [0.0; 4]);
        assert_eq!(weights, [1.5; 4]);
    }
}
