//! The default model: a weighted sum of the scores of several members, with weights fitted on validation triples.
//!
//! Its members are whole models, which its file holds. One follows paths, one has a vector per entity, and the others
//! count on the graph at hand. One may read text and features. Each [`Case`] has its own weights.

mod defaults;
mod family;
mod scorer;
mod unlinked;

use linkwise_graph::{EntityId, Id, Side};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use defaults::{BlendPlan, MOST_VECTOR_RUNS, MemberPlan};

use super::calibration::Calibration;
use super::{Architecture, Model};

/// What a member knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The paths between the two entities. Only this member has paths to show.
    Paths,
    /// The entities of the training graph.
    Vectors,
    /// What can be counted on the graph at hand.
    Counts,
    /// What the entities say: their names, descriptions and features.
    Text,
}

/// What a blend has to go on for a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Case {
    Usual,
    /// The vectors are not about this graph, or lack the asked entity.
    WithoutVectors,
    /// The asked entity has text or features, and no edge.
    Unlinked,
}

impl Case {
    pub const ALL: [Self; 3] = [Self::Usual, Self::WithoutVectors, Self::Unlinked];

    /// The weight that applies to it.
    fn pick(self, usual: f32, without_vectors: f32, without_edges: f32) -> f32 {
        match self {
            Self::Usual => usual,
            Self::WithoutVectors => without_vectors,
            Self::Unlinked => without_edges,
        }
    }
}

impl Role {
    /// The word for it in tables and JSON.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it can know a training fact by heart, so that hiding the fact does not keep it from vouching for it.
    pub(crate) fn can_memorise(self) -> bool {
        matches!(self, Self::Vectors | Self::Text)
    }
}

/// A model that was tried for a blend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Member {
    /// Its kind and shape.
    pub architecture: Architecture,
    /// What it knows.
    pub role: Role,
    /// Its MRR alone, on the validation triples that the blend was fitted on.
    pub validation: f64,
    /// Its weight on the entities of the training graph.
    pub weight: f32,
    /// Its weight where vectors cannot be used.
    pub weight_without_vectors: f32,
    /// Its weight for a question about an entity that has text or features, and no edge.
    #[serde(default)]
    pub weight_without_edges: f32,
    /// If it is given, scores are [squashed](squashed) in this unit before they are weighted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unit: Option<f32>,
    /// The kinds of query for which it has other weights. It has none where its usual weight is zero.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) exceptions: Vec<Exception>,
}

/// A member's weights for one kind of query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Exception {
    pub relation: String,
    /// The end that is predicted.
    pub side: Side,
    pub weight: f32,
    pub weight_without_vectors: f32,
    #[serde(default)]
    pub weight_without_edges: f32,
}

/// The shape of a blend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Blend {
    /// Every member that was tried. Those that add nothing have no weight, and are not in the file.
    pub members: Vec<Member>,
    pub(crate) calibration: Option<Calibration>,
    pub(crate) calibration_without_vectors: Option<Calibration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) calibration_without_edges: Option<Calibration>,
    /// What the text member's scores are multiplied by when they alone place an answer that has no edge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) text_sharpness: Option<f32>,
}

/// About the logarithm to base two of one more than the score's size in units, with the score's sign. A count then
/// adds as much with each doubling. It joins the powers of two by straight lines, which costs next to nothing and gives
/// the same on every machine.
#[inline]
pub(crate) fn squashed(score: f32, unit: f32) -> f32 {
    const PER_DOUBLING: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32;
    let above_one = (1.0 + (score / unit).abs()).to_bits() - 1f32.to_bits();
    (above_one as f32 / PER_DOUBLING).copysign(score)
}

/// Gives the entities that a member cannot score the mean of the others' scores.
pub(crate) fn fill_with_mean(scores: &mut [f32], lacking: &[EntityId]) {
    if lacking.is_empty() {
        return;
    }
    lacking.iter().for_each(|entity| scores[entity.index()] = 0.0);
    let mean = scores.iter().map(|&score| f64::from(score)).sum::<f64>() / (scores.len() - lacking.len()) as f64;
    lacking.iter().for_each(|entity| scores[entity.index()] = mean as f32);
}

impl Member {
    /// Whether it has any weight.
    pub fn is_kept(&self) -> bool {
        self.weight > 0.0 || self.weight_without_vectors > 0.0 || self.weight_without_edges > 0.0
    }
}

impl Blend {
    /// The members, as `info --json` and `train --json` list them.
    pub fn report(&self) -> Value {
        let exception = |one: &Exception| {
            json!({
                "relation": one.relation,
                "side": one.side,
                "weight": one.weight,
                "weight_without_vectors": one.weight_without_vectors,
                "weight_without_edges": one.weight_without_edges,
            })
        };
        let fields = |member: &Member| {
            json!({
                "model": member.architecture.name(),
                "role": member.role,
                "validation": member.validation,
                "weight": member.weight,
                "weight_without_vectors": member.weight_without_vectors,
                "weight_without_edges": member.weight_without_edges,
                "exceptions": member.exceptions.iter().map(exception).collect::<Value>(),
                "shape": member.architecture,
            })
        };
        self.members.iter().map(fields).collect()
    }

    /// The members that the file holds, in its order.
    fn kept(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.is_kept())
    }
}

impl Model {
    /// Whether probabilities were fitted for it.
    pub fn has_probabilities(&self) -> bool {
        self.calibration.is_some() || self.blend().is_some_and(|blend| blend.calibration_without_vectors.is_some())
    }

    /// Its members and their weights, if it is a blend.
    pub fn blend(&self) -> Option<&Blend> {
        if let Architecture::Blend(blend) = &self.architecture { Some(blend) } else { None }
    }

    /// The model without whatever can know a fact by heart, so that it can judge a stated fact once that is hidden.
    /// None if nothing else is left.
    pub(crate) fn forgetful(&self) -> Option<Model> {
        let Some(blend) = self.blend() else { return (!self.abilities().has_vectors).then(|| self.clone()) };
        let stays =
            |(member, _): &(&Member, &Model)| !member.role.can_memorise() && member.weight_without_vectors > 0.0;
        let as_usual = |(member, model): (&Member, &Model)| {
            (
                Member { weight: member.weight_without_vectors, weight_without_edges: 0.0, ..member.clone() },
                model.clone(),
            )
        };
        let (listed, members): (Vec<_>, Vec<_>) = blend.kept().zip(&self.members).filter(stays).map(as_usual).unzip();
        let blend = Blend {
            members: listed,
            calibration: None,
            calibration_without_vectors: None,
            calibration_without_edges: None,
            text_sharpness: None,
        };
        (!members.is_empty()).then(|| Model { architecture: Architecture::Blend(blend), members, ..self.clone() })
    }

    /// The model that has this role in it, if it is a blend that has kept one.
    pub fn member(&self, role: Role) -> Option<&Model> {
        let (_, model) = self.blend()?.kept().zip(&self.members).find(|(member, _)| member.role == role)?;
        Some(model)
    }
}
