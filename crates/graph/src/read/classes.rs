//! Files that give entities their classes.

use std::path::{Path, PathBuf};

use super::folder::named_file;
use super::layouts::{Keys, NODE_IDS, NODE_TYPES};
use super::names::{divided, type_divider};
use super::records::Records;
use super::table::Table;
use crate::{ReadOptions, Result};

/// An entity with the classes that one row gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassRow {
    /// The line of the file.
    pub line: u64,
    /// The entity's id or name.
    pub entity: String,
    /// None if the cell is empty.
    pub classes: Vec<String>,
}

/// The entity's column and the class's, if the header has a known name for each.
fn columns(keys: &Keys) -> Option<(usize, usize)> {
    let class = keys.find(&["class", "classes"]).or_else(|| keys.find(NODE_TYPES)).or_else(|| keys.find(&["label"]));
    Some((keys.find(NODE_IDS).or_else(|| keys.find(&["name"]))?, class?))
}

/// Entities with their classes: two columns, or those that a header calls `entity` and `class`. An entity has several
/// classes if it has several rows, or if its cell lists them as a node table lists types.
pub fn read_classes(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Records<ClassRow>> {
    let mut table = Table::open(path.as_ref(), options)?;
    table.find_header(options.header, |cells| columns(&Keys::of(cells)).is_some());
    // Most entities may have no class yet, so the first rows need not show the second column.
    let has_two = table.width == 2 || table.width == 1 && table.ahead.iter().any(|row| row.cells.len() > 1);
    let (entity, class) = match table.keys().as_ref().and_then(columns) {
        Some(found) => found,
        // The keys of a record come in no particular order.
        None if has_two && table.header.as_ref().is_none_or(|header| header.line > 0) => (0, 1),
        None => return Err(table.error_at_top("classes need two columns, or a header with entity and class")),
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
