//! The list by which a split knows its own files again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(super) const MANIFEST_FILE: &str = "linkwise-split.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    format_version: u32,
    files: BTreeMap<String, Checksum>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Checksum {
    bytes: u64,
    crc32: u32,
}

impl Checksum {
    fn of(path: &Path) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let mut hasher = crc32fast::Hasher::new();
        let mut bytes = 0;
        loop {
            let block = file.fill_buf()?;
            let length = block.len();
            if length == 0 {
                return Ok(Self { bytes, crc32: hasher.finalize() });
            }
            hasher.update(block);
            bytes += length as u64;
            file.consume(length);
        }
    }
}

impl Manifest {
    pub fn new() -> Self {
        Self { format_version: FORMAT_VERSION, files: BTreeMap::new() }
    }

    /// The folder's manifest, unless it has none that this version understands.
    pub fn read(folder: &Path) -> Option<Self> {
        let path = Some(folder.join(MANIFEST_FILE)).filter(|path| path.is_file())?;
        let manifest: Self = serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()?;
        (manifest.format_version == FORMAT_VERSION).then_some(manifest)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// Records what the file `name`, which now lies at `path`, holds.
    pub fn add(&mut self, name: &str, path: &Path) -> io::Result<()> {
        self.files.insert(name.to_owned(), Checksum::of(path)?);
        Ok(())
    }

    /// Whether the folder has this file just as it was written. A link never is.
    pub fn vouches_for(&self, folder: &Path, name: &str) -> bool {
        let path = folder.join(name);
        self.files.get(name).is_some_and(|written| {
            path.symlink_metadata().is_ok_and(|now| now.is_file() && now.len() == written.bytes)
                && Checksum::of(&path).is_ok_and(|now| now == *written)
        })
    }
}
