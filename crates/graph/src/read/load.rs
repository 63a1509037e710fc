//! Numbering the triples of a file. One thread parses while another looks up ids.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};

use super::columns::{Doubt, doubt_first_row, doubt_order};
use super::folder::is_named_as_split;
use super::id_sets::draft_key;
use super::row::Cells;
use super::time::Clock;
use super::triples::TripleFile;
use super::{MAX_RELATIONS, MAX_TRIPLES};
use crate::memory::Room;
use crate::message::{Job, Message, message, setting};
use crate::{Edge, EntityId, FileReport, Id, Labels, Location, ReadOptions, RelationId, Result, Triple, Vocabulary};

const ROWS_PER_MEMORY_CHECK: usize = 1 << 18;
/// A triple, and two ids that have not been seen before.
const BYTES_PER_NEW_ROW: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub value: f64,
    pub line: u64,
}

/// The rows of one table, in order and with repeats.
#[derive(Default)]
pub(super) struct Loaded {
    pub triples: Vec<Triple>,
    /// One for each triple, or none.
    pub weights: Vec<Weight>,
    /// One for each triple, or none.
    pub times: Vec<f64>,
    /// Whether its entities have [draft keys](draft_key).
    pub has_sets: bool,
    /// Whether those sets are known to be sets of ids, and not only types.
    pub has_stated_sets: bool,
    /// Whether it names relations in the way that it names entities, as RDF does.
    pub names_relations: bool,
    pub report: FileReport,
    pub notes: Vec<Message>,
}

#[derive(Default)]
struct Batch {
    /// Heads and tails in turn.
    ends: Cells,
    relations: Vec<RelationId>,
}

/// What the files of a data set add to.
pub(super) struct Known<'a> {
    pub entities: &'a mut Vocabulary<EntityId>,
    pub relations: &'a mut Vocabulary<RelationId>,
    pub labels: &'a mut Labels,
}

/// Reads a table, which is one file or several parts.
pub(super) fn load(parts: &[PathBuf], options: &ReadOptions, mut known: Known) -> Result<Loaded> {
    let mut whole = Loaded::default();
    for path in parts {
        let part = load_file(path, options, &mut known)?;
        whole.append(part)?;
    }
    if let [first, _, ..] = parts {
        whole.report.path = first.parent().unwrap_or(first).to_owned();
        whole.report.format += &format!(", in {} parts", parts.len());
    }
    Ok(whole)
}

impl Loaded {
    fn append(&mut self, mut part: Self) -> Result<()> {
        part.report.literals += self.report.literals;
        part.report.false_rows += self.report.false_rows;
        part.names_relations |= self.names_relations;
        self.notes.append(&mut part.notes);
        if self.triples.is_empty() {
            *self = Self { notes: std::mem::take(&mut self.notes), ..part };
            return Ok(());
        }
        let location = Location::file(&part.report.path);
        if !part.triples.is_empty() && part.report.columns != self.report.columns {
            let (own, earlier) = (&part.report.columns, &self.report.columns);
            let remedy = "give every part the same header, or join them";
            return Err(location.error(format!("this part has {own}, but an earlier one has {earlier}; {remedy}")));
        }
        if self.triples.len() + part.triples.len() > MAX_TRIPLES {
            return Err(location.error(format!("the parts have more than the limit of {MAX_TRIPLES} triples")));
        }
        self.triples.append(&mut part.triples);
        self.weights.append(&mut part.weights);
        self.times.append(&mut part.times);
        self.names_relations = part.names_relations;
        self.report.rows += part.report.rows;
        self.report.literals = part.report.literals;
        self.report.false_rows = part.report.false_rows;
        Ok(())
    }
}

fn load_file(path: &Path, options: &ReadOptions, known: &mut Known) -> Result<Loaded> {
    let Known { entities, relations, labels } = known;
    let mut file = TripleFile::open(path, options)?;
    let earlier_entities = entities.len();
    let mut loaded = Loaded::default();
    let mut triples = Vec::new();
    let (sender, receiver) = sync_channel::<Batch>(16);
    std::thread::scope(|scope| {
        scope.spawn(|| receiver.into_iter().for_each(|batch| number(&batch, entities, &mut triples)));
        parse(&mut file, relations, labels, &mut loaded, sender)
    })?;
    file.finish(|id| entities.get(id).is_some(), labels)?;

    let TripleFile { table, columns, .. } = &file;
    // Earlier files have shown what the columns of this one mean.
    match (earlier_entities == 0).then(|| doubt_order(table, columns, &triples, entities, relations)).flatten() {
        // Files with such names hold triples in their usual order nearly always.
        Some(Doubt::Serious(error)) if is_named_as_split(path) => loaded.notes.push(message!(&error, ", as was done")),
        Some(Doubt::Serious(error)) => return Err(error),
        Some(Doubt::Slight(note)) => loaded.notes.push(note),
        None => {}
    }
    let is_new = triples.first().is_some_and(|first| first.head.index().min(first.tail.index()) >= earlier_entities);
    if is_new && table.header.is_none() && options.header.is_none() && columns.promised_rows.is_none() {
        loaded.notes.extend(doubt_first_row(table, columns, &triples));
    }
    loaded.notes.extend(file.notes());
    loaded.has_sets = columns.sets.is_some();
    loaded.has_stated_sets = columns.sets.as_ref().is_some_and(|sets| sets.are_stated);
    loaded.names_relations = file.literal_names.has_any;
    Ok(Loaded { triples, report: file.report, ..loaded })
}

fn parse(
    file: &mut TripleFile,
    relations: &mut Vocabulary<RelationId>,
    labels: &mut Labels,
    loaded: &mut Loaded,
    batches: SyncSender<Batch>,
) -> Result<()> {
    let mut batch = Batch::default();
    let mut clock = Clock::default();
    loop {
        let more = file.advance(labels)?;
        if more {
            let [head, relation, tail] = file.triple()?;
            if file.columns.sets.is_none() {
                batch.ends.push(head);
                batch.ends.push(tail);
            } else {
                batch.ends.push(&draft_key(file.set(0), head));
                batch.ends.push(&draft_key(file.set(1), tail));
            }
            batch.relations.push(relations.insert(relation));
            if let Some(value) = file.weight()? {
                loaded.weights.push(Weight { value, line: file.table.row.line });
            }
            if let Some(column) = file.columns.time {
                loaded.times.push(clock.read(&file.table, column)?);
            }
        }
        if relations.len() > MAX_RELATIONS {
            let problem = message!(
                "more than the limit of {MAX_RELATIONS} relations; pass ",
                setting("columns"),
                " to name the right column"
            );
            return Err(file.table.location().error(problem));
        }
        if file.report.rows > MAX_TRIPLES {
            return Err(file.table.location().error(format!("more than the limit of {MAX_TRIPLES} triples")));
        }
        if more && file.report.rows.is_multiple_of(ROWS_PER_MEMORY_CHECK) {
            check_memory(file)?;
        }
        let is_full = batch.relations.len() == 8192 || batch.ends.bytes() > 1 << 20;
        // Sending fails only if the other thread has panicked, which the scope then reports.
        let has_failed = (is_full || !more) && batches.send(std::mem::take(&mut batch)).is_err();
        if has_failed || !more {
            return Ok(());
        }
    }
}

/// A file's length says little about its rows, so the check is made as they come: those so far must be indexed too.
fn check_memory(file: &TripleFile) -> Result<()> {
    let (rows, location) = (file.report.rows, file.table.location());
    let bytes = (2 * size_of::<Edge>() * rows + BYTES_PER_NEW_ROW * ROWS_PER_MEMORY_CHECK) as f64;
    Room::if_short_of(bytes).map_or(Ok(()), |room| {
        let remedy = message!("the file of ", Job::Pack, ", made on a larger machine");
        Err(room.refuse_reading(format_args!("{location}: even the graph of the rows so far"), bytes, [remedy]))
    })
}

fn number(batch: &Batch, entities: &mut Vocabulary<EntityId>, triples: &mut Vec<Triple>) {
    let ids = entities.insert_all(&batch.ends.iter().collect::<Vec<_>>());
    let rows = ids.chunks_exact(2).zip(&batch.relations);
    triples.extend(rows.map(|(ends, &relation)| Triple { head: ends[0], relation, tail: ends[1] }));
}
