//! Everything that a user can say about a classifier's training.

use std::time::Duration;

use linkwise_kernels::{Aggregate, Message};

#[cfg(feature = "clap")]
use crate::choices::choice;
use crate::choices::settings;
use crate::model::nodepiece::gnn::GnnKind;

settings! {
    /// A classifier's settings. What is left as `None` takes its default.
    pub struct ClassifierSettings, read by ClassifierChoices {
        /// The seed of everything random [default: 0]
        #[arg(long)]
        seed: u64,
        /// Also learn from names and descriptions, read by this encoder: minilm, multilingual, or a folder
        #[arg(long, value_name = "ENCODER")]
        text: String,
        /// Use only this share of the labelled entities; the rest can then test the classifier [default: 1]
        #[arg(long, value_name = "SHARE")]
        label_share: f64,
        /// Without validation labels, hold out this share to choose the best weights; 0 keeps the last
        /// [default: 0.1 of at least 1,000 entities, and none of fewer]
        #[arg(long, value_name = "SHARE")]
        valid_share: f64,
        /// Leave out every edge of this relation; may be repeated
        #[arg(long, value_name = "RELATION", allow_negative_numbers = true)]
        leave_out: Vec<String>,
        /// Keep the edges of this relation though they state the classes; may be repeated
        #[arg(long, value_name = "RELATION", allow_negative_numbers = true)]
        keep: Vec<String>,

        /// Real numbers per vector [default: 64]
        #[arg(long, help_heading = "Shape")]
        dim: usize,
        /// The layers above the encoder of tokens [default: compgcn]
        #[arg(long, value_parser = choice::<GnnKind>(), help_heading = "Shape")]
        gnn: GnnKind,
        /// How many of them, and so how many hops away the graph is looked at [default: 2]
        #[arg(long, help_heading = "Shape")]
        layers: usize,
        /// What travels along an edge [default: distmult]
        #[arg(long, value_parser = choice::<Message>(), help_heading = "Shape")]
        message: Message,
        /// How a node's messages become one vector: mean, sum or max [default: mean]
        #[arg(long, value_parser = choice::<Aggregate>(), hide_possible_values = true, help_heading = "Shape")]
        aggregate: Aggregate,
        /// How many entities become anchors; with 0 the classifier answers on graphs of other entities too [default: up to 200]
        #[arg(long, value_name = "N", help_heading = "Shape")]
        anchors: usize,
        /// The nearest anchors that spell an entity [default: 3]
        #[arg(long, value_name = "N", help_heading = "Shape")]
        anchors_per_node: usize,
        /// The most kinds of edge that spell an entity
        #[arg(long, value_name = "N", help_heading = "Shape")]
        relations_per_node: usize,

        /// Adam's step size [default: 0.005]
        #[arg(long, visible_alias = "lr", value_name = "RATE", help_heading = "Recipe")]
        learning_rate: f64,
        /// Decoupled weight decay [default: 0.1]
        #[arg(long, value_name = "RATE", help_heading = "Recipe")]
        weight_decay: f64,
        /// The share of the encoder's units and of the final vectors that each step drops [default: 0.3]
        #[arg(long, value_name = "SHARE", help_heading = "Recipe")]
        dropout: f64,
        /// The share of the graph's triples that each step does not see [default: 0.3]
        #[arg(long, value_name = "SHARE", help_heading = "Recipe")]
        edge_dropout: f64,
        /// Entities per step [default: 512]
        #[arg(long, value_name = "N", help_heading = "Recipe")]
        batch_size: usize,

        /// Stop after this many passes over the labelled entities; may be a fraction [default: 100, without another limit]
        #[arg(long, value_name = "N", help_heading = "When to stop")]
        epochs: f64,
        /// Stop after this many steps
        #[arg(long, value_name = "N", help_heading = "When to stop")]
        max_steps: u64,
        /// Stop after this long, such as 90s, 10m or 2h
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "When to stop")]
        #[serde(with = "humantime_serde")]
        max_time: Duration,
        /// Stop after this many validations in a row without a new best [default: 5]
        #[arg(long, value_name = "N", help_heading = "When to stop")]
        patience: u32,
    }
}
