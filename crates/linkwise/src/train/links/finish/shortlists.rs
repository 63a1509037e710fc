//! What each member of a blend makes of the validation queries. Only the entities that some member ranks among its best
//! are kept, since no other could come near the top of any blend.

use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Query};
use rayon::prelude::*;

use super::held_out::HeldOutQuery;
use crate::leaders::Leaders;
use crate::model::blend::fill_with_mean;
use crate::model::calibration::LEADERS;
use crate::progress::{Watch, report};
use crate::train::links::task::Task;
use crate::{Model, Predictor, Result};

/// The most scores of one member that are held at a time.
const SCORES_TOGETHER: usize = 1 << 21;

/// What an entity is to a query.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// The answer of one of the sampled validation triples.
    Sampled,
    /// The answer of another validation triple.
    HeldOut,
    Rival,
}

pub(super) struct Candidate {
    pub standing: Standing,
    /// Whether `predict` could give it. The asked entity, for one, is a rival in a rank but no new answer.
    pub is_new: bool,
}

/// One query's candidates.
pub(super) struct Shortlist {
    pub held_out: HeldOutQuery,
    pub candidates: Vec<Candidate>,
    /// For each member, its score for each candidate.
    pub scores: Vec<Vec<f32>>,
}

/// Every entity's score for each query. What a member cannot score gets the mean of the rest.
fn all_scores(member: &mut Predictor, queries: &[Query]) -> Result<Vec<Vec<f32>>> {
    let rows = Mutex::new(vec![vec![0.0; member.graph().entities().len()]; queries.len()]);
    let lacking = member.scope.lacking();
    let can_ask = |query: Query| member.knows(query.source) && member.can_answer(query.kind.relation());
    let (positions, asked): (Vec<usize>, Vec<Query>) =
        queries.iter().copied().enumerate().filter(|&(_, query)| can_ask(query)).unzip();
    member.rank(&asked, &|index, scores| {
        let mut scores = scores.to_vec();
        fill_with_mean(&mut scores, &lacking);
        rows.lock().expect("no visitor panics")[positions[index]] = scores;
    })?;
    Ok(rows.into_inner().expect("no visitor panics"))
}

fn shortlist(
    task: &Task,
    held_out: HeldOutQuery,
    not_new: &[EntityId],
    only_linked: bool,
    rows: &[&[f32]],
) -> Shortlist {
    let query = held_out.query;
    let stated = task.stated.find(query);
    let competes = |one| !(stated.contains(one) || only_linked && task.graph.edges(one).is_empty());
    let best = |row: &&[f32]| Leaders::of(LEADERS, (0..).map(EntityId).zip(row.iter().copied()), competes);
    let mut entities: Vec<EntityId> = rows.iter().flat_map(best).map(|(entity, _)| entity).collect();
    entities.sort_unstable();
    entities.dedup();
    let known = task.known.find(query);
    let candidate = |entity: &EntityId| Candidate {
        standing: match known.contains(*entity) {
            true if held_out.sampled.contains(entity) => Standing::Sampled,
            true => Standing::HeldOut,
            false => Standing::Rival,
        },
        is_new: not_new.binary_search(entity).is_err(),
    };
    Shortlist {
        candidates: entities.iter().map(candidate).collect(),
        scores: rows.iter().map(|row| entities.iter().map(|entity| row[entity.index()]).collect()).collect(),
        held_out,
    }
}

pub(super) fn shortlists(
    members: &[Model],
    task: &Task,
    held_out: Vec<HeldOutQuery>,
    only_linked: bool,
    watch: Watch,
) -> Result<Vec<Shortlist>> {
    let mut members = members.iter().map(|member| Predictor::new(member, &task.graph)).collect::<Result<Vec<_>>>()?;
    let together = (SCORES_TOGETHER / task.graph.entities().len()).max(rayon::current_num_threads());
    let total = held_out.len();
    let mut held_out = held_out.into_iter();
    let mut lists = Vec::new();
    while lists.len() < total {
        report(watch, lists.len(), total)?;
        let some: Vec<HeldOutQuery> = held_out.by_ref().take(together).collect();
        let queries: Vec<Query> = some.iter().map(|one| one.query).collect();
        let scores = members.iter_mut().map(|member| all_scores(member, &queries)).collect::<Result<Vec<_>>>()?;
        let not_new = members[0].not_new(&queries);
        lists.par_extend(some.into_par_iter().enumerate().map(|(index, one)| {
            let rows: Vec<&[f32]> = scores.iter().map(|member| &member[index][..]).collect();
            shortlist(task, one, &not_new[index], only_linked, &rows)
        }));
    }
    Ok(lists)
}
