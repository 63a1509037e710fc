//! Finding entities, relations and types by the words that people type.

use std::collections::BTreeSet;

use super::{Labels, Names};
use crate::message::{message, setting};
use crate::text::{appearance, quoted};
use crate::{EntityId, Error, Graph, Id, RelationId, Result, Side, Vocabulary};

impl Labels {
    /// The entity with this id or, failing that, the only one with this name.
    pub fn find_entity(&self, graph: &Graph, text: &str) -> Result<EntityId> {
        let describe = |id: &str| describe(id, self.entity_name(id).into_iter().chain(self.entity_types(id).take(3)));
        if let Some(found) = graph.entities().get(text) {
            return Ok(found);
        }
        let keys: Vec<_> = self.keys_for(text).filter(|key| graph.entities().get(key).is_some()).collect();
        if keys.len() > 1 {
            let candidates = keys.iter().map(|key| describe(key)).collect();
            return Err(Error::Ambiguous { what: "entity", text: text.to_owned(), candidates });
        }
        find("entity", graph.entities(), keys.first().map_or(text, |key| key), &self.entity_names, describe)
    }

    /// Like [`find_entity`](Self::find_entity), for one end of a relation, which tells apart the sets that have an id.
    pub fn find_end(&self, graph: &Graph, text: &str, relation: RelationId, side: Side) -> Result<EntityId> {
        let sets = self.sets_at(graph.relations().text(relation), side);
        let mut found = sets.iter().filter_map(|set| graph.entities().get(&self.id_sets.key(set, text)));
        let first = found.next();
        if let Some(only) = first.filter(|_| found.next().is_none()) {
            return Ok(only);
        }
        let entity = self.find_entity(graph, text)?;
        // If there is no user 9000, the film with that id is not what was meant.
        let key = graph.entities().text(entity);
        if !sets.is_empty() && key != text && self.entity_id(key) == text {
            return Err(Error::Unknown { what: "entity", text: text.to_owned(), near: vec![quoted(key)] });
        }
        Ok(entity)
    }

    /// The entity with this id in the set of this name, or nothing if the data has no such separate set.
    pub fn find_in_set(&self, graph: &Graph, id: &str, set: &str) -> Option<Result<EntityId>> {
        let set = self.has_id_sets().then(|| self.id_sets.find(set))??;
        Some(self.find_entity(graph, &self.id_sets.key(set, id)))
    }

    /// The relation with this id or, failing that, the only one with this name.
    pub fn find_relation(&self, graph: &Graph, text: &str) -> Result<RelationId> {
        self.find_relation_among(graph.relations(), text)
    }

    /// Like [`find_relation`](Self::find_relation), among relations that need not be a graph's.
    pub fn find_relation_among(&self, relations: &Vocabulary<RelationId>, text: &str) -> Result<RelationId> {
        let describe = |id: &str| describe(id, self.relation_name(id).into_iter());
        let whole =
            self.prefixes.expand(text).filter(|iri| relations.get(text).is_none() && relations.get(iri).is_some());
        find("relation", relations, whole.as_deref().unwrap_or(text), &self.relation_names, describe)
    }

    /// The graph's entities of a type. Its prefix and case may be left out: `gene` finds `biolink:Gene`.
    pub fn entities_of_type(&self, graph: &Graph, entity_type: &str) -> Result<Vec<EntityId>> {
        let mut types = BTreeSet::new();
        types.extend(graph.entities().iter().flat_map(|(_, id)| self.entity_types(id)));
        if types.is_empty() {
            let remedy = message!("pass ", setting("nodes"), " with a file that has id and type columns");
            return Err(Error::Invalid(message!("the entities have no types; ", remedy)));
        }
        let lower = entity_type.to_lowercase();
        let loosely = |known: &&str| known.to_lowercase() == lower || local_name(known).to_lowercase() == lower;
        let matches: Vec<_> = match self.keys_for(entity_type).find_map(|name| types.get(&*name)) {
            Some(exact) => vec![*exact],
            None => types.iter().copied().filter(loosely).collect(),
        };
        let (what, text) = ("type", entity_type.to_owned());
        match matches[..] {
            [found] => {
                let typed = graph.entities().iter().filter(|(_, id)| self.entity_types(id).any(|known| known == found));
                Ok(typed.map(|(entity, _)| entity).collect())
            }
            [] => {
                let mut near: Vec<_> = types.into_iter().collect();
                near.sort_by(|a, b| likeness(&lower, b).total_cmp(&likeness(&lower, a)));
                Err(Error::Unknown { what, text, near: near.into_iter().map(quoted).collect() })
            }
            _ => Err(Error::Ambiguous { what, text, candidates: matches.into_iter().map(quoted).collect() }),
        }
    }
}

fn describe<'a>(id: &str, details: impl Iterator<Item = &'a str>) -> String {
    let details = details.collect::<Vec<_>>().join(", ");
    if details.is_empty() { quoted(id) } else { format!("{} ({details})", quoted(id)) }
}

fn find<I: Id>(
    what: &'static str,
    vocabulary: &Vocabulary<I>,
    text: &str,
    names: &Names,
    describe: impl Fn(&str) -> String,
) -> Result<I> {
    if let Some(found) = vocabulary.get(text) {
        return Ok(found);
    }
    let matching =
        |accept: &dyn Fn(&str) -> bool| -> Vec<_> { vocabulary.iter().filter(|(_, id)| accept(id)).collect() };
    let typed = appearance(text);
    let lower = typed.to_lowercase();
    let name = |id: &str| names.get(id);
    let mut matches: Vec<_> = names.ids(text).into_iter().filter_map(|id| Some((vocabulary.get(id)?, id))).collect();
    matches.sort_unstable_by_key(|(found, _)| found.index());
    if matches.is_empty() {
        let is_named = |name| appearance(name).to_lowercase() == lower;
        matches = matching(&|id| appearance(id) == typed || name(id).is_some_and(is_named));
    }
    let text = text.to_owned();
    match matches[..] {
        [(found, _)] => Ok(found),
        [] => {
            let score = |id| likeness(&lower, id).max(name(id).map_or(0.0, |name| likeness(&lower, name)));
            let mut near: Vec<_> = vocabulary.iter().map(|(_, id)| (score(id), id)).filter(|x| x.0 >= 0.5).collect();
            near.sort_by(|a, b| b.0.total_cmp(&a.0));
            Err(Error::Unknown { what, text, near: near.iter().take(5).map(|(_, id)| describe(id)).collect() })
        }
        _ => Err(Error::Ambiguous { what, text, candidates: matches.iter().map(|(_, id)| describe(id)).collect() }),
    }
}

/// What follows the last `/`, `#` or `:` of an address or a prefixed id.
fn local_name(id: &str) -> &str {
    id.rsplit(['/', '#', ':']).next().unwrap_or(id)
}

/// From 0 to 1, how likely it is that someone who typed `asked` (in lower case) meant `known`.
fn likeness(asked: &str, known: &str) -> f64 {
    let known = known.to_lowercase();
    let spelling = |known: &str| {
        // Edit distance is quadratic, and texts of very different lengths are never near.
        let comparable = asked.len().max(known.len()) <= (2 * asked.len().min(known.len())).min(256);
        let length = || asked.chars().count().max(known.chars().count()).max(1) as f64;
        if comparable { 1.0 - strsim::osa_distance(asked, known) as f64 / length() } else { 0.0 }
    };
    let is_part = asked.len() >= 3 && known.contains(asked);
    let part = if is_part { 0.6 + 0.4 * asked.len() as f64 / known.len() as f64 } else { 0.0 };
    let local = local_name(&known);
    part.max(spelling(&known)).max(if local.len() < known.len() { spelling(local) } else { 0.0 })
}
