//! The shallow models: a table with a vector for each entity, under one of the scoring functions.

use linkwise_graph::Graph;
use linkwise_kernels::Dropout;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::entities::{Entities, linked_entities};
use super::footprint::{Size, Work, narrower};
use super::plan::{Usual, VALIDATION_TRIPLES};
use super::vectors::defaults::{self, Decoding};
use super::vectors::{self, Decoder, Embedder, Encoder, Norm, Parts, Scoring, VectorModel, VectorScorer};
use super::{
    Abilities, Alternative, Architecture, Choices, Family, Kept, Learner, Model, ModelKind, NewSize, Plan, Planner,
    Scorer, Settings, Situation, Trainable,
};
use crate::Result;
use crate::parameters::{Gradient, Init, Layout, Parameters};

const INIT: Init = Init::Normal(0.1);
/// The rows that a thread copies at a time.
const BLOCK: usize = 256;

/// The shape of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The scoring function, which is also the model's name.
    #[serde(rename = "model", skip_serializing)]
    pub scoring: Scoring,
    /// The real numbers in a vector.
    pub dim: usize,
    /// How TransE and RotatE measure a distance. The other scoring functions have no choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub norm: Option<Norm>,
}

impl Table {
    /// The shape with this scoring function and this many real numbers in a vector.
    pub fn new(scoring: Scoring, dim: usize) -> Self {
        Self { scoring, dim, norm: None }
    }
}

impl VectorModel for Table {
    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<Parts> {
        self.scoring.check(self.dim)?;
        layout.add_rows("entities.weight", Entities::of(model)?.names.len(), self.dim, INIT);
        let decoder = Decoder::declare(model, layout, (self.scoring, self.norm), self.dim, INIT)?;
        Ok(Parts::new(Box::new(Lookup { dim: self.dim }), decoder))
    }

    fn encoding_footprint(&self, _: f64, _: f64) -> f64 {
        0.0
    }
}

impl Family for Table {
    fn name(&self) -> &'static str {
        self.scoring.into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: true,
            has_vectors: true,
            follows_edges: false,
            longest_path: None,
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        1
    }

    fn kept(&self, graph: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Entities(Entities::new(graph, &linked_entities(graph), None).into()))
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        self.lay_out(model, layout).map(drop)
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        vectors::footprint(Size::of(graph), self.dim, work, |_| 0.0)
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(VectorScorer::new(self, model, graph)?))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }

    fn embedder(&self, model: &Model, graph: &Graph) -> Result<Embedder> {
        Embedder::new(self, model, graph)
    }
}

impl Trainable for Table {
    fn settings(&self) -> Settings {
        let &Self { scoring: _, dim, norm } = self;
        Settings { model: self.name().parse().ok(), dim: Some(dim), norm, ..Settings::default() }
    }

    fn new_size(&self, graph: &Graph) -> NewSize {
        let size = Size::of(graph);
        NewSize { parameters: (size.entities + size.kinds) * self.dim as f64, kept_bytes: size.id_bytes() }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Parts::of(self, model)?.learner(model, graph)
    }

    fn can_add_relations(&self) -> bool {
        true
    }

    fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
        vec![narrower(self.dim, |dim| Architecture::Table(Self { dim, ..*self }))]
    }
}

/// The triples for each entity below which a graph is sparse.
const SPARSE_BELOW: usize = 4;

impl Planner for Table {
    fn plan(kind: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let scoring: Scoring = kind.to_string().parse().expect("tables are named for their scoring functions");
        let dim = choices.dim().or(200);
        let norm = defaults::norm(scoring, Norm::L1, choices);
        // With few facts for each entity, a bilinear table learns them by heart unless its penalty is strong.
        let graph = situation.graph();
        let is_sparse = scoring.is_bilinear() && graph.triples().len() < SPARSE_BELOW * graph.entities().len();
        let n3 = if is_sparse { 0.1 } else { 0.01 };
        let decoding = Decoding { scoring, norm, dim, shared_negatives: defaults::SHARED_NEGATIVES, n3 };
        let usual = Usual {
            batch_size: defaults::batch_size(graph),
            learning_rate: if is_sparse { 0.03 } else { 0.01 },
            weight_decay: 0.0,
            epochs: Some(defaults::EPOCHS),
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: false,
        };
        Ok(Plan::new(
            Architecture::Table(Self { scoring, dim, norm }),
            defaults::recipe(decoding, usual, choices),
            "each entity with an edge gets a vector".to_owned(),
        ))
    }

    fn migrate(stored: &Settings) -> Settings {
        stored.clone()
    }

    fn for_relations(_: Situation) -> Option<Settings> {
        // A table's scores start near zero, and the binary loss needs them far from it.
        Some(Settings { learning_rate: Some(0.05), ..defaults::for_relations() })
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
