//! NodePiece (Galkin, Denis, Wu and Hamilton, 2022): each entity is spelled with its nearest anchors and its kinds of
//! edge, and an encoder makes its vector from theirs. The parameters follow the vocabulary, not the graph.

mod anchors;
mod attention;
mod defaults;
mod encoder;
mod family;
mod footprint;
pub mod gnn;
mod layers;
mod mlp;
mod nearest;
mod newcomers;
mod pieces;
mod respell;
mod spelling;
mod stored;
mod sum;
mod tokenizer;
mod tokens;
mod transformer;

use linkwise_kernels::{Aggregate, Message};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

pub(crate) use defaults::has_other_entities;
use encoder::EncoderSpans;
use gnn::GnnKind;
pub(crate) use layers::{Linear, relu, relu_backward};
pub(crate) use newcomers::Newcomers;
use pieces::{PieceRows, Pieces};
pub use spelling::{Spelling, Summary};
pub use tokenizer::Tokenizer;
pub(crate) use tokens::Tokens;

use super::vectors::{Decoder, Norm, Parts, Scoring, VectorModel};
use super::{Entities, Model};
use crate::error::check_range;
use crate::parameters::{Init, Layout};
use crate::{Error, Result};

pub(crate) const INIT: Init = Init::Normal(0.5);

/// What makes one vector of an entity's tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EncoderKind {
    /// Two affine maps of the joined tokens.
    #[default]
    Mlp,
    /// Self-attention among the tokens, and then their mean.
    Transformer,
    /// A sum of the anchors, weighted by their distances, and a small MLP's correction to it.
    Sum,
}

/// The shape of a NodePiece model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NodePiece {
    /// The real numbers in a vector.
    pub dim: usize,
    /// How entities are spelled.
    #[serde(flatten)]
    pub tokenizer: Tokenizer,
    /// What makes one vector of the tokens.
    pub encoder: EncoderKind,
    /// The units of the MLP's hidden layer, or of the Transformer's feed-forward layers.
    pub hidden: usize,
    /// The GNN's layers, or without one the Transformer's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layers: Option<usize>,
    /// The Transformer's attention heads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heads: Option<usize>,
    /// The scoring function.
    pub decoder: Scoring,
    /// How TransE and RotatE measure a distance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub norm: Option<Norm>,
    /// The graph network above the encoder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gnn: Option<GnnKind>,
    /// What travels along an edge in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    /// How its messages become one vector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aggregate: Option<Aggregate>,
}

impl NodePiece {
    /// Whether it has a graph network, and so follows edges and keeps no tokens.
    pub fn has_gnn(&self) -> bool {
        self.gnn.is_some_and(|kind| kind != GnnKind::None)
    }

    /// Like [`lay_out`](VectorModel::lay_out), and `adapt` may change how entities are spelled.
    fn lay_out_with(
        &self,
        model: &Model,
        layout: &mut Layout,
        adapt: impl FnOnce(Pieces, PieceRows) -> Pieces,
    ) -> Result<Parts> {
        self.decoder.check(self.dim)?;
        self.tokenizer.check()?;
        check_range("hidden", self.hidden, 1..=8192)?;
        let tokens = Entities::of(model)?.tokens.as_ref().filter(|tokens| tokens.fit(&self.tokenizer, model));
        let tokens = tokens.ok_or_else(|| Error::Unsuitable("its tokens do not fit its shape".into()))?;
        let encoder = EncoderSpans::declare(layout, tokens.width(), [self.dim, self.hidden], Some(self))?;
        let (pieces, rows) = Pieces::declare(model, tokens, layout, self.dim, INIT);
        Ok(Parts::new(
            encoder.with(adapt(pieces, rows)),
            Decoder::declare(model, layout, (self.decoder, self.norm), self.dim, INIT)?,
        ))
    }
}

impl VectorModel for NodePiece {
    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<Parts> {
        self.lay_out_with(model, layout, |pieces, _| pieces)
    }

    fn encoding_footprint(&self, kinds: f64, entities: f64) -> f64 {
        self.encoding(kinds, entities)
    }
}
