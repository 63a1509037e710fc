//! Files of names and types.

use std::path::Path;

use hashbrown::HashMap;

use super::columns::{is_integer, take_count_line};
use super::layouts::{Keys, NODE_IDS, NODE_NAMES, NODE_TYPES};
use super::row::Tally;
use super::source::stem_and_extension;
use super::table::Table;
use crate::{Labels, Location, ReadOptions, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    Entities,
    Relations,
}

/// KGX divides several types with pipes, and Neo4j with semicolons.
pub(super) fn type_divider(table: &Table) -> char {
    if table.keys().is_some_and(|keys| keys.find(&[":label"]).is_some()) { ';' } else { '|' }
}

/// The types in a cell, which is a JSON list or has a divider between them.
pub(super) fn divided(cell: &str, divider: char) -> Vec<String> {
    let parts = || cell.split(divider).map(|part| part.trim().to_owned()).collect();
    let list = cell.trim_start().starts_with('[').then(|| serde_json::from_str::<Vec<String>>(cell).ok());
    let mut types = list.flatten().unwrap_or_else(parts);
    types.retain(|part| !part.is_empty());
    types
}

/// Adds the names and types of the ids that `is_used` accepts, and returns notes. Names replace those of other files.
pub(super) fn read_names(
    path: &Path,
    named: Named,
    options: &ReadOptions,
    is_used: impl Fn(&str) -> bool,
    labels: &mut Labels,
) -> Result<Vec<String>> {
    let mut table = Table::open(path, options)?;
    let is_openke = stem_and_extension(path).0.ends_with("2id");
    if is_openke {
        take_count_line(&mut table, |cells| is_integer(cells.get(1)));
    }
    table.find_header(None, |cells| Keys::of(cells).is_node_header());
    let (id, name, types) = match table.keys() {
        Some(keys) if keys.is_node_header() => {
            (keys.find(NODE_IDS).unwrap_or(0), keys.find(NODE_NAMES), keys.find(NODE_TYPES))
        }
        None if is_openke => (1, Some(0), None),
        None if table.width <= 3 => (0, Some(1), Some(2)),
        _ => {
            return Err(
                table.error_at_top("names and types need a header with id, and name or type; rename the columns")
            );
        }
    };
    let divider = type_divider(&table);
    let (mut names, mut renamed) = (HashMap::<String, String>::new(), Tally::default());
    let (mut rows, mut used_rows) = (0, 0);
    while table.advance()? {
        let (id, row) = (table.required(id, "id")?, &table.row);
        rows += 1;
        if !is_used(id) {
            continue;
        }
        used_rows += 1;
        let cell = |column: Option<usize>| column.map_or("", |column| row.cells.get(column));
        if !cell(name).is_empty() && names.entry_ref(id).or_insert_with(|| cell(name).to_owned()) != cell(name) {
            renamed.add(row.line);
        }
        if named == Named::Entities {
            divided(cell(types), divider).iter().for_each(|part| labels.add_entity_type(id, part));
        }
    }
    for (id, name) in &names {
        match named {
            Named::Entities => labels.set_entity_name(id, name),
            Named::Relations => labels.set_relation_name(id, name),
        }
    }
    let mut notes = table.all_notes();
    notes.extend(renamed.note(path, "an id has a second name; the first is kept"));
    if rows > 0 && used_rows == 0 {
        notes.push(
            Location::file(path).note("none of its ids is in the graph; give it a header with id, name and type"),
        );
    }
    Ok(notes)
}
