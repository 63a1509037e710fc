//! Counting the kinds of edge that lie beside a relation's triples, at a cost that a dense graph cannot blow up.

use hashbrown::HashSet;
use linkwise_graph::{Graph, Id, Kind, Side, Triple};

use super::beside;

/// About the most edges that are read to count all relations. Where more would be, each relation's triples are sampled.
const MOST_EDGES_READ: usize = 1 << 28;
/// A triple costs about as much as reading this many edges, beside those of its entities.
const EDGES_PER_TRIPLE: usize = 128;
/// No sample is smaller than this, which is enough to find what accompanies half of a relation's triples.
const SMALLEST_SAMPLE: usize = 32;
/// The most edges between two entities that are counted. The mirror always is.
const MOST_BESIDE: usize = 1024;

/// For each relation, its triples or an even sample of them.
pub(super) fn samples(graph: &Graph, triples: &[Triple]) -> Vec<Vec<Triple>> {
    let relations = graph.relations().len();
    let (mut sizes, mut costs) = (vec![0; relations], vec![0; relations]);
    for triple in triples {
        let shorter_row = graph.edges(triple.head).len().min(graph.edges(triple.tail).len());
        sizes[triple.relation.index()] += 1;
        costs[triple.relation.index()] += EDGES_PER_TRIPLE + shorter_row;
    }
    let is_cheap = costs.iter().sum::<usize>() <= MOST_EDGES_READ;
    let stride = |(&size, &cost): (&usize, &usize)| {
        let affordable = if is_cheap { 1 } else { cost.div_ceil(MOST_EDGES_READ / relations) };
        affordable.min(size / SMALLEST_SAMPLE).max(1)
    };
    let strides: Vec<usize> = sizes.iter().zip(&costs).map(stride).collect();
    let (mut samples, mut to_skip) = (vec![Vec::new(); relations], vec![0; relations]);
    for &triple in triples {
        let relation = triple.relation.index();
        if to_skip[relation] == 0 {
            samples[relation].push(triple);
            to_skip[relation] = strides[relation];
        }
        to_skip[relation] -= 1;
    }
    samples
}

/// How many of some triples have each kind of edge beside them.
pub(super) struct Tally {
    /// An entry for each triple and each kind beside it, sorted.
    kinds: Vec<Kind>,
}

impl Tally {
    /// The `absent` facts do not count, though the graph has them.
    pub fn new(graph: &Graph, triples: &[Triple], absent: &HashSet<Triple>) -> Self {
        let mut kinds = Vec::new();
        for &triple in triples {
            let mirror = (Kind::new(triple.relation, Side::Head), triple.mirror());
            let has_mirror = triple.head != triple.tail && graph.contains(mirror.1);
            let others = beside(graph, triple).filter(|edge| *edge != mirror).take(MOST_BESIDE);
            let present = others.chain(has_mirror.then_some(mirror)).filter(|(_, fact)| !absent.contains(fact));
            kinds.extend(present.map(|(kind, _)| kind));
        }
        kinds.sort_unstable();
        Self { kinds }
    }

    pub fn of(&self, kind: Kind) -> usize {
        self.kinds.partition_point(|&other| other <= kind) - self.kinds.partition_point(|&other| other < kind)
    }

    /// Each kind that occurs, with its count.
    pub fn counts(&self) -> impl Iterator<Item = (Kind, usize)> {
        self.kinds.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()))
    }
}
