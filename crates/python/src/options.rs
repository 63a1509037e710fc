//! A call's keyword arguments. One that is `None` is absent.

use std::fmt::Display;
use std::str::FromStr;

use linkwise::message::message;
use linkwise::model::Device;
use linkwise::{Error, Result, Settings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use strum::VariantNames;

pub struct Options(Map<String, Value>);

fn refuse(name: &str, problem: impl Display) -> Error {
    Error::Settings(message!("{name}: {problem}").printable())
}

fn choose<T: FromStr + VariantNames>(name: &str, word: &str) -> Result<T> {
    word.parse().map_err(|_| refuse(name, format!("'{word}' is not one of {}", T::VARIANTS.join(", "))))
}

impl Options {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map(Self).map_err(|error| refuse("an argument", error))
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        serde_json::from_value(self.0.get(name).cloned().unwrap_or_default()).map_err(|error| refuse(name, error))
    }

    pub fn or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.get(name).map(Option::unwrap_or_default)
    }

    pub fn required<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| refuse(name, "it needs a value"))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.get(name)
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, name: &str, most: usize) -> Result<Option<usize>> {
        let fits = |number: i64| usize::try_from(number).ok().filter(|number| (1..=most).contains(number));
        let check = |number| fits(number).ok_or_else(|| refuse(name, format!("{number} is not between 1 and {most}")));
        self.get(name)?.map(check).transpose()
    }

    pub fn choice<T: FromStr + VariantNames>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)?.map(|word| choose(name, &word)).transpose()
    }

    pub fn choices<T: FromStr + VariantNames>(&self, name: &str) -> Result<Vec<T>> {
        self.or_default::<Vec<String>>(name)?.iter().map(|word| choose(name, word)).collect()
    }

    /// Whatever `Settings` has, so a new setting needs no change here or in Python.
    pub fn settings(&self) -> Result<Settings> {
        Settings::from_entries(self.or_default("settings")?)
    }

    /// Likewise, for other settings that are named as flags are.
    pub fn settings_as<T: DeserializeOwned>(&self) -> Result<T> {
        let given: Map<String, Value> = self.or_default("settings")?;
        let read = |entries: &[(String, Value)]| {
            serde_json::from_value(
                entries.iter().map(|(name, value)| (name.replace('_', "-"), value.clone())).collect(),
            )
        };
        let entries = Vec::from_iter(given);
        // One at a time first, since serde does not say which value it could not read.
        entries.chunks(1).try_for_each(|one| read(one).map(drop).map_err(|error| refuse(&one[0].0, error)))?;
        read(&entries).map_err(|error| refuse("settings", error))
    }

    pub fn device(&self) -> Result<Device> {
        match self.text("device")?.as_deref() {
            None | Some("cpu") => Ok(Device::default()),
            Some("cuda") => Device::cuda(),
            Some(other) => Err(refuse("device", format!("'{other}' is not one of cpu, cuda"))),
        }
    }
}
