//! The filtered rank of each answer, read from the same vector as its rivals' scores.

use std::sync::OnceLock;

use linkwise_graph::{EntityId, Id, Query, Side, Triple};
use serde::Serialize;
use strum::{EnumString, VariantNames};

use super::{Watch, report};
use crate::known::Known;
use crate::predict::{QUERIES_PER_SWEEP, Tally, compare};
use crate::{Predictor, Result};

/// Queries between two reports of progress.
const CHUNK: usize = 256;

/// Where an answer is placed among rivals with the same score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ties {
    /// At the mean of the best and the worst place.
    #[default]
    Realistic,
    /// First, under which a constant model is perfect.
    Optimistic,
    /// Last.
    Pessimistic,
}

/// How one end of one triple fared.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rank {
    /// The triple.
    pub triple: Triple,
    /// The end that was asked for.
    pub side: Side,
    /// The answer's score. There is none if the model has not learned the relation or the source, and all rivals then
    /// tie; or if it has no vector for the answer, which then comes last.
    pub score: Option<f32>,
    /// The entities that it was ranked against: all but itself and the other known answers, or its fixed negatives.
    pub rivals: u32,
    /// The rivals with a higher score.
    pub better: u32,
    /// The rivals with the same score.
    pub tied: u32,
}

impl Ties {
    pub(super) fn place(self, better: u32, tied: u32) -> f64 {
        let share = match self {
            Ties::Realistic => 0.5,
            Ties::Optimistic => 0.0,
            Ties::Pessimistic => 1.0,
        };
        1.0 + f64::from(better) + share * f64::from(tied)
    }
}

impl Rank {
    /// The rank of an answer that has no score, and so ties with all its rivals.
    pub fn unscored(triple: Triple, side: Side, rivals: u32) -> Self {
        Self { triple, side, score: None, rivals, better: 0, tied: rivals }
    }

    pub(super) fn from_tally(triple: Triple, side: Side, score: Option<f32>, tally: Tally) -> Self {
        Self { triple, side, score, rivals: tally.rivals, better: tally.better, tied: tally.tied }
    }

    /// The rank, counted from one.
    pub fn value(&self, ties: Ties) -> f64 {
        ties.place(self.better, self.tied)
    }
}

/// `left_out` and `candidates` are sorted and distinct, and both hold the answer.
fn rank_one(
    (triple, side): (Triple, Side),
    scores: &[f32],
    left_out: &[EntityId],
    candidates: Option<&[EntityId]>,
) -> Rank {
    let of = |entity: &EntityId| scores[entity.index()];
    let score = of(&triple.query(side).1);
    let all =
        candidates.map_or_else(|| compare(scores.iter().copied(), score), |some| compare(some.iter().map(of), score));
    let left_out = left_out.iter().filter(|entity| candidates.is_none_or(|some| some.binary_search(entity).is_ok()));
    let known = compare(left_out.map(of), score);
    Rank::from_tally(triple, side, Some(score), all - known)
}

/// Ranks each asked end, whose triple must be among the `known`. Equal queries share one propagation.
pub(crate) fn rank_all(
    predictor: &mut Predictor,
    known: &Known,
    asked: &[(Triple, Side)],
    candidates: Option<&[EntityId]>,
    watch: Watch,
) -> Result<Vec<Rank>> {
    let query = |index: usize| asked[index].0.query(asked[index].1).0;
    let mut order: Vec<usize> = (0..asked.len()).collect();
    order.sort_by_key(|&index| (query(index).kind, query(index).source));
    let (runs, unlearned): (Vec<_>, Vec<_>) = order
        .chunk_by(|&a, &b| query(a) == query(b))
        .partition(|run| predictor.can_answer(query(run[0]).kind.relation()) && predictor.knows(query(run[0]).source));
    let has_vector: Vec<bool> = asked.iter().map(|(triple, side)| predictor.knows(triple.query(*side).1)).collect();
    let ranks: Vec<OnceLock<Rank>> = vec![OnceLock::new(); asked.len()];
    let record = |run: &[usize], scores: &[f32], is_learned: bool| {
        let left_out = known.answers(query(run[0]));
        for &index in run {
            let rank = rank_one(asked[index], scores, &left_out, candidates);
            _ = ranks[index].set(Rank { score: rank.score.filter(|_| is_learned && has_vector[index]), ..rank });
        }
    };
    let constant = vec![0.0; known.graph().entities().len()];
    unlearned.iter().for_each(|run| record(run, &constant, false));
    if predictor.sweeps() {
        let all = || (0..constant.len()).map(EntityId::from_index).collect();
        let candidates = candidates.map_or_else(all, <[_]>::to_vec);
        let open = runs.concat();
        for (number, chunk) in open.chunks(QUERIES_PER_SWEEP).enumerate() {
            let pairs: Vec<_> = chunk.iter().map(|&index| asked[index].0.query(asked[index].1)).collect();
            let mut watch = |done, of| watch(number * QUERIES_PER_SWEEP + chunk.len() * done / of, open.len());
            let tallies = predictor.sweep_tallies(&pairs, &candidates, known, &mut watch)?;
            for (&index, scored) in chunk.iter().zip(tallies) {
                let (triple, side) = asked[index];
                let score = has_vector[index].then_some(scored.score);
                _ = ranks[index].set(Rank::from_tally(triple, side, score, scored.tally));
            }
        }
    } else {
        for (number, chunk) in runs.chunks(CHUNK).enumerate() {
            report(watch, number * CHUNK, runs.len())?;
            let queries: Vec<Query> = chunk.iter().map(|run| query(run[0])).collect();
            predictor.rank(&queries, &|index, scores| record(chunk[index], scores, true))?;
        }
    }
    Ok(ranks.into_iter().map(|rank| rank.into_inner().expect("a scorer visits every query")).collect())
}
