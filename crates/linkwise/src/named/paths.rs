//! The results of a classical path method.

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{Cell, EntityId};
use serde_json::{Value, json};

use super::{Names, RowSink};
use crate::Result;
use crate::paths::{Link, Method, Options, Search, Solution};

/// The entities that a search reached from one, best first.
pub struct Reached<'a> {
    /// What the user should know.
    pub notes: Vec<Message>,
    names: Names<'a>,
    source: EntityId,
    solution: Solution<f64>,
    ranking: Vec<(EntityId, f64)>,
}

impl<'a> Names<'a> {
    /// Searches from an entity, and keeps only `to`, or the first `k` entities, if they are given.
    pub fn reach(
        self,
        (from, to): (&str, Option<&str>),
        method: Method,
        options: &Options,
        k: Option<usize>,
    ) -> Result<Reached<'a>> {
        let (source, goal) = (self.entity(from)?, to.map(|to| self.entity(to)).transpose()?);
        let is_undirected = self.graph.relations().iter().all(|(_, id)| self.labels.is_undirected(id));
        let options = &Options { undirected: options.undirected || is_undirected, ..options.clone() };
        let search = Search::new(self.graph, method, options)?;
        let chosen_beta = search.beta().filter(|_| options.beta.is_none());
        let mut notes = Vec::from_iter(chosen_beta.map(|beta| message!("beta is {beta:.3e}")));
        let solution = search.run(source)?;
        let mut ranking = search.ranking(&solution);
        ranking.retain(|(entity, _)| goal.is_none_or(|goal| goal == *entity));
        if let Some(to) = to.filter(|_| ranking.is_empty()) {
            let mut note = message!("'{to}' is not reached from '{from}'").printable();
            if !options.undirected {
                note = message!(note, "; ", setting("undirected").on(), " also walks facts backwards");
            }
            notes.push(note);
        }
        ranking.truncate(k.unwrap_or(usize::MAX));
        Ok(Reached { notes, names: self, source, solution, ranking })
    }
}

impl Reached<'_> {
    /// The columns of [`rows`](Self::rows).
    pub fn columns(&self) -> Vec<&'static str> {
        [&["entity", "value", "path"], self.names.entity_columns()].concat()
    }

    /// The links of each row's path. On a long chain their sum grows with the square of the graph.
    pub fn path_lengths(&self) -> impl Iterator<Item = usize> {
        self.ranking.iter().map(|&(entity, _)| self.solution.path(entity).map_or(0, |path| path.len()))
    }

    /// Writes each entity, with its path as a line of text.
    pub fn rows<S: RowSink>(&self, rows: &mut S) -> Result<(), S::Error> {
        let walk = |path: Vec<Link>| self.names.walk_line(path.iter().map(|link| (link.triple, link.toward)));
        self.ranking.iter().try_for_each(|&(entity, value)| {
            let line = self.solution.path(entity).map(walk);
            let own = [Cell::Text(self.names.id(entity)), Cell::Number(value), line.as_deref().into()];
            rows.row(own.into_iter().chain(self.names.entity_texts(entity).into_iter().map(Cell::from)))
        })
    }

    /// Each entity, with its path as lists of entities and of edges.
    pub fn json(&self) -> impl Iterator<Item = Value> {
        let edge = move |link: &Link| {
            let mut edge = self.names.fact(link.triple);
            (edge["toward"], edge["weight"]) = (json!(link.toward), json!(link.weight));
            edge
        };
        let entities = move |path: &[Link]| -> Value {
            [self.source]
                .into_iter()
                .chain(path.iter().map(Link::arrival))
                .map(|entity| self.names.id(entity))
                .collect()
        };
        self.ranking.iter().map(move |&(entity, value)| {
            let (id, path) = (self.names.id(entity), self.solution.path(entity));
            let edges = path.as_ref().map(|path| path.iter().map(edge).collect::<Value>());
            let mut row =
                json!({ "entity": id, "value": value, "path": path.as_deref().map(entities), "edges": edges });
            for (column, text) in self.names.entity_columns().iter().zip(self.names.entity_texts(entity)) {
                row[column] = json!(text);
            }
            row
        })
    }
}
