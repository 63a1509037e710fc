//! The names, the types or the descriptions of one graph's entities, in arrays that can be mapped and searched from both ends.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::sections::{Reader, Writer};
use super::texts;
use crate::column::Column;
use crate::{EntityId, Graph, Id, Labels, Result, Vocabulary};

/// A name or a type, by its position among the distinct ones.
#[derive(Clone, Copy, Debug, Default)]
struct Tag(u32);

impl Id for Tag {
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Tags {
    entities: Arc<Vocabulary<EntityId>>,
    texts: Vocabulary<Tag>,
    /// Each entity's tags, one entity after another.
    tags: Column<u32>,
    starts: Column<u64>,
    /// Each tag with an entity that has it, sorted. Only names have these.
    pairs: Column<[u32; 2]>,
}

impl Tags {
    /// `of` gives the tags of each of the graph's entities.
    pub fn new<'a, Own: IntoIterator<Item = &'a str>>(graph: &Graph, of: impl Fn(EntityId) -> Own) -> Self {
        let (mut texts, mut tags, mut starts) = (Vocabulary::<Tag>::default(), Vec::new(), vec![0]);
        for entity in (0..graph.entities().len()).map(EntityId::from_index) {
            tags.extend(of(entity).into_iter().map(|text| texts.insert(text).0));
            starts.push(tags.len() as u64);
        }
        Self { entities: graph.entities.clone(), texts, tags: tags.into(), starts: starts.into(), pairs: vec![].into() }
    }

    /// Makes [`ids`](Self::ids) work.
    fn searchable(self) -> Self {
        let own = |entity: usize| self.at(entity).iter().map(move |&tag| [tag, entity as u32]);
        let mut pairs: Vec<_> = (0..self.entities.len()).flat_map(own).collect();
        pairs.par_sort_unstable();
        Self { pairs: pairs.into(), ..self }
    }

    fn at(&self, entity: usize) -> &[u32] {
        &self.tags[self.starts[entity] as usize..self.starts[entity + 1] as usize]
    }

    /// The tags of the entity with this id.
    pub fn of<'a>(&'a self, id: &str) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        let tags = self.entities.get(id).map_or(&[][..], |entity| self.at(entity.index()));
        tags.iter().map(|&tag| self.texts.text(Tag(tag)))
    }

    /// The ids of the entities with this tag.
    pub fn ids<'a>(&'a self, text: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let pairs = self.texts.get(text).map_or(&[][..], |Tag(tag)| {
            &self.pairs
                [self.pairs.partition_point(|pair| pair[0] < tag)..self.pairs.partition_point(|pair| pair[0] <= tag)]
        });
        pairs.iter().map(|pair| self.entities.text(EntityId(pair[1])))
    }

    /// Where no entity has a tag, there is only an empty section.
    fn write(out: &mut Writer, tags: Option<Self>) -> io::Result<()> {
        let Some(tags) = tags.filter(|tags| !tags.tags.is_empty()) else { return out.column::<u32>(&[]) };
        out.column(&tags.tags)?;
        out.column(&tags.starts)?;
        out.column(&tags.pairs)?;
        texts::write(out, &tags.texts)
    }

    pub(super) fn read(file: &mut Reader, graph: &Graph) -> Result<Option<Self>> {
        let (tags, entities) = (file.column::<u32>()?, graph.entities.clone());
        let Some(&highest) = tags.iter().max() else { return Ok(None) };
        let (starts, pairs, texts) = (file.starts(tags.len())?, file.column::<[u32; 2]>()?, texts::read(file)?);
        let fits = starts.len() == entities.len() + 1
            && (highest as usize) < texts.len()
            && pairs.is_sorted()
            && pairs.iter().all(|pair| (pair[1] as usize) < entities.len());
        file.require(fits, "the names or types do not fit the entities")?;
        Ok(Some(Self { entities, texts, tags, starts, pairs }))
    }
}

/// The names of a graph's entities, and then their types.
pub(super) fn write_labels(out: &mut Writer, graph: &Graph, labels: &Labels) -> io::Result<()> {
    let id = |entity| graph.entities().text(entity);
    Tags::write(
        out,
        labels.has_names().then(|| Tags::new(graph, |entity| labels.entity_name(id(entity))).searchable()),
    )?;
    Tags::write(out, labels.has_types().then(|| Tags::new(graph, |entity| labels.entity_types(id(entity)))))
}

pub(super) fn write_descriptions(out: &mut Writer, graph: &Graph, labels: &Labels) -> io::Result<()> {
    Tags::write(out, Some(Tags::new(graph, |entity| labels.entity_description(graph.entities().text(entity)))))
}
