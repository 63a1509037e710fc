//! Which columns of a table make a triple.

use super::layouts::{END_NAMES, END_TYPES, Keys, Layout, WEIGHTS};
use super::row::Cells;
use super::table::{Table, position_of};
use crate::text::quoted;
use crate::{Error, Location, ReadOptions, Result};

#[derive(Debug, Default)]
pub(super) struct Columns {
    pub head: usize,
    pub relation: Option<usize>,
    pub tail: usize,
    pub weight: Option<usize>,
    /// The columns that name the head and the tail.
    pub names: [Option<usize>; 2],
    /// The columns that give the types of the head and the tail.
    pub types: [Option<usize>; 2],
    /// The number of rows that an OpenKE file says it has.
    pub promised_rows: Option<usize>,
    layout: &'static str,
}

const PASS_COLUMNS: &str = "pass --columns HEAD,RELATION,TAIL (or HEAD,TAIL) with names or numbers from 1";

/// Whether `--columns` leaves this place open.
pub(super) fn is_left_out(column: &str) -> bool {
    matches!(column.trim(), "" | "-")
}

/// Whether a row has all the names among the columns that a user chose, or nothing if they are all numbers.
pub(super) fn has_chosen_names(cells: &Cells, chosen: &[String]) -> Option<bool> {
    let mut names = chosen.iter().filter(|name| !is_left_out(name) && name.trim().parse::<usize>().is_err()).peekable();
    names.peek()?;
    Some(names.all(|name| position_of(cells, name).is_some()))
}

impl Columns {
    /// Finds the header and the columns.
    pub fn find(table: &mut Table, options: &ReadOptions) -> Result<Self> {
        let promised_rows = take_count_line(table, |cells| cells.len() == 3 && cells.iter().all(is_integer));
        let chosen = options.columns.as_deref();
        table.find_header(options.header, |cells| {
            chosen
                .and_then(|chosen| has_chosen_names(cells, chosen))
                .unwrap_or_else(|| Keys::of(cells).layout().is_some())
        });
        let keys = table.keys().unwrap_or(Keys(Vec::new()));
        let positions = |head, relation, tail| Self { head, relation, tail, ..Self::default() };
        let mut columns = match (chosen, keys.layout()) {
            _ if table.ahead.is_empty() => positions(0, Some(1), 2),
            (Some(chosen), _) => Self::chosen(table, chosen)?,
            (None, Some(layout)) => Self::of_layout(table, &keys, layout)?,
            (None, None) if promised_rows.is_some() => Self { layout: "OpenKE", ..positions(0, Some(2), 1) },
            // The keys of a record come in no particular order.
            (None, None)
                if table.header.as_ref().is_some_and(|header| header.line == 0) && options.header.is_none() =>
            {
                return Err(table.error_at_top(&format!("these are not known column names; {PASS_COLUMNS}")));
            }
            (None, None) if table.width == 3 => positions(0, Some(1), 2),
            (None, None) if table.width == 2 && keys.half_layout().is_none() => positions(0, None, 1),
            (None, None) if table.width < 3 => {
                let problem = "a triple needs a head and a tail, divided by tabs, commas, semicolons, pipes or spaces";
                return Err(table.error_at_top(problem));
            }
            (None, None) => {
                let problem = format!("these {} columns have no known header; {PASS_COLUMNS}", table.width);
                return Err(table.error_at_top(&format!("{problem}, and --header if this row is one")));
            }
        };
        let used = [Some(columns.head), columns.relation, Some(columns.tail), columns.weight];
        let spare = |names: &[&str]| keys.find(names).filter(|column| !used.contains(&Some(*column)));
        if chosen.is_none_or(|chosen| chosen.len() < 4) {
            columns.weight = spare(WEIGHTS);
        }
        if chosen.is_none() {
            (columns.names, columns.types) = (END_NAMES.map(spare), END_TYPES.map(spare));
        }
        Ok(Self { promised_rows, ..columns })
    }

    fn chosen(table: &Table, chosen: &[String]) -> Result<Self> {
        let optional = |name: &str| (!is_left_out(name)).then(|| table.column(name)).transpose();
        let (head, relation, tail, weight) = match chosen {
            [head, tail] => (head, "", tail, ""),
            [head, relation, tail] => (head, relation.as_str(), tail, ""),
            [head, relation, tail, weight] => (head, relation.as_str(), tail, weight.as_str()),
            _ => {
                return Err(Error::Invalid(
                    "--columns takes HEAD,TAIL or HEAD,RELATION,TAIL and perhaps ,WEIGHT".into(),
                ));
            }
        };
        let (head, relation, tail, weight) =
            (table.column(head)?, optional(relation)?, table.column(tail)?, optional(weight)?);
        let used = [Some(head), relation, Some(tail), weight];
        if (1..4).any(|at| used[at].is_some() && used[..at].contains(&used[at])) {
            return Err(Error::Invalid("--columns names the same column twice".into()));
        }
        Ok(Self { head, relation, tail, weight, ..Self::default() })
    }

    fn of_layout(table: &mut Table, keys: &Keys, layout: &Layout) -> Result<Self> {
        let [head, tail] = [layout.head, layout.tail].map(|name| keys.find(&[name]).unwrap_or_default());
        let mut relation = keys.relation(layout);
        if relation.is_none() {
            let known =
                [WEIGHTS, END_NAMES[0], END_NAMES[1], END_TYPES[0], END_TYPES[1], &["", "id", "index"]].concat();
            let is_other = |&column: &usize| column != head && column != tail && !known.contains(&&*keys.0[column]);
            match (0..table.width).filter(is_other).collect::<Vec<_>>()[..] {
                [] => {}
                [between] if head < between && between < tail => relation = Some(between),
                _ => return Err(table.error_at_top(&format!("it is unclear which is the relation; {PASS_COLUMNS}"))),
            }
        }
        for column in [Some(head), relation, Some(tail)].into_iter().flatten() {
            if keys.0.iter().filter(|key| **key == keys.0[column]).count() > 1 {
                return Err(
                    table.error_at_top(&format!("two columns are called {}; {PASS_COLUMNS}", quoted(&keys.0[column])))
                );
            }
        }
        let group = |column| Some(table.header.as_ref()?.cells.get(column).split_once('(')?.1);
        if layout.name == "Neo4j" && group(head) != group(tail) {
            let remark = "heads and tails are in different id groups, but equal ids are read as one entity";
            table.notes.push(Location::file(&table.path).note(remark));
        }
        Ok(Self { head, relation, tail, layout: layout.name, ..Self::default() })
    }

    /// The choice in words, such as `head = "source", relation = "type", tail = "target"`.
    pub fn describe(&self, table: &Table) -> String {
        let roles = [
            ("head", Some(self.head)),
            ("relation", self.relation),
            ("tail", Some(self.tail)),
            ("weight", self.weight),
        ];
        let name = |column: usize| match &table.header {
            Some(header) => quoted(header.cells.get(column)),
            None => format!("column {}", column + 1),
        };
        let parts: Vec<_> =
            roles.iter().filter_map(|(role, column)| Some(format!("{role} = {}", name((*column)?)))).collect();
        let layout = if self.layout.is_empty() { String::new() } else { format!(" ({})", self.layout) };
        parts.join(", ") + &layout
    }
}

pub(super) fn is_integer(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// Removes the line on which an OpenKE file gives its number of rows, if the rows below it fit that format.
pub(super) fn take_count_line(table: &mut Table, fits: impl Fn(&Cells) -> bool) -> Option<usize> {
    let first = &table.ahead.front()?.cells;
    let count = first.get(0).parse().ok().filter(|_| first.len() == 1)?;
    let is_openke = (count == 0 || table.ahead.len() > 1) && table.ahead.iter().skip(1).all(|row| fits(&row.cells));
    is_openke.then(|| table.ahead.pop_front()).map(|_| count)
}
