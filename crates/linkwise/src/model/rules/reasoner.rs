//! A rule learner, prepared for one graph.

use std::sync::Mutex;

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Triple};
use linkwise_kernels::add_scaled;
use rayon::prelude::*;

use super::attention::{Attention, Controller, Decision};
use super::edges::Edges;
use super::walk::Walk;
use crate::model::{Batch, Learner, Question, RelationRows, Scorer, Tracer, Visit, WeighedEdge};
use crate::parameters::{Gradient, Parameters};
use crate::{Model, Result};

/// A walk, and a score per entity that is zero between queries.
type Scratch<const N: usize> = (Walk<N>, Vec<f32>);

pub(super) struct Reasoner<C, const N: usize> {
    controller: C,
    edges: Edges,
    /// What scoring uses. Learning is given its weights at every step.
    parameters: Parameters,
    /// Scratch is as large as the graph, so it is kept and lent out.
    idle: Mutex<Vec<Scratch<N>>>,
}

impl<C: Controller<N>, const N: usize> Reasoner<C, N> {
    pub fn new(controller: C, model: &Model, graph: &Graph) -> Result<Self> {
        let edges = Edges::new(graph, RelationRows::new(model, graph)?);
        Ok(Self { controller, edges, parameters: model.parameters.clone(), idle: Mutex::default() })
    }

    fn with_scratch<T>(&self, job: impl FnOnce(&mut Scratch<N>) -> T) -> T {
        let mut scratch = self.idle.lock().expect("no job runs under the lock").pop().unwrap_or_default();
        let result = job(&mut scratch);
        self.idle.lock().expect("no job runs under the lock").push(scratch);
        result
    }

    fn decide(&self, parameters: &Parameters, kind: Kind) -> Decision<N> {
        self.controller.forward(parameters, self.edges.rows.directed(kind) as usize)
    }

    fn learn_from(&self, question: &Question, attention: &Attention<N>, weight: f64) -> (f64, Option<Attention<N>>) {
        let answer = question.candidates[0];
        self.with_scratch(|(walk, _)| {
            walk.forward(&self.edges, attention, question.query.source, Some(answer));
            walk.learn(&self.edges, attention, answer, weight)
        })
    }

    /// The loss of questions of one kind, and what their controller needs to go back.
    fn learn_kind(
        &self,
        parameters: &Parameters,
        questions: &[&Question],
        weight: f64,
    ) -> (f64, Option<(Decision<N>, Attention<N>)>) {
        let decision = self.decide(parameters, questions[0].query.kind);
        let results: Vec<_> =
            questions.par_iter().map(|question| self.learn_from(question, &decision.attention, weight)).collect();
        let loss = results.iter().map(|result| result.0).sum();
        let d_attention = results.into_iter().filter_map(|result| result.1).reduce(|mut sum, term| {
            sum.accumulate(&term);
            sum
        });
        (loss, d_attention.map(|d_attention| (decision, d_attention)))
    }
}

impl<C: Controller<N>, const N: usize> Scorer for Reasoner<C, N> {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let mut kinds: Vec<(Kind, usize)> = queries.iter().map(|query| query.kind).zip(0..).collect();
        kinds.sort_unstable();
        kinds.par_chunk_by(|a, b| a.0 == b.0).for_each(|run| {
            let attention = self.decide(&self.parameters, run[0].0).attention;
            run.par_iter().for_each(|&(_, index)| {
                self.with_scratch(|(walk, scores)| {
                    scores.resize(self.edges.entities(), 0.0);
                    walk.forward(&self.edges, &attention, queries[index].source, None);
                    walk.predictions(&attention).for_each(|(entity, value)| scores[entity.index()] = value as f32);
                    visit(index, scores);
                    walk.reached().iter().for_each(|entity| scores[entity.index()] = 0.0);
                })
            });
        });
        Ok(())
    }

    fn tracer(&mut self) -> Option<&mut dyn Tracer> {
        Some(self)
    }
}

impl<C: Controller<N>, const N: usize> Tracer for Reasoner<C, N> {
    fn hide(&mut self, triples: &[Triple]) {
        self.edges.hide(triples);
    }

    fn weigh(&mut self, query: Query, answer: EntityId) -> (f32, Vec<Vec<WeighedEdge>>) {
        let attention = self.decide(&self.parameters, query.kind).attention;
        self.with_scratch(|(walk, _)| {
            walk.forward(&self.edges, &attention, query.source, Some(answer));
            let score = walk.predictions(&attention).find(|(entity, _)| *entity == answer).map_or(0.0, |found| found.1);
            (score as f32, walk.weigh(&self.edges, &attention, answer))
        })
    }
}

impl<C: Controller<N>, const N: usize> Learner for Reasoner<C, N> {
    /// Every sum is taken in an order that the batch and the number of threads decide.
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        self.edges.hide(&batch.hidden);
        let mut questions: Vec<&Question> = batch.questions.iter().collect();
        questions.sort_by_key(|question| question.query.kind);
        let by_kind = questions.par_chunk_by(|a, b| a.query.kind == b.query.kind);
        let (losses, lessons): (Vec<f64>, Vec<_>) =
            by_kind.map(|run| self.learn_kind(parameters, run, batch.weight.into())).unzip();
        let lessons: Vec<_> = lessons.into_iter().flatten().collect();
        let part = |lessons: &[(Decision<N>, Attention<N>)]| {
            let mut part = Gradient::zeros(parameters);
            for (decision, d_attention) in lessons {
                self.controller.backward(parameters, decision, d_attention, &mut part);
            }
            part
        };
        let per_thread = lessons.len().div_ceil(rayon::current_num_threads()).max(1);
        for part in lessons.par_chunks(per_thread).map(part).collect::<Vec<_>>() {
            add_scaled(gradient.values_mut(), 1.0, part.values());
        }
        Ok(losses.iter().sum::<f64>() as f32)
    }
}
