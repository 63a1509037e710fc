//! Lists of settings, and how they become typed values.
//!
//! [`settings!`] declares each setting once. It makes the public struct of optional values that flags, TOML files and
//! Python fill in, and a reader with a method for each setting. Whoever uses a setting asks the reader for it, and gives
//! its default in the same call. So a setting that nothing asks for does not compile, and one that a user gives to a
//! model that never asks for it is refused.

use serde_json::Value;

/// One setting, as it is being settled.
pub(crate) struct Choice<'a, T> {
    pub given: &'a Option<T>,
    pub settled: &'a mut Option<T>,
}

impl<T: Clone> Choice<'_, T> {
    /// What was given, or else the default.
    pub fn or(self, default: T) -> T {
        self.settled.insert(self.given.clone().unwrap_or(default)).clone()
    }

    /// Like [`or`](Self::or), for a setting that may stay without a value.
    pub fn or_maybe(self, default: Option<T>) -> Option<T> {
        *self.settled = self.given.clone().or(default);
        self.settled.clone()
    }
}

/// A setting that one list has, and that another lacks or has with another value.
pub(crate) struct Difference {
    /// As a flag or a TOML key spells it.
    pub name: String,
    pub own: Value,
    pub other: Option<Value>,
}

/// Declares a list of settings and its reader. Each field is an `Option` of the type that is written.
macro_rules! settings {
    (
        $(#[$about:meta])*
        pub struct $settings:ident, read by $reader:ident {
            $(
                $(#[doc = $help:literal])+
                #[arg($($flag:tt)*)]
                $(#[serde($($format:tt)*)])?
                $name:ident: $value:ty,
            )*
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $settings {
            $(
                $(#[doc = $help])+
                #[cfg_attr(feature = "clap", arg($($flag)*))]
                // Stored settings then stay the same when a release adds one.
                #[serde(skip_serializing_if = "Option::is_none", $($($format)*)?)]
                pub $name: Option<$value>,
            )*
        }

        impl $settings {
            /// These settings, with `fallback` for whatever they leave open.
            pub fn or(&self, fallback: &Self) -> Self {
                Self { $($name: self.$name.as_ref().or(fallback.$name.as_ref()).cloned(),)* }
            }

            /// The first of these settings that `other` lacks, or has with another value.
            pub(crate) fn first_difference(&self, other: &Self) -> Option<$crate::choices::Difference> {
                $(
                    if self.$name.is_some() && self.$name != other.$name {
                        return Some($crate::choices::Difference {
                            name: stringify!($name).replace('_', "-"),
                            own: serde_json::json!(self.$name),
                            other: other.$name.as_ref().map(|value| serde_json::json!(value)),
                        });
                    }
                )*
                None
            }
        }

        /// Gives each setting's value to whoever asks for it, and records what was settled.
        pub(crate) struct $reader {
            given: $settings,
            settled: $settings,
        }

        #[deny(dead_code, reason = "a setting that nothing asks for would be accepted and have no effect")]
        impl $reader {
            pub fn new(given: $settings) -> Self {
                Self { given, settled: $settings::default() }
            }

            /// For a default that depends on another setting. Looking here settles nothing.
            pub fn given(&self) -> &$settings {
                &self.given
            }

            /// Every setting that was asked for, with the value that it got.
            pub fn settled(&self) -> &$settings {
                &self.settled
            }

            $(
                pub fn $name(&mut self) -> $crate::choices::Choice<'_, $value> {
                    $crate::choices::Choice { given: &self.given.$name, settled: &mut self.settled.$name }
                }
            )*
        }
    };
}

pub(crate) use settings;

/// A command-line parser for an enum, which lists the enum's names in help and errors.
#[cfg(feature = "clap")]
pub fn choice<T>() -> impl clap::builder::TypedValueParser<Value = T>
where
    T: strum::VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// Refuses NaN and infinity, which no setting can take.
#[cfg(feature = "clap")]
pub(crate) fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it is not a finite number")
}
