//! Metrics for parts of the queries.

use std::collections::BTreeMap;

use linkwise_graph::Graph;
use serde::Serialize;
use strum::{EnumString, VariantNames};

use super::lists::Listing;
use super::{ListMetrics, Metrics, Rank, Ties};

/// A way to divide the queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString, VariantNames, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum By {
    /// By the asked relation.
    Relation,
    /// By the asked end.
    Side,
    /// By the answer's number of edges in the graph: 0, 1, 2-3, 4-7 and so on.
    Degree,
}

/// The metrics of one part of the queries.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// A relation's id, a side, or a range of degrees.
    pub group: String,
    /// Its metrics.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// Those of its lists. None for a sample, and for ranges of degree, which part a query's answers.
    #[serde(flatten, serialize_with = "super::lists::fields_or_nulls")]
    pub lists: Option<ListMetrics>,
}

impl By {
    /// What orders a rank's group, and the group's name.
    fn key(self, graph: &Graph, rank: &Rank) -> (usize, String) {
        match self {
            By::Relation => (0, graph.relations().text(rank.triple.relation).to_owned()),
            By::Side => (0, rank.side.name().to_owned()),
            By::Degree => match graph.edges(rank.triple.query(rank.side).1).len() {
                degree @ (0 | 1) => (degree, degree.to_string()),
                degree => {
                    let least = 1 << degree.ilog2();
                    (least, format!("{least}-{}", 2 * least - 1))
                }
            },
        }
    }

    pub(super) fn groups(self, graph: &Graph, ranks: &[Rank], ties: Ties, listing: Option<Listing>) -> Vec<Group> {
        let mut groups: BTreeMap<_, Vec<&Rank>> = BTreeMap::new();
        ranks.iter().for_each(|rank| groups.entry(self.key(graph, rank)).or_default().push(rank));
        let listing = listing.filter(|_| self != By::Degree);
        let measure = |((_, group), ranks): (_, Vec<&Rank>)| {
            let lists = listing.map(|listing| listing.measure(ranks.iter().copied(), ties));
            Group { group, metrics: Metrics::new(ranks, ties), lists }
        };
        groups.into_iter().map(measure).collect()
    }
}
