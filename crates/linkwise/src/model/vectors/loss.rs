//! One thread's share of a batch: from queries to scores, to the loss, and back to the queries.

use linkwise_kernels::{Loss, Matrix, Metric, add_scaled, tally_pulls};

use super::listed::Listed;
use super::pairs::Pairs;
use super::{Decoder, reuse, zeroed};
use crate::model::Batch;

/// The most questions, and the most scores, in one matrix product.
const BLOCK: (usize, usize) = (256, 1 << 22);

/// What every thread reads.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub decoder: Decoder,
    pub batch: &'a Batch,
    pub pairs: &'a Pairs,
    pub listed: &'a Listed,
    /// The vectors of the shared negatives, and what `Decoder::squares` makes of them.
    pub shared: (&'a [f32], &'a [f32]),
}

#[derive(Default)]
pub(super) struct ThreadLoss {
    pub loss: f32,
    /// One for each listed pair of this thread's questions.
    pub pulls: Vec<f32>,
    /// Their part in the gradient of the shared negatives' vectors.
    pub d_shared: Vec<f32>,
    /// [question, shared negative]: first scores, and then pulls.
    block: Vec<f32>,
    /// The sum of the pulls on each shared negative.
    totals: Vec<f32>,
    scores: Vec<f32>,
    logits: Vec<f32>,
    slopes: Vec<f32>,
}

impl ThreadLoss {
    /// Takes the questions from number `first` on, and writes the shared negatives' part in their queries' gradients.
    pub fn run(&mut self, inputs: Inputs, first: usize, queries: &[f32], d_queries: &mut [f32]) {
        let Inputs { decoder, shared: (shared, squares), .. } = inputs;
        let dim = decoder.dim;
        let width = decoder.query_width();
        let count = inputs.pairs.shared.len();
        self.loss = 0.0;
        self.pulls.clear();
        zeroed(&mut self.d_shared, shared.len());
        zeroed(&mut self.totals, squares.len());
        d_queries.fill(0.0);
        let height = (BLOCK.1 / count.max(1)).clamp(1, BLOCK.0);
        let blocks = queries.chunks(height * width).zip(d_queries.chunks_mut(height * width));
        for (number, (queries, d_queries)) in blocks.enumerate() {
            if count > 0 {
                decoder.score_all(queries, shared, squares, reuse(&mut self.block, queries.len() / width * count));
            }
            for (within, (query, d_query)) in queries.chunks(width).zip(d_queries.chunks_mut(width)).enumerate() {
                self.question(inputs, first + number * height + within, within, query, d_query);
            }
            if count > 0 {
                let pulls = Matrix::new(&self.block, count);
                pulls.add_times(Matrix::new(shared, dim), d_queries);
                pulls.transposed().add_times(Matrix::new(queries, dim), &mut self.d_shared);
            }
        }
        // A Euclidean pull acts along the difference of two vectors, and the products gave only the other one's part.
        for ((d_vector, vector), total) in self.d_shared.chunks_mut(dim).zip(shared.chunks(dim)).zip(&self.totals) {
            add_scaled(d_vector, -total, vector);
        }
    }

    fn question(&mut self, inputs: Inputs, number: usize, within: usize, query: &[f32], d_query: &mut [f32]) {
        let Inputs { decoder: Decoder { metric, isa, .. }, batch, pairs, listed, .. } = inputs;
        let own = pairs.stretch(number);
        let count = pairs.shared.len();
        let shared = &mut self.block[within * count..][..count];
        self.scores.clear();
        self.scores.extend(listed.scores(own.clone()));
        self.scores.extend_from_slice(shared);

        let scale = batch.shaping.scale;
        let margin = batch.shaping.margin;
        self.logits.clear();
        let (drawn, lifts) = match batch.loss {
            Loss::Softmax => (batch.questions[number].candidates.len(), [-margin, 0.0, batch.shared.lift]),
            _ => (1, [margin; 3]),
        };
        for (stretch, lift) in [0..1, 1..drawn, drawn..self.scores.len()].into_iter().zip(lifts) {
            self.logits.extend(self.scores[stretch].iter().map(|score| scale * score + lift));
        }
        if count > 0 {
            let excluded = batch.shared.excluded(number).iter();
            excluded.for_each(|&at| self.logits[own.len() + at as usize] = f32::NEG_INFINITY);
        }
        let slopes = reuse(&mut self.slopes, self.scores.len());
        self.loss += batch.loss.evaluate_on(isa, &self.logits, batch.weight * scale, slopes) / scale;
        metric.to_pulls(isa, &self.scores, slopes);

        let (own_pulls, shared_pulls) = slopes.split_at(own.len());
        self.pulls.extend_from_slice(own_pulls);
        shared.copy_from_slice(shared_pulls);
        if metric == Metric::Euclidean {
            add_scaled(d_query, -tally_pulls(isa, shared_pulls, &mut self.totals), query);
        }
    }
}
