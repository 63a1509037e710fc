//! From tokens to the rows of the parameters that hold their vectors. An anchor's token is the sum of two such
//! pieces, the anchor's and its distance's; a kind of edge is one, which the decoder shares.

use linkwise_kernels::Isa;

use super::tokens::{EMPTY, Tokens, split_token};
use crate::model::Model;
use crate::parameters::{Init, Layout};

/// Longer distances share this one's vector.
const LONGEST_LEARNED: u32 = 31;

/// The pieces of one slot. Any may be missing.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub [u32; 2]);

impl Slot {
    pub fn pieces(self) -> impl Iterator<Item = u32> {
        self.0.into_iter().filter(|&piece| piece != EMPTY)
    }
}

/// Where the pieces are among the rows of the parameters. The anchors come first.
#[derive(Clone, Copy)]
pub(super) struct PieceRows {
    first_distance: u32,
    first_kind: u32,
}

/// Appends the slots of these entities.
type Spell = Box<dyn Fn(&[u32], &mut Vec<Slot>) + Send + Sync>;

pub(super) struct Pieces {
    spell: Spell,
    /// How many there are.
    pub count: usize,
    /// The slots of an entity.
    pub width: usize,
    pub dim: usize,
    pub isa: Isa,
}

impl Pieces {
    /// The relation vectors must be declared next.
    pub fn declare(model: &Model, tokens: &Tokens, layout: &mut Layout, dim: usize, init: Init) -> (Self, PieceRows) {
        let distances = tokens.longest_distance().min(LONGEST_LEARNED) + 1;
        layout.add_rows("anchors.weight", tokens.anchors.len() + 1, dim, init);
        // They start at zero because most entities share them, so random ones would only drown the anchors.
        let first_distance = layout.add_rows("distances.weight", distances as usize, dim, Init::Constant(0.0));
        let first_kind = first_distance + distances;
        let rows = PieceRows { first_distance, first_kind };
        let (own, newcomers) = (model.entities.clone().expect("tokens come with entities"), model.newcomers.clone());
        let spell = move |entities: &[u32], slots: &mut _| {
            let known = own.tokens.as_ref().expect("a NodePiece model has tokens");
            for entity in entities.iter().map(|&entity| entity as usize) {
                let later = newcomers.as_ref().zip(entity.checked_sub(own.names.len()));
                let (tokens, row) = later.map_or((known, entity), |(newcomers, row)| (&newcomers.tokens, row));
                rows.spell(tokens, row, slots);
            }
        };
        let count = first_kind as usize + 2 * model.relations.len();
        (Self::spelled_by(Box::new(spell), count, tokens.width(), dim, model.device.isa()), rows)
    }

    /// For tokens that the model does not keep.
    pub fn spelled_by(spell: Spell, count: usize, width: usize, dim: usize, isa: Isa) -> Self {
        Self { spell, count, width, dim, isa }
    }

    pub fn respelled_by(self, spell: Spell) -> Self {
        Self { spell, ..self }
    }

    /// [entity, slot]
    pub fn spell(&self, entities: &[u32], slots: &mut Vec<Slot>) {
        slots.clear();
        (self.spell)(entities, slots);
    }
}

impl PieceRows {
    pub fn anchor_slot(self, token: u32) -> Slot {
        let (anchor, hops) = split_token(token);
        let distance = (self.first_distance + hops).min(self.first_kind - 1);
        Slot(if token == EMPTY { [EMPTY; 2] } else { [anchor, distance] })
    }

    pub fn kind_slot(self, token: u32) -> Slot {
        Slot([if token == EMPTY { EMPTY } else { self.first_kind + token }, EMPTY])
    }

    /// Appends the slots of the entity at this position.
    pub fn spell(self, tokens: &Tokens, position: usize, slots: &mut Vec<Slot>) {
        slots.extend(tokens.nearest(position).map(|token| self.anchor_slot(token)));
        slots.extend(tokens.kinds(position).map(|token| self.kind_slot(token)));
    }
}
