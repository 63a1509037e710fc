//! The two rule learners behind the model seam, and their defaults.

use linkwise_graph::Graph;

use super::attention::Controller;
use super::reasoner::Reasoner;
use super::{Drum, NeuralLp, drum, neural_lp};
use crate::Result;
use crate::error::check_range;
use crate::model::footprint::{Size, Work, narrower, shallower};
use crate::model::plan::{Usual, VALIDATION_TRIPLES};
use crate::model::{
    Abilities, Alternative, Architecture, Choices, Family, Kept, Learner, Model, ModelKind, NewSize, Plan, Planner,
    Scorer, Settings, Situation, Trainable,
};
use crate::parameters::Layout;
use crate::recipe::Recipe;

/// Both learners have a loss of their own, which needs no negatives.
fn recipe(choices: &mut Choices, situation: Situation) -> Recipe {
    choices.plain_recipe(Usual {
        batch_size: situation.hidden_batch(64),
        learning_rate: 1e-2,
        weight_decay: 0.0,
        epochs: None,
        validation_triples: VALIDATION_TRIPLES,
        hides_edges: true,
    })
}

/// The two differ in their controller, and in how many chains of steps and LSTMs that has.
macro_rules! rule_learner {
    ($name:ident, $controller:ty, chains: $chains:literal, lstms: $lstms:literal) => {
        impl $name {
            pub(super) fn controller(&self, model: &Model, layout: &mut Layout) -> $controller {
                Controller::declare(layout, 2 * model.relations.len(), self.dim, self.layers)
            }
        }

        impl Family for $name {
            fn name(&self) -> &'static str {
                ModelKind::$name.into()
            }

            fn abilities(&self) -> Abilities {
                Abilities {
                    is_tied_to_relations: true,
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
                1
            }

            fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
                Ok(Kept::Nothing)
            }

            fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
                check_range("dim", self.dim, 1..=1024)?;
                check_range("layers", self.layers, 1..=16)?;
                self.controller(model, layout);
                Ok(())
            }

            fn footprint(&self, graph: &Graph, _: Work) -> f64 {
                let size = Size::of(graph);
                8.0 * size.edges + size.entities * (32.0 + size.threads * 24.0 * $chains * self.layers as f64)
            }

            fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
                Ok(Box::new(Reasoner::new(self.controller(model, &mut Layout::default()), model, graph)?))
            }

            fn training(&self) -> Result<&dyn Trainable> {
                Ok(self)
            }
        }

        impl Trainable for $name {
            fn settings(&self) -> Settings {
                let &Self { dim, layers } = self;
                Settings { model: Some(ModelKind::$name), dim: Some(dim), layers: Some(layers), ..Settings::default() }
            }

            fn new_size(&self, graph: &Graph) -> NewSize {
                // An LSTM has eight square maps. Each kind of edge has a vector, and a row in the attention's map.
                let dim = self.dim as f64;
                NewSize { parameters: dim * ($lstms * 8.0 * dim + 2.0 * Size::of(graph).kinds), kept_bytes: 0.0 }
            }

            fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
                Ok(Box::new(Reasoner::new(self.controller(model, &mut Layout::default()), model, graph)?))
            }

            fn can_add_relations(&self) -> bool {
                true
            }

            fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
                vec![
                    narrower(self.dim, |dim| Architecture::$name(Self { dim, ..*self })),
                    shallower(self.layers, |layers| Architecture::$name(Self { layers, ..*self })),
                ]
            }
        }

        impl Planner for $name {
            fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
                let shape = Self { dim: choices.dim().or(32), layers: choices.layers().or(3) };
                Ok(Plan::new(
                    Architecture::$name(shape),
                    recipe(choices, situation),
                    "rules are learned from the true answers alone, without negatives".to_owned(),
                ))
            }

            fn migrate(stored: &Settings) -> Settings {
                stored.clone()
            }

            fn for_relations(_: Situation) -> Option<Settings> {
                None
            }
        }
    };
}

rule_learner!(NeuralLp, neural_lp::Recurrent, chains: 1.0, lstms: 1.0);
rule_learner!(Drum, drum::Bidirectional, chains: 3.0, lstms: 6.0);
