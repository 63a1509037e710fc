//! Queries as people write them, and finding out whether the model can answer them.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Kind, Location, Query, QueryRow, Records, Side};

use super::{AnswerOptions, Session};
use crate::{Error, Message, Result};

/// Two parts of a triple, by id or by name. The third is predicted. If the graph has one relation, one end is enough.
///
/// Fields may be added, so end a literal with `..NamedQuery::default()`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedQuery {
    /// The head.
    pub head: Option<String>,
    /// The relation.
    pub relation: Option<String>,
    /// The tail.
    pub tail: Option<String>,
    /// Its line, if it comes from a file. Each row of its answers starts with that.
    pub line: Option<u64>,
}

impl NamedQuery {
    /// Asks for the tails of this head and relation.
    pub fn tails(head: impl Into<String>, relation: impl Into<String>) -> Self {
        Self { head: Some(head.into()), relation: Some(relation.into()), ..Self::default() }
    }

    /// Asks for the heads of this relation and tail.
    pub fn heads(relation: impl Into<String>, tail: impl Into<String>) -> Self {
        Self { relation: Some(relation.into()), tail: Some(tail.into()), ..Self::default() }
    }

    /// Asks for the relations from this head to this tail.
    pub fn relations(head: impl Into<String>, tail: impl Into<String>) -> Self {
        Self { head: Some(head.into()), tail: Some(tail.into()), ..Self::default() }
    }
}

/// A triple with one part left open, in ids.
#[derive(Clone, Copy, Debug)]
pub(super) enum OpenTriple {
    /// The head or the tail is predicted.
    End(Query),
    /// The relation is predicted.
    Relation { head: EntityId, tail: EntityId },
}

/// A query whose names have been found, and which the session that [checked](Session::check) it can answer.
#[derive(Clone, Debug)]
pub struct CheckedQuery {
    pub(super) named: NamedQuery,
    pub(super) open: OpenTriple,
}

impl From<CheckedQuery> for NamedQuery {
    fn from(checked: CheckedQuery) -> Self {
        checked.named
    }
}

impl Session {
    /// Finds a query's names. Fails unless the model can answer it with these options.
    pub fn check(&self, query: NamedQuery, options: &AnswerOptions) -> Result<CheckedQuery> {
        Ok(CheckedQuery { open: self.open_triple(&query, options)?, named: query })
    }

    /// Checks the queries of a file, as they are read. `reject` gets each that cannot be answered, and either fails or
    /// lets it be left out. At the end of the file, `note` is told what the reader has to say.
    pub fn check_file(
        &self,
        mut rows: Records<QueryRow>,
        options: &AnswerOptions,
        mut reject: impl FnMut(Location, Error) -> Result<()>,
        mut note: impl FnMut(&Message),
    ) -> impl Iterator<Item = Result<CheckedQuery>> {
        let mut next_answerable = move || {
            while let Some(row) = rows.next() {
                let QueryRow { line, head, relation, tail, .. } = row?;
                match self.check(NamedQuery { head, relation, tail, line: Some(line) }, options) {
                    Ok(checked) => return Ok(Some(checked)),
                    Err(error) => reject(rows.location(line), error)?,
                }
            }
            rows.notes().iter().for_each(&mut note);
            Ok(None)
        };
        std::iter::from_fn(move || next_answerable().transpose()).fuse()
    }

    fn open_triple(&self, query: &NamedQuery, options: &AnswerOptions) -> Result<OpenTriple> {
        let names = self.names();
        let two_parts = || {
            Error::Settings(message!(
                "give two of ",
                setting("head"),
                ", ",
                setting("relation"),
                " and ",
                setting("tail"),
                ", or ",
                setting("queries").file()
            ))
        };
        let (source, toward) = match (&query.head, &query.relation, &query.tail) {
            (Some(_), None, Some(_)) if options.candidates.is_some() => {
                return Err(Error::Settings(message!(
                    "the relation is predicted, not an entity: leave out ",
                    setting("type"),
                    " and ",
                    setting("candidates")
                )));
            }
            (Some(head), None, Some(tail)) => {
                return Ok(OpenTriple::Relation { head: self.known_entity(head)?, tail: self.known_entity(tail)? });
            }
            (Some(head), _, None) => (head, Side::Tail),
            (None, _, Some(tail)) => (tail, Side::Head),
            _ => return Err(two_parts()),
        };
        let relation = names.relation(query.relation.as_deref().or(self.only_relation()).ok_or_else(two_parts)?)?;
        self.scope.check_predicts_entities()?;
        self.scope.check_relation(relation)?;
        let kind = Kind::new(relation, toward);
        let source = names.end(source, relation, kind.inverse().toward())?;
        self.scope.check_entities([source])?;
        Ok(OpenTriple::End(Query { source, kind }))
    }

    fn known_entity(&self, text: &str) -> Result<EntityId> {
        let entity = self.names().entity(text)?;
        self.scope.check_entities([entity])?;
        Ok(entity)
    }

    fn only_relation(&self) -> Option<&str> {
        let relations = self.scope.graph().relations();
        relations.iter().next().filter(|_| relations.len() == 1).map(|(_, id)| id)
    }
}
