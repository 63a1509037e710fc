//! Gradients of a pruned network.

use rayon::prelude::*;

use super::{PrunedNetwork, Searcher, Shared, Weights};
use crate::Result;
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

impl Learner for PrunedNetwork {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        let Self { shared, searchers, .. } = self;
        shared.weights.load(parameters);
        shared.visible.hide(&batch.hidden);
        for searcher in searchers.iter_mut() {
            searcher.gradient.reset(&shared.weights.network);
            shared.weights.head.reset_gradient(&mut searcher.reader);
        }
        let mut total = 0.0;
        for members in shared.weights.groups(batch.questions.iter().map(|question| question.query.kind)) {
            let mut d_vectors = shared.weights.enter(parameters, batch.questions[members[0]].query.kind).zeroed();
            let (threads, network) = (searchers.len().min(members.len()), &shared.weights.network);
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
            shared.weights.backward(parameters, d_vectors, &d_queries, gradient);
            total += losses.iter().sum::<f32>();
        }
        let Weights { network, head, .. } = &shared.weights;
        for searcher in searchers {
            searcher.gradient.add_layer_gradients(network, gradient);
            head.add_gradient(&network.shape, &searcher.reader, gradient);
        }
        Ok(total)
    }
}
