//! The backward pass of [`aggregate`](crate::aggregate), which computes each message again.

use fearless_simd::prelude::*;

use crate::aggregate::{Block, MOST_STRIPS, Rows, Variant, for_each_strip, message, specialise};
use crate::isa::{Lanes, both, dispatch};
use crate::message::{MessageFunction, with_message};
use crate::statistics::MessageGradient;
use crate::{Aggregate, Shape, bundle};

/// The gradients of a layer's inputs, but for those of the states, which the links reach.
pub(crate) struct Sums<'a> {
    pub edge_vectors: &'a mut [f32],
    pub bundles: &'a mut [f32],
    pub starts: &'a mut [f32],
    pub source: &'a mut [f32],
}

/// Sends a block's gradients back to the states, the edge vectors and the boundaries.
pub(crate) fn backward(shape: &Shape, rows: Rows<true>, pooled: &[f32], gradient: Block<&[f32]>, sums: Sums) {
    with_message!(shape.message, M => specialise!(shape, simd, variant => {
        scatter::<_, M>(simd, variant, rows, pooled, gradient, sums)
    }))
}

/// Appends each message's inner product with its own gradient.
pub(crate) fn importances(
    shape: &Shape,
    rows: Rows<true>,
    pooled: &[f32],
    d_pooled: &[f32],
    importances: &mut Vec<f32>,
) {
    with_message!(shape.message, M => dispatch!(shape.isa, simd => weigh::<_, M>(simd, shape, rows, pooled, d_pooled, importances)))
}

/// Edges of one kind stand together and add to the same row. A wide pass has other work while it waits for that row.
#[inline(always)]
fn scatter<S: Lanes, M: MessageFunction>(
    simd: S,
    Variant { aggregate, width, strips }: Variant,
    Rows { inputs, nodes, links }: Rows<true>,
    pooled: &[f32],
    gradient: Block<&[f32]>,
    sums: Sums,
) {
    assert_eq!(sums.edge_vectors.len(), inputs.edge_vectors.len());
    for (row, &node) in nodes.iter().enumerate() {
        let links = links.of(simd, nodes, row, width, false);
        let share = inputs.share(node);
        let pooled_at = row * aggregate.statistics() * width;
        for pass in 0..width / (strips * S::STRIP) {
            let lane = |strip: usize| (pass * strips + strip) * S::STRIP;
            let mut d_messages =
                [MessageGradient::new(simd, Aggregate::Sum, width, share, pooled, pooled); MOST_STRIPS];
            for_each_strip!(strip in ..strips => {
                let d_message = &mut d_messages[strip];
                let lane = lane(strip);
                let before = links.itself().d_state(lane);
                let d_own = simd.load(gradient.own, row * width + lane);
                links.itself().set_d_state(lane, both!(|i| before[i] + d_own[i]));
                let at = pooled_at + lane;
                *d_message = MessageGradient::new(simd, aggregate, width, share, &pooled[at..], &gradient.pooled[at..]);
                let d_boundary = d_message.of(simd, aggregate, inputs.boundary(simd, node, width, lane));
                if inputs.source.is_some_and(|source| source.node == node) {
                    simd.accumulate(sums.source, lane, d_boundary);
                }
                if !inputs.starts.is_empty() {
                    simd.accumulate(sums.starts, node as usize * width + lane, d_boundary);
                }
            });
            for edge in 0..links.len() {
                let link = links.edge(edge);
                for_each_strip!(strip in ..strips => {
                    let d_message = &mut d_messages[strip];
                    let lane = lane(strip);
                    let state = link.sender.state(lane);
                    let vector = link.vector(lane);
                    let gradient = d_message.of(simd, aggregate, M::forward::<S>(state, vector));
                    link.sender.set_d_state(lane, M::backward::<S>(gradient, vector, link.sender.d_state(lane)));
                    let d_vector = link.d_vector(lane, sums.edge_vectors);
                    simd.store(d_vector, 0, M::backward::<S>(gradient, state, simd.load(d_vector, 0)));
                });
            }
            for index in 0..if M::HAS_BUNDLES { links.bundles() } else { 0 } {
                let (number, sender) = links.bundle(index);
                let floats = bundle::floats(aggregate, width, number..number + 1);
                let vectors = &inputs.bundles[floats.clone()];
                let d_vectors = &mut sums.bundles[floats];
                for_each_strip!(strip in ..strips => {
                    let lane = lane(strip);
                    let d_message = &mut d_messages[strip];
                    let vectors = bundle::load(simd, aggregate, width, &vectors[lane..]);
                    let state = sender.state(lane);
                    let d_state =
                        bundle::scatter(simd, aggregate, d_message, state, vectors, width, &mut d_vectors[lane..]);
                    let before = sender.d_state(lane);
                    sender.set_d_state(lane, both!(|i| before[i] + d_state[i]));
                });
            }
        }
    }
}

#[inline(always)]
fn weigh<S: Lanes, M: MessageFunction>(
    simd: S,
    shape: &Shape,
    Rows { inputs, nodes, links }: Rows<true>,
    pooled: &[f32],
    d_pooled: &[f32],
    importances: &mut Vec<f32>,
) {
    let (aggregate, width) = (shape.aggregate, shape.width());
    for (row, &node) in nodes.iter().enumerate() {
        let links = links.of(simd, nodes, row, width, false);
        let share = inputs.share(node);
        let filled = importances.len();
        importances.resize(filled + links.len(), 0.0);
        for lane in S::lanes(width) {
            let at = row * aggregate.statistics() * width + lane;
            let mut d_message = MessageGradient::new(simd, aggregate, width, share, &pooled[at..], &d_pooled[at..]);
            d_message.of(simd, aggregate, inputs.boundary(simd, node, width, lane));
            for (edge, importance) in importances[filled..].iter_mut().enumerate() {
                let message = message::<S, M, _>(links.edge(edge), lane);
                let gradient = d_message.of(simd, aggregate, message);
                *importance += gradient[0].mul_add(message[0], gradient[1] * message[1]).reduce_sum();
            }
        }
    }
}
