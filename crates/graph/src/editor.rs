//! Changes to a data set's answering graph, gathered and then made all at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{Dataset, EntityId, Graph, Id, Labels, Query, Triple, Vocabulary, memory};

/// Makes a data set that differs from another in some facts and entities. The other stays as it is.
///
/// Entities keep their numbers until it [finishes](Self::finish). Making changes together or one by one gives the same
/// data set.
pub struct Editor {
    /// Its graph is the old one, and its labels are the new ones.
    data: Dataset,
    /// The graph's entities, and then any that it never had.
    entities: Arc<Vocabulary<EntityId>>,
    /// Whether each changed fact is now stated.
    stated: BTreeMap<Triple, bool>,
    /// The entities that have been removed, with all their old facts, even if they were then added again.
    cleared: BTreeSet<EntityId>,
    /// The entities that were added and are still there, each with the number of its turn.
    appended: BTreeMap<EntityId, usize>,
    turns: usize,
}

impl Editor {
    /// Starts with no change.
    pub fn new(data: &Dataset) -> Self {
        Self {
            entities: data.answering_graph().shared_entities().clone(),
            data: data.clone(),
            stated: BTreeMap::new(),
            cleared: BTreeSet::new(),
            appended: BTreeMap::new(),
            turns: 0,
        }
    }

    /// The names and types, with those of added entities.
    pub fn labels(&self) -> &Labels {
        &self.data.labels
    }

    /// The same, to describe an added entity.
    pub fn labels_mut(&mut self) -> &mut Labels {
        &mut self.data.labels
    }

    /// The entity with this key, unless there is none or it has been removed.
    pub fn entity(&self, key: &str) -> Option<EntityId> {
        self.entities.get(key).filter(|&entity| self.is_added(entity) || !self.cleared.contains(&entity))
    }

    /// An entity's key, even if it has been removed.
    pub fn key(&self, entity: EntityId) -> &str {
        self.entities.text(entity)
    }

    /// Whether this editor has added the entity.
    pub fn is_added(&self, entity: EntityId) -> bool {
        self.appended.contains_key(&entity)
    }

    /// Adds an entity that has no facts, unless it is there already. It is called what the data's tables call it.
    pub fn add_entity(&mut self, key: &str) -> EntityId {
        self.entity(key).unwrap_or_else(|| {
            let entity = Arc::make_mut(&mut self.entities).insert(key);
            self.appended.insert(entity, self.turns);
            self.turns += 1;
            self.data.labels.admit(key);
            entity
        })
    }

    /// Removes an entity, with its facts and its held-out triples.
    pub fn remove_entity(&mut self, entity: EntityId) {
        self.cleared.insert(entity);
        self.appended.remove(&entity);
        self.stated.retain(|triple, _| triple.head != entity && triple.tail != entity);
        self.data.labels.dismiss(self.entities.text(entity));
    }

    /// Adds a fact between two of its entities, or removes it. Returns whether that is a change.
    pub fn set_stated(&mut self, triple: Triple, is_stated: bool) -> bool {
        let was_stated = self.stated.get(&triple).copied().unwrap_or_else(|| self.keeps_old(triple));
        if was_stated != is_stated {
            self.stated.insert(triple, is_stated);
        }
        was_stated != is_stated
    }

    fn keeps_old(&self, triple: Triple) -> bool {
        let graph = self.data.answering_graph();
        let is_old = |end: EntityId| end.index() < graph.entities().len();
        is_old(triple.head) && is_old(triple.tail) && !self.has_cleared_end(triple) && graph.contains(triple)
    }

    fn has_cleared_end(&self, triple: Triple) -> bool {
        self.cleared.contains(&triple.head) || self.cleared.contains(&triple.tail)
    }

    /// Whether nothing has been changed.
    pub fn is_empty(&self) -> bool {
        self.stated.is_empty() && self.cleared.is_empty() && self.appended.is_empty()
    }

    /// The changed data set. Added entities come after the others, and added facts weigh 1.
    pub fn finish(mut self) -> crate::Result<Dataset> {
        let old = self.data.answering_graph().clone();
        memory::check("editing the graph", Graph::footprint(self.entities.len(), old.triples().len()))?;
        let old = old.widened(self.entities.clone(), self.data.answering_graph().relations.clone());
        for &source in &self.cleared {
            for edge in old.edges(source) {
                self.stated.entry(Query { source, kind: edge.kind }.triple(edge.target)).or_insert(false);
            }
        }
        let mut graph = old.patched(&self.stated);
        if !self.cleared.is_empty() {
            graph = self.renumber(&graph);
        }
        self.data.reading.times.clear();
        *self.data.inference.as_mut().map_or(&mut self.data.train, |inference| &mut inference.graph) = graph;
        Ok(self.data)
    }

    /// The graph without the gaps that removed entities leave. The held-out triples are renumbered with it.
    fn renumber(&mut self, graph: &Graph) -> Graph {
        let old = (0..self.data.answering_graph().entities().len()).map(EntityId::from_index);
        let mut appended: Vec<EntityId> = self.appended.keys().copied().collect();
        appended.sort_by_key(|entity| self.appended[entity]);
        let mut entities = Vocabulary::with_capacity(self.entities.len());
        let mut numbers = vec![EntityId::default(); self.entities.len()];
        for entity in old.filter(|entity| !self.cleared.contains(entity)).chain(appended) {
            numbers[entity.index()] = entities.insert(self.entities.text(entity));
        }
        let renumbered = |triple: &Triple| Triple {
            head: numbers[triple.head.index()],
            tail: numbers[triple.tail.index()],
            ..*triple
        };
        let Dataset { valid, test, inference, reading, .. } = &mut self.data;
        for held_out in [inference.as_mut().map_or(valid, |inference| &mut inference.valid), test] {
            held_out.retain(|triple| !self.cleared.contains(&triple.head) && !self.cleared.contains(&triple.tail));
            held_out.iter_mut().for_each(|triple| *triple = renumbered(triple));
        }
        reading.negatives = [None, None];
        let triples = || graph.triples().iter().map(renumbered);
        let plain = Graph::new(Arc::new(entities), graph.relations.clone(), triples().collect());
        match graph.weights() {
            Some(weights) => plain.with_weights(triples().zip(weights.iter().copied())),
            None => plain,
        }
    }
}
