//! Every entity's tokens, as a model and its file keep them: a row of bytes for each, with no more bits to a slot than
//! the vocabulary needs.
//!
//! A row holds the slots for anchors and then those for kinds of edge, lowest bit first. A slot holds 0 if it is empty,
//! and otherwise one more than the kind's row, or than the distance shifted above the anchor's number.

use rayon::prelude::*;

use super::Tokenizer;
use crate::Model;

/// A slot with no token.
pub(super) const EMPTY: u32 = u32::MAX;
/// Outside a row, an anchor's token holds its number in this many low bits, and its distance in the rest. Tokens so
/// sort as an entity lists them.
pub(super) const ANCHOR_BITS: u32 = 24;
/// Longer distances are stored as this one.
pub(super) const FARTHEST: u32 = 254;
/// The most slots for anchors, and the most for kinds.
pub(super) const MOST_SLOTS: usize = 256;
/// The rows that a thread takes at a time.
const BLOCK: usize = 1024;

pub(super) fn anchor_token(anchor: u32, hops: u32) -> u32 {
    hops.min(FARTHEST) << ANCHOR_BITS | anchor
}

/// The anchor's number and its distance.
pub(super) fn split_token(token: u32) -> (u32, u32) {
    (token & ((1 << ANCHOR_BITS) - 1), token >> ANCHOR_BITS)
}

fn bits_for(highest: u32) -> u32 {
    u32::BITS - highest.leading_zeros()
}

/// One more than the highest anchor, distance and kind that occur, or 0 where there is none.
#[derive(Clone, Copy, Debug, Default)]
struct Extent([u32; 3]);

impl Extent {
    fn of(nearest: impl Iterator<Item = u32>, kinds: impl Iterator<Item = u32>) -> Self {
        let tokens = nearest.filter(|&token| token != EMPTY).map(split_token);
        let (anchors, hops) =
            tokens.fold((0, 0), |most, (anchor, hops)| (most.0.max(anchor + 1), most.1.max(hops + 1)));
        Self([anchors, hops, kinds.map(|kind| kind.wrapping_add(1)).max().unwrap_or(0)])
    }

    fn join(self, other: Self) -> Self {
        Self(std::array::from_fn(|part| self.0[part].max(other.0[part])))
    }
}

/// Entities are given by their positions in the model, and kinds of edge by their rows among its relation vectors.
#[derive(Debug)]
pub(crate) struct Tokens {
    /// The entities that are anchors. The number after the last stands for reaching none.
    pub anchors: Vec<u32>,
    /// The slots that an entity has for anchors, and for kinds.
    slots: [usize; 2],
    /// The bits in a slot of each sort.
    bits: [u32; 2],
    rows: Vec<u8>,
    extent: Extent,
}

impl Tokens {
    /// From [entity, slot] arrays: the nearest anchors, nearest first, and the kinds of edge, in rising order.
    /// None if their sizes or numbers cannot be right, which only those from a file can be.
    pub fn new(anchors: Vec<u32>, slots: [usize; 2], nearest: &[u32], kinds: &[u32]) -> Option<Self> {
        let count = (nearest.len() + kinds.len()).checked_div(slots[0].checked_add(slots[1])?)?;
        let parts =
            |entity: usize| (&nearest[entity * slots[0]..][..slots[0]], &kinds[entity * slots[1]..][..slots[1]]);
        let extent = Extent::of(nearest.iter().copied(), kinds.iter().copied());
        let (Extent([highest, hops, kind_count]), shift) = (extent, bits_for(anchors.len() as u32));
        let is_sound = [nearest.len(), kinds.len()] == slots.map(|slots| slots * count)
            && highest as usize <= anchors.len() + 1
            && shift <= ANCHOR_BITS
            && hops <= FARTHEST + 1;
        if !is_sound {
            return None;
        }
        let bits = [(hops.saturating_sub(1) << shift) + anchors.len() as u32 + 1, kind_count]
            .map(|most| bits_for(most).max(1));
        let mut tokens = Self { anchors, slots, bits, rows: Vec::new(), extent };
        let mut rows = vec![0; count * tokens.row_bytes()];
        rows.par_chunks_exact_mut(tokens.row_bytes()).enumerate().with_min_len(BLOCK).for_each(|(entity, row)| {
            let code = |&token: &u32| match split_token(token) {
                _ if token == EMPTY => (0, bits[0]),
                (anchor, hops) => ((hops << shift | anchor) + 1, bits[0]),
            };
            let (nearest, kinds) = parts(entity);
            write_bits(row, nearest.iter().map(code).chain(kinds.iter().map(|kind| (kind.wrapping_add(1), bits[1]))));
        });
        tokens.rows = rows;
        Some(tokens)
    }

    /// From what [`stored`](Self::stored) gave. None if the layout does not fit the rows.
    pub fn from_stored(anchors: Vec<u32>, layout: [u32; 4], rows: Vec<u8>) -> Option<Self> {
        let (slots, bits) = ([layout[0] as usize, layout[1] as usize], [layout[2], layout[3]]);
        let is_sound = slots.iter().all(|&slots| slots <= MOST_SLOTS)
            && slots != [0; 2]
            && bits.iter().all(|bits| (1..=u32::BITS).contains(bits))
            && anchors.len() < 1 << ANCHOR_BITS;
        let tokens = Some(Self { anchors, slots, bits, rows, extent: Extent::default() })
            .filter(|tokens| is_sound && tokens.rows.len().is_multiple_of(tokens.row_bytes()))?;
        let extents = (0..tokens.len()).into_par_iter().with_min_len(BLOCK);
        let extent = extents.map(|entity| Extent::of(tokens.nearest(entity), tokens.kinds(entity)));
        Some(Self { extent: extent.reduce(Extent::default, Extent::join), ..tokens })
    }

    /// The same tokens for a model that has `added` relations after its `known` ones, and so has its inverses later.
    pub fn with_relations(&self, known: usize, added: usize) -> Self {
        let moved = |kind: u32| if kind == EMPTY || (kind as usize) < known { kind } else { kind + added as u32 };
        let nearest: Vec<u32> = (0..self.len()).flat_map(|entity| self.nearest(entity)).collect();
        let kinds: Vec<u32> = (0..self.len()).flat_map(|entity| self.kinds(entity)).map(moved).collect();
        Self::new(self.anchors.clone(), self.slots, &nearest, &kinds).expect("the tokens were sound before")
    }

    /// The slots and the bits of each sort, and the rows.
    pub fn stored(&self) -> ([u32; 4], &[u8]) {
        ([self.slots[0] as u32, self.slots[1] as u32, self.bits[0], self.bits[1]], &self.rows)
    }

    pub fn row_bytes(&self) -> usize {
        (self.slots[0] * self.bits[0] as usize + self.slots[1] * self.bits[1] as usize).div_ceil(8)
    }

    /// The entities.
    pub fn len(&self) -> usize {
        self.rows.len() / self.row_bytes()
    }

    pub fn slots(&self) -> [usize; 2] {
        self.slots
    }

    pub(super) fn width(&self) -> usize {
        self.slots[0] + self.slots[1]
    }

    /// Entities with the same tokens have the same row.
    pub(super) fn row(&self, entity: usize) -> &[u8] {
        &self.rows[entity * self.row_bytes()..][..self.row_bytes()]
    }

    /// An entity's slots for anchors.
    pub(super) fn nearest(&self, entity: usize) -> impl Iterator<Item = u32> {
        let shift = bits_for(self.anchors.len() as u32);
        let token = move |code: u32| anchor_token(code & ((1 << shift) - 1), code >> shift);
        read_bits(self.row(entity), 0, self.slots[0], self.bits[0])
            .map(move |code| code.checked_sub(1).map_or(EMPTY, token))
    }

    /// Its slots for kinds of edge.
    pub(super) fn kinds(&self, entity: usize) -> impl Iterator<Item = u32> {
        let first = self.slots[0] * self.bits[0] as usize;
        read_bits(self.row(entity), first, self.slots[1], self.bits[1]).map(|code| code.wrapping_sub(1))
    }

    pub(super) fn longest_distance(&self) -> u32 {
        self.extent.0[1].saturating_sub(1)
    }

    /// Whether every token names something that the model has. They may come from a file.
    pub(super) fn fit(&self, tokenizer: &Tokenizer, model: &Model) -> bool {
        let (Extent([anchors, _, kinds]), entities) = (self.extent, model.entities().map_or(0, |names| names.len()));
        self.slots == [tokenizer.anchors_per_node, tokenizer.relations_per_node]
            && self.len() == entities
            && self.anchors.iter().all(|&entity| (entity as usize) < entities)
            && anchors as usize <= self.anchors.len() + 1
            && kinds as usize <= 2 * model.relations.len()
    }
}

/// Fills a row with values, each given with its number of bits.
fn write_bits(row: &mut [u8], values: impl Iterator<Item = (u32, u32)>) {
    let (mut pending, mut held, mut at) = (0u64, 0, 0);
    for (value, bits) in values {
        (pending, held) = (pending | u64::from(value) << held, held + bits);
        if held >= 32 {
            row[at..at + 4].copy_from_slice(&(pending as u32).to_le_bytes());
            (pending, held, at) = (pending >> 32, held - 32, at + 4);
        }
    }
    row[at..].iter_mut().zip(pending.to_le_bytes()).for_each(|(byte, value)| *byte = value);
}

/// `count` values of `bits` each, from bit `first` on.
fn read_bits(row: &[u8], first: usize, count: usize, bits: u32) -> impl Iterator<Item = u32> {
    (0..count).map(move |slot| {
        let at = first + slot * bits as usize;
        let rest = &row[at / 8..];
        let near_the_end = || rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let word = rest.first_chunk().map_or_else(near_the_end, |&bytes| u64::from_le_bytes(bytes));
        (word >> (at % 8) & ((1 << bits) - 1)) as u32
    })
}
