//! Finding entities by a part of their name or id.

use std::cmp::Reverse;
use std::collections::HashSet;

use hashbrown::HashMap;
use linkwise_graph::EntityId;
use memchr::memmem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Names;

/// Stands on both sides of each name and id in an index.
const BORDER: char = '\n';

/// How well a text matches a name or an id. The best is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closeness {
    Whole,
    Start,
    StartOfWord,
    Inside,
    /// All the words are there, in another order or apart.
    Words,
}

/// Names and ids as one text, which a search scans. It ignores case, accents and punctuation.
///
/// The entities with most facts come first, so a scan can stop as soon as it has enough.
pub(crate) struct NameIndex {
    text: String,
    /// Where each entity's part of the text starts, and then where the last ends.
    starts: Vec<usize>,
    entities: Vec<EntityId>,
    /// The positions of each type's entities, in rising order.
    of_type: HashMap<String, Vec<u32>>,
}

/// Appends a text in lower case, without accents, and with one space for any run of other marks between its words.
fn fold_into(folded: &mut String, text: &str) {
    let start = folded.len();
    let mut is_between_words = false;
    let push = |letter: char| {
        if !letter.is_alphanumeric() {
            is_between_words = folded.len() > start;
            return;
        }
        folded.extend(std::mem::take(&mut is_between_words).then_some(' '));
        folded.extend(letter.to_lowercase());
    };
    if text.is_ascii() {
        text.chars().for_each(push);
    } else {
        text.nfkd().filter(|&letter| !is_combining_mark(letter)).for_each(push);
    }
    // A name may be all marks, as "+" is.
    if folded.len() == start {
        folded.extend(text.chars().filter(|letter| !letter.is_whitespace()));
    }
}

impl NameIndex {
    pub fn new(Names { graph, labels }: Names, entities: impl Iterator<Item = EntityId>) -> Self {
        let mut entities: Vec<EntityId> = entities.collect();
        entities.sort_by_cached_key(|&entity| Reverse(graph.edges(entity).len()));
        let mut text = String::new();
        let mut starts = vec![0];
        let mut of_type = HashMap::<String, Vec<u32>>::new();
        for (position, &entity) in (0..).zip(&entities) {
            let key = graph.entities().text(entity);
            text.push(BORDER);
            for part in labels.entity_name(key).into_iter().chain([labels.entity_id(key)]) {
                fold_into(&mut text, part);
                text.push(BORDER);
            }
            starts.push(text.len());
            labels.entity_types(key).for_each(|name| of_type.entry_ref(name).or_default().push(position));
        }
        Self { text, starts, entities, of_type }
    }

    /// The best `k` matches that `admit` passes on. An empty text matches everything.
    pub fn search(
        &self,
        text: &str,
        entity_type: Option<&str>,
        k: usize,
        admit: impl Fn(EntityId) -> Option<EntityId>,
    ) -> Vec<(Closeness, EntityId)> {
        let mut phrase = String::new();
        fold_into(&mut phrase, text);
        let typed = entity_type.map(|name| self.of_type.get(name).map_or(&[][..], Vec::as_slice));
        let has_type = |&position: &usize| typed.is_none_or(|typed| typed.binary_search(&(position as u32)).is_ok());
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        let mut take = |closeness, positions: &mut dyn Iterator<Item = usize>| {
            let new = positions.filter(has_type).filter(|&position| seen.insert(position));
            let admitted = new.filter_map(|position| admit(self.entities[position]));
            found.extend(admitted.take(k - found.len()).map(|entity| (closeness, entity)));
        };
        if phrase.is_empty() {
            take(Closeness::Inside, &mut (0..self.entities.len()));
            return found;
        }
        // The closer matches are among these, so none can come before the first.
        if let Some(first) = self.holding(&phrase, 0).next() {
            take(Closeness::Whole, &mut self.holding(&format!("{BORDER}{phrase}{BORDER}"), first));
            take(Closeness::Start, &mut self.holding(&format!("{BORDER}{phrase}"), first));
            take(Closeness::StartOfWord, &mut self.holding(&format!(" {phrase}"), first));
            take(Closeness::Inside, &mut self.holding(&phrase, first));
        }
        if let Some(longest) = phrase.split(' ').max_by_key(|word| word.len()).filter(|word| *word != phrase) {
            let words: Vec<_> = phrase.split(' ').map(memmem::Finder::new).collect();
            let has_all = |&position: &usize| words.iter().all(|word| word.find(self.part(position)).is_some());
            take(Closeness::Words, &mut self.holding(longest, 0).filter(has_all));
        }
        found
    }

    fn part(&self, position: usize) -> &[u8] {
        &self.text.as_bytes()[self.starts[position]..self.starts[position + 1]]
    }

    /// The positions, from `first` on, of the entities whose part has this text.
    fn holding<'a>(&'a self, needle: &'a str, first: usize) -> impl Iterator<Item = usize> {
        let finder = memmem::Finder::new(needle);
        let mut next = first;
        std::iter::from_fn(move || {
            let at = self.starts[next] + finder.find(&self.text.as_bytes()[self.starts[next]..])?;
            // Walking on costs no more than the scan did, and is quickest where matches are many.
            next += self.starts[next..].iter().take_while(|&&start| start <= at).count();
            Some(next - 1)
        })
    }
}
