//! Writing files so that a failure or a crash leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Writes a temporary file beside `path`, flushes it to disk and renames it, so `path` is either old or complete.
///
/// A link is followed and an existing file keeps its permissions. A device or a pipe is written to directly.
pub fn write_atomically(path: impl AsRef<Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let path = path.as_ref();
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()
    };
    let written = stage(path).and_then(|staged| match staged {
        None => fill(&File::create(path)?),
        Some((temporary, target)) => {
            fill(temporary.as_file())?;
            temporary.as_file().sync_all()?;
            temporary.persist(target).map(drop).map_err(|failure| failure.error)
        }
    });
    written.map_err(Error::writing(path))
}

/// Fails now if [`write_atomically`] could not create `path` later. Nothing is changed.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    stage(path.as_ref()).map(drop).map_err(Error::writing(path.as_ref()))
}

/// Only plain files are compared, since opening a pipe would wait for its other end.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

/// Like [`check_writable`], and also fails if `output` is one of a job's `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    if inputs.into_iter().any(|input| is_same_file(input, output)) {
        let problem = format!("{} is an input of this command: write to another file", output.display());
        return Err(Error::Invalid(problem));
    }
    check_writable(output)
}

/// The temporary file and the file that it will replace, or nothing for a device or a pipe.
fn stage(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = match fs::metadata(path) {
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let names_a_folder = path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator);
    if names_a_folder || path.is_dir() {
        return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder; name a file"));
    }
    let target = match &existing {
        Some(metadata) if !metadata.is_file() => return Ok(None),
        Some(metadata) if metadata.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Some(_) => fs::canonicalize(path)?,
        None => path.to_owned(),
    };
    let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(io::Error::new(io::ErrorKind::NotFound, "its folder does not exist; create that first"));
    }
    // Opened here because `tempfile` would make a file that only its owner can read.
    let temporary = tempfile::Builder::new().prefix(".linkwise-").make_in(folder, |path| File::create_new(path))?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(Some((temporary, target)))
}
