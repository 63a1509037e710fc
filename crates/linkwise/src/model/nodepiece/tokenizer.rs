//! Spelling a graph's entities. The result depends on the graph and the seed, and not on the order of the graph's file.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph, Kind, RelationId, Side};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::tokens::{ANCHOR_BITS, EMPTY, MOST_SLOTS, Tokens};
use super::{Spelling, anchors, nearest};
use crate::error::check_range;
use crate::model::entities::linked_entities;
use crate::model::used_relations;
use crate::random::{Purpose, stream};
use crate::{Error, Result, Settings};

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

pub(super) fn kinds_of(graph: &Graph, entity: EntityId) -> impl Iterator<Item = Kind> {
    graph.edges(entity).chunk_by(|a, b| a.kind == b.kind).map(|run| run[0].kind)
}

/// Fills the slots with the kinds in rising order, or with a sample of them if they are too many.
pub(super) fn sample_into<R: Rng>(slots: &mut [u32], kinds: &mut [u32], random: impl FnOnce() -> R) {
    kinds.sort_unstable();
    if kinds.len() > slots.len() {
        slots.copy_from_slice(kinds.partial_shuffle(&mut random(), slots.len()).0);
        slots.sort_unstable();
    } else {
        slots[..kinds.len()].copy_from_slice(kinds);
    }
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
        Err(Error::Settings(message!(
            setting("anchor_shares").briefly(),
            " must be three proportions, for degree, PageRank and chance, such as 40,40,20"
        )))
    }

    /// Spells every entity that has an edge.
    pub fn tokenize(&self, graph: &Graph, seed: u64) -> Result<Spelling> {
        self.check()?;
        crate::memory::check("tokenising", self.footprint(graph))?;
        let (linked, relations) = (linked_entities(graph), used_relations(graph));
        let anchors = anchors::choose(graph, &linked, self.anchors, &self.anchor_shares, seed);
        let nearest = nearest::find(graph, &linked, &anchors, self.anchors_per_node);
        let (kinds, slots) =
            (self.sample_kinds(graph, &linked, &relations, seed), [self.anchors_per_node, self.relations_per_node]);
        let tokens = Tokens::new(anchors, slots, &nearest, &kinds).expect("they are made to fit");
        Ok(Spelling::new(graph, linked, relations, tokens))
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
            sample_into(slots, kinds, || stream(seed, Purpose::Context, [position as u64, 0]));
        });
        tokens
    }
}
