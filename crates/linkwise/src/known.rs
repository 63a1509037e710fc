//! The facts that count as known, in the graph or beside it.

use linkwise_graph::{Edge, EntityId, Graph, Query, Triple};

/// A search of a long list takes about as long as setting this many bits.
const STEPS_PER_SEARCH: usize = 40;

#[derive(Clone)]
pub(crate) struct Known {
    graph: Graph,
    /// The triples of other splits, indexed apart so that the graph need not be copied.
    others: Option<Graph>,
    /// Whether a fact also states its mirror.
    undirected: bool,
}

/// What counts as a known answer beside those that are stated.
#[derive(Clone, Copy)]
pub(crate) struct Repeats {
    /// The asked entity itself.
    pub source: bool,
    /// An entity of which the fact is stated the other way round.
    pub mirrors: bool,
}

impl Repeats {
    pub const NONE: Self = Self { source: false, mirrors: false };
}

/// The known answers to one query, where they lie. A hub may have millions, so they are searched and not copied.
#[derive(Clone, Copy, Default)]
pub(crate) struct Answers<'a> {
    /// Each is sorted, and they may overlap.
    runs: [&'a [Edge]; 4],
    /// The asked entity, where it is no answer to its own query and so is left out with the known ones.
    source: Option<EntityId>,
}

impl Answers<'_> {
    pub fn contains(&self, entity: EntityId) -> bool {
        let has = |run: &&[Edge]| run.binary_search_by_key(&entity, |edge| edge.target).is_ok();
        self.source == Some(entity) || self.runs.iter().any(has)
    }

    /// How many there are, with some counted twice if they are known twice.
    pub fn most(&self) -> usize {
        self.runs.iter().map(|run| run.len()).sum::<usize>() + usize::from(self.source.is_some())
    }

    /// [`contains`](Self::contains), for this many lookups among this many entities. For many, a table of bits pays.
    pub fn sieve(self, entities: usize, lookups: usize) -> impl Fn(EntityId) -> bool {
        let words = entities.div_ceil(64);
        let bits = (STEPS_PER_SEARCH * lookups >= self.most() + words / 8).then(|| {
            let mut bits = vec![0u64; words];
            let answers = self.runs.into_iter().flatten().map(|edge| edge.target).chain(self.source);
            answers.for_each(|entity| bits[entity.0 as usize / 64] |= 1 << (entity.0 % 64));
            bits
        });
        move |entity| match &bits {
            Some(bits) => bits[entity.0 as usize / 64] >> (entity.0 % 64) & 1 == 1,
            None => self.contains(entity),
        }
    }

    /// Sorted and distinct.
    pub fn to_vec(self) -> Vec<EntityId> {
        let mut answers: Vec<_> = self.runs.into_iter().flatten().map(|edge| edge.target).chain(self.source).collect();
        answers.sort();
        answers.dedup();
        answers
    }

    /// Where they stand among `entities`, which are sorted and distinct. The cost follows the shorter of the two lists.
    pub fn positions(self, entities: &[EntityId]) -> Vec<u32> {
        let (Some(&low), Some(&high)) = (entities.first(), entities.last()) else { return Vec::new() };
        let within = |run: &[Edge]| {
            run.partition_point(|edge| edge.target < low)..run.partition_point(|edge| edge.target <= high)
        };
        let near = Self { runs: self.runs.map(|run| &run[within(run)]), ..self };
        if near.most() > entities.len() {
            return (0..entities.len() as u32).filter(|&at| near.contains(entities[at as usize])).collect();
        }
        near.to_vec().iter().filter_map(|entity| Some(entities.binary_search(entity).ok()? as u32)).collect()
    }
}

impl Known {
    pub fn new(graph: &Graph, others: Vec<Triple>, undirected: bool) -> Self {
        Self { graph: graph.clone(), others: (!others.is_empty()).then(|| graph.with_triples(others)), undirected }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The distinct facts of other splits that the graph does not state.
    pub fn beside_graph(&self) -> Vec<Triple> {
        self.others.iter().flat_map(Graph::triples).copied().filter(|&triple| !self.graph.contains(triple)).collect()
    }

    fn parts(&self) -> impl Iterator<Item = &Graph> {
        [&self.graph].into_iter().chain(&self.others)
    }

    pub fn find(&self, query: Query) -> Answers<'_> {
        self.find_with(query, Repeats::NONE)
    }

    /// In an undirected graph all repeats are known, whatever is asked for.
    pub fn find_with(&self, query: Query, repeats: Repeats) -> Answers<'_> {
        let mirrored = (self.undirected || repeats.mirrors).then(|| Query { kind: query.kind.inverse(), ..query });
        let queries = [query].into_iter().chain(mirrored);
        let mut runs = queries.flat_map(|query| self.parts().map(move |part| part.edges_of_kind(query)));
        Answers {
            runs: [(); 4].map(|()| runs.next().unwrap_or_default()),
            source: (self.undirected || repeats.source).then_some(query.source),
        }
    }

    /// Sorted and distinct. In an undirected graph an entity is no answer to its own query.
    pub fn answers(&self, query: Query) -> Vec<EntityId> {
        self.find(query).to_vec()
    }

    pub fn contains(&self, triple: Triple) -> bool {
        self.parts().any(|part| part.contains(triple) || self.undirected && part.contains(triple.mirror()))
    }
}
