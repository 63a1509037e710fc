//! Co-answer ridge: with G = XXᵀ, the scores are G(G + λI)⁻¹X.
//!
//! The same scores come from the transpose of X, so its rows are whichever end of the relation has fewer entities.

use linkwise_graph::{Query, Side};
use linkwise_kernels::{add_scaled, invert_positive_definite};

use super::matrix::{RelationMatrix, Shape};
use crate::model::simple::OPERATIONS_PER_STEP;

/// The largest matrix that is inverted. It takes 134 MB and a few seconds.
const MOST_ROWS: usize = 4096;
/// Keeps the work for all relations in proportion to the graph. Where a relation has many entities and few triples,
/// the ridge gains nothing over the walk.
const MOST_OPERATIONS_PER_TRIPLE: f64 = 1e5;
/// λ is this times the root of the relation's triples. On validation triples the best factor lay between 0.5 and 2,
/// by MRR on CoDEx-S, FB15k-237, UMLS and Kinship, and by NDCG@10 on MovieLens.
const PENALTY_FACTOR: f64 = 1.5;

fn inversion_operations(shape: Shape) -> f64 {
    (shape.smaller_count() as f64).powi(3)
}

pub(super) fn is_affordable(shape: Shape) -> bool {
    shape.smaller_count() <= MOST_ROWS
        && inversion_operations(shape) <= MOST_OPERATIONS_PER_TRIPLE * shape.triples as f64
}

pub(super) fn kept_bytes(shape: Shape) -> f64 {
    4.0 * (shape.smaller_count() as f64).powi(2)
}

/// The matrix in double precision, and what its inversion keeps of each row.
pub(super) fn fitting_bytes(shape: Shape) -> f64 {
    let rows = shape.smaller_count() as f64;
    rows * (8.0 * rows + 1200.0)
}

fn column_count(shape: Shape) -> f64 {
    shape.heads.max(shape.tails).max(1) as f64
}

pub(super) fn fitting_work(shape: Shape) -> f64 {
    let counting = (shape.triples as f64).powi(2) / column_count(shape);
    counting + 10.0 * (shape.smaller_count() as f64).powi(2) + inversion_operations(shape) / OPERATIONS_PER_STEP
}

pub(super) fn scoring_work(shape: Shape, queries: &[Query]) -> f64 {
    let toward_rows = shape.smaller_count() as f64 * shape.triples as f64 / column_count(shape);
    let toward_columns = shape.triples as f64 + 4.0 * column_count(shape);
    queries
        .iter()
        .map(|query| if query.kind.toward() == shape.smaller_end() { toward_rows } else { toward_columns })
        .sum()
}

pub(super) struct Ridge {
    /// G(G + λI)⁻¹, which is symmetric: how much each row of X borrows from each other.
    similarities: Vec<f32>,
}

impl Ridge {
    pub fn fit(matrix: &RelationMatrix) -> Self {
        let shape = matrix.shape();
        let size = shape.smaller_count();
        let penalty = PENALTY_FACTOR * (shape.triples as f64).sqrt();
        let mut square = vec![0.0; size * size];
        for column in matrix.opposite(shape.smaller_end()).links.iter() {
            for (position, &row) in column.iter().enumerate() {
                let counts = &mut square[row as usize * size..][..size];
                column[..=position].iter().for_each(|&earlier| counts[earlier as usize] += 1.0);
            }
        }
        square.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += penalty);
        invert_positive_definite(&mut square, size);
        // G(G + λI)⁻¹ = I − λ(G + λI)⁻¹
        square.iter_mut().for_each(|entry| *entry *= -penalty);
        square.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += 1.0);
        Self { similarities: square.iter().map(|&entry| entry as f32).collect() }
    }

    /// Calls `set` with the position and the score of every entity at the asked end.
    pub fn score(&self, matrix: &RelationMatrix, asked: Side, source: usize, mut set: impl FnMut(usize, f32)) {
        let shape = matrix.shape();
        let size = shape.smaller_count();
        let similarities_of = |row: usize| &self.similarities[row * size..][..size];
        let columns = &matrix.opposite(shape.smaller_end()).links;
        if asked == shape.smaller_end() {
            let mut scores = vec![0.0; size];
            columns.get(source).iter().for_each(|&row| add_scaled(&mut scores, 1.0, similarities_of(row as usize)));
            scores.into_iter().enumerate().for_each(|(answer, score)| set(answer, score));
        } else {
            let similarities = similarities_of(source);
            for (answer, column) in columns.iter().enumerate() {
                set(answer, column.iter().fold(0.0, |sum, &row| sum + similarities[row as usize]));
            }
        }
    }
}
