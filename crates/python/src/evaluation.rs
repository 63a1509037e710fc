//! Evaluation: of a model here, of one in shares elsewhere, and of an outside model.

use std::sync::{Arc, Mutex, PoisonError};

use linkwise::graph::{Id, read_false_triples};
use linkwise::message::message;
use linkwise::named::{Names, resolve_all};
use linkwise::rank::{self, FalseTriples, NumberedRank, QueryBatch};
use linkwise::train::Share;
use linkwise::{Dataset, Error, EvalOptions, Evaluation, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::answers::candidates;
use crate::graph::Graph;
use crate::job::{self, Caller, Listener};
use crate::model::Model;
use crate::options::Options;
use crate::source::{Source, reading};
use crate::table::{Table, table};

/// The candidates and the false triples, if they are listed.
type Lists = (Option<Source>, Option<Source>);

/// What is to be ranked, and how.
struct Request {
    data: Arc<Dataset>,
    options: EvalOptions,
}

impl Request {
    fn new(graph: Graph, (listed, false_triples): &Lists, options: &Options, caller: &Caller) -> Result<Self> {
        let data = match options.or_default("all_entities")? {
            true => Dataset::clone(&graph.data).with_negatives(None, None).into(),
            false => graph.data,
        };
        let split: rank::Split = options.choice("split")?.unwrap_or_default();
        let names = Names { graph: split.graph(&data), labels: &data.labels };
        let false_triples = match false_triples {
            None if options.or_default("sample_false")? => FalseTriples::Sampled,
            None => FalseTriples::Auto,
            Some(source) => {
                let rows = read_false_triples(&source.path, &reading(options, [source])?)?;
                FalseTriples::Given(resolve_all(rows, |row| names.row(row), |remark| caller.note(remark))?)
            }
        };
        let options = EvalOptions {
            split,
            task: options.choice("task")?,
            ties: options.choice("ties")?.unwrap_or_default(),
            by: options.choices("by")?,
            side: options.get("side")?,
            candidates: candidates(names, listed.as_ref(), options, caller)?,
            seen_only: options.or_default("seen_only")?,
            sample: options.count("sample", u32::MAX as usize)?,
            false_triples,
            allow_leak: options.or_default("allow_leak")?,
            without_simple: options.or_default("without_simple")?,
            seed: options.or_default("seed")?,
        };
        Ok(Self { data, options })
    }

    /// The figures as JSON, and the ranks.
    fn report(&self, evaluation: &Evaluation, model: &linkwise::Model, caller: &Caller) -> Result<(String, Table)> {
        caller.notes(evaluation.notes(model, &self.options));
        let names = Names { graph: self.options.split.graph(&self.data), labels: &self.data.labels };
        Ok((json!(evaluation).to_string(), table(names.rank_columns(), |rows| names.rank_rows(evaluation, rows))?))
    }
}

/// With `spread`, the listener's `shares` gives the results of [`ShareRanker::rank`], for every share in order.
#[pyfunction]
pub fn evaluate(job: &Listener, model: Model, graph: Graph, lists: Lists, spread: bool) -> PyResult<(String, Table)> {
    job::run(job, move |options, caller| {
        let request = Request::new(graph, &lists, options, caller)?;
        let model = &*model.model;
        let data = &request.data;
        let watch = &mut caller.watch();
        let evaluation = if spread {
            let gather = || {
                let shares = caller.ask(|listener| listener.call_method0("shares")?.extract::<Vec<String>>())?;
                let read = |share: &String| serde_json::from_str::<Vec<NumberedRank>>(share);
                let shares = shares.iter().map(read).collect::<Result<Vec<_>, _>>();
                Ok(shares
                    .map_err(|error| Error::Unsuitable(message!("a worker's ranks cannot be read: {error}")))?
                    .concat())
            };
            rank::evaluate_shares(model, data, &request.options, gather, watch)?
        } else {
            rank::evaluate_watched(model, data, &request.options, watch)?
        };
        request.report(&evaluation, model, caller)
    })
}

/// What a worker keeps between the shares of one evaluation.
#[pyclass(frozen, module = "linkwise._native")]
pub struct ShareRanker(Arc<Mutex<rank::ShareRanker>>);

#[pymethods]
impl ShareRanker {
    #[new]
    fn new(job: &Listener, model: Model, graph: Graph, lists: Lists) -> PyResult<Self> {
        job::run(job, move |options, caller| {
            let Request { data, options } = Request::new(graph, &lists, options, caller)?;
            Ok(Self(Arc::new(Mutex::new(rank::ShareRanker::new(&model.model, &data, &options)?))))
        })
    }

    /// The ranks of one share, as JSON.
    fn rank(&self, job: &Listener, index: usize, of: usize) -> PyResult<String> {
        let ranker = self.0.clone();
        job::run(job, move |_, caller| {
            // No other job runs on this one's threads, so waiting for the lock cannot stall its holder.
            let mut ranker = ranker.lock().unwrap_or_else(PoisonError::into_inner);
            let ranks = ranker.rank(Share { index, of }, &mut caller.watch())?;
            Ok(serde_json::to_string(&ranks).expect("ranks are plain data"))
        })
    }
}

/// The listener's `scores` takes a batch in the graph's numbers, and gives the bytes of its scores in double precision.
#[pyfunction]
pub fn evaluate_outside(job: &Listener, graph: Graph, lists: Lists) -> PyResult<(String, Table)> {
    job::run(job, move |options, caller| {
        let request = Request::new(graph, &lists, options, caller)?;
        let asker = caller.clone();
        let model = move |QueryBatch { side, queries, candidates, .. }: QueryBatch| {
            let sources: Vec<_> = queries.iter().map(|query| query.source.index()).collect();
            let relations: Vec<_> = queries.iter().map(|query| query.kind.relation().index()).collect();
            let candidates =
                candidates.map(|all| all.iter().flat_map(|entity| entity.0.to_ne_bytes()).collect::<Vec<_>>());
            asker.ask(move |listener| {
                let scores = listener.call_method1("scores", (side.name(), sources, relations, candidates))?;
                Ok(bytemuck::pod_collect_to_vec(&scores.extract::<PyBackedBytes>()?))
            })
        };
        let batch_size = options.count("batch_size", u32::MAX as usize)?;
        let evaluation =
            rank::evaluate_outside(model, batch_size, &request.data, &request.options, &mut caller.watch())?;
        request.report(&evaluation, &linkwise::Model::method("degree").expect("degree is a method"), caller)
    })
}
