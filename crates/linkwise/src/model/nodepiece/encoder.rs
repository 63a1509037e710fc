//! The choice of what makes one vector of an entity's tokens.

use super::mlp::{Mlp, MlpSpans};
use super::pieces::Pieces;
use super::sum::{Sum, SumSpans};
use super::transformer::{Transformer, TransformerSpans};
use super::{EncoderKind, NodePiece};
use crate::Result;
use crate::model::vectors::Encoder;
use crate::parameters::Layout;

pub(super) enum EncoderSpans {
    Mlp(MlpSpans),
    Transformer(TransformerSpans),
    Sum(SumSpans),
}

impl EncoderSpans {
    /// The encoder that `shape` names, or without one an MLP.
    pub fn declare(
        layout: &mut Layout,
        slots: usize,
        [dim, hidden]: [usize; 2],
        shape: Option<&NodePiece>,
    ) -> Result<Self> {
        Ok(match shape {
            Some(shape @ NodePiece { encoder: EncoderKind::Transformer, .. }) => {
                Self::Transformer(TransformerSpans::declare(layout, shape)?)
            }
            Some(NodePiece { encoder: EncoderKind::Sum, .. }) => Self::Sum(SumSpans::declare(layout, dim, hidden)),
            _ => Self::Mlp(MlpSpans::declare(layout, slots, dim, hidden)),
        })
    }

    pub fn with(self, pieces: Pieces) -> Box<dyn Encoder> {
        match self {
            Self::Mlp(spans) => Box::new(Mlp::new(spans, pieces)),
            Self::Transformer(spans) => Box::new(Transformer::new(spans, pieces)),
            Self::Sum(spans) => Box::new(Sum::new(spans, pieces)),
        }
    }
}
