//! A classifier on one graph: its scores, its loss and its gradient.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph};
use linkwise_kernels::{Dropout, Isa, Loss};
use rand::{Rng, RngExt};

use super::ClassifierShape;
use crate::memory;
use crate::model::content::Inputs;
use crate::model::footprint::Work;
use crate::model::nodepiece::Linear;
use crate::model::nodepiece::gnn::GraphEncoder;
use crate::model::vectors::{Encoder, row};
use crate::parameters::{Gradient, Layout, Parameters};
use crate::{Error, Model, Result, all_finite};

/// Sets the masks of the final vectors apart from those of the encoder, which are labelled by entity.
const OUTPUT_SITE: u32 = u32::MAX;
/// Text and features have unit length. This puts them on a par with the network's vector.
const INPUT_GAIN: f32 = 8.0;
/// One in this many examples of a step is shown its text and features alone, as an entity without an edge will be.
const EXAMPLES_PER_BLINDED: u32 = 3;

/// An entity, and the positions of those of its classes that the classifier knows.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Example {
    pub entity: EntityId,
    pub classes: Vec<u32>,
}

pub(crate) struct Network {
    /// Without the edges that give the classes away.
    graph: Graph,
    encoder: GraphEncoder,
    inputs: Option<Inputs>,
    pub content_fingerprint: Option<u64>,
    head: Linear,
    dim: usize,
    multi_label: bool,
    isa: Isa,
}

impl Network {
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let shape = ClassifierShape::of(model);
        let (head, spans) = shape.lay_out(model, &mut Layout::default())?;
        let bytes = model.architecture.footprint(graph, Work::Scoring, model.device);
        memory::check("classifying", bytes + Graph::footprint(graph.entities().len(), graph.triples().len()))?;
        let graph = model.followed(&shape.giveaways.removed_from(graph))?;
        let encoder = spans.on(model, &graph)?;
        Ok(Self {
            inputs: model.sources().map(|_| Inputs::new(model, &graph)).transpose()?,
            content_fingerprint: model.reader.content.as_ref().map(|content| content.fingerprint),
            graph,
            encoder,
            head,
            dim: shape.network.dim,
            multi_label: shape.multi_label,
            isa: model.device.isa(),
        })
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Sets the head's bias to the odds of each class. Adam would take hundreds of steps to find those of rare ones.
    pub fn start_at_prior(&self, examples: &[Example], parameters: &mut Parameters) {
        let mut counts = vec![0.5; self.head.outputs];
        examples.iter().flat_map(|example| &example.classes).for_each(|&class| counts[class as usize] += 1.0);
        let (own, total) = (self.head.own(), examples.len() as f32 + 1.0);
        for (bias, count) in parameters.values_mut()[own.end - counts.len()..own.end].iter_mut().zip(counts) {
            *bias = f32::ln(count / if self.multi_label { total - count } else { total });
        }
    }

    /// From now on, sees the graph without about this share of its triples.
    pub fn drop_edges(&mut self, share: f64, random: &mut impl Rng) {
        let triples = if share > 0.0 { self.graph.triples() } else { &[] };
        self.encoder.hide(&triples.iter().filter(|_| random.random_bool(share)).copied().collect::<Vec<_>>());
    }

    pub fn show_edges(&mut self) {
        self.encoder.hide(&[]);
    }

    /// What the network's vector for an entity is multiplied by: 0 where text and features must do without it. `draw`
    /// is a random number in training.
    fn graph_weight(&self, entity: EntityId, draw: Option<u32>) -> f32 {
        let is_blinded = draw.is_some_and(|draw| draw.wrapping_add(entity.0).is_multiple_of(EXAMPLES_PER_BLINDED));
        if self.inputs.is_some() && (is_blinded || self.graph.edges(entity).is_empty()) { 0.0 } else { 1.0 }
    }

    /// Appends the numbers that an entity's classes are read from.
    fn append_row(&self, entity: EntityId, vector: &[f32], draw: Option<u32>, rows: &mut Vec<f32>) {
        let weight = self.graph_weight(entity, draw);
        rows.extend(vector.iter().map(|value| weight * value));
        rows.extend(self.inputs.iter().flat_map(|inputs| inputs.row(entity)).map(|value| INPUT_GAIN * value));
    }

    /// A row for each entity, for [`read_out`](Self::read_out).
    pub fn vectors(&mut self, parameters: &Parameters, entities: &[EntityId]) -> Vec<f32> {
        let mut distinct: Vec<u32> = entities.iter().map(|entity| entity.0).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let mut vectors = vec![0.0; distinct.len() * self.dim];
        if !distinct.is_empty() {
            self.encoder.encode(parameters, &distinct, Dropout::NONE, &mut vectors);
        }
        let mut rows = Vec::new();
        for &entity in entities {
            let position = distinct.partition_point(|&other| other < entity.0) as u32;
            self.append_row(entity, row(&vectors, position, self.dim), None, &mut rows);
        }
        rows
    }

    /// [entity, class]
    pub fn read_out(&self, parameters: &Parameters, vectors: &[f32]) -> Result<Vec<f32>> {
        let scores = self.head.forward(parameters, vectors);
        if all_finite(&scores) {
            return Ok(scores);
        }
        Err(Error::NotFinite(message!(
            "the classifier gives a score that is not finite: train it again with a lower ",
            setting("learning_rate")
        )))
    }

    /// [entity, class]
    pub fn scores(&mut self, parameters: &Parameters, entities: &[EntityId]) -> Result<Vec<f32>> {
        let vectors = self.vectors(parameters, entities);
        self.read_out(parameters, &vectors)
    }

    /// Returns the mean loss of the examples, and writes its gradient with respect to their scores.
    pub fn loss(&self, examples: &[Example], scores: &[f32], slopes: &mut [f32]) -> f32 {
        let (count, weight) = (self.head.outputs, (examples.len() as f32).recip());
        let example_loss = |((scores, slopes), Example { classes: own, .. }): ((&[f32], &mut [f32]), &Example)| {
            // Cross-entropy is a loss that knows no labels, less the scores of the true classes.
            let (blind, own) = match (self.multi_label, own.first()) {
                (true, _) => (Loss::Wrong.evaluate_on(self.isa, scores, weight, slopes), &own[..]),
                (false, Some(_)) => {
                    let against_first = Loss::Softmax.evaluate_on(self.isa, scores, weight, slopes);
                    slopes[0] += weight;
                    (against_first + weight * scores[0], &own[..1])
                }
                (false, None) => return 0.0,
            };
            own.iter().for_each(|&class| slopes[class as usize] -= weight);
            blind - weight * own.iter().map(|&class| scores[class as usize]).sum::<f32>()
        };
        slopes.fill(0.0);
        scores.chunks_exact(count).zip(slopes.chunks_exact_mut(count)).zip(examples).map(example_loss).sum()
    }

    /// Adds the gradient of the examples' mean loss, and returns that loss. They are in the order of their entities.
    pub fn gradient(
        &mut self,
        parameters: &Parameters,
        examples: &[Example],
        dropout: Dropout,
        to: &mut Gradient,
    ) -> f32 {
        let entities: Vec<u32> = examples.iter().map(|example| example.entity.0).collect();
        let mut vectors = vec![0.0; entities.len() * self.dim];
        self.encoder.encode(parameters, &entities, dropout, &mut vectors);
        let mut rows = Vec::new();
        for (example, vector) in examples.iter().zip(vectors.chunks_exact(self.dim)) {
            self.append_row(example.entity, vector, Some(dropout.key), &mut rows);
        }
        dropout.at(OUTPUT_SITE).apply(self.isa, &mut rows);
        let scores = self.head.forward(parameters, &rows);
        let mut slopes = vec![0.0; scores.len()];
        let loss = self.loss(examples, &scores, &mut slopes);
        let mut d_rows = self.head.backward(parameters, &rows, &slopes, &mut to.values_mut()[self.head.own()]);
        dropout.at(OUTPUT_SITE).apply(self.isa, &mut d_rows);
        let mut d_vectors = Vec::with_capacity(vectors.len());
        for (example, d_row) in examples.iter().zip(d_rows.chunks_exact(self.head.inputs)) {
            let weight = self.graph_weight(example.entity, Some(dropout.key));
            d_vectors.extend(d_row[..self.dim].iter().map(|slope| weight * slope));
        }
        self.encoder.backward(parameters, &entities, dropout, &mut d_vectors, to);
        loss
    }
}
