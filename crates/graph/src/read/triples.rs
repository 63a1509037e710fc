//! The triples of one file, as text, with the names and types that it gives along the way.

use std::path::Path;

use hashbrown::HashMap;

use super::columns::{Columns, SetSource};
use super::formats::Wanted;
use super::literals::{LiteralNames, Terms};
use super::row::Tally;
use super::table::Table;
use super::{id_sets, names};
use crate::message::{Job, Message, message, setting};
use crate::text::{counted, listed, quoted};
use crate::{FileReport, Labels, Location, ReadOptions, Result};

/// The relation of every triple in a file that has only heads and tails.
pub const DEFAULT_RELATION: &str = "edge";

const RDF_TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";

/// Which kinds of edge a relation has.
#[derive(Default)]
struct Directions {
    directed: bool,
    undirected: bool,
}

pub(super) struct TripleFile {
    pub table: Table,
    pub columns: Columns,
    pub report: FileReport,
    /// Whether the rows that say they are false are handed out too.
    pub keeps_false_rows: bool,
    /// Whether the current row is a fact.
    pub is_true: bool,
    pub literal_names: LiteralNames,
    /// Whether a row has anything beside its triple and its weight.
    has_extras: bool,
    directions: HashMap<String, Directions>,
    short_rows: Tally,
    broken_ids: Tally,
    headless_rows: Tally,
    missing_relations: Tally,
    missing_weights: Tally,
}

impl TripleFile {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let mut table = Table::open(path, options, Wanted::EDGES)?;
        let columns = Columns::find(&mut table, options)?;
        let report = FileReport {
            path: path.to_owned(),
            format: table.format(),
            columns: columns.describe(&table),
            ..Default::default()
        };
        let has_extras = columns.names != [None; 2]
            || columns.types != [None; 2]
            || !columns.truths.is_empty()
            || columns.allows_gaps
            || columns.terms != Terms::Plain;
        Ok(Self {
            table,
            columns,
            report,
            keeps_false_rows: false,
            is_true: true,
            literal_names: LiteralNames::default(),
            has_extras,
            directions: HashMap::new(),
            short_rows: Tally::default(),
            broken_ids: Tally::default(),
            headless_rows: Tally::default(),
            missing_relations: Tally::default(),
            missing_weights: Tally::default(),
        })
    }

    /// Moves to the next triple, if there is one.
    #[inline]
    pub fn advance(&mut self, labels: &mut Labels) -> Result<bool> {
        while self.table.advance()? {
            if self.is_plain_row() || self.take_extras(labels)? {
                return self.count_row().map(|()| true);
            }
        }
        self.check_count().map(|()| false)
    }

    /// Whether the current row is a triple and no more, as can be told at a glance.
    #[inline]
    fn is_plain_row(&self) -> bool {
        let cells = &self.table.row.cells;
        !self.has_extras
            && self.table.row.literal.is_none()
            && !cells.bytes_of(self.columns.head).starts_with(b"<")
            && !cells.bytes_of(self.columns.tail).starts_with(b"\"")
            && self.columns.relation.is_none_or(|column| cells.bytes_of(column) != RDF_TYPE.as_bytes())
    }

    #[inline]
    fn count_row(&mut self) -> Result<()> {
        let row = &self.table.row;
        if row.cells.len() < self.table.width && !self.columns.allows_gaps {
            self.short_rows.add(row.line);
        }
        if row.has_quotes() && self.triple()?.iter().any(|id| id.contains('\n')) {
            self.broken_ids.add(row.line);
        }
        if self.report.rows < 5 {
            self.report.first_triples.push(self.triple()?.map(str::to_owned));
        }
        self.report.rows += 1;
        Ok(())
    }

    /// The head, relation and tail of the current row.
    #[inline(always)]
    pub fn triple(&self) -> Result<[&str; 3]> {
        let Self { table, columns, .. } = self;
        let head = table.required(columns.head, "head")?;
        let relation = match columns.relation {
            Some(column) if !self.is_gap(column) => table.required(column, "relation")?,
            _ => DEFAULT_RELATION,
        };
        let tail = table.required(columns.tail, "tail")?;
        Ok([columns.terms.id(head), columns.terms.id(relation), columns.terms.id(tail)])
    }

    #[inline]
    fn is_gap(&self, column: usize) -> bool {
        self.columns.allows_gaps && self.table.row.cells.get(column).is_empty()
    }

    /// The set of the current row's head, if `end` is 0, or of its tail. It is empty if the file does not say.
    pub fn set(&self, end: usize) -> &str {
        match self.columns.sets.as_ref().map(|sets| &sets.ends[end]) {
            Some(SetSource::Column(column)) => self.columns.terms.id(self.table.row.cells.get(*column)),
            Some(SetSource::Fixed(name)) => name,
            None => "",
        }
    }

    /// The weight of the current row, if the file has weights.
    #[inline]
    pub fn weight(&self) -> Result<Option<f64>> {
        let Some(column) = self.columns.weight else { return Ok(None) };
        let cell = if self.is_gap(column) { "1" } else { self.table.row.cells.get(column) };
        parse_weight(cell).map(Some).ok_or_else(|| {
            let weight = quoted(cell);
            self.table.location().error(message!(
                "the weight {weight} is not a plain finite number; write it like 1234.5, or ignore weights with ",
                setting("columns").word("HEAD,RELATION,TAIL,-")
            ))
        })
    }

    /// Takes what the current row says beside a triple, and returns whether it is one.
    fn take_extras(&mut self, labels: &mut Labels) -> Result<bool> {
        let Self { table, columns, .. } = self;
        let row = &table.row;
        let head = columns.terms.id(row.cells.get(columns.head));
        if let Some(nodes) = columns.node_rows.as_ref().filter(|nodes| head.is_empty() && !nodes.id(row).is_empty()) {
            nodes.label(nodes.id(row), row, labels);
            return Ok(false);
        }
        // KGTK's rule, which lets a file leave out what it does not know.
        if columns.terms == Terms::Kgtk && head.is_empty() {
            self.headless_rows.add(row.line);
            return Ok(false);
        }
        if let Some(literal) = columns.terms.literal(table, columns) {
            let relation = columns.relation.map_or("", |column| columns.terms.id(row.cells.get(column)));
            self.report.literals += usize::from(!self.literal_names.take(head, relation, &literal, labels));
            return Ok(false);
        }
        self.is_true = true;
        for truth in &columns.truths {
            self.is_true &= truth.holds(table)?;
        }
        if !self.is_true && !self.keeps_false_rows {
            self.report.false_rows += 1;
            return Ok(false);
        }
        self.take_labels(labels)?;
        self.take_direction()?;
        if self.columns.relation.is_some_and(|column| self.is_gap(column)) {
            self.missing_relations.add(self.table.row.line);
        }
        if self.columns.weight.is_some_and(|column| self.is_gap(column)) {
            self.missing_weights.add(self.table.row.line);
        }
        Ok(true)
    }

    fn take_labels(&self, labels: &mut Labels) -> Result<()> {
        let [head, relation, tail] = self.triple()?;
        if relation == RDF_TYPE {
            labels.add_entity_type(head, tail);
        }
        let cell = |column: Option<usize>| {
            let cell = self.table.row.cells.get(column?);
            (!cell.is_empty()).then(|| self.columns.terms.text(cell))
        };
        for (end, id) in [head, tail].into_iter().enumerate() {
            let [name, entity_type] = [self.columns.names[end], self.columns.types[end]].map(cell);
            if name.is_none() && entity_type.is_none() {
                continue;
            }
            let key = id_sets::draft_key(self.set(end), id);
            if let Some(name) = name.filter(|_| labels.entity_name(&key).is_none()) {
                labels.set_entity_name(&key, &name);
            }
            if let Some(entity_type) = entity_type {
                labels.add_entity_type(&key, &entity_type);
            }
        }
        Ok(())
    }

    fn take_direction(&mut self) -> Result<()> {
        let Some(column) = self.columns.direction else { return Ok(()) };
        let cell = self.table.row.cells.get(column);
        let is_undirected = cell.eq_ignore_ascii_case("undirected") || cell.eq_ignore_ascii_case("mutual");
        let relation = self.triple()?[1].to_owned();
        let directions = self.directions.entry(relation).or_default();
        directions.undirected |= is_undirected;
        directions.directed |= !is_undirected;
        Ok(())
    }

    /// After the last row, takes what the file says apart from its rows.
    pub fn finish(&mut self, is_entity: impl Fn(&str) -> bool, labels: &mut Labels) -> Result<()> {
        let extras = self.table.take_extras();
        extras.prefixes.iter().for_each(|[prefix, start]| labels.add_prefix(prefix, start));
        extras.relation_names.iter().for_each(|[id, name]| labels.set_relation_name(id, name));
        if let Some(nodes) = extras.nodes {
            let ends = self.columns.sets.iter().flat_map(|sets| &sets.ends);
            let sets: Vec<_> =
                ends.filter_map(|end| if let SetSource::Fixed(set) = end { Some(&**set) } else { None }).collect();
            let notes = names::read_own_nodes(Table::of_rows(&self.table.path, nodes)?, &sets, is_entity, labels)?;
            self.table.notes.extend(notes);
        }
        let mut mixed = Vec::new();
        for (relation, directions) in self.directions.iter().filter(|(_, directions)| directions.undirected) {
            if directions.directed { mixed.push(quoted(relation)) } else { labels.set_undirected(relation) }
        }
        if !mixed.is_empty() {
            mixed.sort_unstable();
            let remark =
                "has directed and undirected edges, and all are read as directed; give each kind its own relation";
            self.table.notes.push(Location::file(&self.table.path).note(format!("{} {remark}", listed(mixed))));
        }
        Ok(())
    }

    pub fn notes(&self) -> Vec<Message> {
        let path = &self.table.path;
        let FileReport { rows, literals, false_rows, .. } = self.report;
        let mut notes = self.table.all_notes();
        notes.extend(self.short_rows.note(path, "the row has fewer cells than the header; check that none is missing"));
        notes.extend(self.broken_ids.note(path, "an id holds a line break; check the quotes"));
        notes.extend(self.headless_rows.note(path, "left out a row that has no node1"));
        notes.extend(self.missing_weights.note(path, "the edge has no weight, and weighs 1"));
        if self.missing_relations.count < rows {
            notes.extend(self.missing_relations.note(path, "the edge has no relation, and gets \"edge\""));
        }
        if literals > 0 {
            let remark = format!("left out {} whose object is a literal", counted(literals, "statement"));
            notes.push(Location::file(path).note(remark));
        }
        if false_rows > 0 {
            let remark = format!("left out {} marked as false", counted(false_rows, "row"));
            let evaluation = Job::Evaluate.with(setting("false_triples")).briefly();
            notes.push(Location::file(path).note(message!("{remark}; ", evaluation, " takes those from such a file")));
        }
        notes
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
