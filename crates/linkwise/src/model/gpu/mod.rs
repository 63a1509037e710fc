//! The model seam on a GPU.

mod kinds;

use linkwise_cuda::{Ask, Gpu, Link, Network, Values};
use linkwise_graph::{Graph, Query, Side, Triple};
use linkwise_kernels::add_scaled;
use rayon::prelude::*;

pub(crate) use kinds::Kinds;

use super::{Batch, Learner, Model, Question, Scorer, Visit};
use crate::Result;
use crate::parameters::{Gradient, Parameters};

/// An NBFNet or an ULTRA, with a graph, on the GPU.
pub(crate) struct GpuNetwork {
    pub network: Network,
    kinds: Kinds,
    entities: usize,
}

/// The edges of the triples, in both directions.
fn links<'a>(kinds: &'a Kinds, triples: &'a [Triple]) -> impl Iterator<Item = Link> + 'a {
    let walks = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
    walks.map(|(walk, to)| Link { target: to.0, kind: kinds.edge_row(walk.kind), source: walk.source.0 })
}

fn candidates(questions: &[Question]) -> Vec<Vec<u32>> {
    questions.iter().map(|question| question.candidates.iter().map(|id| id.0).collect()).collect()
}

impl GpuNetwork {
    /// Fails if the model has no GPU path.
    pub fn new(gpu: Gpu, model: &Model, graph: &Graph) -> Result<Self> {
        let (design, kinds) = model.family().gpu_design(model, graph)?;
        let entities = graph.entities().len();
        let mut links: Vec<Link> = links(&kinds, graph.triples()).collect();
        if let Kinds::Undirected { loop_row: kind, .. } = kinds {
            links.extend((0..entities as u32).map(|node| Link { target: node, kind, source: node }));
        }
        let tensors: Vec<_> = model.parameters.tensors().iter().map(|one| (&*one.name, one.span.range())).collect();
        Ok(Self { network: Network::new(gpu, design, &tensors, entities, links)?, kinds, entities })
    }

    pub fn scorer(self, parameters: &Parameters) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(GpuScorer { weights: self.network.upload(parameters.values())?, prepared: self }))
    }

    pub fn learner(self) -> Result<Box<dyn Learner>> {
        Ok(Box::new(GpuLearner { weights: self.network.zeros()?, gradient: self.network.zeros()?, prepared: self }))
    }

    fn ask<'a>(&self, Query { source, kind }: Query, candidates: &'a [u32]) -> Ask<'a> {
        Ask { source: source.0, row: self.kinds.query_row(kind), start: Kinds::start(kind), candidates }
    }

    fn asks<'a>(&self, questions: &[Question], candidates: &'a [Vec<u32>]) -> Vec<Ask<'a>> {
        questions.iter().zip(candidates).map(|(question, candidates)| self.ask(question.query, candidates)).collect()
    }

    /// Adds to `gradient`, and returns the loss. That is the CPU's own, since it takes only a few scores a question.
    pub fn gradient(&mut self, weights: &Values, batch: &Batch, gradient: &mut Values) -> Result<f32> {
        self.network.hide(&Vec::from_iter(links(&self.kinds, &batch.hidden)))?;
        self.network.use_both_ends(matches!(self.kinds, Kinds::Undirected { .. }) && !batch.one_ended);
        let (candidates, mut loss) = (candidates(&batch.questions), 0.0);
        let add_loss =
            |question, scores: &[f32], d_scores: &mut [f32]| loss += batch.question_loss(question, scores, d_scores);
        self.network.differentiate(weights, &self.asks(&batch.questions, &candidates), gradient, add_loss)?;
        Ok(loss)
    }
}

struct GpuScorer {
    prepared: GpuNetwork,
    weights: Values,
}

impl Scorer for GpuScorer {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let asks: Vec<_> = queries.iter().map(|&query| self.prepared.ask(query, &[])).collect();
        Ok(self.prepared.network.rank(&self.weights, &asks, |part, scores| {
            scores.par_chunks(self.prepared.entities).zip(part).for_each(|(scores, index)| visit(index, scores));
        })?)
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        Ok(self.prepared.network.score(&self.weights, &self.prepared.asks(questions, &candidates(questions)))?)
    }
}

/// For a caller who keeps the weights on the host, and wants the gradient there.
struct GpuLearner {
    prepared: GpuNetwork,
    weights: Values,
    gradient: Values,
}

impl Learner for GpuLearner {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        self.weights.write(parameters.values())?;
        self.gradient.clear()?;
        let loss = self.prepared.gradient(&self.weights, batch, &mut self.gradient)?;
        add_scaled(gradient.values_mut(), 1.0, &self.gradient.read()?);
        Ok(loss)
    }
}
