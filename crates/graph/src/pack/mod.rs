//! The packed data set: one file that holds every array as it lies in memory, and is mapped instead of parsed.
//!
//! After the magic and the version come `sections` in a fixed order, which `write` and `open` both follow: a header in
//! JSON, the relations, the training graph and its splits, the inference graph if there is one, and the negatives.
//! Version 2 adds the times of the rows at the end. Version 3 adds descriptions and features after those.

mod graphs;
mod sections;
mod tags;
mod texts;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub(crate) use sections::{MAGIC, damaged};
use sections::{Reader, Writer};
pub(crate) use tags::Tags;
pub(crate) use texts::PackedTexts;

use crate::column::{aligned_copy, map_file};
use crate::dataset::TimedRow;
use crate::labels::SetAside;
use crate::negatives::{Source, checksum};
use crate::{
    Dataset, Error, Features, FileReport, FixedNegatives, Graph, IdSets, Inference, Labels, Prefixes, Reading, Result,
    Side, Triple, write_atomically,
};

/// The version of the packed data sets that this release writes.
const PACK_VERSION: u64 = 3;
/// What messages call a packed data set that is in no file.
const BYTES: &str = "<bytes>";

#[derive(Serialize, Deserialize)]
struct Header {
    has_inference: bool,
    /// For the validation and the test triples: how many negatives each side has.
    negatives: [Option<usize>; 2],
    relation_names: Vec<(String, String)>,
    #[serde(default)]
    id_sets: IdSets,
    #[serde(default)]
    prefixes: Prefixes,
    #[serde(default)]
    undirected: BTreeSet<String>,
    #[serde(default)]
    has_times: bool,
    #[serde(default)]
    has_descriptions: bool,
    #[serde(default)]
    feature_width: Option<usize>,
    #[serde(default)]
    feature_columns: Vec<String>,
    #[serde(default)]
    unlinked: SetAside,
}

impl Dataset {
    /// Writes everything in the data set to one file, which [`read`](Self::read) then maps into memory without parsing.
    pub fn pack(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path, |out| self.write_sections(&mut Writer::new(out)?))
    }

    /// What [`pack`](Self::pack) would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        Writer::new(&mut bytes)
            .and_then(|mut out| self.write_sections(&mut out))
            .map_err(Error::writing(BYTES.as_ref()))?;
        Ok(bytes)
    }

    /// The data set in the bytes of a packed one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(&MAGIC) {
            return Err(damaged(BYTES.as_ref(), "it starts wrongly"));
        }
        read(BYTES.as_ref(), aligned_copy(bytes))
    }

    fn write_sections(&self, out: &mut Writer) -> io::Result<()> {
        let named = |(_, id): (_, &str)| Some((id.to_owned(), self.labels.relation_name(id)?.to_owned()));
        out.column(&serde_json::to_vec(&Header {
            has_inference: self.inference.is_some(),
            negatives: self.reading.negatives.each_ref().map(|split| split.as_ref().map(FixedNegatives::per_side)),
            relation_names: self.train.relations().iter().filter_map(named).collect(),
            id_sets: self.labels.id_sets.clone(),
            prefixes: self.labels.prefixes.clone(),
            undirected: self.labels.undirected.clone(),
            has_times: !self.reading.times.is_empty(),
            has_descriptions: self.labels.has_descriptions(),
            feature_width: self.labels.features().map(Features::width),
            feature_columns: self.labels.features().map_or(Vec::new(), |features| features.columns().to_vec()),
            unlinked: SetAside::clone(&self.labels.unlinked),
        })?)?;
        texts::write(out, self.train.relations())?;
        let inference = self.inference.as_ref().map(|inference| (&inference.graph, &inference.valid));
        for (graph, valid) in [(&self.train, &self.valid)].into_iter().chain(inference) {
            graphs::write(out, graph)?;
            tags::write_labels(out, graph, &self.labels)?;
            out.column(valid)?;
        }
        out.column(&self.test)?;
        self.reading.negatives.iter().flatten().try_for_each(|negatives| write_negatives(out, negatives))?;
        if !self.reading.times.is_empty() {
            out.column(&self.reading.times.iter().map(|row| row.triple).collect::<Vec<_>>())?;
            out.column(&self.reading.times.iter().map(|row| row.time).collect::<Vec<_>>())?;
        }
        if self.labels.has_descriptions() {
            for graph in [&self.train].into_iter().chain(inference.map(|(graph, _)| graph)) {
                tags::write_descriptions(out, graph, &self.labels)?;
            }
        }
        if let Some(features) = self.labels.features() {
            texts::write(out, &features.keys)?;
            out.column(&features.values)?;
        }
        Ok(())
    }
}

fn read_times(file: &mut Reader, graph: &Graph) -> Result<Vec<TimedRow>> {
    let triples = graphs::read_triples(file, graph)?;
    let times = file.column::<f64>()?;
    file.require(times.len() == triples.len() && times.iter().all(|time| time.is_finite()), "the times do not fit")?;
    Ok(triples.into_iter().zip(times.iter()).map(|(triple, &time)| TimedRow { triple, time }).collect())
}

fn read_features(file: &mut Reader, width: usize) -> Result<Features> {
    let keys = texts::read(file)?;
    let values = file.column::<f32>()?;
    let fits = width > 0 && keys.len().checked_mul(width) == Some(values.len());
    file.require(fits && values.iter().all(|value| value.is_finite()), "the features do not fit")?;
    Ok(Features { keys: keys.into(), width, values, columns: Arc::default() })
}

fn write_negatives(out: &mut Writer, negatives: &FixedNegatives) -> io::Result<()> {
    out.column(&negatives.triples)?;
    let asked = negatives.triples.iter().flat_map(|&triple| Side::BOTH.map(|side| (triple, side)));
    let rows = asked.map(|(triple, side)| {
        let rivals = negatives.of(triple, side).map_err(io::Error::other)?;
        Ok(rivals.iter().map(|rival| rival.0).chain([checksum(&rivals)]).collect())
    });
    out.unchecked_column(2 * negatives.triples.len() * (negatives.per_side + 1), rows)
}

fn read_negatives(file: &mut Reader, per_side: usize, graph: &Graph) -> Result<FixedNegatives> {
    let (triples, values) = (file.column::<Triple>()?, file.unchecked_column()?);
    let expected = per_side.checked_add(1).and_then(|row| row.checked_mul(2 * triples.len()));
    file.require(per_side > 0 && expected == Some(values.len()) && triples.is_sorted(), "the negatives do not fit")?;
    let source = Source::Packed { values, path: file.path.to_owned(), entities: graph.entities().len() };
    Ok(FixedNegatives { triples, per_side, source: Arc::new(source) })
}

/// Whether this is a plain file that starts as a packed data set does. A pipe is not touched.
pub(crate) fn is_packed(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
}

pub(crate) fn open(path: &Path) -> Result<Dataset> {
    read(path, map_file(path)?)
}

fn read(path: &Path, bytes: Bytes) -> Result<Dataset> {
    let file = &mut Reader::new(path, bytes)?;
    let header: Header =
        serde_json::from_slice(&file.column::<u8>()?).map_err(|_| damaged(path, "its header cannot be read"))?;
    let (relations, mut labels) = (Arc::new(texts::read(file)?), Labels::default());
    header.relation_names.iter().for_each(|(id, name)| labels.set_relation_name(id, name));
    labels.id_sets = header.id_sets;
    labels.prefixes = header.prefixes;
    labels.undirected = header.undirected;
    let mut read_graph = || -> Result<_> {
        let graph = graphs::read(file, &relations)?;
        labels.add_packed(Tags::read(file, &graph)?, Tags::read(file, &graph)?);
        Ok(Inference { valid: graphs::read_triples(file, &graph)?, graph })
    };
    let Inference { graph: train, valid } = read_graph()?;
    let inference = header.has_inference.then(read_graph).transpose()?;
    let answering = inference.as_ref().map_or(&train, |inference| &inference.graph);
    let test = graphs::read_triples(file, answering)?;
    let mut reading = Reading { files: vec![report(path, &train)], ..Reading::default() };
    for (split, graph) in [&train, answering].into_iter().enumerate() {
        reading.negatives[split] =
            header.negatives[split].map(|count| read_negatives(file, count, graph)).transpose()?;
    }
    if header.has_times {
        reading.times = read_times(file, &train)?;
    }
    if header.has_descriptions {
        for graph in [&train].into_iter().chain(inference.as_ref().map(|inference| &inference.graph)) {
            labels.add_packed_descriptions(Tags::read(file, graph)?);
        }
    }
    labels.features = header.feature_width.map(|width| read_features(file, width)).transpose()?;
    labels.unlinked = header.unlinked.into();
    file.finish()?;
    let mut data = Dataset { train, valid, test, inference, labels, reading };
    data.name_features(header.feature_columns);
    Ok(data)
}

fn report(path: &Path, graph: &Graph) -> FileReport {
    let (entities, relations) = (graph.entities(), graph.relations());
    let texts = |triple: &Triple| triple.texts(entities, relations).map(str::to_owned);
    FileReport {
        split: "train",
        path: path.to_owned(),
        format: "packed".into(),
        columns: "as they were read for packing".into(),
        rows: graph.triples().len(),
        first_triples: graph.triples().iter().take(5).map(texts).collect(),
        ..FileReport::default()
    }
}
