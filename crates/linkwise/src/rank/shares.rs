//! An evaluation whose queries are ranked in shares, by other processes.

use linkwise_graph::Dataset;
use serde::{Deserialize, Serialize};

use super::exam::Exam;
use super::{EvalOptions, Evaluation, Rank, Watch};
use crate::train::Share;
use crate::{Error, Model, Predictor, Result};

/// A query's position among all that are asked, then its [`Rank`]'s score, rivals, better and tied.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Placing(usize, Option<f32>, u32, u32, u32);

/// Ranks a share of the queries, with a predictor for the split's [graph](super::Split::graph).
pub fn rank_share(
    predictor: &mut Predictor,
    data: &Dataset,
    options: &EvalOptions,
    Share { index, of }: Share,
    watch: Watch,
) -> Result<Vec<Placing>> {
    let model = predictor.model.clone();
    let exam = Exam::new(&model, data, options)?;
    let mut all: Vec<_> = exam.asked().iter().copied().enumerate().collect();
    // Equal queries share a propagation, and those of one relation a background, so they stay together.
    all.sort_by_key(|(_, (triple, side))| (triple.relation, *side, triple.query(*side).0.source));
    let own = if index < of { &all[index * all.len() / of..(index + 1) * all.len() / of] } else { &[] };
    let (positions, asked): (Vec<_>, Vec<_>) = own.iter().copied().unzip();
    let placing = |(position, rank): (usize, Rank)| Placing(position, rank.score, rank.rivals, rank.better, rank.tied);
    Ok(positions.into_iter().zip(exam.rank(predictor, &asked, watch)?).map(placing).collect())
}

/// Like [`evaluate_watched`](super::evaluate_watched), with the placings of all shares, in any order, from `gather`.
/// That is called once the options have been found sound. A query that is missing or doubled is an error.
pub fn evaluate_shares(
    model: &Model,
    data: &Dataset,
    options: &EvalOptions,
    gather: impl FnOnce() -> Result<Vec<Placing>>,
    watch: Watch,
) -> Result<Evaluation> {
    let exam = Exam::new(model, data, options)?;
    let mut placings = gather()?;
    placings.sort_unstable_by_key(|placing| placing.0);
    if !placings.iter().map(|placing| placing.0).eq(0..exam.asked().len()) {
        return Err(Error::Unsuitable("the shares do not cover each query once: give all the same options".into()));
    }
    let rank =
        |(&(triple, side), Placing(_, score, rivals, better, tied))| Rank { triple, side, score, rivals, better, tied };
    let ranks: Vec<Rank> = exam.asked().iter().zip(placings).map(rank).collect();
    exam.conclude(model.prepare(exam.graph())?, ranks, watch)
}
