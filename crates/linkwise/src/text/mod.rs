//! What entities say, as vectors: the text of each, the encoder that reads it, and the cache that spares doing so twice.

mod cache;
#[cfg_attr(not(feature = "text"), path = "no_encoder.rs")]
mod encoder;
mod entity_text;
mod record;

pub(crate) use encoder::TextEncoder;
pub(crate) use entity_text::{entity_text, has_words};
pub use record::EncoderRecord;

use hashbrown::HashMap;

use crate::progress::{Watch, report};
use crate::{Result, memory};
use cache::{Cache, Key};

/// The texts that are encoded between two reports of progress. Those of one length are run together.
const TEXTS_PER_REPORT: usize = 512;
/// An interrupted run keeps what it has encoded, to within this many texts.
const TEXTS_PER_FILE: usize = 8 * TEXTS_PER_REPORT;

/// The texts' vectors, one after another. The encoder is opened only if the cache lacks some. `place` says where it is,
/// if the user has.
pub(crate) fn vectors(record: &EncoderRecord, place: Option<&str>, texts: &[String], watch: Watch) -> Result<Vec<f32>> {
    memory::check("holding the texts' vectors", (2 * size_of::<f32>() * texts.len() * record.width) as f64)?;
    let keys: Vec<Key> = texts.iter().map(|text| cache::key(text)).collect();
    let mut rows_of_key = HashMap::<Key, Vec<usize>>::new();
    keys.iter().enumerate().for_each(|(row, &key)| rows_of_key.entry(key).or_default().push(row));
    let mut values = vec![0.0; texts.len() * record.width];
    let mut fill = |rows: Vec<usize>, vector: &[f32]| {
        rows.into_iter().for_each(|row| values[row * record.width..][..record.width].copy_from_slice(vector));
    };

    let cache = Cache::of(record);
    cache.take_from(&mut rows_of_key, &mut fill);
    let mut missing: Vec<usize> = rows_of_key.values().map(|rows| rows[0]).collect();
    if missing.is_empty() {
        return Ok(values);
    }
    missing.sort_unstable_by_key(|&row| (texts[row].len(), keys[row]));
    let encoder = TextEncoder::of_record(record, place)?;
    // Progress goes by length, since the long texts come last.
    let weight = |rows: &[usize]| rows.iter().map(|&row| texts[row].len().min(300)).sum::<usize>();
    let total_weight = weight(&missing).max(1);
    let mut done_weight = 0;
    for rows in missing.chunks(TEXTS_PER_FILE) {
        let mut vectors = Vec::new();
        for rows in rows.chunks(TEXTS_PER_REPORT) {
            report(watch, missing.len() * done_weight / total_weight, missing.len())?;
            vectors.extend(encoder.encode(&rows.iter().map(|&row| &*texts[row]).collect::<Vec<_>>())?);
            done_weight += weight(rows);
        }
        let new_keys: Vec<Key> = rows.iter().map(|&row| keys[row]).collect();
        cache.add(&new_keys, &vectors);
        for (key, vector) in new_keys.iter().zip(vectors.chunks_exact(record.width)) {
            fill(rows_of_key.remove(key).unwrap_or_default(), vector);
        }
    }
    Ok(values)
}
