//! An immutable set of facts, indexed from both ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::slice::ParallelSliceMut;

use crate::column::Column;
use crate::{EntityId, Id, Kind, Location, Query, RelationId, Side, Triple, Vocabulary, WeightedRow};

/// Below this many triples or edges, sorting is not worth handing to other threads.
const PARALLEL_ITEMS: usize = 1 << 17;

/// One way along a fact, seen from the entity that it leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Edge {
    /// The fact's relation and the direction in which it is walked.
    pub kind: Kind,
    /// The entity that the edge leads to.
    pub target: EntityId,
}

impl Edge {
    /// The order of edges, as one number that compares without branches.
    #[inline]
    pub(crate) fn key(&self) -> u64 {
        (self.kind.index() as u64) << 32 | u64::from(self.target.0)
    }
}

/// Distinct triples over two vocabularies. Each triple gives an edge from its head and an inverse edge from its tail.
/// A clone shares everything.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(crate) entities: Arc<Vocabulary<EntityId>>,
    pub(crate) relations: Arc<Vocabulary<RelationId>>,
    pub(crate) triples: Column<Triple>,
    pub(crate) relation_sizes: Column<u64>,
    pub(crate) weights: Option<Column<f64>>,
    /// The file that the weights came from, and its rows.
    pub(crate) weighted: Arc<(PathBuf, Vec<WeightedRow>)>,
    pub(crate) starts: Column<u64>,
    pub(crate) edges: Column<Edge>,
}

impl Graph {
    /// Indexes the triples, dropping repeats. An entity that is in no triple is an isolated node.
    pub fn new(
        entities: Arc<Vocabulary<EntityId>>,
        relations: Arc<Vocabulary<RelationId>>,
        mut triples: Vec<Triple>,
    ) -> Self {
        if triples.len() < PARALLEL_ITEMS {
            triples.sort_unstable_by_key(Triple::key)
        } else {
            triples.par_sort_unstable_by_key(Triple::key)
        }
        triples.dedup();
        let (mut starts, mut relation_sizes) = (vec![0; entities.len() + 1], vec![0; relations.len()]);
        for triple in &triples {
            relation_sizes[triple.relation.index()] += 1;
            starts[triple.head.index() + 1] += 1;
            starts[triple.tail.index() + 1] += 1;
        }
        (0..entities.len()).for_each(|entity| starts[entity + 1] += starts[entity]);
        let mut next = starts.clone();
        let mut edges = vec![Edge::default(); 2 * triples.len()];
        let mut slots = Vec::new();
        // Finding many slots before filling any lets the cache misses of each step overlap.
        for (side, triples) in triples.chunks(1024).flat_map(|triples| Side::BOTH.map(|side| (side, triples))) {
            let directed = triples.iter().map(|triple| triple.query(side));
            slots.extend(directed.clone().map(|(query, _)| {
                next[query.source.index()] += 1;
                next[query.source.index()] - 1
            }));
            directed
                .zip(slots.drain(..))
                .for_each(|((query, target), slot)| edges[slot] = Edge { kind: query.kind, target });
        }
        sort_rows(&starts, &mut edges);
        let starts = starts.into_iter().map(|start| start as u64).collect();
        let (triples, relation_sizes, edges) = (triples.into(), relation_sizes.into(), edges.into());
        Self { entities, relations, triples, relation_sizes, weights: None, weighted: Arc::default(), starts, edges }
    }

    /// The same facts over vocabularies that begin with this graph's.
    pub(crate) fn widened(self, entities: Arc<Vocabulary<EntityId>>, relations: Arc<Vocabulary<RelationId>>) -> Self {
        let padded = |old: &[u64], with, len| old.iter().copied().chain(std::iter::repeat(with)).take(len).collect();
        let starts = padded(&self.starts, self.edges.len() as u64, entities.len() + 1);
        Self { relation_sizes: padded(&self.relation_sizes, 0, relations.len()), starts, entities, relations, ..self }
    }

    /// The bytes that building a graph of this size takes, beside its ids.
    pub fn footprint(entities: usize, triples: usize) -> f64 {
        16.0 * entities as f64 + (size_of::<Triple>() + 2 * size_of::<Edge>()) as f64 * triples as f64
    }

    /// A graph from (head, relation, tail) texts.
    pub fn from_named<T: AsRef<str>>(rows: impl IntoIterator<Item = (T, T, T)>) -> Self {
        let (mut entities, mut relations) = (Vocabulary::default(), Vocabulary::default());
        let triples = rows
            .into_iter()
            .map(|(head, relation, tail)| Triple {
                head: entities.insert(head.as_ref()),
                relation: relations.insert(relation.as_ref()),
                tail: entities.insert(tail.as_ref()),
            })
            .collect();
        Self::new(Arc::new(entities), Arc::new(relations), triples)
    }

    /// Another graph over the same vocabularies. Triples keep their weights, and new ones weigh 1.
    pub fn with_triples(&self, triples: Vec<Triple>) -> Self {
        let mut graph = Self::new(self.entities.clone(), self.relations.clone(), triples);
        if self.weights.is_some() {
            graph.weights = Some(graph.triples.iter().map(|&triple| self.weight(triple).unwrap_or(1.0)).collect());
            let kept = self.weighted_rows().iter().filter(|row| graph.contains(row.triple)).copied().collect();
            graph.weighted = Arc::new((self.weighted.0.clone(), kept));
        }
        graph
    }

    /// This graph with weights. A triple takes the first weight given for it, or 1; triples not in the graph are ignored.
    pub fn with_weights(mut self, weights: impl IntoIterator<Item = (Triple, f64)>) -> Self {
        let mut given = vec![None; self.triples.len()];
        for (triple, weight) in weights {
            if let Ok(index) = self.triples.binary_search(&triple) {
                given[index].get_or_insert(weight);
            }
        }
        self.weights = Some(given.into_iter().map(|weight| weight.unwrap_or(1.0)).collect());
        self.weighted = Arc::default();
        self
    }

    /// This graph with the weights in the rows of a file, which it keeps.
    pub(crate) fn with_rows(self, path: &Path, rows: Vec<WeightedRow>) -> Self {
        let graph = self.with_weights(rows.iter().map(|row| (row.triple, row.weight)));
        Self { weighted: Arc::new((path.to_owned(), rows)), ..graph }
    }

    /// Every row of its file, repeats included, if it was read from one that has a weight column.
    pub fn weighted_rows(&self) -> &[WeightedRow] {
        &self.weighted.1
    }

    /// The file and line of one of the [weighted rows](Self::weighted_rows).
    pub fn weight_location(&self, row: &WeightedRow) -> Location {
        Location::line(&self.weighted.0, row.line)
    }

    /// The weight of each of the [triples](Self::triples), if the graph has weights.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The weight of a triple, if the graph has weights and states it.
    pub fn weight(&self, triple: Triple) -> Option<f64> {
        Some(self.weights.as_ref()?[self.triples.binary_search(&triple).ok()?])
    }

    /// The entities, isolated ones included.
    pub fn entities(&self) -> &Vocabulary<EntityId> {
        &self.entities
    }

    /// The same, as every graph over them holds them.
    pub fn shared_entities(&self) -> &Arc<Vocabulary<EntityId>> {
        &self.entities
    }

    /// The relations. Some may occur only in other splits of the same data.
    pub fn relations(&self) -> &Vocabulary<RelationId> {
        &self.relations
    }

    /// The distinct triples, sorted.
    pub fn triples(&self) -> &[Triple] {
        &self.triples
    }

    /// How many of the triples have this relation.
    pub fn relation_size(&self, relation: RelationId) -> usize {
        self.relation_sizes[relation.index()] as usize
    }

    /// The edges that leave an entity, inverse ones included, sorted by kind and then by target.
    #[inline]
    pub fn edges(&self, entity: EntityId) -> &[Edge] {
        let starts = &*self.starts;
        &self.edges[starts[entity.index()] as usize..starts[entity.index() + 1] as usize]
    }

    /// The answers that the graph states for a query, in order of id.
    pub fn answers(&self, query: Query) -> impl ExactSizeIterator<Item = EntityId> + '_ {
        self.edges_of_kind(query).iter().map(|edge| edge.target)
    }

    /// The edges that lead to those answers.
    pub fn edges_of_kind(&self, query: Query) -> &[Edge] {
        let edges = self.edges(query.source);
        let edges = &edges[edges.partition_point(|edge| edge.kind < query.kind)..];
        &edges[..edges.partition_point(|edge| edge.kind == query.kind)]
    }

    /// Whether the graph states a fact.
    pub fn contains(&self, triple: Triple) -> bool {
        let (query, target) = triple.query(Side::Tail);
        self.edges(query.source).binary_search(&Edge { kind: query.kind, target }).is_ok()
    }

    /// The kinds of the edges that lead from one entity straight to another.
    pub fn kinds_between(&self, from: EntityId, to: EntityId) -> impl Iterator<Item = Kind> + '_ {
        // Hubs have long rows, so the shorter row is the one that is searched.
        let reversed = self.edges(to).len() < self.edges(from).len();
        let (near, far) = if reversed { (to, from) } else { (from, to) };
        let direct = self.edges(near).iter().filter(move |edge| edge.target == far);
        direct.map(move |edge| if reversed { edge.kind.inverse() } else { edge.kind })
    }
}

/// Sorts each row of `edges`, which begins at `starts[0]`.
fn sort_rows(starts: &[usize], edges: &mut [Edge]) {
    if edges.len() < PARALLEL_ITEMS || starts.len() <= 2 {
        starts.windows(2).for_each(|row| edges[row[0] - starts[0]..row[1] - starts[0]].sort_unstable_by_key(Edge::key));
    } else {
        let middle = starts.len() / 2;
        let (left, right) = edges.split_at_mut(starts[middle] - starts[0]);
        rayon::join(|| sort_rows(&starts[..=middle], left), || sort_rows(&starts[middle..], right));
    }
}
