//! Scores from the text network.

use linkwise_graph::{Graph, Query};
use linkwise_kernels::{Matrix, dot};
use rayon::prelude::*;

use super::Text;
use super::network::{Directions, Network, SHARPNESS};
use crate::Result;
use crate::model::content::Inputs;
use crate::model::vectors::row;
use crate::model::{Model, Question, RelationRows, Scorer, Visit};
use crate::parameters::{Layout, Parameters};

/// The entities whose vectors a thread makes at a time.
const ENTITIES_TOGETHER: usize = 512;
const MOST_QUERIES_TOGETHER: usize = 64;
const MOST_SCORES_TOGETHER: usize = 1 << 22;

fn queries_together(entities: usize) -> usize {
    (MOST_SCORES_TOGETHER / entities.max(1)).clamp(1, MOST_QUERIES_TOGETHER)
}

/// The scores that a thread holds at a time.
pub(super) fn floats_held(graph: &Graph) -> usize {
    queries_together(graph.entities().len()) * graph.entities().len()
}

pub(super) struct TextScorer {
    network: Network,
    parameters: Parameters,
    relations: RelationRows,
    inputs: Inputs,
    /// Each entity's vector, at unit length.
    candidates: Vec<f32>,
}

impl TextScorer {
    pub fn new(shape: &Text, model: &Model, graph: &Graph) -> Result<Self> {
        let network = Network::declare(shape, model, &mut Layout::default())?;
        let inputs = Inputs::new(model, graph)?;
        let parameters = model.parameters.clone();
        let mut candidates = vec![0.0; graph.entities().len() * network.dim];
        let blocks = inputs.rows().par_chunks(ENTITIES_TOGETHER * inputs.width);
        candidates.par_chunks_mut(ENTITIES_TOGETHER * network.dim).zip(blocks).for_each(|(candidates, rows)| {
            candidates.copy_from_slice(&Directions::of(network.vectors(&parameters, rows), network.dim).rows);
        });
        Ok(Self { network, parameters, relations: RelationRows::unchecked(model, graph), inputs, candidates })
    }

    /// For each query, the vector whose inner product with a candidate's is its score.
    fn ask(&self, queries: impl Iterator<Item = Query> + Clone) -> Vec<f32> {
        let rows: Vec<f32> = queries.clone().flat_map(|query| self.inputs.row(query.source)).copied().collect();
        let kinds: Vec<u32> = queries.map(|query| self.relations.directed(query.kind)).collect();
        let asked = self.network.ask(&self.parameters, &self.network.vectors(&self.parameters, &rows), &kinds);
        asked.queries.rows.iter().map(|value| SHARPNESS * value).collect()
    }
}

impl Scorer for TextScorer {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let dim = self.network.dim;
        let entities = self.candidates.len() / dim;
        let together = queries_together(entities).min(queries.len().div_ceil(rayon::current_num_threads())).max(1);
        queries.par_chunks(together).enumerate().for_each(|(number, queries)| {
            let mut scores = vec![0.0; queries.len() * entities];
            let asked = self.ask(queries.iter().copied());
            Matrix::new(&asked, dim).times(Matrix::new(&self.candidates, dim).transposed(), &mut scores);
            scores.chunks_exact(entities).enumerate().for_each(|(at, scores)| visit(number * together + at, scores));
        });
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let dim = self.network.dim;
        let score_together = |questions: &[Question]| -> Vec<Vec<f32>> {
            let asked = self.ask(questions.iter().map(|question| question.query));
            let scores = |(question, query): (&Question, &[f32])| {
                question.candidates.iter().map(|entity| dot(query, row(&self.candidates, entity.0, dim))).collect()
            };
            questions.iter().zip(asked.chunks_exact(dim)).map(scores).collect()
        };
        Ok(questions.par_chunks(MOST_QUERIES_TOGETHER).flat_map_iter(score_together).collect())
    }
}
