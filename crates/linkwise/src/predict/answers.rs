//! The best answers to a query, and what a reader should know about each.

use linkwise_graph::{EntityId, Query, RelationId, Side, Triple};
use rayon::prelude::*;

use super::Predictor;
use super::lists::{List, entities_of};
use super::reach::are_within;
use crate::Result;
use crate::known::Repeats;
use crate::leaders::best;
use crate::progress::{Watch, unwatched};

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
    /// Of the answers that get this probability, to questions that have a held-out answer, this share are held-out
    /// facts. None if the model was trained without validation, or the answer is a relation or is not new.
    pub probability: Option<f32>,
    /// Whether the graph states the fact already.
    pub known: bool,
    /// What else a reader should know about it.
    pub mark: Option<Mark>,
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
        self.scope.check_predicts_entities()?;
        self.scope.check_queries(queries)?;
        let has_probabilities = queries.iter().any(|&query| self.has_probabilities(query));
        let listed = self.list(queries, options, has_probabilities, watch)?;
        let (lists, competitions): (Vec<_>, Vec<_>) =
            listed.into_iter().map(|one| (one.answers, one.competition)).unzip();
        let mut answers = self.marked(queries, &lists);
        let old_answers = self.old_answers(&self.scope, queries);
        for (((&query, answers), competition), old) in
            queries.iter().zip(&mut answers).zip(competitions).zip(old_answers)
        {
            let fit = self.calibration(query).zip(competition.as_ref());
            let Some(probability) = fit.and_then(|(fit, competition)| fit.against(competition)) else { continue };
            // Only a new answer can be a held-out fact.
            for answer in answers.iter_mut().filter(|answer| !old.contains(answer.triple.query(query.kind.toward()).1))
            {
                answer.probability = Some(probability(answer.score));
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
    pub(crate) fn repeats(&self, relations: &[RelationId]) -> Vec<Repeats> {
        let mut all = self.scope.repeats.of(self.graph(), relations);
        for (repeats, relation) in all.iter_mut().zip(relations) {
            repeats.mirrors |= self.undirected.contains(relation);
        }
        all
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
            Answer { triple, score, probability: None, known, mark }
        };
        let answers = |((query, list), reached): ((&Query, &List), Vec<bool>)| {
            let entries = list.iter().zip(reached);
            entries.map(|(&(entity, score), is_reached)| answer(query.triple(entity), score, is_reached)).collect()
        };
        queries.iter().zip(lists).zip(reached).map(answers).collect()
    }
}
