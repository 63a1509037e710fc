//! Tar and zip archives, whose data files are held in memory and read as a folder. Nothing is written to disk.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use super::listing::is_data_file;
use super::source::Source;
use super::{MAX_ARCHIVE_FILES, MAX_DEPTH, MAX_HELD_BYTES};
use crate::numbered::NUMBERED_FILE;
use crate::text::quoted;
use crate::{Error, Location, ReadOptions, Result, memory};

/// The longest path inside an archive, which is that of most systems.
const MAX_NAME_BYTES: usize = 4096;

/// The data files of an archive, each under the archive's path as if that were a folder.
pub(super) fn unpack(path: &Path, options: &ReadOptions) -> Result<BTreeMap<PathBuf, Bytes>> {
    let source = Source::open(path, options)?;
    let mut members = Members { archive: path, files: BTreeMap::new(), count: 0, bytes: 0 };
    let damaged = |cause: &dyn std::fmt::Display| {
        Location::file(path).error(format!("cannot read this as an archive ({cause}); copy it again, or unpack it"))
    };
    if source.magic.starts_with(b"PK\x03\x04") {
        let mut archive = zip::ZipArchive::new(Cursor::new(source.whole()?)).map_err(|cause| damaged(&cause))?;
        for index in 0..archive.len() {
            let file = archive.by_index(index).map_err(|cause| damaged(&cause))?;
            let name = file.enclosed_name().filter(|_| file.is_file());
            members.add(name.as_deref(), file.size(), file)?;
        }
    } else {
        // The limit also holds for what the library reads by itself, such as long names.
        let mut archive = tar::Archive::new(source.bytes.take(MAX_HELD_BYTES));
        for entry in archive.entries().map_err(|cause| damaged(&cause))? {
            let entry = entry.map_err(|cause| damaged(&cause))?;
            // A link could name any file on the machine.
            let name =
                entry.path().ok().filter(|_| entry.header().entry_type().is_file()).map(|name| name.into_owned());
            members.add(name.as_deref(), entry.size(), entry)?;
        }
        // The checksum of the compression comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(|cause| damaged(&cause))?;
    }
    Ok(members.files)
}

struct Members<'a> {
    archive: &'a Path,
    files: BTreeMap<PathBuf, Bytes>,
    count: usize,
    bytes: u64,
}

impl Members<'_> {
    /// `name` is that of a plain file.
    fn add(&mut self, name: Option<&Path>, size: u64, contents: impl Read) -> Result<()> {
        let location = Location::file(self.archive);
        self.count += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.count > MAX_ARCHIVE_FILES || self.bytes > MAX_HELD_BYTES {
            let problem = format!("the archive holds more than the limit of 2 GiB or {MAX_ARCHIVE_FILES} files");
            return Err(location.error(problem + "; unpack it, and pass the folder"));
        }
        let Some(name) = name else { return Ok(()) };
        if name.as_os_str().len() > MAX_NAME_BYTES || name.components().count() > MAX_DEPTH {
            let problem = format!("a path in the archive passes the limit of 4 KiB or {MAX_DEPTH} levels");
            return Err(location.error(problem + "; unpack it, and pass the folder"));
        }
        // These are read only from a folder on disk, and the data would be another without them.
        if name.to_string_lossy().ends_with("-negatives.npy") || name.ends_with(NUMBERED_FILE) {
            let name = quoted(&name.to_string_lossy());
            return Err(
                location.error(format!("{name} cannot be read from an archive; unpack it, and pass the folder"))
            );
        }
        if !is_data_file(name) {
            return Ok(());
        }
        let inside: PathBuf = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let path = self.archive.join(inside);
        memory::check_reading(format_args!("unpacking {location}"), size as f64)?;
        let mut bytes = Vec::new();
        contents.take(size + 1).read_to_end(&mut bytes).map_err(Error::reading(&path))?;
        if bytes.len() as u64 != size {
            return Err(Location::file(&path).error("it has another size than the archive says, which may be cut off"));
        }
        self.files.insert(path, bytes.into());
        Ok(())
    }
}
