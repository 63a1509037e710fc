//! Giving a trained model weights for further relations, so that it can go on to learn them.
//!
//! Each tensor that depends on the relations must have a row for each kind of edge along its first axis: the relations,
//! then their inverses unless edges have no direction, and then any rows of the tensor's own.

use std::sync::Arc;

use linkwise_graph::message::message;

use super::Entities;
use super::relations::kind_rows;
use crate::parameters::Parameters;
use crate::random::{Purpose, stream};
use crate::{Error, Model, Result};

/// New rows start at this share of their usual size, so that the new edges hardly disturb what has been learned.
const DAMPING: f32 = 0.1;

impl Model {
    /// For each of the `grown` model's kinds of edge, its row in this one.
    fn rows_before(&self, grown: &Self) -> Vec<Option<usize>> {
        let known = self.relations.len();
        let forward = (0..grown.relations.len()).map(|relation| (relation < known).then_some(relation));
        if self.is_undirected() {
            let loop_row = kind_rows(self) - 1;
            return forward.chain([Some(loop_row)]).collect();
        }
        forward.clone().chain(forward.map(|row| Some(known + row?))).collect()
    }

    /// The same model with these relations after its own. There is at least one, and it has none of them.
    pub(crate) fn with_relations<'a>(&self, added: impl Iterator<Item = &'a str>, seed: u64) -> Result<Self> {
        if !self.family().training()?.can_add_relations() {
            let name = self.architecture.name();
            return Err(Error::Unsuitable(message!(
                "a trained {name} cannot be given new relations: train a new model"
            )));
        }
        let mut added: Vec<&str> = added.collect();
        added.sort_unstable();
        let mut grown = self.clone();
        added.iter().for_each(|text| _ = grown.relations.insert(text));
        if let Some(Entities { names, tokens: Some(tokens), .. }) = self.entities.as_deref() {
            let tokens = tokens.with_relations(self.relations.len(), added.len());
            grown.entities = Some(Arc::new(Entities::named(names.clone(), Some(tokens))));
        }
        grown.parameters = Parameters::initial(grown.layout()?, &mut stream(seed, Purpose::Weights, [1, 0]));
        let rows_before = self.rows_before(&grown);
        let added_rows = kind_rows(&grown) - kind_rows(self);
        for (before, after) in self.parameters.tensors().iter().zip(grown.parameters.tensors().to_vec()) {
            let trained = &self.parameters[before.span];
            let values = &mut grown.parameters.values_mut()[after.span.range()];
            if values.len() == trained.len() {
                values.copy_from_slice(trained);
                continue;
            }
            let width = (values.len() - trained.len()) / added_rows;
            let (kinds, own_rows) = values.split_at_mut(rows_before.len() * width);
            own_rows.copy_from_slice(&trained[kind_rows(self) * width..]);
            for (row, before) in kinds.chunks_exact_mut(width).zip(&rows_before) {
                match before {
                    Some(before) => row.copy_from_slice(&trained[before * width..][..width]),
                    None => row.iter_mut().for_each(|value| *value *= DAMPING),
                }
            }
        }
        Ok(grown)
    }
}
