//! JSON Lines: objects whose keys are the columns, or arrays of cells. One array of such objects is read too.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::MAX_COLUMNS;
use super::row::{Cells, Row, Rows, Tally};
use super::source::{Text, line_breaks};
use crate::text::quoted;
use crate::{Id, Result, Vocabulary};

/// The column of a key.
#[derive(Clone, Copy, Default)]
struct Column(usize);

impl Id for Column {
    fn from_index(index: usize) -> Self {
        Self(index)
    }

    fn index(self) -> usize {
        self.0
    }
}

pub(super) struct Json {
    text: Text,
    /// The keys of the first records, or none if the records are arrays.
    keys: Vocabulary<Column>,
    in_array: bool,
    late_keys: Tally,
}

impl Json {
    pub fn new(mut text: Text) -> Result<Self> {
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
        Ok(Self { text, keys, in_array, late_keys: Tally::default() })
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
                Some((_, None)) => has_late_key = true,
                Some((key, Some(column))) => {
                    if values[column.index()].replace(value).is_some() {
                        return Err(text.location().error(format!("the key {} occurs twice; keep one", quoted(key))));
                    }
                }
            }
        }
        for (column, value) in values.iter().enumerate() {
            // Numbers are kept as typed, because they may be ids.
            match value.map_or("null", RawValue::get) {
                "null" => row.cells.push(""),
                raw if raw.starts_with('"') => row.cells.push(&serde_json::from_str::<String>(raw).map_err(invalid)?),
                raw => {
                    row.nested.extend(raw.starts_with(['[', '{']).then_some(column));
                    row.cells.push(raw);
                }
            }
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

    fn notes(&self) -> Vec<String> {
        self.late_keys.note(self.text.path(), "ignored a key that the first records lack").into_iter().collect()
    }
}

/// The entries of an object or an array, in order and with repeated keys, which a map would hide.
struct Record<'a>(Vec<(Option<String>, &'a RawValue)>);

impl<'a> Record<'a> {
    /// The record at the start of a text, and its length.
    fn first_of(text: &'a str) -> serde_json::Result<(Self, usize)> {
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
