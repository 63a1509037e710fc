//! A model, its file, and its session with the graph that it was last asked about.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use linkwise::download::{Download, cache_folder};
use linkwise::graph::check_output;
use linkwise::{Dataset, Result, Session};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::job::{self, Caller, Listener};

#[pyclass(frozen, from_py_object, module = "linkwise._native")]
#[derive(Clone)]
pub struct Model {
    pub model: Arc<linkwise::Model>,
    session: Arc<Mutex<Option<Arc<Session>>>>,
}

impl From<linkwise::Model> for Model {
    fn from(model: linkwise::Model) -> Self {
        Self { model: Arc::new(model), session: Arc::default() }
    }
}

/// What a session is wanted for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Answering,
    Explaining,
}

impl Model {
    /// The model of a session, which answers for that session's data.
    pub fn prepared(session: Arc<Session>) -> Self {
        Self { model: Arc::new(session.model().clone()), session: Arc::new(Mutex::new(Some(session))) }
    }

    /// Its session with this data, which it keeps until it is asked about other data. A refusal for lack of memory
    /// advises enough for the whole purpose.
    pub fn session(&self, data: &Arc<Dataset>, purpose: Purpose, caller: &Caller) -> Result<Arc<Session>> {
        let slot = || self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slot().clone();
        if let Some(session) = kept.filter(|session| Arc::ptr_eq(session.data(), data)) {
            return Ok(session);
        }
        // The new session may need the old one's memory.
        let old = slot().take();
        drop(old);
        if let Purpose::Explaining = purpose {
            self.model.check_room_to_explain(data.answering_graph())?;
        }
        let session = Arc::new(Session::watched(&self.model, data.clone(), &mut caller.occasional_watch())?);
        *slot() = Some(session.clone());
        Ok(session)
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn open(job: &Listener, path: PathBuf) -> PyResult<Self> {
        job::run(job, move |options, _| {
            let model = linkwise::Model::open(path)?.on(options.device()?);
            Ok(if let Some(place) = options.text("text")? { model.with_encoder(&place)? } else { model }.into())
        })
    }

    #[staticmethod]
    fn from_bytes(job: &Listener, bytes: PyBackedBytes) -> PyResult<Self> {
        job::run(job, move |_, _| Ok(linkwise::Model::from_bytes(&bytes)?.into()))
    }

    fn to_bytes(&self, job: &Listener) -> PyResult<Vec<u8>> {
        let model = self.model.clone();
        job::run(job, move |_, _| Ok(model.to_bytes()))
    }

    fn is_on_cpu(&self) -> bool {
        matches!(self.model.device(), linkwise::model::Device::Cpu(_))
    }

    fn on(&self, job: &Listener) -> PyResult<Self> {
        let model = self.model.clone();
        job::run(job, move |options, _| Ok(linkwise::Model::clone(&model).on(options.device()?).into()))
    }

    fn save(&self, job: &Listener, path: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
        let model = self.model.clone();
        job::run(job, move |_, caller| {
            check_output(&path, inputs.iter().map(PathBuf::as_path))?;
            caller.begin_writing()?;
            model.save(path)
        })
    }

    fn info(&self) -> String {
        self.model.info().to_string()
    }

    /// Each tensor's name, shape and bytes.
    fn tensors(&self) -> Vec<(String, Vec<usize>, &[u8])> {
        let tensors = self.model.named_tensors().into_iter();
        tensors.map(|(name, shape, values)| (name, shape.to_vec(), bytemuck::cast_slice(values))).collect()
    }
}

/// The path in the cache, and whose work it is.
#[pyfunction]
pub fn download(job: &Listener) -> PyResult<(PathBuf, String)> {
    job::run(job, |options, caller| {
        let item = Download::named(&options.required::<String>("name")?)?;
        let mirror = options.text("mirror")?;
        let path =
            item.fetch(mirror.as_deref().unwrap_or(item.origin()), &cache_folder()?, &mut |_, done, total| {
                _ = caller.count(done as usize, total.unwrap_or(0) as usize);
            })?;
        Ok((path, item.credit))
    })
}
