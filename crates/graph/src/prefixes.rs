//! RDF's short forms, such as `rdfs:label`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The prefixes that a data set's files declare.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prefixes {
    /// The start of the IRIs that each prefix stands for.
    starts: BTreeMap<String, String>,
}

impl Prefixes {
    /// Of two declarations of a prefix, the first counts.
    pub(crate) fn add(&mut self, prefix: &str, start: &str) {
        if !start.is_empty() {
            self.starts.entry(prefix.to_owned()).or_insert_with(|| start.to_owned());
        }
    }

    /// Each prefix, without its colon, and the start of the IRIs that it stands for.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.starts.iter().map(|(prefix, start)| (prefix.as_str(), start.as_str()))
    }

    /// The whole IRI, if the text starts with one of the prefixes.
    pub fn expand(&self, text: &str) -> Option<String> {
        let (prefix, rest) = text.split_once(':')?;
        Some(format!("{}{rest}", self.starts.get(prefix)?))
    }

    /// An id with the prefix that leaves the least of it, or as it is if none fits.
    pub fn shorten<'a>(&self, id: &'a str) -> Cow<'a, str> {
        let fitting = self.iter().filter_map(|(prefix, start)| Some((prefix, id.strip_prefix(start)?)));
        // A prefix with a name says more than the empty one.
        match fitting.min_by_key(|(prefix, rest)| (rest.len(), prefix.is_empty())) {
            Some((prefix, rest)) if !rest.is_empty() => Cow::Owned(format!("{prefix}:{rest}")),
            _ => Cow::Borrowed(id),
        }
    }
}
