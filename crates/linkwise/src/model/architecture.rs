//! What is made of the [list of models](super::list): the enums that name them, and their form in a file.
//!
//! A stored architecture is its shape's fields, beside `model`, which has its name.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{Architecture, Choices, ModelKind, Plan, Planner, Settings, Situation};
use crate::Result;

/// A [`Planner`]'s functions, for a kind that is known only at run time.
pub(crate) struct Defaults {
    pub plan: fn(ModelKind, &mut Choices, Situation) -> Result<Plan>,
    pub for_relations: fn(Situation) -> Option<Settings>,
    pub for_data: fn(&Settings, Situation) -> Settings,
    pub migrate: fn(&Settings) -> Settings,
}

impl Defaults {
    pub(super) fn of<P: Planner>() -> Self {
        Self { plan: P::plan, for_relations: P::for_relations, for_data: P::for_data, migrate: P::migrate }
    }
}

#[derive(Serialize)]
pub(super) struct Named<'a, Shape> {
    pub model: &'static str,
    #[serde(flatten)]
    pub shape: &'a Shape,
}

macro_rules! models {
    (
        trained {
            $(
                $(#[doc = $doc:literal])+ $(#[cfg($only:meta)])?
                $trained:ident($trained_shape:ty): $($(#[$kind_attribute:meta])? $kind:ident = $kind_name:literal),+;
            )*
        }
        others { $($(#[$other_doc:meta])* $other:ident($other_shape:ty): $($other_name:literal),+;)* }
    ) => {
        /// A kind of model with its shape: all that is needed to lay out its weights.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Architecture {
            $($(#[doc = $doc])+ $(#[cfg($only)])? $trained($trained_shape),)*
            $($(#[$other_doc])* $other($other_shape),)*
        }

        /// The models that can be trained.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames, strum::IntoStaticStr)]
        #[non_exhaustive]
        pub enum ModelKind {
            $($(
                #[doc = concat!("See [`Architecture::", stringify!($trained), "`].")]
                #[serde(rename = $kind_name)]
                #[strum(serialize = $kind_name)]
                $(#[$kind_attribute])?
                $kind,
            )+)*
        }

        impl ModelKind {
            pub(crate) fn defaults(self) -> $crate::model::architecture::Defaults {
                match self {
                    $($(#[cfg($only)])? $(Self::$kind)|+ => $crate::model::architecture::Defaults::of::<$trained_shape>(),)*
                }
            }
        }

        impl Architecture {
            pub(crate) fn family(&self) -> &dyn $crate::model::Family {
                match self {
                    $($(#[cfg($only)])? Self::$trained(shape) => shape,)*
                    $(Self::$other(shape) => shape,)*
                }
            }

            /// None if no model has this name.
            pub(super) fn from_fields(name: &str, fields: &serde_json::Value) -> Option<serde_json::Result<Self>> {
                Some(match name {
                    $($(#[cfg($only)])? $($kind_name)|+ => serde::Deserialize::deserialize(fields).map(Self::$trained),)*
                    $($($other_name)|+ => serde::Deserialize::deserialize(fields).map(Self::$other),)*
                    _ => return None,
                })
            }
        }

        impl serde::Serialize for Architecture {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use $crate::model::architecture::Named;
                let model = self.name();
                match self {
                    $($(#[cfg($only)])? Self::$trained(shape) => Named { model, shape }.serialize(serializer),)*
                    $(Self::$other(shape) => Named { model, shape }.serialize(serializer),)*
                }
            }
        }
    };
}

pub(super) use models;

impl Architecture {
    /// The name that users give it.
    pub fn name(&self) -> &'static str {
        self.family().name()
    }

    /// The method that needs no training and has this name. Its name is all of its shape.
    pub(super) fn method(name: &str) -> Option<Self> {
        let named = Self::from_fields(name, &json!({ "model": name }))?.ok()?;
        named.family().training().is_err().then_some(named)
    }
}

impl<'de> Deserialize<'de> for Architecture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = Value::deserialize(deserializer)?;
        let name = fields["model"].as_str().ok_or_else(|| D::Error::missing_field("model"))?;
        let read = Self::from_fields(name, &fields).ok_or_else(|| D::Error::custom(format!("unknown model `{name}`")));
        read?.map_err(D::Error::custom)
    }
}
