//! How a model names its text encoder.

use std::path::Path;

use linkwise_graph::message::{Message, message, setting};
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use crate::download::Download;
use crate::{Error, Result};

/// What a model file keeps of its text encoder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EncoderRecord {
    /// The name of the download, or of the folder.
    pub name: String,
    /// Of its tokenizer and its weights.
    pub checksum: String,
    /// The numbers in a vector.
    pub width: usize,
}

/// A folder may be renamed.
impl PartialEq for EncoderRecord {
    fn eq(&self, other: &Self) -> bool {
        self.checksum == other.checksum && self.width == other.width
    }
}

impl EncoderRecord {
    pub(super) fn demand(&self) -> Message {
        let name = &self.name;
        message!("'{name}', which the model was trained with: give ", setting("text"), " its folder")
    }

    /// Where it was last found, or else the name that it is downloaded by.
    pub(crate) fn last_place(&self) -> Result<String> {
        let remembered = Cache::of(self).place().filter(|folder| Path::new(folder).is_dir());
        let place = remembered.or(published(&self.name).map(|download| download.name));
        place.ok_or_else(|| Error::Unsuitable(message!("cannot find the text encoder ", self.demand()).printable()))
    }
}

/// The encoder that is downloaded by this name.
pub(super) fn published(name: &str) -> Option<Download> {
    Download::named(name).ok().filter(Download::is_encoder)
}
