//! NodePiece's tokens, by name.

use std::time::Instant;

use linkwise_graph::message::message;
use linkwise_graph::{Cell, Dataset, EntityId, Side, printable};
use serde_json::{Value, json};

use super::{Names, RowSink};
use crate::model::nodepiece::{Spelling, Tokenizer};
use crate::{Error, Result, Settings};

/// A data set's training graph, spelled as NodePiece would.
pub struct Tokenized<'a> {
    /// What was used, the chosen settings included.
    pub tokenizer: Tokenizer,
    /// The tokens.
    pub spelling: Spelling,
    names: Names<'a>,
    only: Option<EntityId>,
    seconds: f64,
}

impl<'a> Tokenized<'a> {
    /// Uses the seed and the tokenizer's settings among `chosen`. With an `entity`, only its tokens are listed.
    pub fn new(data: &'a Dataset, chosen: &Settings, entity: Option<&str>) -> Result<Self> {
        let names = Names { graph: &data.train, labels: &data.labels };
        let only = entity.map(|text| names.entity(text)).transpose()?;
        if let Some(entity) = only.filter(|&entity| data.train.edges(entity).is_empty()) {
            let id = printable(data.train.entities().text(entity));
            return Err(Error::Unsuitable(message!("'{id}' is in no training triple, so it has no tokens")));
        }
        let (started, tokenizer) = (Instant::now(), Tokenizer::suited(&data.train, chosen));
        let spelling = tokenizer.tokenize(&data.train, chosen.seed.unwrap_or(0))?;
        Ok(Self { tokenizer, spelling, names, only, seconds: started.elapsed().as_secs_f64() })
    }

    /// The summary as `tokenize --json` prints it.
    pub fn report(&self) -> Value {
        let mut report = json!(self.spelling.summary());
        report["anchors_per_node"] = self.tokenizer.anchors_per_node.into();
        report["relations_per_node"] = self.tokenizer.relations_per_node.into();
        report["seconds"] = self.seconds.into();
        report
    }

    /// The columns of [`rows`](Self::rows).
    pub fn columns(&self) -> Vec<&'static str> {
        let name = self.names.labels.has_names().then_some("token_name");
        ["entity", "kind", "token", "hops"].into_iter().chain(name).collect()
    }

    /// Writes the tokens, one to a row.
    pub fn rows<S: RowSink>(&self, rows: &mut S) -> Result<(), S::Error> {
        match self.only {
            Some(entity) => self.list(entity, rows),
            None => self.names.graph.entities().iter().try_for_each(|(entity, _)| self.list(entity, rows)),
        }
    }

    fn list<S: RowSink>(&self, entity: EntityId, rows: &mut S) -> Result<(), S::Error> {
        let Names { graph, labels } = self.names;
        let mut push = |kind, token, hops, name: Option<&str>| {
            let cells = [Cell::Text(graph.entities().text(entity)), Cell::Text(kind), Cell::Text(token), hops];
            rows.row(cells.into_iter().chain(labels.has_names().then_some(name.into())))
        };
        for (anchor, hops) in self.spelling.nearest(entity) {
            let id = graph.entities().text(anchor);
            push("anchor", id, Cell::Integer(hops.into()), labels.entity_name(id))?;
        }
        for kind in self.spelling.kinds(entity) {
            let id = graph.relations().text(kind.relation());
            let end = if kind.toward() == Side::Tail { "head of" } else { "tail of" };
            push(end, id, Cell::Empty, labels.relation_name(id))?;
        }
        Ok(())
    }
}
