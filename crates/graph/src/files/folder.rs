//! Files of one folder that are replaced together or not at all.
//!
//! No system call does that in a folder that holds other things too. So the change goes through a hidden stage, in
//! steps that [`settle`] can undo or finish after a kill:
//!
//! 1. The new files are written to the stage's `new`.
//! 2. The old files move to its `old`.
//! 3. `new` is renamed `ready`. Before this step the old files count, and after it the new ones.
//! 4. The new files move into the folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::lock::{Key, Lock, is_temporary};
use super::renaming::rename;
use super::temporary::{Removal, Temporary, uninterrupted};
use super::{fill, folder_of};
use crate::{Error, Result};

const NEW: &str = "new";
const OLD: &str = "old";
const READY: &str = "ready";

/// The sole right to write a data set into a folder. It is held as an [`OutputClaim`](crate::OutputClaim) is.
#[must_use = "the claim ends when it is dropped"]
pub struct FolderClaim {
    path: PathBuf,
    lock: Rc<Lock>,
    /// The folders that were made for it, innermost first. They go again if nothing is written.
    _made: Vec<Temporary>,
}

/// The new files of a folder, before they are in it.
pub(crate) struct StagedFolder<'a> {
    claim: &'a FolderClaim,
    stage: Temporary,
    written: Vec<String>,
}

impl FolderClaim {
    /// Makes the folder if need be. Fails if it cannot be written, or is claimed already.
    pub fn take(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let made = make_folders(path).map_err(Error::writing(path))?;
        let lock = fs::canonicalize(path).and_then(|folder| Lock::take(&folder, Key::FOLDER));
        let lock = lock.map_err(Error::writing(path))?;
        check_settled(path).map_err(Error::writing(path))?;
        Ok(Self { path: path.to_owned(), lock, _made: made })
    }

    /// Like [`take`](Self::take), and also fails if the folder holds anything.
    pub fn take_new(path: impl AsRef<Path>) -> Result<Self> {
        let claim = Self::take(path)?;
        let mut entries = fs::read_dir(&claim.path).map_err(Error::writing(&claim.path))?;
        if entries.any(|entry| !entry.is_ok_and(|entry| is_temporary(&entry.file_name()))) {
            let cause = io::Error::new(io::ErrorKind::DirectoryNotEmpty, "the folder is not empty; choose a new one");
            return Err(Error::Write { path: claim.path, cause });
        }
        Ok(claim)
    }

    /// Lets `write` make a data set's files in a hidden folder, whose path it is given, and moves them all into this one.
    pub fn fill<E: From<Error>>(
        &self,
        write: impl FnOnce(&Path) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut staged = self.stage()?;
        let hidden = staged.stage.path().join(NEW);
        write(&hidden)?;
        staged.written = flushed_files(&hidden).map_err(Error::writing(&self.path))?;
        staged.written.sort_by_key(|name| !name.starts_with("train."));
        Ok(staged.commit(&[])?)
    }

    /// The folder, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn stage(&self) -> Result<StagedFolder<'_>> {
        let create = |stage: &Path| fs::create_dir_all(stage.join(NEW)).and_then(|()| fs::create_dir(stage.join(OLD)));
        let (stage, ()) =
            Temporary::new(self.lock.part_path(), Removal::Tree, create).map_err(Error::writing(&self.path))?;
        Ok(StagedFolder { claim: self, stage, written: Vec::new() })
    }
}

/// Flushes a folder's files to disk, and returns their names.
fn flushed_files(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        File::options().write(true).open(entry.path())?.sync_all()?;
        names.push(entry.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}

/// Makes a folder and its missing parents, and returns them, innermost first.
fn make_folders(path: &Path) -> io::Result<Vec<Temporary>> {
    let path = std::path::absolute(path)?;
    let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.is_dir()).collect();
    let mut made = Vec::new();
    for folder in missing.into_iter().rev() {
        let (folder, ()) = Temporary::new(folder.to_owned(), Removal::FolderIfEmpty, |path| fs::create_dir_all(path))?;
        made.insert(0, folder);
    }
    Ok(made)
}

impl StagedFolder<'_> {
    /// Where a new file lies meanwhile.
    pub fn path(&self, name: &str) -> PathBuf {
        self.stage.path().join(NEW).join(name)
    }

    /// The new files so far, in the order of their writing.
    pub fn written(&self) -> &[String] {
        &self.written
    }

    /// Writes a new file, or writes it again. The first one must be the file without which the others are not read.
    pub fn write(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let created = uninterrupted(|| File::create(self.path(name)));
        let filled = created.and_then(|file| fill(&file, write).and_then(|()| file.sync_all()));
        filled.map_err(Error::writing(&self.claim.path.join(name)))?;
        if !self.written.iter().any(|earlier| earlier == name) {
            self.written.push(name.to_owned());
        }
        Ok(())
    }

    /// Puts the new files in the folder, over any of the same names, and removes the `obsolete` ones.
    pub fn commit(self, obsolete: &[&str]) -> Result<()> {
        let stage = self.stage.path();
        let (exchanged, settled) = uninterrupted(|| (self.exchange(obsolete), settle(stage, folder_of(stage))));
        if settled.is_err() {
            // It holds files that belong in the folder.
            self.stage.keep();
        }
        exchanged.and(settled).map_err(Error::writing(&self.claim.path))
    }

    /// The first file leaves first and comes last, so that no program reads old and new files as one set.
    fn exchange(&self, obsolete: &[&str]) -> io::Result<()> {
        let stage = self.stage.path();
        let folder = folder_of(stage);
        let names = self.written.iter().map(String::as_str).chain(obsolete.iter().copied());
        let leaving: Vec<&str> = names.filter(|name| folder.join(name).symlink_metadata().is_ok()).collect();
        leaving.iter().try_for_each(|name| rename(folder.join(name), stage.join(OLD).join(name)))?;
        rename(stage.join(NEW), stage.join(READY))?;
        self.written.iter().rev().try_for_each(|name| rename(stage.join(READY).join(name), folder.join(name)))
    }
}

/// The part of a stage that holds the files that count.
fn counting_part(stage: &Path) -> Option<PathBuf> {
    // If neither is there, the stage was being removed, and what is left in `old` has been replaced.
    let part = if stage.join(READY).exists() {
        stage.join(READY)
    } else if stage.join(NEW).exists() {
        stage.join(OLD)
    } else {
        return None;
    };
    part.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()).then_some(part)
}

/// Moves the files that count from a stage into its folder. Nothing in the folder is replaced.
pub(super) fn settle(stage: &Path, folder: &Path) -> io::Result<()> {
    let Some(source) = counting_part(stage) else { return Ok(()) };
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let place = folder.join(entry.file_name());
        if place.symlink_metadata().is_err() {
            rename(entry.path(), place)?;
        }
    }
    Ok(())
}

/// Fails if a stage holds files that the folder lacks. Only a lock tells a killed run from a living one, so without it
/// the user must decide whether to move them.
fn check_settled(folder: &Path) -> io::Result<()> {
    let is_lacking = |entry: fs::DirEntry| folder.join(entry.file_name()).symlink_metadata().is_err();
    let holds_lacking = |part: &PathBuf| fs::read_dir(part).into_iter().flatten().flatten().any(is_lacking);
    match Key::FOLDER.parts(folder).filter_map(|stage| counting_part(&stage)).find(holds_lacking) {
        Some(part) => Err(io::Error::other(format!(
            "a run has not finished replacing its files; if that run has ended, move the files in {} into {}",
            part.display(),
            folder.display()
        ))),
        None => Ok(()),
    }
}

/// If a run was killed while it wrote the folder that `data` is or lies in, makes that folder whole again. Fails if that
/// cannot be done safely, and `data` may lack something for it.
pub(crate) fn recover_folder(data: &Path) -> Result<()> {
    let folder = if data.is_dir() { data } else { folder_of(data) };
    if Key::FOLDER.parts(folder).next().is_none() {
        return Ok(());
    }
    if let Ok(folder) = fs::canonicalize(folder) {
        Lock::clear_if_free(&folder, Key::FOLDER);
    }
    if data.is_dir() || !data.exists() { check_settled(folder).map_err(Error::reading(folder)) } else { Ok(()) }
}
