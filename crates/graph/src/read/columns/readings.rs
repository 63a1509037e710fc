//! The errors for a table that can be read in more than one way.

use super::{PASS_COLUMNS, is_number};
use crate::Error;
use crate::read::table::Table;
use crate::read::truth::truth_of;
use crate::text::quoted;

/// One way to read a table: what `--columns` would say.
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

    pub fn option(self, table: &Table) -> String {
        let mut columns = vec![Some(self.head), self.relation, Some(self.tail), self.weight];
        if self.weight.is_none() {
            columns.retain(Option::is_some);
        }
        let spelled = columns.into_iter().map(|column| column.map_or("-".into(), |column| spelled(table, column)));
        format!("--columns {}", spelled.collect::<Vec<_>>().join(","))
    }

    /// The option, and what it makes of the first row.
    pub fn offer(self, table: &Table) -> String {
        let parts = self.used().map(|(role, column)| format!("{role} {}", quoted(table.first_row.cells.get(column))));
        format!("{} to read {}", self.option(table), parts.collect::<Vec<_>>().join(", "))
    }
}

/// A column as it can be typed in a shell: by its name if that is plain, else by its number.
pub(super) fn spelled(table: &Table, column: usize) -> String {
    let name = table.header_cells().get(column);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
    let finds_it = table.column(name).is_ok_and(|found| found == column);
    if is_plain && finds_it && !name.is_empty() { name.to_owned() } else { (column + 1).to_string() }
}

/// The error that says what is unclear, and makes each offer.
pub(super) fn unclear(table: &Table, what: &str, offers: impl IntoIterator<Item = String>) -> Error {
    let offers: Vec<_> = offers.into_iter().collect();
    table.error_at_top(&format!("it is unclear {what}; pass {}", offers.join("; or ")))
}

/// The error for more than three columns whose names, if they have any, are unknown.
pub(super) fn too_many_columns(table: &Table, free: &[usize]) -> Error {
    let mut offers =
        vec![Roles::triple(free[0], free[1], free[2]).offer(table), Roles::edge(free[0], free[1]).offer(table)];
    if let [head, relation, tail, last] = *free {
        if table.all(last, |cell| truth_of(cell).is_some()) {
            offers.insert(0, format!("--truth {} if it says which triples are true", spelled(table, last)));
        } else if table.all(last, is_number) {
            offers.push(Roles { weight: Some(last), ..Roles::triple(head, relation, tail) }.offer(table));
        }
    }
    let header = if table.header.is_none() { ", and --header if this row is one" } else { "" };
    let examples = offers.join("; or ");
    let problem = format!("these {} columns have no known header; {PASS_COLUMNS}{header}", table.width);
    table.error_at_top(&format!("{problem}. For example: {examples}"))
}
