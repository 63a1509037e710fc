//! A model, its file, and the predictor that it last used.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use linkwise::download::{Download, ORIGIN, cache_folder};
use linkwise::graph::check_output;
use linkwise::{Dataset, Predictor, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::job::{self, Listener};

struct Prepared {
    data: Weak<Dataset>,
    threads: usize,
    predictor: Predictor,
}

#[pyclass(frozen, from_py_object, module = "linkwise._native")]
#[derive(Clone)]
pub struct Model {
    pub model: Arc<linkwise::Model>,
    prepared: Arc<Mutex<Option<Prepared>>>,
}

impl From<linkwise::Model> for Model {
    fn from(model: linkwise::Model) -> Self {
        Self { model: Arc::new(model), prepared: Arc::default() }
    }
}

/// What a predictor is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Answering,
    Explaining,
}

impl Model {
    /// Lends a predictor for the answering graph, and keeps it for the next question. No lock is held meanwhile, so a
    /// job that runs beside this one prepares its own.
    pub fn with_predictor<T>(&self, data: &Arc<Dataset>, job: impl FnOnce(&mut Predictor) -> Result<T>) -> Result<T> {
        self.with_predictor_for(Task::Answering, data, job)
    }

    /// Like [`with_predictor`](Self::with_predictor). A refusal for lack of memory advises enough for the whole task.
    pub fn with_predictor_for<T>(
        &self,
        task: Task,
        data: &Arc<Dataset>,
        job: impl FnOnce(&mut Predictor) -> Result<T>,
    ) -> Result<T> {
        let slot = || self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        let threads = rayon::current_num_threads();
        let kept = slot().take().filter(|kept| kept.data.as_ptr() == Arc::as_ptr(data) && kept.threads == threads);
        // A predictor that was kept has its memory already.
        if task == Task::Explaining && kept.is_none() {
            self.model.check_room_to_explain(data.answering_graph())?;
        }
        let mut predictor =
            kept.map_or_else(|| self.model.prepare(data.answering_graph()), |kept| Ok(kept.predictor))?;
        let result = job(&mut predictor)?;
        *slot() = Some(Prepared { data: Arc::downgrade(data), threads, predictor });
        Ok(result)
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn open(job: &Listener, path: PathBuf) -> PyResult<Self> {
        job::run(job, move |options, _| Ok(linkwise::Model::open(path)?.on(options.device()?).into()))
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
    fn tensors(&self) -> Vec<(&str, Vec<usize>, &[u8])> {
        let parameters = self.model.parameters();
        let tensors = parameters.tensors().iter();
        tensors
            .map(|tensor| (&*tensor.name, tensor.shape.clone(), bytemuck::cast_slice(&parameters[tensor.span])))
            .collect()
    }
}

/// The path in the cache, and whose work it is.
#[pyfunction]
pub fn download(job: &Listener) -> PyResult<(PathBuf, String)> {
    job::run(job, |options, caller| {
        let (item, mirror) = (Download::named(&options.required::<String>("name")?)?, options.text("mirror")?);
        let path = item.fetch(mirror.as_deref().unwrap_or(ORIGIN), &cache_folder()?, &mut |_, done, total| {
            _ = caller.count(done as usize, total.unwrap_or(0) as usize);
        })?;
        Ok((path, item.credit))
    })
}
