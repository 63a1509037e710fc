//! The least supported of the stated facts, as values or as the rows of a table.

use linkwise_graph::message::{Job, message};
use linkwise_graph::{Cell, Query, Triple};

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
    pub(super) fn hider(&self) -> Result<Hider> {
        Hider::new(self.model(), self.scope.graph(), self.names().labels)
    }

    /// The stated facts that the model supports least, when each is hidden from it.
    pub fn audit(&self, options: &AuditOptions, watch: Watch) -> Result<Audit> {
        let hider = self.hider()?;
        let relations = self.relations_to_ask(&options.relations)?;
        let is_wanted = |triple: &&Triple| relations.binary_search(&triple.relation).is_ok();
        let as_stated = |triple: &Triple| {
            hider.stated(*triple).filter(|_| is_wanted(&triple)).ok_or_else(|| {
                let [head, relation, tail] = self.names().shown(*triple);
                let problem = match is_wanted(&triple) {
                    true => message!("the graph does not state it; ", Job::Score, " takes any triple"),
                    false => message!("its relation is not among those that are audited"),
                };
                Error::Unsuitable(message!("cannot audit {head} -[{relation}]-> {tail}: ", problem))
            })
        };
        let mut facts: Vec<Triple> = match &options.triples {
            Some(given) => given.iter().map(as_stated).collect::<Result<_>>()?,
            None => self.scope.graph().triples().iter().filter(is_wanted).map(as_stated).collect::<Result<_>>()?,
        };
        facts.sort_unstable();
        facts.dedup();
        let could_be_better = |query: Query, entity| {
            let allowed =
                self.candidate_lists.list_for(query.kind).map(|list| self.candidate_lists.list(list, self.names()));
            !self.scope.graph().contains(query.triple(entity))
                && allowed.is_none_or(|all| all.binary_search(&entity).is_ok())
        };
        audit(&hider, &facts, options.k, &could_be_better, watch)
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
