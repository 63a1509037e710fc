//! Finding a text encoder, and telling it from any other.

use std::path::{Path, PathBuf};

use linkwise_graph::message::{Job, message, setting};
use linkwise_text::{Encoder, Files, built_in_graph};

use super::cache::Cache;
use super::record::{EncoderRecord, published};
use crate::download::{Download, TOKENIZER_FILE, cache_folder, sha256};
use crate::{Error, Result, memory};

const PUBLISHED_WEIGHTS_FILE: &str = "model.safetensors";
const ONNX_FILES: [&str; 2] = ["model.onnx", "onnx/model.onnx"];
/// What exporters add to the name of an ONNX file for the file of its weights.
const ONNX_WEIGHTS_EXTENSIONS: [&str; 2] = ["onnx_data", "onnx.data"];

pub(crate) struct TextEncoder {
    pub record: EncoderRecord,
    encoder: Encoder,
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::Unsuitable(message!("cannot use the text encoder: {cause}").printable())
}

fn checksum_of(path: &Path) -> Result<String> {
    // Its bytes, and the weights as they are laid out for products.
    memory::check_reading(path.display(), 2.0 * std::fs::metadata(path).map_or(0, |file| file.len()) as f64)?;
    Ok(sha256(&std::fs::read(path).map_err(|cause| unusable(format_args!("{}: {cause}", path.display())))?))
}

/// The folder that a user means by a download's name or by a path.
fn folder_of(place: &str) -> Result<PathBuf> {
    let Some(download) = published(place) else {
        return Some(PathBuf::from(place)).filter(|folder| folder.is_dir()).ok_or_else(|| {
            let problem = message!(setting("text"), " takes minilm, multilingual or a folder, and '{place}' is none");
            Error::Settings(problem.printable())
        });
    };
    let folder = download.path(&cache_folder()?);
    if download.files.iter().all(|file| folder.join(&file.name).is_file()) {
        return Ok(folder);
    }
    Err(Error::Unsuitable(message!("the text encoder {place} is not in the cache: run ", Job::Download.of(place))))
}

/// A folder's network.
struct Network {
    name: String,
    weights: PathBuf,
    graph: Option<&'static [u8]>,
    checksum: String,
}

impl Network {
    /// None unless the folder has the very weights of an encoder that can be downloaded.
    fn published_in(folder: &Path) -> Result<Option<Self>> {
        let weights = folder.join(PUBLISHED_WEIGHTS_FILE);
        let Some(checksum) = weights.is_file().then(|| checksum_of(&weights)).transpose()? else { return Ok(None) };
        let found = Download::all().into_iter().find(|one| one.files.iter().any(|file| file.sha256 == checksum));
        Ok(found.map(|Download { name, .. }| Self { graph: built_in_graph(&name), name, weights, checksum }))
    }

    fn find(folder: &Path, place: &str) -> Result<Self> {
        if let Some(network) = Self::published_in(folder)? {
            return Ok(network);
        }
        let Some(weights) = ONNX_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file()) else {
            let problem = match published(place) {
                Some(_) => message!("the text encoder {place} is damaged: run ", Job::Download.of(place)),
                None => message!("{place} has no model.onnx: export the encoder with `optimum-cli export onnx`"),
            };
            return Err(Error::Unsuitable(problem.printable()));
        };
        let beside = ONNX_WEIGHTS_EXTENSIONS.map(|extension| weights.with_extension(extension));
        let files = [&weights].into_iter().chain(beside.iter().filter(|path| path.is_file()));
        let checksum = files.map(|path| checksum_of(path)).collect::<Result<String>>()?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, weights, graph: None, checksum })
    }
}

impl TextEncoder {
    /// `place` is the name of a download, or a folder.
    pub fn open(place: &str) -> Result<Self> {
        let folder = dunce::canonicalize(folder_of(place)?).map_err(unusable)?;
        let Network { name, weights, graph, checksum } = Network::find(&folder, place)?;
        let tokenizer = folder.join(TOKENIZER_FILE);
        let checksum = sha256((checksum + &checksum_of(&tokenizer)?).as_bytes());
        let encoder = Encoder::load(Files { tokenizer, weights, graph }).map_err(unusable)?;
        let width = encoder.encode(&["a"]).map_err(unusable)?[0].len();
        let record = EncoderRecord { name, checksum, width };
        folder.to_str().inspect(|folder| Cache::of(&record).remember_place(folder));
        Ok(Self { record, encoder })
    }

    /// The encoder that a model was trained with. Any other is refused.
    pub fn of_record(record: &EncoderRecord, given: Option<&str>) -> Result<Self> {
        let place = given.map_or_else(|| record.last_place(), |place| Ok(place.to_owned()))?;
        let found = Self::open(&place)?;
        if found.record == *record {
            return Ok(found);
        }
        Err(Error::Unsuitable(message!("{place} is another encoder than ", record.demand()).printable()))
    }

    /// The texts' vectors, one after another.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let values = self.encoder.encode(texts).map_err(unusable)?.concat();
        let fits = values.len() == texts.len() * self.record.width;
        fits.then_some(values).ok_or_else(|| unusable("its vectors differ in length"))
    }
}
