//! The two-way map between the ids in a file and numbers.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::pack::PackedTexts;
use crate::{EntityId, Id, RelationId, Triple};

/// Distinct texts, numbered in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary<I> {
    text: String,
    ends: Vec<usize>,
    table: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// If there are any, they stand in for the fields above, until a text is added.
    packed: Option<PackedTexts>,
    id: PhantomData<I>,
}

#[inline]
fn span(ends: &[usize], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]
}

impl<I: Id> Vocabulary<I> {
    pub(crate) fn from_packed(packed: PackedTexts) -> Self {
        Self { packed: Some(packed), ..Self::with_capacity(0) }
    }

    /// An empty one, with room for this many texts.
    pub fn with_capacity(texts: usize) -> Self {
        let (ends, table) = (Vec::with_capacity(texts), HashTable::with_capacity(texts));
        Self { text: String::new(), ends, table, hasher: Default::default(), packed: None, id: PhantomData }
    }

    /// How many texts there are.
    pub fn len(&self) -> usize {
        self.packed.as_ref().map_or(self.ends.len(), PackedTexts::len)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The text of an id, exactly as it was read.
    pub fn text(&self, id: I) -> &str {
        match &self.packed {
            None => &self.text[span(&self.ends, id.index())],
            Some(packed) => packed.text(id.index()),
        }
    }

    /// The id of a text, if it is known.
    pub fn get(&self, text: &str) -> Option<I> {
        if let Some(packed) = &self.packed {
            return packed.position(text).map(I::from_index);
        }
        let found = self.table.find(self.hasher.hash_one(text), |&i| self.text(I::from_index(i as usize)) == text);
        found.map(|&i| I::from_index(i as usize))
    }

    /// The id of a text, which is added if it is new.
    pub fn insert(&mut self, text: &str) -> I {
        self.get(text).unwrap_or_else(|| {
            if let Some(packed) = self.packed.take() {
                (0..packed.len()).for_each(|index| _ = self.insert(packed.text(index)));
            }
            let index = self.ends.len();
            self.text.push_str(text);
            self.ends.push(self.text.len());
            let hash = |&i: &u32| self.hasher.hash_one(&self.text[span(&self.ends, i as usize)]);
            // Left to grow by itself, the table would visit the texts in its own order, with a cache miss for each.
            let is_full = self.table.len() == self.table.capacity();
            if is_full {
                self.table = HashTable::with_capacity(2 * index);
            }
            for number in (if is_full { 0 } else { index as u32 })..=index as u32 {
                self.table.insert_unique(hash(&number), number, hash);
            }
            I::from_index(index)
        })
    }

    /// Like [`insert`](Self::insert) for each text in turn, but faster on a large vocabulary.
    pub fn insert_all(&mut self, texts: &[&str]) -> Vec<I> {
        let mut ids = Vec::with_capacity(texts.len());
        // A lookup is a chain of cache misses. Taking each step for many texts at once lets the misses overlap.
        for texts in texts.chunks(256) {
            let hashes: Vec<_> = texts.iter().map(|text| self.hasher.hash_one(text)).collect();
            let guesses: Vec<_> = hashes.iter().map(|&hash| self.table.find(hash, |_| true).copied()).collect();
            let spans: Vec<_> =
                guesses.iter().map(|guess| guess.map_or(0..0, |i| span(&self.ends, i as usize))).collect();
            let initials: Vec<_> = spans.iter().map(|span| self.text.as_bytes().get(span.start).copied()).collect();
            for (((text, guess), span), initial) in texts.iter().zip(guesses).zip(spans).zip(initials) {
                let guess = guess.filter(|_| initial == text.bytes().next() && self.text[span] == **text);
                ids.push(guess.map_or_else(|| self.insert(text), |i| I::from_index(i as usize)));
            }
        }
        ids
    }

    /// Every id with its text, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (I, &str)> {
        (0..self.len()).map(I::from_index).map(|id| (id, self.text(id)))
    }
}

impl<I: Id + Default, T: AsRef<str>> FromIterator<T> for Vocabulary<I> {
    fn from_iter<Texts: IntoIterator<Item = T>>(texts: Texts) -> Self {
        let mut vocabulary = Self::default();
        for text in texts {
            vocabulary.insert(text.as_ref());
        }
        vocabulary
    }
}

impl Triple {
    /// The ids of its head, relation and tail, as a file has them.
    pub fn texts<'a>(self, entities: &'a Vocabulary<EntityId>, relations: &'a Vocabulary<RelationId>) -> [&'a str; 3] {
        [entities.text(self.head), relations.text(self.relation), entities.text(self.tail)]
    }
}
