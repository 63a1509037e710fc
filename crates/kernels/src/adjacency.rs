//! The edges that arrive at each node, with some of them hidden for a while.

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
    /// The listed edges, and those that send nothing but still count in means and scalers.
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
}

impl Span {
    fn whole(start: usize, end: usize) -> Self {
        Self { start, len: (end - start) as u32, degree: (end - start) as u32 }
    }
}

fn log_count(span: Span) -> f64 {
    f64::from(span.degree).ln_1p()
}

/// One more than the highest kind, and than the highest source.
fn bounds(edges: &[InEdge]) -> (usize, usize) {
    edges.iter().fold((0, 0), |most, edge| (most.0.max(edge.kind as usize + 1), most.1.max(edge.source as usize + 1)))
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
        let (whole_edges, whole_log_sum) = (edges.len(), spans.iter().copied().map(log_count).sum());
        let (kinds, sources) = bounds(&edges);
        let mut adjacency =
            Self { spans, edges, whole_edges, kinds, sources, whole_log_sum, replaced: vec![], mean_log_count: 0.0 };
        adjacency.hide(&mut []);
        adjacency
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
        let (whole_edges, (kinds, sources)) = (edges.len(), bounds(&edges));
        let whole_log_sum = f64::from(mean_log_count) * spans.len() as f64;
        Self { spans, edges, whole_edges, kinds, sources, whole_log_sum, replaced: vec![], mean_log_count }
    }

    /// Hides exactly these (target, edge) pairs, and shows again whatever was hidden before.
    pub fn hide(&mut self, hidden: &mut [(u32, InEdge)]) {
        self.replaced.drain(..).for_each(|(node, span)| self.spans[node as usize] = span);
        self.edges.truncate(self.whole_edges);
        let mut log_sum = self.whole_log_sum;
        hidden.sort_unstable();
        for row in hidden.chunk_by(|a, b| a.0 == b.0) {
            let (node, start) = (row[0].0, self.edges.len());
            let whole = self.spans[node as usize];
            for at in whole.start..whole.start + whole.len as usize {
                if row.binary_search(&(node, self.edges[at])).is_err() {
                    self.edges.push(self.edges[at]);
                }
            }
            let visible = Span::whole(start, self.edges.len());
            log_sum += log_count(visible) - log_count(whole);
            self.spans[node as usize] = visible;
            self.replaced.push((node, whole));
        }
        self.mean_log_count = (log_sum / self.spans.len() as f64) as f32;
    }

    /// The number of nodes.
    #[inline]
    pub fn nodes(&self) -> usize {
        self.spans.len()
    }

    /// The number of edges, hidden ones included.
    #[inline]
    pub fn whole_edges(&self) -> usize {
        self.whole_edges
    }

    /// One more than the highest kind of any edge.
    pub(crate) fn kinds(&self) -> usize {
        self.kinds
    }

    /// One more than the highest source of any edge.
    pub(crate) fn sources(&self) -> usize {
        self.sources
    }

    /// The visible edges that arrive at a node.
    #[inline(always)]
    pub fn row(&self, node: u32) -> &[InEdge] {
        let span = self.spans[node as usize];
        &self.edges[span.start..span.start + span.len as usize]
    }

    /// The length of a node's [row](Self::row).
    #[inline(always)]
    pub fn degree(&self, node: u32) -> usize {
        self.spans[node as usize].len as usize
    }

    /// The degree that means and scalers go by. In a [part](Self::part), it is that in the larger graph.
    #[inline(always)]
    pub(crate) fn full_degree(&self, node: u32) -> usize {
        self.spans[node as usize].degree as usize
    }

    /// Whether hiding may have changed a node's row.
    #[inline]
    pub fn is_patched(&self, node: u32) -> bool {
        self.spans[node as usize].start >= self.whole_edges
    }

    /// PNA's amplifying and attenuating factors for a visible degree.
    pub(crate) fn scalers(&self, degree: usize) -> [f32; 2] {
        crate::scalers(degree, self.mean_log_count)
    }
}
