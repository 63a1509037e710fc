//! Ids that a person would take for one.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};
use unicode_normalization::UnicodeNormalization;

use crate::text::{appearance, counted};
use crate::{Id, Vocabulary};

/// The pairs of one kind.
#[derive(Default)]
struct Pairs {
    count: usize,
    first: Option<String>,
}

impl Pairs {
    fn add(&mut self, id: &str, other: &str) {
        self.count += 1;
        self.first.get_or_insert_with(|| format!("\"{}\" and \"{}\"", id.escape_default(), other.escape_default()));
    }

    fn remark(self, what: &str) -> Option<String> {
        Some(format!("ids that {what} are read as different: {}, such as {}", counted(self.count, "pair"), self.first?))
    }
}

/// A warning for each way in which ids are alike.
pub(super) fn look_alikes<I: Id>(ids: &Vocabulary<I>) -> Vec<String> {
    let mut invisible = Pairs::default();
    let mut numbers = Pairs::default();
    let mut full_stops = Pairs::default();
    let mut cases = Pairs::default();
    // Only hashes are kept of the ids in upper case, because there may be very many.
    let hasher = DefaultHashBuilder::default();
    let mut by_upper_case = HashMap::new();
    let has_capitals = ids.iter().any(|(_, id)| id.contains(char::is_uppercase));
    for (number, id) in ids.iter() {
        // Most ids of large graphs are codes, which nothing below applies to.
        if id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()) {
            continue;
        }
        // Beside accents, this folds the wide letters of Asian keyboards, and ligatures.
        let plain = if id.is_ascii() { appearance(id) } else { appearance(id).nfkc().collect::<String>().into() };
        if plain != id && ids.get(&plain).is_some() {
            invisible.add(id, &plain);
        }
        if let Some(whole) = id.strip_suffix(".0").filter(|it| it.parse::<i64>().is_ok() && ids.get(it).is_some()) {
            numbers.add(id, whole);
        }
        if let Some(bare) = id.strip_suffix('.').filter(|bare| ids.get(bare).is_some()) {
            full_stops.add(id, bare);
        }
        if has_capitals && id.contains(char::is_lowercase) {
            let upper = id.to_uppercase();
            let earlier = by_upper_case.insert(hasher.hash_one(&upper), number);
            if let Some(other) = earlier.or_else(|| ids.get(&upper)).filter(|other| other.index() != number.index()) {
                cases.add(ids.text(other), id);
            }
        }
    }
    let remarks = [
        invisible.remark("look the same"),
        numbers.remark("are the same number"),
        cases.remark("differ only in case"),
        full_stops.remark("differ only in a full stop at the end"),
    ];
    remarks.into_iter().flatten().collect()
}
