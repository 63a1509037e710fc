//! OGB's protocol: each held-out triple comes with the rivals that its head and its tail are ranked against.

use std::path::PathBuf;
use std::sync::Arc;

use crate::column::Column;
use crate::npy::Integers;
use crate::pack::damaged;
use crate::{EntityId, Error, Id, Result, Side, Triple};

/// The fixed negatives of one split. A clone shares them.
#[derive(Clone, Debug)]
pub struct FixedNegatives {
    /// Sorted and distinct.
    pub(crate) triples: Column<Triple>,
    pub(crate) per_side: usize,
    pub(crate) source: Arc<Source>,
}

#[derive(Debug)]
pub(crate) enum Source {
    /// [triple, side, negative]
    Listed(Vec<EntityId>),
    /// Likewise, with a CRC-32 after each side's negatives. They can be most of a file, so only rows in use are checked.
    Packed { values: Column<u32>, path: PathBuf, entities: usize },
    /// A matrix for each side, and the row of each triple.
    Numbered { sides: [Integers; 2], rows: Vec<u32>, numbers: Numbers },
}

/// The entities whose ids are some set of whole numbers, which may be sparse.
#[derive(Debug)]
pub(crate) struct Numbers {
    /// For each 64 numbers, a bit for each that is in the set, and how many lower ones are.
    words: Vec<(u64, u32)>,
    entities: Vec<EntityId>,
}

impl Numbers {
    /// `bits` has a bit for each number of the set. `entity` is called for each, in rising order.
    pub fn new(bits: &[u64], mut entity: impl FnMut(usize) -> EntityId) -> Self {
        let (mut words, mut entities) = (Vec::with_capacity(bits.len()), Vec::new());
        for (index, &word) in bits.iter().enumerate() {
            words.push((word, entities.len() as u32));
            let set = (0..64).take_while(|bit| word >> bit != 0).filter(|bit| word >> bit & 1 == 1);
            entities.extend(set.map(|bit| entity(64 * index + bit)));
        }
        Self { words, entities }
    }

    fn entity(&self, number: u64) -> EntityId {
        let (word, before) = self.words[(number / 64) as usize];
        self.entities[(before + (word & ((1 << (number % 64)) - 1)).count_ones()) as usize]
    }
}

/// The distinct triples, sorted, and the first row that has each.
pub(crate) fn first_rows(triples: &[Triple]) -> (Vec<Triple>, Vec<u32>) {
    let mut rows: Vec<(Triple, u32)> = triples.iter().copied().zip(0..).collect();
    rows.sort_unstable();
    rows.dedup_by_key(|(triple, _)| *triple);
    rows.into_iter().unzip()
}

impl FixedNegatives {
    /// From the rivals of each triple's head and of its tail, a row after a row. A repeated triple keeps its first row.
    pub fn new(triples: &[Triple], heads: &[EntityId], tails: &[EntityId]) -> Result<Self> {
        let per_side = heads.len().checked_div(triples.len()).unwrap_or(0);
        if per_side == 0 || [heads.len(), tails.len()] != [per_side * triples.len(); 2] {
            return Err(Error::Invalid("every triple needs the same number of negatives on each side".into()));
        }
        let (triples, rows) = first_rows(triples);
        let rows = rows.iter().flat_map(|&row| [tails, heads].map(|all| &all[row as usize * per_side..][..per_side]));
        Ok(Self {
            triples: triples.into(),
            per_side,
            source: Arc::new(Source::Listed(rows.flatten().copied().collect())),
        })
    }

    /// How many rivals each end of a triple has.
    pub fn per_side(&self) -> usize {
        self.per_side
    }

    /// The rivals of one end of a triple. Fails if the triple is not of this split, or if its row is damaged.
    pub fn of(&self, triple: Triple, side: Side) -> Result<Vec<EntityId>> {
        let stranger = |_| Error::Invalid("a held-out triple has no fixed negatives, though others do".into());
        let index = self.triples.binary_search(&triple).map_err(stranger)?;
        let (row, width) = (2 * index + side as usize, self.per_side);
        match &*self.source {
            Source::Listed(values) => Ok(values[row * width..][..width].to_vec()),
            Source::Packed { values, path, entities } => {
                let row = &values[row * (width + 1)..][..=width];
                let rivals: &[EntityId] = bytemuck::cast_slice(&row[..width]);
                let is_whole = checksum(rivals) == row[width] && rivals.iter().all(|rival| rival.index() < *entities);
                if is_whole { Ok(rivals.to_vec()) } else { Err(damaged(path, "a row of negatives has changed")) }
            }
            Source::Numbered { sides, rows, numbers } => {
                Ok(sides[side as usize].row(rows[index] as usize).map(|number| numbers.entity(number)).collect())
            }
        }
    }
}

pub(crate) fn checksum(rivals: &[EntityId]) -> u32 {
    crc32fast::hash(bytemuck::cast_slice(rivals))
}
