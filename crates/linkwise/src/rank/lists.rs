//! Recall@10 and NDCG@10: how good the first ten answers to a query are, when all its held-out answers count.
//!
//! A query's list has its rivals and its held-out answers. It can be told from their ranks alone: an answer comes after
//! the rivals that beat it, and after the other answers that do.

use std::collections::BTreeMap;
use std::ops::Range;

use linkwise_graph::{EntityId, Query, Side, Triple};
use serde::{Serialize, Serializer};

use super::{Rank, Ties, Z};

/// The places of a list that count.
const PLACES: usize = 10;

/// A value for each metric of lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PerListMetric<T> {
    /// The share of a query's held-out answers that are among its first ten.
    #[serde(rename = "recall@10")]
    pub recall_at_10: T,
    /// The sum of 1 / log₂(1 + place) over those answers, as a share of the most that it could be.
    #[serde(rename = "ndcg@10")]
    pub ndcg_at_10: T,
}

impl<T: Copy> PerListMetric<T> {
    /// Each metric's name and value.
    pub fn named(&self) -> [(&'static str, T); 2] {
        [("recall@10", self.recall_at_10), ("ndcg@10", self.ndcg_at_10)]
    }
}

/// The metrics of the lists of a set of queries.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ListMetrics {
    /// The means, in which each list counts once.
    #[serde(flatten)]
    pub means: PerListMetric<f64>,
    /// How many lists they are taken over.
    pub lists: usize,
    /// 95% intervals for the choice of lists, by the normal approximation.
    #[serde(rename = "list_intervals")]
    pub intervals: PerListMetric<[f64; 2]>,
}

/// Writes the metrics as null where there are none, since scripts rely on their names.
pub(super) fn fields_or_nulls<S: Serializer>(metrics: &Option<ListMetrics>, serializer: S) -> Result<S::Ok, S::Error> {
    match metrics {
        Some(metrics) => metrics.serialize(serializer),
        None => PerListMetric::<Option<f64>>::default().serialize(serializer),
    }
}

/// Which answers share a list.
#[derive(Clone, Copy)]
pub(super) enum Listing {
    /// The entities that answer one query.
    Entities,
    /// The relations from one head to one tail.
    Relations,
    /// None: each answer has its own fixed negatives.
    Alone,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ListKey {
    Entities(Query),
    Relations { head: EntityId, tail: EntityId },
    Alone(Triple, Side),
}

impl Listing {
    fn key(self, &Rank { triple, side, .. }: &Rank) -> ListKey {
        match self {
            Self::Entities => ListKey::Entities(triple.query(side).0),
            Self::Relations => ListKey::Relations { head: triple.head, tail: triple.tail },
            Self::Alone => ListKey::Alone(triple, side),
        }
    }

    /// The metrics of at least one rank. The ranks must include every held-out answer of their lists.
    pub fn measure<'a>(self, ranks: impl IntoIterator<Item = &'a Rank>, ties: Ties) -> ListMetrics {
        let mut lists: BTreeMap<ListKey, Vec<&Rank>> = BTreeMap::new();
        ranks.into_iter().for_each(|rank| lists.entry(self.key(rank)).or_default().push(rank));
        let values: Vec<_> = lists.into_values().map(|answers| measure_list(answers, ties)).collect();
        let recall = Estimate::of(values.iter().map(|list| list.recall_at_10).collect());
        let ndcg = Estimate::of(values.iter().map(|list| list.ndcg_at_10).collect());
        ListMetrics {
            means: PerListMetric { recall_at_10: recall.mean, ndcg_at_10: ndcg.mean },
            lists: values.len(),
            intervals: PerListMetric { recall_at_10: recall.interval, ndcg_at_10: ndcg.interval },
        }
    }
}

/// Those of the places, counted from zero, that count.
fn within_ten(places: Range<usize>) -> Range<usize> {
    places.start.min(PLACES)..places.end.min(PLACES)
}

/// What right answers in all these places would gain.
fn gain(places: Range<usize>) -> f64 {
    within_ten(places).fold(0.0, |sum, place| sum + (place as f64 + 2.0).log2().recip())
}

/// Realistic ties give the mean over every order of the entities that tie.
fn measure_list(mut answers: Vec<&Rank>, ties: Ties) -> PerListMetric<f64> {
    let score = |rank: &Rank| rank.score.unwrap_or(f32::NEG_INFINITY);
    answers.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let mut answers_above = 0;
    let mut found = 0.0;
    let mut gained = 0.0;
    for level in answers.chunk_by(|a, b| a.score == b.score) {
        let first = answers_above + level[0].better as usize;
        let end = first + level.len() + level[0].tied as usize;
        let places = match ties {
            Ties::Realistic => first..end,
            Ties::Optimistic => first..first + level.len(),
            Ties::Pessimistic => end - level.len()..end,
        };
        let chance_of_answer = level.len() as f64 / places.len() as f64;
        found += chance_of_answer * within_ten(places.clone()).len() as f64;
        gained += chance_of_answer * gain(places);
        answers_above += level.len();
    }
    PerListMetric { recall_at_10: found / answers.len() as f64, ndcg_at_10: gained / gain(0..answers.len()) }
}

/// The mean of values between 0 and 1.
struct Estimate {
    mean: f64,
    interval: [f64; 2],
}

impl Estimate {
    fn of(values: Vec<f64>) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let margin = if count > 1.0 { Z * (squares / (count * (count - 1.0))).sqrt() } else { f64::INFINITY };
        Self { mean, interval: [(mean - margin).max(0.0), (mean + margin).min(1.0)] }
    }
}
