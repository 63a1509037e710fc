//! Writing files so that a failure, a crash or a second run leaves the old ones whole.
//!
//! A run takes a claim on each output: an [`OutputClaim`] for a file, or a [`FolderClaim`] for files that belong
//! together. It writes under a temporary name, and renames when it is done. Its temporary files go when it ends or is
//! [abandoned](abandon_outputs). Those of a killed run go when the next claim is taken in the same folder.

mod claim;
mod folder;
mod lock;
mod renaming;
mod temporary;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub use claim::OutputClaim;
pub use folder::FolderClaim;
pub(crate) use folder::{StagedFolder, recover_folder};
pub(crate) use renaming::check_replaceable;
pub use temporary::abandon_outputs;

use crate::{Error, Result};

/// Writes a temporary file beside `path`, flushes it to disk and renames it, so `path` is either old or complete.
///
/// A link is followed, even to a file that does not exist yet, and an existing file keeps its permissions. A device, a
/// pipe, the process's standard output or error, and a descriptor under `/dev/fd` are written to directly, and keep what
/// they hold. It fails if the file is read-only, or another thread or process has [claimed](OutputClaim) it.
pub fn write_atomically(path: impl AsRef<Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    OutputClaim::take(path)?.stage(write)?.commit()
}

/// Fails now if [`write_atomically`] could not create `path` now. The file is not changed.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    OutputClaim::take(path).map(drop)
}

/// Like [`check_writable`], and also fails if `output` is one of a job's `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    if inputs.into_iter().any(|input| is_same_file(input, output)) {
        let problem = format!("{} is an input of this command: write to another file", output.display());
        return Err(Error::Invalid(problem.into()));
    }
    check_writable(output)
}

/// Only plain files are compared, since opening a pipe would wait for its other end.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

fn fill(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    out.flush()
}

/// The folder that holds `path`, which is `.` for a bare name.
fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
