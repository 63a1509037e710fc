//! What all models with a vector per entity share. An `Encoder` makes the vectors, from a table or from NodePiece's
//! tokens; a `Decoder` turns a source's vector and a relation into a query, and compares that with the candidates.
//!
//! # Adding a scoring function
//!
//! Add a variant to [`Scoring`] with its query and that query's backward pass, and its formula to
//! `scripts/vector_fixtures.py`. NodePiece's `--decoder` then has it; its name on the table's line of `list.rs`
//! makes it a table model too.

mod decoder;
pub(super) mod defaults;
mod distinct;
mod embed;
mod footprint;
mod kept;
mod learn;
mod listed;
mod loss;
mod pairs;
mod relation_loss;
mod score;
mod scoring;

use linkwise_graph::Graph;
use linkwise_kernels::Dropout;

pub(crate) use decoder::Decoder;
pub(crate) use distinct::Distinct;
pub use embed::Embedder;
use footprint::SMALLEST_BLOCK;
pub(super) use footprint::footprint;
pub(crate) use kept::KeptVectors;
pub(super) use score::VectorScorer;
pub use scoring::{Norm, Scoring};

use super::{Learner, Model};
use crate::parameters::{Gradient, Layout, Parameters};
use crate::{Result, memory};

/// The most entities that are encoded at a time outside training, which bounds an encoder's buffers.
pub(crate) const ENCODED_TOGETHER: usize = 1 << 14;

/// Makes the vectors of entities, which are given by their positions in the model.
pub(crate) trait Encoder: Send {
    /// An entity's vector does not depend on which others are encoded with it.
    fn encode(&mut self, parameters: &Parameters, entities: &[u32], dropout: Dropout, vectors: &mut [f32]);

    /// Adds the gradient of the last call to `encode`, whose entities were sorted and distinct. It may take the
    /// contents of `d_vectors`.
    fn backward(
        &mut self,
        parameters: &Parameters,
        entities: &[u32],
        dropout: Dropout,
        d_vectors: &mut Vec<f32>,
        gradient: &mut Gradient,
    );
}

/// A shape that has an encoder and a decoder.
pub(crate) trait VectorModel {
    /// Checks the shape, declares the tensors, and returns the encoder and decoder over them.
    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<Parts>;

    /// The bytes in the encoder's buffers, for a model with this many kinds of edge and this many entities at a time.
    fn encoding_footprint(&self, kinds: f64, entities: f64) -> f64;
}

/// The two halves of a model.
pub(crate) struct Parts {
    pub encoder: Box<dyn Encoder>,
    pub decoder: Decoder,
    /// How many entities are encoded at a time outside training.
    block: usize,
}

impl Parts {
    pub fn new(encoder: Box<dyn Encoder>, decoder: Decoder) -> Self {
        Self { encoder, decoder, block: ENCODED_TOGETHER }
    }

    pub fn of(shape: &dyn VectorModel, model: &Model) -> Result<Self> {
        let parts = shape.lay_out(model, &mut Layout::default())?;
        let bytes = |entities| shape.encoding_footprint(2.0 * model.relations.len() as f64, entities as f64);
        Ok(Self { block: memory::block_size(ENCODED_TOGETHER, SMALLEST_BLOCK, bytes), ..parts })
    }

    pub fn learner(self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Ok(Box::new(learn::VectorLearner::new(self, model, graph)?))
    }

    /// The vectors that are scored.
    fn vectors(&mut self, parameters: &Parameters, entities: &[u32]) -> Vec<f32> {
        let dim = self.decoder.dim;
        let mut vectors = vec![0.0; entities.len() * dim];
        for (entities, vectors) in entities.chunks(self.block).zip(vectors.chunks_mut(self.block * dim)) {
            self.encoder.encode(parameters, entities, Dropout::NONE, vectors);
        }
        self.decoder.normalise(&mut vectors);
        vectors
    }
}

/// Sets a buffer's length, for a caller that will overwrite every value.
pub(crate) fn reuse(buffer: &mut Vec<f32>, len: usize) -> &mut [f32] {
    buffer.resize(len, 0.0);
    buffer
}

/// Sets a buffer's length, and makes every value zero.
pub(crate) fn zeroed(buffer: &mut Vec<f32>, len: usize) -> &mut [f32] {
    buffer.clear();
    reuse(buffer, len)
}

pub(crate) fn row(table: &[f32], index: u32, width: usize) -> &[f32] {
    &table[index as usize * width..][..width]
}

pub(crate) fn row_mut(table: &mut [f32], index: u32, width: usize) -> &mut [f32] {
    &mut table[index as usize * width..][..width]
}

/// How many items each thread takes. A fixed division keeps sums in a fixed order.
pub(crate) fn per_thread(items: usize) -> usize {
    items.div_ceil(rayon::current_num_threads()).max(1)
}
