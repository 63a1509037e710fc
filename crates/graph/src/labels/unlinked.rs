//! Entities that a table of nodes or of features has, and that are in no triple. Only a model that reads text or
//! features can say anything about them, so they are kept aside until one asks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::message::{Message, message};
use crate::{Dataset, Features, Labels};

/// A table of names may be about far more entities than a graph that was cut from it.
const MOST_UNLINKED: usize = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UnlinkedEntity {
    pub key: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub types: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SetAside {
    entities: Vec<UnlinkedEntity>,
    /// Whether some rows were past the limit.
    is_cut: bool,
}

impl SetAside {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entities.iter().map(|entity| entity.key.as_str())
    }

    pub fn add(&mut self, entity: impl FnOnce() -> UnlinkedEntity) {
        self.is_cut = self.entities.len() >= MOST_UNLINKED;
        if !self.is_cut {
            self.entities.push(entity());
        }
    }
}

impl Labels {
    fn describe(&mut self, UnlinkedEntity { key, name, description, types }: &UnlinkedEntity) {
        name.iter().for_each(|name| self.set_entity_name(key, name));
        description.iter().for_each(|text| self.set_entity_description(key, text));
        types.iter().for_each(|entity_type| self.add_entity_type(key, entity_type));
    }

    /// Gives an entity that joins the graph whatever a table of nodes had said about it.
    pub(crate) fn admit(&mut self, key: &str) {
        self.dismissed.remove(key);
        self.unlinked.clone().entities.iter().filter(|entity| entity.key == key).for_each(|one| self.describe(one));
    }

    /// Keeps an entity that has left the graph from being taken for an unlinked one.
    pub(crate) fn dismiss(&mut self, key: &str) {
        self.dismissed.insert(key.to_owned());
    }
}

impl Dataset {
    /// The same data, whose answering graph also has the entities that have a text or features and are in no triple.
    /// All other entities keep their numbers. None if there are no such entities.
    pub fn with_unlinked(&self, by_text: bool, by_features: bool) -> Option<Self> {
        let labels = &self.labels;
        let with_text = labels.unlinked.entities.iter().filter(|one| one.name.is_some() || one.description.is_some());
        let with_text = with_text.filter(|_| by_text).map(|one| one.key.as_str());
        let with_features = labels.features().filter(|_| by_features).into_iter().flat_map(Features::keys);
        let is_new = |key: &&str| !self.has_entity(key) && !labels.dismissed.contains(*key);
        let new: Vec<&str> = with_text.chain(with_features).filter(is_new).collect();
        if new.is_empty() {
            return None;
        }
        let mut entities = self.answering_graph().entities().clone();
        entities.insert_all(&new);
        let mut data = self.clone();
        let graph = data.inference.as_mut().map_or(&mut data.train, |inference| &mut inference.graph);
        *graph = graph.clone().widened(Arc::new(entities), graph.relations.clone());
        for entity in &labels.unlinked.entities {
            if !self.has_entity(&entity.key) && data.has_entity(&entity.key) {
                data.labels.describe(entity);
            }
        }
        Some(data)
    }

    /// What a user should know if [`with_unlinked`](Self::with_unlinked) lacks some of them.
    pub fn note_on_unlinked(&self) -> Option<Message> {
        self.labels.unlinked.is_cut.then(|| {
            message!("of the rows about entities that are in no triple, only the first {MOST_UNLINKED} are used")
        })
    }
}
