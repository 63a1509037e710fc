//! The sum encoder: a weighted sum of an entity's anchors, and a small MLP's correction to it.
//!
//! The anchors at one distance are added up, divided by the root of their number, and multiplied entry by entry with
//! that distance's gate. The MLP reads the sum of those groups beside the sum of the kinds of edge. An anchor counts
//! the same in any slot, so entities with like anchors get like vectors from the first step, and an anchor's own vector
//! is as free as a table's.

use linkwise_kernels::{Dropout, add, add_rows, add_scaled};
use rayon::prelude::*;

use super::layers::{Linear, relu, relu_backward};
use super::pieces::{Pieces, Slot};
use super::tokens::EMPTY;
use crate::model::vectors::{Distinct, Encoder, per_thread, reuse, row_mut, zeroed};
use crate::parameters::{Gradient, Layout, Parameters};

/// The entities in one matrix product.
const BLOCK: usize = 256;
// Tokens' vectors start as long as the MLP encoder needs them. These factors shorten their sums.
const ANCHOR_FACTOR: f32 = 0.2;
const KIND_FACTOR: f32 = 0.5;
/// A gate is 1 plus this times its distance's vector, since it should move more slowly than an anchor.
const GATE_PACE: f32 = 0.2;

pub(super) struct SumSpans {
    hidden: Linear,
    output: Linear,
}

impl SumSpans {
    pub fn declare(layout: &mut Layout, dim: usize, hidden: usize) -> Self {
        Self {
            hidden: Linear::declare(layout, "encoder.hidden", 2 * dim, hidden),
            output: Linear::declare(layout, "encoder.output", hidden, dim),
        }
    }
}

/// An entity's anchors at one distance, or its kinds of edge.
struct Group<'a> {
    /// The row of the distance. Kinds of edge have none.
    distance: Option<u32>,
    /// The rows of its tokens.
    tokens: &'a [u32],
    /// What their sum is multiplied by.
    factor: f32,
}

/// Calls `visit` with each group of an entity's slots.
fn for_each_group(slots: &[Slot], tokens: &mut Vec<u32>, mut visit: impl FnMut(Group)) {
    for run in slots.chunk_by(|a, b| a.0[1] == b.0[1]) {
        tokens.clear();
        tokens.extend(run.iter().map(|slot| slot.0[0]).filter(|&token| token != EMPTY));
        if !tokens.is_empty() {
            let distance = Some(run[0].0[1]).filter(|&row| row != EMPTY);
            let factor = if distance.is_some() { ANCHOR_FACTOR } else { KIND_FACTOR };
            visit(Group { distance, tokens, factor: factor / (tokens.len() as f32).sqrt() });
        }
    }
}

pub(super) struct Sum {
    spans: SumSpans,
    pieces: Pieces,
    /// [entity, slot]
    slots: Vec<Slot>,
    /// [entity, 2, dim]: the sums of the anchors and of the kinds of edge.
    sums: Vec<f32>,
    /// [entity, hidden]
    units: Vec<f32>,
    touched: Distinct,
}

/// One thread's part of the gradient.
struct Share {
    d_hidden: Vec<f32>,
    d_output: Vec<f32>,
    /// [touched piece, dim]
    d_pieces: Vec<f32>,
}

impl Sum {
    pub fn new(spans: SumSpans, pieces: Pieces) -> Self {
        let touched = Distinct::new(pieces.count);
        Self { spans, pieces, slots: vec![], sums: vec![], units: vec![], touched }
    }

    /// The gradient from some entities of the last call to `encode`, from number `first` on.
    fn share(&self, parameters: &Parameters, first: usize, dropout: Dropout, d_vectors: &[f32]) -> Share {
        let Pieces { dim, width, isa, .. } = self.pieces;
        let SumSpans { hidden, output } = self.spans;
        let table = parameters.rows(0..parameters.row_count() as u32);
        let mut share = Share {
            d_hidden: vec![0.0; hidden.own().len()],
            d_output: vec![0.0; output.own().len()],
            d_pieces: vec![0.0; self.touched.members().len() * dim],
        };
        let mut tokens = Vec::new();
        let mut total = Vec::new();
        let mut d_token = vec![0.0; dim];
        for (number, d_vectors) in d_vectors.chunks(BLOCK * dim).enumerate() {
            let count = d_vectors.len() / dim;
            let first = first + number * BLOCK;
            let units = &self.units[first * hidden.outputs..][..count * hidden.outputs];
            let sums = &self.sums[first * 2 * dim..][..count * 2 * dim];
            let mut d_units = output.backward(parameters, units, d_vectors, &mut share.d_output);
            relu_backward(units, dropout.rate, &mut d_units);
            let mut d_sums = hidden.backward(parameters, sums, &d_units, &mut share.d_hidden);
            let gradients = d_sums.chunks_exact_mut(2 * dim).zip(d_vectors.chunks_exact(dim));
            let slots = self.slots[first * width..].chunks_exact(width);
            for ((d_sums, d_vector), slots) in gradients.zip(slots) {
                let (d_anchors, d_kinds) = d_sums.split_at_mut(dim);
                add(isa, d_anchors, d_vector);
                for_each_group(slots, &mut tokens, |group| {
                    if let Some(distance) = group.distance {
                        add_rows(isa, zeroed(&mut total, dim), table, group.tokens);
                        let d_gate = row_mut(&mut share.d_pieces, self.touched.position(distance), dim);
                        let gate = parameters.row(distance);
                        for at in 0..dim {
                            d_gate[at] += GATE_PACE * group.factor * total[at] * d_anchors[at];
                            d_token[at] = group.factor * (1.0 + GATE_PACE * gate[at]) * d_anchors[at];
                        }
                    } else {
                        add_scaled(zeroed(&mut d_token, dim), group.factor, d_kinds);
                    }
                    for &token in group.tokens {
                        add(isa, row_mut(&mut share.d_pieces, self.touched.position(token), dim), &d_token);
                    }
                });
            }
        }
        share
    }
}

impl Encoder for Sum {
    fn encode(&mut self, parameters: &Parameters, entities: &[u32], dropout: Dropout, vectors: &mut [f32]) {
        self.pieces.spell(entities, &mut self.slots);
        let Pieces { dim, width, isa, .. } = self.pieces;
        let SumSpans { hidden, output } = self.spans;
        let table = parameters.rows(0..parameters.row_count() as u32);
        let sums = zeroed(&mut self.sums, entities.len() * 2 * dim).par_chunks_mut(BLOCK * 2 * dim);
        let units = reuse(&mut self.units, entities.len() * hidden.outputs).par_chunks_mut(BLOCK * hidden.outputs);
        let inputs = entities.par_chunks(BLOCK).zip(self.slots.par_chunks(BLOCK * width));
        let outputs = sums.zip(units).zip(vectors.par_chunks_mut(BLOCK * dim));
        outputs.zip(inputs).for_each(|(((sums, units), vectors), (entities, slots))| {
            let mut tokens = Vec::new();
            let mut total = Vec::new();
            for (sums, slots) in sums.chunks_exact_mut(2 * dim).zip(slots.chunks(width)) {
                let (anchors, kinds) = sums.split_at_mut(dim);
                for_each_group(slots, &mut tokens, |group| {
                    add_rows(isa, zeroed(&mut total, dim), table, group.tokens);
                    let Some(distance) = group.distance else { return add_scaled(kinds, group.factor, &total) };
                    for ((sum, total), gate) in anchors.iter_mut().zip(&total).zip(parameters.row(distance)) {
                        *sum += group.factor * (1.0 + GATE_PACE * gate) * total;
                    }
                });
            }
            units.copy_from_slice(&hidden.forward(parameters, sums));
            for (units, &entity) in units.chunks_exact_mut(hidden.outputs).zip(entities) {
                dropout.at(entity).apply(isa, units);
            }
            relu(units);
            vectors.copy_from_slice(&output.forward(parameters, units));
            for (vector, sums) in vectors.chunks_exact_mut(dim).zip(sums.chunks_exact(2 * dim)) {
                add(isa, vector, &sums[..dim]);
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
        let Pieces { dim, isa, .. } = self.pieces;
        self.touched.set(self.slots.iter().flat_map(|slot| slot.pieces()));
        let count = per_thread(entities.len());
        let stretches = d_vectors.par_chunks(count * dim).enumerate();
        let this = &*self;
        let shares: Vec<Share> =
            stretches.map(|(number, d_vectors)| this.share(parameters, number * count, dropout, d_vectors)).collect();
        let mut d_pieces = Vec::new();
        for share in shares {
            add(isa, &mut gradient.values_mut()[self.spans.hidden.own()], &share.d_hidden);
            add(isa, &mut gradient.values_mut()[self.spans.output.own()], &share.d_output);
            if d_pieces.is_empty() {
                d_pieces = share.d_pieces;
            } else {
                add(isa, &mut d_pieces, &share.d_pieces);
            }
        }
        gradient.add_rows(self.touched.members(), &mut d_pieces);
    }
}
