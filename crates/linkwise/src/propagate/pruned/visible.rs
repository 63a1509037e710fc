//! A graph less some of its triples, read in place.

use hashbrown::HashMap;
use linkwise_graph::{Edge, EntityId, Graph, Id, Kind, Side, Triple};

/// Nearly all degrees are below this, so they are counted first and each logarithm is taken once.
const COMMON_DEGREES: usize = 1024;
/// Most fans end within this many edges, where walking finds the end sooner than halving.
const SHORT_FAN: usize = 8;

pub(crate) struct Visible {
    graph: Graph,
    hidden: HashMap<EntityId, Vec<Edge>>,
    whole_log_sum: f64,
    mean_log_count: f32,
}

/// The edges of one kind that leave one entity.
#[derive(Clone, Copy)]
pub(super) struct Fan<'a> {
    all: &'a [Edge],
    hidden: &'a [Edge],
}

fn log_count(degree: usize) -> f64 {
    (degree as f64).ln_1p()
}

impl Visible {
    pub fn new(graph: &Graph) -> Self {
        let (mut counts, mut whole_log_sum) = (vec![0u32; COMMON_DEGREES], 0.0);
        for degree in (0..graph.entities().len()).map(|entity| graph.edges(EntityId::from_index(entity)).len()) {
            counts.get_mut(degree).map_or_else(|| whole_log_sum += log_count(degree), |count| *count += 1);
        }
        whole_log_sum += (0..).zip(counts).map(|(degree, count)| f64::from(count) * log_count(degree)).sum::<f64>();
        let mut visible = Self { graph: graph.clone(), hidden: HashMap::new(), whole_log_sum, mean_log_count: 0.0 };
        visible.hide(&[]);
        visible
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Hides exactly these triples, and shows again whatever was hidden before.
    pub fn hide(&mut self, triples: &[Triple]) {
        let stated = triples.iter().filter(|triple| self.graph.contains(**triple));
        let mut walks: Vec<_> = stated.flat_map(|triple| Side::BOTH.map(|side| triple.query(side))).collect();
        walks.sort_unstable();
        walks.dedup();
        self.hidden.clear();
        let mut log_sum = self.whole_log_sum;
        for row in walks.chunk_by(|a, b| a.0.source == b.0.source) {
            let (entity, edges) = (row[0].0.source, row.iter().map(|&(walk, target)| Edge { kind: walk.kind, target }));
            let whole = self.graph.edges(entity).len();
            log_sum += log_count(whole - row.len()) - log_count(whole);
            self.hidden.insert(entity, edges.collect());
        }
        self.mean_log_count = (log_sum / self.graph.entities().len() as f64) as f32;
    }

    pub(super) fn mean_log_count(&self) -> f32 {
        self.mean_log_count
    }

    fn hidden(&self, entity: EntityId) -> &[Edge] {
        self.hidden.get(&entity).map_or(&[], Vec::as_slice)
    }

    pub(super) fn degree(&self, entity: EntityId) -> u32 {
        (self.graph.edges(entity).len() - self.hidden(entity).len()) as u32
    }

    /// Calls `visit` with an entity's edges of each kind. Finding them takes time for each kind, not for each edge.
    #[inline]
    pub(super) fn for_each_fan<'a>(&'a self, entity: EntityId, mut visit: impl FnMut(Fan<'a>)) {
        let (mut all, mut hidden) = (self.graph.edges(entity), self.hidden(entity));
        while let Some(&Edge { kind, .. }) = all.first() {
            visit(Fan { all: take_kind(&mut all, kind), hidden: take_kind(&mut hidden, kind) });
        }
    }
}

/// Takes the edges of this kind off the front.
#[inline]
fn take_kind<'a>(edges: &mut &'a [Edge], kind: Kind) -> &'a [Edge] {
    let short = edges.iter().take(SHORT_FAN).take_while(|edge| edge.kind == kind).count();
    let len = if short < SHORT_FAN { short } else { edges.partition_point(|edge| edge.kind == kind) };
    edges.split_off(..len).expect("the fan lies within the row")
}

impl Fan<'_> {
    pub fn len(&self) -> usize {
        self.all.len() - self.hidden.len()
    }

    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Edge)) {
        for &edge in self.all {
            if self.hidden.is_empty() || self.hidden.binary_search(&edge).is_err() {
                visit(edge);
            }
        }
    }
}
