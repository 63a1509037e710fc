//! Which columns of a table of nodes hold their ids, names, types and descriptions.

use std::borrow::Cow;

use super::layouts::{Keys, NODE_DESCRIPTIONS, NODE_IDS, NODE_NAMES, NODE_TYPES, stem};
use super::literals::Terms;
use super::row::Row;
use super::table::Table;
use crate::labels::UnlinkedEntity;
use crate::message::{message, setting};
use crate::text::{listed_settings, quoted};
use crate::{Labels, Location, Result};

/// A type has no more words than this. A longer text is a description.
const MOST_WORDS_IN_TYPE: usize = 3;

#[derive(Debug)]
pub(super) struct NodeColumns {
    pub id: usize,
    /// A row's name is in the first of these that it fills: people have a `name` where films have a `title`.
    names: Vec<usize>,
    descriptions: Vec<usize>,
    types: Option<usize>,
    divider: char,
    terms: Terms,
}

/// KGX divides several types with pipes, Neo4j with semicolons, and APOC puts a colon before each.
pub(super) fn type_divider(table: &Table) -> char {
    match table.keys().and_then(|keys| keys.find(&[":label"])) {
        Some(column) if table.all(column, |cell| cell.starts_with(':')) => ':',
        Some(_) => ';',
        None => '|',
    }
}

/// The types in a cell, which is a JSON list or has a divider between them.
pub(super) fn divided(cell: &str, divider: char) -> Vec<String> {
    let parts = || cell.split(divider).map(|part| part.trim().to_owned()).collect();
    let list = cell.trim_start().starts_with('[').then(|| serde_json::from_str::<Vec<String>>(cell).ok());
    let mut types = list.flatten().unwrap_or_else(parts);
    types.retain(|part| !part.is_empty());
    types
}

impl NodeColumns {
    pub fn new(table: &Table, id: usize, names: Vec<usize>, types: Option<usize>) -> Self {
        Self {
            id,
            names,
            descriptions: Vec::new(),
            types,
            divider: type_divider(table),
            terms: Terms::of_header(table),
        }
    }

    /// For a table with these keys, whose ids are in the column `id`.
    pub fn under_header(table: &Table, keys: &Keys, id: usize) -> Self {
        let beside = |suffix: &str| keys.find(&[&format!("{}{suffix}", stem(&keys.0[id]))]);
        let names = beside("name").into_iter().chain(keys.all(NODE_NAMES)).chain(beside("label"));
        let candidates: Vec<_> = keys.all(NODE_TYPES).chain(beside("type")).filter(|&column| column != id).collect();
        // KGX's types are in `category`. Its `type` is a finer one, which few nodes have.
        let is_kgx = |&column: &usize| table.all(column, |cell| cell.contains("biolink:"));
        let is_mostly_filled = |&column: &usize| 2 * table.cells(column).count() > table.ahead.len();
        let mut candidates = candidates.into_iter();
        let types = candidates.clone().find(is_kgx).or(candidates.clone().find(is_mostly_filled)).or(candidates.next());
        let descriptions = keys.all(NODE_DESCRIPTIONS).chain(beside("description")).collect();
        Self { descriptions, ..Self::new(table, id, names.filter(|&column| column != id).collect(), types) }
    }

    /// For a table without a header: the id, then the name, then the type.
    pub fn by_order(table: &mut Table, id: usize) -> Self {
        let others: Vec<_> = (0..3).filter(|&column| column != id).collect();
        let is_sentence = |cell: &&str| cell.split_whitespace().count() > MOST_WORDS_IN_TYPE;
        let filled = table.cells(others[1]).count();
        let are_descriptions =
            2 * table.cells(others[1]).filter(is_sentence).count() > filled && 2 * table.distinct(others[1]) > filled;
        if are_descriptions {
            let remark = "the third column was taken for descriptions; if it has types, add the header id, name, type";
            table.notes.push(Location::file(&table.path).note(remark));
        }
        let descriptions = Vec::from_iter(are_descriptions.then_some(others[1]));
        Self { descriptions, ..Self::new(table, id, vec![others[0]], (!are_descriptions).then_some(others[1])) }
    }

    /// For APOC's CSV, in which the columns of the nodes stand before those of the edges.
    pub fn of_apoc(table: &Table, first_of_edges: usize) -> Option<Self> {
        let mut keys = table.keys()?;
        keys.0.truncate(first_of_edges);
        let id = keys.find(&[":id"])?;
        Some(Self { types: keys.find(&[":label"]), divider: ':', ..Self::under_header(table, &keys, id) })
    }

    pub fn has_only_descriptions(&self) -> bool {
        self.names.is_empty() && self.types.is_none()
    }

    pub fn is_useless(&self) -> bool {
        self.has_only_descriptions() && self.descriptions.is_empty()
    }

    pub fn id<'a>(&self, row: &'a Row) -> &'a str {
        self.terms.id(row.cells.get(self.id))
    }

    fn first_filled<'a>(&self, columns: &[usize], row: &'a Row) -> Option<Cow<'a, str>> {
        columns.iter().map(|&column| self.terms.text(row.cells.get(column))).find(|text| !text.is_empty())
    }

    pub fn name<'a>(&self, row: &'a Row) -> Option<Cow<'a, str>> {
        self.first_filled(&self.names, row)
    }

    pub fn description<'a>(&self, row: &'a Row) -> Option<Cow<'a, str>> {
        self.first_filled(&self.descriptions, row)
    }

    /// Keeps what the row says about an entity that is in no triple.
    pub fn set_aside(&self, key: &str, row: &Row, labels: &mut Labels) {
        std::sync::Arc::make_mut(&mut labels.unlinked).add(|| UnlinkedEntity {
            key: key.to_owned(),
            name: self.name(row).map(Cow::into_owned),
            description: self.description(row).map(Cow::into_owned),
            types: self.types(row),
        });
    }

    pub fn types(&self, row: &Row) -> Vec<String> {
        self.types.map_or(Vec::new(), |column| divided(&self.terms.text(row.cells.get(column)), self.divider))
    }

    /// Gives the entity with this key the row's name, description and types.
    pub fn label(&self, key: &str, row: &Row, labels: &mut Labels) {
        if let Some(name) = self.name(row) {
            labels.set_entity_name(key, &name);
        }
        if let Some(description) = self.description(row) {
            labels.set_entity_description(key, &description);
        }
        self.types(row).iter().for_each(|entity_type| labels.add_entity_type(key, entity_type));
    }
}

/// The column by which the edges refer to the nodes: the usual one, unless the values show that it is another.
pub(super) fn key_column(table: &mut Table, keys: &Keys, is_used: impl Fn(&str) -> bool) -> Result<usize> {
    let terms = Terms::of_header(table);
    let hits = |column| table.cells(column).filter(|cell| is_used(terms.id(cell))).count();
    let could_be_ids = |&column: &usize| column == 0 || keys.0[column].ends_with("id");
    let usual = match keys.find(NODE_IDS) {
        Some(column) => column,
        None => {
            let mut candidates: Vec<_> = (0..table.width).filter(could_be_ids).collect();
            let most = candidates.iter().map(|&column| hits(column)).max().unwrap_or(0);
            candidates.retain(|&column| 2 * hits(column) > most);
            if candidates.len() > 1 {
                let offer = |&column: &usize| setting("nodes_key").text(table.header_cells().get(column));
                let offers = listed_settings(candidates.iter().map(offer));
                return Err(
                    table.error_at_top(message!("it is unclear which column has the ids; pass one of ", offers))
                );
            }
            candidates.first().copied().unwrap_or(0)
        }
    };
    // GraphRAG's edges give the titles of their ends.
    let Some(by_name) = keys.all(NODE_NAMES).find(|&column| hits(column) > 2 * hits(usual)) else { return Ok(usual) };
    let name = quoted(table.header_cells().get(by_name));
    table.notes.push(Location::file(&table.path).note(format!("the edges refer to its rows by {name}")));
    Ok(by_name)
}
