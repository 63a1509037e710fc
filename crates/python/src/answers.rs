//! Questions to a model.

use linkwise::graph::{Cell, Location, read_queries, read_triples};
use linkwise::message::message;
use linkwise::named::{Names, RowSink};
use linkwise::rank::Split;
use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::{Dataset, EntityId, Error, Result};
use pyo3::prelude::*;
use serde_json::Value;

use crate::graph::Graph;
use crate::job::{self, Caller, Listener};
use crate::model::{Model, Purpose};
use crate::options::Options;
use crate::source::{Source, reading};
use crate::table::{Table, table};

/// The vectors between two looks at whether the job is still wanted.
const VECTORS_PER_REPORT: usize = 1 << 14;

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
        let split = options.choice::<Split>("split")?.unwrap_or_default();
        let labels = &graph.data.labels;
        let graph = split.graph(&graph.data);
        let found = candidates(Names { graph, labels }, listed.as_ref(), options, caller)?;
        Ok(found.map(|entities| entities.iter().map(|&entity| graph.entities().text(entity).into()).collect()))
    })
}

/// The queries that the model can answer. Any other fails the job or, with `skip_unknown`, is left out with a note.
#[pyfunction]
pub fn check_queries(job: &Listener, model: Model, graph: Graph, queries: Source) -> PyResult<Vec<Query>> {
    job::run(job, move |options, caller| {
        let session = model.session(&graph.data, Purpose::Answering, caller)?;
        let rows = read_queries(&queries.path, &reading(options, [&queries])?)?;
        let skips_unknown: bool = options.or_default("skip_unknown")?;
        let reject = |location: Location, error: Error| {
            if !skips_unknown {
                return Err(location.error(&error).into());
            }
            caller.note(message!("left out ", &location.error(&error)));
            caller.check()
        };
        let mut found = Vec::new();
        for checked in session.check_file(rows, &AnswerOptions::default(), reject, |remark| caller.note(remark)) {
            let NamedQuery { line, head, relation, tail } = checked?.into();
            found.push((line, head, relation, tail));
            caller.check()?;
        }
        Ok(found)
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
        let k = options.count("k", u32::MAX as usize)?.unwrap_or(AnswerOptions::default().k);
        let include_known = options.or_default("include_known")?;
        let explain = options.or_default("explain")?;
        let session =
            model.session(&graph.data, if explain { Purpose::Explaining } else { Purpose::Answering }, caller)?;
        let file = listed.as_ref().map(|source| source.path.as_path());
        let reading = reading(options, &listed)?;
        let candidates =
            session.candidates(options.text("type")?.as_deref(), file, &reading, |remark| caller.note(remark))?;
        let chosen =
            AnswerOptions { k, include_known, candidates, explain, descriptions: options.or_default("descriptions")? };
        caller.notes(session.prediction_notes());
        let with_line = queries.iter().all(|(line, ..)| line.is_some());
        let check =
            |(line, head, relation, tail): Query| session.check(NamedQuery { head, relation, tail, line }, &chosen);
        table(session.prediction_columns(&chosen, with_line), |rows| {
            session.write_predictions(queries.into_iter().map(check), &chosen, rows, &mut caller.occasional_watch())
        })
    })
}

#[pyfunction]
pub fn score(job: &Listener, model: Model, graph: Graph, triples: Source) -> PyResult<Table> {
    job::run(job, move |options, caller| {
        let side = options.or_default("side")?;
        let session = model.session(&graph.data, Purpose::Answering, caller)?;
        let listed = read_triples(&triples.path, &reading(options, [&triples])?)?;
        if options.or_default("hide")? {
            let triples = session.find_triples(listed, |remark| caller.note(remark))?;
            let scores = session.score_hidden(&triples, side, &mut caller.occasional_watch())?;
            return table(session.score_columns(), |rows| session.write_scored(&triples, &scores, rows));
        }
        let triples = session.check_triples(listed, |remark| caller.note(remark))?;
        table(session.score_columns(), |rows| {
            session.write_scores(&triples, side, rows, &mut caller.occasional_watch())
        })
    })
}

/// The explanation as JSON, its heading, its paths, and its picture.
#[pyfunction]
pub fn explain(job: &Listener, model: Model, graph: Graph) -> PyResult<(String, String, Table, String)> {
    job::run(job, move |options, caller| {
        let session = model.session(&graph.data, Purpose::Explaining, caller)?;
        let names = session.names();
        let [head, relation, tail] = ["head", "relation", "tail"].map(|part| options.required::<String>(part));
        let triple = names.triple(&head?, &relation?, &tail?)?;
        let side = options.or_default("side")?;
        let k = options.required("k")?;
        let explanation = session.explain_triple(triple, side, k, &mut caller.occasional_watch())?;
        caller.notes(session.model_notes());
        let paths = table(vec!["weight", "score_without", "path"], |rows| {
            explanation.paths.iter().try_for_each(|path| {
                rows.row([
                    Cell::Single(path.weight),
                    Cell::Single(path.score_without),
                    Cell::Text(&names.path_line(path)),
                ])
            })
        })?;
        let json = names.explanation(&explanation).to_string();
        let heading = names.explanation_heading(&explanation);
        Ok((json, heading, paths, explanation.to_svg(names.graph, names.labels)))
    })
}

#[pyfunction]
pub fn explain_all(job: &Listener, model: Model, graph: Graph, triples: Source) -> PyResult<Table> {
    job::run(job, move |options, caller| {
        let side = options.or_default("side")?;
        let k = options.required("k")?;
        let session = model.session(&graph.data, Purpose::Explaining, caller)?;
        let listed = read_triples(&triples.path, &reading(options, [&triples])?)?;
        let triples = session.find_triples(listed, |remark| caller.note(remark))?;
        table(session.explanation_columns(), |rows| {
            session.write_explanations(&triples, side, k, rows, &mut caller.occasional_watch())
        })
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
        for (number, chunk) in entities.chunks(VECTORS_PER_REPORT).enumerate() {
            caller.count(number * VECTORS_PER_REPORT, entities.len())?;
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
        let data = graph.as_ref().map(|graph| &*graph.data);
        let graph = data.map(Dataset::answering_graph);
        let unnamed = Default::default();
        let labels = data.map_or(&unnamed, |data| &data.labels);
        let side = options.or_default("side")?;
        let k = options.count("k", u32::MAX as usize)?.unwrap_or(1);
        let mut found = Vec::new();
        for relation in model.model.find_rule_relations(options.text("relation")?.as_deref(), labels)? {
            let rules = model.model.rules(relation, side, k, graph)?;
            found.extend(rules.iter().map(|rule| rule.to_json(labels, graph.map(|graph| rule.coverage(graph)))));
            caller.check()?;
        }
        Ok(Value::from(found).to_string())
    })
}
