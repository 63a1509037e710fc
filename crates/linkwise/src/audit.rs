//! The stated facts that a model supports least. [`Session::audit`](crate::Session::audit) finds them.
//!
//! Each fact is hidden, and scored from both ends. Only those that are listed get the costlier search for a better end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Query, RelationId, Side, Triple};

use crate::leaders::Leaders;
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
    /// The mean of its scores from both ends.
    pub score: f32,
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

/// Whether an entity may be offered as an answer to a query.
type Allowed<'a> = &'a (dyn Fn(Query, EntityId) -> bool + Sync);

fn score_hidden(predictor: &mut Predictor, facts: &[Triple], watch: Watch) -> Result<Vec<Doubt>> {
    let for_tails = predictor.score_watched(facts, Side::Tail, watch)?;
    let for_heads = predictor.score_watched(facts, Side::Head, watch)?;
    let doubt = |((&triple, for_tail), for_head): ((&Triple, f32), f32)| Doubt {
        triple,
        score: for_tail / 2.0 + for_head / 2.0,
        has_evidence: [triple.head, triple.tail].iter().all(|&end| !predictor.graph().edges(end).is_empty()),
        better_head: None,
        better_tail: None,
    };
    Ok(facts.iter().zip(for_tails).zip(for_heads).map(doubt).collect())
}

/// For each hidden fact, the answer at one end that scores highest, if that is above the fact's own.
fn better_ends(
    predictor: &mut Predictor,
    could_be_better: Allowed,
    facts: &[Triple],
    side: Side,
    watch: Watch,
) -> Result<Vec<Option<EntityId>>> {
    let mut by_query = BTreeMap::<_, Vec<usize>>::new();
    for (position, fact) in facts.iter().enumerate() {
        let (Query { kind, source }, _) = fact.query(side);
        by_query.entry((kind, source)).or_default().push(position);
    }
    let groups: Vec<Vec<usize>> = by_query.into_values().collect();
    let better = Mutex::new(vec![None; facts.len()]);
    for unit in groups.chunks(predictor.queries_per_unit()) {
        report(watch, 0, 1)?;
        let queries: Vec<Query> = unit.iter().map(|positions| facts[positions[0]].query(side).0).collect();
        let not_new = predictor.not_new(&queries);
        predictor.rank(&queries, &|index, scores| {
            let is_new = |one| not_new[index].binary_search(&one).is_err() && could_be_better(queries[index], one);
            let best = Leaders::of(1, (0..).map(EntityId).zip(scores.iter().copied()), is_new).pop();
            let mut better = better.lock().expect("no visitor panics");
            for &position in &unit[index] {
                let own = scores[facts[position].query(side).1.index()];
                better[position] = best.filter(|&(_, score)| score > own).map(|(entity, _)| entity);
            }
        })?;
    }
    Ok(better.into_inner().expect("no visitor panics"))
}

/// `facts` are distinct, and the hider's graph states them.
pub(crate) fn audit(
    hider: &Hider,
    facts: &[Triple],
    k: usize,
    could_be_better: Allowed,
    watch: Watch,
) -> Result<Audit> {
    let all = hider.ask(facts, watch, &score_hidden)?;
    let mut listed: Vec<usize> = (0..facts.len()).collect();
    listed.sort_by(|&a, &b| all[b].has_evidence.cmp(&all[a].has_evidence).then(all[a].score.total_cmp(&all[b].score)));
    listed.truncate(k);
    let mut doubts: Vec<Doubt> = listed.iter().map(|&position| all[position]).collect();

    listed.retain(|&position| all[position].has_evidence);
    let better = hider.ask_some(facts, &listed, watch, &|predictor, facts, watch| {
        let heads = better_ends(predictor, could_be_better, facts, Side::Head, watch)?;
        Ok(heads.into_iter().zip(better_ends(predictor, could_be_better, facts, Side::Tail, watch)?).collect())
    })?;
    for (doubt, (head, tail)) in doubts.iter_mut().zip(better) {
        doubt.better_head = head;
        doubt.better_tail = tail;
    }
    Ok(Audit {
        doubts,
        relations: BTreeSet::from_iter(facts.iter().map(|fact| fact.relation)).into_iter().collect(),
        audited: facts.len(),
        without_evidence: all.iter().filter(|doubt| !doubt.has_evidence).count(),
    })
}
