//! The edges that arrive at each node, with some of them hidden for a while.

mod bundles;

use bundles::Bundles;
pub use bundles::{BundleCounts, ParallelEdges, SMALLEST_BUNDLE};

use crate::scalers::highest_common_degree;

/// An edge, seen from the node that it arrives at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InEdge {
    /// The row of the edge's vector.
    pub kind: u32,
    /// The node that sends the message.
    pub source: u32,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    start: usize,
    len: u32,
    /// The edges that count in means and scalers. A row may list only some, or several as one bundle.
    degree: u32,
}

/// Rows of incoming edges. Hiding copies only the rows that it changes, so it costs nothing per untouched node.
#[derive(Debug)]
pub struct Adjacency {
    spans: Vec<Span>,
    edges: Vec<InEdge>,
    whole_edges: usize,
    kinds: usize,
    sources: usize,
    whole_log_sum: f64,
    replaced: Vec<(u32, Span)>,
    mean_log_count: f32,
    highest_common_degree: usize,
    bundles: Bundles,
}

impl Span {
    fn whole(start: usize, end: usize) -> Self {
        Self { start, len: (end - start) as u32, degree: (end - start) as u32 }
    }
}

fn log_count(span: Span) -> f64 {
    f64::from(span.degree).ln_1p()
}

impl Adjacency {
    /// Builds the rows in node order; `fill` appends a node's edges.
    pub fn new(nodes: usize, mut fill: impl FnMut(usize, &mut Vec<InEdge>)) -> Self {
        let mut edges = Vec::new();
        let spans: Vec<_> = (0..nodes)
            .map(|node| {
                let start = edges.len();
                fill(node, &mut edges);
                Span::whole(start, edges.len())
            })
            .collect();
        let log_sum = spans.iter().copied().map(log_count).sum();
        let common_degree = highest_common_degree(spans.iter().map(|span| span.degree));
        let mean_log_count = (log_sum / nodes as f64) as f32;
        Self { whole_log_sum: log_sum, highest_common_degree: common_degree, ..Self::of(spans, edges, mean_log_count) }
    }

    fn of(spans: Vec<Span>, edges: Vec<InEdge>, mean_log_count: f32) -> Self {
        Self {
            whole_edges: edges.len(),
            kinds: edges.iter().map(|edge| edge.kind as usize + 1).max().unwrap_or(0),
            sources: edges.iter().map(|edge| edge.source as usize + 1).max().unwrap_or(0),
            whole_log_sum: f64::from(mean_log_count) * spans.len() as f64,
            replaced: Vec::new(),
            mean_log_count,
            highest_common_degree: usize::MAX,
            bundles: Bundles::default(),
            spans,
            edges,
        }
    }

    /// Some of the (target, edge) pairs of a larger graph, in which the targets have these degrees and the logarithm
    /// of a degree plus one has this mean.
    pub fn part(degrees: impl Iterator<Item = u32>, listed: &[(u32, InEdge)], mean_log_count: f32) -> Self {
        let mut spans: Vec<_> = degrees.map(|degree| Span { start: 0, len: 0, degree }).collect();
        listed.iter().for_each(|(node, _)| spans[*node as usize].len += 1);
        spans.iter_mut().fold(0, |start, span| {
            span.start = start + span.len as usize;
            span.start
        });
        let mut edges = vec![InEdge { kind: 0, source: 0 }; listed.len()];
        for &(node, edge) in listed.iter().rev() {
            spans[node as usize].start -= 1;
            edges[spans[node as usize].start] = edge;
        }
        Self::of(spans, edges, mean_log_count)
    }

    /// Hides exactly these (target, edge) pairs, and shows again whatever was hidden before.
    pub fn hide(&mut self, hidden: &mut [(u32, InEdge)]) {
        self.replaced.drain(..).for_each(|(node, span)| self.spans[node as usize] = span);
        self.edges.truncate(self.whole_edges);
        self.bundles.show_all();
        let mut log_sum = self.whole_log_sum;
        hidden.sort_unstable();
        for row in hidden.chunk_by(|a, b| a.0 == b.0) {
            let node = row[0].0;
            let whole = self.spans[node as usize];
            let visible = self.copy_visible(whole, row);
            log_sum += log_count(visible) - log_count(whole);
            self.spans[node as usize] = visible;
            self.replaced.push((node, whole));
        }
        self.mean_log_count = (log_sum / self.spans.len() as f64) as f32;
    }

    /// Appends a row without its `hidden` edges, which are sorted.
    fn copy_visible(&mut self, whole: Span, hidden: &[(u32, InEdge)]) -> Span {
        let start = self.edges.len();
        let is_hidden = |edge: InEdge| hidden.binary_search_by_key(&edge, |entry| entry.1).is_ok();
        // A bit for each sender that may have a hidden edge spares most edges the search.
        let bit = |source: u32| 1u64 << (source % 64);
        let suspects = hidden.iter().fold(0, |bits, (_, edge)| bits | bit(edge.source));
        let mut degree = whole.degree;
        for at in whole.start..whole.start + whole.len as usize {
            let entry = self.edges[at];
            let (before, after) = if suspects & bit(entry.source) == 0 {
                (1, 1)
            } else if (entry.kind as usize) < self.kinds {
                (1, usize::from(!is_hidden(entry)))
            } else {
                let bundle = self.bundle_number(entry);
                (self.bundle_kinds(bundle).len(), self.bundles.hide(bundle, |kind| is_hidden(InEdge { kind, ..entry })))
            };
            degree -= (before - after) as u32;
            if after > 0 {
                self.edges.push(entry);
            }
        }
        Span { start, len: (self.edges.len() - start) as u32, degree }
    }

    /// The number of nodes.
    #[inline]
    pub fn nodes(&self) -> usize {
        self.spans.len()
    }

    /// The entries of all rows, hidden ones included.
    #[inline]
    pub fn whole_edges(&self) -> usize {
        self.whole_edges
    }

    /// One more than the highest kind of any edge, in a bundle or not.
    pub(crate) fn kinds(&self) -> usize {
        self.kinds
    }

    /// One more than the highest source of any edge.
    pub(crate) fn sources(&self) -> usize {
        self.sources
    }

    /// The visible edges that arrive at a node, and then its [bundles](Self::bundled).
    #[inline(always)]
    pub fn row(&self, node: u32) -> &[InEdge] {
        let span = self.spans[node as usize];
        &self.edges[span.start..span.start + span.len as usize]
    }

    /// A node's row, and whatever rows lie after it.
    #[inline(always)]
    pub(crate) fn onward(&self, node: u32) -> &[InEdge] {
        &self.edges[self.spans[node as usize].start..]
    }

    /// The degree that means and scalers go by. In a [part](Self::part), it is that in the larger graph.
    #[inline(always)]
    pub fn degree(&self, node: u32) -> usize {
        self.spans[node as usize].degree as usize
    }

    /// Whether hiding may have changed a node's row.
    #[inline]
    pub fn is_patched(&self, node: u32) -> bool {
        self.spans[node as usize].start >= self.whole_edges
    }

    /// Whether so many nodes have about this degree that they gain from sharing their weights.
    pub(crate) fn is_common(&self, degree: usize) -> bool {
        degree <= self.highest_common_degree
    }

    /// PNA's amplifying and attenuating factors for a visible degree.
    pub(crate) fn scalers(&self, degree: usize) -> [f32; 2] {
        crate::scalers(degree, self.mean_log_count)
    }
}
