//! Node classification. A classifier travels as the model that it is stored as.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use linkwise::Result;
use linkwise::classify::{Classes, Classifier, ClassifierSettings};
use linkwise::graph::class_file;
use linkwise::named::{ClassSource, Names};
use linkwise::train::check_outputs;
use pyo3::prelude::*;
use serde_json::json;

use crate::answers::candidates;
use crate::graph::Graph;
use crate::job::{self, Listener};
use crate::model::Model;
use crate::options::Options;
use crate::source::{Source, reading};
use crate::table::{Table, table};
use crate::training::{checkpoint_to_resume, observer};

/// Any of `labels`, `valid`, and `data`, which is the path that the graph was read from.
type Sources = HashMap<String, Source>;

fn path<'a>(sources: &'a Sources, name: &str) -> Option<&'a Path> {
    sources.get(name).map(|source| source.path.as_path())
}

fn class_source(sources: &Sources, options: &Options) -> Result<ClassSource> {
    let (labels, data) = (path(sources, "labels").map(PathBuf::from), path(sources, "data").unwrap_or(Path::new("")));
    ClassSource::new(labels, options.or_default("types")?, options.text("relation")?, data)
}

impl Model {
    fn classifier(&self) -> Result<Classifier> {
        linkwise::Model::clone(&self.model).try_into()
    }
}

/// Fails unless the model is a classifier.
#[pyfunction]
pub fn classes(job: &Listener, model: Model) -> PyResult<Vec<String>> {
    job::run(job, move |_, _| Ok(model.classifier()?.classes().to_vec()))
}

/// Returns the classifier, the run's report as JSON, and the files that it must not replace.
#[pyfunction]
#[pyo3(signature = (job, graph, sources, output, inputs))]
pub fn train_classifier(
    job: &Listener,
    graph: Graph,
    sources: Sources,
    output: Option<PathBuf>,
    mut inputs: Vec<PathBuf>,
) -> PyResult<(Model, String, Vec<PathBuf>)> {
    job::run(job, move |options, caller| {
        let (data, settings) = (&graph.data, options.settings_as::<ClassifierSettings>()?);
        let (source, reading) = (class_source(&sources, options)?, reading(options, sources.values())?);
        let (classes, file) = source.read(Names { graph: &data.train, labels: &data.labels }, "train", &reading)?;
        let output = output.as_deref();
        if output.is_some() {
            caller.wait_for_abandoned_runs()?;
        }
        let checkpoint = checkpoint_to_resume(options, output)?;
        let of_folder = source.valid_file(&settings, checkpoint.as_deref())?;
        let valid_file = path(&sources, "valid").map(PathBuf::from).or(of_folder);
        let valid = valid_file.as_ref().map(|path| Classes::read(path, &reading)).transpose()?;
        caller.notes([&classes].into_iter().chain(&valid).flat_map(Classes::notes));
        let test_file = path(&sources, "data").map(|data| class_file(data, "test")).transpose()?.flatten();
        inputs.extend([file, valid_file, test_file].into_iter().flatten());
        if let Some(output) = output {
            check_outputs(output, inputs.iter().map(PathBuf::as_path))?;
        }
        let mut trainer = Classifier::watched_trainer(
            data,
            &classes,
            valid.as_ref(),
            &settings,
            checkpoint.as_deref(),
            &mut caller.occasional_watch(),
        )?;
        options.text("name")?.inspect(|name| trainer.credit(name));
        if output.is_some() {
            caller.begin_training(trainer.saving())?;
        }
        let settings = trainer.settings().clone();
        let trained = trainer.run(output, &mut observer(caller, options.or_default("awaited")?))?;
        let report = Classifier::try_from(trained.model.clone())?.report(&trained, &settings);
        Ok((trained.model.into(), report.to_string(), inputs))
    })
}

#[pyfunction]
#[pyo3(signature = (job, model, graph, listed))]
pub fn predict_classes(job: &Listener, model: Model, graph: Graph, listed: Option<Source>) -> PyResult<Table> {
    job::run(job, move |options, caller| {
        let k = options.count("k", u32::MAX as usize)?;
        let widened = model.model.with_unlinked_entities(&graph.data);
        let data = widened.as_ref().unwrap_or(&graph.data);
        let classifier = model.classifier()?.for_data(data, &mut caller.occasional_watch())?;
        let names = Names::of(data);
        let entities = candidates(names, listed.as_ref(), options, caller)?;
        caller.notes(classifier.notes_on(names.graph));
        table(names.class_columns(), |rows| names.write_classes(&classifier, entities, k, rows))
    })
}

/// The figures as JSON.
#[pyfunction]
pub fn evaluate_classes(job: &Listener, model: Model, graph: Graph, sources: Sources) -> PyResult<String> {
    job::run(job, move |options, caller| {
        let reading = reading(options, sources.values())?;
        let (classes, _) = class_source(&sources, options)?.read(Names::of(&graph.data), "test", &reading)?;
        let classifier = model.classifier()?;
        let evaluation = classifier.evaluate(&graph.data, &classes)?;
        caller.notes(classifier.notes_on(graph.data.answering_graph()));
        caller.notes(classes.notes());
        caller.notes(evaluation.notes());
        Ok(json!(evaluation).to_string())
    })
}
