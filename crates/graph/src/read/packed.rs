//! A packed data set as DATA, with the validation triples that a command may give it.

use std::path::Path;
use std::sync::Arc;

use super::id_sets::{Numbered, draft_key, settle};
use super::listing::Listing;
use super::load::{Known, load};
use crate::message::{Call, Job, message, setting};
use crate::{Dataset, Inference, Location, Parts, ReadOptions, Result, pack};

pub(super) fn dataset(path: &Path, parts: &Parts, options: &ReadOptions) -> Result<Dataset> {
    if *parts != (Parts { valid: parts.valid.clone(), ..Parts::default() }) {
        return Err(Location::file(path).error("only its validation triples can be replaced; pack the data again"));
    }
    if options.id_sets.is_some() {
        let remedy = message!("pass ", setting("id_sets"), " to ", Call::from(Job::Pack).briefly());
        return Err(Location::file(path).error(message!("its ids were settled when it was packed; ", remedy)));
    }
    let mut data = pack::open(path)?;
    if let Some(valid) = &parts.valid {
        replace_valid(&mut data, valid, options)?;
    }
    Ok(data)
}

fn replace_valid(data: &mut Dataset, path: &Path, options: &ReadOptions) -> Result<()> {
    let labels = &mut data.labels;
    let are_separate = labels.has_id_sets();
    let mut relations = data.train.relations().clone();
    let mut entities = data.train.entities().clone();
    if are_separate {
        let draft = |(_, key)| draft_key(labels.entity_set(key).unwrap_or_default(), labels.entity_id(key));
        entities = data.train.entities().iter().map(draft).collect();
    }
    let parts = Listing(&options.files).parts_of(path)?;
    let mut loaded = load(&parts, options, Known { entities: &mut entities, relations: &mut relations, labels })?;
    loaded.report.split = "valid";
    loaded.has_sets |= are_separate;
    let graph = Numbered { entities: &mut entities, tables: vec![&mut loaded] };
    settle(&mut [graph], &relations, labels, Some(are_separate))?;

    let relations = Arc::new(relations);
    data.train = data.train.clone().widened(Arc::new(entities), relations.clone());
    data.inference = data.inference.take().map(|Inference { graph, valid }| {
        let entities = graph.entities.clone();
        Inference { graph: graph.widened(entities, relations), valid }
    });
    data.valid = data.reading.held_out(Some(loaded), &data.train, &[]);
    data.reading.negatives[0] = None;
    Ok(())
}
