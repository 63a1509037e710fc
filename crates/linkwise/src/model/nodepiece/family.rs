//! NodePiece behind the model seam, with a graph network or without.

use std::sync::Arc;

use linkwise_graph::Graph;

use super::respell::RespellingLearner;
use super::{EncoderKind, NodePiece, Tokenizer, Tokens};
use crate::Result;
use crate::model::footprint::{Size, Work, narrower, shallower};
use crate::model::stored::{StoredTensor, TensorFile};
use crate::model::vectors::{self, Embedder, VectorModel, VectorScorer};
use crate::model::{
    Abilities, Alternative, Architecture, Family, Kept, Learner, Model, ModelKind, NewSize, Scorer, Settings, Trainable,
};
use crate::parameters::Layout;

impl Family for NodePiece {
    fn name(&self) -> &'static str {
        ModelKind::Nodepiece.into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: true,
            has_vectors: true,
            follows_edges: self.has_gnn(),
            longest_path: None,
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        if self.encoder == EncoderKind::Sum { 4 } else { 2 }
    }

    fn kept(&self, graph: &Graph, seed: u64) -> Result<Kept> {
        Ok(match self.with_gnn() {
            Some(network) => Kept::Anchors(network.gnn.anchors(graph, seed)?),
            None => Kept::Entities(self.tokenizer.tokenize(graph, seed)?.into_entities().into()),
        })
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        match self.with_gnn() {
            Some(network) => network.lay_out(model, layout).map(drop),
            None => self.lay_out(model, layout).map(drop),
        }
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        let size = Size::of(graph);
        match self.with_gnn() {
            Some(network) => {
                let encoding = network.gnn.footprint(size) + self.encoding(size.kinds, size.entities);
                encoding + vectors::footprint(size, self.dim, work, |_| 0.0)
            }
            None => vectors::footprint(size, self.dim, work, |count| self.encoding(size.kinds, count)),
        }
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        match self.with_gnn() {
            Some(network) => network.as_table(model, graph)?.scorer(graph),
            None => Ok(Box::new(VectorScorer::new(self, model, graph)?)),
        }
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }

    fn further_tensors<'a>(&self, model: &'a Model) -> Vec<StoredTensor<'a>> {
        let tokens = model.entities.as_deref().and_then(|entities| entities.tokens.as_ref());
        tokens.map(Tokens::to_tensors).unwrap_or_default()
    }

    fn read_further_tensors(&self, model: &mut Model, file: &TensorFile) {
        if let Some(entities) = model.entities.as_mut().and_then(Arc::get_mut) {
            entities.tokens = Tokens::from_tensors(file);
        }
    }

    fn embedder(&self, model: &Model, graph: &Graph) -> Result<Embedder> {
        match self.with_gnn() {
            Some(network) => network.as_table(model, &model.followed(graph)?)?.embedder(graph),
            None => Embedder::new(self, model, graph),
        }
    }
}

impl Trainable for NodePiece {
    fn settings(&self) -> Settings {
        let Self { dim, tokenizer, encoder, hidden, layers, heads, decoder, norm, gnn, message, aggregate } =
            self.clone();
        let Tokenizer { anchors, anchors_per_node, relations_per_node, anchor_shares } = tokenizer;
        Settings {
            model: Some(ModelKind::Nodepiece),
            dim: Some(dim),
            anchors: Some(anchors),
            anchors_per_node: Some(anchors_per_node),
            relations_per_node: Some(relations_per_node),
            anchor_shares: Some(anchor_shares),
            encoder: Some(encoder),
            hidden: Some(hidden),
            layers,
            heads,
            decoder: Some(decoder),
            norm,
            gnn,
            message,
            aggregate,
            ..Settings::default()
        }
    }

    fn new_size(&self, graph: &Graph) -> NewSize {
        let size = Size::of(graph);
        let anchors = size.entities.min(self.tokenizer.anchors as f64);
        let maps = if self.encoder == EncoderKind::Sum { 3.0 } else { self.tokenizer.slots() };
        NewSize {
            parameters: self.dim as f64 * (anchors + size.kinds + maps * self.hidden as f64),
            kept_bytes: size.id_bytes() + self.tokenizer.footprint(graph),
        }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        match self.with_gnn() {
            Some(network) => network.learner(model, graph),
            None => Ok(Box::new(RespellingLearner::new(self, model, graph)?)),
        }
    }

    fn can_add_relations(&self) -> bool {
        true
    }

    fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
        let with_layers = |layers| Architecture::Nodepiece(Self { layers: Some(layers), ..self.clone() });
        vec![
            narrower(self.dim, |dim| Architecture::Nodepiece(Self { dim, ..self.clone() })),
            shallower(self.layers.unwrap_or(0), with_layers),
        ]
    }
}
