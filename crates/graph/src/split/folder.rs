//! What a new split may replace in its folder.

use std::path::{Path, PathBuf};

use super::manifest::{MANIFEST_FILE, Manifest};
use crate::files::{StagedFolder, check_replaceable, is_same_file};
use crate::message::{Message, message, setting};
use crate::numbered::NUMBERED_FILE;
use crate::read::{files_named_as, name_files, split_files};
use crate::text::listed;
use crate::{Dataset, Error, FolderClaim, Location, Result};

const UNUSED_FILE: &str = "unused.tsv";
/// A folder without its training file cannot be read, so that one is written first.
pub(super) const TRIPLE_FILES: [&str; 6] =
    ["train.tsv", "valid.tsv", "test.tsv", "inference.tsv", "inference-valid.tsv", UNUSED_FILE];
pub(super) const NAME_FILES: [&str; 3] = ["entities.tsv", "relations.tsv", "prefixes.tsv"];

/// The folder that a split will be [written into](super::Split::write_into). No other run can write a split there
/// meanwhile.
pub struct SplitFolder {
    claim: FolderClaim,
    force: bool,
}

impl SplitFolder {
    /// Makes the folder if need be. Fails if it cannot be written, or another run is writing it.
    pub fn claim(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { claim: FolderClaim::take(folder)?, force: false })
    }

    /// Whether a file with the name of a split's file, such as `test.tsv`, is replaced or removed even if no split wrote
    /// it. The split's own input never is.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Whether `source` was read from the folder's table of this name, in any format. A folder that has one table in two
    /// formats cannot be read.
    pub(super) fn is_input(&self, name: &str, source: &Dataset) -> bool {
        let formats = files_named_as(self.claim.path(), name).unwrap_or_default();
        formats.iter().any(|file| is_read_by(source, file))
    }

    /// Replaces the folder's split by the files that `write` makes from `source`, and returns those.
    pub(super) fn replace(
        &self,
        source: &Dataset,
        write: impl FnOnce(&mut StagedFolder) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let folder = self.claim.path();
        self.check_replaceable(source)?;
        let mut stage = self.claim.stage()?;
        write(&mut stage)?;
        let written = stage.written().to_vec();

        let earlier = Manifest::read(folder);
        let is_own = |name: &str| match &earlier {
            Some(earlier) => name == MANIFEST_FILE || earlier.vouches_for(folder, name),
            None => false,
        };
        let mut manifest = Manifest::new();
        let (mut obsolete, mut foreign) = (Vec::new(), Vec::new());
        for name in all_files() {
            let is_written = written.iter().any(|new| new == name);
            if is_written {
                manifest.add(name, &stage.path(name)).map_err(Error::writing(&folder.join(name)))?;
            }
            if folder.join(name).symlink_metadata().is_err() {
                continue;
            }
            let is_own = is_own(name);
            if is_read_by(source, &folder.join(name)) {
                // It gives the new split its names too.
                if is_own {
                    manifest.add(name, &folder.join(name)).map_err(Error::reading(&folder.join(name)))?;
                }
                continue;
            }
            // Any other old file would be read as a part of the new split.
            let can_stay = name == UNUSED_FILE && !is_written && !is_own;
            if can_stay {
                continue;
            }
            check_replaceable(&folder.join(name)).map_err(Error::writing(&folder.join(name)))?;
            if !is_own {
                foreign.push(name);
            }
            if !is_written && name != MANIFEST_FILE {
                obsolete.push(name);
            }
        }
        if !foreign.is_empty() && !self.force {
            return Err(self.refusal(&foreign));
        }
        stage.write(MANIFEST_FILE, |out| manifest.write(out))?;
        stage.commit(&obsolete)?;
        Ok(written.iter().map(|name| folder.join(name)).collect())
    }

    /// Fails for what not even force may replace.
    fn check_replaceable(&self, source: &Dataset) -> Result<()> {
        let folder = self.claim.path();
        if let Some(input) =
            TRIPLE_FILES.into_iter().chain([MANIFEST_FILE]).find(|name| is_read_by(source, &folder.join(name)))
        {
            let problem = "the split would replace its own input; choose another folder";
            return Err(Location::file(&folder.join(input)).error(problem));
        }
        let replaced: Vec<PathBuf> = all_files().map(|name| folder.join(name)).collect();
        let is_foreign = |file: &PathBuf| !replaced.contains(file) && !is_read_by(source, file);
        if let Some(names) = name_files(folder)?.into_iter().find(is_foreign) {
            return Err(Location::file(&names).error(message!(
                "the new split would take its names from this file; move it, choose another folder, or ",
                pass_as_nodes()
            )));
        }
        let numbered = Some(folder.join(NUMBERED_FILE)).filter(|file| file.exists());
        let in_the_way = split_files(folder)?.into_iter().chain(numbered).find(|file| !replaced.contains(file));
        match in_the_way.or(replaced.into_iter().find(|path| path.is_dir())) {
            Some(other) => Err(Location::file(&other)
                .error("this would be mixed with the new split; move it or choose another folder")),
            None => Ok(()),
        }
    }

    fn refusal(&self, foreign: &[&str]) -> Error {
        let them = if foreign.len() == 1 { "it" } else { "them" };
        let keep_names = match foreign {
            [name] if *name == NAME_FILES[0] => message!(", ", pass_as_nodes()),
            [name] if *name == NAME_FILES[1] => " (and back afterwards, if it names this graph's relations)".into(),
            _ => Message::default(),
        };
        let files = listed(foreign);
        Location::file(self.claim.path()).error(message!(
            "the split would replace or remove {files}, and cannot tell that an earlier split wrote {them}; \
             choose another folder, move {them} away",
            keep_names,
            ", or pass ",
            setting("force").on(),
            " to lose {them}"
        ))
    }
}

fn pass_as_nodes() -> Message {
    message!("pass it as ", setting("nodes"), " if it names this graph's entities")
}

fn is_read_by(source: &Dataset, file: &Path) -> bool {
    source.paths().any(|input| is_same_file(&source.reading.base.join(input), file))
}

fn all_files() -> impl Iterator<Item = &'static str> {
    TRIPLE_FILES.into_iter().chain(NAME_FILES).chain([MANIFEST_FILE])
}
