//! Questions about a whole graph: its likeliest missing facts, and its most doubtful ones.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use linkwise::audit::AuditOptions;
use linkwise::discover::DiscoverOptions;
use linkwise::graph::{check_output, read_triples, write_atomically};
use linkwise::{Error, RelationId, Result, Session};
use pyo3::prelude::*;
use serde_json::json;

use crate::graph::Graph;
use crate::job::{self, Caller, Listener};
use crate::model::{Model, Purpose};
use crate::options::Options;
use crate::source::{Source, reading};
use crate::table::{Table, table};

/// The file for a report, and the files that it must not replace.
type Report = (Option<PathBuf>, Vec<PathBuf>);

fn check_report((path, inputs): &Report) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    if !path.extension().is_some_and(|end| ["html", "htm"].iter().any(|known| end.eq_ignore_ascii_case(known))) {
        return Err(Error::Settings("report: it must be an .html file; the result's `save` writes a table".into()));
    }
    Ok(check_output(path, inputs.iter().map(PathBuf::as_path))?)
}

/// `page` is given the name of the data.
fn write_report(
    report: &Report,
    options: &Options,
    caller: &Caller,
    page: impl FnOnce(&str) -> Result<String>,
) -> Result<()> {
    let Some(path) = &report.0 else { return Ok(()) };
    let page = page(&options.or_default::<String>("name")?)?;
    caller.begin_writing()?;
    Ok(write_atomically(path, |file| file.write_all(page.as_bytes()))?)
}

fn relations(session: &Session, options: &Options) -> Result<Vec<RelationId>> {
    options.or_default::<Vec<String>>("relation")?.iter().map(|text| session.names().relation(text)).collect()
}

fn budget(options: &Options) -> Result<Duration> {
    let Some(text) = options.text("budget")? else { return Ok(DiscoverOptions::default().budget) };
    humantime::parse_duration(&text).map_err(|error| Error::Settings(format!("budget: {error}").into()))
}

/// `lists` may have `heads` and `tails`. Returns the rows, and the summary as JSON.
#[pyfunction]
pub fn discover(
    job: &Listener,
    model: Model,
    graph: Graph,
    lists: HashMap<String, Source>,
    report: Report,
) -> PyResult<(Table, String)> {
    job::run(job, move |options, caller| {
        check_report(&report)?;
        let explain = options.or_default("explain")?;
        let session =
            model.session(&graph.data, if explain { Purpose::Explaining } else { Purpose::Answering }, caller)?;
        if explain {
            session.check_explains()?;
        }
        let reading = reading(options, lists.values())?;
        let allowed = |type_option: &str, list: &str| {
            let file = lists.get(list).map(|source| source.path.as_path());
            session.candidates(options.text(type_option)?.as_deref(), file, &reading, |remark| caller.note(remark))
        };
        let chosen = DiscoverOptions {
            k: options.count("k", u32::MAX as usize)?.unwrap_or(DiscoverOptions::default().k),
            relations: relations(&session, options)?,
            heads: allowed("head_type", "heads")?,
            tails: allowed("tail_type", "tails")?,
            per_entity: options.count("per_entity", u32::MAX as usize)?,
            budget: budget(options)?,
            seed: options.or_default("seed")?,
        };
        caller.notes(session.prediction_notes());
        let found = session.discover(&chosen, &mut caller.occasional_watch())?;
        let rows = table(session.discovery_columns(explain), |rows| {
            session.write_discovery(&found, explain, rows, &mut caller.occasional_watch())
        })?;
        write_report(&report, options, caller, |name| {
            session.discovery_page(&found, name, &mut caller.occasional_watch())
        })?;
        caller.notes(found.notes());
        let summary = json!({
            "expected": found.expected.map(|expected| expected.count),
            "interval": found.expected.map(|expected| expected.interval),
            "in_test": found.in_test,
            "coverage": found.coverage,
        });
        Ok((rows, summary.to_string()))
    })
}

/// Returns the rows, and the summary as JSON.
#[pyfunction]
#[pyo3(signature = (job, model, graph, triples, report))]
pub fn audit(
    job: &Listener,
    model: Model,
    graph: Graph,
    triples: Option<Source>,
    report: Report,
) -> PyResult<(Table, String)> {
    job::run(job, move |options, caller| {
        check_report(&report)?;
        let session = model.session(&graph.data, Purpose::Answering, caller)?;
        let find = |source: Source| {
            session
                .find_triples(read_triples(&source.path, &reading(options, [&source])?)?, |remark| caller.note(remark))
        };
        let triples = triples.map(find).transpose()?;
        if triples.is_none() {
            caller.notes(session.model_notes());
        }
        let usual_k = triples.as_ref().map_or(AuditOptions::default().k, Vec::len);
        let k = options.count("k", u32::MAX as usize)?.unwrap_or(usual_k);
        let chosen = AuditOptions { k, relations: relations(&session, options)?, triples };
        let found = session.audit(&chosen, &mut caller.occasional_watch())?;
        let rows = table(session.audit_columns(), |rows| session.write_audit(&found, rows))?;
        write_report(&report, options, caller, |name| {
            session.audit_page(&found, name, &mut caller.occasional_watch())
        })?;
        caller.notes(found.notes());
        Ok((rows, json!({ "audited": found.audited, "without_evidence": found.without_evidence }).to_string()))
    })
}
