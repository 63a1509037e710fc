//! From the words that users type to ids, and back.

use anyhow::Result;
use linkwise::graph::{Cell, Labels, Records, TripleRow, printable};
use linkwise::{Dataset, EntityId, Graph, RelationId, Triple};

use crate::output::note;

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub graph: &'a Graph,
    pub labels: &'a Labels,
}

impl<'a> Names<'a> {
    /// For the graph on which questions are answered.
    pub fn of(data: &'a Dataset) -> Self {
        Self { graph: data.answering_graph(), labels: &data.labels }
    }

    pub fn entity(self, text: &str) -> linkwise::Result<EntityId> {
        Ok(self.labels.find_entity(self.graph, text)?)
    }

    pub fn relation(self, text: &str) -> linkwise::Result<RelationId> {
        Ok(self.labels.find_relation(self.graph, text)?)
    }

    pub fn triple(self, head: &str, relation: &str, tail: &str) -> linkwise::Result<Triple> {
        Ok(Triple { head: self.entity(head)?, relation: self.relation(relation)?, tail: self.entity(tail)? })
    }

    pub fn row(self, row: &TripleRow) -> (u64, linkwise::Result<Triple>) {
        (row.line, self.triple(&row.head, &row.relation, &row.tail))
    }

    /// The ids, as in the file.
    pub fn ids(self, triple: Triple) -> [&'a str; 3] {
        let entities = self.graph.entities();
        [entities.text(triple.head), self.graph.relations().text(triple.relation), entities.text(triple.tail)]
    }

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

    pub fn name_cells(self, triple: Triple) -> impl Iterator<Item = Cell<'a>> {
        self.names(triple).into_iter().take(self.name_columns().len()).map(Cell::from)
    }
}

/// Looks up every row of a file. `find` gives the row's line and what it names; the first failure names that line.
pub fn resolve_all<Row, T>(
    mut rows: Records<Row>,
    find: impl Fn(&Row) -> (u64, linkwise::Result<T>),
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    while let Some(row) = rows.next() {
        let (line, result) = find(&row?);
        found.push(result.map_err(|error| rows.location(line).error(error.to_string()))?);
    }
    rows.notes().iter().for_each(note);
    Ok(found)
}
