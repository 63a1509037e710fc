//! Deciding whether equal ids of different types are different entities.
//!
//! That is known only after the last row, so until then an entity with a type has a draft key, which holds both.
//! If the types prove to be separate sets of ids, the keys become those of [`IdSets`]; otherwise the bare ids.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};

use super::MAX_ID_SETS;
use super::load::Loaded;
use super::options::SHARED;
use crate::message::{message, setting};
use crate::text::{listed, quoted};
use crate::{EntityId, Id, IdSets, Labels, Location, RelationId, Result, Side, Triple, Vocabulary};

/// The unit separator, which no program puts in an id.
const DIVIDER: char = '\u{1f}';

/// The key of an id while files are being read. An empty set is none.
pub(super) fn draft_key<'a>(set: &str, id: &'a str) -> Cow<'a, str> {
    if set.is_empty() { Cow::Borrowed(id) } else { Cow::Owned([set, id].join(DIVIDER.encode_utf8(&mut [0; 4]))) }
}

/// The same triples over the bare ids.
pub(super) fn without_sets(triples: &[Triple], drafts: &Vocabulary<EntityId>) -> (Vec<Triple>, Vocabulary<EntityId>) {
    let mut ids = Vocabulary::default();
    let mut bare = |entity| ids.insert(drafts.text(entity).rsplit(DIVIDER).next().unwrap_or_default());
    let triples = triples.iter().map(|&triple| Triple { head: bare(triple.head), tail: bare(triple.tail), ..triple });
    (triples.collect(), ids)
}

/// The entities of a graph, and the tables that are in their numbers.
pub(super) struct Numbered<'a> {
    pub entities: &'a mut Vocabulary<EntityId>,
    pub tables: Vec<&'a mut Loaded>,
}

/// Gives the entities their final keys. `are_separate` is the answer, if the user or a stored file has given it.
pub(super) fn settle(
    graphs: &mut [Numbered],
    relations: &Vocabulary<RelationId>,
    labels: &mut Labels,
    are_separate: Option<bool>,
) -> Result<()> {
    let tables = || graphs.iter().flat_map(|graph| &graph.tables);
    if !tables().any(|table| table.has_sets) {
        return Ok(());
    }
    let are_stated = tables().any(|table| table.has_stated_sets);
    let are_separate = are_separate.unwrap_or_else(|| are_stated || graphs.iter_mut().any(note_shared_id));
    labels.id_sets.are_separate = are_separate;
    let drafts = graphs.iter().flat_map(|graph| graph.entities.iter());
    let sets = drafts.filter_map(|(_, draft)| Some(draft.split_once(DIVIDER)?.0)).collect::<HashSet<_>>().len();
    if sets <= MAX_ID_SETS {
        graphs.iter().for_each(|graph| record_ends(graph, relations, &mut labels.id_sets));
    } else if are_separate {
        let problem = message!(
            "its types make more than the limit of {MAX_ID_SETS} sets of ids; pass ",
            setting("id_sets").word(SHARED)
        );
        return Err(Location::file(&graphs[0].tables[0].report.path).error(problem));
    }
    for graph in graphs.iter() {
        graph.entities.iter().for_each(|(_, draft)| move_labels(draft, labels));
    }
    graphs.iter_mut().try_for_each(|graph| renumber(graph, relations, &labels.id_sets))
}

/// Tells the user of the first id that two types share, if there is one.
fn note_shared_id(graph: &mut Numbered) -> bool {
    let mut set_of_id = HashMap::new();
    for (set, id) in graph.entities.iter().filter_map(|(_, draft)| draft.split_once(DIVIDER)) {
        if let Some(other) = set_of_id.insert(id, set) {
            let [id, set, other] = [id, set, other].map(quoted);
            let remark = message!(
                "{id} is an id of the types {other} and {set}, so each type has entities of its own; \
                 if an id is always one entity, pass ",
                setting("id_sets").word(SHARED)
            );
            let table = &mut graph.tables[0];
            table.notes.push(Location::file(&table.report.path).note(remark));
            return true;
        }
    }
    false
}

/// Records which sets each relation has at each end.
fn record_ends(graph: &Numbered, relations: &Vocabulary<RelationId>, sets: &mut IdSets) {
    let set_of: Vec<_> = graph.entities.iter().map(|(_, draft)| Some(draft.split_once(DIVIDER)?.0)).collect();
    let mut seen = HashSet::new();
    for triple in graph.tables.iter().flat_map(|table| &table.triples) {
        for (side, entity) in [(Side::Head, triple.head), (Side::Tail, triple.tail)] {
            if let Some(set) = set_of[entity.index()].filter(|&set| seen.insert((triple.relation, side, set))) {
                sets.add(set, relations.text(triple.relation), side);
            }
        }
    }
}

/// Moves an entity's name and types to its final key, and makes its set one of those types.
fn move_labels(draft: &str, labels: &mut Labels) {
    let Some((set, id)) = draft.split_once(DIVIDER) else { return };
    let key = labels.id_sets.key(set, id).into_owned();
    labels.add_entity_type(&key, set);
    labels.move_entity(draft, &key);
}

fn renumber(graph: &mut Numbered, relations: &Vocabulary<RelationId>, sets: &IdSets) -> Result<()> {
    let drafts = std::mem::take(graph.entities);
    // For an id from a file that gives no types, the sets that have it.
    let sets_with = |id| sets.names().filter(|_| sets.are_separate).map(move |set| (set, draft_key(set, id)));
    let mut numbers = Vec::with_capacity(drafts.len());
    for (_, draft) in drafts.iter() {
        let key = match draft.split_once(DIVIDER) {
            Some((set, id)) => Some(sets.key(set, id)),
            None => match sets_with(draft).filter(|(_, other)| drafts.get(other).is_some()).collect::<Vec<_>>()[..] {
                [] => Some(Cow::Borrowed(draft)),
                [(only, _)] => Some(sets.key(only, draft)),
                _ => None,
            },
        };
        numbers.push(key.map(|key| graph.entities.insert(&key)));
    }
    for table in &mut graph.tables {
        for triple in &mut table.triples {
            let relation = relations.text(triple.relation);
            for (side, entity) in [(Side::Head, &mut triple.head), (Side::Tail, &mut triple.tail)] {
                let id = drafts.text(*entity);
                let by_relation = || match sets.at_end(relation, side).collect::<Vec<_>>()[..] {
                    [only] => Ok(graph.entities.insert(&sets.key(only, id))),
                    _ => Err(Location::file(&table.report.path).error(format!(
                        "the {} {} could be of several types ({}); add head_type and tail_type columns",
                        side.name(),
                        quoted(id),
                        listed(sets.names())
                    ))),
                };
                *entity = numbers[entity.index()].map_or_else(by_relation, Ok)?;
            }
        }
    }
    Ok(())
}
