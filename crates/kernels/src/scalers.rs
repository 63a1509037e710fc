//! PNA's degree scalers. Nodes of one degree share the folded weights `W₀ + s·W₁ + W₂/s`. Folding costs as much as
//! the products of several nodes, so nodes with a rare degree are multiplied by the three matrices in turn.

use std::ops::Range;

use crate::isa::dispatch;
use crate::{Adjacency, Aggregate, Isa};

/// The fewest nodes of one degree that repay folding.
const SHORTEST_RUN: usize = 5;
/// A query's cone holds only some of a degree's nodes, so a common degree has this many in the whole graph.
const COMMON: usize = 2 * SHORTEST_RUN;

/// The amplifying and attenuating factors for a degree, given the mean over all nodes of ln(degree + 1).
pub fn scalers(degree: usize, mean_log_count: f32) -> [f32; 2] {
    // With no edge in the whole graph the mean is zero too.
    let scale = if degree == 0 { 0.0 } else { ((degree + 1) as f32).ln() / mean_log_count };
    [scale, 1.0 / scale.max(0.01)]
}

/// The highest degree that many nodes have. Equal degrees must stand together.
pub(crate) fn highest_common_degree(degrees: impl Iterator<Item = u32>) -> usize {
    let degrees: Vec<u32> = degrees.collect();
    let common = degrees.chunk_by(|a, b| a == b).filter(|run| run.len() >= COMMON);
    common.map(|run| run[0] as usize).max().unwrap_or(0)
}

/// How the scalers of some nodes are applied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scaling {
    /// The aggregate has none.
    None,
    /// All the nodes have this degree.
    Folded(usize),
    /// Each node's statistics are scaled for each matrix.
    ByNode,
}

/// What decides whether a degree's weights are folded. The two ways round differently.
#[derive(Clone, Copy)]
pub(crate) enum FoldRule {
    /// How common it is in the graph. A score then does not depend on what is computed beside it.
    Common,
    /// How many of the nodes at hand have it, which is faster.
    LongRun,
}

/// Cuts a list of nodes into the longest stretches that are scaled alike.
pub(crate) fn stretches<'a>(
    aggregate: Aggregate,
    adjacency: &'a Adjacency,
    nodes: &'a [u32],
    rule: FoldRule,
) -> impl Iterator<Item = (Range<usize>, Scaling)> + 'a {
    let is_scaled = aggregate.scalers() > 1;
    let scaling = move |run: &[u32]| {
        let degree = adjacency.degree(run[0]);
        match rule {
            _ if !is_scaled => Scaling::None,
            FoldRule::Common if adjacency.is_common(degree) => Scaling::Folded(degree),
            FoldRule::LongRun if run.len() >= SHORTEST_RUN => Scaling::Folded(degree),
            _ => Scaling::ByNode,
        }
    };
    let runs = nodes.chunk_by(move |&a, &b| !is_scaled || adjacency.degree(a) == adjacency.degree(b));
    let mut runs = runs.map(move |run| (run.len(), scaling(run))).peekable();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let (len, scaling) = runs.next()?;
        end += len;
        while let Some((len, _)) = runs.next_if(|run| run.1 == scaling) {
            end += len;
        }
        Some((start..end, scaling))
    })
}

/// Writes each row times its factor.
pub(crate) fn scale_rows(isa: Isa, rows: &[f32], factors: &[f32], scaled: &mut [f32]) {
    let width = rows.len() / factors.len();
    dispatch!(isa, _simd => {
        for ((scaled, row), factor) in scaled.chunks_exact_mut(width).zip(rows.chunks_exact(width)).zip(factors) {
            for (scaled, value) in scaled.iter_mut().zip(row) {
                *scaled = factor * value;
            }
        }
    });
}

/// Writes the folded weights. `by_scaler` holds the three matrices in turn.
pub(crate) fn fold(isa: Isa, by_scaler: &[f32], [up, down]: [f32; 2], folded: &mut [f32]) {
    let (plain, rest) = by_scaler.split_at(folded.len());
    let (amplified, attenuated) = rest.split_at(folded.len());
    dispatch!(isa, _simd => {
        for (((folded, plain), amplified), attenuated) in folded.iter_mut().zip(plain).zip(amplified).zip(attenuated) {
            *folded = plain + up * amplified + down * attenuated;
        }
    });
}

/// Moves the gradient of folded weights into the gradients of the three matrices, leaving zeros.
pub(crate) fn unfold(isa: Isa, folded: &mut [f32], [up, down]: [f32; 2], by_scaler: &mut [f32]) {
    let (plain, rest) = by_scaler.split_at_mut(folded.len());
    let (amplified, attenuated) = rest.split_at_mut(folded.len());
    dispatch!(isa, _simd => {
        for (((folded, plain), amplified), attenuated) in folded.iter_mut().zip(plain).zip(amplified).zip(attenuated) {
            let gradient = std::mem::take(folded);
            *plain += gradient;
            *amplified += up * gradient;
            *attenuated += down * gradient;
        }
    });
}
