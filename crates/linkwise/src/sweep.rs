//! Ranks and best answers on a graph too large for a table of vectors. The entities pass by in blocks, and each query
//! keeps only its counts or its best few.

use std::ops::ControlFlow;
use std::sync::{Mutex, OnceLock};

use linkwise_graph::{EntityId, Query};

use crate::known::{Answers, Known};
use crate::model::VisitBlock;
use crate::model::vectors::ENCODED_TOGETHER;
use crate::predict::best;
use crate::rank::{Watch, compare, report};
use crate::{Predictor, Result, all_finite};

/// The most queries that share one pass over the entities.
pub(crate) const QUERIES_PER_SWEEP: usize = 1 << 14;

/// An answer's score, and how many rivals it has, how many beat it, and how many equal it.
pub(crate) type Tally = (f32, [u32; 3]);

fn unlocked<T>(slots: Vec<Mutex<T>>) -> Vec<T> {
    slots.into_iter().map(|slot| slot.into_inner().expect("no visitor panics")).collect()
}

impl Predictor {
    /// Whether its scores are cheapest a block of entities at a time.
    pub(crate) fn sweeps(&mut self) -> bool {
        self.scorer.sweeper().is_some()
    }

    /// Visits each query with each block of `entities`, one block after another.
    fn sweep(&mut self, queries: &[Query], entities: &[EntityId], watch: Watch, visit: VisitBlock) -> Result<()> {
        self.check_queries(queries)?;
        let (sweeper, failed) = (self.scorer.sweeper().expect("the caller has asked"), OnceLock::new());
        let prepared = sweeper.prepare(queries);
        for (number, block) in entities.chunks(ENCODED_TOGETHER).enumerate().take_while(|_| failed.get().is_none()) {
            report(watch, number * ENCODED_TOGETHER, entities.len())?;
            sweeper.sweep(&prepared, block, &|index, block, scores| {
                if all_finite(scores) { visit(index, block, scores) } else { _ = failed.set(index) }
            });
        }
        failed.get().map_or(Ok(()), |&index| Err(self.not_finite(queries[index])))
    }

    /// The `k` best of the `candidates`, which are sorted and distinct, for each query, less those `left_out` of it.
    pub(crate) fn sweep_best(
        &mut self,
        queries: &[Query],
        candidates: &[EntityId],
        left_out: &[Answers],
        k: usize,
    ) -> Result<Vec<Vec<(EntityId, f32)>>> {
        let mut all = Vec::new();
        for (queries, left_out) in queries.chunks(QUERIES_PER_SWEEP).zip(left_out.chunks(QUERIES_PER_SWEEP)) {
            // Each query's best so far, and a score that `k` of them reach.
            let lists: Vec<_> = queries.iter().map(|_| Mutex::new((Vec::new(), f32::NEG_INFINITY))).collect();
            self.sweep(queries, candidates, &mut |_, _| ControlFlow::Continue(()), &|index, block, scores| {
                let known = left_out[index];
                let (list, least) = &mut *lists[index].lock().expect("no visitor panics");
                let scored = block.iter().copied().zip(scores.iter().copied());
                list.extend(scored.filter(|&(entity, score)| score >= *least && !known.contains(entity)));
                if list.len() / 2 > k {
                    *list = best(std::mem::take(list), k);
                    *least = list.last().map_or(f32::INFINITY, |entry| entry.1);
                }
            })?;
            all.extend(unlocked(lists).into_iter().map(|(list, _)| best(list, k)));
        }
        Ok(all)
    }

    /// How each query's answer fares among the `candidates`, which are sorted and distinct, less the known answers.
    pub(crate) fn sweep_tallies(
        &mut self,
        asked: &[(Query, EntityId)],
        candidates: &[EntityId],
        known: &Known,
        watch: Watch,
    ) -> Result<Vec<Tally>> {
        let (queries, mut answers): (Vec<_>, Vec<_>) = asked.iter().copied().unzip();
        answers.sort_unstable();
        answers.dedup();
        let tallies: Vec<Mutex<Tally>> = asked.iter().map(|_| Mutex::default()).collect();
        let tally = |index: usize| tallies[index].lock().expect("no visitor panics");
        // The answers go first, through the very arithmetic of their rivals, so that equal vectors tie.
        self.sweep(&queries, &answers, &mut |_, _| ControlFlow::Continue(()), &|index, block, scores| {
            if let Ok(at) = block.binary_search(&asked[index].1) {
                tally(index).0 = scores[at];
            }
        })?;
        self.sweep(&queries, candidates, watch, &|index, block, scores| {
            let (score, counts) = &mut *tally(index);
            let left_out = known.find(queries[index]).positions(block).into_iter().map(|at| scores[at as usize]);
            let (all, left_out) = (compare(scores.iter().copied(), *score), compare(left_out, *score));
            *counts = std::array::from_fn(|part| counts[part] + all[part] - left_out[part]);
        })?;
        Ok(unlocked(tallies))
    }
}
