//! Training, here or with gradients from workers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::wording::worded;
use linkwise::message::{message, setting};
use linkwise::train::{Control, Event, Share, Start, Trainer, check_outputs, checkpoint_path};
use linkwise::{Dataset, Error, Result, Settings};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::graph::Graph;
use crate::job::{self, Caller, Listener};
use crate::model::Model;
use crate::options::Options;

const REDRAW_EVERY: Duration = Duration::from_millis(100);

fn datasets(graphs: &[Graph]) -> Vec<Dataset> {
    graphs.iter().map(|graph| Dataset::clone(&graph.data)).collect()
}

/// The checkpoint beside the output, if the run is to go on from it.
pub fn checkpoint_to_resume(options: &Options, output: Option<&Path>) -> Result<Option<PathBuf>> {
    match (options.or_default("resume")?, output) {
        (false, _) => Ok(None),
        (true, Some(output)) => Ok(Some(checkpoint_path(output))),
        (true, None) => Err(Error::Settings("resume needs the output of the run to go on from".into())),
    }
}

/// Passes a run's events on. The run waits for Python only where a callback could stop it.
pub fn observer(caller: &Caller, awaited: Vec<String>) -> impl FnMut(Event) -> Control {
    let mut shown_at = Instant::now();
    move |event| {
        let (kind, at) = match event {
            Event::Note(remark) => {
                caller.note(remark);
                return Control::Continue;
            }
            Event::EpochEnded(at) => ("epoch", Some(at)),
            Event::Validated(at) => ("validation", Some(at)),
            Event::Stepped(at) if shown_at.elapsed() >= REDRAW_EVERY => ("step", Some(at)),
            Event::Validating(at) if shown_at.elapsed() >= REDRAW_EVERY => ("validating", Some(at)),
            Event::Finishing(work) if shown_at.elapsed() >= REDRAW_EVERY => {
                let work = work.to_owned();
                caller.tell(|listener| listener.call_method1("finishing", (work,)).map(drop));
                shown_at = Instant::now();
                ("", None)
            }
            _ => ("", None),
        };
        let mut stops = Ok(false);
        if let Some(at) = at.map(|at| json!(at).to_string()) {
            let pass = move |listener: &Listener| listener.call_method1("event", (kind, at))?.is_truthy();
            if awaited.iter().any(|name| name == kind) {
                stops = caller.ask(pass);
            } else {
                caller.tell(|listener| pass(listener).map(drop));
            }
            shown_at = Instant::now();
        }
        match caller.check().and(stops) {
            Ok(false) => Control::Continue,
            Ok(true) => Control::Finish,
            Err(_) => Control::Interrupt,
        }
    }
}

/// The listener's `hire` is given what a [`Worker`] needs, and its `dispatch` each step's message.
fn spread(trainer: &mut Trainer, caller: &Caller) -> Result<()> {
    let (settings, model) = (json!(trainer.settings().entries()).to_string(), Model::from(trainer.averaged()));
    caller.ask(move |listener| listener.call_method1("hire", (settings, model)).map(drop))?;
    let caller = caller.clone();
    trainer.spread_over(Box::new(move |message| {
        caller.ask(move |listener| match listener.call_method1("dispatch", (message,)) {
            // The run must know, so that it keeps its last good checkpoint.
            Err(error) if error.get_type(listener.py()).name()? == "NotFiniteError" => {
                Ok(Err(Error::NotFinite(error.value(listener.py()).to_string().into())))
            }
            replies => replies?.extract().map(Ok),
        })?
    }));
    Ok(())
}

/// `files` may have `output`, `config` and `log`. Returns the model, and the run's report as JSON.
#[pyfunction]
#[pyo3(signature = (job, graphs, origin, files, inputs))]
pub fn train(
    job: &Listener,
    graphs: Vec<Graph>,
    origin: Option<Model>,
    files: HashMap<String, PathBuf>,
    inputs: Vec<PathBuf>,
) -> PyResult<(Model, String)> {
    job::run(job, move |options, caller| {
        let [output, config, log] = ["output", "config", "log"].map(|name| files.get(name).map(PathBuf::as_path));
        let settings = options.settings()?.over(&config.map(Settings::read).transpose()?.unwrap_or_default());
        let inputs = || inputs.iter().map(PathBuf::as_path).chain(config);
        if let Some(output) = output {
            caller.wait_for_abandoned_runs()?;
            check_outputs(output, inputs())?;
        }
        let checkpoint = checkpoint_to_resume(options, output)?;
        if origin.is_some() && checkpoint.is_some() {
            caller.note(message!(setting("from"), " has no effect: a resumed run goes on from its checkpoint"));
        }
        let start = match (&checkpoint, origin) {
            (Some(checkpoint), _) => Start::Resume(checkpoint),
            (None, Some(origin)) => Start::From(Box::new(linkwise::Model::clone(&origin.model))),
            (None, None) => Start::Fresh,
        };
        let mut trainer =
            Trainer::watched(options.device()?, &datasets(&graphs), &settings, start, &mut caller.occasional_watch())?;
        trainer.count_start_up(Duration::from_secs_f64(options.or_default("reading_seconds")?));
        options.or_default::<Vec<String>>("names")?.iter().for_each(|name| trainer.credit(name));
        let settings = trainer.settings().clone();
        let details: Vec<String> = trainer.details().iter().map(worded).collect();
        let notes: Vec<String> = trainer.notes().iter().map(worded).collect();
        let chosen = json!({ "notes": notes, "details": details, "parameters": trainer.weights().values().len(), "settings": settings.entries() });
        caller.tell(move |listener| listener.call_method1("begin", (chosen.to_string(),)).map(drop));
        if options.or_default("spread")? {
            let started = Instant::now();
            spread(&mut trainer, caller)?;
            trainer.count_start_up(started.elapsed());
        }
        if output.or(log).is_some() {
            caller.begin_training(trainer.saving())?;
        }
        log.map_or(Ok(()), |log| {
            trainer.log_to(log, output, inputs().chain(files.get("origin").map(PathBuf::as_path)))
        })?;
        let trained = trainer.run(output, &mut observer(caller, options.or_default("awaited")?))?;
        let report = trained.report(&settings).to_string();
        Ok((trained.model.into(), report))
    })
}

#[pyclass(frozen, module = "linkwise._native")]
pub struct Worker(Arc<Mutex<linkwise::train::Worker>>);

#[pymethods]
impl Worker {
    #[new]
    fn new(job: &Listener, graphs: Vec<Graph>, model: Model) -> PyResult<Self> {
        job::run(job, move |options, _| {
            let model = linkwise::Model::clone(&model.model);
            let worker =
                linkwise::train::Worker::new(options.device()?, &datasets(&graphs), &options.settings()?, model)?;
            Ok(Self(Arc::new(Mutex::new(worker))))
        })
    }

    fn work(&self, job: &Listener, message: PyBackedBytes, index: usize, of: usize) -> PyResult<Vec<u8>> {
        let worker = self.0.clone();
        job::run(job, move |_, _| {
            worker.lock().unwrap_or_else(PoisonError::into_inner).work(&message, Share { index, of })
        })
    }
}
