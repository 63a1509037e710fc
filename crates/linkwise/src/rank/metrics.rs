//! Means over ranks, with their uncertainty.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Rank, Ties};

/// The negatives that GraIL's protocol draws for each query.
const SAMPLED_RIVALS: u32 = 49;
/// Standard errors on each side of a 95% interval.
pub(crate) const Z: f64 = 1.959_964;

/// A value for each ranking metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PerMetric<T> {
    /// The mean reciprocal rank.
    pub mrr: T,
    /// The mean rank.
    pub mr: T,
    /// The share of answers ranked first.
    #[serde(rename = "hits@1")]
    pub hits_at_1: T,
    /// The share in the first three.
    #[serde(rename = "hits@3")]
    pub hits_at_3: T,
    /// The share in the first ten.
    #[serde(rename = "hits@10")]
    pub hits_at_10: T,
    /// The share in the first ten against 49 random rivals: the mean over every possible draw, so it needs no seed.
    #[serde(rename = "hits@10_50")]
    pub hits_at_10_of_50: T,
}

impl<T: Copy> PerMetric<T> {
    /// Each metric's name and value.
    pub fn named(&self) -> [(&'static str, T); 6] {
        let Self { mrr, mr, hits_at_1, hits_at_3, hits_at_10, hits_at_10_of_50 } = *self;
        [
            ("mrr", mrr),
            ("mr", mr),
            ("hits@1", hits_at_1),
            ("hits@3", hits_at_3),
            ("hits@10", hits_at_10),
            ("hits@10_50", hits_at_10_of_50),
        ]
    }

    fn from_array([mrr, mr, hits_at_1, hits_at_3, hits_at_10, hits_at_10_of_50]: [T; 6]) -> Self {
        Self { mrr, mr, hits_at_1, hits_at_3, hits_at_10, hits_at_10_of_50 }
    }
}

/// The ranking metrics of a set of queries.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The means.
    #[serde(flatten)]
    pub means: PerMetric<f64>,
    /// How many ranks they are taken over.
    pub queries: usize,
    /// The share of answers that tie with a rival.
    pub tied: f64,
    /// 95% intervals for the choice of triples, by the normal approximation. They do not cover the luck of training.
    pub intervals: PerMetric<[f64; 2]>,
}

/// ln C(n, k) for each k up to the sample's size.
fn log_choices(n: u32) -> Vec<f64> {
    let next = |sum: &mut f64, k: u32| {
        *sum += (f64::from(n.saturating_sub(k - 1)) / f64::from(k)).ln();
        Some(*sum)
    };
    [0.0].into_iter().chain((1..=SAMPLED_RIVALS).scan(0.0, next)).collect()
}

/// The chance of a place in the first ten among rivals drawn without replacement.
fn sampled_hit(rank: &Rank, ties: Ties) -> f64 {
    if rank.value(ties) <= 10.0 {
        return 1.0;
    }
    let drawn = rank.rivals.min(SAMPLED_RIVALS);
    let [all, better, tied, worse] =
        [rank.rivals, rank.better, rank.tied, rank.rivals - rank.better - rank.tied].map(log_choices);
    let draws =
        (0..=drawn.min(9)).flat_map(|above| (0..=(drawn - above).min(rank.tied)).map(move |level| (above, level)));
    let hits = draws.filter(|&(above, level)| ties.place(above, level) <= 10.0);
    hits.map(|(above, level)| {
        (better[above as usize] + tied[level as usize] + worse[(drawn - above - level) as usize] - all[drawn as usize])
            .exp()
    })
    .sum()
}

impl Metrics {
    /// The metrics of at least one rank.
    pub fn new<'a>(ranks: impl IntoIterator<Item = &'a Rank>, ties: Ties) -> Self {
        // A triple's two ranks go together, so triples are the independent units.
        let mut by_triple = BTreeMap::new();
        let mut queries = 0;
        let mut tied = 0;
        for rank in ranks {
            let place = rank.value(ties);
            let (count, sums) = by_triple.entry(rank.triple).or_insert((0.0, [0.0; 6]));
            let hit = |within: f64| f64::from(place <= within);
            let values = [place.recip(), place, hit(1.0), hit(3.0), hit(10.0), sampled_hit(rank, ties)];
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            *count += 1.0;
            queries += 1;
            tied += usize::from(rank.tied > 0);
        }
        let total = queries as f64;
        let units = by_triple.len() as f64;
        let means: [f64; 6] =
            std::array::from_fn(|metric| by_triple.values().map(|(_, sums)| sums[metric]).sum::<f64>() / total);
        let interval = |metric: usize| {
            let squares: f64 =
                by_triple.values().map(|(count, sums)| (sums[metric] - count * means[metric]).powi(2)).sum();
            let margin = if units > 1.0 { Z * (squares * units / (units - 1.0)).sqrt() / total } else { f64::INFINITY };
            let (least, most) = if metric == 1 { (1.0, f64::INFINITY) } else { (0.0, 1.0) };
            [(means[metric] - margin).max(least), (means[metric] + margin).min(most)]
        };
        let intervals = PerMetric::from_array(std::array::from_fn(interval));
        Self { means: PerMetric::from_array(means), queries, tied: tied as f64 / total, intervals }
    }
}
