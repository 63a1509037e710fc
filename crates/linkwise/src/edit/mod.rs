//! Changing a graph while it is being asked about. See [`EditableSession`].

mod changes;
mod draft;
mod journal;
mod snapshot;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use linkwise_graph::Dataset;
use linkwise_graph::message::message;
use serde::{Deserialize, Serialize};

use draft::{Draft, Ledger};
use journal::Journal;
pub use snapshot::Snapshot;

use crate::named::grouped;
use crate::progress::Watch;
use crate::{Message, Model, Result, Session};

/// A fact, by ids or names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fact {
    /// The head.
    pub head: String,
    /// The relation.
    pub relation: String,
    /// The tail.
    pub tail: String,
}

impl Fact {
    /// From its parts.
    pub fn new(head: impl Into<String>, relation: impl Into<String>, tail: impl Into<String>) -> Self {
        Self { head: head.into(), relation: relation.into(), tail: tail.into() }
    }
}

/// An entity to add.
///
/// Fields may be added, so end a literal with `..NewEntity::default()`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewEntity {
    /// Its id.
    pub id: String,
    /// What people call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its type. Where the data has separate sets of ids, this is its set.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub entity_type: Option<String>,
    /// A sentence or more about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// A change to the graph, or a decision about a fact. In JSON, `op` names the variant, as in `add_fact`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Edit {
    /// States a fact. The graph must have its entities and its relation, so that a slip makes no new ones.
    AddFact(Fact),
    /// Takes a fact out. Its entities stay.
    RemoveFact(Fact),
    /// Adds an entity that has no facts yet.
    AddEntity(NewEntity),
    /// Takes an entity out, with all its facts.
    RemoveEntity {
        /// Its id or name.
        id: String,
    },
    /// Records that a fact is true. The graph does not change.
    Accept(Fact),
    /// Records that a fact is false. The graph does not change.
    Reject(Fact),
    /// Withdraws a decision.
    Undecide(Fact),
}

/// What [`EditableSession::apply`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Applied {
    /// How many of the edits changed anything. Adding a fact that is there already does not.
    pub changed: usize,
    /// The [version](Snapshot::version) that has them all.
    pub version: u64,
}

/// A [`Session`] whose facts and entities can be added and removed, with no retraining.
///
/// Questions go to a [`Snapshot`], which never changes, so each sees an edit wholly or not at all and none waits for one.
///
/// ```
/// use linkwise::edit::{Edit, EditableSession, Fact};
/// use linkwise::{Dataset, Graph, Model, Side, unwatched};
///
/// let graph = Graph::from_named([("Ann", "knows", "Bo"), ("Cy", "knows", "Di")]);
/// let model = Model::method("common-neighbours").expect("it needs no training");
/// let editable = EditableSession::open(&model, Dataset::from_graph(graph), None, &mut unwatched)?;
///
/// let before = editable.snapshot();
/// editable.apply(&[Edit::AddFact(Fact::new("Bo", "knows", "Cy"))], &mut unwatched)?;
/// assert_eq!(editable.snapshot().session().score("Ann", "knows", "Cy", Side::Tail)?, 1.0);
/// assert_eq!(before.session().score("Ann", "knows", "Cy", Side::Tail)?, 0.0);
/// # Ok::<(), linkwise::Error>(())
/// ```
pub struct EditableSession {
    /// The lock is held only to copy or replace the pointer.
    current: Mutex<Arc<Snapshot>>,
    /// The lock is held for the whole of an edit, so that edits take turns.
    journal: Mutex<Option<Journal>>,
    notes: Vec<Message>,
}

impl EditableSession {
    /// Prepares the model for the data, as the edits in `file` leave it. Later edits are added to that file, which is
    /// made when the first comes. It is locked while this lives.
    ///
    /// A large NodePiece [keeps its vectors](Model::keeping_vectors).
    pub fn open(model: &Model, data: impl Into<Arc<Dataset>>, file: Option<&Path>, watch: Watch) -> Result<Self> {
        let data = data.into();
        let original = model.with_unlinked_entities(&data).map_or(data, Arc::new);
        let mut draft = Draft::new(&original, Ledger::default());
        let mut notes = Vec::new();
        let mut stale = Vec::new();
        let mut replay = |line, edit: &Edit| stale.extend(draft.replay(edit).is_none().then_some(line));
        let journal = file.map(|path| Journal::open(path, &mut replay, &mut notes)).transpose()?;
        if let Some((path, first)) = file.zip(stale.first()) {
            notes.push(message!(
                path.display().to_string(),
                ": edits that are not applied, since the data lacks their entity or relation: ",
                grouped(stale.len()),
                ", the first on line {first}"
            ));
        }
        let (edited, ledger) = draft.finish()?;
        let model = model.keeping_vectors(watch, |note| notes.push(note))?;
        let session = Session::watched(&model, edited.map_or_else(|| original.clone(), Arc::new), watch)?;
        let version = journal.as_ref().map_or(0, Journal::entries);
        let current = Mutex::new(Arc::new(Snapshot::first(session, original, ledger, version)));
        Ok(Self { current, journal: Mutex::new(journal), notes })
    }

    /// The usual place for the edits of the data in this file or folder, which is beside it. A pipe has none.
    pub fn usual_file(data: &Path) -> Option<PathBuf> {
        let is_lasting = |whole: &PathBuf| data != Path::new("-") && (whole.is_file() || whole.is_dir());
        // The user is told this path, and the standard library would start it with `\\?\` on Windows.
        let whole = dunce::canonicalize(data).ok().filter(is_lasting)?;
        let mut name = whole.file_name()?.to_owned();
        name.push(".edits.jsonl");
        Some(whole.with_file_name(name))
    }

    /// What a user should be told about its start.
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }

    /// The graph and the decisions as they are now.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Makes all of these edits, in order, or none. When it returns, they are on the disk and in every later snapshot.
    ///
    /// It waits for any other edit, so do not call it from several tasks of one `rayon` pool at once.
    pub fn apply(&self, edits: &[Edit], watch: Watch) -> Result<Applied> {
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let old = self.snapshot();
        let (new, changes) = old.edited(edits, watch)?;
        if changes.is_empty() {
            return Ok(Applied { changed: 0, version: old.version() });
        }
        journal.as_mut().map(|journal| journal.append(&changes)).transpose()?;
        let applied = Applied { changed: changes.len(), version: new.version() };
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(new);
        Ok(applied)
    }
}
