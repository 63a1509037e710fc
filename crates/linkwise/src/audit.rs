//! The stated facts that a model supports least. [`Session::audit`](crate::Session::audit) finds them.
//!
//! Each fact is hidden, and then asked for from both ends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Query, RelationId, Side, Triple};

use crate::predict::Hider;
use crate::progress::{Watch, report};
use crate::{Predictor, Result};

/// Which facts to audit.
///
/// Fields may be added, so end a literal with `..AuditOptions::default()`.
#[derive(Clone, Debug)]
pub struct AuditOptions {
    /// How many to give.
    pub k: usize,
    /// Only the facts of these relations, or none for all that the model has learned.
    pub relations: Vec<RelationId>,
    /// Only these facts, which the graph must state.
    pub triples: Option<Vec<Triple>>,
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self { k: 50, relations: Vec::new(), triples: None }
    }
}

/// A stated fact, as the model sees it while it is hidden.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Doubt {
    /// The fact.
    pub triple: Triple,
    /// Higher is better supported. It is not a probability.
    pub score: f32,
    /// The mean.
    pub raw: f32,
    /// False if one of its ends has no other edge. The score then says nothing about the fact.
    pub has_evidence: bool,
    /// The best new head for its relation and tail, if the model prefers that to the stated one.
    pub better_head: Option<EntityId>,
    /// Likewise, for the tail.
    pub better_tail: Option<EntityId>,
}

/// The result of an audit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// The least supported facts, the most suspect first. Those without evidence come after all others.
    pub doubts: Vec<Doubt>,
    /// The relations of the facts that were judged.
    pub relations: Vec<RelationId>,
    /// How many facts were judged.
    pub audited: usize,
    /// How many of them have no evidence either way.
    pub without_evidence: usize,
}

/// A fact, as one of its ends sees it.
#[derive(Clone, Copy, Default)]
struct View {
    score: f32,
    /// The logarithm of the answer's share in a softmax over it and its rivals.
    log_share: f32,
    better: Option<EntityId>,
}

/// `not_rivals` is sorted.
fn views(scores: &[f32], answers: &[EntityId], not_rivals: &[EntityId]) -> Vec<View> {
    let mut is_rival = vec![true; scores.len()];
    not_rivals.iter().chain(answers).for_each(|entity| is_rival[entity.index()] = false);
    let rivals = || (0..scores.len()).filter(|&index| is_rival[index]);
    let best = rivals().reduce(|best, other| if scores[other] > scores[best] { other } else { best });
    let highest = best.map_or(f64::NEG_INFINITY, |best| scores[best].into());
    let of_rivals = highest + rivals().map(|index| f64::from((scores[index] - highest as f32).exp())).sum::<f64>().ln();
    let view = |answer: &EntityId| {
        let score = scores[answer.index()];
        let deficit = of_rivals - f64::from(score);
        let log_share = -(deficit.max(0.0) + (-deficit.abs()).exp().ln_1p()) as f32;
        View { score, log_share, better: best.filter(|&best| scores[best] > score).map(EntityId::from_index) }
    };
    answers.iter().map(view).collect()
}

/// Judges facts that the predictor's graph lacks.
fn judge(predictor: &mut Predictor, facts: &[Triple], watch: Watch) -> Result<Vec<Doubt>> {
    let mut asked = BTreeMap::<_, Vec<(usize, EntityId)>>::new();
    for (position, side) in (0..facts.len()).flat_map(|position| Side::BOTH.map(|side| (position, side))) {
        let (query, answer) = facts[position].query(side);
        asked.entry((query.kind, query.source)).or_default().push((position, answer));
    }
    let asked: Vec<_> = asked.into_iter().map(|((kind, source), answers)| (Query { source, kind }, answers)).collect();
    let seen = Mutex::new(vec![[View::default(); 2]; facts.len()]);
    for unit in asked.chunks(predictor.queries_per_unit()) {
        report(watch, 0, 1)?;
        let queries: Vec<Query> = unit.iter().map(|(query, _)| *query).collect();
        let not_new = predictor.not_new(&queries);
        predictor.rank(&queries, &|index, scores| {
            let (positions, answers): (Vec<usize>, Vec<EntityId>) = unit[index].1.iter().copied().unzip();
            let found = views(scores, &answers, &not_new[index]);
            let mut seen = seen.lock().expect("no visitor panics");
            let side = queries[index].kind.toward() as usize;
            positions.into_iter().zip(found).for_each(|(position, view)| seen[position][side] = view);
        })?;
    }
    let graph = predictor.graph();
    let doubt = |(&triple, views): (&Triple, [View; 2])| {
        let [for_tail, for_head] = [Side::Tail, Side::Head].map(|side| views[side as usize]);
        Doubt {
            triple,
            score: (for_tail.log_share + for_head.log_share) / 2.0,
            raw: (for_tail.score + for_head.score) / 2.0,
            has_evidence: [triple.head, triple.tail].iter().all(|&end| !graph.edges(end).is_empty()),
            better_head: for_head.better,
            better_tail: for_tail.better,
        }
    };
    Ok(facts.iter().zip(seen.into_inner().expect("no visitor panics")).map(doubt).collect())
}

/// `facts` are distinct, and the hider's graph states them.
pub(crate) fn audit(hider: &Hider, facts: &[Triple], k: usize, watch: Watch) -> Result<Audit> {
    let mut doubts = hider.ask(facts, watch, judge)?;
    let without_evidence = doubts.iter().filter(|doubt| !doubt.has_evidence).count();
    doubts.sort_by(|a, b| b.has_evidence.cmp(&a.has_evidence).then(a.score.total_cmp(&b.score)));
    doubts.truncate(k);
    doubts.shrink_to_fit();
    let relations = BTreeSet::from_iter(facts.iter().map(|fact| fact.relation)).into_iter().collect();
    Ok(Audit { doubts, relations, audited: facts.len(), without_evidence })
}
