//! The best answers to queries, as values or as the rows of a table.

use std::collections::BTreeMap;

use linkwise_graph::{Cell, EntityId, Query, Side, Triple};

use super::queries::OpenTriple;
use super::{CheckedQuery, NamedQuery, Purpose, Session};
use crate::explain::Path;
use crate::model::Contribution;
use crate::named::{RowSink, chosen_by};
use crate::progress::{Watch, report, unwatched};
use crate::{Answer, Error, Mark, PredictOptions, Predictor, Result};

/// The most queries that are held at a time.
const MOST_QUERIES_HELD: usize = 4096;
/// The most answers that are held at a time.
const MOST_ANSWERS_HELD: usize = 1 << 20;

/// Which answers a [`Session`] gives, and what comes with them.
///
/// Fields may be added, so end a literal with `..AnswerOptions::default()`.
#[derive(Clone, Debug)]
pub struct AnswerOptions {
    /// How many per query.
    pub k: usize,
    /// Whether answers that are [not new](PredictOptions::include_known) may be among them.
    pub include_known: bool,
    /// The only entities that may be answers, as [`Session::candidates`] finds them. Without them, where the data has
    /// separate sets of ids, answers come from the sets that the relation has at that end.
    pub candidates: Option<Vec<EntityId>>,
    /// Whether each answer comes with the path that raises its score most.
    pub explain: bool,
    /// Whether a table of answers has the descriptions of each head and tail.
    pub descriptions: bool,
}

impl Default for AnswerOptions {
    fn default() -> Self {
        let PredictOptions { k, include_known, candidates } = PredictOptions::default();
        Self { k, include_known, candidates, explain: false, descriptions: false }
    }
}

impl AnswerOptions {
    fn among(&self, candidates: Option<&[EntityId]>) -> PredictOptions {
        PredictOptions { k: self.k, include_known: self.include_known, candidates: candidates.map(<[_]>::to_vec) }
    }
}

/// The part of the data that states a fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KnownFrom {
    /// The graph, which the model sees.
    Graph,
    /// The validation triples.
    Valid,
    /// The test triples.
    Test,
}

impl KnownFrom {
    /// The word for it in a table of answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::Graph => "graph",
            Self::Valid => "valid",
            Self::Test => "test",
        }
    }
}

/// A predicted fact. [`Session::names`] has the names that go with its ids.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction<'a> {
    /// Its place among its query's answers, from 1.
    pub rank: usize,
    /// The head's id, as in the file.
    pub head: &'a str,
    /// The relation's id, as in the file.
    pub relation: &'a str,
    /// The tail's id, as in the file.
    pub tail: &'a str,
    /// The fact, in the numbers of the answering graph.
    pub triple: Triple,
    /// Higher is better. It is not a probability.
    pub score: f32,
    /// The [chance](Answer::probability) that it is a held-out fact, where that is known.
    pub probability: Option<f32>,
    /// Where the data states it already, if it does.
    pub known: Option<KnownFrom>,
    /// What else a reader should know about it.
    pub mark: Option<Mark>,
    /// The path that raises its score most, if that was asked for and any path does.
    pub path: Option<Path>,
    /// In place of a path, the member of a blend that chose the answer, if that is not the one that follows paths.
    pub chosen_by: Option<Contribution>,
}

impl Session {
    /// The best answers to a query, best first.
    pub fn predict(&self, query: NamedQuery, options: &AnswerOptions) -> Result<Vec<Prediction<'_>>> {
        Ok(self.predict_many([query], options, &mut unwatched)?.remove(0))
    }

    /// The best answers to each query. This is faster than one at a time. All are checked before any is answered.
    pub fn predict_many(
        &self,
        queries: impl IntoIterator<Item = NamedQuery>,
        options: &AnswerOptions,
        watch: Watch,
    ) -> Result<Vec<Vec<Prediction<'_>>>> {
        let queries = queries.into_iter().map(|query| self.check(query, options)).collect::<Result<Vec<_>>>()?;
        let mut lists = vec![Vec::new(); queries.len()];
        self.for_each_prediction(&queries, options, watch, |position, prediction| {
            lists[position].push(prediction);
            Ok::<_, Error>(())
        })?;
        Ok(lists)
    }

    /// The columns of [`write_predictions`](Self::write_predictions), for queries that have a line or that have none.
    pub fn prediction_columns(&self, options: &AnswerOptions, with_line: bool) -> Vec<&'static str> {
        let mut columns = Vec::from_iter(with_line.then_some("line"));
        columns.extend(["rank", "head", "relation", "tail", "score", "known"]);
        columns.extend(self.names().name_columns());
        columns.extend(options.explain.then_some("path"));
        columns.extend(["mark", "probability"]);
        columns.extend(["head_description", "tail_description"].into_iter().filter(|_| options.descriptions));
        columns
    }

    /// Writes a row for each answer to each query, in bounded memory however many queries there are.
    pub fn write_predictions<S: RowSink>(
        &self,
        queries: impl IntoIterator<Item = Result<CheckedQuery>>,
        options: &AnswerOptions,
        rows: &mut S,
        watch: Watch,
    ) -> Result<(), S::Error> {
        let answers_per_query = options.k.min(self.scope.graph().entities().len()).max(1);
        let batch_size = (MOST_ANSWERS_HELD / answers_per_query).clamp(1, MOST_QUERIES_HELD);
        let mut queries = queries.into_iter().fuse();
        loop {
            let batch = queries.by_ref().take(batch_size).collect::<Result<Vec<_>>>()?;
            if batch.is_empty() {
                return Ok(());
            }
            self.for_each_prediction(&batch, options, watch, |position, prediction| {
                self.write_row(batch[position].named.line, &prediction, options, rows)
            })?;
        }
    }

    fn write_row<S: RowSink>(
        &self,
        line: Option<u64>,
        prediction: &Prediction,
        options: &AnswerOptions,
        rows: &mut S,
    ) -> Result<(), S::Error> {
        let path = prediction.path.as_ref().map(|path| self.names().path_line(path));
        let path = path.or(prediction.chosen_by.map(chosen_by));
        let own = [
            Cell::Integer(prediction.rank as u64),
            Cell::Text(prediction.head),
            Cell::Text(prediction.relation),
            Cell::Text(prediction.tail),
            Cell::Single(prediction.score),
            prediction.known.map(KnownFrom::name).into(),
        ];
        let cells = line.map(Cell::Integer).into_iter().chain(own).chain(self.names().name_cells(prediction.triple));
        let cells = cells.chain(options.explain.then(|| path.as_deref().into()));
        let probability = prediction.probability.map_or(Cell::Empty, Cell::Single);
        let ends = [prediction.triple.head, prediction.triple.tail].into_iter().filter(|_| options.descriptions);
        let descriptions = ends.map(|entity| self.names().description(entity).into());
        rows.row(cells.chain([prediction.mark.map(Mark::name).into(), probability]).chain(descriptions))
    }

    /// Visits each answer, in order, with its query's position. Paths are slow to find, so an answer is passed on as
    /// soon as it has its own.
    fn for_each_prediction<'a, E: From<Error>>(
        &'a self,
        queries: &[CheckedQuery],
        options: &AnswerOptions,
        watch: Watch,
        mut visit: impl FnMut(usize, Prediction<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut predictor = self.pool.lend(if options.explain { Purpose::Explaining } else { Purpose::Scoring })?;
        let lists = self.best_answers(&mut predictor, queries, options, watch)?;
        let total = lists.iter().map(Vec::len).sum();
        let mut explained = 0;
        for (position, answers) in lists.into_iter().enumerate() {
            let side = match queries[position].open {
                OpenTriple::End(query) => query.kind.toward(),
                OpenTriple::Relation { .. } => Side::Tail,
            };
            for (rank, answer) in (1..).zip(answers) {
                let mut prediction = self.prediction(rank, answer);
                if options.explain {
                    let mut watch_answers = |_, _| watch(explained, total);
                    let explanation = predictor.explain_watched(answer.triple, side, 1, &mut watch_answers)?;
                    prediction.chosen_by = explanation.chosen_without_paths();
                    prediction.path = explanation.paths.into_iter().next().filter(|_| prediction.chosen_by.is_none());
                    explained += 1;
                }
                visit(position, prediction)?;
            }
        }
        Ok(())
    }

    fn prediction(&self, rank: usize, Answer { triple, score, probability, known, mark }: Answer) -> Prediction<'_> {
        let [head, relation, tail] = self.names().ids(triple);
        let known = if known { Some(KnownFrom::Graph) } else { self.held_out.get(&triple).copied() };
        Prediction { rank, head, relation, tail, triple, score, probability, known, mark, path: None, chosen_by: None }
    }

    fn best_answers(
        &self,
        predictor: &mut Predictor,
        queries: &[CheckedQuery],
        options: &AnswerOptions,
        watch: Watch,
    ) -> Result<Vec<Vec<Answer>>> {
        let mut lists = vec![Vec::new(); queries.len()];
        let mut done = 0;
        // Queries for an end are answered together if they have the same candidates.
        let mut by_candidates = BTreeMap::<Option<usize>, Vec<(usize, Query)>>::new();
        for (position, query) in queries.iter().enumerate() {
            match query.open {
                OpenTriple::End(query) => {
                    let list = self.candidate_lists.list_for(query.kind).filter(|_| options.candidates.is_none());
                    by_candidates.entry(list).or_default().push((position, query));
                }
                OpenTriple::Relation { head, tail } => {
                    report(watch, done, queries.len())?;
                    let mut watch_queries = |_, _| watch(done, queries.len());
                    lists[position] =
                        predictor.predict_relation_watched(head, tail, &options.among(None), &mut watch_queries)?;
                    done += 1;
                }
            }
        }
        for (list, group) in by_candidates {
            let in_sets = list.map(|number| self.candidate_lists.list(number, self.names()));
            let options = options.among(in_sets.or(options.candidates.as_deref()));
            let (positions, group): (Vec<usize>, Vec<Query>) = group.into_iter().unzip();
            // A sweep counts entities, so the group's part is scaled to its queries.
            let mut watch_group =
                |part: usize, whole: usize| watch(done + group.len() * part / whole.max(1), queries.len());
            for (position, answers) in
                positions.into_iter().zip(predictor.predict_watched(&group, &options, &mut watch_group)?)
            {
                lists[position] = answers;
            }
            done += group.len();
        }
        Ok(lists)
    }
}
