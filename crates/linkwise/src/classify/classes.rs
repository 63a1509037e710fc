//! Entities with their classes, by the texts that name them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph, Labels, ReadOptions, RelationId, printable, read_classes};

use crate::Message;
use crate::{Error, Result};

/// Which classes some entities have. An entity is given by its id, or by a name that only it has.
#[derive(Clone, Debug, Default)]
pub struct Classes {
    by_entity: BTreeMap<String, BTreeSet<String>>,
    /// The entity in the first row of a file, if that row may be a header: words, with a class that no other has.
    doubtful: Option<String>,
    notes: Vec<Message>,
}

/// An entity of a graph with its classes.
pub(super) type Labelled<'a> = (EntityId, BTreeSet<&'a str>);

/// Classes, matched to a graph.
pub(super) struct Found<'a> {
    /// In the order of their ids, so that the order of no file leaves a trace.
    pub present: Vec<Labelled<'a>>,
    /// The entities that the graph lacks.
    pub absent: Vec<(&'a str, BTreeSet<&'a str>)>,
}

impl Classes {
    /// From pairs of an entity and one of its classes.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let mut classes = Self::default();
        pairs.into_iter().for_each(|(entity, class)| classes.add(entity, class));
        classes
    }

    /// Gives an entity one more class.
    pub fn add(&mut self, entity: impl Into<String>, class: impl Into<String>) {
        self.by_entity.entry(entity.into()).or_default().insert(class.into());
    }

    /// From a table of entities and classes. A row with no class is passed over.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let (mut rows, mut classes, mut first) = (read_classes(&path, options)?, Self::default(), None);
        for row in rows.by_ref() {
            let row = row?;
            first.get_or_insert_with(|| row.entity.clone());
            row.classes.into_iter().for_each(|class| classes.add(&row.entity, class));
        }
        if classes.is_empty() {
            return Err(linkwise_graph::Location::file(path.as_ref()).error("no row gives an entity a class").into());
        }
        let is_alone = |entity: &String| {
            classes.by_entity.get(entity).is_some_and(|own| {
                own.iter().chain([entity]).all(|text| !text.contains(char::is_numeric))
                    && classes.by_entity.values().filter(|other| !other.is_disjoint(own)).count() == 1
            })
        };
        Ok(Self { doubtful: first.filter(is_alone), notes: rows.notes(), ..classes })
    }

    /// The types of the graph's entities, as RDF, a node table or the columns beside the triples gave them.
    pub fn of_types(graph: &Graph, labels: &Labels) -> Result<Self> {
        let typed = graph.entities().iter().flat_map(|(_, id)| labels.entity_types(id).map(move |class| (id, class)));
        let problem = || {
            message!("the entities have no types: pass ", setting("nodes"), " with a file that has id and type columns")
        };
        Some(Self::from_pairs(typed)).filter(|all| !all.is_empty()).ok_or_else(|| Error::Unsuitable(problem()))
    }

    /// The tails of a relation, as the classes of its heads.
    pub fn of_relation(graph: &Graph, relation: RelationId) -> Self {
        let (triples, ids) = (graph.triples().iter().filter(|triple| triple.relation == relation), graph.entities());
        Self::from_pairs(triples.map(|triple| (ids.text(triple.head), ids.text(triple.tail))))
    }

    /// How many entities have a class.
    pub fn len(&self) -> usize {
        self.by_entity.len()
    }

    /// Whether none has.
    pub fn is_empty(&self) -> bool {
        self.by_entity.is_empty()
    }

    /// Each entity with each of its classes, in the order of their texts.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.by_entity.iter().flat_map(|(entity, own)| own.iter().map(move |class| (&**entity, &**class)))
    }

    /// What a user should be told about the file that they were read from.
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }

    /// Fails if the graph has none of the entities, or if a name is that of several.
    pub(super) fn find(&self, graph: &Graph, labels: &Labels) -> Result<Found<'_>> {
        // `Labels::find_entity` searches the graph for near misses, which is too slow for a file of absent entities.
        let mut named: Option<HashSet<&str>> = None;
        let names = || graph.entities().iter().filter_map(|(_, id)| labels.entity_name(id)).collect();
        let (mut present, mut absent) = (BTreeMap::new(), Vec::new());
        for (text, own) in &self.by_entity {
            let own = own.iter().map(String::as_str);
            let is_id = labels.keys_for(text).any(|key| graph.entities().get(&key).is_some());
            if is_id || named.get_or_insert_with(names).contains(&**text) {
                let entity = labels.find_entity(graph, text)?;
                present.entry(graph.entities().text(entity)).or_insert((entity, BTreeSet::new())).1.extend(own);
            } else if self.doubtful.as_ref() != Some(text) {
                absent.push((&**text, own.collect()));
            }
        }
        if present.is_empty() {
            let example = self.by_entity.keys().next().map(|text| format!(", such as '{}'", printable(text)));
            return Err(Error::Unsuitable(
                format!(
                    "the graph has none of the labelled entities{}: give each entity's id or name, and then its class",
                    example.unwrap_or_default()
                )
                .into(),
            ));
        }
        Ok(Found { present: present.into_values().collect(), absent })
    }
}
