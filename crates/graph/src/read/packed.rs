//! A packed data set as DATA, with the files that a command may add to it.

use std::path::Path;
use std::sync::Arc;

use super::assemble::add_names;
use super::load::load;
use super::names::Named;
use crate::{Dataset, Inference, ReadOptions, Result, pack};

pub(super) fn dataset(path: &Path, valid: Option<&Path>, options: &ReadOptions) -> Result<Dataset> {
    let mut data = pack::open(path)?;
    if let Some(valid) = valid {
        let (mut entities, mut relations) = (data.train.entities().clone(), data.train.relations().clone());
        let mut loaded = load(valid, options, &mut entities, &mut relations, &mut data.labels)?;
        loaded.report.split = "valid";
        let relations = Arc::new(relations);
        data.train = data.train.widened(Arc::new(entities), relations.clone());
        data.inference = data.inference.map(|Inference { graph, valid }| {
            let entities = graph.entities.clone();
            Inference { graph: graph.widened(entities, relations), valid }
        });
        data.valid = data.reading.held_out(Some(loaded), &data.train, &[]);
        data.reading.negatives[0] = None;
    }
    options.nodes.as_ref().map_or(Ok(()), |nodes| add_names(&mut data, nodes, Named::Entities, options))?;
    Ok(data)
}
