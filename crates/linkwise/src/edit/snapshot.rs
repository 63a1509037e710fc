//! The graph and the decisions, as some edits leave them.

use std::sync::{Arc, OnceLock};

use linkwise_graph::{Cell, Dataset, EntityId, Triple};

use super::draft::{Draft, Ledger};
use super::{Edit, Fact};
use crate::named::{NameIndex, Names, RowSink};
use crate::progress::Watch;
use crate::{Result, Session};

/// The data before any edit.
struct Original {
    data: Arc<Dataset>,
    index: OnceLock<NameIndex>,
}

/// One state of an [`EditableSession`](super::EditableSession). Later edits do not change it.
pub struct Snapshot {
    session: Arc<Session>,
    original: Arc<Original>,
    ledger: Ledger,
    version: u64,
}

impl Snapshot {
    pub(super) fn first(session: Session, data: Arc<Dataset>, ledger: Ledger, version: u64) -> Self {
        let original = Arc::new(Original { data, index: OnceLock::new() });
        Self { session: Arc::new(session), original, ledger, version }
    }

    /// The next snapshot, and those of the edits that change anything, with keys for their names.
    pub(super) fn edited(&self, edits: &[Edit], watch: Watch) -> Result<(Self, Vec<Edit>)> {
        let mut draft = Draft::new(self.session.answering_data(), self.ledger.clone());
        let changes = edits.iter().filter_map(|edit| draft.apply(edit).transpose()).collect::<Result<_>>()?;
        let (data, ledger) = draft.finish()?;
        let session = data.map(|data| self.session.on_edited(data, watch)).transpose()?;
        let session = session.map_or_else(|| self.session.clone(), Arc::new);
        Ok((Self { session, original: self.original.clone(), ledger, version: self.version + 1 }, changes))
    }

    /// What answers questions. Snapshots that differ only in decisions share one.
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// How many sets of edits led to it.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The data before any edit.
    pub fn original(&self) -> &Dataset {
        &self.original.data
    }

    /// A session that answers as if these edits were made too. Nothing is stored.
    pub fn supposing(&self, edits: &[Edit], watch: Watch) -> Result<Arc<Session>> {
        Ok(self.edited(edits, watch)?.0.session)
    }

    /// Up to `k` entities whose name or id has this text, the best match first. Case, accents and
    /// punctuation do not matter. The first search makes an index.
    pub fn search(&self, text: &str, entity_type: Option<&str>, k: usize) -> Vec<EntityId> {
        let old = Names::of(&self.original.data);
        let now = self.session.names();
        // The large index is made once, so it knows nothing of edits.
        let index = self.original.index.get_or_init(|| NameIndex::new(old, old.graph.entities().iter().map(|e| e.0)));
        let still_there = |entity| {
            let key = old.graph.entities().text(entity);
            now.graph.entities().get(key).filter(|_| !self.ledger.added.contains(key))
        };
        let added = NameIndex::new(now, self.ledger.added.iter().filter_map(|key| now.graph.entities().get(key)));
        let mut found = index.search(text, entity_type, k, still_there);
        found.extend(added.search(text, entity_type, k, Some));
        found.sort_by_key(|&(closeness, entity)| (closeness, std::cmp::Reverse(now.graph.edges(entity).len())));
        found.into_iter().take(k).map(|(_, entity)| entity).collect()
    }

    /// The columns of [`write_decisions`](Self::write_decisions).
    pub fn decision_columns(&self) -> Vec<&'static str> {
        [&["head", "relation", "tail", "decision", "known"], self.session.names().name_columns()].concat()
    }

    /// Writes a row for each fact that is `accepted` or `rejected`. `known` is `graph` if the graph states it, and
    /// `removed` if the graph no longer has one of its entities.
    pub fn write_decisions<S: RowSink>(&self, rows: &mut S) -> Result<(), S::Error> {
        let names = self.session.names();
        for (fact, &is_accepted) in self.ledger.decisions.iter() {
            let Fact { head, relation, tail } = fact;
            let ids = [names.labels.entity_id(head), relation, names.labels.entity_id(tail)];
            let decision = if is_accepted { "accepted" } else { "rejected" };
            let known =
                find(names, fact).map_or(Some("removed"), |triple| names.graph.contains(triple).then_some("graph"));
            let cells = ids.map(Cell::Text).into_iter().chain([Cell::Text(decision), known.into()]);
            rows.row(cells.chain(names.name_texts_of_keys([head, relation, tail]).map(Cell::from)))?;
        }
        Ok(())
    }
}

fn find(Names { graph, .. }: Names, fact: &Fact) -> Option<Triple> {
    let relation = graph.relations().get(&fact.relation)?;
    Some(Triple { head: graph.entities().get(&fact.head)?, relation, tail: graph.entities().get(&fact.tail)? })
}
