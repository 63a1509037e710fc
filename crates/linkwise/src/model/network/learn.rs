//! Gradients of a path network.

use linkwise_graph::Kind;

use super::readout::Reader;
use super::{PathNetwork, Weights};
use crate::Result;
use crate::model::{Batch, Learner, Question};
use crate::parameters::{Gradient, Parameters};

impl PathNetwork {
    /// Returns the loss of one group's questions, and the gradient of each query vector that they used.
    fn differentiate(&mut self, questions: &[&Question], batch: &Batch) -> (f32, Vec<(Kind, Vec<f32>)>) {
        let (shared, shape) = (&self.shared, &self.shared.weights.network.shape);
        let requests = shared.requests(questions);
        let learn = |reader: &mut Reader, task: usize, features: &mut [f32], d_query: &mut [f32]| {
            shared.weights.head.learn(
                shape,
                reader,
                (batch.loss, batch.weight),
                requests[task].source.vector,
                features,
                d_query,
            )
        };
        let kinds = questions.iter().map(|question| question.query.kind);
        if !shared.is_undirected() {
            let results = self.engine.differentiate(shared.job(), &requests, &mut self.readers, learn);
            return (
                results.iter().map(|result| result.0).sum(),
                kinds.zip(results.into_iter().map(|result| result.1)).collect(),
            );
        }
        // The readout needs both ends before either can go back, so each end runs forward a second time.
        let mut features = Self::pair_features(shared, &mut self.engine, &requests, questions.len());
        let (mut loss, mut d_queries) = (0.0, Vec::new());
        for ((task, rows), kind) in features.iter_mut().enumerate().zip(kinds.clone()) {
            let mut d_query = vec![0.0; shape.width()];
            loss += learn(&mut self.readers[0], task, rows, &mut d_query);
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
        (loss, d_queries)
    }
}

impl Learner for PathNetwork {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        self.shared.weights.load(parameters);
        self.hide_edges(&batch.hidden);
        self.engine.reset_gradients(&self.shared.weights.network);
        self.readers.iter_mut().for_each(|reader| self.shared.weights.head.reset_gradient(reader));
        let mut total = 0.0;
        for members in self.shared.weights.groups(batch.questions.iter().map(|question| question.query.kind)) {
            let questions: Vec<_> = members.iter().map(|&member| &batch.questions[member]).collect();
            let mut d_vectors = self.enter(parameters, questions[0].query.kind).zeroed();
            let (loss, d_queries) = self.differentiate(&questions, batch);
            self.engine.add_edge_gradients(&self.shared.weights.network, &mut d_vectors.edges);
            self.shared.weights.backward(parameters, d_vectors, &d_queries, gradient);
            total += loss;
        }
        let Weights { network, head, .. } = &self.shared.weights;
        self.engine.add_layer_gradients(network, gradient);
        self.readers.iter().for_each(|reader| head.add_gradient(&network.shape, reader, gradient));
        Ok(total)
    }
}
