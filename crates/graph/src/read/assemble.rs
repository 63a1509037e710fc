//! From the files of DATA to a data set.

use std::path::Path;
use std::sync::Arc;

use hashbrown::HashSet;

use super::folder::Files;
use super::load::{Loaded, load};
use super::names::{Named, read_names};
use super::{negatives, ogb, packed};
use crate::pack::is_packed;
use crate::text::{appearance, counted};
use crate::{
    Dataset, EntityId, Graph, Id, Inference, Labels, Location, Parts, ReadOptions, Reading, RelationId, Result, Triple,
    Vocabulary,
};

pub(crate) fn dataset(path: &Path, parts: &Parts, options: &ReadOptions) -> Result<Dataset> {
    let valid = parts.valid.as_deref();
    if is_packed(path) {
        if *parts != (Parts { valid: parts.valid.clone(), ..Parts::default() }) {
            return Err(Location::file(path).error("only its validation triples can be replaced; pack the data again"));
        }
        return packed::dataset(path, valid, options);
    }
    let files = Files::of(path)?.with(parts)?;
    let (mut relations, mut labels) = (Vocabulary::default(), Labels::default());
    let (mut entities, mut new_entities) = (Vocabulary::default(), Vocabulary::default());
    let mut read = |split, path: Option<&Path>, entities: &mut _| -> Result<Option<Loaded>> {
        let Some(path) = path else { return Ok(None) };
        let mut loaded = match files.ogb.as_ref().filter(|_| split == "train") {
            Some(beside) => ogb::load((path, beside.as_deref()), options, entities, &mut relations)?,
            None => load(path, options, entities, &mut relations, &mut labels)?,
        };
        if loaded.triples.is_empty() && matches!(split, "train" | "inference") {
            let reason =
                if loaded.report.literals > 0 { "every object in it is a literal" } else { "it has no rows of data" };
            return Err(Location::file(path).error(format!("found no triples: {reason}")));
        }
        loaded.report.split = split;
        Ok(Some(loaded))
    };
    let train = read("train", Some(&files.train), &mut entities)?.unwrap_or_default();
    let has_own_valid = valid.is_none();
    let valid = read("valid", files.valid.as_deref(), &mut entities)?;
    let inference = read("inference", files.inference.as_deref(), &mut new_entities)?;
    let inference_valid = read("inference-valid", files.inference_valid.as_deref(), &mut new_entities)?;
    let test =
        read("test", files.test.as_deref(), if inference.is_some() { &mut new_entities } else { &mut entities })?;

    let (relations, mut reading) = (Arc::new(relations), Reading::default());
    reading.other_files.extend(files.ogb.clone().flatten());
    if path.is_dir() {
        reading.other_files.extend(crate::numbered::add_entities(path, &mut entities)?);
        if has_own_valid {
            reading.negatives[0] = negatives::read(path, "valid", valid.as_ref(), &mut entities, &mut reading)?;
        }
        let tested = if inference.is_some() { &mut new_entities } else { &mut entities };
        if parts.test.is_none() {
            reading.negatives[1] = negatives::read(path, "test", test.as_ref(), tested, &mut reading)?;
        }
    }
    let train = reading.graph(train, entities, &relations);
    let valid = reading.held_out(valid, &train, &[]);
    let inference = inference.map(|loaded| {
        let graph = reading.graph(loaded, new_entities, &relations);
        Inference { valid: reading.held_out(inference_valid, &graph, &[]), graph }
    });
    let (graph, earlier) =
        inference.as_ref().map_or((&train, &valid), |inference| (&inference.graph, &inference.valid));
    let test = reading.held_out(test, graph, earlier);

    // RDF names relations in the same way as entities.
    for (_, id) in relations.iter() {
        if let Some(name) = labels.entity_name(id).filter(|_| id.contains("://")).map(str::to_owned) {
            labels.set_relation_name(id, &name);
        }
    }
    let mut data = Dataset { train, valid, test, inference, labels, reading };
    let name_files =
        [(&files.entities, Named::Entities), (&options.nodes, Named::Entities), (&files.relations, Named::Relations)];
    for (path, named) in name_files {
        path.as_ref().map_or(Ok(()), |path| add_names(&mut data, path, named, options))?;
    }
    Ok(data)
}

pub(super) fn add_names(data: &mut Dataset, path: &Path, named: Named, options: &ReadOptions) -> Result<()> {
    let (train, answering) = (&data.train, data.answering_graph().clone());
    let is_used = |id: &str| match named {
        Named::Entities => train.entities().get(id).is_some() || answering.entities().get(id).is_some(),
        Named::Relations => train.relations().get(id).is_some(),
    };
    data.reading.notes.extend(read_names(path, named, options, is_used, &mut data.labels)?);
    data.reading.other_files.push(path.to_owned());
    Ok(())
}

/// A warning about ids that a person would take for one.
fn look_alikes<I: Id>(ids: &Vocabulary<I>) -> Option<String> {
    let mut pairs =
        ids.iter().map(|(_, id)| (id, appearance(id))).filter(|(id, plain)| plain != id && ids.get(plain).is_some());
    let (id, plain) = pairs.next()?;
    let (id, plain, pairs) = (id.escape_default(), plain.escape_default(), counted(1 + pairs.count(), "pair"));
    Some(format!("ids that look the same are read as different: {pairs}, such as \"{id}\" and \"{plain}\""))
}

impl Reading {
    fn graph(
        &mut self,
        mut loaded: Loaded,
        entities: Vocabulary<EntityId>,
        relations: &Arc<Vocabulary<RelationId>>,
    ) -> Graph {
        let mut graph = Graph::new(Arc::new(entities), relations.clone(), std::mem::take(&mut loaded.triples));
        let alike = look_alikes(graph.entities()).or_else(|| look_alikes(graph.relations()));
        loaded.notes.extend(alike.map(|remark| Location::file(&loaded.report.path).note(remark)));
        let rows = std::mem::take(&mut loaded.weighted);
        if !rows.is_empty() {
            graph = graph.with_rows(&loaded.report.path, rows);
            if let Some(row) = graph.weighted_rows().iter().find(|row| graph.weight(row.triple) != Some(row.weight)) {
                let remark =
                    "a triple is repeated with another weight; path algorithms take such rows as parallel edges";
                loaded.notes.push(Location::line(&loaded.report.path, row.line).note(remark));
            }
        }
        self.record(loaded, graph.triples().len());
        graph
    }

    /// The distinct triples of a split that is ranked on `graph`, after the split `earlier`.
    pub(super) fn held_out(&mut self, loaded: Option<Loaded>, graph: &Graph, earlier: &[Triple]) -> Vec<Triple> {
        let Some(mut loaded) = loaded else { return Vec::new() };
        let (mut triples, mut seen) = (std::mem::take(&mut loaded.triples), HashSet::new());
        triples.retain(|&triple| seen.insert(triple));
        let overlaps = [
            (triples.iter().filter(|&&triple| graph.contains(triple)).count(), "the graph that they are ranked on"),
            (earlier.iter().filter(|triple| seen.contains(*triple)).count(), "the validation triples"),
        ];
        for (count, other) in overlaps.into_iter().filter(|(count, _)| *count > 0) {
            let remark = format!("{count} of {} overlap with {other}", counted(triples.len(), "triple"));
            loaded.notes.push(Location::file(&loaded.report.path).note(remark));
        }
        self.record(loaded, triples.len());
        triples
    }

    fn record(&mut self, Loaded { mut report, notes, .. }: Loaded, distinct: usize) {
        report.duplicates = report.rows - distinct;
        self.notes.extend(notes);
        if report.duplicates > 0 {
            let remark = format!("{}; each triple counts once", counted(report.duplicates, "duplicate row"));
            self.notes.push(Location::file(&report.path).note(remark));
        }
        self.files.push(report);
    }
}
