//! The edits file: a line of JSON that says what it is, and then one for each set of edits that were made together.
//!
//! Lines are only ever added. A crash can cut the last one short, and that one was never acknowledged.

use std::borrow::Cow;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use linkwise_graph::message::{message, setting};
use linkwise_graph::{Error as DataError, Location};
use serde::{Deserialize, Serialize};

use super::Edit;
use crate::{Error, Message, Result};

const VERSION: u64 = 1;
const HEADER: &str = "{\"linkwise_edits\":1}\n";

#[derive(Deserialize)]
struct Header {
    linkwise_edits: u64,
}

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    #[serde(default)]
    time: String,
    edits: Cow<'a, [Edit]>,
}

pub(super) struct Journal {
    path: PathBuf,
    /// None until there is something to keep.
    file: Option<File>,
    /// The bytes that count. Anything after them is left from a write that did not finish.
    length: u64,
    /// Whether the last line has no line break, as an editor may leave it.
    is_unterminated: bool,
    entries: u64,
}

fn in_use(path: &Path) -> Error {
    let problem = message!("another program keeps its edits here: stop it, or give another ", setting("edits").file());
    Location::file(path).error(problem).into()
}

fn cannot_write(path: &Path, cause: io::Error) -> Error {
    DataError::Write { path: path.to_owned(), cause }.into()
}

/// Opens a file to read and write it. Fails with [`ErrorKind::ResourceBusy`] if another program has done so.
#[cfg(not(windows))]
fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    use std::fs::TryLockError;

    let file = options.read(true).write(true).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(ErrorKind::ResourceBusy.into()),
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// On Windows a lock would also keep out readers, such as a backup. So the file is shared with all but writers.
#[cfg(windows)]
fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    match options.read(true).write(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Err(ErrorKind::ResourceBusy.into()),
        outcome => outcome,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn not_edits(path: &Path) -> Error {
    Location::file(path).error(message!("this is not a file of edits: give another ", setting("edits").file())).into()
}

fn check_header(line: &[u8], path: &Path) -> Result<()> {
    match serde_json::from_slice::<Header>(line).map_err(|_| not_edits(path))?.linkwise_edits {
        VERSION => Ok(()),
        other => {
            let problem = format!("its format is version {other}, and this release reads {VERSION}: upgrade linkwise");
            Err(Location::file(path).error(problem).into())
        }
    }
}

impl Journal {
    /// Gives `replay` each edit that the file has, with its line.
    pub fn open(path: &Path, replay: &mut impl FnMut(u64, &Edit), notes: &mut Vec<Message>) -> Result<Self> {
        let mut journal = Self { path: path.to_owned(), file: None, length: 0, is_unterminated: false, entries: 0 };
        if path.exists() && !path.is_file() {
            return Err(not_edits(path));
        }
        match open_alone(path, &mut File::options()) {
            Ok(file) => {
                journal.read(&file, replay, notes)?;
                journal.file = Some(file);
            }
            Err(error) if error.kind() == ErrorKind::NotFound && folder_of(path).is_dir() => {}
            Err(error) if error.kind() == ErrorKind::ResourceBusy => return Err(in_use(path)),
            Err(error) => return Err(cannot_write(path, error)),
        }
        Ok(journal)
    }

    /// How many sets of edits it has.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    fn read(&mut self, file: &File, replay: &mut impl FnMut(u64, &Edit), notes: &mut Vec<Message>) -> Result<()> {
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            reader.read_until(b'\n', &mut line).map_err(|cause| DataError::Read { path: self.path.clone(), cause })?;
            let is_last = !line.ends_with(b"\n");
            if line.is_empty() || number == 1 && is_last && HEADER.as_bytes().starts_with(&line) {
                break;
            }
            let location = Location::line(&self.path, number);
            if number == 1 {
                check_header(&line, &self.path)?;
            } else if !line.trim_ascii().is_empty() {
                match serde_json::from_slice::<Entry>(&line) {
                    Ok(entry) => entry.edits.iter().for_each(|edit| replay(number, edit)),
                    // A power cut may leave zeros where the rest of the line should be.
                    Err(error) if is_last && (error.is_eof() || line.contains(&0)) => {
                        notes.push(message!("{location}: left out an edit that was never wholly written"));
                        break;
                    }
                    Err(error) => {
                        let problem = format!("cannot read this edit ({error}): mend the line or remove it");
                        return Err(location.error(problem).into());
                    }
                }
                self.entries += 1;
            }
            self.length += line.len() as u64;
            self.is_unterminated = is_last;
        }
        Ok(())
    }

    /// Adds a line, and returns once it is on the disk.
    pub fn append(&mut self, edits: &[Edit]) -> Result<()> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let entry = serde_json::to_string(&Entry { time, edits: edits.into() }).expect("edits are plain text");
        let before = match (self.length, self.is_unterminated) {
            (0, _) => HEADER,
            (_, true) => "\n",
            (_, false) => "",
        };
        let text = format!("{before}{entry}\n");
        let mut file = self.file.take().map_or_else(|| self.create(), Ok)?;
        let written = self.check_is_in_place(&mut file).and_then(|()| {
            // A refused edit must not turn up at the next start.
            self.write(&mut file, text.as_bytes()).inspect_err(|_| _ = file.set_len(self.length))
        });
        self.file = Some(file);
        written.map_err(|cause| cannot_write(&self.path, cause))?;
        self.length += text.len() as u64;
        self.is_unterminated = false;
        self.entries += 1;
        Ok(())
    }

    fn create(&self) -> Result<File> {
        open_alone(&self.path, File::options().create_new(true)).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::ResourceBusy => in_use(&self.path),
            _ => cannot_write(&self.path, error),
        })
    }

    fn write(&self, file: &mut File, bytes: &[u8]) -> io::Result<()> {
        file.set_len(self.length)?;
        file.seek(SeekFrom::Start(self.length))?;
        file.write_all(bytes)?;
        file.sync_all()?;
        if self.length == 0 && cfg!(unix) {
            // A new file is safe only once its name is.
            File::open(folder_of(&self.path))?.sync_all()?;
        }
        Ok(())
    }

    /// Writing to a file that has been deleted or replaced would succeed, and be lost.
    /// Lines that someone else has added would be written over.
    fn check_is_in_place(&self, file: &mut File) -> io::Result<()> {
        let own = same_file::Handle::from_file(file.try_clone()?)?;
        let is_same = same_file::Handle::from_path(&self.path).is_ok_and(|named| named == own);
        let mut further = Vec::new();
        file.seek(SeekFrom::Start(self.length))?;
        file.read_to_end(&mut further)?;
        if is_same && file.metadata()?.len() >= self.length && !further.contains(&b'\n') {
            return Ok(());
        }
        Err(io::Error::other("it was removed or changed while it was in use; start again to read it as it is now"))
    }
}
