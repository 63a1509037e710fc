//! A data set, and what needs no model.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use linkwise::graph::split::{Latest, SplitFolder, SplitOptions, split};
use linkwise::graph::{Cell, NodeTable, Parts, check_output, inspect};
use linkwise::memory::Room;
use linkwise::message::{message, setting};
use linkwise::named::{Names, RowSink, Tokenized, data_name};
use linkwise::{Dataset, Error, ReadOptions, Result, Triple, paths};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::{Value, json};

use crate::job::{self, Listener};
use crate::source::{Source, reading};
use crate::table::{Table, table};
use crate::wording::Keywords;

/// A link of a path as JSON, as that JSON's text, and as Python's objects.
const BYTES_PER_PATH_LINK: f64 = 1500.0;

#[pyclass(frozen, from_py_object, module = "linkwise._native")]
#[derive(Clone)]
pub struct Graph {
    pub data: Arc<Dataset>,
}

impl From<Dataset> for Graph {
    fn from(data: Dataset) -> Self {
        Self { data: Arc::new(data) }
    }
}

/// A split's triples, and the graph whose ids they are in.
fn part<'a>(data: &'a Dataset, split: &str) -> Result<(&'a linkwise::Graph, &'a [Triple])> {
    let train = &data.train;
    let answering = data.answering_graph();
    let inference = data.inference.as_ref();
    Ok(match split {
        "train" => (train, train.triples()),
        "valid" => (train, &data.valid),
        "test" => (answering, &data.test),
        "inference" => (answering, inference.map_or(&[], |inference| inference.graph.triples())),
        "inference_valid" => (answering, inference.map_or(&[], |inference| &inference.valid)),
        _ => return Err(Error::Settings(format!("split: {split:?} is not one of {}", SPLITS.join(", ")).into())),
    })
}

const SPLITS: [&str; 5] = ["train", "valid", "test", "inference", "inference_valid"];

#[pymethods]
impl Graph {
    /// `sources` are named as the splits are, or `nodes`, `relations`, `features`, and `nodes of SET` for a set of ids.
    #[staticmethod]
    fn read(job: &Listener, sources: HashMap<String, Source>) -> PyResult<Self> {
        job::run(job, move |options, caller| {
            let path = |name: &str| sources.get(name).map(|source| source.path.clone());
            let of_set = |name: &String| {
                Some(NodeTable { path: path(name)?, set: Some(name.strip_prefix("nodes of ")?.to_owned()) })
            };
            let reading = ReadOptions {
                columns: options.get("columns")?,
                header: options.get("header")?,
                truth: options.text("truth")?,
                time: options.text("time")?,
                id_sets: options.get("id_sets")?,
                sheet: options.text("sheet")?,
                nodes: path("nodes"),
                more_nodes: sources.keys().filter_map(of_set).collect(),
                nodes_key: options.text("nodes_key")?,
                relations: path("relations"),
                features: path("features"),
                ..reading(options, sources.values())?
            };
            let [train, valid, test, inference, inference_valid] = SPLITS.map(path);
            let parts = Parts { valid, test, inference, inference_valid, ..Parts::default() };
            let data = Dataset::read_parts(train.unwrap_or_default(), &parts, &reading)?;
            caller.notes(data.notes());
            Ok(data.into())
        })
    }

    #[staticmethod]
    fn families(job: &Listener) -> PyResult<Self> {
        job::run(job, |options, _| {
            let first = options.or_default::<u32>("first")? as usize;
            let count = options.count("count", 1_000_000)?;
            Ok(linkwise::families(first..first + count.unwrap_or(1), options.or_default("seed")?).into())
        })
    }

    #[staticmethod]
    fn from_bytes(job: &Listener, bytes: PyBackedBytes) -> PyResult<Self> {
        job::run(job, move |_, _| Ok(Dataset::from_bytes(&bytes)?.into()))
    }

    #[staticmethod]
    fn data_name(path: PathBuf) -> String {
        data_name(&path)
    }

    fn to_bytes(&self, job: &Listener) -> PyResult<Vec<u8>> {
        let data = self.data.clone();
        job::run(job, move |_, _| Ok(data.to_bytes()?))
    }

    fn pack(&self, job: &Listener, path: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
        let data = self.data.clone();
        job::run(job, move |_, caller| {
            check_output(&path, inputs.iter().map(PathBuf::as_path))?;
            caller.begin_writing()?;
            Ok(data.pack(path)?)
        })
    }

    /// With these entities too, as isolated nodes where they are new.
    fn with_entities(&self, job: &Listener, ids: Vec<String>) -> PyResult<Self> {
        let data = self.data.clone();
        job::run(job, move |_, _| {
            let graph = &data.train;
            let mut entities = graph.entities().clone();
            entities.insert_all(&ids.iter().map(String::as_str).collect::<Vec<_>>());
            let train = linkwise::Graph::new(entities.into(), graph.relations().clone().into(), graph.triples().into());
            Ok(Dataset { train, ..Dataset::clone(&data) }.into())
        })
    }

    /// `values` are the bytes of one vector after another, in single precision.
    fn with_features(
        &self,
        job: &Listener,
        ids: Vec<String>,
        values: PyBackedBytes,
        columns: Vec<String>,
    ) -> PyResult<Self> {
        let data = self.data.clone();
        job::run(job, move |_, _| {
            let mut data = Dataset::clone(&data);
            data.set_features(&ids, &bytemuck::pod_collect_to_vec(&values))?;
            data.name_features(columns);
            Ok(data.into())
        })
    }

    fn files(&self) -> Vec<PathBuf> {
        self.data.paths().map(PathBuf::from).collect()
    }

    /// The triples of each split, and the entities and relations of the training graph.
    fn sizes(&self) -> HashMap<&'static str, usize> {
        let train = &self.data.train;
        let size = |split| part(&self.data, split).map_or(0, |(_, triples)| triples.len());
        let vocabularies = [("entities", train.entities().len()), ("relations", train.relations().len())];
        SPLITS.map(|split| (split, size(split))).into_iter().chain(vocabularies).collect()
    }

    fn entities(&self, answering: bool) -> Vec<&str> {
        let graph = if answering { self.data.answering_graph() } else { &self.data.train };
        graph.entities().iter().map(|entry| entry.1).collect()
    }

    fn relations(&self) -> Vec<&str> {
        self.data.train.relations().iter().map(|entry| entry.1).collect()
    }

    fn triples(&self, job: &Listener) -> PyResult<Table> {
        let data = self.data.clone();
        job::run(job, move |options, _| {
            let (graph, triples) = part(&data, &options.required::<String>("split")?)?;
            let names = Names { graph, labels: &data.labels };
            let weight = graph.weights().map(|_| "weight");
            let columns = [&["head", "relation", "tail"], weight.as_slice(), names.name_columns()].concat();
            table(columns, |rows| {
                triples.iter().try_for_each(|&triple| {
                    let weight = weight.map(|_| graph.weight(triple).map_or(Cell::Empty, Cell::Number));
                    rows.row(
                        names.ids(triple).map(Cell::Text).into_iter().chain(weight).chain(names.name_cells(triple)),
                    )
                })
            })
        })
    }

    /// The report as JSON and as text.
    fn inspect(&self, job: &Listener) -> PyResult<(String, String)> {
        let data = self.data.clone();
        job::run(job, move |_, _| {
            let report = inspect(&data).worded(&Keywords);
            Ok((json!(report).to_string(), report.to_string()))
        })
    }

    #[pyo3(signature = (job, output))]
    fn split(&self, job: &Listener, output: Option<PathBuf>) -> PyResult<Self> {
        let data = self.data.clone();
        job::run(job, move |options, caller| {
            let find = |text: &String| data.labels.find_relation(&data.train, text);
            let latest = if options.or_default("per_head")? { Latest::PerHead } else { Latest::Overall };
            let chosen = SplitOptions {
                time: options.text("time")?.map(|_| latest),
                valid: options.required("valid")?,
                test: options.required("test")?,
                targets: options.or_default::<Vec<String>>("target")?.iter().map(find).collect::<Result<_, _>>()?,
                inductive: options.or_default("inductive")?,
                new_entities: options.or_default("new_entities")?,
                cold_entities: options.or_default("cold_entities")?,
                undirected: options.or_default("undirected")?,
                seed: options.or_default("seed")?,
            };
            chosen.check().map_err(|error| Error::Settings(error.message()))?;
            let parts = split(&data, &chosen)?;
            caller.notes(&parts.notes);
            if let Some(folder) = output {
                caller.begin_writing()?;
                parts.write_into(&SplitFolder::claim(folder)?.force(options.or_default("force")?))?;
            }
            Ok(parts.to_dataset().into())
        })
    }

    /// The columns, and a JSON list of objects.
    fn paths(&self, job: &Listener) -> PyResult<(Vec<&'static str>, String)> {
        let data = self.data.clone();
        job::run(job, move |options, caller| {
            let chosen = paths::Options {
                undirected: options.or_default("undirected")?,
                beta: options.get("beta")?,
                alpha: options.get("alpha")?,
                max_hops: options.get("max_hops")?,
            };
            let from = options.required::<String>("from_")?;
            let to = options.text("to")?;
            let method = options.choice("method")?.ok_or_else(|| Error::Settings("method: it needs a value".into()))?;
            let k = options.count("k", u32::MAX as usize)?;
            let reached = Names::of(&data).reach((&from, to.as_deref()), method, &chosen, k)?;
            caller.notes(&reached.notes);
            let bytes: f64 = reached.path_lengths().map(|links| BYTES_PER_PATH_LINK * (links + 1) as f64).sum();
            if let Some(room) = Room::if_short_of(bytes) {
                let remedy = message!(setting("to"), ", or a low ", setting("k"));
                return Err(room.refuse("holding the paths", bytes, [remedy]).into());
            }
            Ok(([reached.columns(), vec!["edges"]].concat(), reached.json().collect::<Value>().to_string()))
        })
    }

    /// The summary as JSON, and the tokens.
    fn tokenize(&self, job: &Listener) -> PyResult<(String, Table)> {
        let data = self.data.clone();
        job::run(job, move |options, _| {
            let tokenized = Tokenized::new(&data, &options.settings()?, options.text("entity")?.as_deref())?;
            Ok((tokenized.report().to_string(), table(tokenized.columns(), |rows| tokenized.rows(rows))?))
        })
    }
}
