//! Summaries of the background's messages, from which a query's statistics can be [corrected](crate::correction).
//!
//! A summary has a row for the sum of a node's messages, for that of their squares, for the two largest and for the two
//! smallest. In a gradient, the second row is twice that of the squares.

use fearless_simd::prelude::*;

use crate::aggregate::{Rows, message};
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::message::{MessageFunction, with_message};
use crate::scatter::Sums;
use crate::{InputGradients, Inputs, LayerScratch, Shape};

/// The rows of one node's summary.
pub const SUMMARY_ROWS: usize = 6;
/// The nodes whose links are listed at a time.
const BLOCK: usize = 8;

/// One strip of a summary, or of its gradient.
#[derive(Clone, Copy)]
pub(crate) struct Summary<S: Lanes> {
    pub sum: Strip<S>,
    pub squares: Strip<S>,
    pub max: Strip<S>,
    pub second_max: Strip<S>,
    pub min: Strip<S>,
    pub second_min: Strip<S>,
}

impl<S: Lanes> Summary<S> {
    /// That of no messages.
    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        let zero = [simd.all(0.0); 2];
        let lowest = [simd.all(f32::NEG_INFINITY); 2];
        let highest = [simd.all(f32::INFINITY); 2];
        Self { sum: zero, squares: zero, max: lowest, second_max: lowest, min: highest, second_min: highest }
    }

    #[inline(always)]
    pub fn add(&mut self, message: Strip<S>) {
        self.sum = both!(|i| self.sum[i] + message[i]);
        self.squares = both!(|i| message[i].mul_add(message[i], self.squares[i]));
        self.second_max = both!(|i| self.second_max[i].max(self.max[i].min(message[i])));
        self.max = both!(|i| self.max[i].max(message[i]));
        self.second_min = both!(|i| self.second_min[i].min(self.min[i].max(message[i])));
        self.min = both!(|i| self.min[i].min(message[i]));
    }

    /// `rows` starts at the strip of the sum, here and below.
    #[inline(always)]
    pub fn load(simd: S, width: usize, rows: &[f32]) -> Self {
        Self {
            sum: simd.load(rows, 0),
            squares: simd.load(rows, width),
            max: simd.load(rows, 2 * width),
            second_max: simd.load(rows, 3 * width),
            min: simd.load(rows, 4 * width),
            second_min: simd.load(rows, 5 * width),
        }
    }

    #[inline(always)]
    fn rows(self) -> [Strip<S>; SUMMARY_ROWS] {
        [self.sum, self.squares, self.max, self.second_max, self.min, self.second_min]
    }

    #[inline(always)]
    fn store(self, simd: S, width: usize, rows: &mut [f32]) {
        for (row, &strip) in self.rows().iter().enumerate() {
            simd.store(rows, row * width, strip);
        }
    }

    #[inline(always)]
    pub fn accumulate(self, simd: S, width: usize, rows: &mut [f32]) {
        for (row, &strip) in self.rows().iter().enumerate() {
            simd.accumulate(rows, row * width, strip);
        }
    }

    /// The gradient of one of the messages. Each extreme goes to the first message that equals it, and is then NaN.
    #[inline(always)]
    fn gradient_of(&mut self, simd: S, gradient: &Self, message: Strip<S>) -> Strip<S> {
        let high = claim(simd, [&mut self.max, &mut self.second_max], [gradient.max, gradient.second_max], message);
        let low = claim(simd, [&mut self.min, &mut self.second_min], [gradient.min, gradient.second_min], message);
        both!(|i| gradient.squares[i].mul_add(message[i], gradient.sum[i]) + (high[i] + low[i]))
    }
}

/// The reward of whichever of two places a message takes. If they tie, it takes only the first.
#[inline(always)]
fn claim<S: Lanes>(
    simd: S,
    [first, second]: [&mut Strip<S>; 2],
    rewards: [Strip<S>; 2],
    message: Strip<S>,
) -> Strip<S> {
    let taken = simd.all(f32::NAN);
    let is_first = both!(|i| message[i].simd_eq(first[i]));
    let is_second = both!(|i| message[i].simd_eq(second[i]) & !is_first[i]);
    *first = both!(|i| is_first[i].select(taken, first[i]));
    *second = both!(|i| is_second[i].select(taken, second[i]));
    both!(|i| is_first[i].select(rewards[0][i], is_second[i].select(rewards[1][i], simd.all(0.0))))
}

/// Writes the summaries of these nodes' messages. The inputs have no source and no bundles.
pub fn summarise(shape: &Shape, inputs: &Inputs, nodes: &[u32], summaries: &mut [f32], scratch: &mut LayerScratch) {
    let width = shape.width();
    let mut linker = scratch.links.forward(width, inputs, nodes);
    for (nodes, summaries) in nodes.chunks(BLOCK).zip(summaries.chunks_mut(BLOCK * SUMMARY_ROWS * width)) {
        let rows = Rows { inputs, nodes, links: linker.block(nodes) };
        with_message!(shape.message, M => dispatch!(shape.isa, simd => gather::<_, M>(simd, width, rows, summaries)));
    }
}

/// Takes the gradient of the summaries that [`summarise`] wrote back to its inputs.
pub fn spread_over_summaries(
    shape: &Shape,
    inputs: &Inputs,
    nodes: &[u32],
    summaries: &[f32],
    d_summaries: &[f32],
    d_inputs: &mut InputGradients,
    scratch: &mut LayerScratch,
) {
    let width = shape.width();
    let InputGradients { states, edge_vectors, bundles, starts, source, .. } = d_inputs;
    let mut sums = Sums { edge_vectors, bundles, starts, source };
    let mut linker = scratch.links.backward(width, inputs, nodes, states);
    let block_len = BLOCK * SUMMARY_ROWS * width;
    for (nodes, (summaries, d_summaries)) in
        nodes.chunks(BLOCK).zip(summaries.chunks(block_len).zip(d_summaries.chunks(block_len)))
    {
        let rows = Rows { inputs, nodes, links: linker.block(nodes) };
        with_message!(shape.message, M => dispatch!(shape.isa, simd => {
            scatter::<_, M>(simd, width, rows, summaries, d_summaries, &mut sums)
        }));
    }
}

#[inline(always)]
fn gather<S: Lanes, M: MessageFunction>(simd: S, width: usize, rows: Rows<false>, summaries: &mut [f32]) {
    let Rows { inputs, nodes, links } = rows;
    for (row, (&node, rows)) in nodes.iter().zip(summaries.chunks_exact_mut(SUMMARY_ROWS * width)).enumerate() {
        let links = links.of(simd, nodes, row, width, links.reads_whole_table());
        for lane in S::lanes(width) {
            let mut summary = Summary::empty(simd);
            summary.add(inputs.boundary(simd, node, width, lane));
            for edge in 0..links.len() {
                summary.add(message::<S, M, _>(links.edge(edge), lane));
            }
            summary.store(simd, width, &mut rows[lane..]);
        }
    }
}

#[inline(always)]
fn scatter<S: Lanes, M: MessageFunction>(
    simd: S,
    width: usize,
    Rows { inputs, nodes, links }: Rows<true>,
    summaries: &[f32],
    d_summaries: &[f32],
    sums: &mut Sums,
) {
    for (row, &node) in nodes.iter().enumerate() {
        let links = links.of(simd, nodes, row, width, false);
        for lane in S::lanes(width) {
            let at = row * SUMMARY_ROWS * width + lane;
            let mut summary = Summary::load(simd, width, &summaries[at..]);
            let d_summary = Summary::load(simd, width, &d_summaries[at..]);
            let d_boundary = summary.gradient_of(simd, &d_summary, inputs.boundary(simd, node, width, lane));
            if !inputs.starts.is_empty() {
                simd.accumulate(sums.starts, node as usize * width + lane, d_boundary);
            }
            for edge in 0..links.len() {
                let link = links.edge(edge);
                let state = link.sender.state(lane);
                let vector = link.vector(lane);
                let gradient = summary.gradient_of(simd, &d_summary, M::forward::<S>(state, vector));
                link.sender.set_d_state(lane, M::backward::<S>(gradient, vector, link.sender.d_state(lane)));
                let d_vector = link.d_vector(lane, sums.edge_vectors);
                simd.store(d_vector, 0, M::backward::<S>(gradient, state, simd.load(d_vector, 0)));
            }
        }
    }
}
