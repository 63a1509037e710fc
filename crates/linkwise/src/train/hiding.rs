//! Which edges are hidden along with a training triple, so that the model is trained as it will be asked.
//!
//! If training triples usually have their mirror beside them and validation triples do not, a model that may see the
//! mirror learns only to read it. If both have it, hiding it throws evidence away.

use std::collections::{BTreeMap, BTreeSet};

use linkwise_graph::{Graph, Id, Kind, Query, RelationId, Side, Triple};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::HideRule;

/// A kind of edge is hidden if validation triples have it less than this share as often as training triples.
const RARE: f64 = 0.1;
/// A pair of relations is judged alone if validation should have shown it this often.
const ENOUGH_ALONE: f64 = 10.0;
/// Rarer pairs are judged together, if validation should have shown them this often.
const ENOUGH_POOLED: f64 = 3.0;
/// With too little validation, only mirrors and twins that accompany more than this share are hidden.
const NEARLY_ALWAYS: f64 = 0.95;
/// Edges that accompany more than this share of a relation's triples are pooled apart from the incidental ones.
const USUALLY: f64 = 0.5;

/// An asked relation, and a kind of edge from its head to its tail.
type Pair = (RelationId, Kind);

/// The decision, by the names of relations, as a model file keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hiding {
    relations: Vec<String>,
    /// The asked relation, the hidden relation, and whether the hidden edge runs from the tail to the head.
    pairs: Vec<(u32, u32, bool)>,
}

/// The decision, for one graph.
#[derive(Default)]
pub(crate) struct Companions(BTreeSet<Pair>);

/// The other facts that link a triple's two entities, as kinds of edge from its head.
fn beside(graph: &Graph, triple: Triple) -> impl Iterator<Item = (Kind, Triple)> + '_ {
    let facts = graph
        .kinds_between(triple.head, triple.tail)
        .map(move |kind| (kind, Query { source: triple.head, kind }.triple(triple.tail)));
    facts.filter(move |(_, fact)| *fact != triple)
}

/// How many triples each relation has, and how many of them have each kind of edge beside them.
fn count(graph: &Graph, triples: &[Triple]) -> (Vec<f64>, BTreeMap<Pair, f64>) {
    let (mut totals, mut pairs) = (vec![0.0; graph.relations().len()], BTreeMap::new());
    triples.iter().for_each(|triple| totals[triple.relation.index()] += 1.0);
    let found: Vec<Pair> = triples
        .par_iter()
        .flat_map_iter(|&triple| beside(graph, triple).map(move |(kind, _)| (triple.relation, kind)))
        .collect();
    found.into_iter().for_each(|pair| *pairs.entry(pair).or_default() += 1.0);
    (totals, pairs)
}

impl Companions {
    /// Also returns the share of the graph's triples' companions that get hidden, if they have any.
    pub fn decide(rule: HideRule, graph: &Graph, valid: &[Triple]) -> (Self, Option<f64>) {
        let ((train_totals, train_pairs), (valid_totals, valid_pairs)) =
            (count(graph, graph.triples()), count(graph, valid));
        let evidence: Vec<_> = train_pairs
            .iter()
            .map(|(pair, count)| {
                let rate = count / train_totals[pair.0.index()];
                (*pair, rate, rate * valid_totals[pair.0.index()], valid_pairs.get(pair).copied().unwrap_or(0.0))
            })
            .collect();
        let pooled = [false, true].map(|usual| {
            let members =
                evidence.iter().filter(|(_, rate, expected, _)| (*rate > USUALLY) == usual && *expected < ENOUGH_ALONE);
            members.fold((0.0, 0.0), |sums, (_, _, expected, seen)| (sums.0 + expected, sums.1 + seen))
        });
        let is_hidden =
            |&&(_, rate, expected, seen): &&(Pair, f64, f64, f64)| match (rule, pooled[usize::from(rate > USUALLY)]) {
                (HideRule::Triple, _) => false,
                (HideRule::Pair, _) => true,
                _ if expected >= ENOUGH_ALONE => seen < RARE * expected,
                (_, (expected, seen)) if expected >= ENOUGH_POOLED => seen < RARE * expected,
                _ => rate > NEARLY_ALWAYS,
            };
        let hidden: BTreeSet<Pair> = evidence.iter().filter(is_hidden).map(|entry| entry.0).collect();
        let share = hidden.iter().fold(0.0, |sum, pair| sum + train_pairs[pair]) / train_pairs.values().sum::<f64>();
        (Self(hidden), (!train_pairs.is_empty()).then_some(share))
    }

    /// The triple, and the facts that are hidden with it.
    pub fn with<'a>(&'a self, graph: &'a Graph, triple: Triple) -> impl Iterator<Item = Triple> + 'a {
        let hidden = beside(graph, triple).filter(move |(kind, _)| self.0.contains(&(triple.relation, *kind)));
        [triple].into_iter().chain(hidden.map(|(_, fact)| fact))
    }

    pub fn named(&self, graph: &Graph) -> Hiding {
        let used: BTreeSet<RelationId> = self.0.iter().flat_map(|(asked, kind)| [*asked, kind.relation()]).collect();
        let used: Vec<_> = used.into_iter().collect();
        let position = |relation| used.partition_point(|&other| other < relation) as u32;
        Hiding {
            relations: used.iter().map(|&relation| graph.relations().text(relation).to_owned()).collect(),
            pairs: self
                .0
                .iter()
                .map(|&(asked, kind)| (position(asked), position(kind.relation()), kind.toward() == Side::Head))
                .collect(),
        }
    }
}

impl Hiding {
    /// Each asked relation with a relation that is hidden beside it, and whether that edge runs from tail to head.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let name = |position: u32| self.relations.get(position as usize).map(String::as_str);
        self.pairs.iter().filter_map(move |&(asked, hidden, reversed)| Some((name(asked)?, name(hidden)?, reversed)))
    }

    pub(crate) fn on(&self, graph: &Graph) -> Companions {
        let pair = |(asked, hidden, reversed)| {
            let toward = if reversed { Side::Head } else { Side::Tail };
            Some((graph.relations().get(asked)?, Kind::new(graph.relations().get(hidden)?, toward)))
        };
        Companions(self.pairs().filter_map(pair).collect())
    }
}
