//! Names, types and whatever else the files say about entities and relations.

mod find;
mod unlinked;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;

use crate::pack::Tags;
use crate::{Features, IdSets, Prefixes, Side};
pub(crate) use unlinked::{SetAside, UnlinkedEntity};

/// What people call entities and relations. Keyed by the ids in the files, so it serves every graph of a data set.
///
/// Where the data has [separate sets of ids](Self::has_id_sets), an entity's key stands in for its id: here, in the
/// graph's vocabulary and in models. The key is the set, a colon and the id, as in `user:1`.
///
/// A clone shares the large tables until one of them is changed.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    entity_names: Names,
    relation_names: Names,
    descriptions: Names,
    pub(crate) features: Option<Features>,
    pub(crate) unlinked: Arc<SetAside>,
    /// The entities that an edit has removed, which must not come back as unlinked ones.
    dismissed: BTreeSet<String>,
    entity_types: Arc<HashMap<String, Vec<Box<str>>>>,
    /// Further types, for each graph of a packed data set.
    packed_types: Vec<Tags>,
    pub(crate) id_sets: IdSets,
    pub(crate) prefixes: Prefixes,
    /// The relations whose edges the files call undirected.
    pub(crate) undirected: BTreeSet<String>,
}

type IdsByName = HashMap<Box<str>, Vec<Box<str>>>;

#[derive(Clone, Debug, Default)]
struct Names {
    by_id: Arc<HashMap<Box<str>, Box<str>>>,
    /// Made on first use, so that a file of queries by name does not search all names for each row.
    by_name: Arc<OnceLock<IdsByName>>,
    /// Those of each graph of a packed data set. `by_id` overrides them.
    packed: Vec<Tags>,
}

impl Names {
    fn get(&self, id: &str) -> Option<&str> {
        self.by_id.get(id).map(AsRef::as_ref).or_else(|| self.packed.iter().find_map(|names| names.of(id).next()))
    }

    fn is_empty(&self) -> bool {
        self.by_id.is_empty() && self.packed.is_empty()
    }

    fn set(&mut self, id: &str, name: &str) {
        Arc::make_mut(&mut self.by_id).insert(id.into(), name.into());
        match Arc::get_mut(&mut self.by_name) {
            Some(own) => drop(own.take()),
            None => self.by_name = Arc::default(),
        }
    }

    fn remove(&mut self, id: &str) -> Option<Box<str>> {
        Arc::make_mut(&mut self.by_id).remove(id)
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

    pub(crate) fn add_packed_descriptions(&mut self, descriptions: Option<Tags>) {
        self.descriptions.packed.extend(descriptions);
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
        !(self.entity_names.is_empty() && self.relation_names.is_empty())
    }

    /// What the files say about the entity with this id, in a sentence or more.
    pub fn entity_description(&self, id: &str) -> Option<&str> {
        self.descriptions.get(id)
    }

    /// Whether any entity has a description.
    pub fn has_descriptions(&self) -> bool {
        !self.descriptions.is_empty()
    }

    /// Describes an entity, replacing an earlier description.
    pub fn set_entity_description(&mut self, id: &str, description: &str) {
        self.descriptions.set(id, description);
    }

    /// The entities' own vectors, if any were given.
    pub fn features(&self) -> Option<&Features> {
        self.features.as_ref()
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
            Arc::make_mut(&mut self.entity_types)
                .entry_ref(id)
                .or_insert_with(|| Vec::with_capacity(1))
                .push(entity_type.into());
        }
    }

    /// Gives one key's types to another, and its name and description unless there are some already.
    pub(crate) fn move_entity(&mut self, from: &str, to: &str) {
        if let Some(name) = self.entity_names.remove(from).filter(|_| self.entity_name(to).is_none()) {
            self.set_entity_name(to, &name);
        }
        if let Some(text) = self.descriptions.remove(from).filter(|_| self.entity_description(to).is_none()) {
            self.set_entity_description(to, &text);
        }
        for entity_type in Arc::make_mut(&mut self.entity_types).remove(from).unwrap_or_default() {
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
}
