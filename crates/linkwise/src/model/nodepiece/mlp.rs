//! The MLP encoder: the joined tokens, an affine map, dropout, a ReLU and another affine map.
//!
//! The first map is a sum over an entity's (slot, piece) pairs, and many entities have far fewer distinct pairs than
//! slots. So each pair is multiplied once, and an entity only adds up products.

use linkwise_kernels::{Dropout, Matrix, add, add_rows};
use rayon::prelude::*;

use super::layers::{Linear, relu, relu_backward};
use super::pieces::{Pieces, Slot};
use crate::model::vectors::{Distinct, Encoder, per_thread, reuse, row, row_mut, zeroed};
use crate::parameters::{Gradient, Init, Layout, Parameters, Span};

/// The entities in one product with the second map.
const BLOCK: usize = 256;

pub(super) struct MlpSpans {
    /// [slot, dim, hidden]
    weight: Span,
    bias: Span,
    output: Linear,
    hidden: usize,
}

impl MlpSpans {
    pub fn declare(layout: &mut Layout, slots: usize, dim: usize, hidden: usize) -> Self {
        let bound = ((slots * dim) as f32).sqrt().recip();
        // Neighbours hold the same anchors in different slots. Slots that start alike give them like vectors at once.
        let weight = layout.add("encoder.hidden.weight", &[slots, dim, hidden], Init::Repeated(bound));
        let bias = layout.add("encoder.hidden.bias", &[hidden], Init::Uniform(bound));
        Self { weight, bias, output: Linear::declare(layout, "encoder.output", hidden, dim), hidden }
    }
}

/// The distinct pieces that one slot holds.
struct Column {
    pieces: Distinct,
    /// Their vectors, and after the backward pass the gradients of those.
    vectors: Vec<f32>,
    /// The row of the first among all products.
    first: u32,
}

pub(super) struct Mlp {
    spans: MlpSpans,
    pieces: Pieces,
    /// [entity, slot]
    slots: Vec<Slot>,
    columns: Vec<Column>,
    /// [pair, hidden]
    products: Vec<f32>,
    /// [entity, hidden]: the activations, and in the backward pass their gradients.
    units: Vec<f32>,
    touched: Distinct,
    d_pieces: Vec<f32>,
}

impl Mlp {
    pub fn new(spans: MlpSpans, pieces: Pieces) -> Self {
        let column = |_| Column { pieces: Distinct::new(pieces.count), vectors: vec![], first: 0 };
        let (columns, touched) = ((0..pieces.width).map(column).collect(), Distinct::new(pieces.count));
        Self { spans, pieces, slots: vec![], columns, products: vec![], units: vec![], touched, d_pieces: vec![] }
    }

    fn multiply_pairs(&mut self, parameters: &Parameters) {
        let (Pieces { dim, width, .. }, hidden) = (&self.pieces, self.spans.hidden);
        self.columns.par_iter_mut().enumerate().for_each(|(slot, column)| {
            column.pieces.set(self.slots.chunks_exact(*width).flat_map(|slots| slots[slot].pieces()));
            column.vectors.clear();
            column.pieces.members().iter().for_each(|&piece| column.vectors.extend_from_slice(parameters.row(piece)));
        });
        let mut pairs = 0;
        for column in &mut self.columns {
            column.first = pairs;
            pairs += column.pieces.members().len() as u32;
        }
        // It only grows, so that no step pays to clear it.
        self.products.resize(self.products.len().max(pairs as usize * hidden), 0.0);
        let products = cut(&mut self.products, &self.columns, hidden);
        let weights = parameters[self.spans.weight].par_chunks_exact(dim * hidden);
        self.columns.par_iter().zip(weights).zip(products).with_max_len(1).for_each(|((column, weight), products)| {
            Matrix::new(&column.vectors, *dim).times(Matrix::new(weight, hidden), products);
        });
    }

    /// Replaces the activations with their gradients, and adds those of the second map and of the first's bias.
    fn output_backward(&mut self, parameters: &Parameters, rate: f32, d_vectors: &[f32], gradient: &mut Gradient) {
        let (MlpSpans { output, hidden, bias, .. }, Pieces { dim, isa, .. }) = (&self.spans, &self.pieces);
        let share = per_thread(d_vectors.len() / dim);
        let backward = |(units, d_vectors): (&mut [f32], &[f32])| {
            let (mut d_output, mut d_bias) = (vec![0.0; output.own().len()], vec![0.0; *hidden]);
            for (units, d_vectors) in units.chunks_mut(BLOCK * hidden).zip(d_vectors.chunks(BLOCK * dim)) {
                let mut d_units = output.backward(parameters, units, d_vectors, &mut d_output);
                relu_backward(units, rate, &mut d_units);
                d_units.chunks_exact(*hidden).for_each(|d_units| add(*isa, &mut d_bias, d_units));
                units.copy_from_slice(&d_units);
            }
            (d_output, d_bias)
        };
        let shares = self.units.par_chunks_mut(share * hidden).zip(d_vectors.par_chunks(share * dim));
        for (d_output, d_bias) in shares.map(backward).collect::<Vec<_>>() {
            add(*isa, &mut gradient.values_mut()[output.own()], &d_output);
            add(*isa, &mut gradient[*bias], &d_bias);
        }
    }

    /// Adds the gradient of the first map's weight, and leaves those of the pieces in the columns.
    fn pairs_backward(&mut self, parameters: &Parameters, gradient: &mut Gradient) {
        let (&Pieces { dim, width, isa, .. }, hidden) = (&self.pieces, self.spans.hidden);
        let weights = parameters[self.spans.weight].par_chunks_exact(dim * hidden);
        let weights = weights.zip(gradient[self.spans.weight].par_chunks_exact_mut(dim * hidden));
        let columns = self.columns.par_iter_mut().zip(weights).enumerate();
        columns.for_each_init(Vec::new, |d_products, (slot, (column, (weight, d_weight)))| {
            let d_products = zeroed(d_products, column.pieces.members().len() * hidden);
            for (slots, d_units) in self.slots.chunks_exact(width).zip(self.units.chunks_exact(hidden)) {
                for piece in slots[slot].pieces() {
                    add(isa, row_mut(d_products, column.pieces.position(piece), hidden), d_units);
                }
            }
            let d_products = Matrix::new(d_products, hidden);
            Matrix::new(&column.vectors, dim).transposed().add_times(d_products, d_weight);
            d_products.times(Matrix::new(weight, hidden).transposed(), &mut column.vectors);
        });
    }
}

/// Each column's stretch of the products.
fn cut<'a>(mut products: &'a mut [f32], columns: &[Column], hidden: usize) -> Vec<&'a mut [f32]> {
    let lengths = columns.iter().map(|column| column.pieces.members().len() * hidden);
    lengths.map(|len| products.split_off_mut(..len).expect("there is room for every pair")).collect()
}

impl Encoder for Mlp {
    fn encode(&mut self, parameters: &Parameters, entities: &[u32], dropout: Dropout, vectors: &mut [f32]) {
        self.pieces.spell(entities, &mut self.slots);
        self.multiply_pairs(parameters);
        let (&Pieces { dim, width, isa, .. }, hidden) = (&self.pieces, self.spans.hidden);
        let units = reuse(&mut self.units, entities.len() * hidden).par_chunks_mut(BLOCK * hidden);
        let inputs = entities.par_chunks(BLOCK).zip(self.slots.par_chunks(BLOCK * width));
        units.zip(vectors.par_chunks_mut(BLOCK * dim)).zip(inputs).for_each(|((units, vectors), (entities, slots))| {
            let mut pairs = Vec::new();
            for ((units, slots), &entity) in units.chunks_mut(hidden).zip(slots.chunks(width)).zip(entities) {
                pairs.clear();
                for (slot, column) in slots.iter().zip(&self.columns) {
                    pairs.extend(slot.pieces().map(|piece| column.first + column.pieces.position(piece)));
                }
                units.copy_from_slice(&parameters[self.spans.bias]);
                add_rows(isa, units, &self.products, &pairs);
                dropout.at(entity).apply(isa, units);
                relu(units);
            }
            vectors.copy_from_slice(&self.spans.output.forward(parameters, units));
        });
    }

    fn backward(
        &mut self,
        parameters: &Parameters,
        _: &[u32],
        dropout: Dropout,
        d_vectors: &mut Vec<f32>,
        gradient: &mut Gradient,
    ) {
        self.output_backward(parameters, dropout.rate, d_vectors, gradient);
        self.pairs_backward(parameters, gradient);
        let Pieces { dim, isa, .. } = self.pieces;
        self.touched.set(self.columns.iter().flat_map(|column| column.pieces.members()).copied());
        let d_pieces = zeroed(&mut self.d_pieces, self.touched.members().len() * dim);
        for column in &self.columns {
            for (&piece, within) in column.pieces.members().iter().zip(0..) {
                add(isa, row_mut(d_pieces, self.touched.position(piece), dim), row(&column.vectors, within, dim));
            }
        }
        gradient.add_rows(self.touched.members(), &mut self.d_pieces);
    }
}
