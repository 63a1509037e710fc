//! A model and a graph that can be edited.

use std::path::PathBuf;
use std::sync::Arc;

use linkwise::edit::{Edit, EditableSession};
use linkwise::graph::Cell;
use linkwise::named::RowSink;
use pyo3::prelude::*;

use crate::graph::Graph;
use crate::job::{self, Listener};
use crate::model::Model;
use crate::table::{Table, table};

#[pyclass(frozen, module = "linkwise._native")]
pub struct Session(Arc<EditableSession>);

#[pymethods]
impl Session {
    #[staticmethod]
    #[pyo3(signature = (job, model, graph, file))]
    fn open(job: &Listener, model: Model, graph: Graph, file: Option<PathBuf>) -> PyResult<Self> {
        job::run(job, move |_, caller| {
            let session =
                EditableSession::open(&model.model, graph.data, file.as_deref(), &mut caller.occasional_watch())?;
            caller.notes(session.notes());
            Ok(Self(Arc::new(session)))
        })
    }

    /// The graph as it is now, and the model, which is prepared for it.
    fn current(&self) -> (Model, Graph) {
        let session = self.0.snapshot().session().clone();
        let graph = Graph { data: session.data().clone() };
        (Model::prepared(session), graph)
    }

    /// Returns how many of the job's `edits` changed anything.
    fn apply(&self, job: &Listener) -> PyResult<usize> {
        let session = self.0.clone();
        job::run(job, move |options, caller| {
            let edits: Vec<Edit> = options.or_default("edits")?;
            Ok(session.apply(&edits, &mut caller.occasional_watch())?.changed)
        })
    }

    fn search(&self, job: &Listener) -> PyResult<Table> {
        let snapshot = self.0.snapshot();
        job::run(job, move |options, _| {
            let k = options.count("k", u32::MAX as usize)?.unwrap_or(1);
            let found = snapshot.search(&options.required::<String>("text")?, options.text("type")?.as_deref(), k);
            let names = snapshot.session().names();
            table(vec!["id", "name", "type"], |rows| {
                found.into_iter().try_for_each(|entity| {
                    let key = names.graph.entities().text(entity);
                    rows.row([Cell::Text(key), names.name(entity).into(), names.labels.entity_types(key).next().into()])
                })
            })
        })
    }

    fn decisions(&self, job: &Listener) -> PyResult<Table> {
        let snapshot = self.0.snapshot();
        job::run(job, move |_, _| table(snapshot.decision_columns(), |rows| snapshot.write_decisions(rows)))
    }
}
