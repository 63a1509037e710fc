//! Choosing a blend's members and their weights.
//!
//! It starts from NBFNet, or from a member that is clearly better, and adds whichever other helps most, for as long as
//! one does. With a few dozen validation triples, only a member that helps much gets in.

use rayon::prelude::*;

use super::shortlists::{Shortlist, Standing};
use crate::leaders::best;
use crate::model::blend::squashed;
use crate::model::calibration::{Calibration, Competition, LEADERS, Outcome};
use crate::regression::{Contest, fit_softmax};

/// A member must lower the summed cross-entropy by this much, which a useless one does about once in 100 times,
const BEYOND_CHANCE: f64 = 3.0;
/// and raise the MRR by this share of it, to be worth its time in every answer.
const LEAST_GAIN: f64 = 0.003;
/// The standard errors by which a member must beat NBFNet for the choice to start from it.
const CLEAR_LEAD: f64 = 2.0;
/// The units that are tried for a count, as shares of the answers' usual count.
const UNITS: [f32; 4] = [0.02, 0.1, 0.5, 2.5];

/// Some members with their weights.
#[derive(Clone)]
pub(super) struct Weighting {
    members: Vec<usize>,
    weights: Vec<f64>,
    loss: f64,
    pub mrr: f64,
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

/// The first of the `offered` members, or the best of those that beat it by more than luck would.
fn member_to_start_from(lists: &[Shortlist], offered: &[usize]) -> usize {
    let of_first = reciprocal_ranks_of_each(lists, &offered[..1], &[1.0]);
    let clear_lead = |&member: &usize| {
        let own = reciprocal_ranks_of_each(lists, &[member], &[1.0]);
        let gains = || own.iter().zip(&of_first).map(|(own, first)| own - first);
        let lead: f64 = gains().sum();
        let standard_error = gains().map(|gain| gain * gain).sum::<f64>().sqrt();
        (lead > CLEAR_LEAD * standard_error).then_some((member, lead))
    };
    let best = offered.iter().filter_map(clear_lead).reduce(|best, other| if other.1 > best.1 { other } else { best });
    best.map_or(offered[0], |(member, _)| member)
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
        Self { mrr: mrr(lists, &members, &weights), members, weights, loss: fit.loss }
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
                None => return chosen,
            }
        }
    }

    pub fn weight_of(&self, member: usize) -> f32 {
        self.members.iter().position(|&own| own == member).map_or(0.0, |at| self.weights[at] as f32)
    }

    pub fn calibration(&self, lists: &[Shortlist]) -> Option<Calibration> {
        let outcome = |list: &Shortlist| {
            let scored = list.blended(&self.members, &self.weights).into_iter().enumerate();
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
