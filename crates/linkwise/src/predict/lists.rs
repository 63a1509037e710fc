//! The best entities for each query, and what their scores are set against for a probability.

use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Query};

use super::{PredictOptions, Predictor, QUERIES_PER_SWEEP, Scope};
use crate::Result;
use crate::known::Answers;
use crate::leaders::{Leaders, best};
use crate::model::Question;
use crate::model::calibration::{Competition, LEADERS};
use crate::progress::{Watch, report};

/// The fewest answers that an undirected model scores again from both ends.
const SHORTLIST: usize = 100;
/// It scores this many for each that is wanted.
const RESCORED_PER_ANSWER: usize = 4;

/// Entities with their scores, best first.
pub(super) type List = Vec<(EntityId, f32)>;

/// One query's best answers.
#[derive(Default)]
pub(crate) struct Listed {
    pub answers: List,
    /// Its best new answers among all entities, if they were wanted.
    pub competition: Option<Competition>,
}

/// Which entities go on one list for each query.
pub(super) struct Selection<'a> {
    /// Sorted and distinct.
    pub candidates: &'a [EntityId],
    /// One for each query.
    pub left_out: &'a [Answers<'a>],
    pub k: usize,
}

pub(super) fn entities_of(list: &List) -> Vec<EntityId> {
    list.iter().map(|&(entity, _)| entity).collect()
}

impl Predictor {
    /// For each query, the answers that are not new.
    pub(super) fn old_answers<'a>(&self, scope: &'a Scope, queries: &[Query]) -> Vec<Answers<'a>> {
        let relations: Vec<_> = queries.iter().map(|query| query.kind.relation()).collect();
        let with_repeats = queries.iter().zip(self.repeats(&relations));
        with_repeats.map(|(&query, repeats)| scope.stated.find_with(query, repeats)).collect()
    }

    /// The same, sorted.
    pub(crate) fn not_new(&self, queries: &[Query]) -> Vec<Vec<EntityId>> {
        self.old_answers(&self.scope, queries).into_iter().map(Answers::to_vec).collect()
    }

    /// The lists that probabilities are fitted on.
    pub(crate) fn list_new_answers(&mut self, queries: &[Query], watch: Watch) -> Result<Vec<Listed>> {
        let k = if self.scope.model.is_undirected() { SHORTLIST / RESCORED_PER_ANSWER } else { LEADERS };
        self.list(queries, &PredictOptions { k, ..PredictOptions::default() }, true, watch)
    }

    /// `watch` counts queries or, in a sweep, entities.
    pub(super) fn list(
        &mut self,
        queries: &[Query],
        options: &PredictOptions,
        with_competition: bool,
        watch: Watch,
    ) -> Result<Vec<Listed>> {
        let scope = self.scope.clone();
        let candidates = self.known_among(options.candidates.as_deref());
        // An undirected model scores a shortlist again from the other end, where each entry is a query of its own.
        let is_rescored = scope.model.is_undirected();
        let listed = if is_rescored { options.k.saturating_mul(RESCORED_PER_ANSWER).max(SHORTLIST) } else { options.k };
        // A probability does not depend on which answers are asked for, so its rivals may need a list of their own.
        let is_narrowed = options.candidates.is_some() || options.include_known;
        let everyone = (with_competition && is_narrowed).then(|| self.known_among(None));
        let k = if with_competition && !is_narrowed { listed.max(LEADERS) } else { listed };
        let sweeps = self.sweeps();
        let unit_size = match (sweeps, is_rescored) {
            (true, _) => QUERIES_PER_SWEEP,
            (false, true) => self.queries_per_unit().div_ceil(listed),
            (false, false) => self.queries_per_unit(),
        };
        let mut all: Vec<Listed> = queries.iter().map(|_| Listed::default()).collect();
        for (number, positions) in self.working_order(queries).chunks(unit_size).enumerate() {
            let unit: Vec<Query> = positions.iter().map(|&position| queries[position]).collect();
            let old = self.old_answers(&scope, &unit);
            let nothing = vec![Answers::default(); unit.len()];
            let left_out = if options.include_known { &nothing } else { &old };
            let mut selections = vec![Selection { candidates: &candidates, left_out, k }];
            selections.extend(everyone.as_deref().map(|candidates| Selection {
                candidates,
                left_out: &old,
                k: LEADERS,
            }));
            let mut selected = if sweeps {
                selections.iter().map(|selection| self.sweep_best(&unit, selection, watch)).collect::<Result<_>>()?
            } else {
                report(watch, number * unit_size, queries.len())?;
                self.best_entities(&unit, &selections)?
            };
            let rivals = selected.last().filter(|_| with_competition).into_iter().flatten();
            for ((&position, &query), rivals) in positions.iter().zip(&unit).zip(rivals) {
                let leaders = rivals.iter().take(LEADERS).map(|&(_, score)| score).collect();
                all[position].competition = Some(Competition { leaders, stated: scope.stated.find(query).most() });
            }
            let mut lists = selected.swap_remove(0);
            lists.iter_mut().for_each(|list| list.truncate(listed));
            if is_rescored {
                lists = self.best_from_both_ends(&unit, &lists, options.k)?;
            }
            positions.iter().zip(lists).for_each(|(&position, list)| all[position].answers = list);
        }
        Ok(all)
    }

    /// Those of the given entities, or of all, that the model can score. They are sorted and distinct.
    fn known_among(&self, given: Option<&[EntityId]>) -> Vec<EntityId> {
        let all = || (0..self.graph().entities().len()).map(EntityId::from_index).collect();
        let mut candidates = given.map_or_else(all, <[_]>::to_vec);
        candidates.retain(|&entity| self.knows(entity));
        candidates.sort();
        candidates.dedup();
        candidates
    }

    /// For each selection, each query's list, as scored from its own end.
    fn best_entities(&mut self, queries: &[Query], selections: &[Selection]) -> Result<Vec<Vec<List>>> {
        let lists = Mutex::new(vec![vec![Vec::new(); queries.len()]; selections.len()]);
        self.rank(queries, &|index, scores| {
            for (number, Selection { candidates, left_out, k }) in selections.iter().enumerate() {
                let scored = candidates.iter().map(|&entity| (entity, scores[entity.index()]));
                let list = Leaders::of(*k, scored, |entity| !left_out[index].contains(entity));
                lists.lock().expect("no visitor panics")[number][index] = list;
            }
        })?;
        Ok(lists.into_inner().expect("no visitor panics"))
    }

    fn best_from_both_ends(&mut self, queries: &[Query], shortlists: &[List], k: usize) -> Result<Vec<List>> {
        let question = |(&query, list)| Question { query, candidates: entities_of(list) };
        let questions: Vec<_> = queries.iter().zip(shortlists).map(question).collect();
        let rescored = self.answer(&questions)?.into_iter().zip(questions);
        Ok(rescored.map(|(scores, question)| best(question.candidates.into_iter().zip(scores).collect(), k)).collect())
    }
}
