//! Bundles under DistMult. Parallel edges multiply one state, so the statistics of their messages follow from those of
//! their vectors, which are computed once for all the queries that share them.
//!
//! A bundle has a row for the sum of its vectors and, unless that is all that the aggregate needs, rows for their
//! squares, maximum and minimum. In a gradient, the second row is twice that of the squares.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::aggregate::{MOST_STRIPS, Variant, specialise};
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::statistics::{MessageGradient, Statistics};
use crate::{Adjacency, Aggregate, Shape};

/// Vectors are reduced this many at a time before they join a bundle's statistics.
const GROUP: usize = 4;

/// Where some bundles lie in a table of all.
#[inline(always)]
pub(crate) fn floats(aggregate: Aggregate, width: usize, bundles: Range<usize>) -> Range<usize> {
    let len = aggregate.bundle_statistics() * width;
    bundles.start * len..bundles.end * len
}

/// One strip of a bundle. `rows` starts at that strip of its sum.
#[inline(always)]
pub(crate) fn load<S: Lanes>(simd: S, aggregate: Aggregate, width: usize, rows: &[f32]) -> Statistics<S> {
    let sum = simd.load(rows, 0);
    if aggregate.bundle_statistics() == 1 {
        return Statistics::new(sum);
    }
    Statistics {
        sum,
        squares: simd.load(rows, width),
        max: simd.load(rows, 2 * width),
        min: simd.load(rows, 3 * width),
    }
}

/// Adds the gradient of one strip of a bundle's messages to the bundle's `d_rows`, and returns that of the state.
#[inline(always)]
pub(crate) fn scatter<S: Lanes>(
    simd: S,
    aggregate: Aggregate,
    d_message: &mut MessageGradient<S>,
    state: Strip<S>,
    vectors: Statistics<S>,
    width: usize,
    d_rows: &mut [f32],
) -> Strip<S> {
    let MessageGradient { constant, slope, .. } = *d_message;
    simd.accumulate(d_rows, 0, both!(|i| constant[i] * state[i]));
    let mut d_state = both!(|i| constant[i] * vectors.sum[i]);
    if aggregate.bundle_statistics() == 1 {
        return d_state;
    }
    let sloped = both!(|i| slope[i] * state[i]);
    simd.accumulate(d_rows, width, both!(|i| sloped[i] * state[i]));
    d_state = both!(|i| sloped[i].mul_add(vectors.squares[i], d_state[i]));
    for (row, vector) in [(2, vectors.max), (3, vectors.min)] {
        let reward = d_message.reward(simd, aggregate, both!(|i| state[i] * vector[i]));
        simd.accumulate(d_rows, row * width, both!(|i| reward[i] * state[i]));
        d_state = both!(|i| reward[i].mul_add(vector[i], d_state[i]));
    }
    d_state
}

/// Some consecutive bundles of a graph, and the vectors of its kinds of edge.
#[derive(Clone)]
struct Stretch<'a> {
    adjacency: &'a Adjacency,
    bundles: Range<usize>,
    edge_vectors: &'a [f32],
}

/// Writes the statistics of the vectors in these bundles, [`Shape::bundle_width`] floats for each.
pub fn reduce_bundles(
    shape: &Shape,
    adjacency: &Adjacency,
    bundles: Range<usize>,
    edge_vectors: &[f32],
    rows: &mut [f32],
) {
    let stretch = Stretch { adjacency, bundles, edge_vectors };
    specialise!(shape, simd, variant => reduce(simd, variant, stretch, rows))
}

/// Takes the gradient of the `rows` that [`reduce_bundles`] wrote back to the edge vectors.
pub fn spread_over_bundles(
    shape: &Shape,
    adjacency: &Adjacency,
    bundles: Range<usize>,
    edge_vectors: &[f32],
    rows: &[f32],
    d_rows: &[f32],
    d_edge_vectors: &mut [f32],
) {
    let stretch = Stretch { adjacency, bundles, edge_vectors };
    specialise!(shape, simd, variant => spread(simd, variant, stretch, rows, d_rows, d_edge_vectors))
}

#[inline(always)]
fn reduce<S: Lanes>(simd: S, Variant { aggregate, width, strips }: Variant, stretch: Stretch, rows: &mut [f32]) {
    let vector = |kind: u32| &stretch.edge_vectors[kind as usize * width..][..width];
    for (bundle, rows) in stretch.bundles.clone().zip(rows.chunks_exact_mut(aggregate.bundle_statistics() * width)) {
        // No row lists a bundle whose edges are all hidden.
        let Some((&first, others)) = stretch.adjacency.bundle_kinds(bundle).split_first() else { continue };
        let (groups, rest) = others.as_chunks::<GROUP>();
        for pass in 0..width / (strips * S::STRIP) {
            let lane = |strip: usize| (pass * strips + strip) * S::STRIP;
            let mut statistics = [Statistics::<S>::new([simd.all(0.0); 2]); MOST_STRIPS];
            for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                *statistics = Statistics::new(simd.load(vector(first), lane(strip)));
            }
            for kinds in groups {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    let mut group = Statistics::<S>::new(simd.load(vector(kinds[0]), lane(strip)));
                    for &kind in &kinds[1..] {
                        group.add(simd.load(vector(kind), lane(strip)));
                    }
                    statistics.merge(group);
                }
            }
            for &kind in rest {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    statistics.add(simd.load(vector(kind), lane(strip)));
                }
            }
            for (strip, &Statistics { sum, squares, max, min }) in statistics[..strips].iter().enumerate() {
                for (row, &values) in [sum, squares, max, min][..aggregate.bundle_statistics()].iter().enumerate() {
                    simd.store(rows, row * width + lane(strip), values);
                }
            }
        }
    }
}

#[inline(always)]
fn spread<S: Lanes>(
    simd: S,
    Variant { aggregate, width, .. }: Variant,
    Stretch { adjacency, bundles, edge_vectors }: Stretch,
    rows: &[f32],
    d_rows: &[f32],
    d_edge_vectors: &mut [f32],
) {
    let len = aggregate.bundle_statistics() * width;
    for (bundle, (rows, d_rows)) in bundles.zip(rows.chunks_exact(len).zip(d_rows.chunks_exact(len))) {
        let kinds = adjacency.bundle_kinds(bundle);
        for lane in S::lanes(width) {
            let places = kinds.iter().map(|&kind| kind as usize * width + lane);
            let Statistics { sum: constant, squares: slope, max: d_max, min: d_min } =
                load(simd, aggregate, width, &d_rows[lane..]);
            if aggregate.bundle_statistics() == 1 {
                for at in places {
                    simd.accumulate(d_edge_vectors, at, constant);
                }
                continue;
            }
            // Of a node's many bundles few hold an extreme, and the others need not look for the edge that does.
            let rewards = both!(|i| d_max[i].abs() + d_min[i].abs());
            if (rewards[0] + rewards[1]).reduce_sum() == 0.0 {
                for at in places {
                    let vector = simd.load(edge_vectors, at);
                    simd.accumulate(d_edge_vectors, at, both!(|i| slope[i].mul_add(vector[i], constant[i])));
                }
                continue;
            }
            let Statistics { max, min, .. } = load(simd, aggregate, width, &rows[lane..]);
            let mut d_vector = MessageGradient::with_extremes(simd, constant, slope, [max, min], [d_max, d_min]);
            for at in places {
                simd.accumulate(d_edge_vectors, at, d_vector.of(simd, Aggregate::Pna, simd.load(edge_vectors, at)));
            }
        }
    }
}
