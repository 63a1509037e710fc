//! The triples of one file, as text, with the names and types that it gives along the way.

use std::path::Path;

use hashbrown::HashSet;

use super::columns::Columns;
use super::row::Tally;
use super::table::Table;
use crate::text::{counted, quoted};
use crate::{FileReport, Labels, Location, ReadOptions, Result};

/// The relation of every triple in a file that has only heads and tails.
pub const DEFAULT_RELATION: &str = "edge";

const RDF_TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
const RDFS_LABEL: &str = "http://www.w3.org/2000/01/rdf-schema#label";

pub(super) struct TripleFile {
    pub table: Table,
    pub columns: Columns,
    pub report: FileReport,
    /// The ids whose name is in a language other than English, and gives way to one that is not.
    foreign_names: HashSet<String>,
    short_rows: Tally,
    broken_ids: Tally,
}

impl TripleFile {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let mut table = Table::open(path, options)?;
        let columns = Columns::find(&mut table, options)?;
        let report = FileReport {
            path: path.to_owned(),
            format: table.format(),
            columns: columns.describe(&table),
            ..Default::default()
        };
        let none = Tally::default();
        Ok(Self { table, columns, report, foreign_names: HashSet::new(), short_rows: none, broken_ids: none })
    }

    /// Moves to the next triple, if there is one.
    #[inline]
    pub fn advance(&mut self, labels: &mut Labels) -> Result<bool> {
        loop {
            if !self.table.advance()? {
                return self.check_count().map(|()| false);
            }
            if self.table.row.literal.is_none() {
                break;
            }
            self.take_literal(labels);
        }
        let row = &self.table.row;
        if row.cells.len() < self.table.width {
            self.short_rows.add(row.line);
        }
        if row.quoted && self.triple()?.iter().any(|id| id.contains('\n')) {
            self.broken_ids.add(row.line);
        }
        if self.report.rows < 5 {
            self.report.first_triples.push(self.triple()?.map(str::to_owned));
        }
        self.report.rows += 1;
        let has_labels = self.columns.names != [None; 2] || self.columns.types != [None; 2];
        if has_labels || self.columns.relation.is_some_and(|column| row.cells.get(column) == RDF_TYPE) {
            self.take_labels(labels)?;
        }
        Ok(true)
    }

    /// The head, relation and tail of the current row.
    #[inline]
    pub fn triple(&self) -> Result<[&str; 3]> {
        let head = self.table.required(self.columns.head, "head")?;
        let relation =
            self.columns.relation.map_or(Ok(DEFAULT_RELATION), |column| self.table.required(column, "relation"))?;
        Ok([head, relation, self.table.required(self.columns.tail, "tail")?])
    }

    /// The weight of the current row, if the file has weights.
    #[inline]
    pub fn weight(&self) -> Result<Option<f64>> {
        let Some(column) = self.columns.weight else { return Ok(None) };
        let cell = self.table.row.cells.get(column);
        parse_weight(cell).map(Some).ok_or_else(|| {
            self.table.location().error(format!(
                "the weight {} is not a plain finite number; write it like 1234.5, \
                 or ignore weights with --columns HEAD,RELATION,TAIL,-",
                quoted(cell)
            ))
        })
    }

    pub fn notes(&self) -> Vec<String> {
        let path = &self.table.path;
        let literals = format!("left out {} whose object is a literal", counted(self.report.literals, "statement"));
        let mut notes = self.table.all_notes();
        notes.extend(self.short_rows.note(path, "the row has fewer cells than the header; check that none is missing"));
        notes.extend(self.broken_ids.note(path, "an id holds a line break; check the quotes"));
        notes.extend((self.report.literals > 0).then(|| Location::file(path).note(literals)));
        notes
    }

    fn take_literal(&mut self, labels: &mut Labels) {
        let row = &self.table.row;
        let [id, predicate, name] = [0, 1, 2].map(|column| row.cells.get(column));
        if predicate != RDFS_LABEL {
            self.report.literals += 1;
            return;
        }
        let is_foreign = !matches!(row.literal.as_deref().and_then(|tag| tag.split('-').next()), Some("" | "en"));
        if labels.entity_name(id).is_none() || !is_foreign && self.foreign_names.remove(id) {
            labels.set_entity_name(id, name);
            self.foreign_names.extend(is_foreign.then(|| id.to_owned()));
        }
    }

    fn take_labels(&self, labels: &mut Labels) -> Result<()> {
        let [head, relation, tail] = self.triple()?;
        if relation == RDF_TYPE {
            labels.add_entity_type(head, tail);
        }
        let cell = |column: Option<usize>| {
            column.map(|column| self.table.row.cells.get(column)).filter(|cell| !cell.is_empty())
        };
        for (end, id) in [head, tail].into_iter().enumerate() {
            if let Some(name) = cell(self.columns.names[end]).filter(|_| labels.entity_name(id).is_none()) {
                labels.set_entity_name(id, name);
            }
            if let Some(entity_type) = cell(self.columns.types[end]) {
                labels.add_entity_type(id, entity_type);
            }
        }
        Ok(())
    }

    fn check_count(&self) -> Result<()> {
        match self.columns.promised_rows {
            Some(promised) if promised != self.report.rows => Err(Location::line(&self.table.path, 1).error(format!(
                "the first line promises {} but the file has {}; it may be cut off, or the count needs correcting",
                counted(promised, "triple"),
                self.report.rows
            ))),
            _ => Ok(()),
        }
    }
}

/// A number with a decimal point, or with a decimal comma where that cannot be a separator of thousands.
fn parse_weight(cell: &str) -> Option<f64> {
    let with_comma = || {
        let (whole, fraction) = cell.split_once(',')?;
        let could_be_thousands = fraction.len() == 3 && whole.trim_start_matches('-') != "0";
        format!("{whole}.{fraction}").parse().ok().filter(|_| !could_be_thousands)
    };
    cell.parse().ok().or_else(with_comma).filter(|weight: &f64| weight.is_finite())
}
