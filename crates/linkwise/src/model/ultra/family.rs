//! ULTRA behind the model seam, and its defaults.

use linkwise_cuda::{Design, Link, Origin};
use linkwise_graph::Graph;
use linkwise_kernels::{Aggregate, InEdge, Message};

use super::Ultra;
use super::relation_graph::{TYPES, relation_edges};
use crate::Result;
use crate::error::check_range;
use crate::model::footprint::{Work, narrower, shallower};
use crate::model::gpu::Kinds;
use crate::model::nbfnet::pruned_instead;
use crate::model::network::footprint;
use crate::model::plan::{Usual, VALIDATION_TRIPLES, relations_by_propagation};
use crate::model::{
    Abilities, Alternative, Architecture, Choices, Family, Kept, Learner, Model, ModelKind, NewSize, Plan, Planner,
    Scorer, Settings, Situation, Trainable,
};
use crate::parameters::Layout;
use crate::recipe::{LossKind, Recipe};

impl Family for Ultra {
    fn name(&self) -> &'static str {
        ModelKind::Ultra.into()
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
        1
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, _: &Model, layout: &mut Layout) -> Result<()> {
        check_range("dim", self.dim, 1..=1024)?;
        check_range("layers", self.layers, 1..=64)?;
        self.spans(layout);
        Ok(())
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        let stack = footprint::Stack {
            dim: self.dim,
            layers: self.layers,
            aggregate: Aggregate::Sum,
            has_starts: false,
            reads_bundles: true,
        };
        stack.exact(graph, work)
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(self.network(model, graph)?.scorer(&model.parameters))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }

    fn gpu_design(&self, _: &Model, graph: &Graph) -> Result<(Design, Kinds)> {
        let &Self { dim, layers } = self;
        let link = |(target, edge): (u32, InEdge)| Link { target, kind: edge.kind, source: edge.source };
        let design = Design {
            dim,
            layers,
            read_layers: 1,
            message: Message::DistMult,
            aggregate: Aggregate::Sum,
            undirected: false,
            kinds: 2 * graph.relations().len(),
            origin: Origin::Relations { types: TYPES, links: relation_edges(graph)?.map(link).collect() },
        };
        Ok((design, Kinds::Ultra))
    }

    fn lighter_model(&self) -> Option<Alternative> {
        Some(pruned_instead())
    }
}

impl Trainable for Ultra {
    fn settings(&self) -> Settings {
        let &Self { dim, layers } = self;
        Settings { model: Some(ModelKind::Ultra), dim: Some(dim), layers: Some(layers), ..Settings::default() }
    }

    fn new_size(&self, _: &Graph) -> NewSize {
        // In each layer, both networks map two joined states to one, and two square maps project the relations.
        NewSize { parameters: 6.0 * self.layers as f64 * (self.dim as f64).powi(2), kept_bytes: 0.0 }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Ok(self.network(model, graph)?.learner())
    }

    fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
        vec![
            narrower(self.dim, |dim| Architecture::Ultra(Self { dim, ..*self })),
            shallower(self.layers, |layers| Architecture::Ultra(Self { layers, ..*self })),
        ]
    }
}

impl Planner for Ultra {
    /// The authors' recipe, with a larger step for weights that start at random.
    fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let published = Self::default();
        let shape = Self { dim: choices.dim().or(published.dim), layers: choices.layers().or(published.layers) };
        let is_trained = situation.start.is_some();
        let plain = choices.plain_recipe(Usual {
            batch_size: situation.hidden_batch(16),
            learning_rate: if is_trained { 5e-4 } else { 2e-3 },
            weight_decay: 0.01,
            epochs: None,
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: true,
        });
        let recipe = Recipe {
            loss: choices.loss().or(LossKind::Adversarial),
            negatives: Some(choices.negatives().or(256)),
            ..plain
        };
        let reason = format!("ULTRA is {}", if is_trained { "fine-tuned" } else { "trained from random weights" });
        Ok(Plan::new(Architecture::Ultra(shape), recipe, reason))
    }

    fn migrate(stored: &Settings) -> Settings {
        stored.clone()
    }

    fn for_relations(situation: Situation) -> Option<Settings> {
        Some(relations_by_propagation(situation.graph()))
    }
}
