//! Files of names, types and descriptions.

use std::path::Path;

use hashbrown::HashMap;

use super::columns::{is_integer, take_count_line};
use super::formats::Wanted;
use super::id_sets::draft_key;
use super::layouts::{Keys, id_group, key, stem};
use super::node_columns::{NodeColumns, key_column};
use super::row::{Shape, Tally};
use super::source::stem_and_extension;
use super::table::{Table, position_of};
use crate::message::{Message, Value, message, setting};
use crate::text::{listed, quoted};
use crate::{Error, Labels, Location, ReadOptions, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    Entities,
    Relations,
}

/// A file, and what the user says about it.
#[derive(Clone, Copy)]
pub(super) struct NameFile<'a> {
    pub path: &'a Path,
    pub named: Named,
    /// The column of the ids.
    pub key: Option<&'a str>,
    /// The set that those ids belong to.
    pub set: Option<&'a str>,
}

impl<'a> NameFile<'a> {
    pub fn new(path: &'a Path, named: Named) -> Self {
        Self { path, named, key: None, set: None }
    }
}

/// Takes the names and types of the nodes that a file has beside its edges, and returns notes.
///
/// The entities still have their draft keys. `sets` are those that hold for all heads or all tails.
pub(super) fn read_own_nodes(
    mut table: Table,
    sets: &[&str],
    is_used: impl Fn(&str) -> bool,
    labels: &mut Labels,
) -> Result<Vec<Message>> {
    table.find_header(None, |cells| Keys::of(cells).is_node_header());
    let keys = table.keys().unwrap_or_default();
    let id = if table.shape == Shape::Graph { 0 } else { key_column(&mut table, &keys, &is_used)? };
    let columns = NodeColumns::under_header(&table, &keys, id);
    while table.advance()? {
        let row = &table.row;
        let id = columns.id(row);
        let key_in = |set: &str| Some(draft_key(set, id)).filter(|key| is_used(key));
        let by_type = columns.types(row).iter().find_map(|set| key_in(set));
        let mut by_end = sets.iter().filter_map(|set| key_in(set));
        let in_one_set = by_end.next().filter(|first| by_end.all(|other| other == *first));
        let key = by_type.or(in_one_set);
        if key.is_none() && sets.is_empty() && !is_used(id) {
            columns.set_aside(id, row, labels);
        }
        columns.label(key.as_deref().unwrap_or(id), row, labels);
    }
    Ok(table.all_notes())
}

/// Adds the names and types of the keys that `is_used` accepts, and returns notes. Names replace those of other files.
pub(super) fn read_names(
    file: NameFile,
    options: &ReadOptions,
    is_used: impl Fn(&str) -> bool,
    labels: &mut Labels,
) -> Result<Vec<Message>> {
    let mut table = Table::open(file.path, options, Wanted::NODES)?;
    let Some(columns) = find_columns(&mut table, file, &is_used, labels)? else { return Ok(Vec::new()) };
    let keys = table.keys().unwrap_or_default();
    let set_of_file = set_of_file(&table, file, columns.id, labels)?;
    let set_column = keys.find(&["set"]);
    let direction_column = keys.find(&["direction"]);
    let mut names = HashMap::<String, String>::new();
    let mut renamed = Tally::default();
    let mut has_rows = false;
    let mut has_used_rows = false;
    while table.advance()? {
        table.required(columns.id, "id")?;
        has_rows = true;
        let row = &table.row;
        let types = columns.types(row);
        let set = match file.named {
            Named::Relations => None,
            Named::Entities => set_of_file.as_deref().or_else(|| {
                let said = set_column.map(|column| row.cells.get(column));
                said.into_iter().chain(types.iter().map(String::as_str)).find_map(|name| labels.id_sets.find(name))
            }),
        };
        let Some(key) = key_of(&table, columns.id(row), set, file.named, &is_used, labels)? else {
            // Among separate sets of ids, an id without its set is no key.
            if file.named == Named::Entities && (set.is_some() || !labels.has_id_sets()) {
                let id = columns.id(row);
                let key = set.map_or(id.into(), |set| labels.id_sets.key(set, id)).into_owned();
                columns.set_aside(&key, row, labels);
            }
            continue;
        };
        has_used_rows = true;
        if let Some(description) = columns.description(row).filter(|_| file.named == Named::Entities) {
            labels.set_entity_description(&key, &description);
        }
        // In a table with nothing else, the description is also what an entity or a relation without a name is called.
        let earlier_name =
            if file.named == Named::Entities { labels.entity_name(&key) } else { labels.relation_name(&key) };
        let stand_in = columns.description(row).filter(|_| columns.has_only_descriptions() && earlier_name.is_none());
        if let Some(name) = columns.name(row).or(stand_in)
            && *names.entry_ref(key.as_str()).or_insert_with(|| name.to_string()) != name
        {
            renamed.add(row.line);
        }
        match file.named {
            Named::Entities => types.iter().for_each(|entity_type| labels.add_entity_type(&key, entity_type)),
            Named::Relations if direction_column.is_some_and(|column| row.cells.get(column) == "undirected") => {
                labels.set_undirected(&key);
            }
            Named::Relations => {}
        }
    }
    for (key, name) in &names {
        match file.named {
            Named::Entities => labels.set_entity_name(key, name),
            Named::Relations => labels.set_relation_name(key, name),
        }
    }
    let mut notes = table.all_notes();
    notes.extend(renamed.note(file.path, "an id has a second name; the first is kept"));
    if has_rows && !has_used_rows {
        let remedy = match file.named {
            Named::Entities => {
                message!(
                    "give it a header with id, name and type, or pass ",
                    setting("nodes_key"),
                    " with the column of the ids"
                )
            }
            Named::Relations => "give it a header with id and name".into(),
        };
        notes.push(Location::file(file.path).note(message!("none of its ids is in the graph; ", remedy)));
    }
    Ok(notes)
}

/// The columns, or nothing if the file has no names to give.
fn find_columns(
    table: &mut Table,
    file: NameFile,
    is_used: impl Fn(&str) -> bool,
    labels: &Labels,
) -> Result<Option<NodeColumns>> {
    let (file_stem, extension) = stem_and_extension(file.path);
    if file_stem.ends_with("2id") {
        take_count_line(table, |cells| is_integer(cells.get(1)));
    }
    let set_column = |keys: &Keys| keys.0.iter().position(|key| labels.id_sets.find(stem(key)).is_some());
    let chosen_name = file.key.filter(|name| !is_integer(name));
    table.find_header(None, |cells| match chosen_name {
        Some(name) => position_of(cells, name).is_some(),
        None => Keys::of(cells).is_node_header() || Keys::of(cells).describes_ids(),
    });
    let is_id = |id: &str| labels.keys_for(id).any(|key| is_used(&key));
    let chosen = file.key.map(|name| table.column(name)).transpose()?;
    let columns = match table.keys() {
        Some(keys) => {
            let known = chosen.or(if table.shape == Shape::Graph { Some(0) } else { set_column(&keys) });
            let id = known.map_or_else(|| key_column(table, &keys, is_id), Ok)?;
            let mut columns = NodeColumns::under_header(table, &keys, id);
            if columns.is_useless() && chosen.is_some() && table.width == 2 {
                columns = NodeColumns::by_order(table, id);
            }
            Some(columns).filter(|columns| !columns.is_useless() || keys.is_node_header())
        }
        None if file_stem.ends_with("2id") => Some(NodeColumns::new(table, 1, vec![0], None)),
        // Such a file numbers the names. The triples may have either, and its two columns come in either order.
        None if extension == "dict" => {
            let numbers = usize::from(!table.all(0, is_integer) || table.all(1, is_integer) && !counts(table, 0));
            if table.all(1 - numbers, is_id) {
                return Ok(None);
            }
            Some(NodeColumns::new(table, numbers, vec![1 - numbers], None))
        }
        None => (table.width <= 3).then(|| NodeColumns::by_order(table, chosen.unwrap_or(0))),
    };
    let problem = "names and types need a header with id, and name or type; rename the columns";
    columns.map(Some).ok_or_else(|| table.error_at_top(problem))
}

/// Whether a column numbers the rows from 0.
fn counts(table: &Table, column: usize) -> bool {
    table.cells(column).zip(0..).all(|(cell, number)| cell.parse() == Ok(number))
}

/// The set that the user gives, or that the column of the ids is named after, as `movieId` and `:ID(Movie)` are.
fn set_of_file(table: &Table, file: NameFile, id_column: usize, labels: &Labels) -> Result<Option<String>> {
    let sets = &labels.id_sets;
    let Some(given) = file.set else {
        let name = table.header_cells().get(id_column);
        let by_name = sets.find(id_group(name).unwrap_or(stem(&key(name))));
        return Ok(by_name.filter(|_| file.named == Named::Entities).map(str::to_owned));
    };
    let found = sets.find(given).ok_or_else(|| {
        let remedy = match sets.names().next() {
            Some(_) => message!("the sets are ", listed(sets.names().map(quoted))),
            None => message!("pass ", setting("id_sets"), " to name the sets of the heads and of the tails"),
        };
        Error::Invalid(message!("there is no set of ids called ", quoted(given), "; ", remedy))
    })?;
    Ok(Some(found.to_owned()))
}

/// The key of what the table's current row is about, if the graph has that.
fn key_of(
    table: &Table,
    id: &str,
    set: Option<&str>,
    named: Named,
    is_used: impl Fn(&str) -> bool,
    labels: &Labels,
) -> Result<Option<String>> {
    if let Some(set) = set {
        let key = labels.id_sets.key(set, id);
        // Where no two sets share an id the keys are bare, and this id may be another set's.
        let sets_of_key = || labels.entity_types(&key).filter_map(|name| labels.id_sets.find(name));
        let is_of_set = sets_of_key().next().is_none() || sets_of_key().any(|own| own == set);
        return Ok((is_used(&key) && is_of_set).then(|| key.into_owned()));
    }
    let mut found = labels.keys_for(id).filter(|key| is_used(key));
    match [found.next(), found.next()] {
        [Some(first), Some(second)] if named == Named::Entities && first != id => {
            let example = labels.id_sets.set_of(&second).unwrap_or_default();
            let [id, first, second] = [id, &first, &second].map(quoted);
            Err(table.location().error(message!(
                "{id} could be {first} or {second}; say which set the file names, as in ",
                setting("nodes").with(Value::FileForSet(example.to_owned())),
                ", or call its id column after that set"
            )))
        }
        [first, _] => Ok(first.map(|key| key.into_owned())),
    }
}
