//! RuleNet behind the model seam, and its defaults.

use linkwise_graph::Graph;
use linkwise_kernels::Aggregate;

use super::RuleNet;
use super::vectors::MOST_KEPT_CHAINS;
use crate::Result;
use crate::error::check_range;
use crate::model::footprint::{FLOAT, Work, narrower, shallower};
use crate::model::nbfnet::pruned_instead;
use crate::model::network::footprint;
use crate::model::plan::{Usual, VALIDATION_TRIPLES, relations_by_propagation};
use crate::model::{
    Abilities, Alternative, Architecture, Choices, Family, Kept, Learner, Model, ModelKind, NewSize, Plan, Planner,
    Scorer, Settings, Situation, Trainable,
};
use crate::parameters::Layout;
use crate::recipe::{LossKind, Optimizer, Pool, Recipe, Sampling, Stepping};

/// For an entity's place in the lottery, and its support in one query.
const BYTES_PER_ENTITY: f64 = 40.0;
/// For a relation's two profiles and their hidden rows.
const FLOATS_PER_RELATION: f64 = 512.0;
const BYTES_PER_CHAIN: f64 = 50.0;

impl Family for RuleNet {
    fn name(&self) -> &'static str {
        ModelKind::Rulenet.into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: false,
            has_vectors: false,
            follows_edges: true,
            longest_path: Some(self.layers),
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        4
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, _: &Model, layout: &mut Layout) -> Result<()> {
        check_range("dim", self.dim, 1..=1024)?;
        // A candidate that a chain proposes must be one that the layers reach.
        check_range("layers", self.layers, 2..=64)?;
        self.spans(layout);
        Ok(())
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        let Self { dim, layers } = *self;
        let stack = footprint::Stack { dim, layers, aggregate: Aggregate::Sum, has_starts: false, reads_bundles: true };
        let per_relation = FLOAT * (FLOATS_PER_RELATION + (4 * layers * dim) as f64);
        stack.exact(graph, work)
            + BYTES_PER_ENTITY * graph.entities().len() as f64
            + per_relation * graph.relations().len() as f64
            + BYTES_PER_CHAIN * MOST_KEPT_CHAINS.min(graph.triples().len()) as f64
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(self.network(model, graph).scorer(&model.parameters))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }

    fn lighter_model(&self) -> Option<Alternative> {
        Some(pruned_instead())
    }
}

impl Trainable for RuleNet {
    fn settings(&self) -> Settings {
        let Self { dim, layers } = *self;
        Settings { model: Some(ModelKind::Rulenet), dim: Some(dim), layers: Some(layers), ..Settings::default() }
    }

    fn new_size(&self, _: &Graph) -> NewSize {
        // Each layer maps two joined states to one, and so does the readout, twice.
        NewSize { parameters: 2.0 * (self.layers + 2) as f64 * (self.dim as f64).powi(2), kept_bytes: 0.0 }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Ok(self.network(model, graph).learner())
    }

    fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
        vec![
            narrower(self.dim, |dim| Architecture::RuleNet(Self { dim, ..*self })),
            shallower(self.layers, |layers| Architecture::RuleNet(Self { layers: layers.max(2), ..*self })),
        ]
    }
}

impl Planner for RuleNet {
    /// NBFNet's recipe.
    fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let usual = Self::default();
        let shape = Self { dim: choices.dim().or(usual.dim), layers: choices.layers().or(usual.layers) };
        let is_trained = situation.start.is_some();
        let plain = choices.plain_recipe(Usual {
            batch_size: situation.hidden_batch(16),
            learning_rate: if is_trained { 0.002 } else { 0.005 },
            weight_decay: 0.01,
            epochs: None,
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: true,
        });
        let loss = choices.loss().or(LossKind::Softmax);
        let is_softmax = loss == LossKind::Softmax;
        let recipe = Recipe {
            stepping: Stepping { optimizer: choices.optimizer().or(Optimizer::Muon), ..plain.stepping },
            loss,
            negatives: Some(choices.negatives().or(128)),
            sampling: choices.sampling().or(if is_softmax { Sampling::Stratified } else { Sampling::Uniform }),
            backward_negatives: choices.backward_negatives().or(Pool::All),
            answers: choices.answers().or(if is_softmax { 8 } else { 1 }),
            skip_isolated: choices.skip_isolated().or(is_softmax),
            ..plain
        };
        let reason = format!("RuleNet is {}", if is_trained { "fine-tuned" } else { "trained from random weights" });
        Ok(Plan::new(Architecture::RuleNet(shape), recipe, reason))
    }

    fn migrate(stored: &Settings) -> Settings {
        stored.clone()
    }

    fn for_relations(situation: Situation) -> Option<Settings> {
        Some(relations_by_propagation(situation.graph()))
    }
}
