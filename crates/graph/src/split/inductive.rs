//! Cutting a graph into two that share no entity.

use std::collections::VecDeque;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::message::{message, setting};
use crate::{EntityId, Error, Graph, Id, Result, Triple};

/// The inference graph's share of the triples that are kept.
const INFERENCE_SHARE: f64 = 0.3;
/// A hub has this many times the mean number of edges.
const HUB_FACTOR: usize = 10;

#[derive(Default)]
pub(super) struct Parts {
    pub train: Vec<Triple>,
    pub inference: Vec<Triple>,
    pub unused: Vec<Triple>,
}

pub(super) fn divide(graph: &Graph, seed: u64) -> Result<Parts> {
    let is_unseen = unseen_entities(graph, seed);
    let ends = |triple: &Triple| (is_unseen[triple.head.index()], is_unseen[triple.tail.index()]);
    let mut is_learned = vec![false; graph.relations().len()];
    graph.triples().iter().for_each(|triple| is_learned[triple.relation.index()] |= ends(triple) == (false, false));
    let mut parts = Parts::default();
    for &triple in graph.triples() {
        match ends(&triple) {
            (false, false) => parts.train.push(triple),
            (true, true) if is_learned[triple.relation.index()] => parts.inference.push(triple),
            _ => parts.unused.push(triple),
        }
    }
    if parts.inference.is_empty() {
        let problem = "the graph is too small or too centralised to cut into two with the same relations";
        let remedy = message!("try another ", setting("seed"), ", or leave out ", setting("inductive"));
        return Err(Error::Invalid(message!("{problem}; ", remedy)));
    }
    Ok(parts)
}

/// Grows neighbourhoods from random entities, which cuts far fewer edges than picking entities one by one.
fn unseen_entities(graph: &Graph, seed: u64) -> Vec<bool> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let entities = graph.entities().len();
    let mut starts: Vec<_> = (0..entities).map(EntityId::from_index).collect();
    starts.shuffle(&mut random);
    let hub_degree = HUB_FACTOR * (2 * graph.triples().len()).div_ceil(entities.max(1));
    let (mut is_unseen, mut is_reached, mut queue) = (vec![false; entities], vec![false; entities], VecDeque::new());
    let (mut inside, mut outside) = (0, graph.triples().len());
    while (inside as f64) < INFERENCE_SHARE * (inside + outside) as f64 {
        let Some(entity) = queue.pop_front().or_else(|| starts.pop()) else { break };
        if std::mem::replace(&mut is_reached[entity.index()], true) {
            continue;
        }
        // A search finds every hub at once. They are shared out by lot, so that both graphs look like the whole.
        let edges = graph.edges(entity);
        let is_hub = edges.len() > hub_degree;
        if is_hub && !random.random_bool(INFERENCE_SHARE) {
            continue;
        }
        let loops = edges.iter().filter(|edge| edge.target == entity).count() / 2;
        let joined = edges.iter().filter(|edge| is_unseen[edge.target.index()]).count();
        (inside, outside) = (inside + joined + loops, outside - (edges.len() - joined - loops));
        is_unseen[entity.index()] = true;
        if !is_hub {
            let mut next: Vec<_> =
                edges.iter().map(|edge| edge.target).filter(|next| !is_reached[next.index()]).collect();
            next.shuffle(&mut random);
            queue.extend(next);
        }
    }
    is_unseen
}
