//! The shallow models: a table with a vector for each entity, under one of the scoring functions.

use linkwise_graph::Graph;
use linkwise_kernels::Dropout;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Model;
use super::entities::{Entities, linked_entities};
use super::vectors::{Decoder, Encoder, Norm, Parts, Scoring, VectorFamily};
use crate::Result;
use crate::parameters::{Gradient, Init, Layout, Parameters};

const INIT: Init = Init::Normal(0.1);
/// The rows that a thread copies at a time.
const BLOCK: usize = 256;

/// The shape of a table. The [`Architecture`](super::Architecture) that holds it names the scoring function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The real numbers in a vector.
    pub dim: usize,
    /// How TransE and RotatE measure a distance. The other scoring functions have no choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub norm: Option<Norm>,
}

impl VectorFamily for Table {
    fn entities(&self, graph: &Graph, _: u64) -> Result<Entities> {
        Ok(Entities::new(graph, &linked_entities(graph), None))
    }

    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<Parts> {
        let scoring: Scoring = model.architecture.name().parse().expect("tables are named for their scoring functions");
        scoring.check(self.dim)?;
        layout.add_rows("entities.weight", Entities::of(model)?.names.len(), self.dim, INIT);
        let decoder = Decoder::declare(model, layout, (scoring, self.norm), self.dim, INIT)?;
        Ok(Parts::new(Box::new(Lookup { dim: self.dim }), decoder))
    }
}

/// The entities' vectors are the first rows of the parameters.
struct Lookup {
    dim: usize,
}

impl Encoder for Lookup {
    fn encode(&mut self, parameters: &Parameters, entities: &[u32], _: Dropout, vectors: &mut [f32]) {
        vectors.par_chunks_mut(BLOCK * self.dim).zip(entities.par_chunks(BLOCK)).for_each(|(vectors, entities)| {
            for (vector, &entity) in vectors.chunks_exact_mut(self.dim).zip(entities) {
                vector.copy_from_slice(parameters.row(entity));
            }
        });
    }

    fn backward(&mut self, _: &Parameters, entities: &[u32], _: Dropout, d_vectors: &mut Vec<f32>, to: &mut Gradient) {
        to.add_rows(entities, d_vectors);
    }
}
