//! The choice of what makes one vector of an entity's tokens.

use super::NodePiece;
use super::mlp::{Mlp, MlpSpans};
use super::pieces::Pieces;
use super::transformer::{Transformer, TransformerSpans};
use crate::Result;
use crate::model::vectors::Encoder;
use crate::parameters::Layout;

pub(super) enum EncoderSpans {
    Mlp(MlpSpans),
    Transformer(TransformerSpans),
}

impl EncoderSpans {
    /// An MLP, unless the shape of a `transformer` is given.
    pub fn declare(
        layout: &mut Layout,
        slots: usize,
        [dim, hidden]: [usize; 2],
        transformer: Option<&NodePiece>,
    ) -> Result<Self> {
        Ok(match transformer {
            Some(shape) => Self::Transformer(TransformerSpans::declare(layout, shape)?),
            None => Self::Mlp(MlpSpans::declare(layout, slots, dim, hidden)),
        })
    }

    pub fn with(self, pieces: Pieces) -> Box<dyn Encoder> {
        match self {
            Self::Mlp(spans) => Box::new(Mlp::new(spans, pieces)),
            Self::Transformer(spans) => Box::new(Transformer::new(spans, pieces)),
        }
    }
}
