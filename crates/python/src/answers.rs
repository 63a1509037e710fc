//! Questions to a model.

use linkwise::graph::{Cell, QueryRow, read_queries, read_triples};
use linkwise::message::message;
use linkwise::named::{Answerer, Names, RowSink};
use linkwise::rank::Split;
use linkwise::{Dataset, EntityId, PredictOptions, Result};
use pyo3::prelude::*;
use serde_json::Value;

use crate::graph::Graph;
use crate::job::{self, Caller, Listener};
use crate::model::{Model, Task};
use crate::options::Options;
use crate::source::{Source, reading};
use crate::table::{Table, table};

/// The queries, and the triples or vectors, between two looks at whether the job is still wanted.
const CHUNK: (usize, usize) = (512, 1 << 14);

/// A query's line if it has one, and its head, relation and tail.
type Query = (Option<u64>, Option<String>, Option<String>, Option<String>);

pub fn candidates(
    names: Names,
    listed: Option<&Source>,
    options: &Options,
    caller: &Caller,
) -> Result<Option<Vec<EntityId>>> {
    let file = listed.map(|source| source.path.as_path());
    names.candidates(options.text("type")?.as_deref(), file, &reading(options, listed)?, |remark| caller.note(remark))
}

/// The ids of the entities that are listed and have the `type`, or none if there is no restriction.
#[pyfunction]
#[pyo3(signature = (job, graph, listed))]
pub fn candidate_ids(job: &Listener, graph: Graph, listed: Option<Source>) -> PyResult<Option<Vec<String>>> {
    job::run(job, move |options, caller| {
        let (split, labels) = (options.choice::<Split>("split")?.unwrap_or_default(), &graph.data.labels);
        let graph = split.graph(&graph.data);
        let found = candidates(Names { graph, labels }, listed.as_ref(), options, caller)?;
        Ok(found.map(|entities| entities.iter().map(|&entity| graph.entities().text(entity).into()).collect()))
    })
}

/// The queries that the model can answer. Any other fails the job or, with `skip_unknown`, is left out with a note.
#[pyfunction]
pub fn check_queries(job: &Listener, model: Model, graph: Graph, queries: Source) -> PyResult<Vec<Query>> {
    job::run(job, move |options, caller| {
        model.with_predictor(&graph.data, |predictor| {
            let answerer = Answerer::new(predictor, &graph.data, PredictOptions::default(), false);
            let (mut rows, mut found) = (read_queries(&queries.path, &reading(options, [&queries])?)?, Vec::new());
            let skips: bool = options.or_default("skip_unknown")?;
            while let Some(row) = rows.next() {
                let QueryRow { line, head, relation, tail, .. } = row?;
                match answerer.find(head.as_deref(), relation.as_deref(), tail.as_deref()) {
                    Ok(_) => found.push((Some(line), head, relation, tail)),
                    Err(error) if skips => caller.note(message!("left out ", &rows.location(line).error(&error))),
                    Err(error) => return Err(rows.location(line).error(&error).into()),
                }
                caller.check()?;
            }
            caller.notes(rows.notes());
            Ok(found)
        })
    })
}

#[pyfunction]
#[pyo3(signature = (job, model, graph, queries, listed))]
pub fn predict(
    job: &Listener,
    model: Model,
    graph: Graph,
    queries: Vec<Query>,
    listed: Option<Source>,
) -> PyResult<Table> {
    job::run(job, move |options, caller| {
        let chosen = PredictOptions {
            k: options.count("k", u32::MAX as usize)?.unwrap_or(PredictOptions::default().k),
            include_known: options.or_default("include_known")?,
            candidates: candidates(Names::of(&graph.data), listed.as_ref(), options, caller)?,
        };
        let explains = options.or_default("explain")?;
        let task = if explains { Task::Explaining } else { Task::Answering };
        model.with_predictor_for(task, &graph.data, |predictor| {
            let mut answerer = Answerer::new(predictor, &graph.data, chosen, explains);
            caller.notes(answerer.notes());
            let size = answerer.chunk().min(CHUNK.0);
            table(answerer.columns(queries.iter().all(|query| query.0.is_some())), |rows| {
                for chunk in queries.chunks(size) {
                    caller.check()?;
                    let find = |(line, head, relation, tail): &Query| {
                        Ok((*line, answerer.find(head.as_deref(), relation.as_deref(), tail.as_deref())?))
                    };
                    answerer.answer(&chunk.iter().map(find).collect::<Result<Vec<_>>>()?, rows)?;
                }
                Ok(())
            })
        })
    })
}

#[pyfunction]
pub fn score(job: &Listener, model: Model, graph: Graph, triples: Source) -> PyResult<Table> {
    job::run(job, move |options, caller| {
        let (names, side) = (Names::of(&graph.data), options.or_default("side")?);
        model.with_predictor(&graph.data, |predictor| {
            let listed = read_triples(&triples.path, &reading(options, [&triples])?)?;
            let triples = names.scorable(predictor, listed, |remark| caller.note(remark))?;
            table(names.score_columns(), |rows| {
                triples.chunks(CHUNK.1).enumerate().try_for_each(|(number, chunk)| {
                    caller.count(number * CHUNK.1, triples.len())?;
                    names.score_rows(chunk, &predictor.score(chunk, side)?, rows)
                })
            })
        })
    })
}

/// The explanation as JSON, its heading, its paths, and its picture.
#[pyfunction]
pub fn explain(job: &Listener, model: Model, graph: Graph) -> PyResult<(String, String, Table, String)> {
    job::run(job, move |options, caller| {
        let (names, [head, relation, tail]) =
            (Names::of(&graph.data), ["head", "relation", "tail"].map(|part| options.required::<String>(part)));
        let (triple, side, k) =
            (names.triple(&head?, &relation?, &tail?)?, options.or_default("side")?, options.required("k")?);
        let explanation =
            model.with_predictor_for(Task::Explaining, &graph.data, |predictor| predictor.explain(triple, side, k))?;
        caller.notes(model.model.notes_on(names.graph));
        let paths = table(vec!["weight", "score_without", "path"], |rows| {
            explanation.paths.iter().try_for_each(|path| {
                rows.row([
                    Cell::Single(path.weight),
                    Cell::Single(path.score_without),
                    Cell::Text(&names.path_line(path)),
                ])
            })
        })?;
        let (json, heading) = (names.explanation(&explanation).to_string(), names.explanation_heading(&explanation));
        Ok((json, heading, paths, explanation.to_svg(names.graph, names.labels)))
    })
}

/// The entities' ids, the length of a vector, and the vectors' bytes.
#[pyfunction]
#[pyo3(signature = (job, model, graph, listed))]
pub fn embed(
    job: &Listener,
    model: Model,
    graph: Graph,
    listed: Option<Source>,
) -> PyResult<(Vec<String>, usize, Vec<u8>)> {
    job::run(job, move |options, caller| {
        let names = Names::of(&graph.data);
        let mut embedder = model.model.embedder(names.graph)?;
        caller.notes(model.model.notes_on(names.graph));
        let entities = candidates(names, listed.as_ref(), options, caller)?.unwrap_or_else(|| {
            caller.notes(embedder.notes(names.graph));
            embedder.entities()
        });
        let mut bytes = Vec::with_capacity(entities.len() * embedder.dim() * size_of::<f32>());
        for (number, chunk) in entities.chunks(CHUNK.1).enumerate() {
            caller.count(number * CHUNK.1, entities.len())?;
            bytes.extend_from_slice(bytemuck::cast_slice(&embedder.embed(chunk)?));
        }
        Ok((entities.iter().map(|&entity| names.graph.entities().text(entity).into()).collect(), embedder.dim(), bytes))
    })
}

/// A JSON list of objects.
#[pyfunction]
#[pyo3(signature = (job, model, graph))]
pub fn rules(job: &Listener, model: Model, graph: Option<Graph>) -> PyResult<String> {
    job::run(job, move |options, caller| {
        let (data, unnamed) = (graph.as_ref().map(|graph| &*graph.data), Default::default());
        let (graph, labels) = (data.map(Dataset::answering_graph), data.map_or(&unnamed, |data| &data.labels));
        let (side, k) = (options.or_default("side")?, options.count("k", u32::MAX as usize)?.unwrap_or(1));
        let mut found = Vec::new();
        for relation in model.model.find_rule_relations(options.text("relation")?.as_deref(), labels)? {
            let rules = model.model.rules(relation, side, k, graph)?;
            found.extend(rules.iter().map(|rule| rule.to_json(labels, graph.map(|graph| rule.coverage(graph)))));
            caller.check()?;
        }
        Ok(Value::from(found).to_string())
    })
}
