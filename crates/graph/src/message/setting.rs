//! A setting that a message names.

use std::fmt::{self, Display};

use crate::text::quoted;

/// A setting, with the value that a message advises or speaks of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// Its name as a field would have it, such as `max_time`.
    pub name: String,
    /// Nothing, if the message is about the setting as such.
    pub value: Option<Value>,
    /// Whether it is named in passing, as a plain word with no mark to set it off.
    pub is_brief: bool,
}

/// The value of a [`Setting`]. It prints as it would be typed in a shell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// Text that needs no quotes in a shell, such as `none`, `4GiB` or `1,2,3`.
    Word(String),
    /// Any text, such as the name of a sheet.
    Text(String),
    /// A number, in the digits to show.
    Number(String),
    /// On or off.
    Switch(bool),
    /// A file of the user's choice.
    File,
    /// A file of the user's choice, for the set of ids with this name.
    FileForSet(String),
}

/// The setting with this name, such as `max_time`, and no value. The name may have hyphens for its underscores.
pub fn setting(name: &str) -> Setting {
    Setting { name: name.replace('-', "_"), value: None, is_brief: false }
}

impl Setting {
    /// The same setting, [named in passing](Self::is_brief).
    pub fn briefly(self) -> Self {
        Self { is_brief: true, ..self }
    }

    /// With this value.
    pub fn with(self, value: Value) -> Self {
        Self { value: Some(value), ..self }
    }

    /// With a [word](Value::Word) as its value.
    pub fn word(self, word: impl Display) -> Self {
        self.with(Value::Word(word.to_string()))
    }

    /// With [any text](Value::Text) as its value.
    pub fn text(self, text: impl Display) -> Self {
        self.with(Value::Text(text.to_string()))
    }

    /// With a [number](Value::Number) as its value.
    pub fn number(self, number: impl Display) -> Self {
        self.with(Value::Number(number.to_string()))
    }

    /// Switched on.
    pub fn on(self) -> Self {
        self.with(Value::Switch(true))
    }

    /// Switched off.
    pub fn off(self) -> Self {
        self.with(Value::Switch(false))
    }

    /// With [some file](Value::File) as its value.
    pub fn file(self) -> Self {
        self.with(Value::File)
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(plain) | Self::Number(plain) => out.write_str(plain),
            Self::Text(text) => out.write_str(&quoted(text)),
            Self::Switch(is_on) => write!(out, "{is_on}"),
            Self::File => out.write_str("FILE"),
            Self::FileForSet(set) => write!(out, "{set}=FILE"),
        }
    }
}
