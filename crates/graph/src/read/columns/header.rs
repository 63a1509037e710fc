//! Whether the first row of a table of triples is a header.

use super::readings::unclear;
use super::{is_integer, is_left_out, is_number};
use crate::message::{message, setting};
use crate::read::layouts::Keys;
use crate::read::row::Cells;
use crate::read::table::{Table, position_of};
use crate::read::time::is_date;
use crate::{Location, ReadOptions, Result};

/// Whether a row has all the names among the columns that a user chose, or nothing if they are all numbers.
pub(in crate::read) fn has_chosen_names(cells: &Cells, chosen: &[String]) -> Option<bool> {
    let mut names = chosen.iter().filter(|name| !is_left_out(name) && name.trim().parse::<usize>().is_err()).peekable();
    names.peek()?;
    Some(names.all(|name| position_of(cells, name).is_some()))
}

/// Removes the line on which an OpenKE file gives its number of rows, if the rows below it fit that format.
pub(in crate::read) fn take_count_line(table: &mut Table, fits: impl Fn(&Cells) -> bool) -> Option<usize> {
    let first = &table.ahead.front()?.cells;
    let count = first.get(0).parse().ok().filter(|_| first.len() == 1)?;
    let is_openke = (count == 0 || table.ahead.len() > 1) && table.ahead.iter().skip(1).all(|row| fits(&row.cells));
    is_openke.then(|| table.ahead.pop_front()).map(|_| count)
}

/// Sets aside the header, if there is one, and whatever stands above the data.
pub(super) fn find(table: &mut Table, options: &ReadOptions) -> Result<()> {
    let chosen: Vec<_> = options.columns.iter().flatten().chain(&options.time).chain(&options.truth).cloned().collect();
    table.find_header(options.header, |cells| {
        has_chosen_names(cells, &chosen).unwrap_or_else(|| Keys::of(cells).layout().is_some() || are_variables(cells))
    });
    if table.header.is_none() {
        table.skip_titles();
    }
    let is_said = options.header.is_some() || has_chosen_names(table.header_cells(), &chosen).is_some();
    match &table.header {
        _ if is_said => {}
        Some(header) if header.line > 0 && is_fact(table)? => table.take_header_as_data(),
        None if values_show_header(table) => {
            let row = table.first_row.cells.shown();
            let remark = message!("took {row} for a header; pass ", setting("header").off(), " if it is data");
            table.notes.push(Location::line(&table.path, table.first_row.line).note(remark));
            table.take_first_row_as_header();
        }
        _ => {}
    }
    Ok(())
}

/// Whether these are the variables of a SPARQL query.
fn are_variables(cells: &Cells) -> bool {
    cells.len() > 1 && cells.iter().all(|cell| cell.strip_prefix('?').is_some_and(|name| !name.is_empty()))
}

/// Whether a first row with known words, such as `start precedes end`, is a fact, because they come again as ids.
fn is_fact(table: &Table) -> Result<bool> {
    let header = table.header_cells();
    let keys = Keys::of(header);
    let Some(layout) = keys.layout() else { return Ok(false) };
    if table.width > 3 || keys.relation(layout).is_some() {
        return Ok(false);
    }
    let rows = || table.ahead.iter().map(|row| &row.cells).filter(|cells| *cells != header);
    let ends = [layout.head, layout.tail].map(|name| keys.find(&[name]).unwrap_or_default());
    let is_end = |word| rows().any(|cells| ends.iter().any(|&end| cells.get(end) == word));
    let recurring_ends = ends.iter().filter(|&&end| is_end(header.get(end))).count();
    let has_middle = table.width == 3 && !ends.contains(&1);
    if has_middle && rows().any(|cells| cells.get(1) == header.get(1)) {
        return Ok(true);
    }
    // In a network of flows, one node is often called `source`.
    if recurring_ends == 0 || recurring_ends == 1 && !has_middle || table.width == 3 && !has_middle {
        return Ok(false);
    }
    let offers = [
        message!(setting("header").on(), " to read it as the names of the columns"),
        message!(setting("header").off(), " to read it as a fact"),
    ];
    Err(unclear(table, "whether this row is a header, since its words come again as ids", offers))
}

/// Whether the first row differs from those below it as only a header does.
fn values_show_header(table: &Table) -> bool {
    let first = &table.first_row.cells;
    let below = || table.ahead.iter().map(|row| &row.cells).filter(|cells| *cells != first);
    if below().count() < 2 || table.width < 2 {
        return false;
    }
    // pandas leaves its index without a name, and numbers the columns that have none.
    let has_index = first.get(0).is_empty() && below().all(|cells| is_integer(cells.get(0)));
    if has_index && first.filled() == table.width - 1 {
        return true;
    }
    let is_numbered = first.iter().enumerate().all(|(column, cell)| cell == column.to_string());
    if is_numbered {
        return below().all(|cells| !is_number(cells.get(0)) && !is_number(cells.get(1)));
    }
    let is_value = |cell: &str| is_number(cell) || is_date(cell);
    let is_word = |cell: &str| cell.contains(char::is_alphabetic) && !is_value(cell);
    let recurs = |word| below().any(|cells| cells.iter().any(|cell| cell == word));
    let holds_values = |column| below().all(|cells| is_value(cells.get(column)));
    first.iter().take(table.width).all(|cell| is_word(cell) && !recurs(cell)) && (0..table.width).any(holds_values)
}
