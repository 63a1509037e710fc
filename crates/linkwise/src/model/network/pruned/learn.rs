//! Gradients of a pruned network.

use linkwise_graph::Triple;
use rayon::prelude::*;

use super::{PrunedNetwork, Searcher, Shared, Weights};
use crate::Result;
use crate::model::network::Vectors;
use crate::model::network::gradient::{Backpropagation, Group, Learned, add_gradient};
use crate::model::{Batch, Learner, Question};
use crate::parameters::{Gradient, Parameters};

impl Shared {
    /// Returns the question's loss, and the gradient of its query's vector.
    fn learn(&self, searcher: &mut Searcher, batch: &Batch, question: usize) -> (f32, Vec<f32>) {
        let Question { query, candidates } = &batch.questions[question];
        self.search(searcher, *query, Some(candidates), true);
        let Searcher { search, gradient, reader } = searcher;
        let rows: Vec<u32> = candidates.iter().map(|&candidate| search.row(candidate)).collect();
        let scores: Vec<f32> = rows.iter().map(|&row| search.score(row)).collect();
        let mut d_scores = vec![0.0; scores.len()];
        let loss = batch.question_loss(question, &scores, &mut d_scores);
        let mut judge = self.judge(reader, *query);
        (loss, gradient.add(&self.weights.network, search, rows.into_iter().zip(d_scores), &mut judge, None))
    }
}

impl Backpropagation for PrunedNetwork {
    fn weights(&mut self) -> &mut Weights {
        &mut self.shared.weights
    }

    fn start_batch(&mut self, hidden: &[Triple]) {
        self.shared.visible.hide(hidden);
        for searcher in &mut self.searchers {
            searcher.gradient.reset(&self.shared.weights.network);
            self.shared.weights.head.reset_gradient(&mut searcher.reader);
        }
    }

    fn learn_group(&mut self, group: Group, d_vectors: &mut Vectors, _: &mut Gradient) -> Learned {
        let Group { batch, members, .. } = group;
        let Self { shared, searchers, .. } = self;
        let network = &shared.weights.network;
        let threads = searchers.len().min(members.len());
        // Each thread takes its turn in a fixed order, so that every sum is the same in every run.
        let hands = searchers[..threads].par_iter_mut().enumerate().flat_map_iter(|(thread, searcher)| {
            searcher.gradient.reset_group(network);
            let learn = |&member: &usize| {
                let (loss, d_query) = shared.learn(searcher, batch, member);
                (loss, (batch.questions[member].query.kind, d_query))
            };
            members[thread..].iter().step_by(threads).map(learn).collect::<Vec<_>>()
        });
        let (losses, d_queries): (Vec<f32>, Vec<_>) = hands.unzip();
        searchers[..threads].iter().for_each(|one| one.gradient.add_edge_gradients(network, &mut d_vectors.edges));
        Learned { loss: losses.iter().sum(), d_queries }
    }

    fn finish_batch(&mut self, gradient: &mut Gradient) {
        let Weights { network, head, .. } = &self.shared.weights;
        for searcher in &self.searchers {
            searcher.gradient.add_layer_gradients(network, gradient);
            head.add_gradient(&network.shape, &searcher.reader, gradient);
        }
    }
}

impl Learner for PrunedNetwork {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        Ok(add_gradient(self, parameters, batch, gradient))
    }
}
