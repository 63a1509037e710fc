//! Which file of a folder is which.

use std::path::{Path, PathBuf};

use super::negatives_name;
use super::ogb::Ogb;
use super::source::stem_and_extension;
use crate::text::listed;
use crate::{Error, Location, Parts, Result, Side};

/// Extensions of files that hold data, so that `train.py` or `train.log` is never taken for a split.
const DATA_EXTENSIONS: &[&str] = &[
    "", "tsv", "csv", "txt", "tab", "psv", "sif", "del", "dat", "edges", "edgelist", "triples", "nt", "nq", "ttl",
    "rdf", "owl", "xml", "jsonl", "ndjson", "json", "parquet", "pq",
];

/// The stems that each part of a data set may have, best first. `*` stands for any start.
const TRAIN: &[&str] = &["train", "train2id", "edges", "*_edges", "*-edges"];
const VALID: &[&str] = &["valid", "validation", "dev", "val", "valid2id"];
const TEST: &[&str] = &["test", "test2id"];
const INFERENCE: &[&str] = &["inference"];
const INFERENCE_VALID: &[&str] = &["inference-valid", "inference_valid", "inference_validation"];
const INFERENCE_TEST: &[&str] = &["test", "inference-test", "inference_test"];
const ENTITIES: &[&str] = &["entities", "nodes", "*_nodes", "*-nodes"];
const RELATIONS: &[&str] = &["relations"];

#[derive(Default)]
pub(super) struct Files {
    pub train: PathBuf,
    /// Whether that is OGB's file of edges, and if so the file that has their relations.
    pub ogb: Option<Option<PathBuf>>,
    pub valid: Option<PathBuf>,
    pub test: Option<PathBuf>,
    pub inference: Option<PathBuf>,
    pub inference_valid: Option<PathBuf>,
    pub entities: Option<PathBuf>,
    pub relations: Option<PathBuf>,
}

impl Files {
    /// These files, with the given parts in place of their own.
    pub fn with(self, parts: &Parts) -> Result<Self> {
        let Parts { valid, test, inference, inference_valid, relations } = parts.clone();
        let inference = inference.or(self.inference);
        if let (None, Some(orphan)) = (&inference, &inference_valid) {
            return Err(Location::file(orphan).error("these triples need an inference graph to belong to"));
        }
        Ok(Self {
            valid: valid.or(self.valid),
            test: test.or(self.test),
            inference,
            inference_valid: inference_valid.or(self.inference_valid),
            relations: relations.or(self.relations),
            ..self
        })
    }

    /// The files of DATA, which is a folder or else the training file.
    pub fn of(data: &Path) -> Result<Self> {
        if !data.is_dir() {
            return Ok(Self { train: data.to_owned(), ..Self::default() });
        }
        let files = data_files(data)?;
        let find = |stems| find(data, &files, stems);
        let (own, ogb) = (find(TRAIN)?, Ogb::of(data));
        let is_ogb = own.is_none();
        let train = own.or(ogb.edges).ok_or_else(|| {
            if let Some(types) = &ogb.triplet_types {
                let remedy = "write its triples to train.tsv, with one id for each entity";
                return Location::file(types)
                    .error(format!("OGB numbers each type of node apart in this set; {remedy}"));
            }
            let found = if files.is_empty() { "no data files".into() } else { names(&files) };
            let remedy = "name the training file train.tsv, or pass a file instead of the folder";
            Location::file(data).error(format!("the folder has no train file (found {found}); {remedy}"))
        })?;
        // OpenKE and LibKGE number everything, and their maps apply only to those numbers.
        let (entities, relations): (&[_], &[_]) = match stem_and_extension(&train) {
            (stem, _) if stem == "train2id" => (&["entity2id"], &["relation2id"]),
            (_, extension) if extension == "del" => (&["entity_ids"], &["relation_ids"]),
            _ => (ENTITIES, RELATIONS),
        };
        // Such folders often keep the text files that were numbered, under the same stems.
        let alike: Vec<_> = files.iter().filter(|file| numbering(file) == numbering(&train)).cloned().collect();
        let split = |stems| self::find(data, &alike, stems);
        let (inference, inference_valid) = (split(INFERENCE)?, split(INFERENCE_VALID)?);
        if let (None, Some(orphan)) = (&inference, &inference_valid) {
            return Err(
                Location::file(orphan).error("there is no inference file beside it; add one or remove this file")
            );
        }
        let test = split(if inference.is_some() { INFERENCE_TEST } else { TEST })?;
        Ok(Self {
            train,
            ogb: is_ogb.then_some(ogb.edge_relations),
            valid: split(VALID)?,
            test,
            inference,
            inference_valid,
            entities: find(entities)?.or(ogb.entity_names),
            relations: find(relations)?.or(ogb.relation_names),
        })
    }
}

fn numbering(file: &Path) -> (bool, bool) {
    let (stem, extension) = stem_and_extension(file);
    (stem.ends_with("2id"), extension == "del")
}

fn data_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    let is_hidden = |file: &Path| stem_and_extension(file).0.starts_with('.');
    files.retain(|file| !file.is_dir() && !is_hidden(file) && DATA_EXTENSIONS.contains(&&*stem_and_extension(file).1));
    files.sort();
    Ok(files)
}

fn has_stem(file: &Path, pattern: &str) -> bool {
    let (stem, _) = stem_and_extension(file);
    pattern.strip_prefix('*').map_or(stem == pattern, |end| stem.ends_with(end))
}

fn find(folder: &Path, files: &[PathBuf], stems: &[&str]) -> Result<Option<PathBuf>> {
    for stem in stems {
        let mut found: Vec<_> = files.iter().filter(|file| has_stem(file, stem)).cloned().collect();
        if found.iter().any(|file| numbering(file).1) {
            found.retain(|file| numbering(file).1);
        }
        match found.len() {
            0 => {}
            1 => return Ok(found.pop()),
            _ => {
                return Err(Location::file(folder).error(format!(
                    "{} could each be {}; keep only one",
                    names(&found),
                    stems[0]
                )));
            }
        }
    }
    Ok(None)
}

/// The data file of a folder that has the first of these stems.
pub(super) fn named_file(folder: &Path, stems: &[&str]) -> Result<Option<PathBuf>> {
    find(folder, &data_files(folder)?, stems)
}

fn names(files: &[PathBuf]) -> String {
    listed(files.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy()))
}

/// The files of a folder that would be read as its splits.
pub(crate) fn split_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let stems = [&TRAIN[..1], VALID, INFERENCE, INFERENCE_VALID, INFERENCE_TEST].concat();
    let negatives = ["valid", "test"].into_iter().flat_map(|split| Side::BOTH.map(|side| negatives_name(split, side)));
    let splits = data_files(folder)?.into_iter().filter(|file| stems.iter().any(|stem| has_stem(file, stem)));
    Ok(splits.chain(negatives.map(|name| folder.join(name)).filter(|file| file.exists())).collect())
}
