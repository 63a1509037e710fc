//! The entities of a data set that numbers them from 0, some of which may be in no triple.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{EntityId, Error, Location, Result, Vocabulary, memory};

pub(crate) const NUMBERED_FILE: &str = "numbered-entities.json";
const FORMAT_VERSION: u32 = 1;
/// An id, its place in the vocabulary and its place in the graph.
const BYTES_PER_ENTITY: f64 = 64.0;

#[derive(Deserialize)]
struct Numbered {
    format_version: u32,
    count: u32,
}

/// Adds the entities that the folder says there are, and returns the file that says so, if it has one.
pub(crate) fn add_entities(folder: &Path, entities: &mut Vocabulary<EntityId>) -> Result<Option<PathBuf>> {
    let path = folder.join(NUMBERED_FILE);
    if !path.is_file() {
        return Ok(None);
    }
    let text = std::fs::read(&path).map_err(Error::reading(&path))?;
    let numbered = serde_json::from_slice::<Numbered>(&text).ok();
    let Some(Numbered { count, .. }) = numbered.filter(|numbered| numbered.format_version == FORMAT_VERSION) else {
        let form = r#"{"format_version": 1, "count": 100}"#;
        return Err(Location::file(&path).error(format!("it must have the form {form}; correct it or remove it")));
    };
    let is_numbered = |id: &str| id.parse::<u32>().is_ok_and(|number| number < count);
    if let Some((_, id)) = entities.iter().find(|(_, id)| !is_numbered(id)) {
        let problem = format!("it numbers {count} entities from 0, but the triples have {}", crate::text::quoted(id));
        return Err(Location::file(&path).error(problem + "; correct it or remove it"));
    }
    let missing = (count as usize).saturating_sub(entities.len());
    memory::check_reading(Location::file(&path), BYTES_PER_ENTITY * missing as f64)?;
    (0..count).for_each(|number| _ = entities.insert(&number.to_string()));
    Ok(Some(path))
}
