//! Settings made complete and checked: defaults, then the preset, then what the caller gave.

use linkwise_graph::Graph;
use linkwise_kernels::Loss;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::relations::with_task_defaults;
use super::schedule::Limits;
use super::{HideRule, LossKind, Optimizer, Pool, Sampling, Settings, TaskKind};
use crate::error::check_range;
use crate::model::{Architecture, ModelKind, Shaping};
use crate::{Error, Model, Result};

/// Settings that every model takes, though they have no default of their own.
const OPTIONAL: [&str; 6] = ["preset", "epochs", "max-steps", "max-time", "validate-every", "undirected"];
/// Settings that a resumed run may change, because they only say when it ends.
const ENDINGS: [&str; 4] = ["epochs", "max-steps", "max-time", "patience"];

/// The settings that the trainer itself uses.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Recipe {
    pub model: ModelKind,
    #[serde(default)]
    pub task: TaskKind,
    pub target: Vec<String>,
    pub seed: u64,
    /// None for a model with a loss of its own, which also has no negatives.
    loss: Option<LossKind>,
    temperature: f64,
    #[serde(default)]
    smoothing: f64,
    #[serde(flatten)]
    pub shaping: Shaping,
    pub negatives: Option<usize>,
    #[serde(default)]
    pub sampling: Sampling,
    pub answers: Option<usize>,
    #[serde(default)]
    pub both_ends: bool,
    #[serde(default)]
    pub skip_isolated: bool,
    #[serde(default)]
    pub edge_dropout: f64,
    #[serde(default)]
    pub optimizer: Optimizer,
    pub shared_negatives: Option<Pool>,
    #[serde(default)]
    pub filtered: bool,
    pub batch_size: usize,
    pub learning_rate: f64,
    encoder_learning_rate: Option<f64>,
    pub weight_decay: f64,
    pub averaging: f64,
    /// None for a model that follows no edges.
    pub hide: Option<HideRule>,
    #[serde(flatten)]
    pub limits: Limits,
    pub validate_every: Option<u64>,
    pub validation_triples: usize,
    /// Follows the model that the run goes on from, and is no setting.
    #[serde(skip)]
    pub first_hold_out: bool,
}

fn view<T: DeserializeOwned>(settings: &Settings) -> Result<T> {
    serde_json::from_value(Value::Object(settings.entries())).map_err(|error| Error::Settings(error.to_string()))
}

impl Recipe {
    pub fn new(complete: &Settings) -> Result<Self> {
        let recipe: Self = view(complete)?;
        check_range("temperature", recipe.temperature, 1e-6..=1e6)?;
        check_range("negatives", recipe.negatives.unwrap_or(1), 1..=1 << 24)?;
        check_range("smoothing", recipe.smoothing, 0.0..=0.99)?;
        check_range("scale", recipe.shaping.scale, 1e-3..=1e3)?;
        check_range("margin", recipe.shaping.margin, -1e3..=1e3)?;
        check_range("n3", recipe.shaping.n3, 0.0..=1e3)?;
        check_range("dropout", recipe.shaping.dropout, 0.0..=0.99)?;
        check_range("encoder-learning-rate", recipe.encoder_learning_rate.unwrap_or(0.0), 0.0..=1e3)?;
        if recipe.smoothing > 0.0 && recipe.loss != Some(LossKind::Binary) {
            return Err(Error::Settings("only the binary loss has smoothing: add --loss binary".into()));
        }
        if recipe.sampling == Sampling::Stratified && recipe.loss != Some(LossKind::Softmax) {
            return Err(Error::Settings(
                "only the softmax corrects for stratified negatives: add --loss softmax".into(),
            ));
        }
        check_range("answers", recipe.answers.unwrap_or(1), 1..=1 << 10)?;
        check_range("edge-dropout", recipe.edge_dropout, 0.0..=0.99)?;
        check_range("batch-size", recipe.batch_size, 1..=1 << 20)?;
        check_range("weight-decay", recipe.weight_decay, 0.0..=10.0)?;
        check_range("averaging", recipe.averaging, 0.0..=1.0)?;
        check_range("epochs", recipe.limits.epochs.unwrap_or(0.0), 0.0..=1e9)?;
        check_range("patience", recipe.limits.patience, 1..=u32::MAX)?;
        check_range("validate-every", recipe.validate_every.unwrap_or(1), 1..=u64::from(u32::MAX))?;
        if recipe.learning_rate <= 0.0 {
            return Err(Error::Settings(format!("learning-rate must be above 0, not {}", recipe.learning_rate)));
        }
        Ok(recipe)
    }

    pub fn loss(&self) -> Loss {
        match self.loss {
            Some(LossKind::Adversarial) => Loss::Adversarial { temperature: self.temperature as f32 },
            Some(LossKind::Softmax) | None => Loss::Softmax,
            Some(LossKind::Binary) => Loss::Binary { smoothing: self.smoothing as f32 },
        }
    }

    /// The learning rate of the dense parameters, as a multiple of the scheduled one.
    pub fn dense_pace(&self) -> f32 {
        self.encoder_learning_rate.map_or(1.0, |rate| (rate / self.learning_rate) as f32)
    }
}

pub(super) fn architecture(complete: &Settings) -> Result<Architecture> {
    view(complete)
}

/// Refuses any of `given`'s settings that `fixed` has with another value.
fn check_agreement(given: &Settings, fixed: &Settings, whose: &str) -> Result<()> {
    let fixed = fixed.entries();
    let differs = |(name, value): &(String, Value)| {
        !ENDINGS.contains(&name.as_str()) && fixed.get(name).is_some_and(|own| own != value)
    };
    given.entries().into_iter().find(differs).map_or(Ok(()), |(name, value)| {
        Err(Error::Settings(format!("{name} is {} in {whose}, and cannot become {value}: leave it out", fixed[&name])))
    })
}

/// The first of `given`'s settings that `complete` has no use for.
fn foreign(given: &Settings, complete: &Settings) -> Option<String> {
    let known = complete.entries();
    given
        .entries()
        .into_iter()
        .map(|entry| entry.0)
        .find(|name| !known.contains_key(name) && !OPTIONAL.contains(&&**name))
}

/// Every setting for a new run, and a sentence on what in the graph decided the defaults.
pub(super) fn complete(given: &Settings, graph: &Graph, start: Option<&Model>) -> Result<(Settings, String)> {
    let mut given = given.clone();
    if let Some(start) = start {
        let shape = serde_json::to_value(&start.architecture)
            .and_then(serde_json::from_value)
            .map_err(|_| start.untrainable())?;
        check_agreement(&given, &shape, "the model to start from")?;
        given = given.or(&shape);
        given.task = given.task.or(Some(start.history.task).filter(|task| !task.is_entity()));
    }
    let model = given.model.unwrap_or_default();
    let chosen = with_task_defaults(given, graph)?.with_preset(model)?;
    let (own, reason) = model.defaults(graph, &chosen, start.is_some());
    let defaults = own.or(&Settings { task: chosen.task, ..common_defaults(model) });
    if let Some(name) = foreign(&chosen, &defaults) {
        return Err(Error::Settings(format!("{model} has no setting {name}: leave it out")));
    }
    if chosen.undirected == Some(true) && defaults.undirected.is_none() {
        return Err(Error::Settings(format!("{model} cannot be undirected: use nbfnet")));
    }
    Ok((chosen.over(&defaults), reason))
}

/// A checkpoint's settings, with the ending that is asked for now.
pub(super) fn continued(given: &Settings, stored: &Settings) -> Result<Settings> {
    // An NBFNet's checkpoint may lack the settings that came after it, and then ran with these.
    let earlier = Settings {
        relation_start: Some(false),
        entity_bias: Some(false),
        sampling: Some(Sampling::Uniform),
        answers: Some(1),
        both_ends: stored.undirected,
        skip_isolated: Some(false),
        edge_dropout: Some(0.0),
        optimizer: Some(Optimizer::Adam),
        ..Settings::default()
    };
    let stored = &if stored.model == Some(ModelKind::Nbfnet) { stored.or(&earlier) } else { stored.clone() };
    let mut with_preset = given.with_preset(stored.model.unwrap_or_default())?.entries();
    // The run has taken its recipe from the preset already, and a later release may have changed that.
    let own = given.entries();
    with_preset.retain(|name, _| given.preset != stored.preset || own.contains_key(name) || ENDINGS.contains(&&**name));
    let mut given = Settings::from_entries(with_preset)?;
    // The usual task is not stored unless it was named.
    given.task.take_if(|task| task.is_entity() && stored.task.is_none());
    check_agreement(&given, stored, "the run that is resumed")?;
    if let Some(name) = foreign(&given, stored) {
        return Err(Error::Settings(format!("the run that is resumed has no setting {name}: leave it out")));
    }
    Ok(Settings { negatives: stored.negatives, shared_negatives: stored.shared_negatives, ..given.over(stored) })
}

fn common_defaults(model: ModelKind) -> Settings {
    Settings {
        model: Some(model),
        target: Some(vec![]),
        seed: Some(0),
        temperature: Some(1.0),
        weight_decay: Some(0.0),
        averaging: Some(0.1),
        hide: (!model.has_vectors()).then_some(HideRule::Auto),
        patience: Some(5),
        validation_triples: Some(1000),
        ..Settings::default()
    }
}
