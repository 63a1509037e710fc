//! One output file, from the claim on it to its replacement.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use same_file::Handle;

use super::lock::{Key, Lock};
use super::renaming::{check_replaceable, replace};
use super::temporary::{Removal, Temporary, uninterrupted};
use super::{fill, folder_of};
use crate::{Error, Result};

/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

/// The sole right to write a file, until this is dropped or the process ends in any way.
///
/// It belongs to the thread that took it. That thread may take it again, and may
/// [write the file](crate::write_atomically) as often as it likes. Any other thread or process is refused.
#[must_use = "the claim ends when it is dropped"]
pub struct OutputClaim {
    /// As the user gave it.
    path: PathBuf,
    destination: Destination,
}

/// Only a file is claimed. Anybody may write to the others.
enum Destination {
    File(Target),
    /// The file that this process's standard output or standard error is redirected to.
    Redirected(Handle),
    /// A device, a pipe, or a file that was handed over as an open descriptor.
    Stream,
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
        Ok(Self { path: path.to_owned(), destination: Destination::of(path).map_err(Error::writing(path))? })
    }

    /// Writes the new file under a temporary name.
    pub(crate) fn stage(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<StagedFile<'_>> {
        let part = match &self.destination {
            Destination::File(target) => target.write_part(write).map(Some),
            Destination::Redirected(stream) => fill(stream.as_file(), write).map(|()| None),
            Destination::Stream => {
                let opened = File::options().write(true).append(self.path.is_file()).open(&self.path);
                opened.and_then(|stream| fill(&stream, write)).map(|()| None)
            }
        };
        Ok(StagedFile { claim: self, part: part.map_err(Error::writing(&self.path))? })
    }
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let existing = match fs::metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let names_a_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let Some(name) = path.file_name().filter(|_| !names_a_folder) else {
            return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder; name a file"));
        };
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self::Stream);
        }
        if let Some(stream) = redirected_to(path) {
            return Ok(Self::Redirected(stream));
        }
        if existing.is_some() && link_chain(path).any(|step| is_descriptor(&step)) {
            return Ok(Self::Stream);
        }
        check_replaceable(path)?;
        let path = match existing {
            Some(_) => fs::canonicalize(path)?,
            None => place_of_new_file(path)?,
        };
        let lock = Lock::take(folder_of(&path), Key::of_output(path.file_name().unwrap_or(name)))?;
        Ok(Self::File(Target { path, lock }))
    }
}

/// Standard output or standard error, if it goes to this file. Writing through it keeps the file's text in order.
fn redirected_to(path: &Path) -> Option<Handle> {
    let file = Handle::from_path(path).ok()?;
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|stream| *stream == file)
}

/// Whether `path` lies in `/dev/fd`, by any name of that folder.
fn is_descriptor(path: &Path) -> bool {
    let descriptors = fs::canonicalize("/dev/fd");
    descriptors.is_ok_and(|descriptors| fs::canonicalize(folder_of(path)).is_ok_and(|folder| folder == descriptors))
}

/// `path`, then what it links to, and so on.
fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS + 1)
}

/// The canonical path of a file that does not exist yet, though a link to it may.
fn place_of_new_file(path: &Path) -> io::Result<PathBuf> {
    let end = link_chain(path).last().unwrap_or_default();
    match end.file_name() {
        Some(name) if folder_of(&end).is_dir() => Ok(fs::canonicalize(folder_of(&end))?.join(name)),
        _ => Err(io::Error::new(ErrorKind::NotFound, "its folder does not exist; create that first")),
    }
}

impl Target {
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
    pub(crate) fn commit_with(self, other: StagedFile) -> Result<()> {
        uninterrupted(|| self.rename().and_then(|()| other.rename()))
    }

    fn rename(&self) -> Result<()> {
        let (Some(part), Destination::File(target)) = (&self.part, &self.claim.destination) else { return Ok(()) };
        replace(part.path(), &target.path, &target.lock.part_path()).map_err(Error::writing(&self.claim.path))
    }
}
