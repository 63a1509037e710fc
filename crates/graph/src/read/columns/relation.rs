//! Which column under a known header is the relation, if any is.

use super::readings::{Roles, spelled, unclear};
use super::{Columns, has_fraction, is_integer, is_number};
use crate::message::{message, setting};
use crate::read::layouts::{
    DETAILS, Keys, Layout, QUANTITIES, RELATIONS, TIMES, VAGUE_RELATIONS, is_bookkeeping, stem,
};
use crate::read::row::Shape;
use crate::read::table::Table;
use crate::read::truth::{Truth, truth_of};
use crate::text::{listed, quoted};
use crate::{Location, ReadOptions, Result};

/// The most columns that an error offers as the relation.
const MOST_OFFERS: usize = 4;

/// The column that says `Directed` or `Undirected`, which Gephi calls `Type`.
pub(super) fn direction_column(table: &Table, keys: &Keys) -> Option<usize> {
    let is_direction = |cell: &str| ["directed", "undirected", "mutual"].iter().any(|it| cell.eq_ignore_ascii_case(it));
    keys.all(&["direction", "type", "edgetype"]).find(|&column| table.all(column, is_direction))
}

/// `columns` has the head and the tail.
pub(super) fn find(
    table: &mut Table,
    keys: &Keys,
    layout: &Layout,
    columns: &Columns,
    options: &ReadOptions,
) -> Result<Option<usize>> {
    let mut free: Vec<_> = (0..table.width).filter(|&column| !columns.uses(column)).collect();
    if let Some(named) = keys.all(&layout.relation_words()).find(|column| free.contains(column)) {
        return Ok(Some(named));
    }
    let vague: Vec<_> = keys.all(VAGUE_RELATIONS).filter(|column| free.contains(column)).collect();
    if let Some(column) = among_vague(table, keys, columns, &vague, options)? {
        return Ok(Some(column));
    }
    if let Some(key) = multigraph_key(table, keys) {
        let option = Roles::edge(columns.head, columns.tail).option(table);
        let remark = message!("took the keys of the edges for their relations; if they are none, pass ", option);
        table.notes.push(Location::file(&table.path).note(remark));
        return Ok(Some(key));
    }
    let truths = Truth::find(table, keys, |column| free.contains(&column));
    let is_truth = |column| truths.iter().any(|truth| truth.column == column);
    let holds_ids = |column| table.distinct(column) > 0 && table.ahead.iter().all(|row| !row.nested.contains(&column));
    free.retain(|&column| !is_bookkeeping(&keys.0[column]) && !is_truth(column) && holds_ids(column));
    free.retain(|&column| !describes_an_end(keys, columns, column));
    among_unknown(table, keys, layout, columns, free)
}

/// The reading that the header gives to three columns whose ends have unknown names, if it gives one.
pub(super) fn among_three(table: &Table, keys: &Keys, [first, second, third]: [usize; 3]) -> Result<Option<Roles>> {
    let is_one_of = |words: &[&str], column: usize| keys.0.get(column).is_some_and(|key| words.contains(&&**key));
    if is_one_of(RELATIONS, second) || is_one_of(VAGUE_RELATIONS, second) {
        return Ok(None);
    }
    // Away from known ends, a word such as `property` or `pred` may mean something else.
    let is_relation = |column| is_one_of(&["relation", "relationid", "relationship", "predicate"], column);
    let relation_last = Roles::triple(first, third, second);
    let other = if is_relation(third) {
        return Ok(Some(relation_last));
    } else if is_relation(first) {
        return Ok(Some(Roles::triple(second, first, third)));
    } else if is_one_of(RELATIONS, third) || is_one_of(VAGUE_RELATIONS, third) {
        relation_last
    } else if is_one_of(QUANTITIES, third) && !is_one_of(&["value"], third) && table.all(third, is_number) {
        Roles::weighted_edge(first, second, third)
    } else {
        return Ok(None);
    };
    let readings = [other, Roles::edge(first, second), Roles::triple(first, second, third)];
    Err(unclear(table, "whether the second column or the third is the tail", readings.map(|roles| roles.offer(table))))
}

/// Chooses among columns such as `type` and `label`, which programs use for the relation and for other things.
fn among_vague(
    table: &Table,
    keys: &Keys,
    columns: &Columns,
    vague: &[usize],
    options: &ReadOptions,
) -> Result<Option<usize>> {
    let Columns { head, tail, .. } = *columns;
    let offer = |column| Roles::triple(head, column, tail).offer(table);
    let mut filled: Vec<_> = vague.iter().copied().filter(|&column| table.distinct(column) > 0).collect();
    if filled.is_empty() {
        return Ok(vague.first().copied());
    }
    let truth = Truth::find(table, keys, |column| filled.contains(&column)).pop().filter(|_| options.truth.is_none());
    if let Some(Truth { column, .. }) = truth.filter(|truth| !(head..tail).contains(&truth.column)) {
        // In a signed network, these are the relations.
        let is_sign = |cell: &str| is_number(cell) || ["positive", "negative"].contains(&&*cell.to_lowercase());
        if filled.len() == 1 && table.all(column, is_sign) {
            let truth = setting("truth").word(spelled(table, column));
            let as_truth = message!(truth, " to leave out the rows that it calls false");
            let what = format!("what {} holds", quoted(table.header_cells().get(column)));
            return Err(unclear(table, &what, [offer(column), as_truth]));
        }
        filled.retain(|&other| other != column);
    }
    // Drawing programs label an edge with its weight.
    filled.retain(|&column| !(table.all(column, is_number) && table.cells(column).any(has_fraction)));
    let agree = |a: usize, b: usize| table.ahead.iter().all(|row| row.cells.get(a) == row.cells.get(b));
    match filled[..] {
        [] => Ok(None),
        [first, ..] if filled.iter().all(|&other| agree(first, other)) => Ok(Some(first)),
        _ => Err(unclear(table, "which is the relation", filled.into_iter().take(MOST_OFFERS).map(offer))),
    }
}

/// In a NetworkX multigraph the key of an edge is often its relation.
fn multigraph_key(table: &Table, keys: &Keys) -> Option<usize> {
    let is_name = |cell: &str| !is_integer(cell) && truth_of(cell).is_none();
    let is_word = |cell: &str| !cell.contains(char::is_numeric) && !cell.contains("->");
    let has_repeats = |column| table.distinct(column) < table.cells(column).count();
    let is_relation = |&column: &usize| {
        table.all(column, is_name) && (has_repeats(column) || table.ahead.len() < 20 && table.all(column, is_word))
    };
    keys.find(&["key"]).filter(is_relation).filter(|_| table.shape == Shape::Graph)
}

/// Whether this is a column such as `source_name` beside `source`.
fn describes_an_end(keys: &Keys, columns: &Columns, column: usize) -> bool {
    [columns.head, columns.tail].into_iter().any(|end| {
        let rest = keys.0[column].strip_prefix(stem(&keys.0[end]));
        matches!(rest, Some("name" | "label" | "type" | "degree"))
    })
}

/// Chooses among the columns whose names say nothing.
fn among_unknown(
    table: &mut Table,
    keys: &Keys,
    layout: &Layout,
    columns: &Columns,
    mut unknown: Vec<usize>,
) -> Result<Option<usize>> {
    let Columns { head, tail, .. } = *columns;
    let is_one_of = |words: &[&str], column: usize| words.contains(&&*keys.0[column]);
    let are_properties = table.shape == Shape::Graph || layout.has_properties || columns.direction.is_some();
    if let [between] = unknown[..]
        && (head..tail).contains(&between)
        && !are_properties
        && !is_one_of(TIMES, between)
        && !is_one_of(QUANTITIES, between)
        && !table.cells(between).any(has_fraction)
    {
        return Ok(Some(between));
    }
    unknown.retain(|&column| table.shape != Shape::Graph || !is_one_of(&["key"], column));
    unknown.retain(|&column| !is_one_of(TIMES, column) && !is_one_of(DETAILS, column));
    if are_properties {
        unknown.retain(|&column| !table.all(column, is_number));
    }
    let Some(&first) = unknown.first() else { return Ok(None) };
    if are_properties {
        let names = listed(unknown.iter().map(|&column| quoted(table.header_cells().get(column))));
        let option = Roles::triple(head, first, tail).option(table);
        let remark = message!("the edges have one relation; to take it from a property ({names}), pass ", option);
        table.notes.push(Location::file(&table.path).note(remark));
        return Ok(None);
    }
    let mut readings = vec![Roles::edge(head, tail)];
    for column in unknown.into_iter().take(MOST_OFFERS) {
        if table.all(column, is_number) {
            readings.push(Roles::weighted_edge(head, tail, column));
        }
        if !table.cells(column).any(has_fraction) {
            readings.push(Roles::triple(head, column, tail));
        }
    }
    Err(unclear(table, "which is the relation, if any is", readings.into_iter().map(|roles| roles.offer(table))))
}
