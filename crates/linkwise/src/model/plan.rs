//! How a model turns settings into its shape and its recipe.

use linkwise_graph::{Dataset, Graph};

use super::blend::BlendPlan;
use super::content::Sources;
use super::{Architecture, Choices, Model, ModelKind, Settings};
use crate::Result;
use crate::recipe::{HideRule, Limits, LossKind, Optimizer, Pool, Recipe, Sampling, Shaping, Stepping};

/// The most triples that a validation ranks, unless a model has reason to take fewer.
pub(super) const VALIDATION_TRIPLES: usize = 1000;
/// The wrong relations for each triple, where each costs a propagation.
const WRONG_RELATIONS: usize = 7;
/// The most propagations that a validation of relations takes by default.
const VALIDATION_SCORES: usize = 30_000;

/// What a run is given, beside its settings.
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub data: &'a Dataset,
    /// The trained model that the run goes on from.
    pub start: Option<&'a Model>,
    /// The text and the features that the run could read.
    pub sources: &'a Sources,
}

impl<'a> Situation<'a> {
    pub fn graph(self) -> &'a Graph {
        &self.data.train
    }

    /// At most this many triples to a step. A batch is hidden as a whole, so it must be a small part of the graph.
    pub fn hidden_batch(self, most: usize) -> usize {
        (self.graph().triples().len() / 20).clamp(1, most)
    }
}

/// A shape and the recipe to train it with.
pub(crate) struct Plan {
    pub architecture: Architecture,
    pub recipe: Recipe,
    /// A sentence on what in the graph decided the defaults.
    pub reason: String,
    /// What follows the training, if the model is to be part of a blend.
    pub blend: Option<BlendPlan>,
}

impl Plan {
    pub fn new(architecture: Architecture, recipe: Recipe, reason: String) -> Self {
        Self { architecture, recipe, reason, blend: None }
    }
}

/// A model's defaults.
pub(crate) trait Planner {
    /// Asks for each setting that the model has. Any other that was given is then refused.
    fn plan(kind: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan>;

    /// What it needs in order to predict relations, ahead of any preset. None if it cannot learn that.
    fn for_relations(situation: Situation) -> Option<Settings>;

    /// What the data calls for, ahead of any preset.
    fn for_data(_given: &Settings, _situation: Situation) -> Settings {
        Settings::default()
    }

    /// A checkpoint's settings, with those that came after it at the values that it ran with. A model that gains a
    /// setting must say here what its older runs did, or they would go on with the new default.
    fn migrate(stored: &Settings) -> Settings;
}

/// A model's defaults for the settings that all models have.
pub(super) struct Usual {
    pub batch_size: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    /// None leaves the length of the run to the schedule.
    pub epochs: Option<f64>,
    pub validation_triples: usize,
    /// Whether the model would see a training triple in the graph, which must then be hidden.
    pub hides_edges: bool,
}

impl Choices {
    /// The recipe of a model that has only the settings that all have: it takes no negatives, and uses Adam.
    pub(super) fn plain_recipe(&mut self, usual: Usual) -> Recipe {
        let has_limit = self.given().has_limit();
        let limits = Limits {
            epochs: self.epochs().or_maybe(usual.epochs.filter(|_| !has_limit)),
            max_steps: self.max_steps().or_maybe(None),
            max_time: self.max_time().or_maybe(None),
            patience: self.patience().or(5),
            affordable_steps: None,
        };
        let stepping = Stepping {
            seed: self.seed().or(0),
            batch_size: self.batch_size().or(usual.batch_size),
            optimizer: Optimizer::Adam,
            learning_rate: self.learning_rate().or(usual.learning_rate),
            encoder_learning_rate: None,
            weight_decay: self.weight_decay().or(usual.weight_decay),
            averaging: self.averaging().or(0.1),
            limits,
            validate_every: self.validate_every().or_maybe(None),
        };
        Recipe {
            stepping,
            task: self.task().or_maybe(None).unwrap_or_default(),
            target: self.target().or(Vec::new()),
            loss: LossKind::Softmax,
            temperature: self.temperature().or(1.0),
            smoothing: 0.0,
            shaping: Shaping::default(),
            negatives: None,
            sampling: Sampling::Uniform,
            backward_negatives: Pool::All,
            shared_negatives: None,
            filtered: false,
            answers: 1,
            both_ends: false,
            skip_isolated: false,
            edge_dropout: 0.0,
            hide: usual.hides_edges.then(|| self.hide().or(HideRule::Auto)),
            hiding_share: 1.0,
            validation_triples: self.validation_triples().or(usual.validation_triples),
        }
    }
}

impl Settings {
    /// Whether they say how long the run is.
    pub(crate) fn has_limit(&self) -> bool {
        self.epochs.is_some() || self.max_steps.is_some() || self.max_time.is_some()
    }

    /// Whether they say which sort of negatives the run has.
    pub(crate) fn has_negatives(&self) -> bool {
        self.negatives.is_some() || self.shared_negatives.is_some()
    }
}

/// What predicting relations needs of a model that runs a propagation for each.
pub(super) fn relations_by_propagation(graph: &Graph) -> Settings {
    let affordable = VALIDATION_SCORES / graph.relations().len().max(1);
    Settings {
        negatives: Some(WRONG_RELATIONS),
        validation_triples: Some(affordable.clamp(50, VALIDATION_TRIPLES)),
        ..Settings::default()
    }
}
