//! The entities of a model that has a vector for each, and their match to a graph's, by name.

use linkwise_graph::{EntityId, Graph, Id, Vocabulary, printable};
use rayon::prelude::*;

use super::nodepiece::Tokens;
use crate::{Error, Model, Result};

/// The entities that had an edge in the training graph. They are sorted, so the order of its file leaves no trace.
#[derive(Debug)]
pub(crate) struct Entities {
    pub names: Vocabulary<EntityId>,
    /// How each is spelled, if the model is a NodePiece.
    pub tokens: Option<Tokens>,
}

/// The graph's entities that have an edge, in the order of their names.
pub(super) fn linked_entities(graph: &Graph) -> Vec<EntityId> {
    let mut linked: Vec<_> = graph.entities().iter().filter(|(id, _)| !graph.edges(*id).is_empty()).collect();
    linked.par_sort_unstable_by_key(|(_, text)| *text);
    linked.into_iter().map(|(id, _)| id).collect()
}

impl Entities {
    pub fn new(graph: &Graph, linked: &[EntityId], tokens: Option<Tokens>) -> Self {
        Self { names: linked.iter().map(|&id| graph.entities().text(id)).collect(), tokens }
    }

    pub fn of(model: &Model) -> Result<&Self> {
        let entities = model.entities.as_deref().filter(|entities| !entities.names.is_empty());
        entities.ok_or_else(|| Error::Unsuitable(format!("{} has no entities", model.architecture.name())))
    }
}

/// For each of a graph's entities, its position among a model's.
#[derive(Clone)]
pub(crate) struct EntityRows(Vec<u32>);

impl EntityRows {
    const LACKING: u32 = u32::MAX;

    /// Fails if the model knows none of the graph's entities.
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let names = &Entities::of(model)?.names;
        let rows: Vec<u32> =
            graph.entities().iter().map(|(_, text)| names.get(text).map_or(Self::LACKING, |id| id.0)).collect();
        if rows.iter().all(|&row| row == Self::LACKING) {
            return Err(Error::Unsuitable(format!(
                "this graph shares no entity with the one that the {} model was trained on: train on this graph, or use nbfnet, which answers on any",
                model.architecture.name()
            )));
        }
        Ok(Self(rows))
    }

    pub fn get(&self, entity: EntityId) -> Option<u32> {
        Some(self.0[entity.index()]).filter(|&row| row != Self::LACKING)
    }

    /// The row of an entity that was checked before.
    #[inline]
    pub fn row(&self, entity: EntityId) -> u32 {
        self.get(entity).expect("only entities that the model knows are passed on")
    }

    pub fn lacking(&self) -> impl Iterator<Item = EntityId> + '_ {
        (0..self.0.len()).map(EntityId::from_index).filter(|&entity| self.get(entity).is_none())
    }

    /// Fails, with the reason, if the model has no vector for this entity.
    pub fn check(&self, graph: &Graph, entity: EntityId) -> Result<()> {
        self.get(entity).map(drop).ok_or_else(|| {
            Error::Unsuitable(format!(
                "the model has no vector for '{}', which was in no triple of its training graph: train on a graph that has it, or use nbfnet, which needs no vectors",
                printable(graph.entities().text(entity))
            ))
        })
    }
}
