//! The text of errors and notes, with the settings and jobs that it names kept as data.
//!
//! Each front end has its own name for a setting: a flag, a keyword or a field. So a [`Message`] is a series of
//! [`Part`]s, and a [`Wording`] spells those that are not plain text. [`message!`] builds one.
//!
//! ```
//! use linkwise_graph::message::{Call, Setting, Wording, message, setting};
//!
//! let count = 3;
//! let advice = message!("{count} ids have two types; pass ", setting("id_sets").word("shared"));
//! assert_eq!(advice.to_string(), "3 ids have two types; pass `id_sets = shared`");
//! assert_eq!(advice.settings().next().unwrap().name, "id_sets");
//!
//! struct Form;
//!
//! impl Wording for Form {
//!     fn setting(&self, setting: &Setting) -> String {
//!         format!("the box \"{}\"", setting.name.replace('_', " "))
//!     }
//!
//!     fn call(&self, call: &Call) -> String {
//!         format!("the page \"{}\"", call.job.name())
//!     }
//! }
//!
//! assert_eq!(advice.worded(&Form), "3 ids have two types; pass the box \"id sets\"");
//! ```

mod job;
mod setting;
mod wording;

use std::fmt;

pub use job::{Call, Job};
pub use setting::{Setting, Value, setting};
use wording::FieldNames;
pub use wording::Wording;

#[doc(inline)]
pub use crate::__message as message;
use crate::text::printable;

/// Joins its arguments into a [`Message`].
///
/// A string literal is a format string, which may name variables as in `"{count} rows"`. Any other argument is whatever
/// converts into a message: a [`Setting`], a [`Job`], a text, another message, or a reference to an error.
#[doc(hidden)]
#[macro_export]
macro_rules! __message {
    (@part $text:literal) => {
        ::std::fmt::format(::std::format_args!($text))
    };
    (@part $other:expr) => {
        $other
    };
    ($($part:expr),+ $(,)?) => {
        $crate::Message::default()$(.then($crate::__message!(@part $part)))+
    };
}

/// Says that a `job`, such as "reading Parquet", needs a Cargo feature that is off.
pub fn needs_feature(job: &str, feature: &str) -> Message {
    message!("{job} needs the Cargo feature \"{feature}\", which this build of linkwise leaves out")
}

/// What an error or a note says. It prints with settings named as Rust's fields are.
///
/// To put one inside another, use [`message!`]: `format!` and `to_string` would lose its data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// No text is empty or follows another, so messages that say the same are equal.
    parts: Vec<Part>,
}

/// A piece of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// Words that are the same in every front end. A user's own text is always this, or a setting's value.
    Text(String),
    /// A setting.
    Setting(Setting),
    /// A job.
    Call(Call),
}

impl Message {
    /// This message, followed by another.
    #[must_use]
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        for part in next.into().parts {
            match (self.parts.last_mut(), part) {
                (Some(Part::Text(last)), Part::Text(text)) => last.push_str(&text),
                (_, part) => self.parts.push(part),
            }
        }
        self
    }

    /// Several messages, with a separator between each two.
    pub fn join(messages: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        messages.into_iter().map(Into::into).reduce(|all, next| all.then(separator).then(next)).unwrap_or_default()
    }

    /// The pieces, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The settings that it names, in order. Those of the jobs that it names are among them.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Setting(setting) => Some(setting),
            Part::Call(call) => call.setting.as_ref(),
        })
    }

    /// The message in a front end's words. A value may come from a file, so those words are made [`printable`].
    pub fn worded(&self, wording: &dyn Wording) -> String {
        let word = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Setting(setting) => printable(&wording.setting(setting)).into_owned(),
            Part::Call(call) => printable(&wording.call(call)).into_owned(),
        };
        self.parts.iter().map(word).collect()
    }

    /// The same message, with all of its text made [`printable`].
    #[must_use]
    pub fn printable(&self) -> Self {
        let escape = |part: &Part| match part {
            Part::Text(text) => Part::Text(printable(text).into_owned()),
            other => other.clone(),
        };
        Self { parts: self.parts.iter().map(escape).collect() }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.worded(&FieldNames))
    }
}

/// As the text that it prints.
impl serde::Serialize for Message {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::default() } else { Self { parts: vec![Part::Text(text)] } }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Message> for Message {
    fn from(message: &Message) -> Self {
        message.clone()
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Self { parts: vec![Part::Setting(setting)] }
    }
}

impl From<Call> for Message {
    fn from(call: Call) -> Self {
        Self { parts: vec![Part::Call(call)] }
    }
}

impl From<Job> for Message {
    fn from(job: Job) -> Self {
        Call::from(job).into()
    }
}
