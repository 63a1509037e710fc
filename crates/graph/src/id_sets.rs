//! Separate sets of ids, in which user 1 is not film 1.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Side;

/// Where the sets are separate, an entity's key is its set, a colon and its id, as in `user:1`. Vocabularies, labels
/// and models hold keys. Everywhere else the key is the id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct IdSets {
    /// If not, the sets are only types, no two of which share an id.
    pub are_separate: bool,
    names: BTreeSet<String>,
    /// For each relation, the sets of its heads and those of its tails.
    ends: BTreeMap<String, Ends>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Ends {
    heads: BTreeSet<String>,
    tails: BTreeSet<String>,
}

impl IdSets {
    /// Records that a relation has entities of this set at this end.
    pub fn add(&mut self, set: &str, relation: &str, side: Side) {
        let Ends { heads, tails } = self.ends.entry(relation.to_owned()).or_default();
        (if side == Side::Head { heads } else { tails }).insert(set.to_owned());
        self.names.insert(set.to_owned());
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The set with this name, in any case.
    pub fn find(&self, name: &str) -> Option<&str> {
        self.names.get(name).map(String::as_str).or_else(|| self.names().find(|set| set.eq_ignore_ascii_case(name)))
    }

    /// The sets that a relation has at one end.
    pub fn at_end(&self, relation: &str, side: Side) -> impl Iterator<Item = &str> + use<'_> {
        let sets = self.ends.get(relation).map(|ends| if side == Side::Head { &ends.heads } else { &ends.tails });
        sets.into_iter().flatten().map(String::as_str)
    }

    pub fn key<'a>(&self, set: &str, id: &'a str) -> Cow<'a, str> {
        if self.are_separate { Cow::Owned(format!("{set}:{id}")) } else { Cow::Borrowed(id) }
    }

    /// The set in a key. The names of sets may hold colons too, as `biolink:Gene` does.
    pub fn set_of<'a>(&self, key: &'a str) -> Option<&'a str> {
        if !self.are_separate {
            return None;
        }
        key.rmatch_indices(':').map(|(colon, _)| &key[..colon]).find(|set| self.names.contains(*set))
    }
}
