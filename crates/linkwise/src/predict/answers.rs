//! The best answers to a query, and what a reader should know about each.

use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Query, RelationId, Side, Triple};
use rayon::prelude::*;

use super::reach::are_within;
use super::{Predictor, QUERIES_PER_SWEEP};
use crate::Result;
use crate::known::{Answers, Repeats};
use crate::model::Question;
use crate::progress::{Watch, report, unwatched};

/// The fewest answers that an undirected model scores again from both ends.
const SHORTLIST: usize = 100;

/// Which answers to give.
///
/// Fields may be added, so end a literal with `..PredictOptions::default()`.
#[derive(Clone, Debug)]
pub struct PredictOptions {
    /// How many per query.
    pub k: usize,
    /// Whether answers that are not new may be among them: facts that the graph states, their mirrors where the
    /// relation is stored one way only, and the asked entity where the relation has no loops.
    pub include_known: bool,
    /// The only entities that may be answers.
    pub candidates: Option<Vec<EntityId>>,
}

impl Default for PredictOptions {
    fn default() -> Self {
        Self { k: 10, include_known: false, candidates: None }
    }
}

/// Why an answer that the graph does not state may be worth less than its rank says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// It is the asked entity itself.
    Itself,
    /// The graph states the fact the other way round.
    Mirror,
    /// The model follows paths, and has none from the asked entity to this one.
    NoPath,
}

impl Mark {
    /// The word for it in a table of answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::Itself => "self",
            Self::Mirror => "mirror",
            Self::NoPath => "no path",
        }
    }
}

/// A predicted fact.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The fact, as a file would store it.
    pub triple: Triple,
    /// Higher is better. It is not a probability.
    pub score: f32,
    /// Whether the graph states the fact already.
    pub known: bool,
    /// What else a reader should know about it.
    pub mark: Option<Mark>,
}

/// Entities with their scores, best first.
type List = Vec<(EntityId, f32)>;

/// The `k` best, best first. Equal scores stand in order of their keys.
pub(crate) fn best<K: Ord>(mut scored: Vec<(K, f32)>, k: usize) -> Vec<(K, f32)> {
    let order = |a: &(K, f32), b: &(K, f32)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));
    if k < scored.len() {
        scored.select_nth_unstable_by(k, order);
        scored.truncate(k);
        scored.shrink_to_fit();
    }
    scored.sort_unstable_by(order);
    scored
}

fn entities_of(list: &List) -> Vec<EntityId> {
    list.iter().map(|&(entity, _)| entity).collect()
}

impl Predictor {
    /// Says that a relation has no direction, so that the mirror of a stated fact is never a new answer.
    pub fn set_undirected(&mut self, relation: RelationId) {
        self.undirected.insert(relation);
    }

    /// The best answers to each query, best first, among the entities that the model knows.
    pub fn predict(&mut self, queries: &[Query], options: &PredictOptions) -> Result<Vec<Vec<Answer>>> {
        self.predict_watched(queries, options, &mut unwatched)
    }

    /// Like [`predict`](Self::predict), reporting how many queries are done or, in a sweep, how many entities.
    pub(crate) fn predict_watched(
        &mut self,
        queries: &[Query],
        options: &PredictOptions,
        watch: Watch,
    ) -> Result<Vec<Vec<Answer>>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let scope = self.scope.clone();
        scope.check_predicts_entities()?;
        scope.check_queries(queries)?;
        let candidates = self.known_candidates(options);
        let left_out: Vec<Answers> = if options.include_known {
            vec![Answers::default(); queries.len()]
        } else {
            let relations: Vec<_> = queries.iter().map(|query| query.kind.relation()).collect();
            let with_repeats = queries.iter().zip(self.repeats(&relations));
            with_repeats.map(|(&query, repeats)| scope.stated.find_with(query, repeats)).collect()
        };
        // An undirected model scores a shortlist again from the other end, where each entry is a query of its own.
        let is_rescored = scope.model.is_undirected();
        let listed = if is_rescored { options.k.saturating_mul(4).max(SHORTLIST) } else { options.k };
        let sweeps = self.sweeps();
        let unit_size = if sweeps {
            QUERIES_PER_SWEEP
        } else if is_rescored {
            self.queries_per_unit().div_ceil(listed)
        } else {
            self.queries_per_unit()
        };
        let mut answers = vec![Vec::new(); queries.len()];
        for (number, positions) in self.working_order(queries).chunks(unit_size).enumerate() {
            let unit: Vec<Query> = positions.iter().map(|&position| queries[position]).collect();
            let left_out: Vec<Answers> = positions.iter().map(|&position| left_out[position]).collect();
            let mut lists = if sweeps {
                self.sweep_best(&unit, &candidates, &left_out, listed, watch)?
            } else {
                report(watch, number * unit_size, queries.len())?;
                self.best_entities(&unit, &candidates, &left_out, listed)?
            };
            if is_rescored {
                lists = self.best_from_both_ends(&unit, &lists, options.k)?;
            }
            for (&position, marked) in positions.iter().zip(self.marked(&unit, &lists)) {
                answers[position] = marked;
            }
        }
        Ok(answers)
    }

    /// The relations most likely to lead from `head` to `tail`, best first.
    pub fn predict_relation(
        &mut self,
        head: EntityId,
        tail: EntityId,
        options: &PredictOptions,
    ) -> Result<Vec<Answer>> {
        self.predict_relation_watched(head, tail, options, &mut unwatched)
    }

    /// Like [`predict_relation`](Self::predict_relation), reporting how many relations are done.
    pub(crate) fn predict_relation_watched(
        &mut self,
        head: EntityId,
        tail: EntityId,
        options: &PredictOptions,
        watch: Watch,
    ) -> Result<Vec<Answer>> {
        let relations = self.graph().relations().iter().map(|(relation, _)| relation);
        let mut triples: Vec<Triple> = relations.map(|relation| Triple { head, relation, tail }).collect();
        triples.retain(|triple| self.can_answer(triple.relation));
        if !options.include_known {
            let stated = &self.scope.stated;
            triples.retain(|&triple| !stated.contains(triple));
            let may_repeat = |triple: &mut Triple| head == tail || stated.contains(triple.mirror());
            let in_doubt: Vec<Triple> = triples.extract_if(.., may_repeat).collect();
            let relations: Vec<_> = in_doubt.iter().map(|triple| triple.relation).collect();
            let is_new = |(triple, repeats): &(Triple, Repeats)| {
                !stated.find_with(triple.query(Side::Tail).0, *repeats).contains(tail)
            };
            triples.extend(in_doubt.into_iter().zip(self.repeats(&relations)).filter(is_new).map(|(triple, _)| triple));
        }
        let scores = self.score_watched(&triples, Side::Tail, watch)?;
        let best = best(triples.into_iter().zip(scores).collect(), options.k);
        let (queries, lists): (Vec<Query>, Vec<List>) =
            best.into_iter().map(|(triple, score)| (triple.query(Side::Tail).0, vec![(tail, score)])).unzip();
        Ok(self.marked(&queries, &lists).concat())
    }

    /// For each relation, the answers that are not new although the graph does not state them.
    fn repeats(&self, relations: &[RelationId]) -> Vec<Repeats> {
        let mut all = self.scope.repeats.of(self.graph(), relations);
        for (repeats, relation) in all.iter_mut().zip(relations) {
            repeats.mirrors |= self.undirected.contains(relation);
        }
        all
    }

    /// The entities that may be answers and that the model can score, sorted and distinct.
    fn known_candidates(&self, options: &PredictOptions) -> Vec<EntityId> {
        let all = || (0..self.graph().entities().len()).map(EntityId::from_index).collect();
        let mut candidates = options.candidates.clone().unwrap_or_else(all);
        candidates.retain(|&entity| self.knows(entity));
        candidates.sort();
        candidates.dedup();
        candidates
    }

    /// The `k` best candidates for each query, less those `left_out` of it, as scored from its own end.
    fn best_entities(
        &mut self,
        queries: &[Query],
        candidates: &[EntityId],
        left_out: &[Answers],
        k: usize,
    ) -> Result<Vec<List>> {
        let lists = Mutex::new(vec![Vec::new(); queries.len()]);
        self.rank(queries, &|index, scores| {
            let left_out = left_out[index].to_vec();
            let allowed = candidates.iter().filter(|entity| left_out.binary_search(entity).is_err());
            let list = best(allowed.map(|&entity| (entity, scores[entity.index()])).collect(), k);
            lists.lock().expect("no visitor panics")[index] = list;
        })?;
        Ok(lists.into_inner().expect("no visitor panics"))
    }

    fn best_from_both_ends(&mut self, queries: &[Query], shortlists: &[List], k: usize) -> Result<Vec<List>> {
        let question = |(&query, list)| Question { query, candidates: entities_of(list) };
        let questions: Vec<_> = queries.iter().zip(shortlists).map(question).collect();
        let rescored = self.answer(&questions)?.into_iter().zip(questions);
        Ok(rescored.map(|(scores, question)| best(question.candidates.into_iter().zip(scores).collect(), k)).collect())
    }

    /// For each listed entity, whether the model has a path to it or needs none.
    fn are_reached(&mut self, queries: &[Query], lists: &[List]) -> Vec<Vec<bool>> {
        if let Some(unreached) = self.scorer.unreached_scores(queries) {
            let differ = |(list, unreached): (&List, f32)| list.iter().map(|&(_, score)| score != unreached).collect();
            return lists.iter().zip(unreached).map(differ).collect();
        }
        let Some(hops) = self.scope.model.abilities().longest_path else {
            return lists.iter().map(|list| vec![true; list.len()]).collect();
        };
        let graph = &self.scope.followed;
        queries
            .par_iter()
            .zip(lists)
            .map(|(query, list)| are_within(graph, query.source, &entities_of(list), hops))
            .collect()
    }

    fn marked(&mut self, queries: &[Query], lists: &[List]) -> Vec<Vec<Answer>> {
        let reached = self.are_reached(queries, lists);
        let answer = |triple: Triple, score: f32, is_reached: bool| {
            let known = self.scope.stated.contains(triple);
            let mark = match triple {
                _ if known => None,
                Triple { head, tail, .. } if head == tail => Some(Mark::Itself),
                _ if self.scope.stated.contains(triple.mirror()) => Some(Mark::Mirror),
                _ => (!is_reached).then_some(Mark::NoPath),
            };
            Answer { triple, score, known, mark }
        };
        let answers = |((query, list), reached): ((&Query, &List), Vec<bool>)| {
            let entries = list.iter().zip(reached);
            entries.map(|(&(entity, score), is_reached)| answer(query.triple(entity), score, is_reached)).collect()
        };
        queries.iter().zip(lists).zip(reached).map(answers).collect()
    }
}
