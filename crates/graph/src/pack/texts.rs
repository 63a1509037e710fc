//! A vocabulary in a packed data set: the texts joined, where each starts, and a hash table with linear probing.

use std::io;

use super::sections::{Reader, Writer};
use crate::column::Column;
use crate::{Id, Result, Vocabulary};

const FREE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(crate) struct PackedTexts {
    text: Column<u8>,
    starts: Column<u64>,
    slots: Column<u32>,
}

/// The slot at which the search for a text begins. The hash is part of the format: FNV-1a, and a product that carries
/// the last bytes into the high bits.
fn home(text: &str, slots: usize) -> usize {
    let hash = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let spread = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((u128::from(spread) * slots as u128) >> 64) as usize
}

fn probes(home: usize, slots: usize) -> impl Iterator<Item = usize> {
    (home..slots).chain(0..home)
}

impl PackedTexts {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn bytes(&self, index: usize) -> &[u8] {
        &self.text[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    pub fn text(&self, index: usize) -> &str {
        str::from_utf8(self.bytes(index)).expect("the texts were checked on opening")
    }

    pub fn position(&self, text: &str) -> Option<usize> {
        let slots = &*self.slots;
        let met =
            probes(home(text, slots.len()), slots.len()).map(|slot| slots[slot]).take_while(|&index| index != FREE);
        met.map(|index| index as usize).find(|&index| self.bytes(index) == text.as_bytes())
    }
}

pub(super) fn write<I: Id>(out: &mut Writer, vocabulary: &Vocabulary<I>) -> io::Result<()> {
    let (mut joined, mut starts, mut slots) = (String::new(), vec![0], vec![FREE; 2 * vocabulary.len()]);
    let mut homes = Vec::with_capacity(vocabulary.len());
    for (_, text) in vocabulary.iter() {
        joined.push_str(text);
        starts.push(joined.len() as u64);
        homes.push(home(text, slots.len()));
    }
    // In a loop of its own, the cache misses overlap.
    for (home, index) in homes.into_iter().zip(0..) {
        let free = probes(home, slots.len()).find(|&slot| slots[slot] == FREE).expect("half the slots stay free");
        slots[free] = index;
    }
    out.column(joined.as_bytes())?;
    out.column(&starts)?;
    out.column(&slots)
}

pub(super) fn read<I: Id>(file: &mut Reader) -> Result<Vocabulary<I>> {
    let text = file.column()?;
    let texts = PackedTexts { starts: file.starts(text.len())?, slots: file.column()?, text };
    let splits = |text: &str| texts.starts.iter().all(|&start| text.is_char_boundary(start as usize));
    file.require(str::from_utf8(&texts.text).is_ok_and(splits), "an id is not UTF-8")?;
    // Adding one turns a free slot into the least value.
    let highest = texts.slots.iter().map(|index| index.wrapping_add(1)).max().unwrap_or(0);
    file.require(highest as usize == texts.len(), "the table of ids does not fit them")?;
    Ok(Vocabulary::from_packed(texts))
}
