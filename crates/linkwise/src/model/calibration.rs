//! From scores to probabilities.
//!
//! Of the answers that are given probability p, to questions that have a held-out answer, a share p are held-out facts.
//! A score alone cannot say that, since only its lead over its rivals counts. So the probability is a rising function
//! of the answer's share in a softmax over the query's best new answers, and of how many answers the query has already.

use linkwise_graph::Graph;
use serde::{Deserialize, Serialize};

use super::used_relations;
use crate::regression::{Contest, Observation, Prior, fit_logistic, fit_softmax, sigmoid};

/// The best new answers of a query that an answer is compared with.
pub(crate) const LEADERS: usize = 100;
/// With fewer held-out queries than this, a fit would be a guess.
const FEWEST_QUERIES: usize = 20;
/// The log-odds of a share at which the function may bend.
const BENDS: [f64; 3] = [-4.0, -1.5, 1.0];
/// A share is kept this far from 1, where its odds would be infinite.
const LEAST_REST: f64 = 1e-4;
/// A constant, the number of stated answers, and each stretch between the bends.
const FEATURES: usize = 2 + BENDS.len() + 1;

/// What an answer's score is set against.
pub(crate) struct Competition {
    /// The scores of the query's [`LEADERS`], the best first.
    pub leaders: Vec<f32>,
    /// How many answers to the query the graph states.
    pub stated: usize,
}

/// A held-out query's new answers, and which of them are facts.
pub(crate) struct Outcome {
    pub competition: Competition,
    pub scores: Vec<f32>,
    pub is_fact: Vec<bool>,
    /// How many queries it stands for.
    pub weight: f64,
}

/// Its fields, and how they are used, are part of the model file's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// What scores are multiplied by in the softmax.
    sharpness: f64,
    weights: [f64; FEATURES],
    /// The held-out queries that it was fitted on.
    pub queries: usize,
    /// For a model that answers on any graph, the [`relations_digest`] of the only one that the fit carries to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relations: Option<u32>,
}

/// Tells graphs with other relations apart.
fn relations_digest(graph: &Graph) -> u32 {
    let names: Vec<&str> = used_relations(graph).into_iter().map(|id| graph.relations().text(id)).collect();
    crc32fast::hash(names.join("\n").as_bytes())
}

impl Competition {
    /// The features of any score. There must be a leader.
    fn features(&self, sharpness: f64) -> impl Fn(f32) -> [f64; FEATURES] {
        let highest = f64::from(self.leaders[0]);
        let lead = move |score: f32| sharpness * (f64::from(score) - highest);
        let log_total = self.leaders.iter().map(|&score| lead(score).exp()).sum::<f64>().ln();
        let stated = (self.stated as f64).ln_1p();
        move |score| {
            let log_share = lead(score) - log_total;
            let odds = log_share.min(0.0) - (1.0 - log_share.exp()).max(LEAST_REST).ln();
            let [low, middle, high] = BENDS;
            [
                1.0,
                stated,
                odds.min(low) - low,
                odds.clamp(low, middle),
                odds.clamp(middle, high) - middle,
                odds.max(high) - high,
            ]
        }
    }
}

impl Outcome {
    fn contest(&self) -> Contest {
        let those = |wanted: bool| {
            self.scores
                .iter()
                .zip(&self.is_fact)
                .filter(|(_, is_fact)| **is_fact == wanted)
                .map(|(&score, _)| score)
                .collect()
        };
        Contest { answers: those(true), rivals: those(false) }
    }
}

impl Calibration {
    /// None if there are too few outcomes.
    pub fn fit(outcomes: &[Outcome]) -> Option<Self> {
        let outcomes: Vec<&Outcome> = outcomes.iter().filter(|one| !one.competition.leaders.is_empty()).collect();
        if outcomes.len() < FEWEST_QUERIES {
            return None;
        }
        let contests: Vec<Contest> = outcomes.iter().map(|outcome| outcome.contest()).collect();
        let sharpness = fit_softmax(&contests, vec![0.0]).weights[0];
        let mean_weight = outcomes.iter().map(|outcome| outcome.weight).sum::<f64>() / outcomes.len() as f64;
        let mut observations = Vec::new();
        for outcome in &outcomes {
            let features = outcome.competition.features(sharpness);
            let weight = outcome.weight / mean_weight;
            let answers = outcome.scores.iter().zip(&outcome.is_fact);
            observations.extend(answers.map(|(&score, &is_true)| Observation {
                features: features(score),
                is_true,
                weight,
            }));
        }
        // Without data the probability is the share itself. It never falls as the score rises.
        let constant = Prior { expected: 0.0, strength: 0.1, least: f64::NEG_INFINITY };
        let stated = Prior { strength: 2.0, ..constant };
        let slope = Prior { expected: 1.0, strength: 1.0, least: 0.0 };
        let weights = fit_logistic(&observations, [constant, stated, slope, slope, slope, slope]);
        Some(Self { sharpness, weights, queries: outcomes.len(), relations: None })
    }

    /// The same fit, for graphs with these relations alone.
    pub fn only_for(self, graph: &Graph) -> Self {
        Self { relations: Some(relations_digest(graph)), ..self }
    }

    pub fn carries_to(&self, graph: &Graph) -> bool {
        self.relations.is_none_or(|own| own == relations_digest(graph))
    }

    /// The probability of any new answer with a given score. None if the query has no new answers.
    pub fn against(&self, competition: &Competition) -> Option<impl Fn(f32) -> f32> {
        let features = (!competition.leaders.is_empty()).then(|| competition.features(self.sharpness))?;
        Some(move |score| sigmoid(features(score).iter().zip(self.weights).map(|(x, weight)| x * weight).sum()) as f32)
    }
}
