//! Entity bias: one learned number per entity, added to its score. An entity that training did not see gets none.

use linkwise_graph::EntityId;

use crate::model::EntityRows;
use crate::parameters::{Gradient, Parameters, Span};

pub(crate) struct EntityBias {
    pub span: Span,
    pub rows: EntityRows,
}

impl EntityBias {
    /// Adds the entities' biases to their scores.
    pub(super) fn add(&self, parameters: &Parameters, entities: impl Iterator<Item = EntityId>, scores: &mut [f32]) {
        let biases = &parameters[self.span];
        for (entity, score) in entities.zip(scores) {
            *score += self.rows.get(entity).map_or(0.0, |row| biases[row as usize]);
        }
    }

    pub(super) fn backward(&self, entities: &[EntityId], d_scores: &[f32], gradient: &mut Gradient) {
        let rows =
            entities.iter().zip(d_scores).filter_map(|(&entity, d_score)| Some((self.rows.get(entity)?, d_score)));
        rows.for_each(|(row, d_score)| gradient[self.span][row as usize] += d_score);
    }
}
