//! One Bellman-Ford layer over a list of nodes: aggregate, product, norm and residual, a block at a time in cache.
//!
//! It is fastest when nodes of equal degree stand together. The backward pass needs only the [`Normalised`] rows; it
//! aggregates again, which costs less than fetching the statistics from memory.

use std::ops::Range;

use crate::aggregate::{self, Block, Rows};
use crate::links::LinkRoom;
use crate::matmul::{add_product, add_transposed_product, product, transpose};
use crate::scalers::{Folded, unfold};
use crate::scatter::Sums;
use crate::{Adjacency, Aggregate, Floats, InputGradients, Inputs, Normalised, Shape, add_scaled, norm, scatter};

/// Nodes per block: a multiple of every register tile's height, and small enough for L1.
const BLOCK: usize = 24;
/// A block ends early at this many edges, so that the rows which they reach are still in L2 for the backward pass.
const BLOCK_EDGES: usize = 1024;

/// A layer's parameters, or their gradients, in PyTorch's layout.
pub struct LayerTensors<T> {
    /// [dim, dim + dim × statistics × scalers]
    pub weight: T,
    /// The product's bias, then the norm's gain and shift.
    pub affine: [T; 3],
}

/// A layer's weights, laid out for its kernels.
#[derive(Default)]
pub struct Layer {
    /// [input, output]: the own state's rows, then for each scaler those of the statistics.
    weights: Floats,
    /// The same matrices, each one transposed.
    transposed: Floats,
    affine: Floats,
}

/// The gradient of a [`Layer`], laid out like it.
#[derive(Default)]
pub struct LayerGradient {
    weights: Floats,
    affine: Floats,
}

/// One thread's working memory for any layer.
#[derive(Default)]
pub struct LayerScratch {
    own: Floats,
    pooled: Floats,
    product: Floats,
    d_pooled: Floats,
    d_folded: Floats,
    folded: Folded,
    links: LinkRoom,
}

fn weight_count(shape: &Shape) -> usize {
    (1 + shape.aggregate.statistics() * shape.aggregate.scalers()) * shape.width() * shape.width()
}

/// Calls `visit` with each weight's index in PyTorch's layout and in the kernels'.
fn for_each_weight(shape: &Shape, mut visit: impl FnMut(usize, usize)) {
    let (dim, statistics, scalers) = (shape.dim(), shape.aggregate.statistics(), shape.aggregate.scalers());
    let pooled = (0..dim * statistics * scalers).map(|column| {
        let (i, statistic, scaler) = (column / (statistics * scalers), column / scalers % statistics, column % scalers);
        (1 + scaler * statistics + statistic) * dim + i
    });
    let rows: Vec<usize> = (0..dim).chain(pooled).map(|input| shape.position(input) * shape.width()).collect();
    for output in 0..dim {
        let lane = shape.position(output);
        rows.iter().enumerate().for_each(|(column, row)| visit(output * rows.len() + column, row + lane));
    }
}

fn blocks<'a>(adjacency: &'a Adjacency, nodes: &'a [u32]) -> impl Iterator<Item = Range<usize>> + 'a {
    let after = |block: &Range<usize>| {
        let mut edges = 0;
        let has_room = |node: &&u32| {
            let had_room = edges < BLOCK_EDGES;
            edges += adjacency.degree(**node);
            had_room
        };
        let len = nodes[block.end..].iter().take(BLOCK).take_while(has_room).count();
        (len > 0).then_some(block.end..block.end + len)
    };
    std::iter::successors(after(&(0..0)), after)
}

/// The stretches of a block that share their folded weights, each with its degree if the weights depend on it.
fn runs<'a>(
    shape: &Shape,
    adjacency: &'a Adjacency,
    nodes: &'a [u32],
) -> impl Iterator<Item = (Range<usize>, Option<usize>)> + 'a {
    let scaled = shape.aggregate == Aggregate::Pna;
    let key = move |node: u32| scaled.then(|| adjacency.full_degree(node));
    nodes.chunk_by(move |&a, &b| key(a) == key(b)).scan(0, move |start, run| {
        let rows = *start..*start + run.len();
        *start = rows.end;
        Some((rows, key(run[0])))
    })
}

fn floats(rows: &Range<usize>, width: usize) -> Range<usize> {
    rows.start * width..rows.end * width
}

impl Layer {
    /// Takes new weights.
    pub fn load(&mut self, shape: &Shape, tensors: LayerTensors<&[f32]>) {
        let weights = self.weights.reset(weight_count(shape));
        for_each_weight(shape, |plain, packed| weights[packed] = tensors.weight[plain]);
        let (square, statistics) = (shape.width() * shape.width(), shape.aggregate.statistics());
        let transposed = self.transposed.reuse(weights.len());
        let mut start = 0;
        for len in [square].into_iter().chain(std::iter::repeat_n(statistics * square, shape.aggregate.scalers())) {
            transpose(&weights[start..start + len], shape.width(), &mut transposed[start..start + len]);
            start += len;
        }
        shape.pack(&tensors.affine.concat(), &mut self.affine);
    }

    /// Writes the new states of `nodes`, a row each, and fills `kept` if a backward pass will follow.
    pub fn forward(
        &self,
        shape: &Shape,
        inputs: &Inputs,
        nodes: &[u32],
        states: &mut [f32],
        mut kept: Option<Normalised<&mut [f32]>>,
        scratch: &mut LayerScratch,
    ) {
        let (isa, width, adjacency) = (shape.isa, shape.width(), inputs.adjacency);
        let pooled_width = shape.aggregate.statistics() * width;
        let (own_weights, pooled_weights) = self.weights.split_at(width * width);
        let mut factors = [0.0; BLOCK];
        scratch.folded.forget();
        scratch.links.start(inputs);
        for block in blocks(adjacency, nodes) {
            let nodes = &nodes[block.clone()];
            let links = scratch.links.forward(width, inputs, nodes);
            let own = scratch.own.reuse(nodes.len() * width);
            let pooled = scratch.pooled.reuse(nodes.len() * pooled_width);
            aggregate::forward(shape, Rows { inputs, nodes, links }, Block { own, pooled });
            let (rows, factors) = match &mut kept {
                Some(kept) => (&mut kept.rows[floats(&block, width)], &mut kept.factors[block.clone()]),
                None => (scratch.product.reuse(own.len()), &mut factors[..nodes.len()]),
            };
            product(isa, own, own_weights, width, rows);
            for (run, degree) in runs(shape, adjacency, nodes) {
                let weights = scratch.folded.get(isa, pooled_weights, adjacency, degree);
                add_product(isa, &pooled[floats(&run, pooled_width)], weights, width, &mut rows[floats(&run, width)]);
            }
            norm::forward(shape, &self.affine, own, Normalised { rows, factors }, &mut states[floats(&block, width)]);
        }
    }

    /// Takes the gradient of the states that [`forward`](Self::forward) wrote, which it overwrites, back to the
    /// layer's inputs and weights.
    #[expect(clippy::too_many_arguments, reason = "it mirrors `forward`, with a gradient for inputs and weights")]
    pub fn backward(
        &self,
        shape: &Shape,
        inputs: &Inputs,
        nodes: &[u32],
        d_states: &mut [f32],
        kept: Normalised<&[f32]>,
        d_inputs: &mut InputGradients,
        gradient: &mut LayerGradient,
        scratch: &mut LayerScratch,
    ) {
        let (isa, width, adjacency) = (shape.isa, shape.width(), inputs.adjacency);
        let pooled_width = shape.aggregate.statistics() * width;
        let (own_weights, pooled_weights) = self.transposed.split_at(width * width);
        let (d_own_weights, d_pooled_weights) = gradient.weights.split_at_mut(width * width);
        let d_folded = scratch.d_folded.reset(pooled_width * width);
        scratch.folded.forget();
        scratch.links.start(inputs);
        for block in blocks(adjacency, nodes) {
            let block_nodes = &nodes[block.clone()];
            let links = scratch.links.backward(width, inputs, block_nodes, &mut d_inputs.states);
            let own = scratch.own.reuse(block.len() * width);
            let pooled = scratch.pooled.reuse(block.len() * pooled_width);
            aggregate::forward(
                shape,
                Rows { inputs, nodes: block_nodes, links: links.read_only() },
                Block { own, pooled },
            );
            let (d_product, d_pooled) = (scratch.product.reuse(own.len()), scratch.d_pooled.reuse(pooled.len()));
            let kept = Normalised { rows: &kept.rows[floats(&block, width)], factors: &kept.factors[block.clone()] };
            // The residual passes the gradient of the new state on to the old one unchanged.
            let d_own = &mut d_states[floats(&block, width)];
            norm::backward(shape, &self.affine, kept, d_own, d_product, &mut gradient.affine);
            add_product(isa, d_product, own_weights, width, d_own);
            add_transposed_product(isa, own, d_product, width, d_own_weights);
            for (run, degree) in runs(shape, adjacency, block_nodes) {
                let (d_product, rows) = (&d_product[floats(&run, width)], floats(&run, pooled_width));
                let weights = scratch.folded.get(isa, pooled_weights, adjacency, degree);
                product(isa, d_product, weights, pooled_width, &mut d_pooled[rows.clone()]);
                let d_weights = if degree.is_some() { &mut *d_folded } else { &mut *d_pooled_weights };
                add_transposed_product(isa, &pooled[rows], d_product, width, d_weights);
                let next_degree = nodes.get(block.start + run.end).map(|&next| adjacency.full_degree(next));
                if let Some(degree) = degree.filter(|_| next_degree != degree) {
                    unfold(isa, d_folded, adjacency.scalers(degree), d_pooled_weights);
                }
            }
            let rows = Rows { inputs, nodes: block_nodes, links };
            if let Some(importances) = &mut d_inputs.importances {
                scatter::importances(shape, rows, pooled, d_pooled, importances);
            }
            let d_block = Block { own: &*d_own, pooled: &*d_pooled };
            let sums = Sums { edge_vectors: d_inputs.edge_vectors, starts: d_inputs.starts, source: d_inputs.source };
            scatter::backward(shape, rows, pooled, d_block, sums);
        }
    }
}

impl LayerGradient {
    /// Makes the gradient zero.
    pub fn reset(&mut self, shape: &Shape) {
        self.weights.reset(weight_count(shape));
        self.affine.reset(3 * shape.width());
    }

    /// Adds another thread's share.
    pub fn add(&mut self, other: &Self) {
        add_scaled(&mut self.weights, 1.0, &other.weights);
        add_scaled(&mut self.affine, 1.0, &other.affine);
    }

    /// Adds the gradient to tensors in PyTorch's layout.
    pub fn add_to(&self, shape: &Shape, tensors: LayerTensors<&mut [f32]>) {
        let weights = &*self.weights;
        for_each_weight(shape, |plain, packed| tensors.weight[plain] += weights[packed]);
        for (row, plain) in self.affine.chunks_exact(shape.width()).zip(tensors.affine) {
            shape.add_unpacked(row, plain);
        }
    }
}
