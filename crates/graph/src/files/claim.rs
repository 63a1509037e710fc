//! One output file, from the claim on it to its replacement.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::lock::{Key, Lock};
use super::temporary::{Removal, Temporary, uninterrupted};
use super::{fill, folder_of};
use crate::{Error, Result};

/// The sole right to write a file, until this is dropped or the process ends in any way.
///
/// It belongs to the thread that took it. That thread may take it again, and may
/// [write the file](crate::write_atomically) as often as it likes. Any other thread or process is refused.
#[must_use = "the claim ends when it is dropped"]
pub struct OutputClaim {
    /// As the user gave it.
    path: PathBuf,
    /// None for a device or a pipe, which anybody may write to.
    target: Option<Target>,
}

struct Target {
    /// With links followed.
    path: PathBuf,
    lock: Rc<Lock>,
}

/// A file that is written in full, but not yet in its place.
pub(crate) struct StagedFile<'a> {
    claim: &'a OutputClaim,
    part: Option<Temporary>,
}

impl OutputClaim {
    /// Fails if `path` cannot be written, or is claimed already. It also clears the temporary files that killed runs
    /// have left in the same folder.
    pub fn take(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self { path: path.to_owned(), target: Target::of(path).map_err(Error::writing(path))? })
    }

    /// Writes the new file under a temporary name.
    pub(crate) fn stage(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<StagedFile<'_>> {
        let part = match &self.target {
            Some(target) => target.write_part(write).map(Some),
            None => File::create(&self.path).and_then(|device| fill(&device, write)).map(|()| None),
        };
        Ok(StagedFile { claim: self, part: part.map_err(Error::writing(&self.path))? })
    }
}

impl Target {
    fn of(path: &Path) -> io::Result<Option<Self>> {
        let existing = match fs::metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let names_a_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let Some(name) = path.file_name().filter(|_| !names_a_folder) else {
            return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder; name a file"));
        };
        let path = match existing {
            Some(metadata) if !metadata.is_file() => return Ok(None),
            Some(metadata) if metadata.permissions().readonly() => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
            }
            Some(_) => fs::canonicalize(path)?,
            None if folder_of(path).is_dir() => fs::canonicalize(folder_of(path))?.join(name),
            None => return Err(io::Error::new(ErrorKind::NotFound, "its folder does not exist; create that first")),
        };
        let lock = Lock::take(folder_of(&path), Key::of_output(path.file_name().unwrap_or(name)))?;
        Ok(Some(Self { path, lock }))
    }

    fn write_part(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Temporary> {
        let (part, file) = Temporary::new(self.lock.part_path(), Removal::File, |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.path) {
            file.set_permissions(old.permissions())?;
        }
        fill(&file, write)?;
        file.sync_all()?;
        Ok(part)
    }
}

impl StagedFile<'_> {
    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        uninterrupted(|| self.rename())
    }

    /// Puts two files in their places, with no interruption between them.
    pub fn commit_with(self, other: StagedFile) -> Result<()> {
        uninterrupted(|| self.rename().and_then(|()| other.rename()))
    }

    fn rename(&self) -> Result<()> {
        let (Some(part), Some(target)) = (&self.part, &self.claim.target) else { return Ok(()) };
        fs::rename(part.path(), &target.path).map_err(Error::writing(&self.claim.path))
    }
}
