//! Neural LP and DRUM as their papers write them: whole vectors, every edge, double precision.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};

use linkwise::model::Architecture;
use linkwise::{EntityId, Graph, Kind, Model, Query, Side};

type Vector = Vec<f64>;

pub struct DenseRules<'a> {
    pub tensors: HashMap<String, Vector>,
    /// A step, an edge, and a multiplier on its message.
    pub nudge: Option<(usize, (EntityId, Kind, EntityId), f64)>,
    architecture: Architecture,
    graph: &'a Graph,
    record: RefCell<Record>,
}

/// What the steps of one prediction leave behind.
#[derive(Default)]
struct Record {
    divisors: VecDeque<f64>,
    /// The sum of the logarithms of the attention that had somewhere to go.
    thrift: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn normalised(values: Vector) -> Vector {
    let sum = values.iter().sum::<f64>().max(1e-20);
    values.into_iter().map(|value| value / sum).collect()
}

fn softmax(logits: Vector) -> Vector {
    normalised(logits.into_iter().map(f64::exp).collect())
}

fn blend(shares: &[f64], vectors: &[Vector]) -> Vector {
    (0..vectors[0].len()).map(|at| shares.iter().zip(vectors).map(|(share, of)| share * of[at]).sum()).collect()
}

impl<'a> DenseRules<'a> {
    /// The graph's relations must be the model's, in the same order.
    pub fn new(model: &Model, graph: &'a Graph) -> Self {
        let parameters = model.parameters();
        let tensors = parameters.tensors().iter();
        let tensors =
            tensors.map(|of| (of.name.clone(), parameters[of.span].iter().map(|&value| value.into()).collect()));
        Self {
            tensors: tensors.collect(),
            nudge: None,
            architecture: model.architecture().clone(),
            graph,
            record: RefCell::default(),
        }
    }

    fn row(&self, kind: Kind) -> usize {
        kind.relation().0 as usize + if kind.toward() == Side::Head { self.graph.relations().len() } else { 0 }
    }

    fn linear(&self, name: &str, input: &[f64]) -> Vector {
        let rows = self.tensors[&format!("{name}.weight")].chunks(input.len());
        rows.zip(&self.tensors[&format!("{name}.bias")]).map(|(row, bias)| dot(row, input) + bias).collect()
    }

    fn lstm(&self, index: usize, rows: &[usize], dim: usize) -> Vec<Vector> {
        let (mut output, mut cell) = (vec![0.0; dim], vec![0.0; dim]);
        let step = |row: &usize| {
            let input = &self.tensors["query.weight"][row * dim..][..dim];
            let gates = self.linear(&format!("lstm.{index}"), &[input, &output].concat());
            for unit in 0..dim {
                let open = |gate: usize| 1.0 / (1.0 + (-gates[gate * dim + unit]).exp());
                cell[unit] = open(1) * cell[unit] + open(0) * gates[2 * dim + unit].tanh();
                output[unit] = open(3) * cell[unit].tanh();
            }
            output.clone()
        };
        rows.iter().map(step).collect()
    }

    fn advance(&self, step: usize, attention: &[f64], state: &[f64]) -> Vector {
        let identity = attention.get(2 * self.graph.relations().len()).unwrap_or(&0.0);
        let (mut plain, mut nudged) = (blend(&[*identity], &[state.to_vec()]), vec![0.0; state.len()]);
        let mut available = HashSet::new();
        for (walk, to) in self.graph.triples().iter().flat_map(|of| Side::BOTH.map(|side| of.query(side))) {
            let message = attention[self.row(walk.kind)] * state[walk.source.0 as usize];
            plain[to.0 as usize] += message;
            let nudge = self.nudge.filter(|nudge| (nudge.0, nudge.1) == (step, (walk.source, walk.kind, to)));
            nudged[to.0 as usize] += nudge.map_or(0.0, |nudge| nudge.2 - 1.0) * message;
            available.insert(walk);
        }
        let used = available.iter().map(|walk| attention[self.row(walk.kind)] * state[walk.source.0 as usize]);
        let mut record = self.record.borrow_mut();
        record.thrift += (used.sum::<f64>() + identity * state.iter().sum::<f64>()).max(1e-20).ln();
        if self.nudge.is_none() {
            record.divisors.push_back(plain.iter().sum::<f64>().max(1e-20));
        } else {
            record.divisors.rotate_left(1);
        }
        let divisor = record.divisors[record.divisors.len() - 1];
        blend(&[1.0 / divisor; 2], &[plain, nudged])
    }

    pub fn loss(&self, query: Query, answer: EntityId) -> f64 {
        let prediction = self.prediction(query)[answer.0 as usize];
        let chains = if matches!(self.architecture, Architecture::Drum(_)) { 3.0 } else { 1.0 };
        let thrift = if prediction > 1e-20 { self.record.borrow().thrift / chains } else { 0.0 };
        -prediction.max(1e-20).ln() - 0.05 * thrift
    }

    /// With a nudge, the divisors are those of the last prediction without one.
    pub fn prediction(&self, query: Query) -> Vector {
        if self.nudge.is_none() {
            self.record.take();
        }
        let start: Vector = self.graph.entities().iter().map(|entry| f64::from(entry.0 == query.source)).collect();
        match &self.architecture {
            Architecture::NeuralLp(shape) => {
                let rows = [vec![self.row(query.kind); shape.layers], vec![2 * self.graph.relations().len()]].concat();
                let (outputs, mut states) = (self.lstm(0, &rows, shape.dim), vec![start]);
                let recall = |step: usize, states: &[Vector]| {
                    blend(
                        &softmax(outputs[..=step].iter().map(|earlier| dot(earlier, &outputs[step])).collect()),
                        states,
                    )
                };
                for (step, output) in outputs[..shape.layers].iter().enumerate() {
                    states.push(self.advance(step, &softmax(self.linear("output", output)), &recall(step, &states)));
                }
                recall(shape.layers, &states)
            }
            Architecture::Drum(shape) => {
                let chain = |chain: usize| {
                    let [forward, back] = [0, 1]
                        .map(|way| self.lstm(2 * chain + way, &vec![self.row(query.kind); shape.layers], shape.dim));
                    let outputs = forward.into_iter().zip(back.into_iter().rev()).map(|(a, b)| [a, b].concat());
                    outputs.enumerate().fold(start.clone(), |state, (step, output)| {
                        self.advance(step, &softmax(self.linear("output", &output)), &state)
                    })
                };
                blend(&[1.0; 3], &[0, 1, 2].map(chain))
            }
            _ => panic!("not a rule learner"),
        }
    }
}
