//! A graph less some of its triples, as rows of edges.

use hashbrown::HashMap;
use linkwise_graph::{Edge, EntityId, Graph, Kind, Side, Triple};

/// Two entities with more edges between them than this carry no rule of two steps. Each pair of edges would be a rule,
/// and on a graph such as drugs joined by their side effects there would be millions for each query.
const MOST_PARALLEL_EDGES: usize = 16;

#[derive(Clone)]
pub(super) struct View {
    graph: Graph,
    /// What is left of each row that has lost an edge.
    patched: HashMap<EntityId, Vec<Edge>>,
}

/// A row's edges of each kind.
pub(super) fn fans(mut row: &[Edge]) -> impl Iterator<Item = &[Edge]> {
    /// Most fans end within this many edges, where walking finds the end sooner than halving.
    const SHORT: usize = 8;
    std::iter::from_fn(move || {
        let kind = row.first()?.kind;
        let short = row.iter().take(SHORT).take_while(|edge| edge.kind == kind).count();
        row.split_off(..if short < SHORT { short } else { row.partition_point(|edge| edge.kind == kind) })
    })
}

pub(super) fn leads_to(fan: &[Edge], entity: EntityId) -> bool {
    fan.binary_search_by_key(&entity, |edge| edge.target).is_ok()
}

/// How many entities both fans lead to.
pub(super) fn overlap(one: &[Edge], other: &[Edge]) -> usize {
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    short.iter().filter(|edge| leads_to(long, edge.target)).count()
}

impl View {
    pub fn new(graph: &Graph, hidden: &[Triple]) -> Self {
        let mut lost: Vec<_> = hidden.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side))).collect();
        lost.sort_unstable();
        let patched = lost.chunk_by(|a, b| a.0.source == b.0.source).map(|walks| {
            let source = walks[0].0.source;
            let is_lost = |edge: &Edge| {
                walks.binary_search_by_key(&(edge.kind, edge.target), |(walk, to)| (walk.kind, *to)).is_ok()
            };
            (source, graph.edges(source).iter().filter(|edge| !is_lost(edge)).copied().collect())
        });
        Self { patched: patched.collect(), graph: graph.clone() }
    }

    /// The whole graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn edges(&self, entity: EntityId) -> &[Edge] {
        self.patched.get(&entity).map_or_else(|| self.graph.edges(entity), Vec::as_slice)
    }

    /// The edges of one kind that leave an entity.
    pub fn fan(&self, entity: EntityId, kind: Kind) -> &[Edge] {
        let edges = self.edges(entity);
        let edges = &edges[edges.partition_point(|edge| edge.kind < kind)..];
        &edges[..edges.partition_point(|edge| edge.kind == kind)]
    }

    /// The edges with which a rule of two steps can start from this entity.
    pub fn first_steps(&self, source: EntityId) -> Vec<Edge> {
        let mut edges: Vec<Edge> = self.edges(source).iter().filter(|edge| edge.target != source).copied().collect();
        edges.sort_by_key(|edge| edge.target);
        let parallel = edges.chunk_by(|a, b| a.target == b.target);
        parallel.filter(|edges| edges.len() <= MOST_PARALLEL_EDGES).flatten().copied().collect()
    }
}
