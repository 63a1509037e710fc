//! From the files of DATA to a data set.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashSet;

use super::features::add_features;
use super::folder::Files;
use super::id_sets::{Numbered, settle};
use super::listing::Listing;
use super::load::{Known, Loaded, load};
use super::look_alikes::look_alikes;
use super::names::{NameFile, Named, read_names};
use super::source::is_archive;
use super::{archive, negatives, ogb, packed, read_columns};
use crate::dataset::TimedRow;
use crate::message::{message, setting};
use crate::pack::is_packed;
use crate::text::counted;
use crate::{
    Dataset, EntityId, Error, Graph, Inference, Labels, Location, Parts, ReadOptions, Reading, RelationId, Result,
    Triple, Vocabulary, WeightedRow,
};

pub(crate) fn dataset(path: &Path, parts: &Parts, options: &ReadOptions) -> Result<Dataset> {
    let mut data = if is_packed(path) {
        packed::dataset(path, parts, options)?
    } else if is_archive(path) {
        let mut options = options.clone();
        options.files.append(&mut archive::unpack(path, &options)?);
        let mut data = of_files(path, Files::of_archive(path, Listing(&options.files))?, parts, &options)?;
        data.reading.other_files.push(path.to_owned());
        data
    } else {
        of_files(path, Files::of(path, Listing(&options.files))?, parts, options)?
    };
    add_given_names(&mut data, options)?;
    if let Some(features) = &options.features {
        add_features(&mut data, features, options)?;
    }
    if options.sheet.is_some() && !data.reading.files.iter().any(|file| file.format.starts_with("Excel")) {
        let file = Location::file(path);
        return Err(Error::Invalid(message!(setting("sheet"), " is for workbooks, and {file} is none")));
    }
    Ok(data)
}

/// The triples of a data set's files, before they are indexed.
#[derive(Default)]
struct Tables {
    train: Loaded,
    valid: Option<Loaded>,
    test: Option<Loaded>,
    inference: Option<Loaded>,
    inference_valid: Option<Loaded>,
    entities: Vocabulary<EntityId>,
    /// Those of the inference graph.
    new_entities: Vocabulary<EntityId>,
    relations: Vocabulary<RelationId>,
    labels: Labels,
}

impl Tables {
    fn read(files: &Files, options: &ReadOptions) -> Result<Self> {
        let mut tables = Self::default();
        let Self { entities, new_entities, relations, labels, .. } = &mut tables;
        let mut read = |split, parts: &[PathBuf], entities: &mut _| -> Result<Option<Loaded>> {
            let Some(first) = parts.first() else { return Ok(None) };
            let mut loaded = match files.ogb.as_ref().filter(|_| split == "train") {
                Some(beside) => ogb::load((first, beside.as_deref()), options, entities, relations)?,
                None => load(parts, options, Known { entities, relations, labels })?,
            };
            if loaded.triples.is_empty() && matches!(split, "train" | "inference") {
                let reason = match &loaded.report {
                    report if report.false_rows > 0 => "every row is marked as false",
                    report if report.literals > 0 => "every object in it is a literal",
                    _ => "it has no rows of data",
                };
                return Err(Location::file(&loaded.report.path).error(format!("found no triples: {reason}")));
            }
            loaded.report.split = split;
            Ok(Some(loaded))
        };
        let train = read("train", &files.train, entities)?.unwrap_or_default();
        let valid = read("valid", &files.valid, entities)?;
        let inference = read("inference", &files.inference, new_entities)?;
        let inference_valid = read("inference-valid", &files.inference_valid, new_entities)?;
        let test = read("test", &files.test, if inference.is_some() { new_entities } else { entities })?;
        let mut tables = Self { train, valid, test, inference, inference_valid, ..tables };
        tables.settle_ids(options)?;
        Ok(tables)
    }

    fn settle_ids(&mut self, options: &ReadOptions) -> Result<()> {
        let mut training = Numbered { entities: &mut self.entities, tables: vec![&mut self.train] };
        let mut inference = Numbered { entities: &mut self.new_entities, tables: Vec::new() };
        training.tables.extend(&mut self.valid);
        inference.tables.extend(self.inference.iter_mut().chain(&mut self.inference_valid));
        let tested = if inference.tables.is_empty() { &mut training } else { &mut inference };
        tested.tables.extend(&mut self.test);
        let are_separate = options.shares_ids().then_some(false);
        settle(&mut [training, inference], &self.relations, &mut self.labels, are_separate)
    }

    /// RDF and KGTK name relations in the same way as entities.
    fn name_relations(&mut self) {
        let others = [&self.valid, &self.test, &self.inference, &self.inference_valid];
        let names_all = others.into_iter().flatten().chain([&self.train]).any(|table| table.names_relations);
        for (_, id) in self.relations.iter().filter(|(_, id)| names_all || id.contains("://")) {
            if let Some(name) = self.labels.entity_name(id).map(str::to_owned) {
                self.labels.set_relation_name(id, &name);
            }
        }
    }
}

fn of_files(path: &Path, files: Files, parts: &Parts, options: &ReadOptions) -> Result<Dataset> {
    let files = files.with(parts, Listing(&options.files))?;
    let mut tables = Tables::read(&files, options)?;
    tables.name_relations();
    let Tables { train, valid, test, inference, inference_valid, mut entities, mut new_entities, relations, labels } =
        tables;
    let relations = Arc::new(relations);
    let mut reading = Reading::default();
    reading.other_files.extend(files.ogb.clone().flatten());
    // The report of a table in parts has only their folder.
    let tables = [&files.train, &files.valid, &files.test, &files.inference, &files.inference_valid];
    reading.other_files.extend(tables.into_iter().filter(|parts| parts.len() > 1).flatten().cloned());
    if path.is_dir() {
        reading.other_files.extend(crate::numbered::add_entities(path, &mut entities)?);
        if parts.valid.is_none() {
            reading.negatives[0] = negatives::read(path, "valid", valid.as_ref(), &mut entities, &mut reading)?;
        }
        let tested = if inference.is_some() { &mut new_entities } else { &mut entities };
        if parts.test.is_none() {
            reading.negatives[1] = negatives::read(path, "test", test.as_ref(), tested, &mut reading)?;
        }
    }
    reading.times = train.triples.iter().zip(&train.times).map(|(&triple, &time)| TimedRow { triple, time }).collect();
    let train = reading.graph(train, entities, &relations);
    let valid = reading.held_out(valid, &train, &[]);
    let inference = inference.map(|loaded| {
        let graph = reading.graph(loaded, new_entities, &relations);
        Inference { valid: reading.held_out(inference_valid, &graph, &[]), graph }
    });
    let (graph, earlier) =
        inference.as_ref().map_or((&train, &valid), |inference| (&inference.graph, &inference.valid));
    let test = reading.held_out(test, graph, earlier);

    let mut data = Dataset { train, valid, test, inference, labels, reading };
    files.prefixes.iter().for_each(|path| add_prefixes(&mut data, path, options));
    for (paths, named) in [(&files.entities, Named::Entities), (&files.relations, Named::Relations)] {
        paths.iter().try_for_each(|path| add_names(&mut data, NameFile::new(path, named), options))?;
    }
    Ok(data)
}

/// Prefixes only make ids shorter to type, so a file of that name with other contents is no reason to stop.
fn add_prefixes(data: &mut Dataset, path: &Path, options: &ReadOptions) {
    let options =
        ReadOptions { encoding: options.encoding.clone(), files: options.files.clone(), ..Default::default() };
    match read_columns(path, &["prefix", "iri"], &options).and_then(|rows| rows.collect::<Result<Vec<_>>>()) {
        Ok(rows) => {
            rows.iter().for_each(|row| data.labels.add_prefix(row.cells[0].trim_end_matches(':'), &row.cells[1]))
        }
        Err(error) => data.reading.notes.push(message!("the prefixes are not used: ", &error)),
    }
    data.reading.other_files.push(path.to_owned());
}

/// The files of names that the options give.
fn add_given_names(data: &mut Dataset, options: &ReadOptions) -> Result<()> {
    let key = options.nodes_key.as_deref();
    if key.is_some() && options.nodes.is_none() && options.more_nodes.is_empty() {
        let problem = message!(setting("nodes_key"), " names a column of ", setting("nodes"), ", which is not given");
        return Err(Error::Invalid(problem));
    }
    let nodes = |path, set| NameFile { key, set, ..NameFile::new(path, Named::Entities) };
    let mut files = Vec::from_iter(options.nodes.as_deref().map(|path| nodes(path, None)));
    files.extend(options.more_nodes.iter().map(|table| nodes(&table.path, table.set.as_deref())));
    files.extend(options.relations.as_deref().map(|path| NameFile::new(path, Named::Relations)));
    for file in files {
        for path in &Listing(&options.files).parts_of(file.path)? {
            add_names(data, NameFile { path, ..file }, options)?;
        }
    }
    Ok(())
}

fn add_names(data: &mut Dataset, file: NameFile, options: &ReadOptions) -> Result<()> {
    let (train, answering) = (&data.train, data.answering_graph().clone());
    let is_used = |id: &str| match file.named {
        Named::Entities => train.entities().get(id).is_some() || answering.entities().get(id).is_some(),
        Named::Relations => train.relations().get(id).is_some(),
    };
    data.reading.notes.extend(read_names(file, options, is_used, &mut data.labels)?);
    data.reading.other_files.push(file.path.to_owned());
    Ok(())
}

impl Reading {
    fn graph(
        &mut self,
        mut loaded: Loaded,
        entities: Vocabulary<EntityId>,
        relations: &Arc<Vocabulary<RelationId>>,
    ) -> Graph {
        let weights = loaded.triples.iter().zip(std::mem::take(&mut loaded.weights));
        let rows: Vec<_> =
            weights.map(|(&triple, weight)| WeightedRow { triple, weight: weight.value, line: weight.line }).collect();
        let mut graph = Graph::new(Arc::new(entities), relations.clone(), std::mem::take(&mut loaded.triples));
        let alike = look_alikes(graph.entities()).into_iter().chain(look_alikes(graph.relations()));
        loaded.notes.extend(alike.map(|remark| Location::file(&loaded.report.path).note(remark)));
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
