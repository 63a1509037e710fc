//! How a model is trained, as plain typed values. Models choose them, and the trainer follows them.

mod values;

use std::time::Duration;

use linkwise_graph::message::{message, setting};
use linkwise_kernels::Loss;
use serde::Deserialize;

pub use values::{HideRule, LossKind, Optimizer, Pool, Sampling, TaskKind};

use crate::error::check_range;
use crate::{Error, Result};

/// What ends a run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub epochs: Option<f64>,
    pub max_steps: Option<u64>,
    pub max_time: Option<Duration>,
    pub patience: u32,
    /// What the usual length is cut to, in a run that has no limit.
    pub affordable_steps: Option<u64>,
}

/// How any run takes its steps, whatever it learns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stepping {
    pub seed: u64,
    pub batch_size: usize,
    pub optimizer: Optimizer,
    pub learning_rate: f64,
    /// That of the dense parameters, if they have one of their own.
    pub encoder_learning_rate: Option<f64>,
    pub weight_decay: f64,
    pub averaging: f64,
    pub limits: Limits,
    pub validate_every: Option<u64>,
}

/// How a link model is trained.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub stepping: Stepping,
    pub task: TaskKind,
    /// The relations to predict, or none for all.
    pub target: Vec<String>,
    pub loss: LossKind,
    pub temperature: f64,
    pub smoothing: f64,
    pub shaping: Shaping,
    /// Those that each triple draws for itself.
    pub negatives: Option<usize>,
    pub sampling: Sampling,
    /// Those of a question's own that the gradient goes back from.
    pub backward_negatives: Pool,
    pub shared_negatives: Option<Pool>,
    pub filtered: bool,
    /// The most answers that share a question.
    pub answers: usize,
    pub both_ends: bool,
    pub skip_isolated: bool,
    pub edge_dropout: f64,
    /// None for a model that follows no edges.
    pub hide: Option<HideRule>,
    /// The share of the steps that hide anything.
    pub hiding_share: f64,
    pub validation_triples: usize,
}

/// What a model with a vector per entity adds to the plain loss. The default adds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Shaping {
    /// The loss sees each score times this,
    pub scale: f32,
    /// and plus this. A softmax, which that would not change, sees the answer's score less this.
    pub margin: f32,
    /// The weight of the N3 penalty on the three vectors of each triple.
    pub n3: f32,
    /// Under a bilinear scoring function, the weight of a further loss that asks for each triple's relation.
    pub relation_weight: f32,
    /// The share of an encoder's units that are dropped.
    pub dropout: f32,
}

impl Default for Shaping {
    fn default() -> Self {
        Self { scale: 1.0, margin: 0.0, n3: 0.0, relation_weight: 0.0, dropout: 0.0 }
    }
}

/// One of several equal parts of each step's questions.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// Which part, counted from zero.
    pub index: usize,
    /// How many parts there are.
    pub of: usize,
}

impl Share {
    /// All of the questions.
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

impl Stepping {
    pub fn check(&self) -> Result<()> {
        check_range("batch-size", self.batch_size, 1..=1 << 20)?;
        check_range("encoder-learning-rate", self.encoder_learning_rate.unwrap_or(0.0), 0.0..=1e3)?;
        check_range("weight-decay", self.weight_decay, 0.0..=10.0)?;
        check_range("averaging", self.averaging, 0.0..=1.0)?;
        check_range("epochs", self.limits.epochs.unwrap_or(0.0), 0.0..=1e9)?;
        check_range("patience", self.limits.patience, 1..=u32::MAX)?;
        check_range("validate-every", self.validate_every.unwrap_or(1), 1..=u64::from(u32::MAX))?;
        if self.learning_rate > 0.0 && self.learning_rate.is_finite() {
            return Ok(());
        }
        let rate = self.learning_rate;
        Err(Error::Settings(message!(setting("learning_rate").briefly(), " must be above 0, and finite, not {rate}")))
    }

    /// The learning rate of the dense parameters, as a multiple of the scheduled one.
    pub fn dense_pace(&self) -> f32 {
        self.encoder_learning_rate.map_or(1.0, |rate| (rate / self.learning_rate) as f32)
    }
}

impl Recipe {
    pub fn check(&self) -> Result<()> {
        check_range("temperature", self.temperature, 1e-6..=1e6)?;
        check_range("negatives", self.negatives.unwrap_or(1), 1..=1 << 24)?;
        check_range("backward-negatives", self.backward_negatives.drawn().unwrap_or(1), 1..=1 << 24)?;
        check_range("smoothing", self.smoothing, 0.0..=0.99)?;
        check_range("scale", self.shaping.scale, 1e-3..=1e3)?;
        check_range("margin", self.shaping.margin, -1e3..=1e3)?;
        check_range("n3", self.shaping.n3, 0.0..=1e3)?;
        check_range("relation_weight", self.shaping.relation_weight, 0.0..=1e3)?;
        check_range("dropout", self.shaping.dropout, 0.0..=0.99)?;
        check_range("answers", self.answers, 1..=1 << 10)?;
        check_range("edge-dropout", self.edge_dropout, 0.0..=0.99)?;
        check_range("respell", self.hiding_share, 0.0..=1.0)?;
        if self.smoothing > 0.0 && self.loss != LossKind::Binary {
            return Err(Error::Settings(message!(
                "only the binary loss has smoothing: add ",
                setting("loss").word("binary")
            )));
        }
        if self.sampling == Sampling::Stratified && self.loss != LossKind::Softmax {
            return Err(Error::Settings(message!(
                "only the softmax corrects for stratified negatives: add ",
                setting("loss").word("softmax")
            )));
        }
        self.stepping.check()
    }

    /// The steps that hide are evenly spaced.
    pub fn hides_at(&self, step: u64) -> bool {
        let hiding_before = |step: u64| (step as f64 * self.hiding_share) as u64;
        self.hide.is_some() && hiding_before(step + 1) > hiding_before(step)
    }

    pub fn loss(&self) -> Loss {
        match self.loss {
            LossKind::Adversarial => Loss::Adversarial { temperature: self.temperature as f32 },
            LossKind::Softmax => Loss::Softmax,
            LossKind::Binary => Loss::Binary { smoothing: self.smoothing as f32 },
        }
    }
}
