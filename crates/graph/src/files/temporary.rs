//! What this process has put on disk for the time being, so that it can all be removed at any moment.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

/// Oldest first, so a folder comes before what is in it.
static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Removal {
    File,
    /// A folder with all that is in it.
    Tree,
    /// A folder that was made for an output, and stays once that is in it.
    FolderIfEmpty,
}

#[derive(Clone, PartialEq)]
struct Entry {
    path: PathBuf,
    removal: Removal,
}

impl Entry {
    fn remove(&self) {
        // What cannot be removed now is cleared by a later run.
        _ = match self.removal {
            Removal::File => fs::remove_file(&self.path),
            Removal::Tree => fs::remove_dir_all(&self.path),
            Removal::FolderIfEmpty => fs::remove_dir(&self.path),
        };
    }
}

fn entries() -> MutexGuard<'static, Vec<Entry>> {
    ENTRIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file or folder that is removed when this is dropped.
pub(super) struct Temporary(Entry);

impl Temporary {
    /// Lets `create` make `path`, which must be absolute in case the working folder changes.
    pub fn new<T>(
        path: PathBuf,
        removal: Removal,
        create: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let mut entries = entries();
        let created = create(&path)?;
        let entry = Entry { path, removal };
        entries.push(entry.clone());
        Ok((Self(entry), created))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Leaves it on disk.
    pub fn keep(self) {
        entries().retain(|entry| *entry != self.0);
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut entries = entries();
        if let Some(at) = entries.iter().position(|entry| *entry == self.0) {
            entries.remove(at).remove();
        }
    }
}

/// Runs a quick step that [`abandon_outputs`] must not cut in two. The step must not make or drop a [`Temporary`].
pub(super) fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _entries = entries();
    step()
}

/// Removes every unfinished file and every claim of this process, which must then exit: whatever goes on to write waits
/// for ever. Call it from a thread that has been told of a signal, not from a signal handler.
pub fn abandon_outputs() {
    let entries = entries();
    entries.iter().rev().for_each(Entry::remove);
    std::mem::forget(entries);
}
