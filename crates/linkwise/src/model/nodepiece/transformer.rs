//! The Transformer encoder: PyTorch's post-norm layers over an entity's tokens, without positions, and then their mean.
//!
//! The backward pass runs each block of entities forward again, so memory does not grow with the batch.

use linkwise_graph::message::{message, setting};
use linkwise_kernels::{Dropout, add, add_scaled};
use rayon::prelude::*;

use super::NodePiece;
use super::attention::Attention;
use super::layers::{LayerNorm, Linear, Normalised, relu, relu_backward};
use super::pieces::{Pieces, Slot};
use crate::error::check_range;
use crate::model::vectors::{Distinct, Encoder, per_thread, row_mut};
use crate::parameters::{Gradient, Layout, Parameters};
use crate::{Error, Result};

/// The entities that go through the layers together.
pub(crate) const BLOCK: usize = 8;

/// The places in a layer where dropout acts.
#[derive(Clone, Copy)]
enum Site {
    Weights,
    Attended,
    Inner,
    Outer,
}

struct Layer {
    number: u32,
    project: Linear,
    merge: Linear,
    first_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
    second_norm: LayerNorm,
}

/// What a layer's backward pass needs.
struct Kept {
    input: Vec<f32>,
    projected: Vec<f32>,
    weights: Vec<f32>,
    mixed: Vec<f32>,
    first_norm: Normalised,
    middle: Vec<f32>,
    inner: Vec<f32>,
    second_norm: Normalised,
}

/// A few entities on their way through the layers.
#[derive(Clone, Copy)]
struct Block<'a> {
    parameters: &'a Parameters,
    attention: Attention,
    entities: &'a [u32],
    dropout: Dropout,
}

impl Block<'_> {
    fn dropout(&self, entity: usize, layer: &Layer, site: Site) -> Dropout {
        self.dropout.at(self.entities[entity]).at(layer.number).at(site as u32)
    }

    /// One entity's stretch of values that all the block's entities share equally.
    fn of<'v>(&self, entity: usize, values: &'v [f32]) -> &'v [f32] {
        let each = values.len() / self.entities.len();
        &values[entity * each..][..each]
    }

    fn of_mut<'v>(&self, entity: usize, values: &'v mut [f32]) -> &'v mut [f32] {
        row_mut(values, entity as u32, values.len() / self.entities.len())
    }

    fn dropped(&self, layer: &Layer, site: Site, mut values: Vec<f32>) -> Vec<f32> {
        for entity in 0..self.entities.len() {
            self.dropout(entity, layer, site).apply(self.attention.isa, self.of_mut(entity, &mut values));
        }
        values
    }
}

fn plus(mut sum: Vec<f32>, addend: &[f32]) -> Vec<f32> {
    add_scaled(&mut sum, 1.0, addend);
    sum
}

impl Layer {
    fn forward(&self, block: Block, input: Vec<f32>) -> (Vec<f32>, Kept) {
        let Block { parameters, attention: attention @ Attention { slots, heads, .. }, entities, .. } = block;
        let projected = self.project.forward(parameters, &input);
        let (mut weights, mut mixed) = (vec![0.0; entities.len() * heads * slots * slots], vec![0.0; input.len()]);
        for entity in 0..entities.len() {
            let (weights, mixed) = (block.of_mut(entity, &mut weights), block.of_mut(entity, &mut mixed));
            attention.forward(block.of(entity, &projected), block.dropout(entity, self, Site::Weights), weights, mixed);
        }
        let attended = block.dropped(self, Site::Attended, self.merge.forward(parameters, &mixed));
        let (middle, first_norm) = self.first_norm.forward(parameters, plus(attended, &input));
        let mut inner = block.dropped(self, Site::Inner, self.widen.forward(parameters, &middle));
        relu(&mut inner);
        let outer = block.dropped(self, Site::Outer, self.narrow.forward(parameters, &inner));
        let (output, second_norm) = self.second_norm.forward(parameters, plus(outer, &middle));
        (output, Kept { input, projected, weights, mixed, first_norm, middle, inner, second_norm })
    }

    /// Returns the gradient of the input, and adds those of the weights to `dense`.
    fn backward(&self, block: Block, kept: &Kept, mut d_output: Vec<f32>, dense: &mut [f32]) -> Vec<f32> {
        let parameters = block.parameters;
        self.second_norm.backward(parameters, &kept.second_norm, &mut d_output, &mut dense[self.second_norm.own()]);
        let d_outer = block.dropped(self, Site::Outer, d_output.clone());
        let mut d_inner = self.narrow.backward(parameters, &kept.inner, &d_outer, &mut dense[self.narrow.own()]);
        relu_backward(&kept.inner, block.dropout.rate, &mut d_inner);
        let d_middle = self.widen.backward(parameters, &kept.middle, &d_inner, &mut dense[self.widen.own()]);
        let mut d_middle = plus(d_middle, &d_output);
        self.first_norm.backward(parameters, &kept.first_norm, &mut d_middle, &mut dense[self.first_norm.own()]);
        let d_attended = block.dropped(self, Site::Attended, d_middle.clone());
        let d_mixed = self.merge.backward(parameters, &kept.mixed, &d_attended, &mut dense[self.merge.own()]);
        let mut d_projected = vec![0.0; kept.projected.len()];
        for entity in 0..block.entities.len() {
            let [projected, weights, d_mixed] = [&kept.projected, &kept.weights, &d_mixed].map(|v| block.of(entity, v));
            let dropout = block.dropout(entity, self, Site::Weights);
            block.attention.backward(projected, dropout, weights, d_mixed, block.of_mut(entity, &mut d_projected));
        }
        plus(self.project.backward(parameters, &kept.input, &d_projected, &mut dense[self.project.own()]), &d_middle)
    }
}

pub(super) struct TransformerSpans {
    layers: Vec<Layer>,
    heads: usize,
}

impl TransformerSpans {
    pub fn declare(layout: &mut Layout, shape: &NodePiece) -> Result<Self> {
        let (dim, layers, heads) = (shape.dim, shape.layers.unwrap_or(0), shape.heads.unwrap_or(0));
        check_range("layers", layers, 1..=64)?;
        if !dim.is_multiple_of(heads) {
            let rule = message!(setting("dim").briefly(), " must be a multiple of ", setting("heads").briefly());
            return Err(Error::Settings(message!(rule, ", and {dim} is not one of {heads}")));
        }
        let layer = |number| {
            let name = |part: &str| format!("encoder.{number}.{part}");
            Layer {
                number,
                project: Linear::declare(layout, &name("in_proj"), dim, 3 * dim),
                merge: Linear::declare(layout, &name("out_proj"), dim, dim),
                first_norm: LayerNorm::declare(layout, &name("norm1"), dim),
                widen: Linear::declare(layout, &name("linear1"), dim, shape.hidden),
                narrow: Linear::declare(layout, &name("linear2"), shape.hidden, dim),
                second_norm: LayerNorm::declare(layout, &name("norm2"), dim),
            }
        };
        Ok(Self { layers: (0..layers as u32).map(layer).collect(), heads })
    }
}

pub(super) struct Transformer {
    layers: Vec<Layer>,
    attention: Attention,
    pieces: Pieces,
    /// [entity, slot]
    slots: Vec<Slot>,
    touched: Distinct,
}

impl Transformer {
    pub fn new(TransformerSpans { layers, heads }: TransformerSpans, pieces: Pieces) -> Self {
        let attention = Attention { slots: pieces.width, dim: pieces.dim, heads, isa: pieces.isa };
        Self { layers, attention, touched: Distinct::new(pieces.count), pieces, slots: vec![] }
    }

    fn forward(&self, block: Block, slots: &[Slot]) -> (Vec<f32>, Vec<Kept>) {
        let mut states = vec![0.0; slots.len() * self.pieces.dim];
        for (state, slot) in states.chunks_exact_mut(self.pieces.dim).zip(slots) {
            slot.pieces().for_each(|piece| add(self.pieces.isa, state, block.parameters.row(piece)));
        }
        self.layers.iter().fold((states, Vec::new()), |(states, mut all), layer| {
            let (states, kept) = layer.forward(block, states);
            all.push(kept);
            (states, all)
        })
    }
}

impl Encoder for Transformer {
    fn encode(&mut self, parameters: &Parameters, entities: &[u32], dropout: Dropout, vectors: &mut [f32]) {
        self.pieces.spell(entities, &mut self.slots);
        let Pieces { dim, width, .. } = self.pieces;
        let inputs = entities.par_chunks(BLOCK).zip(self.slots.par_chunks(BLOCK * width));
        vectors.par_chunks_mut(BLOCK * dim).zip(inputs).for_each(|(vectors, (entities, slots))| {
            let (states, _) = self.forward(Block { parameters, attention: self.attention, entities, dropout }, slots);
            vectors.fill(0.0);
            for (vector, states) in vectors.chunks_exact_mut(dim).zip(states.chunks_exact(width * dim)) {
                states.chunks_exact(dim).for_each(|state| add_scaled(vector, (width as f32).recip(), state));
            }
        });
    }

    fn backward(
        &mut self,
        parameters: &Parameters,
        entities: &[u32],
        dropout: Dropout,
        d_vectors: &mut Vec<f32>,
        gradient: &mut Gradient,
    ) {
        self.touched.set(self.slots.iter().flat_map(|slot| slot.pieces()));
        let (Pieces { dim, width, isa, .. }, share) = (&self.pieces, per_thread(entities.len()));
        let sizes = [gradient.values().len(), self.touched.members().len() * dim];
        let backward = |((entities, slots), d_vectors): ((&[u32], &[Slot]), &[f32])| {
            let [mut dense, mut d_pieces] = sizes.map(|size| vec![0.0; size]);
            let blocks = entities.chunks(BLOCK).zip(slots.chunks(BLOCK * width)).zip(d_vectors.chunks(BLOCK * dim));
            for ((entities, slots), d_vectors) in blocks {
                let block = Block { parameters, attention: self.attention, entities, dropout };
                let spread = d_vectors.chunks_exact(*dim).flat_map(|d_vector| d_vector.repeat(*width));
                let mut d_states = spread.map(|slope| slope / *width as f32).collect();
                for (layer, kept) in self.layers.iter().zip(self.forward(block, slots).1).rev() {
                    d_states = layer.backward(block, &kept, d_states, &mut dense);
                }
                for (slot, d_state) in slots.iter().zip(d_states.chunks_exact(*dim)) {
                    let rows = slot.pieces().map(|piece| self.touched.position(piece));
                    rows.for_each(|row| add(*isa, row_mut(&mut d_pieces, row, *dim), d_state));
                }
            }
            [dense, d_pieces]
        };
        let shares = entities.par_chunks(share).zip(self.slots.par_chunks(share * width));
        for [dense, mut d_pieces] in shares.zip(d_vectors.par_chunks(share * dim)).map(backward).collect::<Vec<_>>() {
            add(*isa, gradient.values_mut(), &dense);
            gradient.add_rows(self.touched.members(), &mut d_pieces);
        }
    }
}
