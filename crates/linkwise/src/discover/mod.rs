//! The likeliest facts that a graph lacks. [`Session::discover`](crate::Session::discover) finds them.
//!
//! `sources` chooses the entities to ask about, `search` scores their pairs from both ends, and `chances` learns from
//! held-out facts how often a pair in each place is one. Nothing before the last step depends on `k`, so a longer list
//! starts with a shorter one.

mod chances;
mod search;
mod sources;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use linkwise_graph::split::{HoldOut, hold_out};
use linkwise_graph::{Dataset, EntityId, Graph, Labels, RelationId, Triple};

use crate::predict::Hider;
use crate::progress::Watch;
use crate::{Predictor, Result};
use chances::{Chances, Evidence};
use search::{Found, Pair, Wanted};
use sources::{Plan, Scope};

/// With fewer held-out facts than this, a probability would be a guess.
const FEWEST_HELD_OUT: usize = 10;
/// The share of the facts that is hidden where the data has no validation triples.
const HIDDEN_SHARE: f64 = 0.1;

/// Where to look, and how far.
///
/// Fields may be added, so end a literal with `..DiscoverOptions::default()`.
#[derive(Clone, Debug)]
pub struct DiscoverOptions {
    /// How many facts to give.
    pub k: usize,
    /// Only these relations, or none for all that the model has learned.
    pub relations: Vec<RelationId>,
    /// The only entities that may be heads. By default, those of the types that the relation has at that end.
    pub heads: Option<Vec<EntityId>>,
    /// Likewise, for tails.
    pub tails: Option<Vec<EntityId>>,
    /// The most facts that one entity may be in.
    pub per_entity: Option<usize>,
    /// About how long the search may take on two cores. It goes by an estimate of the work and not by the clock, so
    /// every machine gives the same list.
    pub budget: Duration,
    /// The seed of the facts that are hidden, if any are.
    pub seed: u64,
}

impl Default for DiscoverOptions {
    fn default() -> Self {
        let budget = Duration::from_secs(300);
        Self { k: 50, relations: Vec::new(), heads: None, tails: None, per_entity: None, budget, seed: 0 }
    }
}

/// A fact that neither the graph nor the validation triples state.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Proposal {
    /// The fact.
    pub triple: Triple,
    /// The mean of its scores from both ends.
    pub score: f32,
    /// Its chance to be a held-out fact, in the sense of the list's [`Basis`].
    pub probability: Option<f32>,
    /// Whether it is one of the data's test triples.
    pub is_test: bool,
}

/// What a list's probabilities were fitted on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// This many validation triples. A probability is the chance to be a test triple or, if the data has none, to be
    /// among as many missing facts as there are validation triples.
    Validation(usize),
    /// This many of the graph's own facts, hidden. A probability supposes that the graph lacks as many again.
    Hidden(usize),
}

/// How many of a list's rows should be held-out facts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expectation {
    /// The sum of the probabilities.
    pub count: f64,
    /// The least and the most, 19 times in 20.
    pub interval: [usize; 2],
    /// What that rests on.
    pub basis: Basis,
}

/// The result of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Discovery {
    /// The likeliest first. Within a relation, that is the order of the scores.
    pub facts: Vec<Proposal>,
    /// None if there are no probabilities.
    pub expected: Option<Expectation>,
    /// The relations that were searched.
    pub relations: Vec<RelationId>,
    /// About what share of the missing facts lie between entities that were asked about. It is 1 only if all were.
    pub coverage: f64,
    /// How many of the facts are test triples, if the data has any of these relations.
    pub in_test: Option<usize>,
    /// Whether the model was trained on the test triples. They then show nothing, and are not marked.
    pub has_seen_test: bool,
    /// Whether a larger budget would have asked about more entities.
    pub is_budget_spent: bool,
}

impl Discovery {
    /// Whether a probability is the chance to be one of the data's test triples.
    pub fn predicts_test(&self) -> bool {
        self.in_test.is_some() && self.expected.is_some_and(|expected| matches!(expected.basis, Basis::Validation(_)))
    }
}

/// Keeps each item unless one of its fact's entities is in `most` earlier ones.
fn limit_per_entity<T>(items: &mut Vec<T>, most: Option<usize>, triple: impl Fn(&T) -> Triple) {
    let Some(most) = most else { return };
    let mut rows = HashMap::<EntityId, usize>::new();
    items.retain(|item| {
        let ends = HashSet::from([triple(item).head, triple(item).tail]);
        let has_room = ends.iter().all(|end| rows.get(end).is_none_or(|&count| count < most));
        ends.into_iter().filter(|_| has_room).for_each(|end| *rows.entry(end).or_default() += 1);
        has_room
    });
}

/// The facts that probabilities are fitted on.
enum Teacher {
    Validation(Vec<Triple>),
    /// With a predictor that lacks them.
    Hidden(Vec<Triple>, Box<Predictor>),
}

impl Teacher {
    fn facts(&self) -> &[Triple] {
        let (Self::Validation(facts) | Self::Hidden(facts, _)) = self;
        facts
    }

    /// None if there are too few facts of either kind.
    fn choose(
        predictor: &Predictor,
        valid: &[Triple],
        labels: &Labels,
        scope: &Scope,
        seed: u64,
    ) -> Result<Option<Self>> {
        let model = &predictor.scope.model;
        let graph = predictor.graph();
        let within =
            |facts: &[Triple]| -> Vec<Triple> { facts.iter().copied().filter(|&fact| scope.has(fact)).collect() };
        let mut held = within(valid);
        held.retain(|&fact| !graph.contains(fact));
        if held.len() >= FEWEST_HELD_OUT && model.share_trained_on(graph, &held).is_none() {
            return Ok(Some(Self::Validation(held)));
        }
        if model.forgetful().is_none() {
            return Ok(None);
        }
        let targets = scope.relations.clone();
        let undirected = model.is_undirected();
        let hidden =
            hold_out(graph, &HoldOut { share: HIDDEN_SHARE, targets, undirected, seed, ..HoldOut::default() }).held;
        let held = within(&hidden);
        if held.len() < FEWEST_HELD_OUT {
            return Ok(None);
        }
        Ok(Some(Self::Hidden(held, Box::new(Hider::new(model, graph, labels)?.without(&hidden)?))))
    }
}

/// Divides the held-out facts among the relations as the stated ones are, so that the fit's features owe nothing to
/// its labels.
fn held_out_by_relation(graph: &Graph, scope: &Scope, held_out: usize) -> HashMap<RelationId, f64> {
    let mut counts = HashMap::<RelationId, f64>::new();
    graph
        .triples()
        .iter()
        .filter(|&&fact| scope.has(fact))
        .for_each(|fact| *counts.entry(fact.relation).or_default() += 1.0);
    let stated: f64 = counts.values().sum();
    counts.values_mut().for_each(|count| *count *= held_out as f64 / stated);
    counts
}

/// The test triples within the scope, or none if the model was trained on them.
fn unseen_test(predictor: &Predictor, data: &Dataset, valid: &[Triple], scope: &Scope) -> Option<HashSet<Triple>> {
    let graph = predictor.graph();
    let new =
        |facts: &[Triple]| -> HashSet<Triple> { facts.iter().copied().filter(|&fact| !graph.contains(fact)).collect() };
    let held_out = Vec::from_iter(new(&[valid, &data.test].concat()));
    let test: Vec<Triple> = new(&data.test).into_iter().filter(|&fact| scope.has(fact)).collect();
    let is_seen =
        !test.is_empty() && predictor.scope.model.share_of_split_trained_on(graph, &held_out, &test).is_some();
    (!is_seen).then(|| test.into_iter().collect())
}

/// `relations` are those to search, which the model can answer.
pub(crate) fn discover(
    predictor: &mut Predictor,
    data: &Dataset,
    relations: Vec<RelationId>,
    options: &DiscoverOptions,
    watch: Watch,
) -> Result<Discovery> {
    let graph = predictor.graph().clone();
    let valid = data.inference.as_ref().map_or(&data.valid, |inference| &inference.valid);
    let scope = Scope::new(predictor, &data.labels, relations, options);
    let mut teacher = Teacher::choose(predictor, valid, &data.labels, &scope, options.seed)?;
    let held = teacher.as_ref().map_or(&[][..], Teacher::facts).to_vec();
    let is_searched_twice = matches!(teacher, Some(Teacher::Hidden(..)));
    let seconds = options.budget.as_secs_f64() / if is_searched_twice { 2.0 } else { 1.0 };

    let wanted = Wanted {
        k: options.k,
        per_entity: options.per_entity,
        left_out: valid.iter().copied().collect(),
        held_out: held_out_by_relation(&graph, &scope, held.len()),
    };
    let plan = Plan::new(predictor, &scope, seconds);
    let found = search::search(predictor, &plan, &scope, &wanted, watch)?;
    let trial = match &mut teacher {
        Some(Teacher::Hidden(_, lacking)) => {
            let plan = Plan::new(lacking, &scope, seconds);
            Some(search::search(lacking, &plan, &scope, &Wanted { k: 0, per_entity: None, ..wanted }, watch)?)
        }
        _ => None,
    };

    let test = unseen_test(predictor, data, valid, &scope);
    let has_seen_test = test.is_none();
    let test = test.unwrap_or_default();
    let basis = if is_searched_twice { Basis::Hidden(held.len()) } else { Basis::Validation(held.len()) };
    let evidence = Evidence::new(&held, basis, test.len());
    let chances = teacher.and_then(|_| Chances::fit(trial.as_ref().unwrap_or(&found), &evidence));
    let facts = best_of_all(&found, chances.as_ref(), &test, options);
    Ok(Discovery {
        expected: chances.map(|chances| chances.expectation(&facts)),
        in_test: (!test.is_empty()).then(|| facts.iter().filter(|fact| fact.is_test).count()),
        has_seen_test,
        coverage: plan.coverage,
        is_budget_spent: plan.is_budget_spent,
        relations: scope.relations,
        facts,
    })
}

/// The relations' lists as one.
fn best_of_all(
    found: &[Found],
    chances: Option<&Chances>,
    test: &HashSet<Triple>,
    options: &DiscoverOptions,
) -> Vec<Proposal> {
    let mut facts = Vec::new();
    for (number, list) in found.iter().enumerate() {
        facts.extend(list.listed.iter().map(|&Pair { triple, score, place }| Proposal {
            triple,
            score,
            probability: chances.map(|chances| chances.of(number, place, score)),
            is_test: list.is_among(triple, test),
        }));
    }
    // The sort is stable, so equal rows keep their relation's order.
    let chance = |fact: &Proposal| fact.probability.unwrap_or(0.0);
    facts.sort_by(|a, b| chance(b).total_cmp(&chance(a)).then(b.score.total_cmp(&a.score)));
    limit_per_entity(&mut facts, options.per_entity, |fact| fact.triple);
    facts.truncate(options.k);
    facts
}
