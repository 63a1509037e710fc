//! A data set as the Open Graph Benchmark unpacks it: `raw/` has the edges and their relations in two files, and
//! `mapping/` says what the numbers stand for.

use std::path::{Path, PathBuf};

use super::formats::Wanted;
use super::load::Loaded;
use super::row::Cells;
use super::source::stem_and_extension;
use super::table::Table;
use super::{DEFAULT_RELATION, MAX_RELATIONS, MAX_TRIPLES};
use crate::{EntityId, FileReport, Location, ReadOptions, RelationId, Result, Triple, Vocabulary};

/// The rows whose ids are looked up together.
const BATCH: usize = 8192;

/// The first CSV file, by name, whose stem is accepted.
fn find(folder: &Path, accept: impl Fn(&str) -> bool) -> Option<PathBuf> {
    let files = std::fs::read_dir(folder).ok()?.filter_map(|entry| Some(entry.ok()?.path()));
    files
        .filter(|file| matches!(stem_and_extension(file), (stem, extension) if extension == "csv" && accept(&stem)))
        .min()
}

/// The files that such a folder has.
pub(super) struct Ogb {
    pub edges: Option<PathBuf>,
    pub edge_relations: Option<PathBuf>,
    pub entity_names: Option<PathBuf>,
    pub relation_names: Option<PathBuf>,
    /// Only a graph with several types of node has it.
    pub triplet_types: Option<PathBuf>,
}

impl Ogb {
    pub fn of(folder: &Path) -> Self {
        let (raw, mapping) = (folder.join("raw"), folder.join("mapping"));
        Self {
            edges: find(&raw, |stem| stem == "edge"),
            edge_relations: find(&raw, |stem| stem == "edge_reltype"),
            entity_names: find(&mapping, |stem| stem.starts_with("nodeidx2")),
            relation_names: find(&mapping, |stem| stem.starts_with("reltype2")),
            triplet_types: find(&raw, |stem| stem == "triplet-type-list"),
        }
    }
}

fn open(path: &Path, width: usize, options: &ReadOptions) -> Result<Table> {
    let mut table = Table::open(path, options, Wanted { delimiters: b",", ..Wanted::EDGES })?;
    table.find_header(Some(false), |_| false);
    if table.width != width {
        return Err(table.error_at_top(format!("OGB's files have {width} to a row here, and no header")));
    }
    Ok(table)
}

/// OGB's files hold numbers, so anything else is a header or a mistake.
fn number<'a>(table: &'a Table, column: usize, role: &str) -> Result<&'a str> {
    let cell = table.required(column, role)?;
    if cell.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(cell);
    }
    let row = table.row.cells.shown();
    Err(table.location().error(format!("the {role} in {row} is not a whole number; OGB's files hold only those")))
}

/// Row by row, heads and tails from one file and relations from the other, if there is one.
pub(super) fn load(
    (edges, edge_relations): (&Path, Option<&Path>),
    options: &ReadOptions,
    entities: &mut Vocabulary<EntityId>,
    relations: &mut Vocabulary<RelationId>,
) -> Result<Loaded> {
    let (mut ends, mut kinds) =
        (open(edges, 2, options)?, edge_relations.map(|path| open(path, 1, options)).transpose()?);
    let (mut triples, mut batch, mut batch_relations) = (Vec::new(), Cells::default(), Vec::new());
    loop {
        let more = ends.advance()?;
        if let Some(kinds) = &mut kinds
            && kinds.advance()? != more
        {
            let (problem, edges) = (if more { "fewer" } else { "more" }, Location::file(edges));
            return Err(
                Location::file(&kinds.path).error(format!("it has {problem} rows than {edges}; one may be cut off"))
            );
        }
        if more {
            batch.push(number(&ends, 0, "head")?);
            batch.push(number(&ends, 1, "tail")?);
            let relation = kinds.as_ref().map_or(Ok(DEFAULT_RELATION), |kinds| number(kinds, 0, "relation"))?;
            batch_relations.push(relations.insert(relation));
        }
        if relations.len() > MAX_RELATIONS || triples.len() > MAX_TRIPLES {
            let problem = format!("more than the limit of {MAX_RELATIONS} relations or {MAX_TRIPLES} triples");
            return Err(ends.location().error(problem));
        }
        if batch_relations.len() == BATCH || !more {
            let ids = entities.insert_all(&std::mem::take(&mut batch).iter().collect::<Vec<_>>());
            let rows = ids.chunks_exact(2).zip(batch_relations.drain(..));
            triples.extend(rows.map(|(ends, relation)| Triple { head: ends[0], relation, tail: ends[1] }));
        }
        if !more {
            break;
        }
    }
    let texts = |triple: &Triple| triple.texts(entities, relations).map(str::to_owned);
    let beside = edge_relations.map(|path| format!("; relation: {}", Location::file(path))).unwrap_or_default();
    let report = FileReport {
        path: edges.to_owned(),
        format: ends.format(),
        columns: format!("head and tail, as OGB has them{beside}"),
        rows: triples.len(),
        first_triples: triples.iter().take(5).map(texts).collect(),
        ..FileReport::default()
    };
    let notes = [ends].iter().chain(&kinds).flat_map(Table::all_notes).collect();
    Ok(Loaded { triples, report, notes, ..Loaded::default() })
}
