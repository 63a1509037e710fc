//! Values of β at which Katz converges. It does so if β times the spectral radius of the weights is below 1.

use linkwise_graph::Id;

use super::Links;

const POWER_STEPS: usize = 50;

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}

/// The largest sum of the weights that leave an entity, which the spectral radius cannot exceed.
fn heaviest_row(links: &Links) -> f64 {
    largest(links.sums(|link| link.weight))
}

/// A β at which the walks of each length are worth at most half as much as those one link shorter.
pub(super) fn default_beta(links: &Links) -> f64 {
    0.5 / heaviest_row(links).max(1.0)
}

/// A β that converges and is near the largest that does, to two digits.
///
/// For any positive x, the largest (Ax)ᵢ / xᵢ bounds the radius from above, and power iteration tightens the bound.
pub(super) fn converging_beta(links: &Links) -> f64 {
    let (mut vector, mut bound) = (vec![1.0; links.entities()], heaviest_row(links));
    for _ in 0..POWER_STEPS {
        let product = links.sums(|link| link.weight * vector[link.arrival().index()]);
        bound = bound.min(largest(product.iter().zip(&vector).map(|(after, before)| after / before)));
        // Keeping a part of the vector keeps it positive, and stops it from swinging on a bipartite graph.
        vector.iter_mut().zip(product).for_each(|(value, after)| *value = (*value + after / bound) / 2.0);
    }
    let beta = 0.9 / bound;
    format!("{beta:.1e}").parse().unwrap_or(beta)
}
