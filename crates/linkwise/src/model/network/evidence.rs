//! What is known of a query's candidates without propagation, and joins their states before the readout.

use hashbrown::HashMap;
use linkwise_graph::EntityId;

use crate::model::WeighedEdge;

/// It is linear in some weights of the [`Conditioning`](super::Conditioning), and depends on the query's source only for
/// the entities that the layers reach.
pub(in crate::model) trait Evidence {
    /// Adds to one candidate's padded row of features.
    fn add(&self, entity: EntityId, features: &mut [f32]);

    /// The gradient of those weights.
    fn weight_gradient(&self, entities: &[EntityId], d_features: &[f32]) -> Vec<f32>;

    /// What the evidence does to an answer's score, shared among the edges that it comes from, for the first layers.
    fn credit(&self, answer: EntityId, d_features: &[f32]) -> Vec<Vec<WeighedEdge>>;
}

impl dyn Evidence + '_ {
    pub(super) fn add_to_rows(&self, entities: impl ExactSizeIterator<Item = EntityId>, features: &mut [f32]) {
        let width = features.len() / entities.len().max(1);
        entities.enumerate().for_each(|(row, entity)| self.add(entity, &mut features[row * width..][..width]));
    }

    /// Adds its [credit](Evidence::credit) to the importance of the layers' edges.
    pub(super) fn add_credit(&self, answer: EntityId, d_features: &[f32], layers: &mut [Vec<WeighedEdge>]) {
        for (credited, layer) in self.credit(answer, d_features).into_iter().zip(layers) {
            let mut credit = HashMap::new();
            for edge in credited {
                *credit.entry((edge.from, edge.kind, edge.to)).or_insert(0.0) += edge.importance;
            }
            for edge in layer {
                edge.importance += credit.get(&(edge.from, edge.kind, edge.to)).unwrap_or(&0.0);
            }
        }
    }
}
