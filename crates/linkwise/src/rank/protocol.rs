//! Which triples of a data set are ranked, on which graph, and against what.

use linkwise_graph::message::{Job, message, setting};
use linkwise_graph::{Dataset, EntityId, FixedNegatives, Graph, Side, Triple};
use rand::seq::SliceRandom;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use super::EvalOptions;
use crate::known::Known;
use crate::random::{Purpose, stream};
use crate::{Error, Model, Result};

/// The held-out triples to rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Split {
    /// `test`, on the inference graph if there is one.
    #[default]
    Test,
    /// `valid`, on the training graph.
    Valid,
}

/// What was left out of a split, or is unusual in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Triples that were left out because the graph states them.
    pub in_graph: usize,
    /// Triples that were left out because their relation is not among the model's targets.
    pub off_target: usize,
    /// Queries that were left out because their answer is not among the candidates.
    pub not_candidates: usize,
    /// Triples with an entity that has no edge in the graph. They are ranked, unless only seen entities were asked for.
    pub unseen_entity: usize,
    /// Queries with an entity that NodePiece was not trained on, and has spelled from its edges.
    pub new_entity: usize,
    /// Queries whose relation the model has not learned. Each ties with all its rivals.
    pub unlearned_relation: usize,
    /// Queries with an entity that the model has no vector for. As the source it makes all rivals tie, and as the
    /// answer it comes last.
    pub unlearned_entity: usize,
}

pub(super) struct Protocol {
    pub known: Known,
    pub triples: Vec<Triple>,
    pub asked: Vec<(Triple, Side)>,
    /// Sorted and distinct.
    pub candidates: Option<Vec<EntityId>>,
    pub counts: Counts,
    /// Whether some triples were left out by chance.
    pub is_sample: bool,
    /// About what share of the split the model was trained on, if it shows that it was on any.
    pub trained_on_share: Option<f64>,
}

/// Keeps the items that pass, and counts the rest.
fn keep<T>(items: &mut Vec<T>, passes: impl FnMut(&T) -> bool) -> usize {
    let before = items.len();
    items.retain(passes);
    before - items.len()
}

impl Split {
    /// The graph that this split is ranked on, and whose ids it uses.
    pub fn graph(self, data: &Dataset) -> &Graph {
        if self == Split::Test { data.answering_graph() } else { &data.train }
    }

    /// The rivals that the data prescribes for this split, if it does.
    pub fn negatives(self, data: &Dataset) -> Option<&FixedNegatives> {
        if self == Split::Test { data.test_negatives() } else { data.valid_negatives() }
    }
}

impl Protocol {
    pub fn new(model: &Model, data: &Dataset, options: &EvalOptions) -> Result<Self> {
        let split = options.split;
        let graph = split.graph(data);
        let (mut triples, beside): (_, &[Triple]) = match (split, &data.inference) {
            (Split::Test, None) => (data.test.clone(), &data.valid),
            (Split::Test, Some(inference)) => (data.test.clone(), &inference.valid),
            (Split::Valid, None) => (data.valid.clone(), &data.test),
            (Split::Valid, Some(_)) => (data.valid.clone(), &[]),
        };
        if triples.is_empty() {
            return Err(Error::Unsuitable(message!(
                "the data has no {split} triples, and a graph's own triples cannot test it: make a folder with ",
                Job::Split,
                ", then train and evaluate on that"
            )));
        }
        let known = Known::new(graph, [&triples, beside].concat(), model.is_undirected());
        let mut seen = std::collections::HashSet::new();
        triples
            .retain(|triple| seen.insert(if model.is_undirected() { triple.mirror().min(*triple) } else { *triple }));
        let stated = Known::new(graph, vec![], model.is_undirected());
        let targets = &model.history.targets;
        let is_target =
            |triple: &Triple| targets.iter().any(|target| target == graph.relations().text(triple.relation));
        let is_seen = |triple: &Triple| !graph.edges(triple.head).is_empty() && !graph.edges(triple.tail).is_empty();
        let mut counts =
            Counts { in_graph: keep(&mut triples, |triple| !stated.contains(*triple)), ..Counts::default() };
        if !targets.is_empty() && model.abilities().is_tied_to_relations {
            counts.off_target = keep(&mut triples, is_target);
        }
        let trained_on_share = model.share_of_split_trained_on(graph, &known.beside_graph(), &triples);
        if let Some(share) = trained_on_share.filter(|_| !options.allow_leak && !triples.is_empty()) {
            let percent = (100.0 * share).ceil();
            return Err(Error::Unsuitable(message!(
                "the model was trained on about {percent:.0}% of these {split} triples, ",
                "so the figures would flatter it: train it on this split, and evaluate that model; ",
                setting("allow_leak").on(),
                " measures this one all the same"
            )));
        }
        let is_sample = options.sample.is_some_and(|sample| sample < triples.len());
        if let Some(sample) = options.sample {
            triples = triples.partial_shuffle(&mut stream(options.seed, Purpose::Sample, [1, 0]), sample).0.to_vec();
        }
        counts.unseen_entity = triples.iter().filter(|triple| !is_seen(triple)).count();
        triples.retain(|triple| !options.seen_only || is_seen(triple));
        let sides = Side::BOTH.into_iter().filter(|side| options.side.is_none_or(|only| only == *side));
        let mut asked: Vec<_> =
            triples.iter().flat_map(|&triple| sides.clone().map(move |side| (triple, side))).collect();
        let mut candidates = options.candidates.clone();
        if let Some(candidates) = &mut candidates {
            candidates.sort();
            candidates.dedup();
            counts.not_candidates =
                keep(&mut asked, |(triple, side)| candidates.binary_search(&triple.query(*side).1).is_ok());
        }
        if asked.is_empty() {
            let Counts { in_graph, off_target, not_candidates, .. } = counts;
            return Err(Error::Unsuitable(message!(
                "no {split} triple is left to rank: {in_graph} are in the graph, ",
                "{off_target} are not of the model's targets, and {not_candidates} answers are not candidates; ",
                Job::Split,
                " makes splits that do not overlap"
            )));
        }
        Ok(Self { known, triples, asked, candidates, counts, is_sample, trained_on_share })
    }
}
