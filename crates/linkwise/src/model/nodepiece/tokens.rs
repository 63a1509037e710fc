//! Every entity's tokens, as a model and its file keep them: four bytes to a slot.

use super::Tokenizer;
use crate::Model;

/// A slot with no token.
pub(super) const EMPTY: u32 = u32::MAX;
/// An anchor's token holds its number in this many low bits, and its distance in the rest.
pub(super) const ANCHOR_BITS: u32 = 24;
/// Longer distances are stored as this one.
pub(super) const FARTHEST: u32 = 254;

pub(super) fn anchor_token(anchor: u32, hops: u32) -> u32 {
    hops.min(FARTHEST) << ANCHOR_BITS | anchor
}

/// The anchor's number and its distance.
pub(super) fn split_token(token: u32) -> (u32, u32) {
    (token & ((1 << ANCHOR_BITS) - 1), token >> ANCHOR_BITS)
}

/// Entities are given by their positions in the model, and kinds of edge by their rows among its relation vectors.
#[derive(Debug)]
pub(crate) struct Tokens {
    /// The entities that are anchors. The number after the last stands for reaching none.
    pub anchors: Vec<u32>,
    /// [entity, slot]: the nearest anchors, nearest first.
    pub nearest: Vec<u32>,
    /// [entity, slot]: the kinds of edge, in rising order.
    pub kinds: Vec<u32>,
    /// The slots that an entity has in `nearest`, and in `kinds`.
    pub slots: [usize; 2],
}

impl Tokens {
    pub(super) fn width(&self) -> usize {
        self.slots[0] + self.slots[1]
    }

    /// An entity's slots for anchors, and for kinds.
    pub(super) fn of(&self, entity: usize) -> [&[u32]; 2] {
        let [anchors, kinds] = self.slots;
        [&self.nearest[entity * anchors..][..anchors], &self.kinds[entity * kinds..][..kinds]]
    }

    pub(super) fn longest_distance(&self) -> u32 {
        self.nearest.iter().filter(|&&token| token != EMPTY).max().map_or(0, |&token| split_token(token).1)
    }

    /// Whether every token names something that the model has. They may come from a file.
    pub(super) fn fit(&self, tokenizer: &Tokenizer, model: &Model) -> bool {
        let (anchors, entities) = (self.anchors.len(), model.entities().map_or(0, |names| names.len()));
        self.slots == [tokenizer.anchors_per_node, tokenizer.relations_per_node]
            && [self.nearest.len(), self.kinds.len()] == self.slots.map(|slots| slots * entities)
            && self.anchors.iter().all(|&entity| (entity as usize) < entities)
            && self.nearest.iter().all(|&token| token == EMPTY || split_token(token).0 as usize <= anchors)
            && self.kinds.iter().all(|&kind| kind == EMPTY || (kind as usize) < 2 * model.relations.len())
    }
}
