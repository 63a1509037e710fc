//! The gradient of a batch, under a softmax over each question's own candidates and the shared negatives.

use std::collections::BTreeMap;
use std::ops::Range;

use linkwise_graph::Graph;
use linkwise_kernels::{Isa, Loss, Matrix, add_scaled, dot};
use rayon::prelude::*;

use super::Text;
use super::network::{Directions, Network, SHARPNESS};
use crate::Result;
use crate::model::content::Inputs;
use crate::model::vectors::per_thread;
use crate::model::{Batch, Learner, Model, Question, RelationRows};
use crate::parameters::{Gradient, Layout, Parameters};

pub(super) struct TextLearner {
    network: Network,
    inputs: Inputs,
    relations: RelationRows,
    isa: Isa,
}

/// Some candidates, with the inputs that their vectors were made of.
struct Candidates {
    inputs: Vec<f32>,
    directions: Directions,
}

/// One thread's part in the gradient.
struct Part {
    loss: f32,
    d_dense: Vec<f32>,
    d_shared: Vec<f32>,
    kinds: Vec<u32>,
    /// A row for each of `kinds`.
    d_kinds: Vec<f32>,
}

impl TextLearner {
    pub fn new(shape: &Text, model: &Model, graph: &Graph) -> Result<Self> {
        Ok(Self {
            network: Network::declare(shape, model, &mut Layout::default())?,
            inputs: Inputs::new(model, graph)?,
            relations: RelationRows::new(model, graph)?,
            isa: model.device.isa(),
        })
    }

    fn candidates(&self, parameters: &Parameters, inputs: Vec<f32>) -> Candidates {
        Candidates { directions: Directions::of(self.network.vectors(parameters, &inputs), self.network.dim), inputs }
    }

    fn candidates_backward(&self, candidates: &Candidates, d_directions: &mut [f32], d_dense: &mut [f32]) {
        candidates.directions.backward(d_directions, self.network.dim);
        self.network.vectors_backward(&candidates.inputs, d_directions, d_dense);
    }

    /// The inputs of the questions' sources, and those of their own candidates.
    fn inputs_of(&self, questions: &[Question]) -> (Vec<f32>, Vec<f32>) {
        let mut sources = Vec::new();
        let mut candidates = Vec::new();
        for question in questions {
            self.inputs.append_row_without(question.query.source, question.candidates[0], &mut sources);
            self.inputs.append_row_without(question.candidates[0], question.query.source, &mut candidates);
            question.candidates[1..].iter().for_each(|&rival| candidates.extend_from_slice(self.inputs.row(rival)));
        }
        (sources, candidates)
    }

    /// Returns a question's loss, and turns its cosines into their gradients. Those with its own candidates are first.
    fn loss(&self, batch: &Batch, question: usize, cosines: &mut [f32]) -> f32 {
        let own = batch.questions[question].candidates.len();
        let mut logits: Vec<f32> = cosines.iter().map(|cosine| SHARPNESS * cosine).collect();
        logits[own..].iter_mut().for_each(|logit| *logit += batch.shared.lift);
        batch.shared.excluded(question).iter().for_each(|&at| logits[own + at as usize] = f32::NEG_INFINITY);
        Loss::Softmax.evaluate_on(self.isa, &logits, SHARPNESS * batch.weight, cosines) / SHARPNESS
    }

    fn part(&self, parameters: &Parameters, batch: &Batch, numbers: Range<usize>, shared: &[f32]) -> Part {
        let dim = self.network.dim;
        let questions = &batch.questions[numbers.clone()];
        let kinds: Vec<u32> = questions.iter().map(|question| self.relations.directed(question.query.kind)).collect();
        let (source_inputs, own_inputs) = self.inputs_of(questions);
        let sources = self.network.vectors(parameters, &source_inputs);
        let asked = self.network.ask(parameters, &sources, &kinds);
        let queries = &asked.queries.rows;
        let own = self.candidates(parameters, own_inputs);

        let shared_count = shared.len() / dim;
        let mut with_shared = vec![0.0; questions.len() * shared_count];
        Matrix::new(queries, dim).times(Matrix::new(shared, dim).transposed(), &mut with_shared);
        let mut d_queries = vec![0.0; queries.len()];
        let mut d_own = Vec::with_capacity(own.directions.rows.len());
        let mut own_rows = own.directions.rows.chunks_exact(dim);
        let mut loss = 0.0;
        for (at, (query, d_query)) in queries.chunks_exact(dim).zip(d_queries.chunks_exact_mut(dim)).enumerate() {
            let candidates: Vec<&[f32]> = own_rows.by_ref().take(questions[at].candidates.len()).collect();
            let with_shared = &mut with_shared[at * shared_count..][..shared_count];
            let mut slopes: Vec<f32> = candidates.iter().map(|candidate| dot(query, candidate)).collect();
            slopes.extend_from_slice(with_shared);
            loss += self.loss(batch, numbers.start + at, &mut slopes);
            with_shared.copy_from_slice(&slopes[candidates.len()..]);
            for (candidate, slope) in candidates.into_iter().zip(slopes) {
                add_scaled(d_query, slope, candidate);
                d_own.extend(query.iter().map(|value| slope * value));
            }
        }

        let mut d_shared = vec![0.0; shared.len()];
        if shared_count > 0 {
            let slopes = Matrix::new(&with_shared, shared_count);
            slopes.add_times(Matrix::new(shared, dim), &mut d_queries);
            slopes.transposed().times(Matrix::new(queries, dim), &mut d_shared);
        }
        let mut d_dense = vec![0.0; parameters.dense_len()];
        self.candidates_backward(&own, &mut d_own, &mut d_dense);
        let (d_sources, d_kinds) =
            self.network.ask_backward(parameters, (&sources, &kinds), &asked, d_queries, &mut d_dense);
        self.network.vectors_backward(&source_inputs, &d_sources, &mut d_dense);
        Part { loss, d_dense, d_shared, kinds, d_kinds }
    }
}

impl Learner for TextLearner {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        let negatives = &batch.shared.entities;
        let negatives_per_thread = per_thread(negatives.len());
        let blocks: Vec<Candidates> = negatives
            .par_chunks(negatives_per_thread)
            .map(|block| {
                self.candidates(parameters, block.iter().map(|&one| self.inputs.row(one)).collect::<Vec<_>>().concat())
            })
            .collect();
        let shared = blocks.iter().map(|block| &block.directions.rows[..]).collect::<Vec<_>>().concat();

        let total = batch.questions.len();
        let share = per_thread(total);
        let starts = (0..total).into_par_iter().step_by(share);
        let parts: Vec<Part> =
            starts.map(|start| self.part(parameters, batch, start..total.min(start + share), &shared)).collect();

        let mut d_shared = vec![0.0; shared.len()];
        parts.iter().for_each(|part| add_scaled(&mut d_shared, 1.0, &part.d_shared));
        let through_block = |(block, d_block): (&Candidates, &mut [f32])| {
            let mut d_dense = vec![0.0; parameters.dense_len()];
            self.candidates_backward(block, d_block, &mut d_dense);
            d_dense
        };
        let d_blocks = d_shared.par_chunks_mut(negatives_per_thread * self.network.dim);
        let of_blocks: Vec<Vec<f32>> = blocks.par_iter().zip(d_blocks).map(through_block).collect();
        for d_dense in parts.iter().map(|part| &part.d_dense).chain(&of_blocks) {
            add_scaled(gradient.values_mut(), 1.0, d_dense);
        }

        let width = parameters.row_width();
        let mut by_kind = BTreeMap::<u32, Vec<f32>>::new();
        for (&kind, d_kind) in parts.iter().flat_map(|part| part.kinds.iter().zip(part.d_kinds.chunks_exact(width))) {
            add_scaled(by_kind.entry(kind).or_insert_with(|| vec![0.0; width]), 1.0, d_kind);
        }
        let (kinds, d_kinds): (Vec<u32>, Vec<Vec<f32>>) = by_kind.into_iter().unzip();
        gradient.add_rows(&kinds, &mut d_kinds.concat());
        Ok(parts.iter().map(|part| part.loss).sum())
    }
}
