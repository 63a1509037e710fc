//! The evaluator over scores that come from somewhere else.

use linkwise_graph::message::message;
use linkwise_graph::{Dataset, EntityId, Query, Side};
use rayon::prelude::*;

use super::ranking::Ranking;
use super::{EvalOptions, Evaluation, Watch};
use crate::model::{Question, Scorer, Visit};
use crate::{Error, Model, Result};

/// By default, the most scores that are asked for at a time.
const SCORES: usize = 1 << 20;

/// Queries for an outside model, all toward one side, in the ids of [`Split::graph`](super::Split::graph).
#[non_exhaustive]
pub struct QueryBatch<'a> {
    /// The end that is predicted.
    pub side: Side,
    /// What is asked.
    pub queries: &'a [Query],
    /// None if every entity is to be scored, in order of id. Otherwise as many for each query, a row after a row.
    pub candidates: Option<&'a [EntityId]>,
}

struct Outside<F> {
    model: F,
    entities: usize,
    batch_size: Option<usize>,
}

/// The scores in single precision, moved where rounding would make a tie, so that their order stays exactly.
fn narrowed(scores: &[f64]) -> Vec<f32> {
    let mut narrow: Vec<f32> = scores.iter().map(|&score| score as f32).collect();
    if narrow.iter().zip(scores).all(|(&near, &score)| f64::from(near) == score) {
        return narrow;
    }
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_unstable_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    for pair in order.windows(2) {
        let below = narrow[pair[0]];
        let at = pair[1];
        narrow[at] = if scores[at] == scores[pair[0]] { below } else { narrow[at].max(below.next_up()) };
    }
    narrow
}

impl<F: FnMut(QueryBatch) -> Result<Vec<f64>>> Outside<F> {
    /// The positions of the queries, in batches whose rows have at most `width` scores.
    fn batches(&self, sides: impl Iterator<Item = Side> + Clone, width: usize) -> Vec<(Side, Vec<usize>)> {
        let size = self.batch_size.unwrap_or(SCORES / width.max(1)).max(1);
        let toward = |side| {
            let all: Vec<usize> = sides.clone().enumerate().filter(|one| one.1 == side).map(|one| one.0).collect();
            all.chunks(size).map(|chunk| (side, chunk.to_vec())).collect::<Vec<_>>()
        };
        Side::BOTH.into_iter().flat_map(toward).collect()
    }

    fn ask(&mut self, batch: QueryBatch) -> Result<Vec<f64>> {
        let expected = batch.candidates.map_or(batch.queries.len() * self.entities, <[_]>::len);
        let scores = (self.model)(batch)?;
        if scores.len() != expected {
            return Err(Error::Unsuitable(
                format!("the model gave {} scores in place of {expected}", scores.len()).into(),
            ));
        }
        match scores.iter().find(|&&score| !(score as f32).is_finite()) {
            Some(score) => Err(Error::NotFinite(message!(
                "the model gave the score {score:e}: give finite ones within 3e38, and leave filtering to the evaluator"
            ))),
            None => Ok(scores),
        }
    }
}

impl<F: FnMut(QueryBatch) -> Result<Vec<f64>> + Send> Scorer for Outside<F> {
    fn rank(&mut self, all: &[Query], visit: Visit) -> Result<()> {
        for (side, members) in self.batches(all.iter().map(|query| query.kind.toward()), self.entities) {
            let queries: Vec<Query> = members.iter().map(|&member| all[member]).collect();
            let scores = self.ask(QueryBatch { side, queries: &queries, candidates: None })?;
            scores.par_chunks(self.entities).zip(members).for_each(|(row, member)| visit(member, &narrowed(row)));
        }
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let width = questions.iter().map(|question| question.candidates.len()).max().unwrap_or(0).max(1);
        let mut rows = vec![Vec::new(); questions.len()];
        for (side, members) in self.batches(questions.iter().map(|question| question.query.kind.toward()), width) {
            let asked = members.iter().map(|&member| &questions[member]);
            let queries: Vec<Query> = asked.clone().map(|question| question.query).collect();
            let padded = |question: &Question| {
                let filler = std::iter::repeat(question.query.source);
                question.candidates.iter().copied().chain(filler).take(width).collect::<Vec<_>>()
            };
            let candidates: Vec<EntityId> = asked.flat_map(padded).collect();
            let scores = self.ask(QueryBatch { side, queries: &queries, candidates: Some(&candidates) })?;
            for (row, member) in scores.chunks(width).zip(members) {
                rows[member] = row[..questions[member].candidates.len()].to_vec();
            }
        }
        // Relations and false triples are compared across questions, so all scores are narrowed together.
        let mut narrow = narrowed(&rows.concat()).into_iter();
        Ok(rows.iter().map(|row| narrow.by_ref().take(row.len()).collect()).collect())
    }
}

/// Like [`evaluate_watched`](super::evaluate_watched), for a `model` that gives a row of scores for each query of a
/// batch. A batch has at most `batch_size` queries; by default, as many as make a million scores.
pub fn evaluate_outside(
    model: impl FnMut(QueryBatch) -> Result<Vec<f64>> + Send + 'static,
    batch_size: Option<usize>,
    data: &Dataset,
    options: &EvalOptions,
    watch: Watch,
) -> Result<Evaluation> {
    // It answers for every entity and relation, as the outside model must.
    let stand_in = Model::popularity();
    let mut ranking = Ranking::new(&stand_in, data, options)?;
    ranking.remarks.clear();
    let mut predictor = stand_in.prepare(ranking.graph())?;
    predictor.scorer = Box::new(Outside { model, entities: ranking.graph().entities().len(), batch_size });
    ranking.run(predictor, data, watch)
}
