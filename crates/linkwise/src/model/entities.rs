//! The entities of a model that has a vector or a bias for each, and their match to a graph's, by name.

use std::sync::{Arc, Mutex, Weak};

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{EntityId, Graph, Id, Vocabulary, printable};
use rayon::prelude::*;

use super::nodepiece::{Newcomers, Tokens};
use crate::{Error, Model, Result};

const LACKING: u32 = u32::MAX;

/// A graph's entities, and the position of each among a model's.
#[derive(Debug, Default)]
struct Match {
    of: Weak<Vocabulary<EntityId>>,
    rows: Arc<Vec<u32>>,
}

/// The entities that had an edge in the training graph. They are sorted, so the order of its file leaves no trace.
#[derive(Debug)]
pub(crate) struct Entities {
    pub names: Vocabulary<EntityId>,
    /// How each is spelled, if the model is a NodePiece.
    pub tokens: Option<Tokens>,
    /// Kept so that each validation of a run does not look up every name again.
    last_match: Mutex<Match>,
}

/// The graph's entities that have an edge, in the order of their names.
pub(super) fn linked_entities(graph: &Graph) -> Vec<EntityId> {
    let names = graph.entities();
    // Most comparisons end at the first bytes, and then need not fetch the names.
    let start =
        |text: &str| u64::from_be_bytes(std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0)));
    let linked = names.iter().filter(|(id, _)| !graph.edges(*id).is_empty());
    let mut linked: Vec<_> = linked.map(|(id, text)| (start(text), id)).collect();
    linked.par_sort_unstable_by_key(|entry| entry.0);
    linked
        .par_chunk_by_mut(|a, b| a.0 == b.0)
        .for_each(|run| run.par_sort_unstable_by_key(|entry| names.text(entry.1)));
    linked.iter().map(|entry| entry.1).collect()
}

impl Entities {
    pub fn new(graph: &Graph, linked: &[EntityId], tokens: Option<Tokens>) -> Self {
        let mut rows = vec![LACKING; graph.entities().len()];
        linked.iter().zip(0..).for_each(|(entity, row)| rows[entity.index()] = row);
        let last_match = Mutex::new(Match { of: Arc::downgrade(graph.shared_entities()), rows: Arc::new(rows) });
        let mut names = Vocabulary::with_capacity(linked.len());
        for block in linked.chunks(4096) {
            names.insert_all(&block.iter().map(|&id| graph.entities().text(id)).collect::<Vec<_>>());
        }
        Self { names, tokens, last_match }
    }

    pub fn named(names: Vocabulary<EntityId>, tokens: Option<Tokens>) -> Self {
        Self { names, tokens, last_match: Mutex::default() }
    }

    pub fn of(model: &Model) -> Result<&Self> {
        let entities = model.entities.as_deref().filter(|entities| !entities.names.is_empty());
        entities.ok_or_else(|| Error::Unsuitable(format!("{} has no entities", model.architecture.name()).into()))
    }

    fn rows_on(&self, graph: &Graph) -> Arc<Vec<u32>> {
        let (of, last) =
            (Arc::downgrade(graph.shared_entities()), || self.last_match.lock().expect("no holder panics"));
        if let Some(rows) = Some(last()).filter(|last| last.of.ptr_eq(&of)).map(|last| last.rows.clone()) {
            return rows;
        }
        // The lock is not held here, since a thread that waits for others may take up another job that needs it.
        let row = |index| self.names.get(graph.entities().text(EntityId::from_index(index))).map_or(LACKING, |id| id.0);
        let rows =
            Arc::new((0..graph.entities().len()).into_par_iter().with_min_len(4096).map(row).collect::<Vec<_>>());
        *last() = Match { of, rows: rows.clone() };
        rows
    }
}

/// Why a model has no vector for an entity that it was not trained on.
#[derive(Clone, Copy)]
enum Gap {
    Table,
    NothingToSpell,
    InTraining,
}

/// For each of a graph's entities, its position among a model's. Newcomers come after the model's own.
#[derive(Clone)]
pub(crate) struct EntityRows {
    rows: Arc<Vec<u32>>,
    newcomers: Option<Arc<Newcomers>>,
    gap: Gap,
}

impl EntityRows {
    /// For answering: a NodePiece model spells the entities that it lacks. Fails if nothing ties the graph to the model.
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let entities = Entities::of(model)?;
        let mut found = Self { rows: entities.rows_on(graph), newcomers: None, gap: Gap::Table };
        let needs_known = entities.tokens.as_ref().is_none_or(|tokens| !tokens.anchors.is_empty());
        if needs_known && found.rows.iter().all(|&row| row == LACKING) {
            // Where ids are in separate sets, each has its set and a colon before it.
            let mut bare_ids = graph.entities().iter().filter_map(|(_, key)| Some(key.rsplit_once(':')?.1));
            let hint = if bare_ids.any(|id| entities.names.get(id).is_some()) {
                message!("pass ", setting("id_sets").word("shared"), " if it was trained without sets of ids, ")
            } else {
                Message::default()
            };
            let name = model.architecture.name();
            return Err(Error::Unsuitable(message!(
                "this graph shares no entity with the one that the {name} model was trained on: ",
                hint,
                "train on this graph, or use nbfnet, which answers on any"
            )));
        }
        let Some(tokens) = &entities.tokens else { return Ok(found) };
        let newcomers = Newcomers::spell(model, tokens, graph, |entity| found.get(entity));
        for (entity, row) in newcomers.entities.iter().zip(entities.names.len() as u32..) {
            Arc::make_mut(&mut found.rows)[entity.index()] = row;
        }
        Ok(Self { newcomers: Some(Arc::new(newcomers)), gap: Gap::NothingToSpell, ..found })
    }

    /// For a model that can do without any of the entities.
    pub fn partial(model: &Model, graph: &Graph) -> Result<Self> {
        Ok(Self { rows: Entities::of(model)?.rows_on(graph), newcomers: None, gap: Gap::InTraining })
    }

    /// For training, which fails if an entity with an edge is not the model's own.
    pub fn trained(model: &Model, graph: &Graph) -> Result<Self> {
        let found = Self::partial(model, graph)?;
        found
            .lacking()
            .filter(|&entity| !graph.edges(entity).is_empty())
            .try_for_each(|entity| found.check(graph, entity))?;
        Ok(found)
    }

    /// The model whose encoder takes these rows: it also spells the new entities.
    pub fn with_newcomers(&self, model: &Model) -> Model {
        Model { newcomers: self.newcomers.clone(), ..model.clone() }
    }

    /// The entities that were spelled for this graph, in rising order.
    pub fn newcomers(&self) -> &[EntityId] {
        self.newcomers.as_ref().map_or(&[], |newcomers| &newcomers.entities)
    }

    /// The graph's entities.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn get(&self, entity: EntityId) -> Option<u32> {
        Some(self.rows[entity.index()]).filter(|&row| row != LACKING)
    }

    /// The row of an entity that was checked before.
    #[inline]
    pub fn row(&self, entity: EntityId) -> u32 {
        self.get(entity).expect("only entities that the model knows are passed on")
    }

    pub fn lacking(&self) -> impl Iterator<Item = EntityId> + '_ {
        (0..self.rows.len()).map(EntityId::from_index).filter(|&entity| self.get(entity).is_none())
    }

    /// Fails, with the reason, if the model has no vector for this entity.
    pub fn check(&self, graph: &Graph, entity: EntityId) -> Result<()> {
        let reason = || match self.gap {
            Gap::Table => message!(
                "a table has rows only for the entities of its training graph. ",
                "Train again, or use nodepiece, nbfnet or pretrained, which answer for new entities"
            ),
            Gap::NothingToSpell => message!(
                "it is new, and no edge in this graph gives it an anchor or a relation that the model knows. ",
                "Add a triple that links it to a known entity"
            ),
            Gap::InTraining => message!(
                "it was in no triple of the model's training graph. Train a new model, without ",
                setting("from")
            ),
        };
        self.get(entity).map(drop).ok_or_else(|| {
            let id = printable(graph.entities().text(entity));
            Error::Unsuitable(message!("the model has no vector for '{id}': ", reason()))
        })
    }
}
