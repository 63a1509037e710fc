//! Spelling entities that arrived after training. Each takes its neighbours' anchors, one hop further, and the kinds of
//! its own edges. The tokens of known entities are read and never changed, so their vectors stay as they were.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use linkwise_graph::{EntityId, Graph, Id, Kind, Side};
use rayon::prelude::*;

use super::tokenizer::{kinds_of, sample_into};
use super::tokens::{EMPTY, Tokens, anchor_token, split_token};
use crate::Model;
use crate::random::{Purpose, stream};

/// The entities that the model lacks and can spell, in rising order, with their tokens.
#[derive(Debug)]
pub(crate) struct Newcomers {
    pub entities: Vec<EntityId>,
    pub tokens: Tokens,
}

fn one_hop_further(token: u32) -> u32 {
    let (anchor, hops) = split_token(token);
    anchor_token(anchor, hops + 1)
}

/// The best distinct anchors that an entity's known neighbours offer.
fn offers(known: &Tokens, neighbours: impl Iterator<Item = u32>) -> Vec<u32> {
    let is_anchor = |&token: &u32| token != EMPTY && (split_token(token).0 as usize) < known.anchors.len();
    let tokens = neighbours.flat_map(|row| known.nearest(row as usize));
    let mut tokens: Vec<u32> = tokens.filter(is_anchor).map(one_hop_further).collect();
    tokens.sort_unstable_by_key(|&token| split_token(token));
    tokens.dedup_by_key(|token| split_token(*token).0);
    tokens.sort_unstable();
    tokens[..tokens.len().min(known.slots()[0])].to_vec()
}

/// [newcomer, slot]. Anchors also pass from one newcomer to the next, the nearest first.
fn nearest(
    known: &Tokens,
    graph: &Graph,
    row: &(impl Fn(EntityId) -> Option<u32> + Sync),
    new: &[EntityId],
) -> Vec<u32> {
    let neighbours = |at: usize| graph.edges(new[at]).iter().map(|edge| edge.target);
    let offered = |at: usize| {
        offers(known, neighbours(at).filter_map(row)).into_iter().map(move |token| Reverse((token, at as u32)))
    };
    let mut queue = BinaryHeap::from((0..new.len()).into_par_iter().flat_map_iter(offered).collect::<Vec<_>>());
    let slots = known.slots()[0];
    let mut tokens = vec![EMPTY; new.len() * slots];
    while let Some(Reverse((token, at))) = queue.pop() {
        let own = &mut tokens[at as usize * slots..][..slots];
        let place = own.iter_mut().find(|kept| **kept == EMPTY || split_token(**kept).0 == split_token(token).0);
        if let Some(free) = place.filter(|kept| **kept == EMPTY) {
            *free = token;
            let others = neighbours(at as usize).filter(|&other| row(other).is_none());
            let others = others.filter_map(|other| new.binary_search(&other).ok());
            queue.extend(others.map(|other| Reverse((one_hop_further(token), other as u32))));
        }
    }
    tokens
}

/// [newcomer, slot]. An edge of a relation that the model lacks gives no token.
fn kinds(model: &Model, slots: usize, graph: &Graph, new: &[EntityId]) -> Vec<u32> {
    let own: Vec<_> = graph.relations().iter().map(|(_, text)| model.relations.get(text)).collect();
    let inverses = |kind: Kind| if kind.toward() == Side::Head { model.relations.len() as u32 } else { 0 };
    let row = |kind: Kind| Some(own[kind.relation().index()]?.0 + inverses(kind));
    let mut tokens = vec![EMPTY; new.len() * slots];
    tokens.par_chunks_mut(slots.max(1)).zip(new).for_each(|(slots, &entity)| {
        // Its id decides the sample, so neither the order of the file nor other newcomers do.
        let id = crc32fast::hash(graph.entities().text(entity).as_bytes());
        let random = || stream(0, Purpose::Context, [id.into(), 1]);
        sample_into(slots, &mut kinds_of(graph, entity).filter_map(row).collect::<Vec<_>>(), random);
    });
    tokens
}

impl Newcomers {
    /// `row` gives an entity's position in the model. One with neither an anchor nor a known kind of edge is left out.
    pub fn spell(model: &Model, known: &Tokens, graph: &Graph, row: impl Fn(EntityId) -> Option<u32> + Sync) -> Self {
        let all = (0..graph.entities().len()).map(EntityId::from_index);
        let new: Vec<EntityId> =
            all.filter(|&entity| row(entity).is_none() && !graph.edges(entity).is_empty()).collect();
        let slots = known.slots();
        let found = [nearest(known, graph, &row, &new), kinds(model, slots[1], graph, &new)];
        let (mut entities, mut kept) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (at, &entity) in new.iter().enumerate() {
            let own = [0, 1].map(|part| &found[part][at * slots[part]..][..slots[part]]);
            if own.iter().copied().flatten().any(|&token| token != EMPTY) {
                entities.push(entity);
                kept.iter_mut().zip(own).for_each(|(kept, own)| kept.extend_from_slice(own));
            }
        }
        for first in kept[0].iter_mut().step_by(slots[0].max(1)).filter(|first| **first == EMPTY) {
            *first = anchor_token(known.anchors.len() as u32, 0);
        }
        let tokens = Tokens::new(known.anchors.clone(), slots, &kept[0], &kept[1]).expect("they are made to fit");
        Self { entities, tokens }
    }
}
