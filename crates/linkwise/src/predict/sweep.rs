//! Ranks and best answers on a graph too large for a table of vectors. The entities pass by in blocks, and each query
//! keeps only its counts or its best few.

use std::sync::{Mutex, OnceLock};

use linkwise_graph::{EntityId, Query};

use super::lists::{List, Selection};
use super::{Predictor, Tally, compare};
use crate::known::Known;
use crate::leaders::Leaders;
use crate::model::VisitBlock;
use crate::model::vectors::ENCODED_TOGETHER;
use crate::progress::{Watch, report};
use crate::{Result, all_finite};

/// The most queries that share one pass over the entities.
pub(crate) const QUERIES_PER_SWEEP: usize = 1 << 14;

/// An answer's score, and how it compares with its rivals'.
#[derive(Default)]
pub(crate) struct ScoredTally {
    pub score: f32,
    pub tally: Tally,
}

fn unlocked<T>(slots: Vec<Mutex<T>>) -> Vec<T> {
    slots.into_iter().map(|slot| slot.into_inner().expect("no visitor panics")).collect()
}

impl Predictor {
    /// Whether its scores are cheapest a block of entities at a time.
    pub(crate) fn sweeps(&mut self) -> bool {
        self.scorer.sweeper().is_some()
    }

    /// Visits each query with each block of `entities`, one block after another. `watch` counts entities.
    fn sweep(&mut self, queries: &[Query], entities: &[EntityId], watch: Watch, visit: VisitBlock) -> Result<()> {
        self.scope.check_queries(queries)?;
        let sweeper = self.scorer.sweeper().expect("the caller has asked");
        let prepared = sweeper.prepare(queries);
        let failed = OnceLock::new();
        for (number, block) in entities.chunks(ENCODED_TOGETHER).enumerate().take_while(|_| failed.get().is_none()) {
            report(watch, number * ENCODED_TOGETHER, entities.len())?;
            sweeper.sweep(&prepared, block, &|index, block, scores| {
                if all_finite(scores) { visit(index, block, scores) } else { _ = failed.set(index) }
            });
        }
        failed.get().map_or(Ok(()), |&index| Err(self.scope.not_finite(queries[index])))
    }

    /// Each query's list.
    pub(super) fn sweep_best(&mut self, queries: &[Query], selection: &Selection, watch: Watch) -> Result<Vec<List>> {
        let leaders: Vec<_> = queries.iter().map(|_| Mutex::new(Leaders::new(selection.k))).collect();
        self.sweep(queries, selection.candidates, watch, &|index, block, scores| {
            let scored = block.iter().copied().zip(scores.iter().copied());
            let is_allowed = |entity| !selection.left_out[index].contains(entity);
            leaders[index].lock().expect("no visitor panics").extend(scored, is_allowed);
        })?;
        Ok(unlocked(leaders).into_iter().map(Leaders::finish).collect())
    }

    /// How each query's answer fares among the `candidates`, which are sorted and distinct, less the known answers.
    pub(crate) fn sweep_tallies(
        &mut self,
        asked: &[(Query, EntityId)],
        candidates: &[EntityId],
        known: &Known,
        watch: Watch,
    ) -> Result<Vec<ScoredTally>> {
        let (queries, answers): (Vec<_>, Vec<_>) = asked.iter().copied().unzip();
        let mut distinct_answers = answers.clone();
        distinct_answers.sort_unstable();
        distinct_answers.dedup();
        let results: Vec<Mutex<ScoredTally>> = asked.iter().map(|_| Mutex::default()).collect();
        let result = |index: usize| results[index].lock().expect("no visitor panics");
        // The answers go first, through the very arithmetic of their rivals, so that equal vectors tie.
        self.sweep(&queries, &distinct_answers, &mut |_, _| watch(0, candidates.len()), &|index, block, scores| {
            if let Ok(at) = block.binary_search(&answers[index]) {
                result(index).score = scores[at];
            }
        })?;
        self.sweep(&queries, candidates, watch, &|index, block, scores| {
            let ScoredTally { score, tally } = &mut *result(index);
            let left_out = known.find(queries[index]).positions(block).into_iter().map(|at| scores[at as usize]);
            *tally = *tally + compare(scores.iter().copied(), *score) - compare(left_out, *score);
        })?;
        Ok(unlocked(results))
    }
}
