//! One evaluator for every model: each held-out triple is ranked from both ends against all entities of the graph,
//! less the other known answers of every split, or else against the negatives that the data fixes for it.

mod baseline;
mod best_simple;
mod breakdown;
mod fixed;
mod lists;
mod metrics;
mod outside;
mod protocol;
mod ranking;
mod ranks;
mod relations;
mod reliability;
mod separation;
mod shares;
mod sources;

use std::collections::BTreeMap;

use linkwise_graph::message::Message;
use linkwise_graph::{Dataset, EntityId, Side, Triple};
use serde::Serialize;

pub(crate) use baseline::{BaselineComparison, POPULARITY};
pub use best_simple::BestSimple;
pub use breakdown::{By, Group};
pub(crate) use fixed::rank_fixed;
pub use lists::{ListMetrics, PerListMetric};
pub(crate) use metrics::Z;
pub use metrics::{Metrics, PerMetric};
pub use outside::{QueryBatch, evaluate_outside};
pub use protocol::{Counts, Split};
use ranking::Ranking;
pub(crate) use ranks::rank_all;
pub use ranks::{Rank, Ties};
pub(crate) use relations::rank_relations;
pub use reliability::{Bin, Reliability};
pub use separation::Separation;
pub(crate) use separation::{sample_false, separate};
pub use shares::{NumberedRank, ShareRanker, evaluate_shares};

use crate::model::simple::SimpleMethod;
pub use crate::progress::Watch;
use crate::progress::{report, unwatched};
use crate::recipe::TaskKind;
use crate::{Model, Result};

/// The false triples for AUROC and average precision.
#[derive(Clone, Debug, Default)]
pub enum FalseTriples {
    /// Sampled for an undirected model, and otherwise none.
    #[default]
    Auto,
    /// For each true triple, its relation between a random pair that is not known to have it.
    Sampled,
    /// These.
    Given(Vec<Triple>),
}

/// What to measure. Ids are those of [`Split::graph`].
///
/// Fields may be added, so end a literal with `..EvalOptions::default()`.
#[derive(Clone, Debug, Default)]
pub struct EvalOptions {
    /// The triples to rank.
    pub split: Split,
    /// Whether entities or relations are ranked. By default, whichever the model was trained to predict.
    pub task: Option<TaskKind>,
    /// Where an answer is placed among equal scores.
    pub ties: Ties,
    /// Also give the metrics for these parts of the queries.
    pub by: Vec<By>,
    /// Ask only for this end.
    pub side: Option<Side>,
    /// Rank only against these entities, and ask only for the ends that are among them. They replace any fixed negatives.
    pub candidates: Option<Vec<EntityId>>,
    /// Leave out triples with an entity that has no edge in the graph, as NodePiece's paper does.
    pub seen_only: bool,
    /// Rank only this many triples, drawn at random.
    pub sample: Option<usize>,
    /// The false triples for AUROC and average precision.
    pub false_triples: FalseTriples,
    /// Measure even a model that was trained on some of the triples, which is otherwise refused.
    pub allow_leak: bool,
    /// Try no simple method, which saves their time.
    pub without_simple: bool,
    /// The seed of whatever is drawn.
    pub seed: u64,
}

/// One model's figures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// From ranking.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// From each query's first ten answers. None for a sample, which lacks some of a query's answers.
    #[serde(flatten, serialize_with = "lists::fields_or_nulls")]
    pub lists: Option<ListMetrics>,
    /// From false triples, if there were any.
    #[serde(flatten)]
    pub separation: Option<Separation>,
}

/// A model's figures, beside those of popularity and of the best simple method.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The model's.
    #[serde(flatten)]
    pub figures: Figures,
    /// Those of the `degree` method on the same queries.
    pub baseline: Figures,
    /// Those of the simple method that did best on validation triples. None if none could be tried.
    pub best_simple: Option<BestSimple>,
    /// The simple methods that were not tried, since they would have taken too much time or memory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_simple: Vec<SimpleMethod>,
    /// How the probabilities of the first answers bear out, if the model has any and ranks among all entities.
    #[serde(flatten)]
    pub reliability: Option<Reliability>,
    /// The triples that were ranked.
    pub split: Split,
    /// The part of them that was asked for.
    pub task: TaskKind,
    /// How many rivals the data fixed for each query, if it was not ranked against all entities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_negatives: Option<usize>,
    /// The rule for equal scores.
    pub ties: Ties,
    /// What was left out, or is unusual.
    pub counts: Counts,
    /// The metrics of each part that was asked for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by: BTreeMap<By, Vec<Group>>,
    /// About what share of the triples the model was trained on, if it shows that it was on any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trained_on_share: Option<f64>,
    /// What the model and the data mean for the figures, in words.
    #[serde(skip)]
    pub(crate) remarks: Vec<Message>,
    /// Each query's rank.
    #[serde(skip)]
    pub ranks: Vec<Rank>,
}

/// Ranks a split of the data with a model.
pub fn evaluate(model: &Model, data: &Dataset, options: &EvalOptions) -> Result<Evaluation> {
    evaluate_watched(model, data, options, &mut unwatched)
}

/// Like [`evaluate`], reporting progress.
pub fn evaluate_watched(model: &Model, data: &Dataset, options: &EvalOptions, watch: Watch) -> Result<Evaluation> {
    let ranking = Ranking::new(model, data, options)?;
    ranking.run(model.for_data(data, watch)?.prepare(ranking.graph())?, data, watch)
}
