//! The least supported of the stated facts, as values or as the rows of a table.

use linkwise_graph::message::{Job, message};
use linkwise_graph::{Cell, Triple};

use super::Session;
use crate::audit::{Audit, AuditOptions, audit};
use crate::named::{RowSink, grouped};
use crate::predict::Hider;
use crate::progress::Watch;
use crate::{Error, Message, Result};

impl Audit {
    /// What a reader of the list should know.
    pub fn notes(&self) -> Vec<Message> {
        let mut notes = vec![message!("facts audited: ", grouped(self.audited))];
        if self.without_evidence > 0 {
            let count = grouped(self.without_evidence);
            notes.push(message!("facts that come last, since an end has no other edge to judge them by: {count}"));
        }
        notes
    }
}

impl Session {
    /// The stated facts that the model supports least, when each is hidden from it.
    pub fn audit(&self, options: &AuditOptions, watch: Watch) -> Result<Audit> {
        let graph = self.scope.graph();
        let hider = Hider::new(self.model(), graph)?;
        let relations = self.relations_to_ask(&options.relations)?;
        let given = options.triples.as_deref();
        if let Some(&unstated) = given.into_iter().flatten().find(|&&triple| !graph.contains(triple)) {
            let [head, relation, tail] = self.names().shown(unstated);
            return Err(Error::Unsuitable(message!(
                "the graph does not state {head} -[{relation}]-> {tail}, so it cannot be audited: ",
                Job::Score,
                " takes any triple"
            )));
        }
        let is_wanted = |triple: &Triple| relations.binary_search(&triple.relation).is_ok();
        let mut facts: Vec<Triple> = given.unwrap_or(graph.triples()).iter().copied().filter(is_wanted).collect();
        facts.sort_unstable();
        facts.dedup();
        audit(&hider, graph, &facts, options.k, watch)
    }

    /// The columns of [`write_audit`](Self::write_audit).
    pub fn audit_columns(&self) -> Vec<&'static str> {
        let own = ["rank", "head", "relation", "tail", "score", "better_head", "better_tail", "mark"];
        let better_names = ["better_head_name", "better_tail_name"];
        [&own, self.names().name_columns(), &better_names[..self.better_names()]].concat()
    }

    /// How many columns name the better ends.
    fn better_names(&self) -> usize {
        if self.names().labels.has_names() { 2 } else { 0 }
    }

    /// Writes a row for each fact.
    pub fn write_audit<S: RowSink>(&self, audit: &Audit, rows: &mut S) -> Result<(), S::Error> {
        let names = self.names();
        for (rank, doubt) in (1..).zip(&audit.doubts) {
            let better = [doubt.better_head, doubt.better_tail];
            let mut cells = vec![Cell::Integer(rank)];
            cells.extend(names.ids(doubt.triple).map(Cell::Text));
            cells.push(Cell::Single(doubt.score));
            cells.extend(better.map(|end| Cell::from(end.map(|entity| names.id(entity)))));
            cells.push((!doubt.has_evidence).then_some("no evidence").into());
            cells.extend(names.name_cells(doubt.triple));
            cells.extend(
                better[..self.better_names()].iter().map(|end| Cell::from(end.and_then(|entity| names.name(entity)))),
            );
            rows.row(cells)?;
        }
        Ok(())
    }
}
