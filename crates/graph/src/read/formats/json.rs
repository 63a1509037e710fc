//! JSON Lines: objects whose keys are the columns, or arrays of cells. One array of such objects is read too.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::document::Column;
use crate::message::{Message, message, setting};
use crate::read::layouts::{self, Keys};
use crate::read::row::{Cells, Row, Rows, Tally};
use crate::read::source::{Text, line_breaks};
use crate::read::truth::{NEGATIONS, denies};
use crate::read::{MAX_COLUMNS, MAX_DEPTH};
use crate::text::quoted;
use crate::{Error, Id, Location, Result, Vocabulary};

pub(super) struct Json {
    text: Text,
    /// The keys of the first records, or none if the records are arrays.
    keys: Vocabulary<Column>,
    in_array: bool,
    late_keys: Tally,
    /// Whether the user has said which column tells facts from false rows, or that none does.
    has_chosen_truth: bool,
}

fn is_negation(key: &str) -> bool {
    NEGATIONS.contains(&&*layouts::key(key))
}

impl Json {
    pub fn new(mut text: Text, truth: Option<&str>) -> Result<Self> {
        let inside = text.rest().trim_start().strip_prefix('[');
        let inside = inside.filter(|inside| inside.trim_start().starts_with(['{', '[', ']']));
        let in_array = inside.is_some();
        let opening = &text.rest()[..text.rest().len() - inside.unwrap_or(text.rest()).len()];
        text.advance(opening.len(), line_breaks(opening))?;
        let (mut keys, mut rest) = (Vocabulary::default(), text.rest());
        for _ in 0..1000 {
            rest = rest.trim_start_matches(is_gap);
            let Ok((record, length)) = Record::first_of(rest) else { break };
            for key in record.0.iter().take(MAX_COLUMNS + 1).filter_map(|(key, _)| key.as_ref()) {
                keys.insert(key);
            }
            rest = &rest[length..];
        }
        // KGX writes `negated` only where it is true, which may be far down the file.
        if let Some(key) = truth.filter(|key| is_negation(key) && !keys.is_empty()) {
            keys.insert(key);
        }
        Ok(Self { text, keys, in_array, late_keys: Tally::default(), has_chosen_truth: truth.is_some() })
    }

    /// Moves to the start of the next record, if there is one.
    fn skip_gap(&mut self) -> Result<bool> {
        loop {
            let rest = self.text.rest();
            let gap = &rest[..rest.len() - rest.trim_start_matches(is_gap).len()];
            if !gap.is_empty() {
                self.text.advance(gap.len(), line_breaks(gap))?;
            } else if self.in_array && rest.starts_with(']') {
                self.in_array = false;
                self.text.advance(1, 0)?;
            } else if self.in_array && rest.is_empty() {
                return Err(self.text.location().error("the JSON array never closes; the file may be cut off"));
            } else {
                return Ok(!rest.is_empty());
            }
        }
    }
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c == ',' || c == '\u{feff}'
}

impl Rows for Json {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if !self.skip_gap()? {
            return Ok(false);
        }
        let (text, rest) = (&self.text, self.text.rest());
        let invalid = |error: serde_json::Error| {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            let line = quoted(rest.lines().next().unwrap_or_default());
            text.location().error(format!("{line} is not a valid JSON record ({cause}); write one object on each line"))
        };
        let (record, length) = match Record::first_of(rest) {
            Err(error) if error.is_eof() => return text.check_row(rest.len()).and(Err(invalid(error))),
            parsed => parsed.map_err(invalid)?,
        };
        let (mut values, mut has_late_key) = (vec![None; self.keys.len()], false);
        for (key, value) in record.0 {
            if key.is_some() == self.keys.is_empty() {
                return Err(text
                    .location()
                    .error("the file mixes objects and arrays; write every record in the same way"));
            }
            match key.as_deref().map(|key| (key, self.keys.get(key))) {
                None => values.push(Some(value)),
                Some((key, None)) => {
                    if !self.has_chosen_truth
                        && is_negation(key)
                        && denies(&cell_of(value).map_err(invalid)?) != Some(false)
                    {
                        return Err(text.location().error(message!(
                            "this record says ",
                            quoted(key),
                            ", a key that the first records lack; pass ",
                            setting("truth").word(key),
                            " to leave out such rows, or ",
                            setting("truth").word("-"),
                            " to take them for facts"
                        )));
                    }
                    has_late_key = true;
                }
                Some((key, Some(column))) => {
                    if values[column.index()].replace(value).is_some() {
                        return Err(text.location().error(format!("the key {} occurs twice; keep one", quoted(key))));
                    }
                }
            }
        }
        for (column, value) in values.iter().enumerate() {
            let value = value.unwrap_or(RawValue::NULL);
            row.nested.extend(value.get().starts_with(['[', '{']).then_some(column));
            row.cells.push(&cell_of(value).map_err(invalid)?);
        }
        row.line = text.line;
        if has_late_key {
            self.late_keys.add(row.line);
        }
        let lines = line_breaks(&rest[..length]);
        self.text.pass_row(length, lines).map(|()| true)
    }

    fn format(&self) -> String {
        self.text.describe("JSON Lines")
    }

    fn keys(&self) -> Option<Cells> {
        (!self.keys.is_empty()).then(|| self.keys.iter().map(|(_, key)| key).collect())
    }

    fn notes(&self) -> Vec<Message> {
        self.late_keys.note(self.text.path(), "ignored a key that the first records lack").into_iter().collect()
    }
}

/// A value as text. Numbers are kept as typed, because they may be ids.
pub(super) fn cell_of(value: &RawValue) -> serde_json::Result<Cow<'_, str>> {
    match value.get() {
        "null" => Ok(Cow::Borrowed("")),
        string if string.starts_with('"') => serde_json::from_str::<String>(string).map(Cow::Owned),
        other => Ok(Cow::Borrowed(other)),
    }
}

/// Whether the first record has the keys of a head and a tail, with a single value under each.
pub(super) fn starts_with_triple(text: &str) -> bool {
    let text = text.trim_start();
    let Ok((record, _)) = Record::first_of(text.strip_prefix('[').unwrap_or(text)) else { return false };
    let single = record.0.iter().filter(|(_, value)| !value.get().starts_with(['[', '{']));
    Keys::of(&single.filter_map(|(key, _)| key.as_deref()).collect()).layout().is_some()
}

/// The error for a whole text that is not JSON.
pub(super) fn invalid_document(path: &Path, error: &serde_json::Error) -> Error {
    let cause = error.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    let problem = format!("this is not valid JSON ({cause}); correct it, or export it again if it is cut off");
    Location::line(path, error.line() as u64).error(problem)
}

/// Fails if a whole text nests too deeply. Parsers take more time or more stack for each level.
pub(super) fn check_depth(path: &Path, text: &str) -> Result<()> {
    let mut depth = 0_usize;
    let mut is_in_string = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            let problem = format!("the JSON is nested deeper than the limit of {MAX_DEPTH}; flatten it");
            return Err(Location::line(path, 1 + line_breaks(&text[..at])).error(problem));
        }
    }
    Ok(())
}

/// The entries of an object or an array, in order and with repeated keys, which a map would hide.
pub(super) struct Record<'a>(pub Vec<(Option<String>, &'a RawValue)>);

impl<'a> Record<'a> {
    /// The entries of a value, if it is an object or an array.
    pub fn of(value: &'a RawValue) -> Option<Self> {
        serde_json::from_str(value.get()).ok()
    }

    /// The first value under a key.
    pub fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(other, _)| other.as_deref() == Some(key)).map(|(_, value)| *value)
    }

    /// The record at the start of a text, and its length.
    pub fn first_of(text: &'a str) -> serde_json::Result<(Self, usize)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let record = values.next().unwrap_or_else(|| Err(serde::de::Error::custom("the text ends")))?;
        Ok((record, values.byte_offset()))
    }
}

impl<'a> Deserialize<'a> for Record<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Record<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object or an array")
    }

    fn visit_map<Map: MapAccess<'a>>(mut self, mut map: Map) -> std::result::Result<Self, Map::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push((Some(key), value));
        }
        Ok(self)
    }

    fn visit_seq<Array: SeqAccess<'a>>(mut self, mut array: Array) -> std::result::Result<Self, Array::Error> {
        while let Some(value) = array.next_element()? {
            self.0.push((None, value));
        }
        Ok(self)
    }
}
