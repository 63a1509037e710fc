//! One Bellman-Ford layer over a list of nodes: aggregate, product, norm and residual, a block at a time in cache.
//!
//! It is fastest when nodes of equal degree stand together.

use std::ops::Range;

use crate::aggregate::{self, Block, Rows};
use crate::correction::{self, CorrectionSums};
use crate::links::{LinkRoom, Linker};
use crate::matmul::{add_product, add_transposed_product, product, transpose};
use crate::norm::{self, Normalised};
use crate::scalers::{FoldRule, Scaling, fold, scale_rows, stretches, unfold};
use crate::scatter::{self, Sums};
use crate::{Adjacency, Floats, InputGradients, Inputs, Shape, add_scaled};

/// Nodes per block: a multiple of every register tile's height, and small enough for L1.
const BLOCK: usize = 24;

/// What a layer keeps for its backward pass.
pub struct Kept<T> {
    /// What the norm keeps.
    pub normalised: Normalised<T>,
    /// [node, statistic, width]. It may be empty: short rows are aggregated again sooner than these are fetched.
    pub pooled: T,
}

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
    folded: Floats,
    scaled: Floats,
    pub(crate) links: LinkRoom,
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

fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BLOCK).map(move |start| start..rows.end.min(start + BLOCK))
}

/// The amplifying factor of each of a block's nodes, and then the attenuating ones.
fn block_scalers(adjacency: &Adjacency, nodes: &[u32]) -> [[f32; BLOCK]; 2] {
    let mut factors = [[0.0; BLOCK]; 2];
    for (row, &node) in nodes.iter().enumerate() {
        [factors[0][row], factors[1][row]] = adjacency.scalers(adjacency.degree(node));
    }
    factors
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
        mut kept: Option<Kept<&mut [f32]>>,
        scratch: &mut LayerScratch,
    ) {
        let Shape { isa, aggregate, .. } = *shape;
        let width = shape.width();
        let pooled_width = shape.pooled_width();
        let adjacency = inputs.adjacency;
        let (own_weights, by_scaler) = self.weights.split_at(width * width);
        let matrix_len = pooled_width * width;
        let mut factors = [0.0; BLOCK];
        let mut linker = scratch.links.forward(width, inputs, nodes);
        let rule = if inputs.may_round_freely { FoldRule::LongRun } else { FoldRule::Common };
        for (stretch, scaling) in stretches(aggregate, adjacency, nodes, rule) {
            let mut weights = &by_scaler[..matrix_len];
            if let Scaling::Folded(degree) = scaling {
                fold(isa, by_scaler, adjacency.scalers(degree), scratch.folded.reuse(matrix_len));
                weights = &scratch.folded;
            }
            for block in blocks(stretch) {
                let nodes = &nodes[block.clone()];
                let own = scratch.own.reuse(nodes.len() * width);
                let mut pooled = scratch.pooled.reuse(nodes.len() * pooled_width);
                let mut rows = scratch.product.reuse(own.len());
                let mut factors = &mut factors[..nodes.len()];
                if let Some(kept) = &mut kept {
                    rows = &mut kept.normalised.rows[floats(&block, width)];
                    factors = &mut kept.normalised.factors[block.clone()];
                    pooled = kept.pooled.get_mut(floats(&block, pooled_width)).unwrap_or(pooled);
                }
                gather(shape, inputs, nodes, &mut linker, Block { own, pooled });
                product(isa, own, own_weights, width, rows);
                add_product(isa, pooled, weights, width, rows);
                if scaling == Scaling::ByNode {
                    let scaled = scratch.scaled.reuse(pooled.len());
                    for (scalers, weights) in
                        block_scalers(adjacency, nodes).iter().zip(by_scaler.chunks(matrix_len).skip(1))
                    {
                        scale_rows(isa, pooled, &scalers[..nodes.len()], scaled);
                        add_product(isa, scaled, weights, width, rows);
                    }
                }
                norm::forward(
                    shape,
                    &self.affine,
                    own,
                    Normalised { rows, factors },
                    &mut states[floats(&block, width)],
                );
            }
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
        kept: Kept<&[f32]>,
        d_inputs: &mut InputGradients,
        gradient: &mut LayerGradient,
        scratch: &mut LayerScratch,
    ) {
        let Shape { isa, aggregate, .. } = *shape;
        let width = shape.width();
        let pooled_width = shape.pooled_width();
        let adjacency = inputs.adjacency;
        let (own_weights, by_scaler) = self.transposed.split_at(width * width);
        let (d_own_weights, d_by_scaler) = gradient.weights.split_at_mut(width * width);
        let matrix_len = pooled_width * width;
        let d_folded = scratch.d_folded.reset(matrix_len);
        let InputGradients { states, edge_vectors, bundles, summaries, starts, source, importances } = d_inputs;
        let mut linker = scratch.links.backward(width, inputs, nodes, states);
        for (stretch, scaling) in stretches(aggregate, adjacency, nodes, FoldRule::LongRun) {
            let mut weights = &by_scaler[..matrix_len];
            if let Scaling::Folded(degree) = scaling {
                fold(isa, by_scaler, adjacency.scalers(degree), scratch.folded.reuse(matrix_len));
                weights = &scratch.folded;
            }
            for block in blocks(stretch) {
                let nodes = &nodes[block.clone()];
                let own = scratch.own.reuse(nodes.len() * width);
                let pooled = match kept.pooled.get(floats(&block, pooled_width)) {
                    Some(pooled) => {
                        copy_own(inputs, nodes, own);
                        pooled
                    }
                    None => {
                        let pooled = scratch.pooled.reuse(nodes.len() * pooled_width);
                        let rows = Rows { inputs, nodes, links: linker.block(nodes).read_only() };
                        aggregate::forward(shape, rows, Block { own, pooled });
                        pooled
                    }
                };
                let normalised = Normalised {
                    rows: &kept.normalised.rows[floats(&block, width)],
                    factors: &kept.normalised.factors[block.clone()],
                };
                // The residual passes the gradient of the new state on to the old one unchanged.
                let d_own = &mut d_states[floats(&block, width)];
                let d_product = scratch.product.reuse(own.len());
                norm::backward(shape, &self.affine, normalised, d_own, d_product, &mut gradient.affine);
                add_product(isa, d_product, own_weights, width, d_own);
                add_transposed_product(isa, own, d_product, width, d_own_weights);

                let d_pooled = scratch.d_pooled.reuse(pooled.len());
                product(isa, d_product, weights, pooled_width, d_pooled);
                let is_folded = matches!(scaling, Scaling::Folded(_));
                let d_weights = if is_folded { &mut *d_folded } else { &mut d_by_scaler[..matrix_len] };
                add_transposed_product(isa, pooled, d_product, width, d_weights);
                if scaling == Scaling::ByNode {
                    let d_scaled = scratch.scaled.reuse(d_product.len());
                    let matrices = by_scaler.chunks(matrix_len).zip(d_by_scaler.chunks_mut(matrix_len)).skip(1);
                    for (scalers, (weights, d_weights)) in block_scalers(adjacency, nodes).iter().zip(matrices) {
                        scale_rows(isa, d_product, &scalers[..nodes.len()], d_scaled);
                        add_product(isa, d_scaled, weights, pooled_width, d_pooled);
                        add_transposed_product(isa, pooled, d_scaled, width, d_weights);
                    }
                }

                for (rows, is_corrected) in parts(inputs, nodes) {
                    let nodes = &nodes[rows.clone()];
                    let pooled = &pooled[floats(&rows, pooled_width)];
                    let gradient =
                        Block { own: &d_own[floats(&rows, width)], pooled: &d_pooled[floats(&rows, pooled_width)] };
                    if is_corrected {
                        let sums = CorrectionSums { states: &mut linker.d_states(), edge_vectors, summaries };
                        correction::backward(shape, inputs, nodes, pooled, gradient, sums);
                        continue;
                    }
                    let rows = Rows { inputs, nodes, links: linker.block(nodes) };
                    if let Some(importances) = importances {
                        scatter::importances(shape, rows, pooled, gradient.pooled, importances);
                    }
                    scatter::backward(shape, rows, pooled, gradient, Sums { edge_vectors, bundles, starts, source });
                }
            }
            if let Scaling::Folded(degree) = scaling {
                unfold(isa, d_folded, adjacency.scalers(degree), d_by_scaler);
            }
        }
    }
}

/// The stretches of a block, each with whether its nodes' statistics were corrected or must be aggregated.
fn parts<'a>(inputs: &'a Inputs, nodes: &'a [u32]) -> impl Iterator<Item = (Range<usize>, bool)> + 'a {
    nodes.chunk_by(|&a, &b| inputs.is_corrected(a) == inputs.is_corrected(b)).scan(0, |start, part| {
        let rows = *start..*start + part.len();
        *start = rows.end;
        Some((rows, inputs.is_corrected(part[0])))
    })
}

fn copy_own(inputs: &Inputs, nodes: &[u32], own: &mut [f32]) {
    let width = own.len() / nodes.len();
    own.chunks_exact_mut(width).zip(nodes).for_each(|(own, &node)| own.copy_from_slice(inputs.states.row(node, width)));
}

/// Fills a block with the nodes' own states, and with those of their statistics that are not there yet.
fn gather(shape: &Shape, inputs: &Inputs, nodes: &[u32], linker: &mut Linker<false>, block: Block<&mut [f32]>) {
    for (rows, is_corrected) in parts(inputs, nodes) {
        let nodes = &nodes[rows.clone()];
        let own = &mut block.own[floats(&rows, shape.width())];
        if is_corrected {
            copy_own(inputs, nodes, own);
        } else {
            let pooled = &mut block.pooled[floats(&rows, shape.pooled_width())];
            aggregate::forward(shape, Rows { inputs, nodes, links: linker.block(nodes) }, Block { own, pooled });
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
