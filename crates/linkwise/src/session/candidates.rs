//! Which entities may be answers. Finding those of a type or of a set of ids reads every entity, so it is done once.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use linkwise_graph::{EntityId, Id, Kind, ReadOptions, Side};

use super::Session;
use crate::named::Names;
use crate::{Message, Result};

/// A type can be spelled in many ways, so the lists that are kept need a limit.
const MOST_TYPES_KEPT: usize = 64;

/// The entities in some of the data's separate sets of ids.
struct SetMembers {
    sets: Vec<String>,
    entities: OnceLock<Vec<EntityId>>,
}

pub(super) struct CandidateLists {
    /// One for each choice of sets that some relation has at one of its ends.
    members: Vec<SetMembers>,
    /// For each kind of query whose answers are in certain sets, the position of those among the `members`.
    members_of_kind: HashMap<Kind, usize>,
    of_type: Mutex<HashMap<String, Vec<EntityId>>>,
}

impl CandidateLists {
    pub fn new(Names { graph, labels }: Names) -> Self {
        let mut kinds_by_sets = BTreeMap::<Vec<&str>, Vec<Kind>>::new();
        for (relation, id) in graph.relations().iter() {
            for side in Side::BOTH {
                let sets = labels.sets_at(id, side);
                if !sets.is_empty() {
                    kinds_by_sets.entry(sets).or_default().push(Kind::new(relation, side));
                }
            }
        }
        let mut members = Vec::new();
        let mut members_of_kind = HashMap::new();
        for (sets, kinds) in kinds_by_sets {
            members_of_kind.extend(kinds.into_iter().map(|kind| (kind, members.len())));
            members.push(SetMembers { sets: sets.into_iter().map(str::to_owned).collect(), entities: OnceLock::new() });
        }
        Self { members, members_of_kind, of_type: Mutex::default() }
    }

    /// Where ids come in separate sets, a user is no answer to a question about films. This is the number of the list
    /// that has the possible answers, or none if any entity is possible.
    pub fn list_for(&self, kind: Kind) -> Option<usize> {
        self.members_of_kind.get(&kind).copied()
    }

    pub fn list(&self, number: usize, Names { graph, labels }: Names) -> &[EntityId] {
        let SetMembers { sets, entities } = &self.members[number];
        entities.get_or_init(|| {
            let fits = |key| labels.entity_set(key).is_none_or(|own| sets.iter().any(|set| set == own));
            let all = (0..graph.entities().len()).map(EntityId::from_index);
            all.filter(|&entity| fits(graph.entities().text(entity))).collect()
        })
    }

    fn of_type(&self, entity_type: &str, Names { graph, labels }: Names) -> Result<Vec<EntityId>> {
        let kept = || self.of_type.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entities) = kept().get(entity_type) {
            return Ok(entities.clone());
        }
        let entities = labels.entities_of_type(graph, entity_type)?;
        let mut kept = kept();
        if kept.len() < MOST_TYPES_KEPT {
            kept.insert(entity_type.to_owned(), entities.clone());
        }
        Ok(entities)
    }
}

impl Session {
    /// [`Names::candidates`], for [`AnswerOptions::candidates`](super::AnswerOptions::candidates). It remembers the
    /// entities of each type.
    pub fn candidates(
        &self,
        entity_type: Option<&str>,
        file: Option<&Path>,
        options: &ReadOptions,
        note: impl FnMut(&Message),
    ) -> Result<Option<Vec<EntityId>>> {
        let typed = entity_type.map(|name| self.candidate_lists.of_type(name, self.names())).transpose()?;
        self.names().narrow_to_listed(typed, entity_type, file, options, note)
    }
}
