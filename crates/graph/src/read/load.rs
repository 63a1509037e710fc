//! Numbering the triples of a file. One thread parses while another looks up ids.

use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};

use super::row::Cells;
use super::triples::TripleFile;
use super::{MAX_RELATIONS, MAX_TRIPLES};
use crate::memory::Room;
use crate::text::{listed, quoted};
use crate::{
    Edge, EntityId, FileReport, Id, Labels, Location, ReadOptions, RelationId, Result, Triple, Vocabulary, WeightedRow,
};

const ROWS_PER_MEMORY_CHECK: usize = 1 << 18;
/// A triple, and two ids that have not been seen before.
const BYTES_PER_NEW_ROW: usize = 128;

/// The rows of one file, in order and with repeats.
#[derive(Default)]
pub(super) struct Loaded {
    pub triples: Vec<Triple>,
    pub weighted: Vec<WeightedRow>,
    pub report: FileReport,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Batch {
    /// Heads and tails in turn.
    ends: Cells,
    relations: Vec<RelationId>,
    weights: Vec<(f64, u64)>,
}

pub(super) fn load(
    path: &Path,
    options: &ReadOptions,
    entities: &mut Vocabulary<EntityId>,
    relations: &mut Vocabulary<RelationId>,
    labels: &mut Labels,
) -> Result<Loaded> {
    let mut file = TripleFile::open(path, options)?;
    let is_unconfirmed =
        file.table.header.is_none() && options.header.is_none() && file.columns.promised_rows.is_none();
    let first_line = file.table.ahead.front().map(|row| row.line).filter(|_| is_unconfirmed);
    let (mut loaded, known_entities) = (Loaded::default(), entities.len());
    if is_unconfirmed && options.columns.is_none() {
        loaded.notes.extend(doubt_columns(&file));
    }
    let (sender, receiver) = sync_channel::<Batch>(16);
    std::thread::scope(|scope| {
        scope.spawn(|| receiver.into_iter().for_each(|batch| number(&batch, entities, &mut loaded)));
        parse(&mut file, relations, labels, sender)
    })?;
    // A row that earlier files have given a meaning to is no header.
    let is_new =
        loaded.triples.first().is_some_and(|first| first.head.index().min(first.tail.index()) >= known_entities);
    loaded.notes.extend(first_line.filter(|_| is_new).and_then(|line| doubt_first_row(&file, &loaded.triples, line)));
    loaded.notes.extend(file.notes());
    loaded.report = file.report;
    Ok(loaded)
}

fn parse(
    file: &mut TripleFile,
    relations: &mut Vocabulary<RelationId>,
    labels: &mut Labels,
    batches: SyncSender<Batch>,
) -> Result<()> {
    let mut batch = Batch::default();
    loop {
        let more = file.advance(labels)?;
        if more {
            let [head, relation, tail] = file.triple()?;
            batch.ends.push(head);
            batch.ends.push(tail);
            batch.relations.push(relations.insert(relation));
            batch.weights.extend(file.weight()?.map(|weight| (weight, file.table.row.line)));
        }
        if relations.len() > MAX_RELATIONS {
            let problem =
                format!("more than the limit of {MAX_RELATIONS} relations; pass --columns to name the right column");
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
        let remedy = "the file of `linkwise pack`, made on a larger machine".to_owned();
        Err(room.refuse_reading(format_args!("{location}: even the graph of the rows so far"), bytes, [remedy]))
    })
}

fn number(batch: &Batch, entities: &mut Vocabulary<EntityId>, loaded: &mut Loaded) {
    let ids = entities.insert_all(&batch.ends.iter().collect::<Vec<_>>());
    let triples = ids.chunks_exact(2).zip(&batch.relations).map(|(ends, &relation)| Triple {
        head: ends[0],
        relation,
        tail: ends[1],
    });
    loaded.weighted.extend(triples.clone().zip(&batch.weights).map(|(triple, &(weight, line))| WeightedRow {
        triple,
        weight,
        line,
    }));
    loaded.triples.extend(triples);
}

/// A warning if three columns without a header do not look like head, relation and tail.
fn doubt_columns(file: &TripleFile) -> Option<String> {
    let rows = &file.table.ahead;
    let column = |column| rows.iter().map(move |row| row.cells.get(column));
    let distinct = |at| column(at).collect::<hashbrown::HashSet<_>>();
    let are_numbers = |at| column(at).all(|cell| cell.parse::<f64>().is_ok());
    let heads = distinct(0);
    let links_heads = |at| distinct(at).intersection(&heads).count();
    let remark = if file.table.width != 3 {
        return None;
    } else if are_numbers(2) && (column(2).any(|cell| cell.contains('.')) || !are_numbers(0) && links_heads(1) > 0) {
        "the third column was read as the tail; if it is a weight, pass --columns 1,-,2,3"
    } else if links_heads(1) > 2 && links_heads(2) == 0 && 2 * distinct(2).len() < distinct(1).len() {
        "the second column was read as the relation; if the third is, pass --columns 1,3,2"
    } else {
        return None;
    };
    Some(Location::file(&file.table.path).note(remark))
}

/// A warning if the first row reads like a header: words that occur in no other row.
fn doubt_first_row(file: &TripleFile, triples: &[Triple], line: u64) -> Option<String> {
    let (first, others) = triples.split_first().filter(|(_, others)| !others.is_empty())?;
    let [head, relation, tail] = file.report.first_triples.first()?;
    let has_relation = file.columns.relation.is_some();
    let words = if has_relation { vec![head, relation, tail] } else { vec![head, tail] };
    let is_end = |entity| entity == first.head || entity == first.tail;
    let shares = |row: &Triple| is_end(row.head) || is_end(row.tail) || has_relation && row.relation == first.relation;
    (words.iter().all(|word| word.contains(char::is_alphabetic)) && !others.iter().any(shares)).then(|| {
        Location::line(&file.table.path, line).note(format!(
            "{} was read as a triple, but these words occur in no other row; \
             pass --header if they are a header, or --no-header if not",
            listed(words.into_iter().map(|word| quoted(word)))
        ))
    })
}
