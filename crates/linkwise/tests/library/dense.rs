//! NBFNet as the paper writes it: every node in every layer for every query, in double precision.

use std::collections::{BTreeSet, HashMap};

use linkwise::model::nbfnet::{Aggregate, EdgeVectors, Message, Nbfnet, Readout};
use linkwise::model::{Architecture, Batch};
use linkwise::{EntityId, Graph, Kind, Loss, Model, Query, Side, Triple};

/// A multiplier on one edge's message in one layer.
#[derive(Clone, Copy)]
pub struct Nudge {
    pub layer: usize,
    pub edge: (EntityId, Kind, EntityId),
    pub factor: f64,
}

/// For a graph whose relations are all used and sort in the order of their ids.
pub struct Dense {
    shape: Nbfnet,
    pub weights: HashMap<String, Vec<f64>>,
    nodes: usize,
    relations: usize,
    /// Sender, row of the edge's vector, receiver.
    edges: BTreeSet<(usize, usize, usize)>,
    pub nudge: Option<Nudge>,
}

fn message(kind: Message, state: &[f64], edge: &[f64]) -> Vec<f64> {
    let half = state.len() / 2;
    let entry = |i: usize| match kind {
        Message::DistMult => state[i] * edge[i],
        Message::TransE => state[i] + edge[i],
        Message::Rotate if i < half => state[i] * edge[i] - state[i + half] * edge[i + half],
        Message::Rotate => state[i - half] * edge[i] + state[i] * edge[i - half],
    };
    (0..state.len()).map(entry).collect()
}

fn aggregate(kind: Aggregate, values: &[f64], scale: f64) -> Vec<f64> {
    let (count, sum) = (values.len() as f64, values.iter().sum::<f64>());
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
        let values = |span| model.parameters()[span].iter().map(|&value| f64::from(value)).collect();
        let weights =
            model.parameters().tensors().iter().map(|tensor| (tensor.name.clone(), values(tensor.span))).collect();
        let (nodes, relations) = (graph.entities().len(), graph.relations().len());
        let mut dense = Self { shape, weights, nodes, relations, edges: BTreeSet::new(), nudge: None };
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

    fn linear(&self, name: &str, input: &[f64]) -> Vec<f64> {
        let rows =
            self.weights[&format!("{name}.weight")].chunks(input.len()).zip(&self.weights[&format!("{name}.bias")]);
        rows.map(|(row, bias)| bias + row.iter().zip(input).map(|(a, b)| a * b).sum::<f64>()).collect()
    }

    fn query_vector(&self, kind: Kind) -> &[f64] {
        &self.weights["query.weight"][self.row(kind) * self.shape.dim..][..self.shape.dim]
    }

    /// Every node's features.
    fn propagate(&self, query: Query) -> Vec<Vec<f64>> {
        let (dim, vector) = (self.shape.dim, self.query_vector(query.kind));
        let mut boundary = vec![vec![0.0; dim]; self.nodes];
        boundary[query.source.0 as usize] = vector.to_vec();
        let (mut states, mut features) = (boundary.clone(), vec![vec![]; self.nodes]);
        for layer in 0..self.shape.layers {
            let name = |part: &str| format!("layers.{layer}.{part}");
            let table = match self.shape.edge_vectors {
                EdgeVectors::Table => self.weights[&name("relation.weight")].clone(),
                EdgeVectors::Query => self.linear(&name("relation_linear"), vector),
            };
            let mut inbox: Vec<Vec<Vec<f64>>> = boundary.iter().map(|own| vec![own.clone()]).collect();
            for &(from, row, to) in &self.edges {
                let is_nudged = |Nudge { layer: at, edge: (a, kind, b), .. }: &Nudge| {
                    (*at, a.0 as usize, self.row(*kind), b.0 as usize) == (layer, from, row, to)
                };
                let factor = self.nudge.filter(is_nudged).map_or(1.0, |nudge| nudge.factor);
                let sent = message(self.shape.message, &states[from], &table[row * dim..][..dim]);
                inbox[to].push(sent.into_iter().map(|value| factor * value).collect());
            }
            let mean_log = inbox.iter().map(|messages| (messages.len() as f64).ln()).sum::<f64>() / self.nodes as f64;
            let (gain, shift) = (&self.weights[&name("layer_norm.weight")], &self.weights[&name("layer_norm.bias")]);
            for ((state, messages), features) in states.iter_mut().zip(inbox).zip(&mut features) {
                let scale = (messages.len() as f64).ln() / mean_log.max(1e-300);
                let column = |i: usize| messages.iter().map(|message| message[i]).collect::<Vec<_>>();
                let pooled = (0..dim).flat_map(|i| aggregate(self.shape.aggregate, &column(i), scale));
                let product = self.linear(&name("linear"), &state.iter().copied().chain(pooled).collect::<Vec<_>>());
                let mean = product.iter().sum::<f64>() / dim as f64;
                let deviation =
                    (product.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / dim as f64 + 1e-5).sqrt();
                (0..dim).for_each(|i| state[i] += ((product[i] - mean) / deviation * gain[i] + shift[i]).max(0.0));
                if self.shape.readout == Readout::All || layer + 1 == self.shape.layers {
                    features.extend_from_slice(state);
                }
            }
        }
        features
    }

    pub fn scores(&self, query: Query, candidates: &[EntityId]) -> Vec<f64> {
        let outward = self.propagate(query);
        let score = |&candidate: &EntityId| {
            let mut features = outward[candidate.0 as usize].clone();
            if self.shape.undirected {
                let back = &self.propagate(Query { source: candidate, ..query })[query.source.0 as usize];
                features.iter_mut().zip(back).for_each(|(own, back)| *own = (*own + back) / 2.0);
            }
            let hidden = self.linear("mlp.0", &[&features, self.query_vector(query.kind)].concat());
            self.linear("mlp.2", &hidden.into_iter().map(|value| value.max(0.0)).collect::<Vec<_>>())[0]
        };
        candidates.iter().map(score).collect()
    }

    /// Only the softmax is the derivative of its own value: the other loss holds its weights fixed.
    pub fn softmax_loss(&self, batch: &Batch) -> f64 {
        assert_eq!(batch.loss, Loss::Softmax);
        let scores = batch.questions.iter().map(|question| self.scores(question.query, &question.candidates));
        f64::from(batch.weight)
            * scores.map(|row| row.iter().map(|score| score.exp()).sum::<f64>().ln() - row[0]).sum::<f64>()
    }
}
