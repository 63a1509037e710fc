//! A graph less some of its triples, read in place.

use hashbrown::HashMap;
use linkwise_graph::{Edge, EntityId, Graph, Id, Side, Triple};

/// Nearly all degrees are below this, so they are counted first and each logarithm is taken once.
const COMMON_DEGREES: usize = 1024;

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

    /// An entity's edges by kind. Finding them takes time for each kind, not for each edge.
    pub(super) fn fans(&self, entity: EntityId) -> impl Iterator<Item = Fan<'_>> {
        let (mut all, mut hidden) = (self.graph.edges(entity), self.hidden(entity));
        std::iter::from_fn(move || {
            let kind = all.first()?.kind;
            let [all, hidden] = [&mut all, &mut hidden].map(|rest| {
                let (fan, later) = rest.split_at(rest.partition_point(|edge| edge.kind == kind));
                *rest = later;
                fan
            });
            Some(Fan { all, hidden })
        })
    }
}

impl Fan<'_> {
    pub fn len(&self) -> usize {
        self.all.len() - self.hidden.len()
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.all.iter().copied().filter(|edge| self.hidden.binary_search(edge).is_err())
    }
}
