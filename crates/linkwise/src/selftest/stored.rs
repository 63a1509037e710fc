//! The values that `scripts/selftest_values.py` wrote. To keep them small, weights are made from a hash, and each
//! result is a sketch: a few signed sums, whose distance from another's estimates that of the whole tensors.

use std::collections::HashMap;
use std::sync::Arc;

use linkwise_kernels::Loss;
use serde::Deserialize;

use crate::model::{Architecture, Batch, Question};
use crate::{EntityId, Graph, Kind, Model, Query, RelationId, Result, Side, Triple};

const SKETCH: usize = 8;

#[derive(Deserialize)]
pub(super) struct Stored {
    nodes: u32,
    relations: u32,
    facts: Vec<[u32; 3]>,
    hidden: Vec<[u32; 3]>,
    /// A source, a kind and the candidates. The kinds that lead to heads come after all that lead to tails.
    questions: Vec<(u32, u32, Vec<u32>)>,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
pub(super) struct Case {
    pub name: String,
    architecture: Architecture,
    /// Whether a GPU also runs it in the least memory.
    pub in_parts: bool,
    /// That of the adversarial loss.
    temperature: f32,
    pub ranked: [f64; SKETCH],
    pub scored: [f64; SKETCH],
    pub loss: f64,
    pub tensors: HashMap<String, Tensor>,
}

#[derive(Deserialize)]
pub(super) struct Tensor {
    seed: u32,
    centre: f32,
    spread: f32,
    pub gradient: [f64; SKETCH],
}

/// Between −1 and 1.
fn noise(seed: u32, index: usize) -> f32 {
    let mix = |bits: u32| (bits ^ bits >> 16).wrapping_mul(0x045d_9f3b);
    (mix(mix(seed.wrapping_add(index as u32))) >> 16) as f32 / 32768.0 - 1.0
}

pub(super) fn sketch(values: &[f32]) -> [f64; SKETCH] {
    let mut sums = [0.0; SKETCH];
    for (index, &value) in values.iter().enumerate() {
        sums[index % SKETCH] += f64::from(if noise(0, index) < 0.0 { -value } else { value });
    }
    sums
}

fn triples(rows: &[[u32; 3]]) -> Vec<Triple> {
    rows.iter().map(|&[h, r, t]| Triple { head: EntityId(h), relation: RelationId(r), tail: EntityId(t) }).collect()
}

impl Stored {
    pub fn read() -> Self {
        serde_json::from_str(include_str!("stored.json")).expect("the stored values are well formed")
    }

    pub fn graph(&self) -> Graph {
        let names = |count| (0..count).map(|id: u32| id.to_string());
        Graph::new(
            Arc::new(names(self.nodes).collect()),
            Arc::new(names(self.relations).collect()),
            triples(&self.facts),
        )
    }

    pub fn batch(&self, case: &Case) -> Batch {
        let question = |(source, kind, candidates): &(u32, u32, Vec<u32>)| {
            let kind = Kind::new(RelationId(kind % self.relations), Side::BOTH[(kind / self.relations) as usize]);
            let candidates = candidates.iter().copied().map(EntityId).collect();
            Question { query: Query { source: EntityId(*source), kind }, candidates }
        };
        Batch {
            questions: self.questions.iter().map(question).collect(),
            hidden: triples(&self.hidden),
            loss: Loss::Adversarial { temperature: case.temperature },
            weight: (self.questions.len() as f32).recip(),
            ..Batch::default()
        }
    }
}

impl Case {
    pub fn model(&self, graph: &Graph) -> Result<Model> {
        let mut model = Model::new(self.architecture.clone(), graph, 0)?;
        for tensor in model.parameters().tensors().to_vec() {
            let Tensor { seed, centre, spread, .. } = self.tensors[&tensor.name];
            let values = model.parameters_mut().values_mut()[tensor.span.range()].iter_mut();
            values.enumerate().for_each(|(index, value)| *value = centre + spread * noise(seed, index));
        }
        Ok(model)
    }
}
