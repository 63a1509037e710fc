//! Relation start: each node's boundary is the sum of a vector for each kind of edge that it has, counted once.

use linkwise_kernels::{Adjacency, add_scaled};

/// Where the vectors of a node's distinct kinds lie. A row's edges are sorted by kind.
fn kinds(adjacency: &Adjacency, node: u32, width: usize) -> impl Iterator<Item = usize> {
    adjacency.row(node).chunk_by(|a, b| a.kind == b.kind).map(move |run| run[0].kind as usize * width)
}

/// Adds each node's sum to its row of `starts`.
pub(super) fn forward(adjacency: &Adjacency, width: usize, vectors: &[f32], starts: &mut [f32]) {
    for (row, node) in starts.chunks_exact_mut(width).zip(0..) {
        kinds(adjacency, node, width).for_each(|at| add_scaled(row, 1.0, &vectors[at..]));
    }
}

pub(super) fn backward(adjacency: &Adjacency, width: usize, d_starts: &[f32], d_vectors: &mut [f32]) {
    for (row, node) in d_starts.chunks_exact(width).zip(0..) {
        kinds(adjacency, node, width).for_each(|at| add_scaled(&mut d_vectors[at..], 1.0, row));
    }
}

/// Adds to a node's row of a table that is laid out like the starts, unless there are none.
pub(super) fn add_to_row(table: &mut [f32], node: u32, values: &[f32]) {
    add_scaled(table.get_mut(node as usize * values.len()..).unwrap_or_default(), 1.0, values);
}
