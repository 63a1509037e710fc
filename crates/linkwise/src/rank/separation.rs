//! Telling true triples from false ones: AUROC and average precision.

use std::collections::BTreeSet;

use linkwise_graph::{EntityId, Side, Triple};
use rand::RngExt;
use serde::Serialize;

use super::{Watch, report};
use crate::known::Known;
use crate::random::{Purpose, stream};
use crate::{Error, Predictor, Result};

/// Triples between two reports of progress.
const CHUNK: usize = 4096;
/// Draws for one false triple, after which its relation is taken to link nearly every pair.
const ATTEMPTS: usize = 200;

/// How well scores separate true triples from false ones.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Separation {
    /// The chance that a true triple outscores a false one, a tie counting half.
    pub auroc: f64,
    /// The mean precision at the score of each true triple.
    pub average_precision: f64,
    /// How many false triples there were.
    pub false_triples: usize,
}

impl Separation {
    /// From the scores of at least one true and one false triple.
    pub fn new(true_scores: &[f32], false_scores: &[f32]) -> Self {
        let label = |scores: &[f32], is_true: bool| scores.iter().map(|&score| (score, is_true)).collect::<Vec<_>>();
        let mut all = [label(true_scores, true), label(false_scores, false)].concat();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut true_above = 0.0;
        let mut false_above = 0.0;
        let mut wins = 0.0;
        let mut precision = 0.0;
        for level in all.chunk_by(|a, b| a.0 == b.0) {
            let true_here = level.iter().filter(|entry| entry.1).count() as f64;
            let false_here = level.len() as f64 - true_here;
            wins += false_here * (true_above + true_here / 2.0);
            true_above += true_here;
            false_above += false_here;
            precision += true_here * true_above / (true_above + false_above);
        }
        Self {
            auroc: wins / (true_above * false_above),
            average_precision: precision / true_above,
            false_triples: false_scores.len(),
        }
    }
}

/// For each triple, its relation between a random pair of distinct entities that is not known to have it.
pub(crate) fn sample_false(known: &Known, triples: &[Triple], seed: u64) -> Result<Vec<Triple>> {
    let entities = known.graph().entities().len() as u32;
    let mut random = stream(seed, Purpose::FalseTriples, [0, 0]);
    let mut entity = || EntityId(random.random_range(0..entities));
    let mut drawn = BTreeSet::new();
    for &Triple { relation, .. } in triples {
        let mut attempts = (0..ATTEMPTS).map(|_| Triple { head: entity(), relation, tail: entity() });
        attempts.any(|triple| triple.head != triple.tail && !known.contains(triple) && drawn.insert(triple));
    }
    if drawn.is_empty() {
        return Err(Error::Unsuitable("every pair of entities is linked, so no false triple can be drawn".into()));
    }
    Ok(drawn.into_iter().collect())
}

/// Scores each triple with its tail predicted. One whose relation or entity the model has not learned scores lowest.
pub(crate) fn separate(
    predictor: &mut Predictor,
    true_triples: &[Triple],
    false_triples: &[Triple],
    watch: Watch,
) -> Result<Separation> {
    let triples = [true_triples, false_triples].concat();
    let is_learned = |Triple { head, relation, tail }| {
        predictor.can_answer(relation) && predictor.knows(head) && predictor.knows(tail)
    };
    let learned: Vec<usize> = (0..triples.len()).filter(|&index| is_learned(triples[index])).collect();
    let mut scores = vec![f32::MIN; triples.len()];
    for (number, chunk) in learned.chunks(CHUNK).enumerate() {
        report(watch, number * CHUNK, learned.len())?;
        let found = predictor.score(&chunk.iter().map(|&index| triples[index]).collect::<Vec<_>>(), Side::Tail)?;
        chunk.iter().zip(found).for_each(|(&index, score)| scores[index] = score);
    }
    let (true_scores, false_scores) = scores.split_at(true_triples.len());
    Ok(Separation::new(true_scores, false_scores))
}
