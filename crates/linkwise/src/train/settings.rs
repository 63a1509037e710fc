//! Everything that can be said about a training run. Flags, TOML files and presets all use these names.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{EnumString, VariantNames};

use super::{Optimizer, Pool, Sampling, TaskKind};
use crate::model::ModelKind;
use crate::model::nbfnet::{Aggregate, Beam, EdgeVectors, Message, Readout};
use crate::model::nodepiece::EncoderKind;
use crate::model::nodepiece::gnn::GnnKind;
use crate::model::vectors::{Norm, Scoring};
use crate::{Error, Result};

/// How a query's scores are judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LossKind {
    /// Binary cross-entropy, with the negatives weighted by their own softmax.
    Adversarial,
    /// Cross-entropy of a softmax over the answer and its negatives.
    Softmax,
    /// Binary cross-entropy, summed over the answer and its negatives.
    Binary,
}

/// Which edges between a training triple's two entities are hidden while it is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HideRule {
    /// The triple, and the kinds of edge that validation triples seldom have beside them.
    Auto,
    /// Only the triple.
    Triple,
    /// Every edge between the two.
    Pair,
}

/// A command-line parser for an enum, which lists the enum's names in help and errors.
#[cfg(feature = "clap")]
pub fn choice<T>() -> impl clap::builder::TypedValueParser<Value = T>
where
    T: VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// Refuses NaN and infinity, which no setting can take.
#[cfg(feature = "clap")]
fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it is not a finite number")
}

/// Training settings. What is left as `None` comes from the preset, or else is chosen to suit the model and the graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The kind of model [default: nbfnet]
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<ModelKind>()))]
    pub model: Option<ModelKind>,
    /// Start from a named set of settings: wn18rr, fb15k237, codex-s, wikikg2 or published
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub preset: Option<String>,
    /// What to learn to predict: an entity from the other and a relation, or the relation between two [default: entity]
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<TaskKind>()))]
    pub task: Option<TaskKind>,
    /// Learn to predict only this relation, with the rest of the graph as context; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "RELATION", allow_negative_numbers = true))]
    pub target: Option<Vec<String>>,
    /// The seed of everything random [default: 0]
    #[cfg_attr(feature = "clap", arg(long))]
    pub seed: Option<u64>,

    /// Real numbers per state or vector
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Shape"))]
    pub dim: Option<usize>,
    /// Layers: the edges in the longest path that the model can follow, or those of NodePiece's GNN or Transformer
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Shape"))]
    pub layers: Option<usize>,
    /// Treat edges as having no direction, and score each pair from both ends
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Shape"))]
    pub undirected: Option<bool>,
    /// What travels along an edge
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Message>(), help_heading = "Shape"))]
    pub message: Option<Message>,
    /// How a node's messages become one vector
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Aggregate>(), help_heading = "Shape"))]
    pub aggregate: Option<Aggregate>,
    /// Whether edge vectors are a table, or depend on the query
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<EdgeVectors>(), help_heading = "Shape"))]
    pub edge_vectors: Option<EdgeVectors>,
    /// The layers whose states are scored
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Readout>(), help_heading = "Shape"))]
    pub readout: Option<Readout>,
    /// Let each of NBFNet's layers expand only this many of the entities that it has reached, or this share of all
    #[cfg_attr(feature = "clap", arg(long, value_name = "N|P%|none", help_heading = "Shape"))]
    pub prune: Option<Beam>,
    /// Start every entity from the kinds of edge that it has, and not from zero
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Shape"))]
    pub relation_start: Option<bool>,
    /// Learn a number for each entity that is added to its score; a new entity's is 0
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Shape"))]
    pub entity_bias: Option<bool>,
    /// How TransE and RotatE measure a distance
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Norm>(), help_heading = "Shape"))]
    pub norm: Option<Norm>,

    /// How many entities become anchors
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "NodePiece"))]
    pub anchors: Option<usize>,
    /// The nearest anchors that spell an entity
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "NodePiece"))]
    pub anchors_per_node: Option<usize>,
    /// The most kinds of edge that spell an entity
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "NodePiece"))]
    pub relations_per_node: Option<usize>,
    /// The proportions of anchors chosen by degree, by PageRank and at random [default: 40,40,20]
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "D,P,R", value_delimiter = ',', help_heading = "NodePiece"))]
    pub anchor_shares: Option<Vec<f64>>,
    /// What makes one vector of an entity's tokens
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<EncoderKind>(), help_heading = "NodePiece"))]
    pub encoder: Option<EncoderKind>,
    /// The units of the encoder's hidden layers
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "NodePiece"))]
    pub hidden: Option<usize>,
    /// The Transformer's attention heads
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "NodePiece"))]
    pub heads: Option<usize>,
    /// The graph network above the encoder [default: compgcn if the folder has an inference graph of other entities]
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<GnnKind>(), help_heading = "NodePiece"))]
    pub gnn: Option<GnnKind>,
    /// The scoring function
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Scoring>(), help_heading = "NodePiece"))]
    pub decoder: Option<Scoring>,
    /// The share of the encoder's units that each step drops
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "SHARE", help_heading = "NodePiece"))]
    pub dropout: Option<f64>,
    /// Adam's step size for the encoder; --learning-rate is that of the tokens' vectors
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "RATE", help_heading = "NodePiece"))]
    pub encoder_learning_rate: Option<f64>,

    /// How scores are judged
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<LossKind>(), help_heading = "Recipe"))]
    pub loss: Option<LossKind>,
    /// In the adversarial loss, lower values put more weight on the hardest negatives
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, help_heading = "Recipe"))]
    pub temperature: Option<f64>,
    /// Wrong answers drawn for each triple
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Recipe"))]
    pub negatives: Option<usize>,
    /// Whether NBFNet's negatives are drawn evenly, or more often among near entities and usual answers
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Sampling>(), help_heading = "Recipe"))]
    pub sampling: Option<Sampling>,
    /// The most answers to one query that share a propagation of NBFNet's
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Recipe"))]
    pub answers: Option<usize>,
    /// Whether NBFNet skips an answer that hiding leaves without a neighbour, and so learns not to favour such entities
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Recipe"))]
    pub skip_isolated: Option<bool>,
    /// Train an undirected model on each pair's features from both ends, which costs a propagation for each negative
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Recipe"))]
    pub both_ends: Option<bool>,
    /// The share of the graph that each of NBFNet's steps does not see
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "SHARE", help_heading = "Recipe"))]
    pub edge_dropout: Option<f64>,
    /// What turns NBFNet's gradients into steps
    #[cfg_attr(feature = "clap", arg(long, alias = "optimiser", value_parser = choice::<Optimizer>(), help_heading = "Recipe"))]
    pub optimizer: Option<Optimizer>,
    /// Triples per step
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Recipe"))]
    pub batch_size: Option<usize>,
    /// The optimiser's step size
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, visible_alias = "lr", value_name = "RATE", help_heading = "Recipe"))]
    pub learning_rate: Option<f64>,
    /// Decoupled weight decay
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "RATE", help_heading = "Recipe"))]
    pub weight_decay: Option<f64>,
    /// The share of the steps so far over which weights are averaged; 0 keeps the last ones
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "SHARE", help_heading = "Recipe"))]
    pub averaging: Option<f64>,
    /// Which edges between a triple's entities are hidden while it is predicted
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<HideRule>(), help_heading = "Recipe"))]
    pub hide: Option<HideRule>,

    /// Wrong answers that all the triples of a step share, which cost far less than their own
    #[cfg_attr(feature = "clap", arg(long, value_name = "N|all", help_heading = "Recipe of NodePiece and tables"))]
    pub shared_negatives: Option<Pool>,
    /// Whether a query's other stated answers are left out of the shared negatives
    #[cfg_attr(feature = "clap", arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL", help_heading = "Recipe of NodePiece and tables"))]
    pub filtered: Option<bool>,
    /// The loss sees each score times this
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, help_heading = "Recipe of NodePiece and tables"))]
    pub scale: Option<f64>,
    /// The adversarial and binary losses see each score plus this; a softmax asks the answer to lead by it
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, allow_negative_numbers = true, help_heading = "Recipe of NodePiece and tables"))]
    pub margin: Option<f64>,
    /// In the binary loss, the share of the answer's label that is spread over all candidates
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "SHARE", help_heading = "Recipe of NodePiece and tables"))]
    pub smoothing: Option<f64>,
    /// The weight of the penalty on cubed vector entries, for DistMult, ComplEx and AutoSF
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "WEIGHT", help_heading = "Recipe of NodePiece and tables"))]
    pub n3: Option<f64>,

    /// Stop after this many passes over the triples; may be a fraction
    #[cfg_attr(feature = "clap", arg(long, value_parser = finite, value_name = "N", help_heading = "When to stop"))]
    pub epochs: Option<f64>,
    /// Stop after this many steps
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "When to stop"))]
    pub max_steps: Option<u64>,
    /// Stop after this long, such as 90s, 10m or 2h, and fit the learning rate's decay to it
    #[cfg_attr(feature = "clap", arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "When to stop"))]
    #[serde(with = "humantime_serde")]
    pub max_time: Option<Duration>,
    /// Stop after this many validations in a row without a new best
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "When to stop"))]
    pub patience: Option<u32>,
    /// The fewest steps between validations
    #[cfg_attr(feature = "clap", arg(long, value_name = "STEPS", help_heading = "When to stop"))]
    pub validate_every: Option<u64>,
    /// The most triples that a validation ranks; 0 trains without validation
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "When to stop"))]
    pub validation_triples: Option<usize>,
}

/// Each has a table of settings per model.
const PRESETS: [(&str, &str); 5] = [
    ("wn18rr", include_str!("../../presets/wn18rr.toml")),
    ("fb15k237", include_str!("../../presets/fb15k237.toml")),
    ("codex-s", include_str!("../../presets/codex-s.toml")),
    ("wikikg2", include_str!("../../presets/wikikg2.toml")),
    ("published", include_str!("../../presets/published.toml")),
];

impl Settings {
    /// Reads a TOML file whose keys are the names of the flags.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let refuse = |problem: String| Error::Settings(format!("{}: {}", path.as_ref().display(), problem.trim_end()));
        let text = std::fs::read_to_string(&path).map_err(|error| refuse(error.to_string()))?;
        let entries: Map<String, Value> = toml::from_str(&text).map_err(|error| refuse(error.to_string()))?;
        // TOML has no null, so each stands for a `nan` or an `inf`, which JSON lacks.
        let has_null =
            |value: &Value| value.is_null() || value.as_array().is_some_and(|list| list.contains(&Value::Null));
        if let Some((name, _)) = entries.iter().find(|(_, value)| has_null(value)) {
            return Err(refuse(format!("{}: it is not a finite number", linkwise_graph::printable(name))));
        }
        Self::from_entries(entries).map_err(|error| refuse(error.to_string()))
    }

    /// Settings from names and values. A name may have underscores for its hyphens.
    pub fn from_entries(entries: Map<String, Value>) -> Result<Self> {
        entries.into_iter().try_fold(Self::default(), |settings, (name, value)| {
            let name = name.replace('_', "-");
            let value = if name == "target" && value.is_string() { Value::Array(vec![value]) } else { value };
            let one = serde_json::from_value(Value::Object(Map::from_iter([(name.clone(), value)])));
            let problem = |error| Error::Settings(linkwise_graph::printable(&format!("{name}: {error}")).into_owned());
            Ok(settings.or(&one.map_err(problem)?))
        })
    }

    /// The names and values of the settings that are given.
    pub fn entries(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut entries)) = serde_json::to_value(self) else { unreachable!("settings are a struct") };
        entries.retain(|_, value| !value.is_null());
        entries
    }

    /// These settings, with `fallback` for whatever they leave open.
    pub fn or(&self, fallback: &Self) -> Self {
        let mut entries = fallback.entries();
        entries.append(&mut self.entries());
        serde_json::from_value(Value::Object(entries)).expect("settings read back what they wrote")
    }

    fn has_limit(&self) -> bool {
        self.epochs.is_some() || self.max_steps.is_some() || self.max_time.is_some()
    }

    /// Like [`or`](Self::or), but any limit on the run's length replaces all of `fallback`'s, and so does any choice
    /// of negatives.
    pub fn over(&self, fallback: &Self) -> Self {
        let limits = if self.has_limit() { self } else { fallback };
        let has_negatives = self.negatives.is_some() || self.shared_negatives.is_some();
        let &Self { negatives, shared_negatives, .. } = if has_negatives { self } else { fallback };
        let &Self { epochs, max_steps, max_time, .. } = limits;
        Self { epochs, max_steps, max_time, negatives, shared_negatives, ..self.or(fallback) }
    }

    /// These settings over those of the preset that they name.
    pub(super) fn with_preset(&self, model: ModelKind) -> Result<Self> {
        let Some(name) = &self.preset else { return Ok(self.clone()) };
        let for_model =
            |text| toml::from_str::<Map<String, Value>>(text).expect("presets are TOML").remove(&model.to_string());
        let presets: Vec<_> = PRESETS.into_iter().filter_map(|(name, text)| Some((name, for_model(text)?))).collect();
        let Some((_, Value::Object(entries))) = presets.iter().find(|preset| preset.0 == name) else {
            let names: Vec<_> = presets.iter().map(|preset| preset.0).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(Error::Settings(format!("there is no preset {name:?} for {model}; its presets are: {names}")));
        };
        Ok(self.over(&Self::from_entries(entries.clone())?))
    }
}
