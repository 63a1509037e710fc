//! Published checkpoints, text encoders and data sets, fetched into the user's cache. Nothing else in linkwise uses the network.

#[cfg_attr(not(feature = "download"), path = "no_client.rs")]
mod client;

use std::path::{Path, PathBuf};

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{printable, write_atomically};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// Where the paths of checkpoints and data sets start, unless a mirror is given.
pub const ORIGIN: &str = "https://raw.githubusercontent.com";
const ENCODER_ORIGIN: &str = "https://huggingface.co";
/// Every text encoder's folder has one.
pub(crate) const TOKENIZER_FILE: &str = "tokenizer.json";

/// A checkpoint, which is one file, or a text encoder or a data set, which is a folder.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Download {
    /// What `linkwise download` calls it.
    pub name: String,
    /// Who made it, where it is taken from, and its licence.
    pub credit: String,
    /// For a checkpoint, the graphs on which its results are not zero-shot.
    #[serde(default)]
    pub trained_on: Vec<String>,
    /// The repository and commit that its files are in.
    pub source: String,
    /// Its files. A data set's training file is last, so that an unfinished folder cannot be read as a whole one.
    pub files: Vec<RemoteFile>,
}

/// One file of a [`Download`].
#[derive(Clone, Debug, Deserialize)]
pub struct RemoteFile {
    /// Its name in the cache.
    pub name: String,
    /// Its path in the source.
    pub path: String,
    /// Its SHA-256, in hexadecimal.
    pub sha256: String,
}

/// The folder that `LINKWISE_CACHE` names, or else `linkwise` in the user's cache folder.
pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("LINKWISE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let usual = || Some(dirs::cache_dir()?.join("linkwise"));
    chosen.or_else(usual).ok_or_else(|| Error::Download("there is no cache folder: name one in LINKWISE_CACHE".into()))
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Download {
    /// Everything that can be downloaded.
    pub fn all() -> Vec<Self> {
        #[derive(Deserialize)]
        struct Catalogue {
            download: Vec<Download>,
        }
        toml::from_str::<Catalogue>(include_str!("../../downloads.toml"))
            .expect("the catalogue is well formed")
            .download
    }

    /// The one with this name.
    pub fn named(name: &str) -> Result<Self> {
        Self::all().into_iter().find(|download| download.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().into_iter().map(|download| download.name).collect();
            Error::Settings(
                format!("there is no download '{}'; these are: {}", printable(name), names.join(", ")).into(),
            )
        })
    }

    /// The published checkpoint that has these bytes.
    pub(crate) fn of_file(bytes: &[u8]) -> Option<Self> {
        let checksum = sha256(bytes);
        Self::all().into_iter().find(|download| download.files[0].sha256 == checksum)
    }

    /// Whether it is a model that answers on graphs.
    pub fn is_checkpoint(&self) -> bool {
        !self.trained_on.is_empty()
    }

    /// Whether it is a text encoder.
    pub fn is_encoder(&self) -> bool {
        self.files.iter().any(|file| file.name == TOKENIZER_FILE)
    }

    /// The server that it is published on.
    pub fn origin(&self) -> &'static str {
        if self.is_encoder() { ENCODER_ORIGIN } else { ORIGIN }
    }

    fn folder(&self, cache: &Path) -> PathBuf {
        if self.is_checkpoint() { cache.to_owned() } else { cache.join(&self.name) }
    }

    /// Where it is, or would be, in a cache: the path to give as MODEL or DATA.
    pub fn path(&self, cache: &Path) -> PathBuf {
        if self.is_checkpoint() { cache.join(&self.files[0].name) } else { self.folder(cache) }
    }

    /// Gets the files that the cache lacks or has damaged, and returns the [`path`](Self::path). A file appears only
    /// once its checksum is right. `progress` is told the file's name, its bytes so far and their total.
    pub fn fetch(
        &self,
        origin: &str,
        cache: &Path,
        progress: &mut dyn FnMut(&str, u64, Option<u64>),
    ) -> Result<PathBuf> {
        let folder = self.folder(cache);
        std::fs::create_dir_all(&folder)
            .map_err(|cause| linkwise_graph::Error::Write { path: folder.clone(), cause })?;
        for RemoteFile { name, path, sha256: checksum } in &self.files {
            if std::fs::read(folder.join(name)).is_ok_and(|bytes| sha256(&bytes) == *checksum) {
                continue;
            }
            let address = format!("{}/{}/{path}", origin.trim_end_matches('/'), self.source);
            let failed =
                |problem: Message| Error::Download(message!("cannot download {address}: ", problem).printable());
            let bytes = client::get(&address, &mut |done, total| progress(name, done, total)).map_err(failed)?;
            if sha256(&bytes) != *checksum {
                return Err(failed(message!(
                    "what came has the wrong checksum; try again, or give ",
                    setting("mirror")
                )));
            }
            write_atomically(folder.join(name), |file| file.write_all(&bytes))?;
        }
        Ok(self.path(cache))
    }
}
