//! The limits on JSON-LD, which its parser does not have.

use std::path::Path;

use hashbrown::HashSet;
use serde_json::{Map, Value};

use super::json::{check_depth, invalid_document};
use crate::read::MAX_DEPTH;
use crate::{Location, Result, memory};

/// About how many times its size a text takes while it is parsed.
const GROWTH: f64 = 12.0;

/// Fails for a text that would fill the memory or the parser's stack.
pub(super) fn check(path: &Path, text: &str) -> Result<()> {
    check_depth(path, text)?;
    memory::check_reading(format_args!("reading {}", Location::file(path)), GROWTH * text.len() as f64)?;
    let document = serde_json::from_str(text).map_err(|error| invalid_document(path, &error))?;
    if has_long_chain(&document, false) {
        let problem = format!("more than the limit of {MAX_DEPTH} terms of its context are defined through each other");
        return Err(Location::file(path).error(problem + "; define them by whole IRIs"));
    }
    Ok(())
}

fn has_long_chain(value: &Value, is_context: bool) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(|element| has_long_chain(element, is_context)),
        Value::Object(terms) if is_context && chained_terms(terms) > MAX_DEPTH => true,
        Value::Object(entries) => entries.iter().any(|(key, value)| has_long_chain(value, key == "@context")),
        _ => false,
    }
}

/// How many terms both use another and are used by one. No chain of definitions is much longer.
fn chained_terms(terms: &Map<String, Value>) -> usize {
    let mut users = HashSet::new();
    let mut used = HashSet::new();
    for (term, definition) in terms {
        let parts = definition.as_object().into_iter().flat_map(Map::values).chain([definition]);
        for text in parts.filter_map(Value::as_str).chain([term.as_str()]) {
            let prefix = text.split_once(':').map_or(text, |(prefix, _)| prefix);
            for other in [text, prefix].into_iter().filter(|other| other != term && terms.contains_key(*other)) {
                users.insert(term.as_str());
                used.insert(other);
            }
        }
    }
    users.intersection(&used).count()
}
