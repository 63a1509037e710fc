//! Edits on their way: names are turned into keys, and keys into changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use linkwise_graph::message::message;
use linkwise_graph::{Dataset, Editor, EntityId, RelationId, Side, Triple, printable};

use super::{Edit, Fact, NewEntity};
use crate::named::Names;
use crate::{Error, Result};

/// What edits leave behind beside the graph. Entities are given by their keys.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// Whether each fact was accepted.
    pub decisions: Arc<BTreeMap<Fact, bool>>,
    /// The entities that were added, and are still there.
    pub added: Arc<BTreeSet<String>>,
}

pub(super) struct Draft<'a> {
    /// As they were before these edits.
    names: Names<'a>,
    editor: Editor,
    ledger: Ledger,
}

fn unknown_entity(text: &str) -> Error {
    linkwise_graph::Error::Unknown { what: "entity", text: text.to_owned(), near: Vec::new() }.into()
}

impl<'a> Draft<'a> {
    pub fn new(data: &'a Dataset, ledger: Ledger) -> Self {
        Self { names: Names::of(data), editor: Editor::new(data), ledger }
    }

    /// Makes an edit as a user wrote it. If it changes anything, returns it with keys in place of names.
    pub fn apply(&mut self, edit: &Edit) -> Result<Option<Edit>> {
        let keyed = match edit {
            Edit::AddFact(fact) => Edit::AddFact(self.keyed(fact)?),
            Edit::RemoveFact(fact) => Edit::RemoveFact(self.keyed(fact)?),
            Edit::AddEntity(entity) => Edit::AddEntity(self.keyed_entity(entity)?),
            Edit::RemoveEntity { id } => Edit::RemoveEntity { id: self.key(id, None)? },
            Edit::Accept(fact) => Edit::Accept(self.keyed(fact)?),
            Edit::Reject(fact) => Edit::Reject(self.keyed(fact)?),
            // A decision outlives its entities.
            Edit::Undecide(fact) if self.ledger.decisions.contains_key(fact) => edit.clone(),
            Edit::Undecide(fact) => Edit::Undecide(self.keyed(fact)?),
        };
        Ok((self.replay(&keyed) == Some(true)).then_some(keyed))
    }

    /// Makes an edit that has keys, and says whether it changed anything. None if the graph lacks what it names.
    pub fn replay(&mut self, edit: &Edit) -> Option<bool> {
        let mut decide = |fact: &Fact, verdict: Option<bool>| {
            let decisions = Arc::make_mut(&mut self.ledger.decisions);
            let earlier = match verdict {
                Some(is_true) => decisions.insert(fact.clone(), is_true),
                None => decisions.remove(fact),
            };
            earlier != verdict
        };
        Some(match edit {
            Edit::Accept(fact) => decide(fact, Some(true)),
            Edit::Reject(fact) => decide(fact, Some(false)),
            Edit::Undecide(fact) => decide(fact, None),
            Edit::AddFact(fact) => self.editor.set_stated(self.triple(fact)?, true),
            Edit::RemoveFact(fact) => self.editor.set_stated(self.triple(fact)?, false),
            Edit::AddEntity(entity) => self.add_entity(entity),
            Edit::RemoveEntity { id } => {
                self.editor.remove_entity(self.editor.entity(id)?);
                Arc::make_mut(&mut self.ledger.added).remove(id);
                true
            }
        })
    }

    /// The new data, if the graph has changed.
    pub fn finish(self) -> Result<(Option<Dataset>, Ledger)> {
        let data = (!self.editor.is_empty()).then(|| self.editor.finish()).transpose()?;
        if data.as_ref().is_some_and(|data| data.answering_graph().triples().is_empty()) {
            return Err(Error::Unsuitable("these edits would leave the graph without a fact".into()));
        }
        Ok((data, self.ledger))
    }

    fn add_entity(&mut self, NewEntity { id, name, entity_type, description }: &NewEntity) -> bool {
        if self.editor.entity(id).is_some() {
            return false;
        }
        self.editor.add_entity(id);
        let labels = self.editor.labels_mut();
        name.iter().for_each(|name| labels.set_entity_name(id, name));
        entity_type.iter().for_each(|entity_type| labels.add_entity_type(id, entity_type));
        description.iter().for_each(|text| labels.set_entity_description(id, text));
        Arc::make_mut(&mut self.ledger.added).insert(id.clone())
    }

    fn triple(&self, fact: &Fact) -> Option<Triple> {
        let relation = self.names.graph.relations().get(&fact.relation)?;
        Some(Triple { head: self.editor.entity(&fact.head)?, relation, tail: self.editor.entity(&fact.tail)? })
    }

    fn keyed(&self, fact: &Fact) -> Result<Fact> {
        let relation = self.names.relation(&fact.relation)?;
        Ok(Fact {
            head: self.key(&fact.head, Some((relation, Side::Head)))?,
            relation: self.names.graph.relations().text(relation).to_owned(),
            tail: self.key(&fact.tail, Some((relation, Side::Tail)))?,
        })
    }

    /// The key of the entity with this id or name, which may be at one end of a relation.
    fn key(&self, text: &str, end: Option<(RelationId, Side)>) -> Result<String> {
        let entity = match (self.just_added(text, end), end) {
            (Some(entity), _) => entity,
            (None, Some((relation, side))) => self.names.end(text, relation, side)?,
            (None, None) => self.names.entity(text)?,
        };
        let key = self.editor.key(entity);
        self.editor.entity(key).map(|_| key.to_owned()).ok_or_else(|| unknown_entity(text))
    }

    /// The entity with this id, if an earlier edit of the same draft has added it.
    fn just_added(&self, id: &str, end: Option<(RelationId, Side)>) -> Option<EntityId> {
        let Names { graph, labels } = self.names;
        let sets = end.map(|(relation, side)| labels.sets_at(graph.relations().text(relation), side));
        let keys = sets.into_iter().flatten().map(|set| format!("{set}:{id}")).chain([id.to_owned()]);
        keys.filter_map(|key| self.editor.entity(&key)).find(|&entity| self.editor.is_added(entity))
    }

    fn keyed_entity(&self, entity: &NewEntity) -> Result<NewEntity> {
        let labels = self.editor.labels();
        let given = [Some(&entity.id), entity.name.as_ref(), entity.entity_type.as_ref()];
        if given.into_iter().flatten().any(|text| text.is_empty() || text.trim() != text) {
            let problem = "an entity's id, name and type cannot be empty, or have spaces around them";
            return Err(Error::Settings(problem.into()));
        }
        let mut keyed = entity.clone();
        if labels.has_id_sets() {
            let in_set = entity.entity_type.iter().map(|set| format!("{set}:{}", entity.id));
            let key = [entity.id.clone()].into_iter().chain(in_set).find(|key| labels.entity_set(key).is_some());
            let problem = "this data has separate sets of ids: give one of them as the entity's type";
            keyed.id = key.ok_or_else(|| Error::Settings(problem.into()))?;
            keyed.entity_type = labels.entity_set(&keyed.id).map(str::to_owned);
        }
        let key = keyed.id.as_str();
        let is_alike = keyed.name.as_deref().is_none_or(|name| labels.entity_name(key) == Some(name))
            && keyed.description.as_deref().is_none_or(|text| labels.entity_description(key) == Some(text))
            && keyed.entity_type.as_deref().is_none_or(|own| labels.entity_types(key).any(|known| known == own));
        if self.editor.entity(key).is_some() && !is_alike {
            let id = printable(key);
            return Err(Error::Unsuitable(message!("the graph has '{id}' already, with another name, type or text")));
        }
        Ok(keyed)
    }
}
