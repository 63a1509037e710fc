//! Names and types, and finding things by them.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use hashbrown::HashMap;

use crate::pack::Tags;
use crate::text::{appearance, quoted};
use crate::{EntityId, Error, Graph, Id, RelationId, Result, Vocabulary};

/// What people call entities and relations. Keyed by the ids in the files, so it serves every graph of a data set.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    entity_names: Names,
    relation_names: Names,
    entity_types: HashMap<String, Vec<Box<str>>>,
    /// Further types, for each graph of a packed data set.
    packed_types: Vec<Tags>,
}

#[derive(Clone, Debug, Default)]
struct Names {
    by_id: HashMap<Box<str>, Box<str>>,
    /// Made on first use, so that a file of queries by name does not search all names for each row.
    by_name: OnceLock<HashMap<Box<str>, Vec<Box<str>>>>,
    /// Those of each graph of a packed data set. `by_id` overrides them.
    packed: Vec<Tags>,
}

impl Names {
    fn get(&self, id: &str) -> Option<&str> {
        self.by_id.get(id).map(AsRef::as_ref).or_else(|| self.packed.iter().find_map(|names| names.of(id).next()))
    }

    fn set(&mut self, id: &str, name: &str) {
        self.by_id.insert(id.into(), name.into());
        self.by_name.take();
    }

    fn ids(&self, name: &str) -> BTreeSet<&str> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
            self.by_id.iter().for_each(|(id, name)| by_name.entry(name.clone()).or_default().push(id.clone()));
            by_name
        });
        let packed = self.packed.iter().flat_map(|names| names.ids(name)).filter(|id| !self.by_id.contains_key(*id));
        by_name.get(name).into_iter().flatten().map(AsRef::as_ref).chain(packed).collect()
    }
}

impl Labels {
    /// Adds the names and the types of one graph's entities.
    pub(crate) fn add_packed(&mut self, names: Option<Tags>, types: Option<Tags>) {
        self.entity_names.packed.extend(names);
        self.packed_types.extend(types);
    }

    pub(crate) fn has_types(&self) -> bool {
        !(self.entity_types.is_empty() && self.packed_types.is_empty())
    }

    /// The name of the entity with this id.
    pub fn entity_name(&self, id: &str) -> Option<&str> {
        self.entity_names.get(id)
    }

    /// The name of the relation with this id.
    pub fn relation_name(&self, id: &str) -> Option<&str> {
        self.relation_names.get(id)
    }

    /// The types of the entity with this id.
    pub fn entity_types<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        // An entity that two graphs share has the same types in both.
        let packed = self.packed_types.iter().map(|types| types.of(id)).find(|types| types.len() > 0);
        packed.into_iter().flatten().chain(self.entity_types.get(id).into_iter().flatten().map(AsRef::as_ref))
    }

    /// Whether any entity or relation has a name.
    pub fn has_names(&self) -> bool {
        [&self.entity_names, &self.relation_names].iter().any(|names| names.by_id.len() + names.packed.len() > 0)
    }

    /// Names an entity, replacing an earlier name.
    pub fn set_entity_name(&mut self, id: &str, name: &str) {
        self.entity_names.set(id, name);
    }

    /// Names a relation, replacing an earlier name.
    pub fn set_relation_name(&mut self, id: &str, name: &str) {
        self.relation_names.set(id, name);
    }

    /// Gives an entity one more type.
    pub fn add_entity_type(&mut self, id: &str, entity_type: &str) {
        if !self.entity_types(id).any(|known| known == entity_type) {
            // Most entities have one type, and a first push would make room for four.
            self.entity_types.entry_ref(id).or_insert_with(|| Vec::with_capacity(1)).push(entity_type.into());
        }
    }

    /// The entity with this id or, failing that, the only one with this name.
    pub fn find_entity(&self, graph: &Graph, text: &str) -> Result<EntityId> {
        let describe = |id: &str| describe(id, self.entity_name(id).into_iter().chain(self.entity_types(id).take(3)));
        find("entity", graph.entities(), text, &self.entity_names, describe)
    }

    /// The relation with this id or, failing that, the only one with this name.
    pub fn find_relation(&self, graph: &Graph, text: &str) -> Result<RelationId> {
        self.find_relation_among(graph.relations(), text)
    }

    /// Like [`find_relation`](Self::find_relation), among relations that need not be a graph's.
    pub fn find_relation_among(&self, relations: &Vocabulary<RelationId>, text: &str) -> Result<RelationId> {
        let describe = |id: &str| describe(id, self.relation_name(id).into_iter());
        find("relation", relations, text, &self.relation_names, describe)
    }

    /// The graph's entities of a type. Its prefix and case may be left out: `gene` finds `biolink:Gene`.
    pub fn entities_of_type(&self, graph: &Graph, entity_type: &str) -> Result<Vec<EntityId>> {
        let mut types = BTreeSet::new();
        types.extend(graph.entities().iter().flat_map(|(_, id)| self.entity_types(id)));
        if types.is_empty() {
            let problem = "the entities have no types; pass --nodes with a file that has id and type columns";
            return Err(Error::Invalid(problem.into()));
        }
        let lower = entity_type.to_lowercase();
        let loosely = |known: &&str| known.to_lowercase() == lower || local_name(known).to_lowercase() == lower;
        let matches: Vec<_> = match types.get(entity_type) {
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
