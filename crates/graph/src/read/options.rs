//! What a user can say about the files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

use super::Frame;
use crate::message::{message, setting};
use crate::{Error, Result};

/// The value of [`ReadOptions::id_sets`] which says that an id is one entity, whatever its types.
pub(super) const SHARED: &str = "shared";

/// What a file cannot say for itself. The defaults read every file whose layout is known.
///
/// A column is given by its name, or by its number from 1.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The columns of head and tail; of head, relation and tail; or of those and a weight.
    /// An empty text or `-` stands for no relation or no weight.
    pub columns: Option<Vec<String>>,
    /// Whether the first row is a header. By default it is one if its words are known column names.
    pub header: Option<bool>,
    /// The column that says whether a row is a fact, or `-` for none. By default `negated`, or a `label` of 0 and 1.
    pub truth: Option<String>,
    /// The column of each fact's time, which a [split by time](crate::SplitOptions::time) needs.
    pub time: Option<String>,
    /// The names of the heads' set of ids and of the tails', which makes equal ids in them different entities.
    /// The one word `shared` says that equal ids are one entity, even if the file gives them different types.
    pub id_sets: Option<Vec<String>>,
    /// The sheet of a workbook that has the triples.
    pub sheet: Option<String>,
    /// The encoding of text without a byte-order mark, such as `windows-1252`. By default UTF-8.
    pub encoding: Option<String>,
    /// A table of entity ids with names, types or descriptions.
    pub nodes: Option<PathBuf>,
    /// Further such tables. A later name replaces an earlier one.
    pub more_nodes: Vec<NodeTable>,
    /// The column of those tables that has the ids.
    pub nodes_key: Option<String>,
    /// A table of relation ids with names.
    pub relations: Option<PathBuf>,
    /// A file with a vector for each of some entities: a table of ids and numbers, or NAME.npy beside NAME.ids.tsv.
    pub features: Option<PathBuf>,
    /// In a table of classes, the column that holds them.
    pub label_column: Option<String>,
    /// Tables in memory, each read in place of the file of its name.
    pub frames: BTreeMap<PathBuf, Arc<Frame>>,
    /// The contents of files in memory, each read in place of the file of its name.
    pub files: BTreeMap<PathBuf, Bytes>,
}

/// A table of entity ids with names, types or both.
#[derive(Clone, Debug)]
pub struct NodeTable {
    /// The file or the frame.
    pub path: PathBuf,
    /// The set that its ids belong to, where the data has several and the table does not say.
    pub set: Option<String>,
}

impl ReadOptions {
    pub(super) fn shares_ids(&self) -> bool {
        self.id_sets.as_ref().is_some_and(|names| *names == [SHARED])
    }

    /// The sets of the heads and of the tails, if the user has named them.
    pub(super) fn chosen_sets(&self) -> Result<Option<[&str; 2]>> {
        let is_name = |name: &str| !name.trim().is_empty() && !name.contains(char::is_control);
        match self.id_sets.as_deref() {
            None => Ok(None),
            Some([word]) if word == SHARED => Ok(None),
            Some([head, tail]) if is_name(head) && is_name(tail) => Ok(Some([head.trim(), tail.trim()])),
            Some(_) => Err(Error::Invalid(message!(
                setting("id_sets"),
                " takes two names, such as user,item, or the word {SHARED}"
            ))),
        }
    }
}
