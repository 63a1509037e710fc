//! A further loss that asks which relation joins a triple's two ends (Chen, Minervini, Riedel and Stenetorp, 2021).
//!
//! A bilinear score is linear in the relation's vector, so one vector for each pair of ends scores every relation and
//! every inverse in one matrix product.

use linkwise_kernels::{Loss, Matrix, add_scaled};
use rayon::prelude::*;

use super::{Decoder, per_thread, row, row_mut};

/// A triple, by the positions of its ends among a batch's vectors and of its kind among the relation vectors.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    pub source: u32,
    pub kind: u32,
    pub answer: u32,
}

/// One thread's result.
struct Part {
    loss: f32,
    d_relations: Vec<f32>,
    /// For each triple, the relation vectors weighted by the slopes of their scores.
    mixed: Vec<f32>,
}

/// What the loss reads.
#[derive(Clone, Copy)]
pub(super) struct RelationLoss<'a> {
    pub decoder: Decoder,
    /// The vectors of all relations and inverses.
    pub relations: &'a [f32],
    pub vectors: &'a [f32],
    /// Each triple's part in the loss.
    pub weight: f32,
}

impl RelationLoss<'_> {
    fn part(self, triples: &[Positions]) -> Part {
        let Decoder { scoring, dim, isa, .. } = self.decoder;
        let kinds = self.relations.len() / dim;
        // The gradient of a score with respect to the relation's vector is the pair's vector.
        let mut pairs = vec![0.0; triples.len() * dim];
        let mut unused = vec![0.0; dim];
        for (triple, pair) in triples.iter().zip(pairs.chunks_exact_mut(dim)) {
            let [source, answer] = [triple.source, triple.answer].map(|end| row(self.vectors, end, dim));
            scoring.query_backward(source, row(self.relations, 0, dim), answer, &mut unused, pair);
        }
        let mut scores = vec![0.0; triples.len() * kinds];
        Matrix::new(&pairs, dim).times(Matrix::new(self.relations, dim).transposed(), &mut scores);
        let mut slopes = vec![0.0; scores.len()];
        let mut loss = 0.0;
        for ((scores, slopes), triple) in
            scores.chunks_exact_mut(kinds).zip(slopes.chunks_exact_mut(kinds)).zip(triples)
        {
            // The softmax takes the right answer first.
            scores.swap(0, triple.kind as usize);
            loss += Loss::Softmax.evaluate_on(isa, scores, self.weight, slopes);
            slopes.swap(0, triple.kind as usize);
        }
        let mut part = Part { loss, d_relations: vec![0.0; self.relations.len()], mixed: vec![0.0; pairs.len()] };
        Matrix::new(&slopes, kinds).transposed().times(Matrix::new(&pairs, dim), &mut part.d_relations);
        Matrix::new(&slopes, kinds).times(Matrix::new(self.relations, dim), &mut part.mixed);
        part
    }

    /// Returns the loss, and adds to the gradients of all relation vectors and of the batch's vectors.
    pub fn run(self, triples: &[Positions], d_relations: &mut [f32], d_vectors: &mut [f32]) -> f32 {
        let Decoder { scoring, dim, .. } = self.decoder;
        let parts: Vec<Part> = triples.par_chunks(per_thread(triples.len())).map(|some| self.part(some)).collect();
        let mut buffer = vec![0.0; dim];
        for (triple, mixed) in triples.iter().zip(parts.iter().flat_map(|part| part.mixed.chunks_exact(dim))) {
            let [source, answer] = [triple.source, triple.answer].map(|end| row(self.vectors, end, dim));
            scoring.query_backward(source, mixed, answer, row_mut(d_vectors, triple.source, dim), &mut buffer);
            scoring.query(source, mixed, &mut buffer);
            add_scaled(row_mut(d_vectors, triple.answer, dim), 1.0, &buffer);
        }
        parts.iter().for_each(|part| add_scaled(d_relations, 1.0, &part.d_relations));
        parts.iter().map(|part| part.loss).sum()
    }
}
