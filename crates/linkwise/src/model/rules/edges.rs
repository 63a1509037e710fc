//! The visible edges of each entity, gathered by kind.

use std::ops::Range;

use linkwise_graph::{Edge, EntityId, Graph, Id, Kind, Side, Triple};

use crate::model::RelationRows;

/// The edges of one kind that leave one entity.
pub(super) struct Bundle {
    pub kind: Kind,
    /// The kind's position in the model's attention.
    pub row: u32,
    targets: Range<usize>,
}

/// Hiding appends new bundles for the entities that it touches, so it costs nothing for the others.
pub(super) struct Edges {
    graph: Graph,
    pub rows: RelationRows,
    spans: Vec<Range<usize>>,
    bundles: Vec<Bundle>,
    targets: Vec<EntityId>,
    /// The numbers of bundles and targets with nothing hidden.
    whole: (usize, usize),
    replaced: Vec<(EntityId, Range<usize>)>,
}

impl Edges {
    pub fn new(graph: &Graph, rows: RelationRows) -> Self {
        let (spans, bundles, targets, whole, replaced) = Default::default();
        let mut edges = Self { graph: graph.clone(), rows, spans, bundles, targets, whole, replaced };
        edges.spans = graph.entities().iter().map(|(entity, _)| edges.append(graph.edges(entity))).collect();
        edges.whole = (edges.bundles.len(), edges.targets.len());
        edges
    }

    fn append(&mut self, edges: &[Edge]) -> Range<usize> {
        let first = self.bundles.len();
        for run in edges.chunk_by(|a, b| a.kind == b.kind) {
            let (kind, start) = (run[0].kind, self.targets.len());
            self.targets.extend(run.iter().map(|edge| edge.target));
            self.bundles.push(Bundle { kind, row: self.rows.directed(kind), targets: start..self.targets.len() });
        }
        first..self.bundles.len()
    }

    /// Hides exactly these triples, and shows again whatever was hidden before.
    pub fn hide(&mut self, triples: &[Triple]) {
        self.replaced.drain(..).for_each(|(entity, span)| self.spans[entity.index()] = span);
        self.bundles.truncate(self.whole.0);
        self.targets.truncate(self.whole.1);
        let walks = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
        let mut hidden: Vec<_> = walks.map(|(walk, target)| (walk.source, Edge { kind: walk.kind, target })).collect();
        hidden.sort_unstable();
        for run in hidden.chunk_by(|a, b| a.0 == b.0) {
            let (entity, all) = (run[0].0, self.graph.edges(run[0].0).iter().copied());
            let visible: Vec<Edge> = all.filter(|&edge| run.binary_search(&(entity, edge)).is_err()).collect();
            let span = self.append(&visible);
            self.replaced.push((entity, std::mem::replace(&mut self.spans[entity.index()], span)));
        }
    }

    pub fn entities(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn leaving(&self, entity: EntityId) -> impl Iterator<Item = (&Bundle, &[EntityId])> {
        let bundles = self.bundles[self.spans[entity.index()].clone()].iter();
        bundles.map(|bundle| (bundle, &self.targets[bundle.targets.clone()]))
    }
}
