//! The simple methods: scores that are counted, or solved for, on the graph at hand. They need no training.
//!
//! A score depends on the facts alone, and not on the order of a file's rows, the number of threads or the other
//! queries. Sums are either [exact](sums) or taken in the order of the names.

mod cache;
mod co_answer;
mod lists;
mod neighbours;
mod pair_ridge;
mod sums;

use linkwise_graph::{Graph, Query, Side, Triple, Vocabulary};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::footprint::Work;
use super::{Abilities, Architecture, Family, Kept, Model, Scorer, Trainable, nothing_to_learn};
use crate::Result;
use crate::parameters::Layout;
use co_answer::CoAnswer;
use neighbours::Neighbours;
use pair_ridge::PairRidge;

/// The operations of a dense inversion that make one step of [work](SimpleMethod::preparing_work).
const OPERATIONS_PER_STEP: f64 = 30.0;

/// A method that scores by counts on the graph at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum SimpleMethod {
    /// How many neighbours the two entities share, whatever the relation and the direction.
    CommonNeighbours,
    /// The same, with each neighbour counting 1 / ln(its degree).
    AdamicAdar,
    /// The same, with each neighbour counting 1 / its degree.
    ResourceAllocation,
    /// A ridge regression of the asked relation on the others that link the two entities.
    PairRidge,
    /// Sources with these answers also have those: a ridge regression within the asked relation.
    CoAnswer,
}

impl SimpleMethod {
    /// Every method.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name that MODEL takes.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Makes ready to answer on a graph.
    pub(crate) fn prepare(self, graph: &Graph) -> Box<dyn Scorer> {
        match self {
            Self::CommonNeighbours => Box::new(Neighbours::new(graph, |_| 1.0)),
            Self::AdamicAdar => Box::new(Neighbours::new(graph, |degree| degree.ln().recip())),
            Self::ResourceAllocation => Box::new(Neighbours::new(graph, f64::recip)),
            Self::PairRidge => Box::new(PairRidge::new(graph)),
            Self::CoAnswer => Box::new(CoAnswer::new(graph)),
        }
    }

    /// The most bytes that preparing and asking take, beside the graph.
    pub(crate) fn memory(self, graph: &Graph) -> f64 {
        match self {
            Self::CommonNeighbours | Self::AdamicAdar | Self::ResourceAllocation => neighbours::memory(graph),
            Self::PairRidge => pair_ridge::memory(graph),
            Self::CoAnswer => co_answer::memory(graph),
        }
    }

    /// Roughly the steps that preparing takes, where a step is about a nanosecond of one core. It reads no edge.
    pub fn preparing_work(self, graph: &Graph) -> f64 {
        match self {
            Self::CommonNeighbours | Self::AdamicAdar | Self::ResourceAllocation => neighbours::preparing_work(graph),
            Self::PairRidge => pair_ridge::preparing_work(graph),
            Self::CoAnswer => co_answer::preparing_work(graph),
        }
    }

    /// Roughly the steps that these queries then take, beside one pass over the candidates of each. Finding that out
    /// costs up to the [`preparing_work`](Self::preparing_work).
    pub fn asking_work(self, graph: &Graph, queries: &[Query]) -> f64 {
        match self {
            Self::CommonNeighbours | Self::AdamicAdar | Self::ResourceAllocation => {
                neighbours::asking_work(graph, queries)
            }
            Self::PairRidge => pair_ridge::asking_work(graph, queries),
            Self::CoAnswer => co_answer::asking_work(graph, queries),
        }
    }

    /// Likewise, for scoring every relation between the ends of each of these triples.
    pub(crate) fn relation_work(self, graph: &Graph, triples: &[Triple]) -> f64 {
        if self == Self::CoAnswer {
            return co_answer::relation_work(graph, triples);
        }
        // The others read a pair's edges once for all relations.
        self.asking_work(graph, &triples.iter().map(|triple| triple.query(Side::Tail).0).collect::<Vec<_>>())
    }

    /// Whether a score depends on the asked relation.
    pub fn tells_relations_apart(self) -> bool {
        matches!(self, Self::PairRidge | Self::CoAnswer)
    }
}

/// A simple method as a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Simple {
    /// The method, which is also the model's name.
    #[serde(rename = "model", skip_serializing)]
    pub method: SimpleMethod,
}

impl From<SimpleMethod> for Model {
    fn from(method: SimpleMethod) -> Self {
        Self::without_weights(Architecture::Simple(Simple { method }), Vocabulary::default())
    }
}

impl Family for Simple {
    fn name(&self) -> &'static str {
        self.method.name()
    }

    fn abilities(&self) -> Abilities {
        let longest_path = match self.method {
            SimpleMethod::PairRidge => 1,
            SimpleMethod::CommonNeighbours | SimpleMethod::AdamicAdar | SimpleMethod::ResourceAllocation => 2,
            SimpleMethod::CoAnswer => usize::MAX,
        };
        Abilities {
            is_tied_to_relations: false,
            has_vectors: false,
            follows_edges: true,
            longest_path: Some(longest_path),
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        3
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, _: &Model, _: &mut Layout) -> Result<()> {
        Ok(())
    }

    fn footprint(&self, graph: &Graph, _: Work) -> f64 {
        self.method.memory(graph)
    }

    fn scorer(&self, _: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(self.method.prepare(graph))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Err(nothing_to_learn(self))
    }
}

/// The positions of the items, in groups of equal key. The groups are in order of key.
fn positions_by<T, K: Ord>(items: &[T], key: impl Fn(&T) -> K) -> Vec<Vec<usize>> {
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.sort_by_key(|&position| key(&items[position]));
    positions.chunk_by(|&a, &b| key(&items[a]) == key(&items[b])).map(<[usize]>::to_vec).collect()
}

/// Rows that come with their positions, put in that order.
fn in_order(mut rows: Vec<(usize, Vec<f32>)>) -> Vec<Vec<f32>> {
    rows.sort_unstable_by_key(|(position, _)| *position);
    rows.into_iter().map(|(_, row)| row).collect()
}
