//! From a pair's score and place among its relation's, to its chance of being a held-out fact.
//!
//! A query's probabilities suppose that it lacks an answer, which most do not. So these are fitted apart, on the best
//! pairs of the search itself: one logistic curve for all relations, and then each relation's own, drawn toward that.

use std::collections::HashSet;

use linkwise_graph::Triple;
use rayon::prelude::*;

use super::search::Found;
use super::{Basis, Expectation, Proposal};
use crate::regression::{Observation, Prior, fit_partly_seen, sigmoid};

/// With fewer held-out facts among the best pairs, the search has found nothing to learn from.
const FEWEST_FOUND: usize = 3;
/// A constant, the score in two stretches, and the place in three. Many curves level off at the top of the list, which
/// is the part that people read, and a straight one would promise far too much there.
const FEATURES: usize = 6;
/// What the weights are taken to be before any fact is seen.
const USUAL_WEIGHTS: [f64; FEATURES] = [-2.0, 0.25, 0.5, 0.25, 0.5, 0.5];
/// How strongly a relation's weights are drawn toward the common ones.
const PULLS: [f64; FEATURES] = [0.5, 4.0, 4.0, 2.0, 2.0, 2.0];
/// The second stretch of places ends at this many for each held-out fact.
const MIDDLE_PLACES: f64 = 4.0;
/// The held-out facts that any stretch of a curve rests on, if there are so many.
const LEANED_ON: usize = 30;
/// The standard deviations that hold 95% of a normal distribution.
const Z: f64 = 1.96;

/// The facts that the fit is shown, and those that it is to predict.
pub(super) struct Evidence {
    facts: HashSet<Triple>,
    basis: Basis,
    /// The facts to predict for each that is shown.
    ratio: f64,
}

impl Evidence {
    pub fn new(facts: &[Triple], basis: Basis, tested: usize) -> Self {
        let is_tested = matches!(basis, Basis::Validation(_)) && tested > 0;
        let ratio = if is_tested { tested as f64 / facts.len().max(1) as f64 } else { 1.0 };
        Self { facts: facts.iter().copied().collect(), basis, ratio }
    }

    /// Of the held-out facts in the list that is fitted on, the share that the fit is shown.
    fn seen(&self) -> f64 {
        match self.basis {
            Basis::Validation(_) => (1.0 + self.ratio).recip(),
            Basis::Hidden(_) => 1.0,
        }
    }
}

/// One relation's curve.
struct Curve {
    /// The scores of the pool that it was fitted on.
    scores: Vec<f32>,
    /// The places of the pool's pairs that are not held-out facts.
    other_places: Vec<u32>,
    /// Scores and places are measured from where a perfect list would run out of facts.
    held_out: f64,
    weights: [f64; FEATURES],
    /// So many facts cannot show that any chance is higher than this.
    ceiling: f64,
}

impl Curve {
    fn features(&self, place: u32, score: f32, spread: f64) -> [f64; FEATURES] {
        let reference = self.scores.get(self.held_out as usize).or(self.scores.last()).copied().unwrap_or(score);
        let lead = ((f64::from(score) - f64::from(reference)) / spread).asinh();
        let height = ((self.held_out + 1.0) / (f64::from(place) + 1.0)).ln();
        let bend = -MIDDLE_PLACES.ln();
        [1.0, lead.max(0.0), lead.min(0.0), height.max(0.0), height.clamp(bend, 0.0), (height - bend).min(0.0)]
    }

    /// The place and score in the pool that match a place in a list without the held-out facts.
    fn among_held_out(&self, place: u32) -> (u32, f32) {
        let held_out = (self.scores.len() - self.other_places.len()) as u32;
        let place = self.other_places.get(place as usize).copied().unwrap_or(place + held_out);
        (place, self.scores.get(place as usize).or(self.scores.last()).copied().unwrap_or(0.0))
    }
}

pub(super) struct Chances {
    curves: Vec<Curve>,
    /// The standard deviation of the scores within a pool.
    spread: f64,
    basis: Basis,
    seen: f64,
    ratio: f64,
    /// The held-out facts in the pools.
    found: usize,
}

fn spread_within(found: &[Found]) -> f64 {
    let squares = |list: &Found| {
        let scores = || list.pool.iter().map(|pair| f64::from(pair.score));
        let mean = scores().sum::<f64>() / list.pool.len() as f64;
        scores().map(|score| (score - mean).powi(2)).sum::<f64>()
    };
    let pairs: usize = found.iter().map(|list| list.pool.len()).sum();
    (found.iter().map(squares).sum::<f64>() / pairs.max(1) as f64).sqrt().max(1e-30)
}

impl Chances {
    /// None if hardly any of the facts are in the pools.
    pub fn fit(found: &[Found], evidence: &Evidence) -> Option<Self> {
        let spread = spread_within(found);
        let seen = evidence.seen();
        let mut curves = Vec::new();
        let mut observations = Vec::new();
        let mut stretches = Vec::new();
        for list in found {
            let scores = list.pool.iter().map(|pair| pair.score).collect();
            let ceiling = 1.0 - (list.held_out + 2.0).recip();
            let others = list.pool.iter().filter(|pair| !list.is_among(pair.triple, &evidence.facts));
            let other_places = others.map(|pair| pair.place).collect();
            let curve = Curve { scores, other_places, held_out: list.held_out, weights: [0.0; FEATURES], ceiling };
            stretches.push(observations.len()..observations.len() + list.pool.len());
            observations.extend(list.pool.iter().map(|pair| Observation {
                features: curve.features(pair.place, pair.score, spread),
                is_true: list.is_among(pair.triple, &evidence.facts),
                weight: 1.0,
            }));
            curves.push(curve);
        }
        let found = observations.iter().filter(|one| one.is_true).count();
        if found < FEWEST_FOUND {
            return None;
        }
        // No slope is negative, so within a relation the chance never rises as the score falls.
        let mut vague = USUAL_WEIGHTS.map(|expected| Prior { expected, strength: 1.0, least: 0.0 });
        vague[0] = Prior { strength: 0.05, least: f64::NEG_INFINITY, ..vague[0] };
        let common = fit_partly_seen(&observations, vague, seen);
        let near_common = std::array::from_fn(|at| Prior { expected: common[at], strength: PULLS[at], ..vague[at] });
        curves.par_iter_mut().zip(stretches).for_each(|(curve, stretch)| {
            curve.weights = fit_partly_seen(&observations[stretch], near_common, seen);
        });
        Some(Self { curves, spread, basis: evidence.basis, seen, ratio: evidence.ratio, found })
    }

    /// `relation` is the position among those that were searched.
    pub fn of(&self, relation: usize, place: u32, score: f32) -> f32 {
        let curve = &self.curves[relation];
        let (place, score) = match self.basis {
            Basis::Validation(_) => (place, score),
            // The fit was on another graph, and for a blend on fewer members, so scores do not carry over. Nor does the
            // bare place: the hidden facts filled the top there, and this list may have nothing like them.
            Basis::Hidden(_) => curve.among_held_out(place),
        };
        let features = curve.features(place, score, self.spread);
        let held_out = sigmoid(features.iter().zip(curve.weights).map(|(feature, weight)| feature * weight).sum());
        let chance = match self.basis {
            // A listed pair is known to be no validation triple.
            Basis::Validation(_) => (1.0 - self.seen) * held_out / (1.0 - self.seen * held_out),
            // A pair is as likely to be missing as to be hidden, and the one that stands in here was not hidden.
            Basis::Hidden(_) => held_out / (1.0 - held_out),
        };
        chance.min(curve.ceiling) as f32
    }

    pub fn expectation(&self, facts: &[Proposal]) -> Expectation {
        let chances = || facts.iter().filter_map(|fact| fact.probability).map(f64::from);
        let count: f64 = chances().sum();
        let own_luck: f64 = chances().map(|chance| chance * (1.0 - chance)).sum();
        // The facts that the fit saw fell by luck too. A short list's part of a curve also leans on those below it.
        let behind_fit = (count / self.ratio).max(self.found.min(LEANED_ON) as f64);
        let deviation = (own_luck + count * count / behind_fit).sqrt();
        let interval =
            [(count - Z * deviation).floor() as usize, facts.len().min((count + Z * deviation).ceil() as usize)];
        Expectation { count, interval, basis: self.basis }
    }
}
