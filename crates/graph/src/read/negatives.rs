//! The `.npy` files that give a split its fixed negatives.

use std::path::Path;
use std::sync::Arc;

use super::load::Loaded;
use crate::negatives::{Numbers, Source, first_rows};
use crate::npy::Integers;
use crate::text::counted;
use crate::{EntityId, FixedNegatives, Id, Location, Reading, Result, Side, Vocabulary};

pub(crate) fn negatives_name(split: &str, side: Side) -> String {
    format!("{split}-{}-negatives.npy", side.name())
}

/// Sets the bit of each number in the matrix.
fn mark(matrix: &Integers, path: &Path, bits: &mut Vec<u64>) -> Result<()> {
    for row in 0..matrix.shape[0] {
        for number in matrix.row(row) {
            let word = (number / 64) as usize;
            if word >= bits.len() {
                if number > u32::MAX.into() {
                    let problem = format!("row {} has a value that is not between 0 and {}", row + 1, u32::MAX);
                    return Err(Location::file(path).error(problem + "; each must be the id of an entity"));
                }
                // The numbers are looked up in tables that reach to the highest, so one stray value can be costly.
                if word - bits.len() > 1 << 16 {
                    let job = format_args!("{}: the value {number} in row {}", Location::file(path), row + 1);
                    crate::memory::check_reading(job, 24.0 * word as f64)?;
                }
                bits.resize(word + 1, 0);
            }
            bits[word] |= 1 << (number % 64);
        }
    }
    Ok(())
}

/// The negatives of a split, if the folder has them. Those that are in no triple join the entities.
pub(super) fn read(
    folder: &Path,
    split: &str,
    loaded: Option<&Loaded>,
    entities: &mut Vocabulary<EntityId>,
    reading: &mut Reading,
) -> Result<Option<FixedNegatives>> {
    let paths = Side::BOTH.map(|side| folder.join(negatives_name(split, side)));
    let Some(present) = paths.iter().find(|path| path.exists()) else { return Ok(None) };
    let refuse = |path: &Path, problem: String| Err(Location::file(path).error(problem));
    if let Some(missing) = Side::BOTH.into_iter().find(|&side| !paths[side as usize].exists()) {
        return refuse(
            present,
            format!("there is no {} beside it; add one or remove this file", negatives_name(split, missing)),
        );
    }
    let Some(Loaded { triples, .. }) = loaded else {
        return refuse(present, format!("there is no {split} file beside it; add one or remove this file"));
    };
    let (sides, mut bits) = ([Integers::open(&paths[0])?, Integers::open(&paths[1])?], Vec::new());
    let per_side = sides[0].shape[1];
    for (matrix, path) in sides.iter().zip(&paths) {
        if matrix.shape != [triples.len(), per_side.max(1)] {
            let (shape, rows) = (matrix.shape, counted(triples.len(), "row"));
            let rule = "it needs a row for each, repeats included, with as many negatives as the other side has";
            return refuse(path, format!("its shape is {shape:?}, and the {split} file has {rows}; {rule}"));
        }
        mark(matrix, path, &mut bits)?;
    }
    let (known, mut distinct) = (entities.len(), 0);
    let mut strangers = Vec::new();
    let numbers = Numbers::new(&bits, |number| {
        let entity = entities.insert(&number.to_string());
        strangers.extend((entity.index() >= known).then_some(number));
        distinct += 1;
        entity
    });
    if let Some(first) = strangers.first() {
        let count =
            format!("{} of the {distinct} different negatives, such as {first}, are in no triple", strangers.len());
        // Rivals without an edge are easy to beat, so numbers that are not the files' ids would flatter any model.
        if 2 * strangers.len() > distinct {
            return refuse(present, count + "; the files of triples must have these numbers as their ids");
        }
        reading.notes.push(Location::file(present).note(count + "; they are entities without an edge"));
    }
    reading.other_files.extend(paths);
    let (triples, rows) = first_rows(triples);
    Ok(Some(FixedNegatives {
        triples: triples.into(),
        per_side,
        source: Arc::new(Source::Numbered { sides, rows, numbers }),
    }))
}
