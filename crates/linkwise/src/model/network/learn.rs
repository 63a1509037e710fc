//! Gradients of a path network.

use std::collections::BTreeMap;

use linkwise_graph::{Kind, Triple};

use super::gradient::{Backpropagation, Group, Learned, add_gradient};
use super::own_edges::OwnEdges;
use super::readout::Reader;
use super::{PathNetwork, Vectors, Weights};
use crate::Result;
use crate::model::{Batch, Learner};
use crate::parameters::{Gradient, Parameters};
use crate::propagate::{Network, RequestGradients};

/// One question's loss, and the gradient of its scores.
struct Verdict {
    loss: f32,
    d_scores: Vec<f32>,
    d_evidence: Option<Vec<f32>>,
}

/// What came of a group's questions.
struct Judged {
    questions: Vec<Verdict>,
    /// The gradient of each query vector that they used.
    d_queries: Vec<(Kind, Vec<f32>)>,
    /// Each question's gradients of its own edge vectors, if it has any.
    d_own_edges: Vec<Vec<Option<Vec<f32>>>>,
}

impl PathNetwork {
    fn differentiate(&mut self, Group { parameters, batch, members }: Group, own: &BTreeMap<Kind, OwnEdges>) -> Judged {
        let shared = &self.shared;
        let Weights { network: Network { shape, .. }, head, .. } = &self.shared.weights;
        let questions: Vec<_> = members.iter().map(|&member| &batch.questions[member]).collect();
        let both_ends = shared.is_undirected() && !batch.one_ended;
        let mut requests = shared.requests(&questions, both_ends);
        for (request, question) in requests.iter_mut().zip(&questions) {
            request.own_edges = own.get(&question.query.kind).map_or(&[], |own| &own.by_layer);
        }
        let learn = |reader: &mut Reader, task: usize, features: &mut [f32], d_query: &mut [f32]| {
            let query = requests[task].source.vector;
            let candidates = &questions[task].candidates;
            let evidence = shared.evidence(questions[task].query);
            if let Some(evidence) = &evidence {
                evidence.add_to_rows(candidates.iter().copied(), features);
            }
            let mut scores = head.forward(shape, reader, query, features);
            shared.add_bias(parameters, candidates.iter().copied(), &mut scores);
            let mut d_scores = vec![0.0; scores.len()];
            let loss = batch.question_loss(members[task], &scores, &mut d_scores);
            head.backward(shape, reader, query, features, &d_scores, d_query);
            let d_evidence = evidence.map(|evidence| evidence.weight_gradient(candidates, features));
            Verdict { loss, d_scores, d_evidence }
        };
        let kinds = questions.iter().map(|question| question.query.kind);
        if !both_ends {
            let results = self.engine.differentiate(shared.job(), &requests, &mut self.readers, learn);
            let (questions, gradients): (_, Vec<RequestGradients>) = results.into_iter().unzip();
            let (d_queries, d_own_edges): (Vec<_>, _) =
                gradients.into_iter().map(|of| (of.source, of.own_edges)).unzip();
            return Judged { questions, d_queries: kinds.zip(d_queries).collect(), d_own_edges };
        }
        // The readout needs both ends before either can go back, so each end runs forward a second time.
        let mut features = Self::pair_features(shared, &mut self.engine, &requests, questions.len());
        let mut judged = Vec::new();
        let mut d_queries = Vec::new();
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
        d_queries.extend(kinds.chain(back).zip(results.into_iter().map(|(_, gradients)| gradients.source)));
        Judged { questions: judged, d_queries, d_own_edges: Vec::new() }
    }
}

impl Backpropagation for PathNetwork {
    fn weights(&mut self) -> &mut Weights {
        &mut self.shared.weights
    }

    fn joins_groups(&self, batch: &Batch) -> bool {
        self.shared.joins_groups(batch)
    }

    fn start_batch(&mut self, hidden: &[Triple]) {
        self.shared.weights.conditioning.hide_for_step(hidden);
        self.hide_edges(hidden);
        self.engine.reset_gradients(&self.shared.weights.network);
        self.readers.iter_mut().for_each(|reader| self.shared.weights.head.reset_gradient(reader));
    }

    fn learn_group(&mut self, group: Group, d_vectors: &mut Vectors, gradient: &mut Gradient) -> Learned {
        let kinds = group.members.iter().map(|&member| group.batch.questions[member].query.kind);
        let mut own = BTreeMap::new();
        if self.joins_groups(group.batch) {
            for kind in kinds.clone() {
                own.entry(kind).or_insert_with(|| OwnEdges::new(&mut self.shared.weights, group.parameters, kind));
            }
        }
        let Judged { questions, d_queries, d_own_edges } = self.differentiate(group, &own);
        for (kind, d_edges) in kinds.zip(&d_own_edges) {
            own.entry(kind).and_modify(|own| own.add_gradient(&self.shared.weights, d_edges));
        }
        own.into_values().for_each(|own| own.backward(&mut self.shared.weights, group.parameters, gradient));
        self.engine.add_start_gradient(self.shared.job(), &mut d_vectors.starts);
        self.engine.add_edge_gradients(&self.shared.weights.network, &mut d_vectors.edges);
        if let Some(bias) = &self.shared.bias {
            for (&member, verdict) in group.members.iter().zip(&questions) {
                bias.backward(&group.batch.questions[member].candidates, &verdict.d_scores, gradient);
            }
        }
        for d_evidence in questions.iter().filter_map(|verdict| verdict.d_evidence.as_ref()) {
            self.shared.weights.conditioning.add_evidence_gradient(d_evidence, gradient);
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
