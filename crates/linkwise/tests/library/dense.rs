//! NBFNet as the paper writes it: every node in every layer for every query, in double precision.

use std::collections::{BTreeSet, HashMap};

use linkwise::model::nbfnet::{Aggregate, EdgeVectors, Message, Nbfnet, Readout};
use linkwise::model::{Architecture, Batch, Marking, Question};
use linkwise::parameters::Gradient;
use linkwise::{EntityId, Graph, Kind, Loss, Model, Query, Side, Triple};
use rand::RngExt;

/// A multiplier on one edge's message in one layer.
#[derive(Clone, Copy)]
pub struct Nudge {
    pub layer: usize,
    pub edge: (EntityId, Kind, EntityId),
    pub factor: f64,
}

/// A model's tensors in double precision, by name.
#[derive(Clone)]
pub struct Weights(pub HashMap<String, Vec<f64>>);

impl Weights {
    pub fn of(model: &Model) -> Self {
        let values = |span| model.parameters()[span].iter().map(|&value| f64::from(value)).collect();
        Self(model.parameters().tensors().iter().map(|tensor| (tensor.name.clone(), values(tensor.span))).collect())
    }

    fn linear(&self, name: &str, input: &[f64]) -> Vec<f64> {
        let rows = self.0[&format!("{name}.weight")].chunks(input.len()).zip(&self.0[&format!("{name}.bias")]);
        rows.map(|(row, bias)| bias + row.iter().zip(input).map(|(a, b)| a * b).sum::<f64>()).collect()
    }

    pub fn mlp(&self, name: &str, input: &[f64]) -> Vec<f64> {
        let hidden: Vec<_> = self.linear(&format!("{name}.0"), input).into_iter().map(|value| value.max(0.0)).collect();
        self.linear(&format!("{name}.2"), &hidden)
    }

    /// A node's next state.
    pub fn update(&self, layer: &str, state: &[f64], pooled: &[f64]) -> Vec<f64> {
        let (product, dim) = (self.linear(&format!("{layer}.linear"), &[state, pooled].concat()), state.len() as f64);
        let mean = product.iter().sum::<f64>() / dim;
        let deviation = (product.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / dim + 1e-5).sqrt();
        let [gain, shift] = ["weight", "bias"].map(|part| &self.0[&format!("{layer}.layer_norm.{part}")]);
        (0..state.len()).map(|i| state[i] + ((product[i] - mean) / deviation * gain[i] + shift[i]).max(0.0)).collect()
    }
}

/// Only the softmax is the derivative of its own value: the other loss holds its weights fixed.
pub fn softmax_loss(batch: &Batch, scores: impl Fn(&Question) -> Vec<f64>) -> f64 {
    assert_eq!(batch.loss, Loss::Softmax);
    let loss = |(index, row): (usize, Vec<f64>)| {
        let Marking { answers, lifts } =
            batch.markings.get(index).unwrap_or(const { &Marking { answers: 1, lifts: vec![] } });
        let lift = |at: usize| lifts.get(at).map_or(0.0, |&lift| f64::from(lift));
        let rivals: f64 = row[*answers..].iter().enumerate().map(|(at, score)| (score + lift(at)).exp()).sum();
        row[..*answers].iter().map(|score| (score.exp() + rivals).ln() - score).sum::<f64>()
    };
    f64::from(batch.weight) * batch.questions.iter().map(scores).enumerate().map(loss).sum::<f64>()
}

/// Checks gradients against the loss's finite difference along a random direction in each tensor.
pub fn assert_slopes(model: &Model, gradients: &[Gradient], loss: impl Fn(&Weights) -> f64) {
    let (weights, mut random) = (Weights::of(model), crate::support::random(0));
    let at = loss(&weights);
    for tensor in model.parameters().tensors() {
        let (direction, mut moved): (Vec<f64>, _) =
            (tensor.span.range().map(|_| random.random_range(-1.0..1.0)).collect(), weights.clone());
        moved
            .0
            .get_mut(&tensor.name)
            .unwrap()
            .iter_mut()
            .zip(&direction)
            .for_each(|(weight, step)| *weight += 1e-8 * step);
        let slope = (loss(&moved) - at) / 1e-8;
        for gradient in gradients {
            let terms = gradient[tensor.span].iter().zip(&direction).map(|(&value, step)| f64::from(value) * step);
            let (along, size) = (terms.clone().sum::<f64>(), terms.map(|term| term * term).sum::<f64>().sqrt());
            assert!((along - slope).abs() < 2e-3 * size + 1e-6, "{}: {along} is not {slope}", tensor.name);
        }
    }
}

/// For a graph whose relations are all used and sort in the order of their ids.
#[derive(Clone)]
pub struct Dense {
    pub shape: Nbfnet,
    pub weights: Weights,
    pub nodes: usize,
    relations: usize,
    /// Sender, row of the edge's vector, receiver.
    pub edges: BTreeSet<(usize, usize, usize)>,
    pub nudge: Option<Nudge>,
    /// The nodes that have an edge, in the order of their names, as their biases are.
    linked: Vec<usize>,
}

pub fn message(kind: Message, state: &[f64], edge: &[f64]) -> Vec<f64> {
    let half = state.len() / 2;
    let entry = |i: usize| match kind {
        Message::DistMult => state[i] * edge[i],
        Message::TransE => state[i] + edge[i],
        Message::Rotate if i < half => state[i] * edge[i] - state[i + half] * edge[i + half],
        Message::Rotate => state[i - half] * edge[i] + state[i] * edge[i - half],
    };
    (0..state.len()).map(entry).collect()
}

/// Means are taken over `count` messages, of which those that are not given are zero.
pub fn aggregate(kind: Aggregate, values: &[f64], count: usize, scale: f64) -> Vec<f64> {
    let (count, sum) = (count as f64, values.iter().sum::<f64>());
    let (max, min) = (values.iter().copied().fold(f64::MIN, f64::max), values.iter().copied().fold(f64::MAX, f64::min));
    let variance = values.iter().map(|value| value * value).sum::<f64>() / count - (sum / count).powi(2);
    let scaled = |statistic: f64| [statistic, statistic * scale, statistic / scale.max(0.01)];
    match kind {
        Aggregate::Sum => vec![sum],
        Aggregate::Mean => vec![sum / count],
        Aggregate::Max => vec![max],
        Aggregate::Pna => [sum / count, max, min, variance.max(1e-6).sqrt()].map(scaled).concat(),
    }
}

impl Dense {
    pub fn new(model: &Model, graph: &Graph, hidden: &[Triple]) -> Self {
        let Architecture::Nbfnet(shape) = model.architecture().clone() else { panic!("not an NBFNet") };
        let weights = Weights::of(model);
        let (nodes, relations) = (graph.entities().len(), graph.relations().len());
        let mut linked: Vec<_> = (0..nodes).filter(|&node| !graph.edges(EntityId(node as u32)).is_empty()).collect();
        linked.sort_by_key(|&node| graph.entities().text(EntityId(node as u32)));
        let mut dense = Self { shape, weights, nodes, relations, edges: BTreeSet::new(), nudge: None, linked };
        let edges = |triples: &[Triple]| -> BTreeSet<_> {
            let walks = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
            walks.map(|(walk, to)| (walk.source.0 as usize, dense.row(walk.kind), to.0 as usize)).collect()
        };
        let mut all = edges(graph.triples());
        if dense.shape.undirected {
            all.extend((0..nodes).map(|node| (node, if relations == 1 { 0 } else { relations }, node)));
        }
        dense.edges = &all - &edges(hidden);
        dense
    }

    fn row(&self, kind: Kind) -> usize {
        kind.relation().0 as usize
            + if kind.toward() == Side::Head && !self.shape.undirected { self.relations } else { 0 }
    }

    pub fn query_vector(&self, kind: Kind) -> &[f64] {
        &self.weights.0["query.weight"][self.row(kind) * self.shape.dim..][..self.shape.dim]
    }

    pub fn edge_vectors(&self, layer: usize, query: &[f64]) -> Vec<f64> {
        let is_end = layer == 0 || layer + 1 == self.shape.layers;
        if self.shape.edge_vectors == EdgeVectors::Query || self.shape.edge_vectors == EdgeVectors::Ends && is_end {
            self.weights.linear(&format!("layers.{layer}.relation_linear"), query)
        } else {
            self.weights.0[&format!("layers.{layer}.relation.weight")].clone()
        }
    }

    /// The multiplier on an edge's message.
    pub fn factor(&self, layer: usize, edge: (usize, usize, usize)) -> f64 {
        let is_nudged = |Nudge { layer: at, edge: (a, kind, b), .. }: &Nudge| {
            (*at, (a.0 as usize, self.row(*kind), b.0 as usize)) == (layer, edge)
        };
        self.nudge.filter(is_nudged).map_or(1.0, |nudge| nudge.factor)
    }

    /// Every node's features.
    fn propagate(&self, query: Query) -> Vec<Vec<f64>> {
        let (dim, vector) = (self.shape.dim, self.query_vector(query.kind));
        let mut boundary = vec![vec![0.0; dim]; self.nodes];
        boundary[query.source.0 as usize] = vector.to_vec();
        if let Some(starts) = self.weights.0.get("start.weight") {
            for (row, to) in self.edges.iter().map(|edge| (edge.1, edge.2)).collect::<BTreeSet<_>>() {
                boundary[to].iter_mut().zip(&starts[row * dim..]).for_each(|(sum, start)| *sum += start);
            }
        }
        let (mut states, mut features) = (boundary.clone(), vec![vec![]; self.nodes]);
        for layer in 0..self.shape.layers {
            let table = self.edge_vectors(layer, vector);
            let mut inbox: Vec<Vec<Vec<f64>>> = boundary.iter().map(|own| vec![own.clone()]).collect();
            for &(from, row, to) in &self.edges {
                let factor = self.factor(layer, (from, row, to));
                let sent = message(self.shape.message, &states[from], &table[row * dim..][..dim]);
                inbox[to].push(sent.into_iter().map(|value| factor * value).collect());
            }
            let mean_log = inbox.iter().map(|messages| (messages.len() as f64).ln()).sum::<f64>() / self.nodes as f64;
            for ((state, messages), features) in states.iter_mut().zip(inbox).zip(&mut features) {
                let scale = (messages.len() as f64).ln() / mean_log.max(1e-300);
                let column = |i: usize| messages.iter().map(|message| message[i]).collect::<Vec<_>>();
                let pooled = (0..dim).flat_map(|i| aggregate(self.shape.aggregate, &column(i), messages.len(), scale));
                *state = self.weights.update(&format!("layers.{layer}"), state, &pooled.collect::<Vec<_>>());
                if self.shape.readout == Readout::All || layer + 1 == self.shape.layers {
                    features.extend_from_slice(state);
                }
            }
        }
        features
    }

    /// An entity's place among the biases, if it has one.
    pub fn bias_place(&self, entity: EntityId) -> Option<usize> {
        self.linked.iter().position(|&node| node == entity.0 as usize)
    }

    pub fn scores(&self, query: Query, candidates: &[EntityId]) -> Vec<f64> {
        self.scores_with(query, candidates, self.shape.undirected)
    }

    pub fn scores_from_one_end(&self, query: Query, candidates: &[EntityId]) -> Vec<f64> {
        self.scores_with(query, candidates, false)
    }

    fn scores_with(&self, query: Query, candidates: &[EntityId], both_ends: bool) -> Vec<f64> {
        let outward = self.propagate(query);
        let score = |&candidate: &EntityId| {
            let mut features = outward[candidate.0 as usize].clone();
            if both_ends {
                let back = &self.propagate(Query { source: candidate, ..query })[query.source.0 as usize];
                features.iter_mut().zip(back).for_each(|(own, back)| *own = (*own + back) / 2.0);
            }
            let place = self.bias_place(candidate);
            let bias = self.weights.0.get("entities.bias").zip(place).map_or(0.0, |(biases, place)| biases[place]);
            bias + self.weights.mlp("mlp", &[&features, self.query_vector(query.kind)].concat())[0]
        };
        candidates.iter().map(score).collect()
    }
}
