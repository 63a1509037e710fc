//! Spelling a graph's entities. The result depends on the graph and the seed, and not on the order of the graph's file.

use linkwise_graph::{EntityId, Graph, Id, Kind, RelationId, Side};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::tokens::{ANCHOR_BITS, EMPTY, Tokens, split_token};
use super::{anchors, nearest};
use crate::error::check_range;
use crate::model::entities::{Entities, linked_entities};
use crate::model::used_relations;
use crate::random::{Purpose, stream};
use crate::{Error, Result, Settings};

const MOST_SLOTS: usize = 256;

/// How entities are spelled.
///
/// ```
/// use linkwise::model::nodepiece::Tokenizer;
/// use linkwise::{Graph, Settings};
///
/// let graph = Graph::from_named([("Oslo", "in", "Norway"), ("Bergen", "in", "Norway")]);
/// let settings = Settings { anchors: Some(1), anchor_shares: Some(vec![1.0, 0.0, 0.0]), ..Settings::default() };
/// let spelling = Tokenizer::suited(&graph, &settings).tokenize(&graph, 0)?;
/// let [oslo, norway] = ["Oslo", "Norway"].map(|name| graph.entities().get(name).unwrap());
/// assert_eq!(spelling.nearest(oslo), [(norway, 1)]);
/// # Ok::<(), linkwise::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Tokenizer {
    /// How many entities become anchors, if the graph has that many.
    pub anchors: usize,
    /// The nearest anchors that spell an entity.
    pub anchors_per_node: usize,
    /// The most kinds of edge that spell an entity.
    pub relations_per_node: usize,
    /// The proportions of the anchors that are chosen by degree, by PageRank and at random.
    pub anchor_shares: Vec<f64>,
}

fn kinds_of(graph: &Graph, entity: EntityId) -> impl Iterator<Item = Kind> {
    graph.edges(entity).chunk_by(|a, b| a.kind == b.kind).map(|run| run[0].kind)
}

impl Tokenizer {
    /// What was `chosen`, and otherwise ten anchors for each root of the number of entities, up to half of them, and
    /// room for all the kinds of edge of nine entities in ten.
    pub fn suited(graph: &Graph, chosen: &Settings) -> Self {
        let counts = graph.entities().iter().map(|(entity, _)| kinds_of(graph, entity).count());
        let mut counts: Vec<usize> = counts.filter(|&count| count > 0).collect();
        counts.sort_unstable();
        let usual = if chosen.anchors_per_node == Some(0) { 0 } else { (100 * counts.len()).isqrt() };
        let anchors = chosen.anchors.unwrap_or(usual.min(counts.len().div_ceil(2)));
        let kinds = counts.get(counts.len() * 9 / 10).map_or(1, |&count| count.min(15));
        Self {
            anchors,
            anchors_per_node: chosen.anchors_per_node.unwrap_or(anchors.min(20)),
            relations_per_node: chosen.relations_per_node.unwrap_or(kinds),
            anchor_shares: chosen.anchor_shares.clone().unwrap_or(vec![40.0, 40.0, 20.0]),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        check_range("anchors", self.anchors, 0..=(1 << ANCHOR_BITS) - 2)?;
        let per_node = usize::from(self.anchors > 0)..=self.anchors.min(MOST_SLOTS);
        check_range("anchors-per-node", self.anchors_per_node, per_node)?;
        check_range("relations-per-node", self.relations_per_node, usize::from(self.anchors == 0)..=MOST_SLOTS)?;
        let (shares, total) = (&self.anchor_shares, self.anchor_shares.iter().sum::<f64>());
        if shares.len() == 3 && shares.iter().all(|&share| share >= 0.0) && total > 0.0 && total.is_finite() {
            return Ok(());
        }
        Err(Error::Settings(
            "anchor-shares must be three proportions, for degree, PageRank and chance, such as 40,40,20".into(),
        ))
    }

    /// Spells every entity that has an edge.
    pub fn tokenize(&self, graph: &Graph, seed: u64) -> Result<Spelling> {
        self.check()?;
        let (linked, relations) = (linked_entities(graph), used_relations(graph));
        let anchors = anchors::choose(graph, &linked, self.anchors, &self.anchor_shares, seed);
        let tokens = Tokens {
            nearest: nearest::find(graph, &linked, &anchors, self.anchors_per_node),
            kinds: self.sample_kinds(graph, &linked, &relations, seed),
            slots: [self.anchors_per_node, self.relations_per_node],
            anchors,
        };
        let mut rows = vec![None; graph.entities().len()];
        linked.iter().zip(0..).for_each(|(entity, row)| rows[entity.index()] = Some(row));
        Ok(Spelling { graph: graph.clone(), linked, rows, relations, tokens })
    }

    fn sample_kinds(&self, graph: &Graph, linked: &[EntityId], relations: &[RelationId], seed: u64) -> Vec<u32> {
        let mut rows = vec![0; 2 * graph.relations().len()];
        let directed = Side::BOTH.iter().flat_map(|&side| relations.iter().map(move |&id| Kind::new(id, side)));
        directed.zip(0..).for_each(|(kind, row)| rows[kind.index()] = row);
        let mut tokens = vec![EMPTY; linked.len() * self.relations_per_node];
        let entities = tokens.par_chunks_mut(self.relations_per_node.max(1)).zip(linked).enumerate();
        entities.for_each_init(Vec::new, |kinds, (position, (slots, &entity))| {
            kinds.clear();
            kinds.extend(kinds_of(graph, entity).map(|kind| rows[kind.index()]));
            kinds.sort_unstable();
            if kinds.len() > slots.len() {
                let mut random = stream(seed, Purpose::Context, [position as u64, 0]);
                slots.copy_from_slice(kinds.partial_shuffle(&mut random, slots.len()).0);
                slots.sort_unstable();
            } else {
                slots[..kinds.len()].copy_from_slice(kinds);
            }
        });
        tokens
    }
}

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
    /// The anchors, in the order that breaks ties between equally near ones.
    pub fn anchors(&self) -> Vec<EntityId> {
        self.tokens.anchors.iter().map(|&anchor| self.linked[anchor as usize]).collect()
    }

    fn slots(&self, entity: EntityId, part: usize) -> impl Iterator<Item = u32> {
        let slots = self.rows[entity.index()].map_or(&[][..], |row| self.tokens.of(row as usize)[part]);
        slots.iter().copied().filter(|&token| token != EMPTY)
    }

    /// An entity's nearest anchors with their distances in hops, nearest first. A distance stops counting at 254.
    pub fn nearest(&self, entity: EntityId) -> Vec<(EntityId, u32)> {
        let named = |(anchor, hops)| Some((self.linked[*self.tokens.anchors.get(anchor as usize)? as usize], hops));
        self.slots(entity, 0).map(split_token).filter_map(named).collect()
    }

    /// The kinds of an entity's edges that spell it.
    pub fn kinds(&self, entity: EntityId) -> Vec<Kind> {
        let count = self.relations.len();
        let kind = |row: u32| Kind::new(self.relations[row as usize % count], Side::BOTH[row as usize / count]);
        self.slots(entity, 1).map(kind).collect()
    }

    /// Counts what the vocabulary misses.
    pub fn summary(&self) -> Summary {
        let (tokens, anchors) = (&self.tokens, self.tokens.anchors.len());
        let mut order: Vec<usize> = (0..self.linked.len()).collect();
        order.par_sort_unstable_by_key(|&row| tokens.of(row));
        let groups = order.chunk_by(|&a, &b| tokens.of(a) == tokens.of(b)).map(<[usize]>::len);
        let (mut distances, mut unreached) = (vec![0; tokens.longest_distance() as usize + 1], 0);
        for (anchor, hops) in tokens.nearest.iter().filter(|&&token| token != EMPTY).map(|&token| split_token(token)) {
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
