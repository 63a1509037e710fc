//! Everything that can be said about a classifier's training, and the defaults.

use std::time::Duration;

use linkwise_graph::Graph;
use linkwise_kernels::{Aggregate, Message};
use serde::{Deserialize, Serialize};

use crate::error::check_range;
use crate::model::nodepiece::Tokenizer;
use crate::model::nodepiece::gnn::{Gnn, GnnKind};
#[cfg(feature = "clap")]
use crate::train::choice;
use crate::train::schedule::Limits;
use crate::{Result, Settings};

/// A classifier's settings. What is left as `None` takes its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClassifierSettings {
    /// The seed of everything random [default: 0]
    #[cfg_attr(feature = "clap", arg(long))]
    pub seed: Option<u64>,
    /// Use only this share of the labelled entities; the rest can then test the classifier [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    pub label_share: Option<f64>,
    /// Without validation labels, hold out this share to choose the best weights; 0 keeps the last
    /// [default: 0.1 of at least 1,000 entities, and none of fewer]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    pub valid_share: Option<f64>,
    /// Leave out every edge of this relation; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "RELATION", allow_negative_numbers = true))]
    pub leave_out: Option<Vec<String>>,
    /// Keep the edges of this relation though they state the classes; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "RELATION", allow_negative_numbers = true))]
    pub keep: Option<Vec<String>>,

    /// Real numbers per vector [default: 64]
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Shape"))]
    pub dim: Option<usize>,
    /// The layers above the encoder of tokens [default: compgcn]
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<GnnKind>(), help_heading = "Shape"))]
    pub gnn: Option<GnnKind>,
    /// How many of them, and so how many hops away the graph is looked at [default: 2]
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Shape"))]
    pub layers: Option<usize>,
    /// What travels along an edge [default: distmult]
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Message>(), help_heading = "Shape"))]
    pub message: Option<Message>,
    /// How a node's messages become one vector: mean, sum or max [default: mean]
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Aggregate>(), hide_possible_values = true, help_heading = "Shape"))]
    pub aggregate: Option<Aggregate>,
    /// How many entities become anchors; with 0 the classifier answers on graphs of other entities too [default: up to 200]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Shape"))]
    pub anchors: Option<usize>,
    /// The nearest anchors that spell an entity [default: 3]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Shape"))]
    pub anchors_per_node: Option<usize>,
    /// The most kinds of edge that spell an entity
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Shape"))]
    pub relations_per_node: Option<usize>,

    /// Adam's step size [default: 0.005]
    #[cfg_attr(feature = "clap", arg(long, visible_alias = "lr", value_name = "RATE", help_heading = "Recipe"))]
    pub learning_rate: Option<f64>,
    /// Decoupled weight decay [default: 0.1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "RATE", help_heading = "Recipe"))]
    pub weight_decay: Option<f64>,
    /// The share of the encoder's units and of the final vectors that each step drops [default: 0.3]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = "Recipe"))]
    pub dropout: Option<f64>,
    /// The share of the graph's triples that each step does not see [default: 0.3]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = "Recipe"))]
    pub edge_dropout: Option<f64>,
    /// Entities per step [default: 512]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Recipe"))]
    pub batch_size: Option<usize>,

    /// Stop after this many passes over the labelled entities; may be a fraction [default: 100, without another limit]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "When to stop"))]
    pub epochs: Option<f64>,
    /// Stop after this many steps
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "When to stop"))]
    pub max_steps: Option<u64>,
    /// Stop after this long, such as 90s, 10m or 2h
    #[cfg_attr(feature = "clap", arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "When to stop"))]
    #[serde(with = "humantime_serde")]
    pub max_time: Option<Duration>,
    /// Stop after this many validations in a row without a new best [default: 5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "When to stop"))]
    pub patience: Option<u32>,
}

/// The settings of the run itself, complete and checked.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub seed: u64,
    pub label_share: f64,
    pub valid_share: Option<f64>,
    pub learning_rate: f32,
    pub weight_decay: f32,
    pub dropout: f32,
    pub edge_dropout: f64,
    pub batch_size: usize,
    pub limits: Limits,
}

fn checked<T: Copy + PartialOrd + std::fmt::Display>(name: &str, value: T, least: T, most: T) -> Result<T> {
    check_range(name, value, least..=most).map(|()| value)
}

impl ClassifierSettings {
    pub(super) fn recipe(&self) -> Result<Recipe> {
        let has_limit = self.max_steps.is_some() || self.max_time.is_some();
        let epochs = self.epochs.or((!has_limit).then_some(100.0));
        Ok(Recipe {
            seed: self.seed.unwrap_or(0),
            label_share: checked("label-share", self.label_share.unwrap_or(1.0), 1e-6, 1.0)?,
            valid_share: self.valid_share.map(|share| checked("valid-share", share, 0.0, 0.9)).transpose()?,
            learning_rate: checked("learning-rate", self.learning_rate.unwrap_or(0.005), 1e-9, 1e3)? as f32,
            weight_decay: checked("weight-decay", self.weight_decay.unwrap_or(0.1), 0.0, 10.0)? as f32,
            dropout: checked("dropout", self.dropout.unwrap_or(0.3), 0.0, 0.99)? as f32,
            edge_dropout: checked("edge-dropout", self.edge_dropout.unwrap_or(0.3), 0.0, 0.99)?,
            batch_size: checked("batch-size", self.batch_size.unwrap_or(512), 1, 1 << 20)?,
            limits: Limits {
                epochs: epochs.map(|epochs| checked("epochs", epochs, 0.0, 1e9)).transpose()?,
                max_steps: self.max_steps,
                max_time: self.max_time,
                patience: checked("patience", self.patience.unwrap_or(5), 1, u32::MAX)?,
            },
        })
    }

    /// A note for each setting that is given and can have no effect.
    pub(super) fn unused(&self, validates: bool) -> Vec<String> {
        let without_gnn = [
            ("layers", self.layers.is_some()),
            ("message", self.message.is_some()),
            ("aggregate", self.aggregate.is_some()),
        ];
        let given = without_gnn.into_iter().filter(|(_, is_given)| *is_given && self.gnn == Some(GnnKind::None));
        let mut notes: Vec<_> = given.map(|(name, _)| format!("--{name} has no effect with --gnn none")).collect();
        if self.patience.is_some() && !validates {
            notes.push("--patience has no effect: the run has no validation".to_owned());
        }
        notes
    }

    /// `has_strangers` says that the classifier must answer on a graph of other entities, which has no anchors.
    pub(super) fn network(&self, graph: &Graph, has_strangers: bool) -> Gnn {
        let &Self { anchors, anchors_per_node, relations_per_node, .. } = self;
        let anchors = anchors.or(has_strangers.then_some(0));
        let chosen = Settings { anchors, anchors_per_node, relations_per_node, ..Settings::default() };
        let (mut tokenizer, dim) = (Tokenizer::suited(graph, &chosen), self.dim.unwrap_or(64));
        // With few labels, more anchors only help to learn the entities by heart.
        tokenizer.anchors = anchors.unwrap_or(tokenizer.anchors.min(200));
        tokenizer.anchors_per_node = anchors_per_node.unwrap_or(tokenizer.anchors.min(3));
        Gnn {
            dim,
            tokenizer,
            hidden: dim.saturating_mul(2),
            gnn: self.gnn.unwrap_or_default(),
            layers: self.layers.unwrap_or(2),
            message: self.message.unwrap_or_default(),
            aggregate: self.aggregate.unwrap_or(Aggregate::Mean),
        }
    }
}
