//! Gradients of a path network.

use linkwise_graph::{Kind, Triple};

use super::gradient::{Backpropagation, Group, Learned, add_gradient};
use super::readout::Reader;
use super::{PathNetwork, Vectors, Weights};
use crate::Result;
use crate::model::{Batch, Learner};
use crate::parameters::{Gradient, Parameters};
use crate::propagate::Network;

/// One question's loss, and the gradient of its scores.
struct Verdict {
    loss: f32,
    d_scores: Vec<f32>,
}

/// What came of a group's questions.
struct Judged {
    questions: Vec<Verdict>,
    /// The gradient of each query vector that they used.
    d_queries: Vec<(Kind, Vec<f32>)>,
}

impl PathNetwork {
    fn differentiate(&mut self, Group { parameters, batch, members }: Group) -> Judged {
        let (shared, Weights { network: Network { shape, .. }, head, .. }) = (&self.shared, &self.shared.weights);
        let questions: Vec<_> = members.iter().map(|&member| &batch.questions[member]).collect();
        let both_ends = shared.is_undirected() && !batch.one_ended;
        let requests = shared.requests(&questions, both_ends);
        let learn = |reader: &mut Reader, task: usize, features: &mut [f32], d_query: &mut [f32]| {
            let query = requests[task].source.vector;
            let mut scores = head.forward(shape, reader, query, features);
            shared.add_bias(parameters, questions[task].candidates.iter().copied(), &mut scores);
            let mut d_scores = vec![0.0; scores.len()];
            let loss = batch.question_loss(members[task], &scores, &mut d_scores);
            head.backward(shape, reader, query, features, &d_scores, d_query);
            Verdict { loss, d_scores }
        };
        let kinds = questions.iter().map(|question| question.query.kind);
        if !both_ends {
            let results = self.engine.differentiate(shared.job(), &requests, &mut self.readers, learn);
            let (questions, d_queries): (_, Vec<_>) = results.into_iter().unzip();
            return Judged { questions, d_queries: kinds.zip(d_queries).collect() };
        }
        // The readout needs both ends before either can go back, so each end runs forward a second time.
        let mut features = Self::pair_features(shared, &mut self.engine, &requests, questions.len());
        let (mut judged, mut d_queries) = (Vec::new(), Vec::new());
        for ((task, rows), kind) in features.iter_mut().enumerate().zip(kinds.clone()) {
            let mut d_query = vec![0.0; shape.width()];
            judged.push(learn(&mut self.readers[0], task, rows, &mut d_query));
            rows.iter_mut().for_each(|value| *value /= 2.0);
            d_queries.push((kind, d_query));
        }
        let back = features.iter().flat_map(|rows| rows.chunks(shared.weights.network.feature_width()));
        let d_features: Vec<&[f32]> = features.iter().map(Vec::as_slice).chain(back).collect();
        let hand_over =
            |_: &mut Reader, task: usize, rows: &mut [f32], _: &mut [f32]| rows.copy_from_slice(d_features[task]);
        let results = self.engine.differentiate(shared.job(), &requests, &mut self.readers, hand_over);
        let back = questions.iter().flat_map(|question| question.candidates.iter().map(|_| question.query.kind));
        d_queries.extend(kinds.chain(back).zip(results.into_iter().map(|result| result.1)));
        Judged { questions: judged, d_queries }
    }
}

impl Backpropagation for PathNetwork {
    fn weights(&mut self) -> &mut Weights {
        &mut self.shared.weights
    }

    fn start_batch(&mut self, hidden: &[Triple]) {
        self.hide_edges(hidden);
        self.engine.reset_gradients(&self.shared.weights.network);
        self.readers.iter_mut().for_each(|reader| self.shared.weights.head.reset_gradient(reader));
    }

    fn learn_group(&mut self, group: Group, d_vectors: &mut Vectors, gradient: &mut Gradient) -> Learned {
        let Judged { questions, d_queries } = self.differentiate(group);
        self.engine.add_start_gradient(self.shared.job(), &mut d_vectors.starts);
        self.engine.add_edge_gradients(&self.shared.weights.network, &mut d_vectors.edges);
        if let Some(bias) = &self.shared.bias {
            for (&member, verdict) in group.members.iter().zip(&questions) {
                bias.backward(&group.batch.questions[member].candidates, &verdict.d_scores, gradient);
            }
        }
        Learned { loss: questions.iter().map(|verdict| verdict.loss).sum(), d_queries }
    }

    fn finish_batch(&mut self, gradient: &mut Gradient) {
        let Weights { network, head, .. } = &self.shared.weights;
        self.engine.add_layer_gradients(network, gradient);
        self.readers.iter().for_each(|reader| head.add_gradient(&network.shape, reader, gradient));
    }
}

impl Learner for PathNetwork {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        Ok(add_gradient(self, parameters, batch, gradient))
    }
}
