//! The memory that NodePiece's tokens, encoders and graph network take.

use linkwise_graph::Graph;

use super::gnn::{Gnn, TRANSFORMER_LAYERS};
use super::transformer::BLOCK as TRANSFORMER_BLOCK;
use super::{EncoderKind, NodePiece, Tokenizer};
use crate::model::footprint::{FLOAT, Size, row};

impl Tokenizer {
    pub(super) fn slots(&self) -> f64 {
        self.anchors_per_node as f64 + self.relations_per_node as f64
    }

    /// Tokens are found as whole words, and then packed.
    pub(crate) fn footprint(&self, graph: &Graph) -> f64 {
        graph.entities().len() as f64 * (7.0 * self.slots() + 48.0)
    }
}

/// An MLP multiplies each distinct pair of a slot and a token once.
fn mlp(tokenizer: &Tokenizer, [dim, hidden]: [f64; 2], kinds: f64, entities: f64) -> f64 {
    let pairs = tokenizer.anchors_per_node as f64 * entities.min(tokenizer.anchors as f64)
        + tokenizer.relations_per_node as f64 * entities.min(kinds);
    FLOAT * (pairs * (dim + hidden) + entities * (hidden + 2.0 * tokenizer.slots()))
}

impl NodePiece {
    /// The encoder's buffers for this many entities at a time.
    pub(super) fn encoding(&self, kinds: f64, entities: f64) -> f64 {
        let slots = self.tokenizer.slots();
        let [dim, hidden] = [self.dim, self.hidden].map(|count| count as f64);
        match self.encoder {
            EncoderKind::Mlp => mlp(&self.tokenizer, [dim, hidden], kinds, entities),
            EncoderKind::Sum => {
                // Each thread sums its own gradient of the tokens.
                let tokens = (entities * slots).min(self.tokenizer.anchors as f64 + kinds) * dim;
                FLOAT * (entities * (2.0 * dim + hidden + 2.0 * slots) + rayon::current_num_threads() as f64 * tokens)
            }
            EncoderKind::Transformer => {
                let layers = if self.has_gnn() { TRANSFORMER_LAYERS } else { self.layers.unwrap_or(1) } as f64;
                let attention = self.heads.unwrap_or(1) as f64 * slots;
                // Each thread takes a few entities at a time, and sums its own gradient of the tokens that they use.
                let block = TRANSFORMER_BLOCK as f64 * slots * (layers + 1.0) * (8.0 * dim + hidden + attention);
                let tokens = (entities * slots).min(self.tokenizer.anchors as f64 + kinds) * dim;
                FLOAT * (2.0 * entities * slots + rayon::current_num_threads() as f64 * (block + tokens))
            }
        }
    }
}

impl Gnn {
    /// Tokens, states and two lists of edges for the whole graph.
    pub(super) fn footprint(&self, size: Size) -> f64 {
        let per_entity = 11.0 * self.tokenizer.slots() + 96.0 + (3.0 * self.layers as f64 + 6.0) * row(self.dim);
        size.entities * per_entity + 8.0 * size.edges
    }

    /// The tokens' vectors, an MLP over them, and the four square maps of each layer.
    pub(crate) fn rough_parameters(&self, graph: &Graph) -> f64 {
        let dim = self.dim as f64;
        let vectors = self.tokenizer.anchors.min(graph.entities().len()) as f64 + Size::of(graph).kinds;
        dim * (vectors + (self.tokenizer.slots() + 1.0) * self.hidden as f64 + 4.0 * self.layers as f64 * dim)
    }

    /// Its footprint, and an MLP's buffers for all the entities at once.
    pub(crate) fn footprint_with_mlp(&self, graph: &Graph) -> f64 {
        let size = Size::of(graph);
        self.footprint(size) + mlp(&self.tokenizer, [self.dim as f64, self.hidden as f64], size.kinds, size.entities)
    }
}
