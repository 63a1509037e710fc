//! Vectors that were made before, in a folder for each encoder. Its files are never changed, so runs can share it.
//!
//! A file is the number of its texts, a CRC-32 of the rest, a hash of each text, and the vectors. Whatever cannot be
//! read or written is only encoded again.

use std::fs::{DirBuilder, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use linkwise_graph::write_atomically;
use sha2::{Digest, Sha256};

use super::EncoderRecord;
use crate::download::{cache_folder, sha256};

/// Its number must rise with any change to the files, or to how a text becomes a vector.
const FOLDER: &str = "text-vectors-1";
const EXTENSION: &str = "vectors";
/// The file that says where the encoder was last found.
const PLACE_FILE: &str = "encoder.txt";

pub(super) type Key = [u8; 16];

pub(super) fn key(text: &str) -> Key {
    *Sha256::digest(text).first_chunk().expect("a digest has 32 bytes")
}

pub(super) struct Cache {
    folder: Option<PathBuf>,
    width: usize,
}

impl Cache {
    pub fn of(record: &EncoderRecord) -> Self {
        // The checksum may come from a model file, so it is not trusted as part of a path.
        let name = &sha256(record.checksum.as_bytes())[..32];
        Self { folder: cache_folder().ok().map(|cache| cache.join(FOLDER).join(name)), width: record.width }
    }

    /// Gives `fill` the value and the vector of each key that it has, and removes that key.
    pub fn take_from<T>(&self, wanted: &mut HashMap<Key, T>, mut fill: impl FnMut(T, &[f32])) {
        let entries = self.folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        files.sort();
        for path in files {
            let Some((keys, vectors)) = self.read_if_wanted(&path, |key| wanted.contains_key(key)) else { continue };
            for (key, vector) in keys.iter().zip(vectors.chunks_exact(self.width)) {
                wanted.remove(key).into_iter().for_each(|value| fill(value, vector));
            }
        }
    }

    fn read_if_wanted(&self, path: &Path, is_wanted: impl Fn(&Key) -> bool) -> Option<(Vec<Key>, Vec<f32>)> {
        let mut file = File::open(path).ok()?;
        let mut header = [[0; 4]; 2];
        file.read_exact(header.as_flattened_mut()).ok()?;
        let [count, checksum] = header.map(u32::from_le_bytes);
        let bytes_per_text = size_of::<Key>() + size_of::<f32>() * self.width;
        if file.metadata().ok()?.len() != size_of_val(&header) as u64 + u64::from(count) * bytes_per_text as u64 {
            return None;
        }
        let mut keys = vec![Key::default(); count as usize];
        file.read_exact(keys.as_flattened_mut()).ok()?;
        keys.iter().find(|key| is_wanted(key))?;
        let mut vectors = vec![0.0; keys.len() * self.width];
        file.read_exact(bytemuck::cast_slice_mut(&mut vectors)).ok()?;
        (crc(&keys, &vectors) == checksum).then_some((keys, vectors))
    }

    pub fn add(&self, keys: &[Key], vectors: &[f32]) {
        let header = [keys.len() as u32, crc(keys, vectors)].map(u32::to_le_bytes);
        let name = format!("{}.{EXTENSION}", &sha256(keys.as_flattened())[..32]);
        self.write(&name, &[header.as_flattened(), keys.as_flattened(), bytemuck::cast_slice(vectors)]);
    }

    /// Where the encoder was last found on this machine. A model file does not say, since it may be shared.
    pub fn place(&self) -> Option<String> {
        std::fs::read_to_string(self.folder.as_ref()?.join(PLACE_FILE)).ok()
    }

    pub fn remember_place(&self, place: &str) {
        self.write(PLACE_FILE, &[place.as_bytes()]);
    }

    fn write(&self, name: &str, parts: &[&[u8]]) {
        let Some(folder) = &self.folder else { return };
        let mut builder = DirBuilder::new();
        // A vector gives away much of its text.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        if builder.recursive(true).create(folder).is_ok() {
            _ = write_atomically(folder.join(name), |file| parts.iter().try_for_each(|part| file.write_all(part)));
        }
    }
}

fn crc(keys: &[Key], vectors: &[f32]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(keys.as_flattened());
    hasher.update(bytemuck::cast_slice(vectors));
    hasher.finalize()
}
