//! The lock on an output, and the clearing of what killed runs have left.
//!
//! An output's lock is the empty file `.linkwise-KEY.lock` in its folder, and its unfinished parts are
//! `.linkwise-KEY.RANDOM.part`. The system releases a lock when its process dies, so whoever gets it may clear the parts.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::time::Duration;

use same_file::Handle;

use super::folder::settle;
use super::renaming::patiently;
use super::temporary::{Removal, Temporary};

const PREFIX: &str = ".linkwise-";
/// A run that is only clearing the folder holds a lock for a moment, so a taken lock is tried again.
const ATTEMPTS: usize = 10;
const PAUSE: Duration = Duration::from_millis(20);

thread_local! {
    static HELD: RefCell<Vec<Weak<Lock>>> = const { RefCell::new(Vec::new()) };
}

/// Stands for an output among those of its folder. It is short, however long the output's name is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u32);

impl Key {
    /// The folder itself.
    pub const FOLDER: Self = Self(0);

    pub fn of_output(name: &OsStr) -> Self {
        Self(crc32fast::hash(name.as_encoded_bytes()))
    }

    /// The key in the name of a lock or of a part.
    fn of_temporary(name: &OsStr) -> Option<Self> {
        let (key, ending) = name.to_str()?.strip_prefix(PREFIX)?.split_once('.')?;
        let is_ours = key.len() == 8 && (ending == "lock" || ending.ends_with(".part"));
        u32::from_str_radix(key, 16).ok().filter(|_| is_ours).map(Self)
    }

    fn lock_path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{PREFIX}{:08x}.lock", self.0))
    }

    /// The output's unfinished parts, of living runs and of killed ones.
    pub fn parts(self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let own = temporaries(folder).filter(move |(key, _)| *key == self);
        own.map(|(_, path)| path).filter(|path| path.extension() == Some("part".as_ref()))
    }
}

/// Whether a file of this name is a lock or an unfinished part.
pub(super) fn is_temporary(name: &OsStr) -> bool {
    Key::of_temporary(name).is_some()
}

pub(super) struct Lock {
    folder: PathBuf,
    key: Key,
    /// Declared before `file`, so that the name is gone before the lock is released.
    _name: Temporary,
    file: LockFile,
}

struct LockFile {
    _handle: Handle,
    /// Some network file systems have no locks. Outputs are still written there, but nothing is cleared.
    is_locked: bool,
}

impl Lock {
    /// Takes the lock, or shares it if this thread has it, and clears the folder, whose path must be canonical.
    pub fn take(folder: &Path, key: Key) -> io::Result<Rc<Self>> {
        let is_wanted = |lock: &Rc<Self>| lock.key == key && lock.folder == folder;
        if let Some(lock) = HELD.with_borrow(|held| held.iter().filter_map(Weak::upgrade).find(is_wanted)) {
            return Ok(lock);
        }
        let lock = Rc::new(Self::wait_briefly(folder, key)?);
        HELD.with_borrow_mut(|held| {
            held.retain(|lock| lock.strong_count() > 0);
            held.push(Rc::downgrade(&lock));
        });
        lock.clear_parts();
        let others: BTreeSet<Key> = temporaries(folder).map(|(key, _)| key).filter(|&other| other != key).collect();
        others.into_iter().for_each(|other| Self::clear_if_free(folder, other));
        Ok(lock)
    }

    /// Clears what a killed run left of one output, unless a living run has it.
    pub fn clear_if_free(folder: &Path, key: Key) {
        if let Ok(lock) = Self::try_take(folder, key) {
            lock.clear_parts();
        }
    }

    /// A new name for an unfinished part of the output.
    pub fn part_path(&self) -> PathBuf {
        let random = RandomState::new().hash_one(std::process::id());
        self.folder.join(format!("{PREFIX}{:08x}.{random:016x}.part", self.key.0))
    }

    fn wait_briefly(folder: &Path, key: Key) -> io::Result<Self> {
        for _ in 0..ATTEMPTS {
            match patiently(|| Self::try_take(folder, key)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(PAUSE),
                outcome => return outcome,
            }
        }
        let problem = "another run is writing it; wait for that run to end, or choose another output";
        Err(io::Error::new(ErrorKind::ResourceBusy, problem))
    }

    /// Fails with [`ErrorKind::WouldBlock`] if another has the lock.
    fn try_take(folder: &Path, key: Key) -> io::Result<Self> {
        let (name, file) = Temporary::new(key.lock_path(folder), Removal::File, LockFile::open)?;
        Ok(Self { folder: folder.to_owned(), key, _name: name, file })
    }

    fn clear_parts(&self) {
        if !self.file.is_locked {
            return;
        }
        for part in self.key.parts(&self.folder) {
            // What cannot be cleared, such as another user's file, is in nobody's way.
            _ = if part.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                settle(&part, &self.folder).and_then(|()| fs::remove_dir_all(&part))
            } else {
                fs::remove_file(&part)
            };
        }
    }
}

impl LockFile {
    fn open(path: &Path) -> io::Result<Self> {
        let file = match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Self::open_existing(path)?,
            created => created?,
        };
        let is_locked = match file.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => return Err(ErrorKind::WouldBlock.into()),
            Err(TryLockError::Error(_)) => false,
        };
        // The last holder may have removed the file after it was opened here, and a lock on that file stops nobody.
        let handle = Handle::from_file(file)?;
        if !Handle::from_path(path).is_ok_and(|current| current == handle) {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(Self { _handle: handle, is_locked })
    }

    fn open_existing(path: &Path) -> io::Result<File> {
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other(format!("{} is in the way; remove it", path.display())));
        }
        // Another user's file can be locked too, on most systems, though it can only be read.
        match File::options().write(true).open(path).or_else(|_| File::open(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(ErrorKind::WouldBlock.into()),
            opened => opened,
        }
    }
}

/// The locks and the unfinished parts in a folder, each with its key.
fn temporaries(folder: &Path) -> impl Iterator<Item = (Key, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((Key::of_temporary(&entry.file_name())?, entry.path())))
}
