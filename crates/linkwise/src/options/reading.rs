//! Settings from, and to, names and values.

use std::path::Path;

use linkwise_graph::message::{Message, message, setting};
use serde_json::{Map, Value, json};

use crate::{Error, Result, Settings};

impl Settings {
    /// Reads a TOML file whose keys are the names of the flags.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let file = path.as_ref().display();
        let refuse = |problem: Message| Error::Settings(message!("{file}: ", problem));
        let text = std::fs::read_to_string(&path).map_err(|error| refuse(message!("{error}")))?;
        let entries: Map<String, Value> =
            toml::from_str(&text).map_err(|error| refuse(error.to_string().trim_end().into()))?;
        // TOML has no null, so each stands for a `nan` or an `inf`, which JSON lacks.
        let has_null =
            |value: &Value| value.is_null() || value.as_array().is_some_and(|list| list.contains(&Value::Null));
        if let Some((name, _)) = entries.iter().find(|(_, value)| has_null(value)) {
            return Err(refuse(message!("{name}: it is not a finite number").printable()));
        }
        Self::from_entries(entries).map_err(|error| refuse(error.message()))
    }

    /// Settings from names and values. A name may have underscores for its hyphens.
    pub fn from_entries(entries: Map<String, Value>) -> Result<Self> {
        // One at a time, since serde does not say which value it could not read.
        entries.into_iter().try_fold(Self::default(), |settings, (name, value)| {
            let name = name.replace('_', "-");
            let value = if name == "target" && value.is_string() { json!([value]) } else { value };
            let problem = |error| Error::Settings(message!(setting(&name).briefly(), ": {error}").printable());
            Ok(settings.or(&serde_json::from_value(json!({ &name: value })).map_err(problem)?))
        })
    }

    /// The names and values of the settings that are given.
    pub fn entries(&self) -> Map<String, Value> {
        let Value::Object(entries) = json!(self) else { unreachable!("settings are a struct") };
        entries
    }
}
