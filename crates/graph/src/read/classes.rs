//! Files that give entities their classes.

use std::path::{Path, PathBuf};

use super::folder::named_file;
use super::formats::Wanted;
use super::layouts::{Keys, NODE_IDS, NODE_TYPES};
use super::node_columns::{divided, type_divider};
use super::records::Records;
use super::row::Cells;
use super::table::{Table, position_of};
use crate::message::{Message, message, setting};
use crate::text::quoted;
use crate::{Error, ReadOptions, Result};

/// An entity with the classes that one row gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassRow {
    /// The line of the file.
    pub line: u64,
    /// The entity's id or name.
    pub entity: String,
    /// None if the cell is empty.
    pub classes: Vec<String>,
}

fn entity_column(keys: &Keys) -> Option<usize> {
    keys.find(NODE_IDS).or_else(|| keys.find(&["name"]))
}

/// The columns that could hold the classes. One that is called `class`, or Neo4j's `:LABEL`, leaves no doubt.
fn class_columns(keys: &Keys) -> Vec<usize> {
    if let Some(column) = keys.find(&["class", "classes", ":label"]) {
        return vec![column];
    }
    let could_be_class = |key: &str| key == "label" || NODE_TYPES.contains(&key);
    (0..keys.0.len()).filter(|&column| could_be_class(&keys.0[column])).collect()
}

/// The error for a table in which each of these columns could hold the classes.
fn unclear(table: &Table, header: &Cells, entity: usize, candidates: &[usize]) -> Error {
    let reading = |&column: &usize| {
        let name = header.get(column);
        let mut rows = table.ahead.iter().map(|row| &row.cells);
        let example = rows.find(|cells| !cells.get(column).is_empty()).map_or(String::new(), |cells| {
            format!(", so that {} has the class {}", quoted(cells.get(entity)), quoted(cells.get(column)))
        });
        message!("pass ", setting("label_column").text(name), example)
    };
    let readings = Message::join(candidates.iter().map(reading), "; or ");
    table.error_at_top(message!("more than one column could hold the classes; ", readings))
}

/// Entities with their classes: two columns, or those that a header calls `entity` and `class`. An entity has several
/// classes if it has several rows, or if its cell lists them as a node table lists types.
pub fn read_classes(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Records<ClassRow>> {
    let mut table = Table::open(path.as_ref(), options, Wanted::NODES)?;
    let chosen = options.label_column.as_deref();
    table.find_header(options.header, |cells| {
        let keys = Keys::of(cells);
        let has_chosen = chosen.is_some_and(|name| position_of(cells, name).is_some());
        has_chosen || entity_column(&keys).is_some() && !class_columns(&keys).is_empty()
    });
    // Most entities may have no class yet, so the first rows need not show the second column.
    let has_two = table.width == 2 || table.width == 1 && table.ahead.iter().any(|row| row.cells.len() > 1);
    let keys = table.keys().unwrap_or_default();
    let candidates = match chosen {
        Some(name) => vec![table.column(name)?],
        None => class_columns(&keys),
    };
    // The keys of a record come in no particular order.
    let is_ordered = table.header.as_ref().is_none_or(|header| header.line > 0);
    let (entity, class) = match (entity_column(&keys), &candidates[..], &table.header) {
        (Some(entity), &[class], _) => (entity, class),
        (Some(entity), [_, _, ..], Some(header)) => return Err(unclear(&table, &header.cells, entity, &candidates)),
        (None, &[class], _) if chosen.is_some() && is_ordered && class > 0 => (0, class),
        _ if chosen.is_none() && has_two && is_ordered => (0, 1),
        _ => return Err(table.error_at_top("classes need two columns, or a header with entity and class")),
    };
    table.width = table.width.max(2);
    let divider = type_divider(&table);
    Ok(Records::new((table, move |table: &Table| {
        let (entity, classes) = (table.required(entity, "entity")?, divided(table.row.cells.get(class), divider));
        Ok(ClassRow { line: table.row.line, entity: entity.to_owned(), classes })
    })))
}

/// The file `labels-SPLIT` in a folder, in any readable format, if DATA is a folder that has one.
pub fn class_file(data: &Path, split: &str) -> Result<Option<PathBuf>> {
    if !data.is_dir() {
        return Ok(None);
    }
    named_file(data, &[&format!("labels-{split}"), &format!("labels_{split}")])
}
