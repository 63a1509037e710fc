//! A training graph with the triples held out of it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{FixedNegatives, Graph, Labels, Location, Message, ReadOptions, Result, Triple, read};

/// Everything that a DATA argument holds. All of its graphs share one relation vocabulary.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The graph to learn from.
    pub train: Graph,
    /// Distinct validation triples, in the ids of `train` and in file order.
    pub valid: Vec<Triple>,
    /// Distinct test triples, in the ids of the [answering graph](Self::answering_graph) and in file order.
    pub test: Vec<Triple>,
    /// The graph of other entities on which an inductive data set is tested.
    pub inference: Option<Inference>,
    /// Names, types, descriptions and features.
    pub labels: Labels,
    /// How the files were read. Empty for a data set made in memory.
    pub reading: Reading,
}

/// A graph with the training graph's relations and its own entities.
#[derive(Clone, Debug)]
pub struct Inference {
    /// The facts that a model may use to answer.
    pub graph: Graph,
    /// Further true triples, in the ids of `graph`, which join the filter when ranking.
    pub valid: Vec<Triple>,
}

/// Files, or [frames](ReadOptions::frames), that are named one by one and not found in a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    /// The validation triples.
    pub valid: Option<PathBuf>,
    /// The test triples.
    pub test: Option<PathBuf>,
    /// The inference graph.
    pub inference: Option<PathBuf>,
    /// Further true triples of the inference graph.
    pub inference_valid: Option<PathBuf>,
    /// The relations' ids and names.
    pub relations: Option<PathBuf>,
}

/// What was found while reading a data set.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub(crate) files: Vec<FileReport>,
    pub(crate) other_files: Vec<PathBuf>,
    /// The working folder at the time, to which the paths may be relative.
    pub(crate) base: PathBuf,
    pub(crate) notes: Vec<Message>,
    /// Those of the validation triples, and those of the test triples.
    pub(crate) negatives: [Option<FixedNegatives>; 2],
    /// Every row of the training graph's file, if it was read with a column of times.
    pub(crate) times: Vec<TimedRow>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TimedRow {
    pub triple: Triple,
    /// A finite number. For a date, the seconds since 1970.
    pub time: f64,
}

/// How one file of triples was read.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// `train`, `valid`, `test`, `inference` or `inference-valid`.
    pub split: &'static str,
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its format, encoding and compression, in words.
    pub format: String,
    /// Which columns were used, in words.
    pub columns: String,
    /// The rows that gave a triple, repeats included.
    pub rows: usize,
    /// The rows that repeat an earlier triple.
    pub duplicates: usize,
    /// The rows that were left out because they are marked as false.
    pub false_rows: usize,
    /// The statements that were left out because their object is a literal other than a name or a description.
    pub literals: usize,
    /// The first triples, as head, relation and tail.
    pub first_triples: Vec<[String; 3]>,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// A row of a file that has a weight column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WeightedRow {
    /// The fact.
    pub triple: Triple,
    /// A finite number.
    pub weight: f64,
    /// The line of the file.
    pub line: u64,
}

impl Dataset {
    /// Reads a file of triples, `-` for standard input, a folder or an archive of splits, or a [packed](Self::pack) data set.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::read_parts(path, &Parts::default(), options)
    }

    /// Like [`read`](Self::read), with validation triples from `valid_path` in place of the folder's.
    pub fn read_with_valid(
        path: impl AsRef<Path>,
        valid_path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::read_parts(path, &Parts { valid: Some(valid_path.as_ref().to_owned()), ..Parts::default() }, options)
    }

    /// Like [`read`](Self::read), with these parts beside the file, or in place of the folder's.
    pub fn read_parts(path: impl AsRef<Path>, parts: &Parts, options: &ReadOptions) -> Result<Self> {
        crate::files::recover_folder(path.as_ref())?;
        let mut data = read::dataset(path.as_ref(), parts, options)?;
        data.reading.base = std::env::current_dir().unwrap_or_default();
        Ok(data)
    }

    /// A data set from parts, all in the ids of `train`.
    pub fn new(train: Graph, valid: Vec<Triple>, test: Vec<Triple>) -> Self {
        Self { train, valid, test, inference: None, labels: Labels::default(), reading: Reading::default() }
    }

    /// A data set with nothing held out.
    pub fn from_graph(graph: Graph) -> Self {
        Self::new(graph, Vec::new(), Vec::new())
    }

    /// The graph on which questions are answered: the inference graph if there is one, else the training graph.
    pub fn answering_graph(&self) -> &Graph {
        self.inference.as_ref().map_or(&self.train, |inference| &inference.graph)
    }

    /// The rivals that the data prescribes for its validation triples, if it does.
    pub fn valid_negatives(&self) -> Option<&FixedNegatives> {
        self.reading.negatives[0].as_ref()
    }

    /// The rivals that the data prescribes for its test triples, if it does.
    pub fn test_negatives(&self) -> Option<&FixedNegatives> {
        self.reading.negatives[1].as_ref()
    }

    /// The same data with these fixed negatives in place of its own. A split that has none is ranked against all entities.
    pub fn with_negatives(mut self, valid: Option<FixedNegatives>, test: Option<FixedNegatives>) -> Self {
        self.reading.negatives = [valid, test];
        self
    }

    /// What a user should be told about the files: repeats, overlap between splits, anything skipped or doubtful.
    pub fn notes(&self) -> &[Message] {
        &self.reading.notes
    }

    /// The files that were read, so that a caller can avoid writing over them.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.reading.files.iter().map(|file| &file.path).chain(&self.reading.other_files).map(PathBuf::as_path)
    }

    /// Every row of the answering graph's file, repeats included, if it has a weight column.
    pub fn weighted_rows(&self) -> &[WeightedRow] {
        self.answering_graph().weighted_rows()
    }

    /// The file and line of one of the [weighted rows](Self::weighted_rows).
    pub fn weight_location(&self, row: &WeightedRow) -> Location {
        self.answering_graph().weight_location(row)
    }
}
