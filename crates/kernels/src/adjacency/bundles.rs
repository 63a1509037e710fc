//! Parallel edges, gathered into bundles that a layer reads as one entry each.

use std::ops::Range;

use super::{Adjacency, InEdge, Span};

/// A bundle's statistics take about as long to read as this many single edges.
const BUNDLE_COST: usize = 10;
/// The fewest edges in a bundle. With fewer, it would not repay computing those statistics in a step of a few queries.
pub const SMALLEST_BUNDLE: usize = 16;

/// The kinds of edge in each bundle. Bundles are numbered node by node.
#[derive(Debug, Default)]
pub(super) struct Bundles {
    /// Each node's first bundle, and then their number. Empty if there is none.
    firsts: Vec<usize>,
    spans: Vec<Range<usize>>,
    kinds: Vec<u32>,
    whole_kinds: usize,
    replaced: Vec<(usize, Range<usize>)>,
}

impl Bundles {
    pub fn show_all(&mut self) {
        self.replaced.drain(..).for_each(|(bundle, span)| self.spans[bundle] = span);
        self.kinds.truncate(self.whole_kinds);
    }

    /// Hides some kinds of a bundle that is whole, and returns how many are left.
    pub fn hide(&mut self, bundle: usize, is_hidden: impl Fn(u32) -> bool) -> usize {
        let whole = self.spans[bundle].clone();
        let start = self.kinds.len();
        for at in whole.clone() {
            if !is_hidden(self.kinds[at]) {
                self.kinds.push(self.kinds[at]);
            }
        }
        self.spans[bundle] = start..self.kinds.len();
        self.replaced.push((bundle, whole));
        self.kinds.len() - start
    }
}

/// Counts how many edges of a row each sender has.
pub struct ParallelEdges {
    by_sender: Vec<u32>,
}

/// What bundling makes of some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BundleCounts {
    /// The edges that stay single.
    pub singles: usize,
    /// The bundles.
    pub bundles: usize,
    /// The edges in them.
    pub bundled: usize,
}

impl BundleCounts {
    /// The time that reading the rows takes, in single edges.
    pub fn work(self) -> usize {
        self.singles + BUNDLE_COST * self.bundles
    }

    /// Whether bundles spare at least half of the work, which is worth their memory.
    pub fn pay(self) -> bool {
        self.bundles > 0 && 2 * self.work() <= self.singles + self.bundled
    }
}

impl std::iter::Sum for BundleCounts {
    fn sum<I: Iterator<Item = Self>>(rows: I) -> Self {
        rows.fold(Self::default(), |sum, row| Self {
            singles: sum.singles + row.singles,
            bundles: sum.bundles + row.bundles,
            bundled: sum.bundled + row.bundled,
        })
    }
}

impl ParallelEdges {
    /// For senders below this number.
    pub fn new(senders: usize) -> Self {
        Self { by_sender: vec![0; senders] }
    }

    /// What bundling makes of a row, given each edge's sender.
    pub fn count(&mut self, senders: impl ExactSizeIterator<Item = u32> + Clone) -> BundleCounts {
        let mut counts = BundleCounts { singles: senders.len(), ..BundleCounts::default() };
        self.for_each_bundle(senders, |_, size| {
            counts.singles -= size;
            counts.bundles += 1;
            counts.bundled += size;
        });
        counts
    }

    /// Calls `visit` with the sender and the size of each of a row's bundles.
    fn for_each_bundle(
        &mut self,
        senders: impl ExactSizeIterator<Item = u32> + Clone,
        mut visit: impl FnMut(u32, usize),
    ) {
        if senders.len() < SMALLEST_BUNDLE {
            return;
        }
        senders.clone().for_each(|sender| self.by_sender[sender as usize] += 1);
        for sender in senders {
            let size = std::mem::take(&mut self.by_sender[sender as usize]) as usize;
            if size >= SMALLEST_BUNDLE {
                visit(sender, size);
            }
        }
    }
}

impl Adjacency {
    /// The same graph with its parallel edges in bundles, if that [pays](BundleCounts::pay). Nothing may be hidden.
    ///
    /// A bundle is an entry at the end of its row, whose kind is its number counted on from the last kind of edge.
    pub fn bundled(&self) -> Option<Self> {
        assert!(self.replaced.is_empty() && self.bundles() == 0);
        let nodes = 0..self.nodes() as u32;
        let senders = |node: u32| self.row(node).iter().map(|edge| edge.source);
        let mut parallel = ParallelEdges::new(self.sources);
        let counts: BundleCounts = nodes.clone().map(|node| parallel.count(senders(node))).sum();
        if !counts.pay() || u32::try_from(self.kinds + counts.bundles).is_err() {
            return None;
        }
        let mut bundles = Bundles { kinds: Vec::with_capacity(counts.bundled), ..Bundles::default() };
        let mut edges = Vec::with_capacity(counts.singles + counts.bundles);
        let mut spans = Vec::with_capacity(self.nodes());
        // For each sender that has a bundle in the row at hand, where its next kind goes.
        let mut places: Vec<Option<usize>> = vec![None; self.sources];
        for node in nodes {
            let start = edges.len();
            let mut entries = Vec::new();
            bundles.firsts.push(bundles.spans.len());
            parallel.for_each_bundle(senders(node), |source, size| {
                let kinds = bundles.kinds.len()..bundles.kinds.len() + size;
                entries.push(InEdge { kind: (self.kinds + bundles.spans.len()) as u32, source });
                places[source as usize] = Some(kinds.start);
                bundles.kinds.resize(kinds.end, 0);
                bundles.spans.push(kinds);
            });
            for &edge in self.row(node) {
                match &mut places[edge.source as usize] {
                    Some(place) => {
                        bundles.kinds[*place] = edge.kind;
                        *place += 1;
                    }
                    None => edges.push(edge),
                }
            }
            entries.iter().for_each(|entry| places[entry.source as usize] = None);
            edges.append(&mut entries);
            spans.push(Span { start, len: (edges.len() - start) as u32, degree: self.degree(node) as u32 });
        }
        bundles.firsts.push(bundles.spans.len());
        bundles.whole_kinds = bundles.kinds.len();
        Some(Self { spans, whole_edges: edges.len(), edges, bundles, replaced: Vec::new(), ..*self })
    }

    /// The number of bundles, hidden ones included.
    #[inline(always)]
    pub fn bundles(&self) -> usize {
        self.bundles.spans.len()
    }

    /// The numbers of the bundles that arrive at a node, hidden ones included.
    #[inline]
    pub fn bundles_of(&self, node: u32) -> Range<usize> {
        match self.bundles.firsts.get(node as usize..node as usize + 2) {
            Some(&[first, end]) => first..end,
            _ => 0..0,
        }
    }

    /// The time that reading a node's row takes, in single edges.
    #[inline]
    pub fn work(&self, node: u32) -> usize {
        self.row(node).len() + (BUNDLE_COST - 1) * self.bundles_of(node).len()
    }

    /// The visible kinds of edge in a bundle.
    #[inline(always)]
    pub(crate) fn bundle_kinds(&self, bundle: usize) -> &[u32] {
        &self.bundles.kinds[self.bundles.spans[bundle].clone()]
    }

    /// The number of the bundle that an entry of a row stands for.
    #[inline(always)]
    pub(crate) fn bundle_number(&self, entry: InEdge) -> usize {
        entry.kind as usize - self.kinds
    }

    /// A row's single edges, and its bundles.
    #[inline(always)]
    pub(crate) fn split_off_bundles<'a>(&self, row: &'a [InEdge]) -> (&'a [InEdge], &'a [InEdge]) {
        let is_single = |entry: &InEdge| (entry.kind as usize) < self.kinds;
        row.split_at(if self.bundles() == 0 { row.len() } else { row.partition_point(is_single) })
    }

    /// Appends the edges that reach a node from the wanted senders, with those of its bundles one by one.
    #[inline]
    pub(crate) fn list_edges(&self, node: u32, is_wanted: impl Fn(u32) -> bool, edges: &mut Vec<InEdge>) {
        let (singles, bundles) = self.split_off_bundles(self.row(node));
        edges.extend(singles.iter().filter(|edge| is_wanted(edge.source)));
        for &entry in bundles.iter().filter(|entry| is_wanted(entry.source)) {
            edges.extend(self.bundle_kinds(self.bundle_number(entry)).iter().map(|&kind| InEdge { kind, ..entry }));
        }
    }
}
