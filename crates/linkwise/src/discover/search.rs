//! Scoring a relation's pairs from both ends, and keeping the best.
//!
//! The end with more sources is asked first, and keeps its best answers. Those are then asked in turn. So the work is one
//! query for each source, however many pairs they make.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Kind, Query, RelationId, Side, Triple};
use rayon::prelude::*;

use super::limit_per_entity;
use super::sources::{Plan, Scope};
use crate::leaders::Leaders;
use crate::progress::{Watch, report};
use crate::{Predictor, Result, memory};

/// The most pairs of a relation that are held. If it has more, each source keeps only its share of them.
const MOST_PAIRS: usize = 1 << 22;
/// Probabilities are fitted on this many of a relation's best pairs for each of its held-out facts,
const POOLED_PER_HELD_OUT: f64 = 20.0;
/// within these limits.
const FEWEST_POOLED: usize = 100;
const MOST_POOLED: usize = 20_000;
/// Under a limit for each entity, the most pairs of all relations that wait for the list to be made.
const MOST_WAITING: usize = 1 << 24;

#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub triple: Triple,
    pub score: f32,
    /// How many of the relation's new pairs score higher.
    pub place: u32,
}

/// What a search keeps.
pub(super) struct Wanted {
    pub k: usize,
    pub per_entity: Option<usize>,
    /// Facts that are not to be listed, though the graph lacks them.
    pub left_out: HashSet<Triple>,
    /// About how many held-out facts each relation has within the scope.
    pub held_out: HashMap<RelationId, f64>,
}

/// One relation's best pairs, best first.
pub(super) struct Found {
    /// Those that probabilities are fitted on.
    pub pool: Vec<Pair>,
    /// Those that may be proposed.
    pub listed: Vec<Pair>,
    /// About how many of the held-out facts are of this relation.
    pub held_out: f64,
    is_symmetric: bool,
}

impl Found {
    /// Whether a pair stands for one of these facts.
    pub fn is_among(&self, triple: Triple, facts: &HashSet<Triple>) -> bool {
        facts.contains(&triple) || self.is_symmetric && facts.contains(&triple.mirror())
    }
}

/// Counts the queries of a search as they are answered.
struct Asker<'a, 'b, 'c> {
    predictor: &'a mut Predictor,
    watch: Watch<'b, 'c>,
    done: usize,
    total: usize,
}

impl Asker<'_, '_, '_> {
    /// What `read` makes of each query, given its position, the answers that are not new, and every entity's score.
    fn ask<T: Send + Default + Clone>(
        &mut self,
        queries: &[Query],
        read: impl Fn(usize, &[EntityId], &[f32]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let results = Mutex::new(vec![T::default(); queries.len()]);
        let unit_size = self.predictor.queries_per_unit();
        for (first, unit) in (0..).step_by(unit_size).zip(queries.chunks(unit_size)) {
            report(self.watch, self.done, self.total)?;
            let not_new = self.predictor.not_new(unit);
            self.predictor.rank(unit, &|index, scores| {
                let result = read(first + index, &not_new[index], scores);
                results.lock().expect("no visitor panics")[first + index] = result;
            })?;
            self.done += unit.len();
        }
        Ok(results.into_inner().expect("no visitor panics"))
    }

    /// The relation's new pairs, in no order.
    fn pairs(&mut self, plan: &Plan, relation: RelationId) -> Result<Vec<Pair>> {
        let forward = Kind::new(relation, Side::Tail);
        let has_more_heads = plan.sources(forward).len() >= plan.sources(forward.inverse()).len();
        let kind = if has_more_heads { forward } else { forward.inverse() };
        let answers = plan.sources(kind.inverse());
        let queries: Vec<Query> = plan.sources(kind).iter().map(|&source| Query { source, kind }).collect();
        if answers.is_empty() {
            self.done += queries.len();
            return Ok(Vec::new());
        }
        let kept = (MOST_PAIRS / queries.len()).clamp(1, answers.len());
        memory::check("holding a relation's pairs", (2 * size_of::<Pair>() * kept * queries.len()) as f64)?;
        let lists = self.ask(&queries, |_, not_new, scores| {
            let scored = answers.iter().map(|&answer| (answer, scores[answer.index()]));
            Leaders::of(kept, scored, |answer| not_new.binary_search(&answer).is_err())
        })?;
        let mut pairs = Vec::with_capacity(lists.iter().map(Vec::len).sum());
        for (query, list) in queries.iter().zip(lists) {
            pairs.extend(list.into_iter().map(|(answer, score)| Pair {
                triple: query.triple(answer),
                score,
                place: 0,
            }));
        }

        let from_other_end = |pair: &Pair| pair.triple.query(kind.inverse().toward());
        pairs.par_sort_unstable_by_key(|pair| from_other_end(pair).0.source);
        let groups: Vec<&[Pair]> = pairs.chunk_by(|a, b| from_other_end(a).0 == from_other_end(b).0).collect();
        let queries: Vec<Query> = groups.iter().map(|group| from_other_end(&group[0]).0).collect();
        self.done += answers.len() - queries.len();
        let other_scores: Vec<Vec<f32>> = self.ask(&queries, |position, _, scores| {
            groups[position].iter().map(|pair| scores[from_other_end(pair).1.index()]).collect()
        })?;
        for (pair, other) in pairs.iter_mut().zip(other_scores.into_iter().flatten()) {
            pair.score = pair.score / 2.0 + other / 2.0;
        }
        Ok(pairs)
    }
}

fn best_first(a: &Pair, b: &Pair) -> std::cmp::Ordering {
    b.score.total_cmp(&a.score).then(a.triple.cmp(&b.triple))
}

/// Which of a relation's sorted pairs the list may need. It is one of this many `relations`.
fn candidates_for_list(mut pairs: Vec<Pair>, wanted: &Wanted, relations: usize) -> Vec<Pair> {
    let mut needed = wanted.k;
    if wanted.per_entity.is_some() && relations == 1 {
        limit_per_entity(&mut pairs, wanted.per_entity, |pair| pair.triple);
    } else if wanted.per_entity.is_some() {
        // Other relations may use up an entity's rows, but each row of the list can block only two that fit together.
        pairs.truncate(MOST_WAITING / relations);
        let mut fitting: Vec<(usize, Triple)> = pairs.iter().map(|pair| pair.triple).enumerate().collect();
        limit_per_entity(&mut fitting, wanted.per_entity, |&(_, triple)| triple);
        needed = fitting.get(wanted.k.saturating_mul(3)).map_or(pairs.len(), |&(position, _)| position);
    }
    pairs[..needed.min(pairs.len())].to_vec()
}

/// With `is_listed_once`, a pair is kept only the way round that scores higher.
fn keep_best(mut pairs: Vec<Pair>, mut found: Found, is_listed_once: bool, wanted: &Wanted, relations: usize) -> Found {
    if is_listed_once {
        let ends = |pair: &Pair| pair.triple.min(pair.triple.mirror());
        pairs.par_sort_unstable_by(|a, b| ends(a).cmp(&ends(b)).then(best_first(a, b)));
        pairs.dedup_by_key(|pair| ends(pair));
    }
    let pooled = ((POOLED_PER_HELD_OUT * found.held_out) as usize).clamp(FEWEST_POOLED, MOST_POOLED);
    let needed = pooled.max(wanted.k.saturating_add(wanted.left_out.len()));
    if wanted.per_entity.is_none() && needed < pairs.len() {
        pairs.select_nth_unstable_by(needed, best_first);
        pairs.truncate(needed);
    }
    pairs.par_sort_unstable_by(best_first);
    for at in 1..pairs.len() {
        pairs[at].place = if pairs[at].score == pairs[at - 1].score { pairs[at - 1].place } else { at as u32 };
    }
    found.pool = pairs[..pooled.min(pairs.len())].to_vec();
    let is_left_out = |triple| wanted.left_out.contains(&triple);
    pairs.retain(|pair| !(is_left_out(pair.triple) || is_listed_once && is_left_out(pair.triple.mirror())));
    found.listed = candidates_for_list(pairs, wanted, relations);
    found
}

/// A result for each of the scope's relations.
pub(super) fn search(
    predictor: &mut Predictor,
    plan: &Plan,
    scope: &Scope,
    wanted: &Wanted,
    watch: Watch,
) -> Result<Vec<Found>> {
    let undirected = scope.relations.iter().filter(|&&relation| scope.symmetric.is_undirected(relation));
    undirected.for_each(|&relation| predictor.set_undirected(relation));
    let repeats = predictor.repeats(&scope.relations);
    let mut asker = Asker { predictor, watch, done: 0, total: plan.queries() };
    let mut all = Vec::new();
    for (&relation, repeats) in scope.relations.iter().zip(repeats) {
        let is_symmetric = scope.symmetric.contains(relation);
        let held_out = wanted.held_out.get(&relation).copied().unwrap_or(0.0);
        let found = Found { pool: Vec::new(), listed: Vec::new(), held_out, is_symmetric };
        // A relation that never has both ways round can have only one of them.
        let is_listed_once = is_symmetric || repeats.mirrors;
        all.push(keep_best(asker.pairs(plan, relation)?, found, is_listed_once, wanted, scope.relations.len()));
    }
    Ok(all)
}
