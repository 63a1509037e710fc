//! Names and types, and finding things by them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use hashbrown::HashMap;

use crate::pack::Tags;
use crate::text::{appearance, quoted};
use crate::{EntityId, Error, Graph, Id, IdSets, Prefixes, RelationId, Result, Side, Vocabulary};

/// What people call entities and relations. Keyed by the ids in the files, so it serves every graph of a data set.
///
/// Where the data has [separate sets of ids](Self::has_id_sets), an entity's key stands in for its id: here, in the
/// graph's vocabulary and in models. The key is the set, a colon and the id, as in `user:1`.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    entity_names: Names,
    relation_names: Names,
    entity_types: HashMap<String, Vec<Box<str>>>,
    /// Further types, for each graph of a packed data set.
    packed_types: Vec<Tags>,
    pub(crate) id_sets: IdSets,
    pub(crate) prefixes: Prefixes,
    /// The relations whose edges the files call undirected.
    pub(crate) undirected: BTreeSet<String>,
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

    /// Gives one key's name, unless there is one already, and its types to another.
    pub(crate) fn move_entity(&mut self, from: &str, to: &str) {
        if let Some(name) = self.entity_names.by_id.remove(from).filter(|_| self.entity_name(to).is_none()) {
            self.set_entity_name(to, &name);
        }
        for entity_type in self.entity_types.remove(from).unwrap_or_default() {
            self.add_entity_type(to, &entity_type);
        }
    }

    /// Whether equal ids can be different entities, as user 1 and film 1 are.
    pub fn has_id_sets(&self) -> bool {
        self.id_sets.are_separate
    }

    /// The set of the entity with this key, if the data has separate sets of ids. It is also one of its types.
    pub fn entity_set<'a>(&self, key: &'a str) -> Option<&'a str> {
        self.id_sets.set_of(key)
    }

    /// The id, as the files have it, of the entity with this key.
    pub fn entity_id<'a>(&self, key: &'a str) -> &'a str {
        self.entity_set(key).map_or(key, |set| &key[set.len() + 1..])
    }

    /// The sets that the data has at one end of a relation, or none if its sets of ids are not separate.
    pub fn sets_at(&self, relation: &str, side: Side) -> Vec<&str> {
        self.id_sets.at_end(relation, side).take_while(|_| self.has_id_sets()).collect()
    }

    /// The keys that an id could stand for: itself, itself in each set, and its whole IRI.
    pub fn keys_for<'a>(&'a self, id: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        let in_sets = self.id_sets.names().take_while(|_| self.has_id_sets()).map(|set| self.id_sets.key(set, id));
        [Cow::Borrowed(id)].into_iter().chain(in_sets).chain(self.prefixes.expand(id).map(Cow::Owned))
    }

    /// The RDF prefixes that the files declare.
    pub fn prefixes(&self) -> &Prefixes {
        &self.prefixes
    }

    /// Lets `prefix:` stand for the start of an IRI, unless it already stands for another.
    pub fn add_prefix(&mut self, prefix: &str, start: &str) {
        self.prefixes.add(prefix, start);
    }

    /// Whether the files say that the edges of this relation have no direction. Each is stored once, as it was written.
    pub fn is_undirected(&self, relation: &str) -> bool {
        self.undirected.contains(relation)
    }

    /// Records that the edges of this relation have no direction.
    pub fn set_undirected(&mut self, relation: &str) {
        self.undirected.insert(relation.to_owned());
    }

    /// What people read for an entity: its name, or else its key, with a prefix if one fits.
    pub fn entity_caption<'a>(&'a self, key: &'a str) -> Cow<'a, str> {
        self.entity_name(key).map_or_else(|| self.prefixes.shorten(key), Cow::Borrowed)
    }

    /// What people read for a relation: its name, or else its id, with a prefix if one fits.
    pub fn relation_caption<'a>(&'a self, id: &'a str) -> Cow<'a, str> {
        self.relation_name(id).map_or_else(|| self.prefixes.shorten(id), Cow::Borrowed)
    }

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
            let problem = "the entities have no types; pass --nodes with a file that has id and type columns";
            return Err(Error::Invalid(problem.into()));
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
