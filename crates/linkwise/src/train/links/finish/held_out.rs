//! The queries of some validation triples.

use std::collections::BTreeMap;

use linkwise_graph::{EntityId, Graph, Query, Side};

use crate::train::links::task::Task;

pub(super) struct HeldOutQuery {
    pub query: Query,
    /// Its answers among the sampled triples.
    pub sampled: Vec<EntityId>,
    /// How many answers to it the graph states.
    pub stated: usize,
    /// How many queries it stands for. One with many held-out answers is the likelier to be sampled.
    pub weight: f64,
}

/// The distinct queries of the first validation triples, with those of one kind together.
pub(super) fn held_out_queries(task: &Task, sample: usize) -> Vec<HeldOutQuery> {
    let triples = &task.valid[..sample.min(task.valid.len())];
    let mut answers = BTreeMap::<_, Vec<EntityId>>::new();
    for (query, answer) in triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side))) {
        answers.entry((query.kind, query.source)).or_default().push(answer);
    }
    let chance_of_miss = 1.0 - triples.len() as f64 / task.valid.len() as f64;
    let describe = |((kind, source), sampled): (_, Vec<EntityId>)| {
        let query = Query { source, kind };
        let held_out = task.known.answers(query).len() - task.stated.answers(query).len();
        let weight = (1.0 - chance_of_miss.powi(held_out.max(1) as i32)).recip();
        HeldOutQuery { query, sampled, stated: task.stated.find(query).most(), weight }
    };
    answers.into_iter().map(describe).collect()
}

/// Leaves out the triples with an entity that has no edge, and says whether the fit is to do without such entities. It
/// is not if the graph has none, or no other triple would be left.
pub(super) fn keep_linked(held_out: &mut Vec<HeldOutQuery>, graph: &Graph) -> bool {
    let is_linked = |entity: &EntityId| !graph.edges(*entity).is_empty();
    let stays = |one: &HeldOutQuery| is_linked(&one.query.source) && one.sampled.iter().any(is_linked);
    if graph.entities().iter().all(|(entity, _)| is_linked(&entity)) || !held_out.iter().any(stays) {
        return false;
    }
    held_out.retain(stays);
    held_out.iter_mut().for_each(|one| one.sampled.retain(is_linked));
    true
}
