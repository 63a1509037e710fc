//! From the words that users type to ids, and back.

use std::path::Path;

use linkwise_graph::{
    Cell, Dataset, EntityId, Graph, Labels, ReadOptions, Records, RelationId, Triple, TripleRow, printable,
    read_entities,
};
use serde_json::{Value, json};

use crate::{Error, Result};

/// A graph, with what its entities and relations are called.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// The graph whose ids are meant.
    pub graph: &'a Graph,
    /// The names and types.
    pub labels: &'a Labels,
}

impl<'a> Names<'a> {
    /// For the graph on which questions are answered.
    pub fn of(data: &'a Dataset) -> Self {
        Self { graph: data.answering_graph(), labels: &data.labels }
    }

    /// The entity with this id or name.
    pub fn entity(self, text: &str) -> Result<EntityId> {
        Ok(self.labels.find_entity(self.graph, text)?)
    }

    /// The relation with this id or name.
    pub fn relation(self, text: &str) -> Result<RelationId> {
        Ok(self.labels.find_relation(self.graph, text)?)
    }

    /// The triple with these ids or names.
    pub fn triple(self, head: &str, relation: &str, tail: &str) -> Result<Triple> {
        Ok(Triple { head: self.entity(head)?, relation: self.relation(relation)?, tail: self.entity(tail)? })
    }

    /// A row's line and its triple, as [`resolve_all`] takes them.
    pub fn row(self, row: &TripleRow) -> (u64, Result<Triple>) {
        (row.line, self.triple(&row.head, &row.relation, &row.tail))
    }

    /// The entities that have the type and are listed in the file, or none if neither is given.
    pub fn candidates(
        self,
        entity_type: Option<&str>,
        file: Option<&Path>,
        options: &ReadOptions,
        note: impl FnMut(&str),
    ) -> Result<Option<Vec<EntityId>>> {
        let typed = entity_type.map(|name| self.labels.entities_of_type(self.graph, name)).transpose()?;
        let Some(path) = file else { return Ok(typed) };
        let mut listed = resolve_all(read_entities(path, options)?, |row| (row.line, self.entity(&row.entity)), note)?;
        listed.retain(|entity| typed.as_ref().is_none_or(|typed| typed.binary_search(entity).is_ok()));
        if listed.is_empty() {
            return Err(Error::Unsuitable(format!("{} leaves no entity that could be an answer", path.display())));
        }
        Ok(Some(listed))
    }

    /// The ids, as in the file.
    pub fn ids(self, triple: Triple) -> [&'a str; 3] {
        triple.texts(self.graph.entities(), self.graph.relations())
    }

    /// The name of each part that has one.
    pub fn names(self, triple: Triple) -> [Option<&'a str>; 3] {
        let [head, relation, tail] = self.ids(triple);
        [self.labels.entity_name(head), self.labels.relation_name(relation), self.labels.entity_name(tail)]
    }

    /// Each part's name, or else its id, made safe for a terminal.
    pub fn shown(self, triple: Triple) -> [String; 3] {
        let (ids, names) = (self.ids(triple), self.names(triple));
        std::array::from_fn(|part| printable(names[part].unwrap_or(ids[part])).into_owned())
    }

    /// The columns that hold names, which a table has only if the data has names.
    pub fn name_columns(self) -> &'static [&'static str] {
        if self.labels.has_names() { &["head_name", "relation_name", "tail_name"] } else { &[] }
    }

    /// A triple's cells under the [`name_columns`](Self::name_columns).
    pub fn name_cells(self, triple: Triple) -> impl Iterator<Item = Cell<'a>> {
        self.names(triple).into_iter().take(self.name_columns().len()).map(Cell::from)
    }

    /// A triple's ids and names as a JSON object.
    pub fn fact(self, triple: Triple) -> Value {
        let [head, relation, tail] = self.ids(triple);
        let mut fact = json!({ "head": head, "relation": relation, "tail": tail });
        self.name_columns().iter().zip(self.names(triple)).for_each(|(column, name)| fact[column] = json!(name));
        fact
    }
}

/// Looks up every row of a file. `find` gives the row's line and what it names; the first failure names that line.
/// `note` is told what the reader has to say.
pub fn resolve_all<Row, T>(
    mut rows: Records<Row>,
    find: impl Fn(&Row) -> (u64, Result<T>),
    note: impl FnMut(&str),
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    while let Some(row) = rows.next() {
        let (line, result) = find(&row?);
        found.push(result.map_err(|error| rows.location(line).error(error.to_string()))?);
    }
    rows.notes().iter().map(String::as_str).for_each(note);
    Ok(found)
}
