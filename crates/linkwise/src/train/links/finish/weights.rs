//! Choosing a blend's members and their weights.
//!
//! It starts from NBFNet, or from a member that is clearly better, and adds whichever other helps most, for as long as
//! one does. With a few dozen validation triples, only a member that helps much gets in. A kind of query that
//! has many then gets weights of its own, if they are clearly better.

use std::collections::BTreeMap;

use linkwise_graph::Kind;
use rayon::prelude::*;

use super::shortlists::{Shortlist, Standing};
use crate::leaders::best;
use crate::model::blend::squashed;
use crate::model::calibration::{Calibration, Competition, LEADERS, Outcome};
use crate::regression::{Contest, fit_softmax, softmax_loss};

/// A member must lower the summed cross-entropy by this much, which a useless one does about once in 100 times,
const BEYOND_CHANCE: f64 = 3.0;
/// and raise the MRR by this share of it, to be worth its time in every answer.
const LEAST_GAIN: f64 = 0.003;
/// The standard errors by which a member must beat NBFNet for the choice to start from it.
const CLEAR_LEAD: f64 = 2.0;
/// A kind of query needs this many validation queries for weights of its own.
const FEWEST_OF_KIND: usize = 50;
/// What a kind of query may multiply one member's weight by, and the standard errors that this must gain.
const DAMPING: f64 = 0.2;
const LEAD_TO_DAMP: f64 = 1.0;
/// The units that are tried for a count, as shares of the answers' usual count.
const UNITS: [f32; 4] = [0.02, 0.1, 0.5, 2.5];

/// Some members with their weights.
#[derive(Clone)]
pub(super) struct Weighting {
    members: Vec<usize>,
    weights: Vec<f64>,
    loss: f64,
    pub mrr: f64,
    /// The members' weights for the kinds of query that have their own.
    by_kind: BTreeMap<Kind, Vec<f64>>,
}

impl Shortlist {
    /// The rows of these members' scores, for the candidates of one standing.
    fn rows(&self, standing: Standing, members: &[usize]) -> Vec<f32> {
        let wanted = (0..self.candidates.len()).filter(|&at| self.candidates[at].standing == standing);
        wanted.flat_map(|at| members.iter().map(move |&member| self.scores[member][at])).collect()
    }

    fn contest(&self, members: &[usize]) -> Contest {
        Contest { answers: self.rows(Standing::Sampled, members), rivals: self.rows(Standing::Rival, members) }
    }

    fn blended(&self, members: &[usize], weights: &[f64]) -> Vec<f32> {
        let sum = |at: usize| {
            members.iter().zip(weights).map(|(&member, &weight)| weight as f32 * self.scores[member][at]).sum()
        };
        (0..self.candidates.len()).map(sum).collect()
    }

    /// The sum of the sampled answers' reciprocal ranks. One that is on no member's list adds nothing.
    fn reciprocal_ranks(&self, scores: &[f32]) -> f64 {
        let of = |standing| scores.iter().zip(&self.candidates).filter(move |(_, one)| one.standing == standing);
        let rank = |(answer, _): (&f32, _)| {
            let ahead =
                of(Standing::Rival).map(|(rival, _)| f64::from(rival > answer) + 0.5 * f64::from(rival == answer));
            1.0 + ahead.sum::<f64>()
        };
        of(Standing::Sampled).map(rank).map(f64::recip).sum()
    }
}

fn reciprocal_ranks_of_each(lists: &[Shortlist], members: &[usize], weights: &[f64]) -> Vec<f64> {
    lists.par_iter().map(|list| list.reciprocal_ranks(&list.blended(members, weights))).collect()
}

/// The MRR of these members under these weights.
pub(super) fn mrr(lists: &[Shortlist], members: &[usize], weights: &[f64]) -> f64 {
    let answers: usize = lists.iter().map(|list| list.held_out.sampled.len()).sum();
    reciprocal_ranks_of_each(lists, members, weights).iter().sum::<f64>() / answers as f64
}

/// The challenger whose reciprocal ranks are furthest above the `holder`'s, if any is by this many standard errors.
fn clear_winner<T>(holder: &[f64], challengers: impl Iterator<Item = (T, Vec<f64>)>, errors: f64) -> Option<T> {
    let clear_lead = |(challenger, own): (T, Vec<f64>)| {
        let gains = || own.iter().zip(holder).map(|(own, held)| own - held);
        let lead: f64 = gains().sum();
        let standard_error = gains().map(|gain| gain * gain).sum::<f64>().sqrt();
        (lead > errors * standard_error).then_some((challenger, lead))
    };
    let best = challengers.filter_map(clear_lead).reduce(|best, other| if other.1 > best.1 { other } else { best });
    best.map(|(challenger, _)| challenger)
}

/// The first of the `offered` members, or the best of those that beat it by more than luck would.
fn member_to_start_from(lists: &[Shortlist], offered: &[usize]) -> usize {
    let alone = |&member: &usize| (member, reciprocal_ranks_of_each(lists, &[member], &[1.0]));
    let (first, of_first) = alone(&offered[0]);
    clear_winner(&of_first, offered[1..].iter().map(alone), CLEAR_LEAD).unwrap_or(first)
}

/// The weights with one member's turned down, if that ranks better. A softmax also rewards a member for ordering the
/// far end of a list, where nobody looks.
fn with_one_damped(lists: &[Shortlist], members: &[usize], weights: &[f64]) -> Option<Vec<f64>> {
    let damped = |at: usize| {
        let mut weights = weights.to_vec();
        weights[at] *= DAMPING;
        let ranks = reciprocal_ranks_of_each(lists, members, &weights);
        (weights, ranks)
    };
    let as_they_are = reciprocal_ranks_of_each(lists, members, weights);
    let better = clear_winner(&as_they_are, (0..members.len()).map(damped), LEAD_TO_DAMP)?;
    // All kinds of query share one calibration, so their scores must be on the softmax's scale.
    let contest = |list: &Shortlist| {
        let scores = list.blended(members, &better);
        let of = |standing| scores.iter().zip(&list.candidates).filter(move |(_, one)| one.standing == standing);
        let [answers, rivals] =
            [Standing::Sampled, Standing::Rival].map(|standing| of(standing).map(|(&score, _)| score).collect());
        Contest { answers, rivals }
    };
    let scale = fit_softmax(&lists.iter().map(contest).collect::<Vec<_>>(), vec![1.0]).weights[0];
    (scale as f32 > 0.0).then(|| better.iter().map(|weight| scale * weight).collect())
}

/// Finds the unit in which a member's counts tell most, and squashes them in it.
pub(super) fn squash(lists: &mut [Shortlist], member: usize) -> f32 {
    let mut of_answers: Vec<f32> = lists.iter().flat_map(|list| list.rows(Standing::Sampled, &[member])).collect();
    of_answers.retain(|&score| score > 0.0);
    of_answers.sort_by(f32::total_cmp);
    let usual = of_answers.get(of_answers.len() / 2).map_or(1.0, |&median| median.max(1e-12));
    let loss = |unit: f32| {
        let in_units = |scores: Vec<f32>| scores.into_iter().map(|score| squashed(score, unit)).collect();
        let contest = |list: &Shortlist| {
            let Contest { answers, rivals } = list.contest(&[member]);
            Contest { answers: in_units(answers), rivals: in_units(rivals) }
        };
        fit_softmax(&lists.iter().map(contest).collect::<Vec<_>>(), vec![0.0]).loss
    };
    let tried = UNITS.map(|share| (share * usual, loss(share * usual)));
    let (unit, _) = tried.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("some units are tried");
    lists.iter_mut().flat_map(|list| &mut list.scores[member]).for_each(|score| *score = squashed(*score, unit));
    unit
}

impl Weighting {
    fn fit(lists: &[Shortlist], members: Vec<usize>, start: Vec<f64>) -> Self {
        let contests: Vec<Contest> = lists.iter().map(|list| list.contest(&members)).collect();
        let fit = fit_softmax(&contests, start);
        // A member that the softmax has no use for still ranks, if it is the only one.
        let weights =
            if fit.weights.iter().all(|&weight| weight as f32 == 0.0) { vec![1.0; members.len()] } else { fit.weights };
        Self { mrr: mrr(lists, &members, &weights), members, weights, loss: fit.loss, by_kind: BTreeMap::new() }
    }

    /// The best blend of the `offered` members, of which NBFNet is the first.
    pub fn choose(lists: &[Shortlist], offered: &[usize]) -> Self {
        let mut chosen = Self::fit(lists, vec![member_to_start_from(lists, offered)], vec![0.0]);
        loop {
            let with = |&member: &usize| {
                Self::fit(lists, [&chosen.members[..], &[member]].concat(), [&chosen.weights[..], &[0.0]].concat())
            };
            let helps =
                |wider: &Self| wider.loss < chosen.loss - BEYOND_CHANCE && wider.mrr > (1.0 + LEAST_GAIN) * chosen.mrr;
            let wider = offered.iter().filter(|member| !chosen.members.contains(member)).map(with).filter(helps);
            match wider.min_by(|a, b| a.loss.total_cmp(&b.loss)) {
                Some(wider) => chosen = wider,
                None => return chosen.refined_by_kind(lists),
            }
        }
    }

    /// Members can be good at different things: one at finding a user's films, say, and another a film's users.
    fn refined_by_kind(mut self, lists: &[Shortlist]) -> Self {
        // A member that later ones have made useless must not come back for one kind.
        let useful = self.members.iter().zip(&self.weights).filter(|(_, weight)| **weight as f32 > 0.0);
        (self.members, self.weights) = useful.unzip();
        let answers = |lists: &[Shortlist]| lists.iter().map(|list| list.held_out.sampled.len()).sum::<usize>() as f64;
        let kinds = lists.chunk_by(|a, b| a.held_out.query.kind == b.held_out.query.kind);
        for of_kind in kinds.filter(|of_kind| of_kind.len() >= FEWEST_OF_KIND && self.members.len() > 1) {
            let usual_mrr = mrr(of_kind, &self.members, &self.weights);
            let usual_loss = softmax_loss(of_kind.iter().map(|list| list.contest(&self.members)), &self.weights);
            let own = Self::fit(of_kind, self.members.clone(), self.weights.clone());
            let fits_better = own.loss < usual_loss - BEYOND_CHANCE - self.members.len() as f64 && own.mrr > usual_mrr;
            let fitted = fits_better.then_some(own.weights);
            let damped = with_one_damped(of_kind, &self.members, fitted.as_ref().unwrap_or(&self.weights));
            if let Some(weights) = damped.or(fitted) {
                self.mrr += (mrr(of_kind, &self.members, &weights) - usual_mrr) * answers(of_kind) / answers(lists);
                self.by_kind.insert(of_kind[0].held_out.query.kind, weights);
            }
        }
        self
    }

    pub fn kinds_with_own_weights(&self) -> impl Iterator<Item = Kind> {
        self.by_kind.keys().copied()
    }

    fn weights_for(&self, kind: Option<Kind>) -> &[f64] {
        kind.and_then(|kind| self.by_kind.get(&kind)).unwrap_or(&self.weights)
    }

    /// For one kind of query, or for any that has no weights of its own.
    pub fn weight_of(&self, member: usize, kind: Option<Kind>) -> f32 {
        self.members.iter().position(|&own| own == member).map_or(0.0, |at| self.weights_for(kind)[at] as f32)
    }

    pub fn calibration(&self, lists: &[Shortlist]) -> Option<Calibration> {
        let outcome = |list: &Shortlist| {
            let weights = self.weights_for(Some(list.held_out.query.kind));
            let scored = list.blended(&self.members, weights).into_iter().enumerate();
            let new = scored.filter(|&(at, _)| list.candidates[at].is_new).collect();
            let (places, scores): (Vec<usize>, Vec<f32>) = best(new, LEADERS).into_iter().unzip();
            Outcome {
                competition: Competition { leaders: scores.clone(), stated: list.held_out.stated },
                scores,
                is_fact: places.into_iter().map(|at| list.candidates[at].standing != Standing::Rival).collect(),
                weight: list.held_out.weight,
            }
        };
        Calibration::fit(&lists.iter().map(outcome).collect::<Vec<_>>())
    }
}
