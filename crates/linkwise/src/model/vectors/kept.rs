//! The vectors of all of a large NodePiece's entities, encoded once for a caller that will ask again and again.
//!
//! They are in the model's order and not a graph's, so they outlast any edit of the graph.

use std::fmt;
use std::sync::Arc;

use linkwise_graph::message::{Message, message};
use rayon::prelude::*;

use super::score::KEPT_FLOATS;
use super::{Decoder, ENCODED_TOGETHER, Parts};
use crate::model::footprint::FLOAT;
use crate::model::{Architecture, Model};
use crate::parameters::Parameters;
use crate::progress::{Watch, report};
use crate::{Result, memory};

/// The vectors of up to [`ENCODED_TOGETHER`] entities that follow each other in a model.
pub(super) struct Block {
    vectors: Vec<f32>,
    squares: Vec<f32>,
}

impl Block {
    pub fn encode(parts: &mut Parts, parameters: &Parameters, rows: std::ops::Range<usize>) -> Self {
        let vectors = parts.vectors(parameters, &rows.map(|row| row as u32).collect::<Vec<_>>());
        Self { squares: parts.decoder.squares(&vectors), vectors }
    }

    /// For each query, a row with its score for every entity.
    fn scores(&self, decoder: Decoder, asked: &[f32]) -> Vec<f32> {
        let mut scores = vec![0.0; asked.len() / decoder.query_width() * (self.vectors.len() / decoder.dim)];
        decoder.score_all(asked, &self.vectors, &self.squares, &mut scores);
        scores
    }
}

pub(crate) struct KeptVectors {
    /// The weights that they were made from.
    parameters: Parameters,
    blocks: Vec<Block>,
    entities: usize,
}

impl fmt::Debug for KeptVectors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the vectors of {} entities", self.entities)
    }
}

impl KeptVectors {
    /// The model's, unless its weights have changed since. Changing shared weights moves them.
    pub(super) fn of(model: &Model) -> Option<Arc<Self>> {
        model.kept_vectors.clone().filter(|kept| std::ptr::eq(kept.parameters.values(), model.parameters.values()))
    }

    /// The model's own entities, after which a graph's newcomers are numbered.
    pub(super) fn entities(&self) -> usize {
        self.entities
    }

    /// For each query, its scores for the model's entities and then for the `newcomers`.
    pub(super) fn scores(&self, decoder: Decoder, asked: &[f32], newcomers: &[Block]) -> Vec<Vec<f32>> {
        let queries = asked.len() / decoder.query_width();
        let blocks = self.blocks.par_iter().chain(newcomers);
        let by_block: Vec<Vec<f32>> = blocks.map(|block| block.scores(decoder, asked)).collect();
        let of_query = |query: usize| {
            let parts =
                by_block.iter().map(|scores| &scores[query * (scores.len() / queries)..][..scores.len() / queries]);
            parts.collect::<Vec<_>>().concat()
        };
        (0..queries).into_par_iter().map(of_query).collect()
    }
}

/// The rows in blocks.
pub(super) fn in_blocks(rows: std::ops::Range<usize>) -> impl Iterator<Item = std::ops::Range<usize>> {
    rows.clone().step_by(ENCODED_TOGETHER).map(move |start| start..rows.end.min(start + ENCODED_TOGETHER))
}

impl Model {
    /// The same model, ready to answer many times. A NodePiece that is too large to keep its vectors unasked, alone or
    /// in a blend, encodes all its entities now and not for each query. `note` is told if there is no memory for that.
    pub fn keeping_vectors(&self, watch: Watch, mut note: impl FnMut(Message)) -> Result<Self> {
        let mut model = self.clone();
        model.keep_vectors(watch, &mut note)?;
        model.members.iter_mut().try_for_each(|member| member.keep_vectors(watch, &mut note))?;
        Ok(model)
    }

    fn keep_vectors(&mut self, watch: Watch, note: &mut impl FnMut(Message)) -> Result<()> {
        let (Architecture::Nodepiece(shape), Some(entities)) = (&self.architecture, &self.entities) else {
            return Ok(());
        };
        let entities = entities.names.len();
        if entities * shape.dim <= KEPT_FLOATS || KeptVectors::of(self).is_some() {
            return Ok(());
        }
        let bytes = FLOAT * (entities * shape.dim) as f64;
        // Answering needs room too.
        if memory::Room::if_short_of(1.5 * bytes).is_some() {
            let size = memory::ByteSize(bytes as u64);
            note(message!("there is no memory to keep {size} of vectors, so each query encodes all entities again"));
            return Ok(());
        }
        let mut parts = Parts::of(shape, self)?;
        let mut blocks = Vec::new();
        for rows in in_blocks(0..entities) {
            report(watch, rows.start, entities)?;
            blocks.push(Block::encode(&mut parts, &self.parameters, rows));
        }
        self.kept_vectors = Some(Arc::new(KeptVectors { parameters: self.parameters.clone(), blocks, entities }));
        Ok(())
    }
}
