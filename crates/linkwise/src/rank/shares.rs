//! An evaluation whose queries are ranked in shares, by other processes.

use linkwise_graph::{Dataset, Side, Triple};
use serde::{Deserialize, Serialize};

use super::ranking::Ranking;
use super::{EvalOptions, Evaluation, Rank, Watch};
use crate::progress::unwatched;
use crate::recipe::Share;
use crate::{Error, Model, Predictor, Result};

/// A [`Rank`] on its way between processes. Its query's position among all that are asked stands for the triple.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NumberedRank {
    position: usize,
    score: Option<f32>,
    rivals: u32,
    better: u32,
    tied: u32,
}

/// Ranks any shares of one evaluation. The filter is built and the model is prepared once for all of them.
pub struct ShareRanker {
    ranking: Ranking,
    predictor: Predictor,
    /// The positions of the queries, in the order in which they are dealt into shares.
    order: Vec<usize>,
}

impl ShareRanker {
    /// Every process must be given the same model, data and options.
    pub fn new(model: &Model, data: &Dataset, options: &EvalOptions) -> Result<Self> {
        let ranking = Ranking::new(model, data, options)?;
        let mut order: Vec<usize> = (0..ranking.asked().len()).collect();
        // Equal queries share a propagation, and those of one relation a background, so they stay together.
        order.sort_by_key(|&position| {
            let (triple, side) = ranking.asked()[position];
            (triple.relation, side, triple.query(side).0.source)
        });
        Ok(Self { predictor: model.for_data(data, &mut unwatched)?.prepare(ranking.graph())?, ranking, order })
    }

    /// Ranks one share of the queries.
    pub fn rank(&mut self, Share { index, of }: Share, watch: Watch) -> Result<Vec<NumberedRank>> {
        if index >= of {
            return Ok(Vec::new());
        }
        let total = self.order.len();
        let positions = &self.order[index * total / of..(index + 1) * total / of];
        let asked: Vec<(Triple, Side)> = positions.iter().map(|&position| self.ranking.asked()[position]).collect();
        let ranks = self.ranking.rank(&mut self.predictor, &asked, watch)?;
        let numbered = |(&position, Rank { score, rivals, better, tied, .. })| NumberedRank {
            position,
            score,
            rivals,
            better,
            tied,
        };
        Ok(positions.iter().zip(ranks).map(numbered).collect())
    }
}

/// Like [`evaluate_watched`](super::evaluate_watched), with the ranks of all shares, in any order, from `gather`.
/// That is called once the options have been found sound. A query that is missing or doubled is an error.
pub fn evaluate_shares(
    model: &Model,
    data: &Dataset,
    options: &EvalOptions,
    gather: impl FnOnce() -> Result<Vec<NumberedRank>>,
    watch: Watch,
) -> Result<Evaluation> {
    let ranking = Ranking::new(model, data, options)?;
    let mut gathered = gather()?;
    gathered.sort_unstable_by_key(|rank| rank.position);
    if !gathered.iter().map(|rank| rank.position).eq(0..ranking.asked().len()) {
        return Err(Error::Unsuitable("the shares do not cover each query once: give all the same options".into()));
    }
    let with_triple = |NumberedRank { position, score, rivals, better, tied }| {
        let (triple, side) = ranking.asked()[position];
        Rank { triple, side, score, rivals, better, tied }
    };
    let ranks: Vec<Rank> = gathered.into_iter().map(with_triple).collect();
    ranking.summarise(model.for_data(data, watch)?.prepare(ranking.graph())?, ranks, data, watch)
}
