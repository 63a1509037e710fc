//! Files other than DATA, read a row at a time: triples to score, queries, candidates and other tables.

use std::path::Path;

use super::columns::{has_chosen_names, is_left_out};
use super::formats::Wanted;
use super::layouts::{Keys, NODE_IDS, NODE_NAMES};
use super::row::Cells;
use super::source::stem_and_extension;
use super::table::Table;
use super::triples::{DEFAULT_RELATION, TripleFile};
use crate::message::{Message, message, setting};
use crate::text::{listed, quoted};
use crate::{Error, Labels, Location, ReadOptions, Result};

/// The rows of a file, in order and in bounded memory. It ends after the first error.
pub struct Records<T> {
    reader: Box<dyn Reader<T>>,
    is_done: bool,
}

pub(super) trait Reader<T>: Send {
    fn next(&mut self) -> Result<Option<T>>;
    fn table(&self) -> &Table;
    fn notes(&self) -> Vec<Message> {
        self.table().all_notes()
    }
}

impl<T> Records<T> {
    pub(super) fn new(reader: impl Reader<T> + 'static) -> Self {
        Self { reader: Box::new(reader), is_done: false }
    }

    pub(super) fn table(&self) -> &Table {
        self.reader.table()
    }

    /// A line of this file, for a message about its row.
    pub fn location(&self, line: u64) -> Location {
        Location::line(&self.reader.table().path, line)
    }

    /// What a user should be told about the rows read so far.
    pub fn notes(&self) -> Vec<Message> {
        self.reader.notes()
    }
}

impl<T> Iterator for Records<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let next = if self.is_done { None } else { self.reader.next().transpose() };
        self.is_done = !matches!(next, Some(Ok(_)));
        next
    }
}

/// A triple as a file has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TripleRow {
    /// The line of the file.
    pub line: u64,
    /// The head's id or name.
    pub head: String,
    /// The relation's id or name.
    pub relation: String,
    /// The tail's id or name.
    pub tail: String,
    /// The types of the head and of the tail, which tell equal ids apart. They are empty if the file does not give them.
    pub types: [String; 2],
}

/// A triple with exactly one part left open.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueryRow {
    /// The line of the file.
    pub line: u64,
    /// The head's id or name.
    pub head: Option<String>,
    /// The relation's id or name.
    pub relation: Option<String>,
    /// The tail's id or name.
    pub tail: Option<String>,
}

/// An entry of a list of entities.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityRow {
    /// The line of the file.
    pub line: u64,
    /// The entity's id or name.
    pub entity: String,
}

/// Chosen cells of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnRow {
    /// The line of the file.
    pub line: u64,
    /// The cells, none of them empty, in the order in which they were asked for.
    pub cells: Vec<String>,
}

/// Triples that are listed to be asked about, and not stated as facts.
struct Listed {
    file: TripleFile,
    /// Whether to pass over the rows that are marked as true.
    wants_false: bool,
}

impl Listed {
    fn open(path: &Path, options: &ReadOptions, wants_false: bool) -> Result<Records<TripleRow>> {
        let mut file = TripleFile::open(path, options)?;
        file.keeps_false_rows = true;
        let wants_false = wants_false && !file.columns.truths.is_empty();
        if wants_false {
            file.table.notes.push(Location::file(path).note("took only the rows that are marked as false"));
        }
        Ok(Records::new(Self { file, wants_false }))
    }
}

impl Reader<TripleRow> for Listed {
    fn next(&mut self) -> Result<Option<TripleRow>> {
        let file = &mut self.file;
        while file.advance(&mut Labels::default())? {
            if !(self.wants_false && file.is_true) {
                let [head, relation, tail] = file.triple()?.map(str::to_owned);
                let types = [0, 1].map(|end| file.set(end).to_owned());
                return Ok(Some(TripleRow { line: file.table.row.line, head, relation, tail, types }));
            }
        }
        Ok(None)
    }

    fn table(&self) -> &Table {
        &self.file.table
    }

    fn notes(&self) -> Vec<Message> {
        self.file.notes()
    }
}

impl<T, Convert: Fn(&Table) -> Result<T> + Send> Reader<T> for (Table, Convert) {
    fn next(&mut self) -> Result<Option<T>> {
        self.0.advance()?.then(|| self.1(&self.0)).transpose()
    }

    fn table(&self) -> &Table {
        &self.0
    }
}

/// The triples of a file in any format, with repeats and with the rows that are marked as false.
pub fn read_triples(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Records<TripleRow>> {
    Listed::open(path.as_ref(), options, false)
}

/// The rows that a file marks as false, or all of its triples if it has no column for that.
pub fn read_false_triples(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Records<TripleRow>> {
    Listed::open(path.as_ref(), options, true)
}

/// Triples of which one part is empty, `?` or without a column. Two columns without a header are head and relation.
pub fn read_queries(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Records<QueryRow>> {
    let mut table = Table::open(path.as_ref(), options, Wanted::EDGES)?;
    let layout = |keys: &Keys| keys.layout().or_else(|| keys.half_layout());
    let is_open = |cells: &Cells| cells.iter().any(|cell| cell == "?");
    let chosen = options.columns.as_deref();
    table.find_header(options.header, |cells| {
        let is_known = || layout(&Keys::of(cells)).is_some() && !is_open(cells);
        chosen.and_then(|chosen| has_chosen_names(cells, chosen)).unwrap_or_else(is_known)
    });
    let is_edge_list =
        table.width == 2 && table.ahead.iter().any(|row| is_open(&row.cells) || row.cells.get(0).is_empty());
    let columns = match (chosen, table.keys()) {
        (Some([head, relation, tail]), _) => {
            let column = |name: &str| (!is_left_out(name)).then(|| table.column(name)).transpose();
            [column(head)?, column(relation)?, column(tail)?]
        }
        (Some(_), _) => {
            return Err(Error::Invalid(message!(
                "for queries, ",
                setting("columns"),
                " takes HEAD,RELATION,TAIL, with - for a missing one"
            )));
        }
        (None, Some(keys)) if let Some(layout) = layout(&keys) => {
            [keys.find(&[layout.head]), keys.relation(layout), keys.find(&[layout.tail])]
        }
        (None, keys) if table.width > 3 || keys.is_some() && options.header.is_none() => {
            return Err(table.error_at_top("queries need columns called head, relation and tail, or two of them"));
        }
        _ if is_edge_list => [Some(0), None, Some(1)],
        _ => {
            // The first rows may all leave out the tail that later ones give.
            table.width = 3;
            [Some(0), Some(1), Some(2)]
        }
    };
    Ok(Records::new((table, move |table: &Table| {
        let part = |column: Option<usize>, role| -> Result<_> {
            let cell = column.map_or(Ok(""), |column| table.optional(column, role))?;
            Ok((!matches!(cell, "" | "?")).then(|| cell.to_owned()))
        };
        let (head, mut relation, tail) =
            (part(columns[0], "head")?, part(columns[1], "relation")?, part(columns[2], "tail")?);
        if columns[1].is_none() && head.is_some() != tail.is_some() {
            relation = Some(DEFAULT_RELATION.into());
        }
        if [&head, &relation, &tail].iter().filter(|part| part.is_none()).count() != 1 {
            let remedy = "give two of head, relation and tail, and leave the third empty or write ?";
            return Err(table.location().error(format!("{} is not a query; {remedy}", table.row.cells.shown())));
        }
        Ok(QueryRow { line: table.row.line, head, relation, tail })
    })))
}

/// Entities, one on each line, or the id column of a table.
pub fn read_entities(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Records<EntityRow>> {
    // In a plain list, commas and spaces belong to the names.
    let is_csv = stem_and_extension(path.as_ref()).1 == "csv";
    let delimiters: &[u8] = if is_csv { b",;\t" } else { b"\t" };
    let mut table = Table::open(path.as_ref(), options, Wanted { delimiters, ..Wanted::NODES })?;
    let column = |keys: &Keys| keys.find(NODE_IDS).or_else(|| keys.find(&["candidate", "candidates"]));
    let first = table.ahead.front().map(|row| row.cells.clone());
    table.find_header(options.header, |cells| {
        let keys = Keys::of(cells);
        keys.is_node_header() || Some(cells) == first.as_ref() && (column(&keys).is_some() || keys.0 == ["name"])
    });
    if let Some(header) =
        table.header.as_ref().filter(|top| table.width == 1 && top.line > 0 && options.header.is_none())
    {
        let remark = format!("took {} for a header, not for an entity", header.cells.shown());
        table.notes.push(Location::line(&table.path, header.line).note(remark));
    }
    let column = match table.keys().and_then(|keys| column(&keys).or_else(|| keys.find(NODE_NAMES))) {
        Some(column) => column,
        None if table.width <= 1 || !is_csv && table.header.is_none() => 0,
        None => return Err(table.error_at_top("a list of entities has one on each line, or a column called id")),
    };
    Ok(Records::new((table, move |table: &Table| {
        Ok(EntityRow { line: table.row.line, entity: table.required(column, "entity")?.to_owned() })
    })))
}

/// The columns with these names, or those that `options` chooses instead.
/// A table without such a header must have exactly that many columns, in that order.
pub fn read_columns(path: impl AsRef<Path>, names: &[&str], options: &ReadOptions) -> Result<Records<ColumnRow>> {
    let mut table = Table::open(path.as_ref(), options, Wanted::EDGES)?;
    let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
    let chosen = options.columns.as_ref().unwrap_or(&names);
    if chosen.len() != names.len() {
        return Err(Error::Invalid(message!(setting("columns"), " must name a column for each of ", listed(&names))));
    }
    let is_header =
        |cells: &Cells| has_chosen_names(cells, chosen).or_else(|| has_chosen_names(cells, &names)) == Some(true);
    table.find_header(options.header, is_header);
    let by_name =
        options.columns.is_some() || table.header.as_ref().is_some_and(|top| top.line == 0 || is_header(&top.cells));
    let columns: Vec<_> = if by_name {
        chosen.iter().map(|name| table.column(name)).collect::<Result<_>>()?
    } else if table.width == names.len() {
        (0..names.len()).collect()
    } else {
        let names = listed(names.iter().map(|name| quoted(name)));
        return Err(
            table.error_at_top(message!("the columns {names} are needed; add a header or pass ", setting("columns")))
        );
    };
    Ok(Records::new((table, move |table: &Table| {
        let cells = columns.iter().zip(&names).map(|(&column, name)| table.required(column, name).map(str::to_owned));
        Ok(ColumnRow { line: table.row.line, cells: cells.collect::<Result<_>>()? })
    })))
}
