//! Renaming files that another program has open. Unix never minds that, and Windows does in three ways:
//!
//! - A virus scanner or an indexer holds a new file for a moment. Such a step is tried again.
//! - A program such as Excel holds a file for as long as it shows it. That is found out before the work starts.
//! - A mapped file can be renamed, but not always replaced. It is moved out of the way.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

const RETRIES: usize = 20;
const PAUSE: Duration = Duration::from_millis(50);
/// Windows's `ERROR_SHARING_VIOLATION`, for which `io::ErrorKind` has no name.
const SHARING_VIOLATION: i32 = 32;

fn is_held_open(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Windows also says "access is denied" of a file that is open, mapped or about to be deleted.
fn may_be_in_use(error: &io::Error) -> bool {
    is_held_open(error) || cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied
}

/// Runs a step, and tries it again for a second if its file may be in use.
pub(super) fn patiently<T>(mut step: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..RETRIES {
        match step() {
            Err(error) if may_be_in_use(&error) => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
    step()
}

pub(super) fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    patiently(|| fs::rename(&from, &to))
}

/// Renames `new` over `place`. If the old file cannot be replaced, it first moves to the unused name `aside`.
pub(super) fn replace(new: &Path, place: &Path, aside: &Path) -> io::Result<()> {
    match rename(new, place) {
        Err(error) if may_be_in_use(&error) && place.is_file() => replace_in_two_steps(new, place, aside),
        outcome => outcome,
    }
}

fn replace_in_two_steps(new: &Path, place: &Path, aside: &Path) -> io::Result<()> {
    rename(place, aside)?;
    rename(new, place).inspect_err(|_| _ = rename(aside, place))?;
    // While it is mapped it may have to stay, and a later run clears it.
    _ = fs::remove_file(aside);
    Ok(())
}

/// Fails for a file that is read-only, which a rename would replace as readily as any other, or that is held open.
pub(crate) fn check_replaceable(path: &Path) -> io::Result<()> {
    if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;

        /// The right that a rename needs. Asking for it deletes nothing.
        const DELETE: u32 = 0x0001_0000;
        if patiently(|| fs::File::options().access_mode(DELETE).open(path)).is_err_and(|error| is_held_open(&error)) {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another program has it open; close it there"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_leave_the_new_file_or_else_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let [new, place, aside] = ["new", "place", "aside"].map(|name| folder.path().join(name));
        let state = || (fs::read_to_string(&place).unwrap(), folder.path().read_dir().unwrap().count());
        fs::write(&place, "old").unwrap();
        replace_in_two_steps(&new, &place, &aside).unwrap_err();
        assert_eq!(state(), ("old".into(), 1));
        fs::write(&new, "new").unwrap();
        replace_in_two_steps(&new, &place, &aside).unwrap();
        assert_eq!(state(), ("new".into(), 1));
    }
}
