//! The rows of `predict` and `score`.

use std::collections::{BTreeMap, HashMap};

use linkwise_graph::{Cell, Dataset, EntityId, Kind, Query, Records, Side, Triple, TripleRow};

use super::{Names, RowSink, counted, grouped, resolve_all};
use crate::Message;
use crate::{Answer, Error, Mark, PredictOptions, Predictor, Result};

/// The most queries, and the most answers, that are held at a time.
const CHUNK: (usize, usize) = (4096, 1 << 20);

/// A triple with one part left open.
#[derive(Clone, Copy, Debug)]
pub enum Asked {
    /// The head or the tail is predicted.
    End(Query),
    /// The relation from a head to a tail is predicted.
    Relation(EntityId, EntityId),
}

/// Answers queries that are given by id or by name.
pub struct Answerer<'a> {
    predictor: &'a mut Predictor,
    names: Names<'a>,
    options: PredictOptions,
    /// The split of each triple that is held out of the graph.
    held_out: HashMap<Triple, &'static str>,
    explains: bool,
}

impl<'a> Answerer<'a> {
    /// `predictor` is prepared for the data's answering graph. With `explains`, each answer gets its best path.
    pub fn new(predictor: &'a mut Predictor, data: &'a Dataset, options: PredictOptions, explains: bool) -> Self {
        let valid = data.inference.as_ref().map_or(&data.valid, |inference| &inference.valid);
        let held_out =
            valid.iter().map(|&triple| (triple, "valid")).chain(data.test.iter().map(|&triple| (triple, "test")));
        for (relation, _) in data.train.relations().iter().filter(|(_, id)| data.labels.is_undirected(id)) {
            predictor.set_undirected(relation);
        }
        Self { predictor, names: Names::of(data), options, held_out: held_out.collect(), explains }
    }

    /// What the user should know before reading the answers.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.predictor.model.notes_on(self.names.graph);
        notes.extend(counted([
            (self.predictor.newcomers().len(), "new entities that the model has spelled from their edges"),
            (
                self.predictor.lacking().len(),
                "entities that cannot be answers because the model has no vector for them",
            ),
        ]));
        if self.predictor.model.is_pruned() {
            notes.push("the search is pruned: all entities that it does not reach share one score".to_owned());
        }
        notes
    }

    /// The columns of the answers to queries that have a line, or that have none.
    pub fn columns(&self, with_line: bool) -> Vec<&'static str> {
        let own = ["rank", "head", "relation", "tail", "score", "known"].iter().chain(self.names.name_columns());
        let last = self.explains.then_some("path").into_iter().chain(["mark"]);
        with_line.then_some("line").into_iter().chain(own.copied()).chain(last).collect()
    }

    /// How many queries can be answered at a time in bounded memory.
    pub fn chunk(&self) -> usize {
        (CHUNK.1 / self.options.k.min(self.names.graph.entities().len()).max(1)).clamp(1, CHUNK.0)
    }

    fn entity(&self, text: &str) -> Result<EntityId> {
        let entity = self.names.entity(text)?;
        self.predictor.check_entities([entity])?;
        Ok(entity)
    }

    /// The query with two of these parts, or with one end if the graph has one relation. It fails unless the model can
    /// answer it.
    pub fn find(&self, head: Option<&str>, relation: Option<&str>, tail: Option<&str>) -> Result<Asked> {
        let two_parts = || Error::Settings("give two of --head, --relation and --tail, or --queries FILE".into());
        let relations = self.names.graph.relations();
        let only_relation = relations.iter().next().filter(|_| relations.len() == 1).map(|entry| entry.1);
        let (source, toward) = match (head, relation, tail) {
            (Some(_), None, Some(_)) if self.options.candidates.is_some() => {
                return Err(Error::Settings(
                    "the relation is predicted, not an entity: leave out --type and --candidates".into(),
                ));
            }
            (Some(head), None, Some(tail)) => {
                return Ok(Asked::Relation(self.entity(head)?, self.entity(tail)?));
            }
            (Some(head), _, None) => (head, Side::Tail),
            (None, _, Some(tail)) => (tail, Side::Head),
            _ => return Err(two_parts()),
        };
        let relation = self.names.relation(relation.or(only_relation).ok_or_else(two_parts)?)?;
        self.predictor.check_predicts_entities()?;
        self.predictor.check(relation)?;
        let kind = Kind::new(relation, toward);
        let source = self.names.end(source, relation, kind.inverse().toward())?;
        self.predictor.check_entities([source])?;
        Ok(Asked::End(Query { source, kind }))
    }

    /// Where ids come in separate sets, a user is no answer to a question about films, unless candidates are given.
    fn predict(&mut self, queries: &[Query]) -> Result<Vec<Vec<Answer>>> {
        let Names { graph, labels } = self.names;
        if !labels.has_id_sets() || self.options.candidates.is_some() {
            return self.predictor.predict(queries, &self.options);
        }
        let mut by_sets = BTreeMap::<Vec<&str>, Vec<usize>>::new();
        for (position, Query { kind, .. }) in queries.iter().enumerate() {
            let sets = labels.sets_at(graph.relations().text(kind.relation()), kind.toward());
            by_sets.entry(sets).or_default().push(position);
        }
        let mut lists = vec![Vec::new(); queries.len()];
        for (sets, positions) in by_sets {
            let fits = |key| sets.is_empty() || labels.entity_set(key).is_none_or(|set| sets.contains(&set));
            let candidates = graph.entities().iter().filter(|(_, key)| fits(key)).map(|(entity, _)| entity);
            let options = PredictOptions { candidates: Some(candidates.collect()), ..self.options.clone() };
            let group: Vec<_> = positions.iter().map(|&position| queries[position]).collect();
            for (position, list) in positions.into_iter().zip(self.predictor.predict(&group, &options)?) {
                lists[position] = list;
            }
        }
        Ok(lists)
    }

    /// Writes the answers, each after its query's line if it has one.
    pub fn answer<S: RowSink>(&mut self, asked: &[(Option<u64>, Asked)], rows: &mut S) -> Result<(), S::Error> {
        let ends: Vec<Query> = asked
            .iter()
            .filter_map(|(_, asked)| if let Asked::End(query) = asked { Some(*query) } else { None })
            .collect();
        let mut lists = self.predict(&ends)?.into_iter();
        for &(line, asked) in asked {
            let (answers, side) = match asked {
                Asked::End(query) => (lists.next().unwrap_or_default(), query.kind.toward()),
                Asked::Relation(head, tail) => {
                    (self.predictor.predict_relation(head, tail, &self.options)?, Side::Tail)
                }
            };
            for (rank, Answer { triple, score, known, mark }) in (1..).zip(answers) {
                let explanation = self.explains.then(|| self.predictor.explain(triple, side, 1)).transpose()?;
                let path =
                    explanation.map(|explanation| explanation.paths.first().map(|path| self.names.path_line(path)));
                let known = known.then_some("graph").or(self.held_out.get(&triple).copied());
                let cells =
                    line.into_iter().chain([rank]).map(Cell::Integer).chain(self.names.ids(triple).map(Cell::Text));
                let cells = cells.chain([Cell::Single(score), known.into()]).chain(self.names.name_cells(triple));
                let cells = cells.chain(path.as_ref().map(|path| path.as_deref().into()));
                rows.row(cells.chain([mark.map(Mark::name).into()]))?;
            }
        }
        Ok(())
    }
}

impl Names<'_> {
    /// The triples of a file, all of which the model must be able to score.
    pub fn scorable(
        self,
        predictor: &Predictor,
        rows: Records<TripleRow>,
        mut note: impl FnMut(&Message),
    ) -> Result<Vec<Triple>> {
        let check = |triple: Triple| {
            predictor.check(triple.relation)?;
            predictor.check_entities([triple.head, triple.tail]).map(|()| triple)
        };
        let triples = resolve_all(rows, |row| (row.line, self.row(row).1.and_then(check)), &mut note)?;
        predictor.model.notes_on(self.graph).iter().for_each(|remark| note(&remark.into()));
        let stated = triples.iter().filter(|triple| self.graph.contains(**triple)).count();
        // A model with vectors does not look at the graph, so there is nothing to hide from it.
        if stated > 0 && predictor.model.entities().is_none() {
            note(&Message::from(format!(
                "the graph states {} of these triples, and the model sees them; `linkwise explain` hides one first",
                grouped(stated)
            )));
        }
        Ok(triples)
    }

    /// The columns of [`score_rows`](Self::score_rows).
    pub fn score_columns(self) -> Vec<&'static str> {
        [&["head", "relation", "tail", "score"], self.name_columns()].concat()
    }

    /// Writes each triple with its score.
    pub fn score_rows<S: RowSink>(self, triples: &[Triple], scores: &[f32], rows: &mut S) -> Result<(), S::Error> {
        triples.iter().zip(scores).try_for_each(|(&triple, &score)| {
            let ids = self.ids(triple).map(Cell::Text).into_iter();
            rows.row(ids.chain([Cell::Single(score)]).chain(self.name_cells(triple)))
        })
    }
}
