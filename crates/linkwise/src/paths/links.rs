//! A graph as weighted, directed links.

use std::ops::Range;
use std::sync::Arc;

use linkwise_graph::{EntityId, Graph, Id, Side, Triple, printable};

/// One way along a fact, with its weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The fact, as the graph stores it.
    pub triple: Triple,
    /// The end of the fact that the link leads to.
    pub toward: Side,
    /// The weight in the file, or 1.
    pub weight: f64,
}

impl Link {
    /// The entity that it leaves.
    pub fn departure(&self) -> EntityId {
        self.triple.query(self.toward).0.source
    }

    /// The entity that it arrives at.
    pub fn arrival(&self) -> EntityId {
        self.triple.query(self.toward).1
    }
}

/// A walk by its entities' ids, for a message.
pub(super) fn spelled(graph: &Graph, walk: &[Link]) -> String {
    let entities = walk.first().map(Link::departure).into_iter().chain(walk.iter().map(Link::arrival));
    entities.map(|entity| printable(graph.entities().text(entity))).collect::<Vec<_>>().join(" -> ")
}

/// The links of a graph, by the entity that they leave. Triples of different relations between two entities are
/// parallel links, and so are rows that repeat a triple with another weight.
#[derive(Clone, Debug)]
pub struct Links {
    starts: Vec<usize>,
    pub(super) all: Arc<Vec<Link>>,
}

impl Links {
    /// A link from each fact's head to its tail.
    pub fn directed(graph: &Graph) -> Self {
        Self::index(graph, forward(graph))
    }

    /// A link each way along every fact. A self-loop counts once.
    pub fn undirected(graph: &Graph) -> Self {
        let mut links = forward(graph);
        let proper = links.iter().filter(|link| link.triple.head != link.triple.tail);
        links.extend(proper.map(|link| Link { toward: Side::Head, ..*link }).collect::<Vec<_>>());
        Self::index(graph, links)
    }

    fn index(graph: &Graph, mut links: Vec<Link>) -> Self {
        links.sort_by_key(Link::departure);
        let mut starts = vec![0; graph.entities().len() + 1];
        links.iter().for_each(|link| starts[link.departure().index() + 1] += 1);
        (1..starts.len()).for_each(|entity| starts[entity] += starts[entity - 1]);
        Self { starts, all: Arc::new(links) }
    }

    /// The links that leave an entity.
    pub fn leaving(&self, entity: EntityId) -> &[Link] {
        &self.all[self.span(entity.index())]
    }

    pub(super) fn entities(&self) -> usize {
        self.starts.len() - 1
    }

    fn span(&self, entity: usize) -> Range<usize> {
        self.starts[entity]..self.starts[entity + 1]
    }

    /// For each entity, the sum of `value` over the links that leave it.
    pub(super) fn sums(&self, value: impl Fn(&Link) -> f64) -> Vec<f64> {
        (0..self.entities()).map(|entity| self.all[self.span(entity)].iter().map(&value).sum()).collect()
    }
}

fn forward(graph: &Graph) -> Vec<Link> {
    let link = |triple, weight| Link { triple, toward: Side::Tail, weight };
    let weight = |index: usize| graph.weights().map_or(1.0, |weights| weights[index]);
    let mut links: Vec<_> = graph.triples().iter().enumerate().map(|(at, &triple)| link(triple, weight(at))).collect();
    if !graph.weighted_rows().is_empty() {
        links.extend(graph.weighted_rows().iter().map(|row| link(row.triple, row.weight)));
        links.sort_by(|a, b| a.triple.cmp(&b.triple).then(a.weight.total_cmp(&b.weight)));
        links.dedup();
    }
    links
}
