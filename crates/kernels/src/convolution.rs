//! A CompGCN layer over a list of nodes: `own + relu(layer_norm(W · [own, forward, inverse] + bias))`, where the last
//! two pool the messages that arrive along the edges and against them.
//!
//! It is made of the same steps as a [`Layer`](crate::Layer), but each direction has its own edges and its own weights.

use crate::aggregate::{self, Block, Rows};
use crate::links::LinkRoom;
use crate::matmul::{add_product, add_transposed_product, product, transpose};
use crate::scatter::Sums;
use crate::{Floats, InputGradients, Inputs, LayerTensors, Normalised, Shape, norm, scatter};

/// Nodes per block: a multiple of every register tile's height, and small enough for L1.
const BLOCK: usize = 24;
/// The own state, and the two directions.
const PARTS: usize = 3;

/// A layer's weights, laid out for its kernels. Its aggregate must have one statistic, as all but PNA do.
#[derive(Default)]
pub struct Convolution {
    /// [part, input, output]
    weights: Floats,
    /// [part, output, input]
    transposed: Floats,
    affine: Floats,
}

/// One thread's working memory, which also keeps the gradient of the weights from its last backward pass.
#[derive(Default)]
pub struct ConvolutionScratch {
    own: Floats,
    pooled: Floats,
    d_own: Floats,
    d_pooled: Floats,
    d_product: Floats,
    d_weights: Floats,
    d_affine: Floats,
    links: LinkRoom,
}

/// Calls `visit` with each weight's index in PyTorch's layout and in the kernels'.
fn for_each_weight(shape: &Shape, mut visit: impl FnMut(usize, usize)) {
    let rows: Vec<usize> = (0..PARTS * shape.dim()).map(|input| shape.position(input) * shape.width()).collect();
    for output in 0..shape.dim() {
        let lane = shape.position(output);
        rows.iter().enumerate().for_each(|(input, row)| visit(output * rows.len() + input, row + lane));
    }
}

fn part(width: usize, number: usize) -> std::ops::Range<usize> {
    number * width * width..(number + 1) * width * width
}

impl Convolution {
    /// Takes new weights. `tensors.weight` is [dim, 3 × dim].
    pub fn load(&mut self, shape: &Shape, tensors: LayerTensors<&[f32]>) {
        assert_eq!(shape.aggregate.statistics(), 1);
        let width = shape.width();
        let weights = self.weights.reset(PARTS * width * width);
        for_each_weight(shape, |plain, packed| weights[packed] = tensors.weight[plain]);
        let transposed = self.transposed.reuse(weights.len());
        (0..PARTS).for_each(|at| transpose(&weights[part(width, at)], width, &mut transposed[part(width, at)]));
        shape.pack(&tensors.affine.concat(), &mut self.affine);
    }

    /// Writes the new states of `nodes`, a row each, and fills `kept`. The two directions have the same states.
    pub fn forward(
        &self,
        shape: &Shape,
        directions: &[Inputs; 2],
        nodes: &[u32],
        states: &mut [f32],
        kept: Normalised<&mut [f32]>,
        scratch: &mut ConvolutionScratch,
    ) {
        let (isa, width) = (shape.isa, shape.width());
        let outputs = states.chunks_mut(BLOCK * width).zip(kept.rows.chunks_mut(BLOCK * width));
        for ((nodes, factors), (states, rows)) in nodes.chunks(BLOCK).zip(kept.factors.chunks_mut(BLOCK)).zip(outputs) {
            let (own, pooled) = (scratch.own.reuse(rows.len()), scratch.pooled.reuse(rows.len()));
            for (inputs, number) in directions.iter().zip(1..) {
                let mut linker = scratch.links.forward(width, inputs, nodes);
                let links = linker.block(nodes);
                aggregate::forward(shape, Rows { inputs, nodes, links }, Block { own, pooled });
                if number == 1 {
                    product(isa, own, &self.weights[part(width, 0)], width, rows);
                }
                add_product(isa, pooled, &self.weights[part(width, number)], width, rows);
            }
            norm::forward(shape, &self.affine, own, Normalised { rows, factors }, states);
        }
    }

    /// Takes the gradient of the states that [`forward`](Self::forward) wrote back to the layer's inputs, and leaves
    /// that of the weights in `scratch`.
    #[expect(clippy::too_many_arguments, reason = "it mirrors `forward`, with a gradient for the inputs")]
    pub fn backward(
        &self,
        shape: &Shape,
        directions: &[Inputs; 2],
        nodes: &[u32],
        d_states: &[f32],
        kept: Normalised<&[f32]>,
        d_inputs: &mut InputGradients,
        scratch: &mut ConvolutionScratch,
    ) {
        let (isa, width) = (shape.isa, shape.width());
        let (d_weights, d_affine) = (scratch.d_weights.reset(self.weights.len()), scratch.d_affine.reset(3 * width));
        let outputs = d_states.chunks(BLOCK * width).zip(kept.rows.chunks(BLOCK * width));
        for ((nodes, factors), (d_states, rows)) in nodes.chunks(BLOCK).zip(kept.factors.chunks(BLOCK)).zip(outputs) {
            let [own, pooled, d_own, d_pooled, d_product] = [
                &mut scratch.own,
                &mut scratch.pooled,
                &mut scratch.d_own,
                &mut scratch.d_pooled,
                &mut scratch.d_product,
            ]
            .map(|buffer| buffer.reuse(rows.len()));
            norm::backward(shape, &self.affine, Normalised { rows, factors }, d_states, d_product, d_affine);
            // The residual passes the gradient of the new state on to the old one unchanged.
            d_own.copy_from_slice(d_states);
            add_product(isa, d_product, &self.transposed[part(width, 0)], width, d_own);
            for (inputs, number) in directions.iter().zip(1..) {
                let mut linker = scratch.links.backward(width, inputs, nodes, &mut d_inputs.states);
                let links = linker.block(nodes);
                aggregate::forward(shape, Rows { inputs, nodes, links: links.read_only() }, Block { own, pooled });
                product(isa, d_product, &self.transposed[part(width, number)], width, d_pooled);
                add_transposed_product(isa, pooled, d_product, width, &mut d_weights[part(width, number)]);
                let (rows, d_block) = (Rows { inputs, nodes, links }, Block { own: &*d_own, pooled: &*d_pooled });
                let sums = Sums {
                    edge_vectors: d_inputs.edge_vectors,
                    bundles: d_inputs.bundles,
                    starts: d_inputs.starts,
                    source: d_inputs.source,
                };
                scatter::backward(shape, rows, pooled, d_block, sums);
                // The own state's gradient goes back once, with the first direction.
                d_own.fill(0.0);
            }
            add_transposed_product(isa, own, d_product, width, &mut d_weights[part(width, 0)]);
        }
    }
}

impl ConvolutionScratch {
    /// Adds the gradient from the last backward pass to tensors in PyTorch's layout.
    pub fn add_gradient_to(&self, shape: &Shape, tensors: LayerTensors<&mut [f32]>) {
        let d_weights = &*self.d_weights;
        for_each_weight(shape, |plain, packed| tensors.weight[plain] += d_weights[packed]);
        for (row, plain) in self.d_affine.chunks_exact(shape.width()).zip(tensors.affine) {
            shape.add_unpacked(row, plain);
        }
    }
}
