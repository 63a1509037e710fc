//! The choices that a recipe is made of.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

/// The part of a triple that is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TaskKind {
    /// The head or the tail, given the other and the relation.
    #[default]
    Entity,
    /// The relation, given the head and the tail.
    Relation,
}

impl TaskKind {
    pub(crate) fn is_entity(&self) -> bool {
        *self == Self::Entity
    }
}

/// How a query's scores are judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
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
#[non_exhaustive]
pub enum HideRule {
    /// The triple, and the kinds of edge that validation triples seldom have beside them.
    Auto,
    /// Only the triple.
    Triple,
    /// Every edge between the two.
    Pair,
}

/// How each triple's own negatives are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Sampling {
    /// Every wrong answer is as likely as any other.
    #[default]
    Uniform,
    /// Near entities and usual answers are likelier, and the softmax corrects for that.
    Stratified,
}

/// What turns gradients into steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Optimizer {
    /// Adam, for every weight.
    #[default]
    Adam,
    /// Muon for the layers' matrices, and Adam for the rest.
    Muon,
}

/// How many negatives are drawn: of the entities for a step to share, or of a query's own to go back from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Pool {
    /// This many, drawn anew for each step, or all if there are no more.
    Drawn(usize),
    /// Every one.
    All,
}

impl Pool {
    /// The number that are drawn, unless it is all of them.
    pub(crate) fn drawn(self) -> Option<usize> {
        match self {
            Self::Drawn(count) => Some(count),
            Self::All => None,
        }
    }
}

impl FromStr for Pool {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let drawn = text.parse().ok().filter(|&count| count > 0).map(Self::Drawn);
        drawn.or((text == "all").then_some(Self::All)).ok_or("it must be a number above 0, or \"all\"")
    }
}

impl TryFrom<Value> for Pool {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Pool> for Value {
    fn from(pool: Pool) -> Self {
        match pool {
            Pool::Drawn(count) => count.into(),
            Pool::All => "all".into(),
        }
    }
}
