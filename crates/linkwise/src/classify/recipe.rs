//! A classifier's settings as typed values, with their defaults.

use linkwise_graph::Graph;
use linkwise_graph::message::{message, setting};
use linkwise_kernels::{Aggregate, Message};

use super::ClassifierSettings;
use super::settings::ClassifierChoices;
use crate::error::check_range;
use crate::model::nodepiece::Tokenizer;
use crate::model::nodepiece::gnn::{Gnn, GnnKind};
use crate::options::check_unchanged;
use crate::recipe::{Limits, Optimizer, Stepping};
use crate::{Error, Result, Settings};

/// How a classifier is trained.
pub(super) struct ClassRecipe {
    pub stepping: Stepping,
    pub label_share: f64,
    /// None leaves it to the number of labels.
    pub valid_share: Option<f64>,
    pub keep: Vec<String>,
    pub leave_out: Vec<String>,
    pub dropout: f64,
    pub edge_dropout: f64,
}

impl ClassifierChoices {
    pub(super) fn recipe(&mut self) -> Result<ClassRecipe> {
        let has_limit = self.given().has_limit();
        let limits = Limits {
            epochs: self.epochs().or_maybe((!has_limit).then_some(100.0)),
            max_steps: self.max_steps().or_maybe(None),
            max_time: self.max_time().or_maybe(None),
            patience: self.patience().or(5),
            affordable_steps: None,
        };
        let stepping = Stepping {
            seed: self.seed().or(0),
            batch_size: self.batch_size().or(512),
            optimizer: Optimizer::Adam,
            learning_rate: self.learning_rate().or(0.005),
            encoder_learning_rate: None,
            weight_decay: self.weight_decay().or(0.1),
            averaging: 0.1,
            limits,
            validate_every: None,
        };
        let recipe = ClassRecipe {
            stepping,
            label_share: self.label_share().or(1.0),
            valid_share: self.valid_share().or_maybe(None),
            keep: self.keep().or(Vec::new()),
            leave_out: self.leave_out().or(Vec::new()),
            dropout: self.dropout().or(0.3),
            edge_dropout: self.edge_dropout().or(0.3),
        };
        check_range("label-share", recipe.label_share, 1e-6..=1.0)?;
        check_range("valid-share", recipe.valid_share.unwrap_or(0.0), 0.0..=0.9)?;
        check_range("dropout", recipe.dropout, 0.0..=0.99)?;
        check_range("edge-dropout", recipe.edge_dropout, 0.0..=0.99)?;
        check_range("learning-rate", stepping.learning_rate, 1e-9..=1e3)?;
        stepping.check()?;
        Ok(recipe)
    }

    /// `has_other_entities` says that the classifier must answer on a graph of other entities, which has no anchors.
    pub(super) fn network(&mut self, graph: &Graph, has_other_entities: bool) -> Gnn {
        let &ClassifierSettings { anchors, anchors_per_node, .. } = self.given();
        let suited = Tokenizer::suited(graph, &Settings { anchors, anchors_per_node, ..Settings::default() });
        // With few labels, more anchors only help to learn the entities by heart.
        let anchors = self.anchors().or(if has_other_entities { 0 } else { suited.anchors.min(200) });
        let tokenizer = Tokenizer {
            anchors,
            anchors_per_node: self.anchors_per_node().or(anchors.min(3)),
            relations_per_node: self.relations_per_node().or(suited.relations_per_node),
            anchor_shares: suited.anchor_shares,
        };
        let dim = self.dim().or(64);
        Gnn {
            dim,
            tokenizer,
            hidden: dim.saturating_mul(2),
            gnn: self.gnn().or(GnnKind::Compgcn),
            layers: self.layers().or(2),
            message: self.message().or(Message::DistMult),
            aggregate: self.aggregate().or(Aggregate::Mean),
        }
    }
}

impl ClassifierSettings {
    fn has_limit(&self) -> bool {
        self.epochs.is_some() || self.max_steps.is_some() || self.max_time.is_some()
    }

    /// A checkpoint's settings, with the ending that these ask for. They may change nothing else.
    pub(super) fn continuing(&self, stored: &Self) -> Result<Self> {
        let &Self { epochs, max_steps, max_time, .. } = if self.has_limit() { self } else { stored };
        // The encoder's folder may have moved.
        let text = stored.text.as_ref().map(|place| self.text.as_ref().unwrap_or(place).clone());
        let continued =
            Self { text, epochs, max_steps, max_time, patience: self.patience.or(stored.patience), ..stored.clone() };
        if self.valid_share.is_some() && stored.valid_share.is_none() {
            return Err(Error::Settings(message!(
                "the run that is resumed keeps its own validation: leave out ",
                setting("valid"),
                " and ",
                setting("valid_share")
            )));
        }
        check_unchanged(self.first_difference(&continued))?;
        Ok(continued)
    }

    /// A note for each setting that is given and can have no effect.
    pub(super) fn unused(&self, validates: bool) -> Vec<linkwise_graph::Message> {
        let without_gnn = [
            ("layers", self.layers.is_some()),
            ("message", self.message.is_some()),
            ("aggregate", self.aggregate.is_some()),
        ];
        let given = without_gnn.into_iter().filter(|(_, is_given)| *is_given && self.gnn == Some(GnnKind::None));
        let needs_gnn = |name| message!(setting(name), " has no effect with ", setting("gnn").word("none"));
        let mut notes: Vec<_> = given.map(|(name, _)| needs_gnn(name)).collect();
        if self.patience.is_some() && !validates {
            notes.push(message!(setting("patience"), " has no effect: the run has no validation"));
        }
        notes
    }
}
