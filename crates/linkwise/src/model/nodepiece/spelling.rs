//! What a tokenizer makes of a graph, in the graph's own ids.

use linkwise_graph::{EntityId, Graph, Id, Kind, RelationId, Side};
use rayon::prelude::*;
use serde::Serialize;

use super::tokens::{EMPTY, Tokens, split_token};
use crate::model::Entities;

/// The tokens of a graph's entities. An entity without an edge has none.
pub struct Spelling {
    graph: Graph,
    linked: Vec<EntityId>,
    rows: Vec<Option<u32>>,
    relations: Vec<RelationId>,
    tokens: Tokens,
}

/// How well a vocabulary tells a graph's entities apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The entities that have an edge, and so tokens.
    pub entities: usize,
    /// The anchors.
    pub anchors: usize,
    /// The entities from which no anchor can be reached.
    pub unreached: usize,
    /// The entities that share all their tokens with another, and so get the same vector.
    pub ambiguous: usize,
    /// The most entities that share one spelling.
    pub largest_group: usize,
    /// For each distance from zero up, how many anchor tokens have it.
    pub distances: Vec<usize>,
}

impl Spelling {
    /// `linked` and `relations` are the entities and the relations that the tokens' numbers stand for.
    pub(super) fn new(graph: &Graph, linked: Vec<EntityId>, relations: Vec<RelationId>, tokens: Tokens) -> Self {
        let mut rows = vec![None; graph.entities().len()];
        linked.iter().zip(0..).for_each(|(entity, row)| rows[entity.index()] = Some(row));
        Self { graph: graph.clone(), linked, rows, relations, tokens }
    }

    /// The anchors, in the order that breaks ties between equally near ones.
    pub fn anchors(&self) -> Vec<EntityId> {
        self.tokens.anchors.iter().map(|&anchor| self.linked[anchor as usize]).collect()
    }

    fn row(&self, entity: EntityId) -> impl Iterator<Item = usize> {
        self.rows[entity.index()].into_iter().map(|row| row as usize)
    }

    /// An entity's nearest anchors with their distances in hops, nearest first. A distance stops counting at 254.
    pub fn nearest(&self, entity: EntityId) -> Vec<(EntityId, u32)> {
        let named = |(anchor, hops)| Some((self.linked[*self.tokens.anchors.get(anchor as usize)? as usize], hops));
        let tokens = self.row(entity).flat_map(|row| self.tokens.nearest(row)).filter(|&token| token != EMPTY);
        tokens.map(split_token).filter_map(named).collect()
    }

    /// The kinds of an entity's edges that spell it.
    pub fn kinds(&self, entity: EntityId) -> Vec<Kind> {
        let count = self.relations.len();
        let kind = |row: u32| Kind::new(self.relations[row as usize % count], Side::BOTH[row as usize / count]);
        self.row(entity).flat_map(|row| self.tokens.kinds(row)).filter(|&token| token != EMPTY).map(kind).collect()
    }

    /// Counts what the vocabulary misses.
    pub fn summary(&self) -> Summary {
        let (tokens, anchors) = (&self.tokens, self.tokens.anchors.len());
        // Rows are compared only where their hashes agree.
        let hashed = |row: usize| (crc32fast::hash(tokens.row(row)), row as u32);
        let mut order: Vec<_> = (0..tokens.len()).into_par_iter().map(hashed).collect();
        let row = |entry: &(u32, u32)| tokens.row(entry.1 as usize);
        order.par_sort_unstable();
        order.par_chunk_by_mut(|a, b| a.0 == b.0).for_each(|run| run.sort_unstable_by_key(row));
        let groups = order.chunk_by(|a, b| a.0 == b.0 && row(a) == row(b)).map(<[_]>::len);
        let (mut distances, mut unreached) = (vec![0; tokens.longest_distance() as usize + 1], 0);
        let nearest = (0..tokens.len()).flat_map(|row| tokens.nearest(row));
        for (anchor, hops) in nearest.filter(|&token| token != EMPTY).map(split_token) {
            *(if anchor as usize == anchors { &mut unreached } else { &mut distances[hops as usize] }) += 1;
        }
        Summary {
            entities: order.len(),
            anchors,
            unreached: if anchors == 0 { order.len() } else { unreached },
            ambiguous: groups.clone().filter(|&size| size > 1).sum(),
            largest_group: groups.max().unwrap_or(0),
            distances,
        }
    }

    pub(super) fn into_entities(self) -> Entities {
        Entities::new(&self.graph, &self.linked, Some(self.tokens))
    }
}
