//! Ranks among the negatives that the data fixes for each triple, as OGB's evaluator gives them. Nothing is filtered.

use linkwise_graph::{EntityId, Side, Triple};
use rayon::prelude::*;

use super::{Rank, Watch, report};
use crate::model::Question;
use crate::predict::compare;
use crate::{Predictor, Result};

/// Questions between two reports of progress.
const CHUNK: usize = 64;
/// The candidates that a model with vectors gets at a time. It encodes an entity once for all of them.
const CANDIDATES_WITH_VECTORS: usize = 1 << 24;

/// How many rivals an end usually has, and what gives them.
type Rivals<'a> = (usize, &'a (dyn Fn(Triple, Side) -> Result<Vec<EntityId>> + Sync));

/// Ranks each asked end. What the model cannot score fares as it does among all entities.
pub(crate) fn rank_fixed(
    predictor: &mut Predictor,
    (per_side, negatives): Rivals,
    asked: &[(Triple, Side)],
    watch: Watch,
) -> Result<Vec<Rank>> {
    let rivals = per_side as u32;
    let mut ranks: Vec<Rank> = asked.iter().map(|&(triple, side)| Rank::unscored(triple, side, rivals)).collect();
    let query = |rank: &Rank| rank.triple.query(rank.side).0;
    let can_ask = |rank: &&mut Rank| predictor.can_answer(rank.triple.relation) && predictor.knows(query(rank).source);
    let mut open: Vec<&mut Rank> = ranks.iter_mut().filter(can_ask).collect();
    open.sort_by_key(|rank| (query(rank).kind, query(rank).source));
    let size = if predictor.scope.has_vectors() { CANDIDATES_WITH_VECTORS.div_ceil(per_side) } else { CHUNK };
    let total = open.len();
    for (number, chunk) in open.chunks_mut(size).enumerate() {
        report(watch, number * size, total)?;
        let listed = chunk.par_iter().map(|rank| negatives(rank.triple, rank.side)).collect::<Result<Vec<_>>>()?;
        let question = |(rank, rivals): (&mut &mut Rank, Vec<EntityId>)| {
            let (query, answer) = rank.triple.query(rank.side);
            rank.rivals = rivals.len() as u32;
            let mut candidates = [&[answer], &rivals[..]].concat();
            candidates.retain(|&entity| predictor.knows(entity));
            Question { query, candidates }
        };
        let questions: Vec<_> = chunk.iter_mut().zip(listed).map(question).collect();
        for (rank, scores) in chunk.iter_mut().zip(predictor.answer(&questions)?) {
            if predictor.knows(rank.triple.query(rank.side).1) {
                let tally = compare(scores[1..].iter().copied(), scores[0]);
                rank.better = tally.better;
                rank.tied = tally.tied;
                rank.score = Some(scores[0]);
            } else {
                rank.better = scores.len() as u32;
                rank.tied = rank.rivals - rank.better;
            }
        }
    }
    Ok(ranks)
}
