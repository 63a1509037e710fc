//! Everything that a user can say about a link model and its training. Flags, TOML files, presets and Python all use
//! these names. Each model's `defaults.rs` reads those that it has.

use std::time::Duration;

use super::ModelKind;
use super::nbfnet::{Aggregate, Beam, EdgeVectors, Message, Readout};
use super::nodepiece::EncoderKind;
use super::nodepiece::gnn::GnnKind;
use super::vectors::{Norm, Scoring};
use crate::choices::settings;
#[cfg(feature = "clap")]
use crate::choices::{choice, finite};
use crate::recipe::{HideRule, LossKind, Optimizer, Pool, Sampling, TaskKind};

settings! {
    /// Training settings. What is left as `None` comes from the preset, or else is chosen to suit the model and the graph.
    pub struct Settings, read by Choices {
        /// The kind of model [default: auto, a blend; or nbfnet, with a preset or any setting of one model]
        #[arg(long, value_parser = choice::<ModelKind>())]
        model: ModelKind,
        /// Start from a named set of settings: wn18rr, fb15k237, codex-s, wikikg2 or published
        #[arg(long, value_name = "NAME")]
        preset: String,
        /// What to learn to predict: an entity from the other and a relation, or the relation between two [default: entity]
        #[arg(long, value_parser = choice::<TaskKind>())]
        task: TaskKind,
        /// Learn to predict only this relation, with the rest of the graph as context; may be repeated
        #[arg(long, value_name = "RELATION", allow_negative_numbers = true)]
        target: Vec<String>,
        /// Also learn from names and descriptions, read by this encoder: minilm, multilingual, or a folder
        #[arg(long, value_name = "ENCODER")]
        text: String,
        /// The seed of everything random [default: 0]
        #[arg(long)]
        seed: u64,

        /// Real numbers per state or vector
        #[arg(long, help_heading = "Shape")]
        dim: usize,
        /// Layers: the edges in the longest path that the model can follow, or those of NodePiece's GNN or Transformer
        #[arg(long, help_heading = "Shape")]
        layers: usize,
        /// Treat edges as having no direction, and score each pair from both ends
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Shape")]
        undirected: bool,
        /// What travels along an edge
        #[arg(long, value_parser = choice::<Message>(), help_heading = "Shape")]
        message: Message,
        /// How a node's messages become one vector
        #[arg(long, value_parser = choice::<Aggregate>(), help_heading = "Shape")]
        aggregate: Aggregate,
        /// Whether edge vectors are a table, or depend on the query in all layers or in the first and the last
        #[arg(long, value_parser = choice::<EdgeVectors>(), help_heading = "Shape")]
        edge_vectors: EdgeVectors,
        /// The layers whose states are scored
        #[arg(long, value_parser = choice::<Readout>(), help_heading = "Shape")]
        readout: Readout,
        /// Let each of NBFNet's layers expand only this many of the entities that it has reached, or this share of all
        #[arg(long, value_name = "N|P%|none", help_heading = "Shape")]
        prune: Beam,
        /// Start every entity from the kinds of edge that it has, and not from zero
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Shape")]
        relation_start: bool,
        /// Learn a number for each entity that is added to its score; a new entity's is 0
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Shape")]
        entity_bias: bool,
        /// How TransE and RotatE measure a distance
        #[arg(long, value_parser = choice::<Norm>(), help_heading = "Shape")]
        norm: Norm,

        /// How many entities become anchors
        #[arg(long, value_name = "N", help_heading = "NodePiece")]
        anchors: usize,
        /// The nearest anchors that spell an entity
        #[arg(long, value_name = "N", help_heading = "NodePiece")]
        anchors_per_node: usize,
        /// The most kinds of edge that spell an entity
        #[arg(long, value_name = "N", help_heading = "NodePiece")]
        relations_per_node: usize,
        /// The proportions of anchors chosen by degree, by PageRank and at random [default: 40,40,20]
        #[arg(long, value_parser = finite, value_name = "D,P,R", value_delimiter = ',', help_heading = "NodePiece")]
        anchor_shares: Vec<f64>,
        /// What makes one vector of an entity's tokens
        #[arg(long, value_parser = choice::<EncoderKind>(), help_heading = "NodePiece")]
        encoder: EncoderKind,
        /// The units of the encoder's hidden layers
        #[arg(long, value_name = "N", help_heading = "NodePiece")]
        hidden: usize,
        /// The Transformer's attention heads
        #[arg(long, value_name = "N", help_heading = "NodePiece")]
        heads: usize,
        /// The graph network above the encoder [default: compgcn if the folder has an inference graph of other entities]
        #[arg(long, value_parser = choice::<GnnKind>(), help_heading = "NodePiece")]
        gnn: GnnKind,
        /// The scoring function
        #[arg(long, value_parser = choice::<Scoring>(), help_heading = "NodePiece")]
        decoder: Scoring,
        /// The share of the encoder's units that each step drops
        #[arg(long, value_parser = finite, value_name = "SHARE", help_heading = "NodePiece")]
        dropout: f64,
        /// Without a GNN, the share of the steps that hide their own triples before they find the tokens. --hide says
        /// what else is hidden then
        #[arg(long, value_parser = finite, value_name = "SHARE", help_heading = "NodePiece")]
        respell: f64,
        /// Adam's step size for the encoder; --learning-rate is that of the tokens' vectors
        #[arg(long, value_parser = finite, value_name = "RATE", help_heading = "NodePiece")]
        encoder_learning_rate: f64,

        /// How scores are judged
        #[arg(long, value_parser = choice::<LossKind>(), help_heading = "Recipe")]
        loss: LossKind,
        /// In the adversarial loss, lower values put more weight on the hardest negatives
        #[arg(long, value_parser = finite, help_heading = "Recipe")]
        temperature: f64,
        /// Wrong answers drawn for each triple
        #[arg(long, value_name = "N", help_heading = "Recipe")]
        negatives: usize,
        /// Whether NBFNet's negatives are drawn evenly, or more often among near entities and usual answers
        #[arg(long, value_parser = choice::<Sampling>(), help_heading = "Recipe")]
        sampling: Sampling,
        /// How many of a query's negatives NBFNet's gradient goes back from; those that matter more are likelier
        #[arg(long, value_name = "N|all", help_heading = "Recipe")]
        backward_negatives: Pool,
        /// The most answers to one query that share a propagation of NBFNet's
        #[arg(long, value_name = "N", help_heading = "Recipe")]
        answers: usize,
        /// Whether NBFNet skips an answer that hiding leaves without a neighbour, and so learns not to favour such entities
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Recipe")]
        skip_isolated: bool,
        /// Train an undirected model on each pair's features from both ends, which costs a propagation for each negative
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", help_heading = "Recipe")]
        both_ends: bool,
        /// The share of the graph that each of NBFNet's steps does not see
        #[arg(long, value_parser = finite, value_name = "SHARE", help_heading = "Recipe")]
        edge_dropout: f64,
        /// What turns NBFNet's gradients into steps
        #[arg(long, alias = "optimiser", value_parser = choice::<Optimizer>(), help_heading = "Recipe")]
        optimizer: Optimizer,
        /// Triples per step
        #[arg(long, value_name = "N", help_heading = "Recipe")]
        batch_size: usize,
        /// The optimiser's step size
        #[arg(long, value_parser = finite, visible_alias = "lr", value_name = "RATE", help_heading = "Recipe")]
        learning_rate: f64,
        /// Decoupled weight decay
        #[arg(long, value_parser = finite, value_name = "RATE", help_heading = "Recipe")]
        weight_decay: f64,
        /// The share of the steps so far over which weights are averaged; 0 keeps the last ones
        #[arg(long, value_parser = finite, value_name = "SHARE", help_heading = "Recipe")]
        averaging: f64,
        /// Which edges between a triple's entities are hidden while it is predicted
        #[arg(long, value_parser = choice::<HideRule>(), help_heading = "Recipe")]
        hide: HideRule,

        /// Wrong answers that all the triples of a step share, which cost far less than their own
        #[arg(long, value_name = "N|all", help_heading = "Recipe of NodePiece and tables")]
        shared_negatives: Pool,
        /// Whether a query's other stated answers are left out of the shared negatives
        #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL", help_heading = "Recipe of NodePiece and tables")]
        filtered: bool,
        /// The loss sees each score times this
        #[arg(long, value_parser = finite, help_heading = "Recipe of NodePiece and tables")]
        scale: f64,
        /// The adversarial and binary losses see each score plus this; a softmax asks the answer to lead by it
        #[arg(long, value_parser = finite, allow_negative_numbers = true, help_heading = "Recipe of NodePiece and tables")]
        margin: f64,
        /// In the binary loss, the share of the answer's label that is spread over all candidates
        #[arg(long, value_parser = finite, value_name = "SHARE", help_heading = "Recipe of NodePiece and tables")]
        smoothing: f64,
        /// The weight of the penalty on cubed vector entries, for DistMult, ComplEx and AutoSF
        #[arg(long, value_parser = finite, value_name = "WEIGHT", help_heading = "Recipe of NodePiece and tables")]
        n3: f64,
        /// The weight of a further loss that asks for each triple's relation, for DistMult, ComplEx and AutoSF
        #[arg(long, value_parser = finite, value_name = "WEIGHT", help_heading = "Recipe of NodePiece and tables")]
        relation_weight: f64,

        /// Stop after this many passes over the triples; may be a fraction
        #[arg(long, value_parser = finite, value_name = "N", help_heading = "When to stop")]
        epochs: f64,
        /// Stop after this many steps
        #[arg(long, value_name = "N", help_heading = "When to stop")]
        max_steps: u64,
        /// Stop after this long, such as 90s, 10m or 2h, and fit the learning rate's decay to it
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "When to stop")]
        #[serde(with = "humantime_serde")]
        max_time: Duration,
        /// Stop after this many validations in a row without a new best; 5 by default
        #[arg(long, value_name = "N", help_heading = "When to stop")]
        patience: u32,
        /// The fewest steps between validations
        #[arg(long, value_name = "STEPS", help_heading = "When to stop")]
        validate_every: u64,
        /// The most triples that a validation ranks; 0 trains without validation
        #[arg(long, value_name = "N", help_heading = "When to stop")]
        validation_triples: usize,
    }
}
