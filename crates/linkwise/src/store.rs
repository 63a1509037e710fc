//! The model file: safetensors, with the architecture, the relations and a format version in its header.
//!
//! A checkpoint is a model file with more in it, so whatever opens a model opens a checkpoint.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use linkwise_graph::message::{Job, Message, message};
use linkwise_graph::{printable, write_atomically};
use safetensors::tensor::TensorView;
use safetensors::{SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::download::{Download, cache_folder};
use crate::model::calibration::Calibration;
use crate::model::rulenet::PRETRAINED;
use crate::model::stored::{StoredTensor, TensorFile};
use crate::model::{Architecture, Entities, History, Sketch};
use crate::parameters::Parameters;
use crate::{Error, Model, Result};

/// The newest version of model and checkpoint files. Version 2 adds compact tokens, graph networks and classifiers,
/// version 3 NBFNet's relation start and entity bias, and version 4 blends. A model is written in the oldest version
/// that holds it.
pub const FORMAT_VERSION: u64 = 4;
/// safetensors takes no header above 100 MB. This many bytes are left for the ids in it, each of which may stand twice.
const MOST_ID_BYTES: usize = 32 << 20;
/// The one metadata entry. With a single entry, equal models give equal bytes.
const KEY: &str = "linkwise";

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u64,
    architecture: Architecture,
    relations: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    anchors: Vec<String>,
    history: History,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sketches: Vec<Sketch>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    first_hold_out: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calibration: Option<Calibration>,
    /// CRC-32 of the tensors' bytes, in the order of their names.
    checksum: u32,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    checkpoint: Value,
}

fn checksum<'a>(tensors: impl Iterator<Item = &'a (String, TensorView<'a>)>) -> u32 {
    let mut tensors: Vec<_> = tensors.collect();
    tensors.sort_by_key(|(name, _)| name);
    let mut hasher = crc32fast::Hasher::new();
    tensors.iter().for_each(|(_, tensor)| hasher.update(tensor.data()));
    hasher.finalize()
}

/// A blend's members are whole model files.
fn member_tensor(number: usize) -> String {
    format!("members.{number}")
}

/// The bytes of a model file, with a checkpoint's state and flat tensors if it is one.
pub(crate) fn encode(model: &Model, checkpoint: Value, extras: &[(&str, &[f32])]) -> Vec<u8> {
    let weights = model.parameters.tensors().iter();
    let weights = weights.map(|one| StoredTensor::floats(&one.name, one.shape.clone(), &model.parameters[one.span]));
    let mut stored: Vec<StoredTensor> = weights.collect();
    stored.extend(extras.iter().map(|&(name, values)| StoredTensor::floats(name, vec![values.len()], values)));
    if let Some(entities) = &model.entities {
        stored.extend(entities.to_tensors());
    }
    stored.extend(model.family().further_tensors(model));
    for (number, bytes) in model.members.iter().map(Model::to_bytes).enumerate() {
        stored.push(StoredTensor::bytes(&member_tensor(number), vec![bytes.len()], bytes));
    }
    let tensors: Vec<_> = stored
        .iter()
        .map(|one| {
            (one.name.clone(), TensorView::new(one.dtype, one.shape.clone(), &one.bytes).expect("the shape fits"))
        })
        .collect();
    let header = Header {
        format_version: model.family().format_version(),
        architecture: model.architecture.clone(),
        relations: model.relations.iter().map(|(_, text)| text.to_owned()).collect(),
        anchors: model.anchors.clone(),
        history: model.history.clone(),
        sketches: model.sketches.clone(),
        first_hold_out: model.has_first_hold_out,
        calibration: model.calibration.clone(),
        checksum: checksum(tensors.iter()),
        checkpoint,
    };
    let metadata = HashMap::from([(KEY.to_owned(), serde_json::to_string(&header).expect("the header is plain data"))]);
    safetensors::serialize(tensors, Some(metadata)).expect("the tensors are well formed")
}

/// A model file whose header has been read and whose checksum is right. Its errors are the problem, without a path.
pub(crate) struct Opened<'a> {
    header: Header,
    file: TensorFile<'a>,
}

fn damaged(detail: impl Into<Message>) -> Message {
    message!("the model file is damaged (", detail, "): copy it again, or train again").printable()
}

impl<'a> Opened<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Message> {
        let foreign = || message!("not a linkwise model file: ", Job::Train, " and ", Job::Import, " make them");
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|error| match error {
            SafeTensorError::InvalidHeaderLength | SafeTensorError::MetadataIncompleteBuffer => {
                damaged("it is cut off")
            }
            _ if bytes.is_empty() => damaged("it is empty"),
            _ => foreign(),
        })?;
        let text = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY)).ok_or_else(foreign)?;
        let header: Value = serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
        if let Some(version) = header["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION) {
            return Err(message!(
                "its format, version {version}, is newer than this linkwise reads ({FORMAT_VERSION}): upgrade linkwise"
            ));
        }
        let unknown = |error: serde_json::Error| {
            format!("the model is damaged, or needs a newer linkwise ({})", printable(&error.to_string()))
        };
        let header: Header = serde_json::from_value(header).map_err(unknown)?;
        let tensors = SafeTensors::deserialize(bytes).map_err(|error| damaged(error.to_string()))?;
        if checksum(tensors.tensors().iter()) != header.checksum {
            return Err(damaged("its checksum is wrong"));
        }
        Ok(Self { file: TensorFile { format_version: header.format_version, tensors }, header })
    }

    /// What a checkpoint has beyond the model, or null.
    pub fn checkpoint(&self) -> &Value {
        &self.header.checkpoint
    }

    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Message> {
        self.file.floats(name, shape).ok_or_else(|| damaged(format!("it has no tensor {name} of shape {shape:?}")))
    }

    pub fn model(&self) -> Result<Model, Message> {
        let files = (0..).map_while(|number| self.file.bytes(&member_tensor(number)));
        // A member has no members.
        let members = files.map(|bytes| Opened::new(bytes)?.model_with(Vec::new()));
        self.model_with(members.collect::<Result<_, _>>()?)
    }

    fn model_with(&self, members: Vec<Model>) -> Result<Model, Message> {
        let mut model =
            Model::without_weights(self.header.architecture.clone(), self.header.relations.iter().collect());
        model.entities = Entities::from_tensors(&self.file).map(Arc::new);
        model.anchors = self.header.anchors.clone();
        model.calibration = self.header.calibration.clone();
        model.members = members;
        self.header.architecture.family().read_further_tensors(&mut model, &self.file);
        let layout = model.layout().map_err(|error| damaged(&error))?;
        let mut values = Vec::new();
        for tensor in &layout.tensors {
            values.append(&mut self.floats(&tensor.name, &tensor.shape)?);
        }
        model.parameters = Parameters::new(layout, values);
        model.read_as = Some(self.header.format_version);
        model.history = self.header.history.clone();
        model.sketches = self.header.sketches.clone();
        // The releases that wrote no sketch are those that held triples out in the first way.
        let has_validated = model.history.validation.is_some() || !self.checkpoint().is_null();
        model.has_first_hold_out = self.header.first_hold_out || model.sketches.is_empty() && has_validated;
        Ok(model)
    }
}

/// Opens a file and takes something from it, naming the file in any error.
pub(crate) fn read<T>(path: &Path, take: impl FnOnce(Opened) -> Result<T, Message>) -> Result<T> {
    // The file's bytes, and the tensors that are made of them.
    crate::memory::check_reading(
        "reading the model",
        2.0 * std::fs::metadata(path).map_or(0, |file| file.len()) as f64,
    )?;
    let bytes = std::fs::read(path).map_err(|error| message!("cannot read the model: {error}"));
    bytes
        .and_then(|bytes| take(Opened::new(&bytes)?))
        .map_err(|problem| Error::ModelFile { path: path.to_owned(), problem })
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(write_atomically(path, |file| file.write_all(bytes))?)
}

impl Model {
    /// Fails if the model could not be written to a file.
    pub(crate) fn check_storable(&self) -> Result<()> {
        let ids = self.relations.iter().map(|(_, text)| text).chain(self.anchors.iter().map(String::as_str));
        // The header is JSON within JSON, so an id is escaped twice.
        let escaped = |text: &str| Value::from(text).to_string();
        if ids.map(|text| escaped(&escaped(text)).len()).sum::<usize>() <= MOST_ID_BYTES {
            return Ok(());
        }
        Err(Error::Unsuitable(format!(
            "the ids of the relations take more than the {} MiB that a model file has for them: check which column holds the relations",
            MOST_ID_BYTES >> 20
        ).into()))
    }

    /// The version of the file that it was read from, or else of the one that it would be written to.
    pub fn format_version(&self) -> u64 {
        self.read_as.unwrap_or_else(|| self.family().format_version())
    }

    /// Reads a model file or a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read(path.as_ref(), |file| file.model())
    }

    /// The method of this name, or else the model in this file, or else `pretrained` or the downloaded checkpoint of this
    /// name. A name that is both a method's and a model file's is refused.
    pub fn open(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (name_or_path.as_ref(), name_or_path.as_ref().to_str().unwrap_or_default());
        if name == PRETRAINED && !path.is_file() {
            return Ok(Self::pretrained());
        }
        if let Some(method) = Self::method(name) {
            // Any other file of that name, such as the method's saved results, cannot be meant.
            if path.is_file() && Self::load(path).is_ok() {
                return Err(Error::Settings(message!(
                    "{name} is both a method and a model file in this folder: write ./{name} for the file, or rename it to use the method"
                )));
            }
            return Ok(method);
        }
        let published = (!path.is_file()).then(|| Download::named(name).ok()).flatten().filter(Download::is_checkpoint);
        match published.map(|download| cache_folder().map(|cache| download.path(&cache))).transpose()? {
            Some(cached) if cached.exists() => Self::import(cached),
            Some(_) => Err(Error::ModelFile {
                path: path.to_owned(),
                problem: message!("it is not in the cache: run ", Job::Download.of(name)),
            }),
            // A model file may have been given any name.
            None if path.extension().is_some_and(|extension| extension == "pth") => {
                Self::load(path).or_else(|_| Self::import(path))
            }
            None => Self::load(path),
        }
    }

    /// Writes a model file. An existing file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write(path.as_ref(), &self.to_bytes())
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self, Value::Null, &[])
    }

    /// The model in the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Opened::new(bytes)
            .and_then(|file| file.model())
            .map_err(|problem| Error::ModelFile { path: "the bytes".into(), problem })
    }
}
