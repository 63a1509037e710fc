//! From the words that users type to ids, and back.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use linkwise_graph::{
    Cell, Dataset, EntityId, EntityRow, Graph, Labels, ReadOptions, Records, RelationId, Side, Triple, TripleRow,
    printable, read_entities,
};
use serde_json::{Value, json};

use crate::Message;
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

    /// The entity with this id or name at one end of a relation, which tells user 1 from film 1.
    pub fn end(self, text: &str, relation: RelationId, side: Side) -> Result<EntityId> {
        Ok(self.labels.find_end(self.graph, text, relation, side)?)
    }

    /// The relation with this id or name.
    pub fn relation(self, text: &str) -> Result<RelationId> {
        Ok(self.labels.find_relation(self.graph, text)?)
    }

    /// The triple with these ids or names.
    pub fn triple(self, head: &str, relation: &str, tail: &str) -> Result<Triple> {
        self.typed_triple([head, relation, tail], ["", ""])
    }

    /// `types` are those of the head and the tail, and may be empty.
    fn typed_triple(self, [head, relation, tail]: [&str; 3], types: [&str; 2]) -> Result<Triple> {
        let relation = self.relation(relation)?;
        let end = |id, entity_type, side| match self.labels.find_in_set(self.graph, id, entity_type) {
            Some(found) => Ok(found?),
            None => self.end(id, relation, side),
        };
        Ok(Triple { head: end(head, types[0], Side::Head)?, relation, tail: end(tail, types[1], Side::Tail)? })
    }

    /// A row's line and its triple, as [`resolve_all`] takes them.
    pub fn row(self, row: &TripleRow) -> (u64, Result<Triple>) {
        (row.line, self.typed_triple([&row.head, &row.relation, &row.tail], row.types.each_ref().map(String::as_str)))
    }

    /// The entities that have the type and are listed in the file, or none if neither is given.
    pub fn candidates(
        self,
        entity_type: Option<&str>,
        file: Option<&Path>,
        options: &ReadOptions,
        note: impl FnMut(&Message),
    ) -> Result<Option<Vec<EntityId>>> {
        let typed = entity_type.map(|name| self.labels.entities_of_type(self.graph, name)).transpose()?;
        self.narrow_to_listed(typed, entity_type, file, options, note)
    }

    /// The rest of [`candidates`](Self::candidates), given the entities that have the type.
    pub(crate) fn narrow_to_listed(
        self,
        typed: Option<Vec<EntityId>>,
        entity_type: Option<&str>,
        file: Option<&Path>,
        options: &ReadOptions,
        note: impl FnMut(&Message),
    ) -> Result<Option<Vec<EntityId>>> {
        let Some(path) = file else { return Ok(typed) };
        // The type also tells user 1 from film 1.
        let of_type = |id: &str| self.labels.find_in_set(self.graph, id, entity_type?)?.ok();
        let find = |row: &EntityRow| (row.line, of_type(&row.entity).map_or_else(|| self.entity(&row.entity), Ok));
        let mut listed = resolve_all(read_entities(path, options)?, find, note)?;
        listed.retain(|entity| typed.as_ref().is_none_or(|typed| typed.binary_search(entity).is_ok()));
        if listed.is_empty() {
            return Err(Error::Unsuitable(
                format!("{} leaves no entity that could be an answer", path.display()).into(),
            ));
        }
        Ok(Some(listed))
    }

    fn keys(self, triple: Triple) -> [&'a str; 3] {
        triple.texts(self.graph.entities(), self.graph.relations())
    }

    /// The ids, as in the file.
    pub fn ids(self, triple: Triple) -> [&'a str; 3] {
        let [head, relation, tail] = self.keys(triple);
        [self.labels.entity_id(head), relation, self.labels.entity_id(tail)]
    }

    /// The name of each part that has one.
    pub fn names(self, triple: Triple) -> [Option<&'a str>; 3] {
        self.names_of_keys(self.keys(triple))
    }

    fn names_of_keys(self, [head, relation, tail]: [&str; 3]) -> [Option<&'a str>; 3] {
        [self.labels.entity_name(head), self.labels.relation_name(relation), self.labels.entity_name(tail)]
    }

    /// What people read for each part: its name, or else its id with its set or its prefix.
    pub fn captions(self, triple: Triple) -> [Cow<'a, str>; 3] {
        let [head, relation, tail] = self.keys(triple);
        [self.labels.entity_caption(head), self.labels.relation_caption(relation), self.labels.entity_caption(tail)]
    }

    /// The [captions](Self::captions), made safe for a terminal.
    pub fn shown(self, triple: Triple) -> [String; 3] {
        self.captions(triple).map(|caption| printable(&caption).into_owned())
    }

    /// The columns beside a triple's ids: its names if the data has names, and the types of its ends if equal ids can
    /// be different entities.
    pub fn name_columns(self) -> &'static [&'static str] {
        &["head_name", "relation_name", "tail_name", "head_type", "tail_type"][self.shown_among(3, 2)]
    }

    fn name_texts(self, triple: Triple) -> impl Iterator<Item = Option<&'a str>> {
        self.name_texts_of_keys(self.keys(triple))
    }

    /// The texts under the [`name_columns`](Self::name_columns), for a fact whose entities the graph need not have.
    pub(crate) fn name_texts_of_keys(self, keys: [&'a str; 3]) -> impl Iterator<Item = Option<&'a str>> {
        let [head, _, tail] = keys;
        let all = self.names_of_keys(keys).into_iter().chain([head, tail].map(|key| self.labels.entity_set(key)));
        let shown = self.shown_among(3, 2);
        all.take(shown.end).skip(shown.start)
    }

    /// Of some columns of names and then some of types, those that the data calls for.
    fn shown_among(self, names: usize, types: usize) -> Range<usize> {
        let start = if self.labels.has_names() { 0 } else { names };
        let end = if self.labels.has_id_sets() { names + types } else { names };
        start..end
    }

    /// A triple's cells under the [`name_columns`](Self::name_columns).
    pub fn name_cells(self, triple: Triple) -> impl Iterator<Item = Cell<'a>> {
        self.name_texts(triple).map(Cell::from)
    }

    /// The id of an entity, as in the file.
    pub fn id(self, entity: EntityId) -> &'a str {
        self.labels.entity_id(self.graph.entities().text(entity))
    }

    /// An entity's name, if it has one.
    pub fn name(self, entity: EntityId) -> Option<&'a str> {
        self.labels.entity_name(self.graph.entities().text(entity))
    }

    /// What people read for an entity: its name, or else its id with its set or its prefix.
    pub fn caption(self, entity: EntityId) -> Cow<'a, str> {
        self.labels.entity_caption(self.graph.entities().text(entity))
    }

    /// What the data says about an entity, beside its name.
    pub fn description(self, entity: EntityId) -> Option<&'a str> {
        self.labels.entity_description(self.graph.entities().text(entity))
    }

    /// Like [`name_columns`](Self::name_columns), for a column called `entity`.
    pub fn entity_columns(self) -> &'static [&'static str] {
        &["entity_name", "entity_type"][self.shown_among(1, 1)]
    }

    /// An entity's texts under the [`entity_columns`](Self::entity_columns).
    pub fn entity_texts(self, entity: EntityId) -> Vec<Option<&'a str>> {
        let key = self.graph.entities().text(entity);
        [self.labels.entity_name(key), self.labels.entity_set(key)][self.shown_among(1, 1)].to_vec()
    }

    /// A triple's ids and names as a JSON object.
    pub fn fact(self, triple: Triple) -> Value {
        let [head, relation, tail] = self.ids(triple);
        let mut fact = json!({ "head": head, "relation": relation, "tail": tail });
        self.name_columns().iter().zip(self.name_texts(triple)).for_each(|(column, text)| fact[column] = json!(text));
        fact
    }
}

/// Looks up every row of a file. `find` gives the row's line and what it names; the first failure names that line.
/// `note` is told what the reader has to say.
pub fn resolve_all<Row, T>(
    mut rows: Records<Row>,
    find: impl Fn(&Row) -> (u64, Result<T>),
    note: impl FnMut(&Message),
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    while let Some(row) = rows.next() {
        let (line, result) = find(&row?);
        found.push(result.map_err(|error| rows.location(line).error(&error))?);
    }
    rows.notes().iter().for_each(note);
    Ok(found)
}
