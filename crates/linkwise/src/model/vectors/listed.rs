//! The pairs that are compared one by one, taken entity by entity.
//!
//! A batch has far more candidates than queries. In this order their vectors stream through memory once while the
//! queries stay in cache, and each vector's gradient is written by one thread.

use std::ops::Range;

use linkwise_kernels::{WithGradient, add};
use rayon::prelude::*;

use super::pairs::Pairs;
use super::{Decoder, per_thread, reuse, zeroed};

#[derive(Default)]
pub(super) struct Listed {
    starts: Vec<u32>,
    questions: Vec<u32>,
    /// Where each of `Pairs::listed` stands in this order.
    places: Vec<u32>,
    /// First the scores, and then the pulls.
    values: Vec<f32>,
    /// Each thread's part in the gradient of the queries.
    d_queries: Vec<Vec<f32>>,
}

fn stretch(starts: &[u32], entities: Range<usize>) -> Range<usize> {
    starts[entities.start] as usize..starts[entities.end] as usize
}

impl Listed {
    pub fn sort(&mut self, pairs: &Pairs) {
        // Counts are kept two places on, so that filling leaves each entity's start in its own place.
        self.starts.clear();
        self.starts.resize(pairs.distinct.members().len() + 2, 0);
        pairs.listed.iter().for_each(|&entity| self.starts[entity as usize + 2] += 1);
        (1..self.starts.len()).for_each(|at| self.starts[at] += self.starts[at - 1]);
        self.questions.resize(pairs.listed.len(), 0);
        self.places.clear();
        for question in 0..pairs.sources.len() {
            self.places.extend(pairs.listed[pairs.stretch(question)].iter().map(|&entity| {
                let next = &mut self.starts[entity as usize + 1];
                self.questions[*next as usize] = question as u32;
                std::mem::replace(next, *next + 1)
            }));
        }
    }

    pub fn score(&mut self, Decoder { metric, dim, isa, .. }: Decoder, queries: &[f32], vectors: &[f32]) {
        let (share, mut rest) = (per_thread(vectors.len() / dim), reuse(&mut self.values, self.places.len()));
        let cut = |(vectors, first): (_, usize)| {
            let len = stretch(&self.starts, first..first + <[f32]>::len(vectors) / dim).len();
            (first, vectors, rest.split_off_mut(..len).expect("each pair has a place"))
        };
        let shares: Vec<_> = vectors.chunks(share * dim).zip((0..).step_by(share)).map(cut).collect();
        shares.into_par_iter().for_each(|(first, vectors, mut scores)| {
            for (vector, entity) in vectors.chunks_exact(dim).zip(first..) {
                let questions = &self.questions[stretch(&self.starts, entity..entity + 1)];
                let scores = scores.split_off_mut(..questions.len()).expect("each pair has a place");
                metric.score_vector(isa, vector, queries, questions, scores);
            }
        });
    }

    /// The scores of a stretch of `Pairs::listed`.
    pub fn scores(&self, listed: Range<usize>) -> impl Iterator<Item = f32> {
        self.places[listed].iter().map(|&place| self.values[place as usize])
    }

    /// `pulls` are in the order of `Pairs::listed`.
    pub fn set_pulls<'a>(&mut self, pulls: impl Iterator<Item = &'a Vec<f32>>) {
        let mut places = self.places.iter();
        for pulls in pulls {
            pulls.iter().zip(&mut places).for_each(|(pull, &place)| self.values[place as usize] = *pull);
        }
    }

    /// Adds to the gradient of the queries, and writes that of the vectors.
    pub fn pull(&mut self, decoder: Decoder, (queries, total): WithGradient, (vectors, d_vectors): WithGradient) {
        let Decoder { metric, dim, isa, .. } = decoder;
        let share = per_thread(vectors.len() / dim);
        self.d_queries.resize(vectors.len().div_ceil(share * dim), Vec::new());
        let shares = vectors.par_chunks(share * dim).zip(d_vectors.par_chunks_mut(share * dim));
        shares.zip(&mut self.d_queries).enumerate().for_each(|(thread, ((vectors, d_vectors), d_queries))| {
            let d_queries = zeroed(d_queries, queries.len());
            let rows = vectors.chunks_exact(dim).zip(d_vectors.chunks_exact_mut(dim));
            for ((vector, d_vector), entity) in rows.zip(thread * share..) {
                let own = stretch(&self.starts, entity..entity + 1);
                d_vector.fill(0.0);
                metric.pull(
                    isa,
                    (vector, d_vector),
                    (queries, d_queries),
                    &self.questions[own.clone()],
                    &self.values[own],
                );
            }
        });
        self.d_queries.iter().for_each(|part| add(isa, total, part));
    }
}
