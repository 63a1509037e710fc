//! The errors for a table that can be read in more than one way.

use super::is_number;
use crate::Error;
use crate::message::{Message, Setting, message, setting};
use crate::read::table::Table;
use crate::read::truth::truth_of;
use crate::text::quoted;

/// One way to read a table: what the setting `columns` would say.
#[derive(Clone, Copy)]
pub(super) struct Roles {
    pub head: usize,
    pub relation: Option<usize>,
    pub tail: usize,
    pub weight: Option<usize>,
}

impl Roles {
    pub fn edge(head: usize, tail: usize) -> Self {
        Self { head, relation: None, tail, weight: None }
    }

    pub fn weighted_edge(head: usize, tail: usize, weight: usize) -> Self {
        Self { weight: Some(weight), ..Self::edge(head, tail) }
    }

    pub fn triple(head: usize, relation: usize, tail: usize) -> Self {
        Self { relation: Some(relation), ..Self::edge(head, tail) }
    }

    /// Each role that has a column, with that column.
    pub fn used(self) -> impl Iterator<Item = (&'static str, usize)> {
        let all = [
            ("head", Some(self.head)),
            ("relation", self.relation),
            ("tail", Some(self.tail)),
            ("weight", self.weight),
        ];
        all.into_iter().filter_map(|(role, column)| Some((role, column?)))
    }

    pub fn option(self, table: &Table) -> Setting {
        let mut columns = vec![Some(self.head), self.relation, Some(self.tail), self.weight];
        if self.weight.is_none() {
            columns.retain(Option::is_some);
        }
        let spelled = columns.into_iter().map(|column| column.map_or("-".into(), |column| spelled(table, column)));
        setting("columns").word(spelled.collect::<Vec<_>>().join(","))
    }

    /// The option, and what it makes of the first row.
    pub fn offer(self, table: &Table) -> Message {
        let parts = self.used().map(|(role, column)| format!("{role} {}", quoted(table.first_row.cells.get(column))));
        message!(self.option(table), " to read ", Message::join(parts, ", "))
    }
}

/// A column as it can be typed in a shell: by its name if that is plain, else by its number.
pub(super) fn spelled(table: &Table, column: usize) -> String {
    let name = table.header_cells().get(column);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
    let finds_it = table.column(name).is_ok_and(|found| found == column);
    if is_plain && finds_it && !name.is_empty() { name.to_owned() } else { (column + 1).to_string() }
}

/// The remedy for a header that does not say which column is which.
pub(super) fn pass_columns() -> Message {
    message!("pass ", setting("columns").word("HEAD,RELATION,TAIL"), " (or HEAD,TAIL) with names or numbers from 1")
}

/// The error that says what is unclear, and makes each offer.
pub(super) fn unclear(table: &Table, what: &str, offers: impl IntoIterator<Item = Message>) -> Error {
    table.error_at_top(message!("it is unclear {what}; pass ", Message::join(offers, "; or ")))
}

/// The error for more than three columns whose names, if they have any, are unknown.
pub(super) fn too_many_columns(table: &Table, free: &[usize]) -> Error {
    let mut offers =
        vec![Roles::triple(free[0], free[1], free[2]).offer(table), Roles::edge(free[0], free[1]).offer(table)];
    if let [head, relation, tail, last] = *free {
        if table.all(last, |cell| truth_of(cell).is_some()) {
            let truth = setting("truth").word(spelled(table, last));
            offers.insert(0, message!(truth, " if it says which triples are true"));
        } else if table.all(last, is_number) {
            offers.push(Roles { weight: Some(last), ..Roles::triple(head, relation, tail) }.offer(table));
        }
    }
    let width = table.width;
    let mut problem = message!("these {width} columns have no known header; ", pass_columns());
    if table.header.is_none() {
        problem = message!(problem, ", and ", setting("header").on(), " if this row is one");
    }
    table.error_at_top(message!(problem, ". For example: ", Message::join(offers, "; or ")))
}
