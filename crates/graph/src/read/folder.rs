//! Which file of a folder is which.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::listing::{Listing, Shard};
use super::negatives_name;
use super::ogb::Ogb;
use super::source::stem_and_extension;
use crate::text::listed;
use crate::{Location, Parts, Result, Side};

/// The stems that each part of a data set may have, best first. `*` stands for any start.
const TRAIN: &[&str] =
    &["train", "train2id", "edges", "*_edges", "*-edges", "relationships", "*_relationships", "ratings"];
const VALID: &[&str] = &["valid", "validation", "dev", "val", "valid2id"];
const TEST: &[&str] = &["test", "test2id"];
const INFERENCE: &[&str] = &["inference"];
const INFERENCE_VALID: &[&str] = &["inference-valid", "inference_valid", "inference_validation"];
const INFERENCE_TEST: &[&str] = &["test", "inference-test", "inference_test"];
const ENTITIES: &[&str] = &["entities", "nodes", "create_final_entities", "*_nodes", "*-nodes"];
/// What a table of ratings is about.
const RATED: &[&str] = &["entities", "nodes", "movies", "items"];
const RELATIONS: &[&str] = &["relations"];
const PREFIXES: &[&str] = &["prefixes"];

/// The files of one table: none if there is no such table, and several if it comes in parts.
pub(super) type TableFiles = Vec<PathBuf>;

#[derive(Default)]
pub(super) struct Files {
    pub train: TableFiles,
    /// Whether that is OGB's file of edges, and if so the file that has their relations.
    pub ogb: Option<Option<PathBuf>>,
    pub valid: TableFiles,
    pub test: TableFiles,
    pub inference: TableFiles,
    pub inference_valid: TableFiles,
    pub entities: TableFiles,
    pub relations: TableFiles,
    pub prefixes: TableFiles,
}

impl Files {
    /// These files, with the given parts in place of their own.
    pub fn with(self, parts: &Parts, listing: Listing) -> Result<Self> {
        let given_or = |given: &Option<PathBuf>, own| given.as_ref().map_or(Ok(own), |path| listing.parts_of(path));
        let inference = given_or(&parts.inference, self.inference)?;
        if let Some(orphan) = parts.inference_valid.as_ref().filter(|_| inference.is_empty()) {
            return Err(Location::file(orphan).error("these triples need an inference graph to belong to"));
        }
        Ok(Self {
            valid: given_or(&parts.valid, self.valid)?,
            test: given_or(&parts.test, self.test)?,
            inference,
            inference_valid: given_or(&parts.inference_valid, self.inference_valid)?,
            relations: given_or(&parts.relations, self.relations)?,
            ..self
        })
    }

    /// The files of an archive, which may hold them in a folder, and may hold only one.
    pub fn of_archive(archive: &Path, listing: Listing) -> Result<Self> {
        let mut root = archive.to_owned();
        while listing.is_folder(&root)
            && let [only] = &listing.entries(&root)?[..]
        {
            root = only.clone();
        }
        if root == archive && !listing.is_folder(archive) {
            return Err(Location::file(archive).error("the archive has no data files; unpack it, and pass a file"));
        }
        Self::of(&root, listing)
    }

    /// The files of DATA, which is a folder or else the training file.
    pub fn of(data: &Path, listing: Listing) -> Result<Self> {
        if !listing.is_folder(data) {
            return Ok(Self { train: vec![data.to_owned()], ..Self::default() });
        }
        let folder = Folder::open(data, listing)?;
        let ogb = Ogb::of(data);
        let mut train = folder.find(TRAIN)?;
        let is_ogb = train.is_empty() && ogb.edges.is_some();
        let is_in_parts = train.is_empty() && !is_ogb;
        if train.is_empty() {
            train = ogb.edges.clone().map_or_else(|| listing.parts_in(data), |edges| Ok(vec![edges]))?;
        }
        let Some(first) = train.first() else { return Err(folder.lacks_train(&ogb)) };
        // OpenKE and LibKGE number everything, and their maps apply only to those numbers.
        let (entities, relations): (&[_], &[_]) = match stem_and_extension(first) {
            (stem, _) if stem == "train2id" => (&["entity2id"], &["relation2id"]),
            (_, extension) if extension == "del" => (&["entity_ids"], &["relation_ids"]),
            (stem, _) if stem == "ratings" => (RATED, RELATIONS),
            _ => (ENTITIES, RELATIONS),
        };
        // Such folders often keep the text files that were numbered, under the same stems.
        let mut splits = folder.clone();
        splits.tables.retain(|file| numbering(file) == numbering(first) && train.binary_search(file).is_err());
        let inference = splits.find(INFERENCE)?;
        let inference_valid = splits.find(INFERENCE_VALID)?;
        if let Some(orphan) = inference_valid.first().filter(|_| inference.is_empty()) {
            return Err(
                Location::file(orphan).error("there is no inference file beside it; add one or remove this file")
            );
        }
        let own_or = |own: TableFiles, ogbs: Option<PathBuf>| if own.is_empty() { Vec::from_iter(ogbs) } else { own };
        let files = Self {
            valid: splits.find(VALID)?,
            test: splits.find(if inference.is_empty() { TEST } else { INFERENCE_TEST })?,
            train,
            ogb: is_ogb.then_some(ogb.edge_relations),
            inference,
            inference_valid,
            entities: own_or(folder.find(entities)?, ogb.entity_names),
            relations: own_or(folder.find(relations)?, ogb.relation_names),
            prefixes: folder.find(PREFIXES)?,
        };
        if is_in_parts {
            files.check_no_part_is_missed(&folder)?;
        }
        Ok(files)
    }

    /// Fails for a file of the same kind as the parts of `train` that has no role, since it may be one more part.
    fn check_no_part_is_missed(&self, folder: &Folder) -> Result<()> {
        let splits = [&self.train, &self.valid, &self.test, &self.inference, &self.inference_valid];
        let used: HashSet<_> =
            splits.into_iter().chain([&self.entities, &self.relations, &self.prefixes]).flatten().collect();
        let (_, extension) = stem_and_extension(&self.train[0]);
        let is_alike = |file: &Path| !folder.listing.is_folder(file) && stem_and_extension(file).1 == extension;
        match folder.tables.iter().find(|file| !used.contains(file) && !extension.is_empty() && is_alike(file)) {
            Some(file) => Err(Location::file(file).error(
                "it is unclear whether this is one more part of the table; name it as the others are, or move it away",
            )),
            None => Ok(()),
        }
    }
}

#[derive(PartialEq)]
enum Numbering {
    None,
    OpenKe,
    LibKge,
}

fn numbering(file: &Path) -> Numbering {
    match stem_and_extension(file) {
        (_, extension) if extension == "del" => Numbering::LibKge,
        (stem, _) if stem.ends_with("2id") => Numbering::OpenKe,
        _ => Numbering::None,
    }
}

fn has_stem(file: &Path, pattern: &str) -> bool {
    let stem = Shard::of(file).map_or_else(|| stem_and_extension(file).0, |shard| shard.table);
    pattern.strip_prefix('*').map_or(stem == pattern, |end| stem.ends_with(end))
}

fn split_stems() -> Vec<&'static str> {
    [&TRAIN[..1], VALID, INFERENCE, INFERENCE_VALID, INFERENCE_TEST].concat()
}

pub(super) fn is_named_as_split(file: &Path) -> bool {
    split_stems().iter().any(|stem| has_stem(file, stem))
}

#[derive(Clone)]
struct Folder<'a> {
    path: &'a Path,
    listing: Listing<'a>,
    tables: Vec<PathBuf>,
}

impl<'a> Folder<'a> {
    fn open(path: &'a Path, listing: Listing<'a>) -> Result<Self> {
        Ok(Self { path, listing, tables: listing.tables(path)? })
    }

    /// The table that has the first of these stems.
    fn find(&self, stems: &[&str]) -> Result<TableFiles> {
        for stem in stems {
            let mut found: Vec<_> = self.tables.iter().filter(|file| has_stem(file, stem)).cloned().collect();
            if found.iter().any(|file| numbering(file) == Numbering::LibKge) {
                found.retain(|file| numbering(file) == Numbering::LibKge);
            }
            // A dictionary only numbers the ids, and gives way to a table of names.
            let is_dictionary = |file: &PathBuf| stem_and_extension(file).1 == "dict";
            if !found.iter().all(is_dictionary) {
                found.retain(|file| !is_dictionary(file));
            }
            match &found[..] {
                [] => {}
                _ if Shard::are_one_table(&found)? => return Ok(found),
                [only] => return self.listing.parts_of(only),
                _ => {
                    let problem = format!("{} could each be {}; keep only one", names(&found), stems[0]);
                    return Err(Location::file(self.path).error(problem));
                }
            }
        }
        Ok(Vec::new())
    }

    fn lacks_train(&self, ogb: &Ogb) -> crate::Error {
        if let Some(types) = &ogb.triplet_types {
            let remedy = "write its triples to train.tsv, with one id for each entity";
            return Location::file(types).error(format!("OGB numbers each type of node apart in this set; {remedy}"));
        }
        let found = if self.tables.is_empty() { "no data files".into() } else { names(&self.tables) };
        let remedy = "name the training file train.tsv, or pass a file instead of the folder";
        Location::file(self.path).error(format!("the folder has no train file (found {found}); {remedy}"))
    }
}

/// The data file of a folder that has the first of these stems.
pub(super) fn named_file(folder: &Path, stems: &[&str]) -> Result<Option<PathBuf>> {
    let mut files = Folder::open(folder, Listing::DISK)?.find(stems)?;
    if files.len() > 1 {
        return Err(Location::file(folder).error(format!("{} are parts of one table; join them", names(&files))));
    }
    Ok(files.pop())
}

fn names(files: &[PathBuf]) -> String {
    listed(files.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy()))
}

/// The files of a folder that would be read as its splits.
pub(crate) fn split_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let negatives = ["valid", "test"].into_iter().flat_map(|split| Side::BOTH.map(|side| negatives_name(split, side)));
    let splits = Listing::DISK.tables(folder)?.into_iter().filter(|file| is_named_as_split(file));
    Ok(splits.chain(negatives.map(|name| folder.join(name)).filter(|file| file.exists())).collect())
}

/// The files of every table in a folder that has one of these stems.
fn files_with_stems(folder: &Path, stems: &[&str]) -> Result<Vec<PathBuf>> {
    let mut tables = Listing::DISK.tables(folder)?;
    tables.retain(|table| stems.iter().any(|stem| has_stem(table, stem)));
    Ok(tables.iter().map(|table| Listing::DISK.parts_of(table)).collect::<Result<Vec<_>>>()?.concat())
}

/// The files of a folder that hold the table of this file name, in any format.
pub(crate) fn files_named_as(folder: &Path, name: &str) -> Result<Vec<PathBuf>> {
    files_with_stems(folder, &[&stem_and_extension(Path::new(name)).0])
}

/// The files of a folder that would give their names to a split in it.
pub(crate) fn name_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let Ogb { entity_names, relation_names, .. } = Ogb::of(folder);
    let own = files_with_stems(folder, &[ENTITIES, RELATIONS, PREFIXES].concat())?;
    Ok(own.into_iter().chain(entity_names).chain(relation_names).collect())
}
