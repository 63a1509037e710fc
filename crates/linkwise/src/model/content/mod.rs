//! What entities bring of their own: the vectors of their texts, and the user's features.
//!
//! A model that reads them records its [`Sources`], and holds none of the vectors. [`Model::for_data`] gathers them from
//! the data at hand, and [`Inputs`] lays them out for one graph.

mod inputs;
mod scaling;

use std::collections::HashSet;
use std::hash::Hasher;
use std::sync::Arc;

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{Dataset, EntityId, Features, Id, Vocabulary, printable};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

pub(crate) use inputs::Inputs;
pub(crate) use scaling::Scaling;

use crate::error::check_quantity;
use crate::progress::Watch;
pub use crate::text::EncoderRecord;
use crate::text::{self, TextEncoder, entity_text, has_words};
use crate::{Error, Model, Result};

const WIDEST: usize = 16_384;
/// The entities that are looked at to see whether a graph has text.
const SAMPLED: usize = 200;

/// What a model reads of each entity, beside its edges.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Sources {
    /// The encoder of names and descriptions.
    pub text: Option<EncoderRecord>,
    /// Whether ids stand in for names, since the training data had none.
    pub reads_ids: bool,
    /// The numbers in a vector of features.
    pub features: Option<usize>,
    /// Their names, if they had any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub feature_columns: Vec<String>,
}

fn keys(data: &Dataset) -> impl Iterator<Item = &str> {
    let later = data.inference.iter().flat_map(|inference| inference.graph.entities().iter());
    let later = later.filter(|(_, key)| data.train.entities().get(key).is_none());
    data.train.entities().iter().chain(later).map(|(_, key)| key)
}

impl Sources {
    /// Those of a new model: the data's features, and its text if an encoder is named.
    pub(crate) fn of(data: &Dataset, encoder: Option<&str>) -> Result<Self> {
        Ok(Self {
            text: encoder.map(TextEncoder::open).transpose()?.map(|found| found.record),
            reads_ids: encoder.is_some() && keys(data).all(|key| data.labels.entity_name(key).is_none()),
            features: data.labels.features().map(Features::width),
            feature_columns: data.labels.features().map_or(Vec::new(), |features| features.columns().to_vec()),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.widths().is_empty()
    }

    /// That of each source that it has, the text's first.
    fn widths(&self) -> Vec<usize> {
        self.text.iter().map(|text| text.width).chain(self.features).collect()
    }

    /// The numbers in all of an entity's vectors.
    pub(crate) fn width(&self) -> usize {
        self.widths().iter().sum()
    }

    /// The numbers in a row of [`Inputs`].
    pub(crate) fn input_width(&self) -> usize {
        self.width() + self.widths().len()
    }

    /// They may come from a file.
    pub(crate) fn check(&self) -> Result<()> {
        self.widths().into_iter().try_for_each(|width| check_quantity("the width of a vector", width, 1..=WIDEST))
    }

    /// A hint for a run that has no encoder, if most entities have words in their names or descriptions.
    pub(crate) fn hint_at_text(data: &Dataset) -> Option<Message> {
        let entities = data.train.entities();
        let sample = entities.iter().step_by(entities.len().div_ceil(SAMPLED).max(1));
        let size = sample.len();
        let with_text = sample.filter_map(|(_, key)| entity_text(&data.labels, key, false));
        (2 * with_text.filter(|text| has_words(text)).count() > size).then(|| {
            message!(
                "the entities have names or descriptions, which ",
                setting("text").word("minilm"),
                " would use too"
            )
        })
    }
}

#[derive(Debug)]
struct TextVectors {
    keys: Vocabulary<EntityId>,
    values: Vec<f32>,
}

/// The vectors of one data set's entities, by their keys.
#[derive(Debug)]
pub(crate) struct Content {
    pub sources: Sources,
    /// Of the texts, their encoder and the features.
    pub fingerprint: u64,
    text: Option<TextVectors>,
    features: Option<Features>,
}

/// Other names for all columns are no sign of a mistake, but a known name in another place is.
fn check_order(trained: &[String], given: &[String]) -> Result<()> {
    let known: HashSet<&String> = trained.iter().collect();
    let Some((usual, moved)) = trained.iter().zip(given).find(|(usual, name)| usual != name && known.contains(name))
    else {
        return Ok(());
    };
    let [usual, moved] = [usual, moved].map(|name| printable(name));
    Err(Error::Unsuitable(message!(
        "the features have the column '{moved}' where the model was trained with '{usual}': put the columns in the order of training"
    )))
}

fn features_for<'a>(sources: &Sources, data: &'a Dataset) -> Result<Option<&'a Features>> {
    let Some(width) = sources.features else { return Ok(None) };
    let problem = match data.labels.features() {
        Some(features) if features.width() == width => {
            return check_order(&sources.feature_columns, features.columns()).map(|()| Some(features));
        }
        Some(features) => message!(format!("these have {}", features.width())),
        None => message!("the data has none"),
    };
    Err(Error::Unsuitable(message!(
        "the model was trained with features of {width} numbers, and ",
        problem,
        ": give ",
        setting("features").file(),
        " as in training"
    )))
}

impl Content {
    /// `earlier` is returned if it is what would be made. `encoder` says where that is, if the user has.
    pub fn gather(
        sources: &Sources,
        encoder: Option<&str>,
        data: &Dataset,
        earlier: Option<&Arc<Self>>,
        watch: Watch,
    ) -> Result<Arc<Self>> {
        let features = features_for(sources, data)?;
        let with_text = |key| Some((key, entity_text(&data.labels, key, sources.reads_ids)?));
        let (owners, texts): (Vec<&str>, Vec<String>) =
            keys(data).filter(|_| sources.text.is_some()).filter_map(with_text).unzip();
        if sources.text.is_some() && texts.is_empty() {
            return Err(Error::Unsuitable(message!(
                "the model reads text, and no entity has a name or a description: give them in ",
                setting("nodes").file()
            )));
        }
        let mut hasher = XxHash64::with_seed(0);
        let mut hash =
            |key: &str, bytes: &[u8]| [key.as_bytes(), &[0xff], bytes, &[0xff]].map(|part| hasher.write(part));
        owners.iter().zip(&texts).for_each(|(key, text)| _ = hash(key, text.as_bytes()));
        for features in features.iter() {
            features.keys().for_each(|key| _ = hash(key, bytemuck::cast_slice(features.of(key).unwrap_or_default())));
        }
        sources.text.iter().for_each(|encoder| hasher.write(encoder.checksum.as_bytes()));
        let fingerprint = hasher.finish();
        if let Some(same) = earlier.filter(|one| one.fingerprint == fingerprint && one.sources == *sources) {
            return Ok(same.clone());
        }
        let values = sources.text.as_ref().map(|record| text::vectors(record, encoder, &texts, watch)).transpose()?;
        let text = values.map(|values| TextVectors { keys: owners.iter().collect(), values });
        Ok(Arc::new(Self { sources: sources.clone(), fingerprint, text, features: features.cloned() }))
    }

    /// An entity's vector from one of the sources, which are counted as in [`Sources::widths`].
    fn vector(&self, source: usize, key: &str) -> Option<&[f32]> {
        match &self.text {
            Some(TextVectors { keys, values }) if source == 0 => {
                let width = values.len() / keys.len();
                Some(&values[keys.get(key)?.index() * width..][..width])
            }
            _ => self.features.as_ref()?.of(key),
        }
    }

    /// Whether an entity has a vector from any source.
    pub fn has(&self, key: &str) -> bool {
        (0..self.sources.widths().len()).any(|source| self.vector(source, key).is_some())
    }
}

/// What a model has in order to read its sources. Only the scaling is in its file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reader {
    pub scaling: Option<Arc<Scaling>>,
    /// Where the user says that the text encoder is.
    pub encoder: Option<String>,
    pub content: Option<Arc<Content>>,
}

impl Model {
    /// What it reads of each entity beside its edges, if anything.
    pub fn sources(&self) -> Option<&Sources> {
        self.family().sources().or_else(|| self.members.iter().find_map(Self::sources))
    }

    /// The model, told where its text encoder is: the name of a download, or a folder. Any other encoder than the one
    /// that it was trained with is refused. This is needed only for a folder that has moved.
    pub fn with_encoder(mut self, place: &str) -> Result<Self> {
        let record = self.sources().and_then(|sources| sources.text.as_ref());
        let unused = || Error::Settings(message!("the model reads no text: leave out ", setting("text")));
        TextEncoder::of_record(record.ok_or_else(unused)?, Some(place))?;
        self.reader.encoder = Some(place.to_owned());
        Ok(self)
    }

    /// The model with the text and the features of this data's entities, if it reads any. Texts that are not in the
    /// cache are encoded. Whatever takes a `Dataset` does this itself, so only calls that take a `Graph` need it.
    pub fn for_data(&self, data: &Dataset, watch: Watch) -> Result<Self> {
        self.for_data_like(data, self.reader.content.as_ref(), watch)
    }

    /// Like [`for_data`](Self::for_data), with content that may be the very one needed.
    pub(crate) fn for_data_like(&self, data: &Dataset, earlier: Option<&Arc<Content>>, watch: Watch) -> Result<Self> {
        let mut model = self.clone();
        if let Some(sources) = self.sources() {
            model.read_from(&Content::gather(sources, self.reader.encoder.as_deref(), data, earlier, watch)?);
        }
        Ok(model)
    }

    pub(crate) fn read_from(&mut self, content: &Arc<Content>) {
        self.reader.content = Some(content.clone());
        self.members.iter_mut().for_each(|member| member.read_from(content));
    }

    /// The data with the entities that are in no triple and that this model can read, if there are any.
    pub fn with_unlinked_entities(&self, data: &Dataset) -> Option<Dataset> {
        let sources = self.sources()?;
        data.with_unlinked(sources.text.is_some(), sources.features.is_some())
    }

    /// What a user should know if the data has features and the model does not use them.
    pub fn note_on_features(&self, data: &Dataset) -> Option<Message> {
        let is_unused = data.labels.features().is_some() && self.sources().is_none_or(|own| own.features.is_none());
        is_unused.then(|| message!(setting("features"), " has no effect: the model does not read any"))
    }
}
