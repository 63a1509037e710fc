//! Files of vectors, as [`VectorFile`](crate::VectorFile) writes them and as NumPy and pandas do.

use std::path::Path;

use super::formats::Wanted;
use super::layouts::{Keys, NODE_IDS, stem};
use super::row::Cells;
use super::table::Table;
use super::{Growth, read_entities};
use crate::features::FeatureRows;
use crate::message::message;
use crate::text::{counted, quoted};
use crate::{Dataset, Location, ReadOptions, Result, memory, npy};

/// Gives the data the features in a file.
pub(super) fn add_features(data: &mut Dataset, path: &Path, options: &ReadOptions) -> Result<()> {
    // The other options are about the layout of DATA.
    let options =
        ReadOptions { encoding: options.encoding.clone(), frames: options.frames.clone(), ..ReadOptions::default() };
    let is_matrix = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    let ids_path = is_matrix.then(|| path.with_extension("ids.tsv"));
    let mut rows = FeatureRows::new(data);
    let mut columns = Vec::new();
    match &ids_path {
        Some(ids_path) => read_matrix(path, ids_path, &options, &mut rows)?,
        None => columns = read_table(path, &options, &mut rows)?,
    }
    data.labels.features = Some(rows.finish().map_err(|problem| Location::file(path).error(problem))?);
    data.name_features(columns);
    data.reading.other_files.extend([path.to_owned()].into_iter().chain(ids_path));
    Ok(())
}

fn read_matrix(path: &Path, ids_path: &Path, options: &ReadOptions, rows: &mut FeatureRows) -> Result<()> {
    let file = Location::file(path);
    let matrix = npy::Numbers::open(path)?;
    if !ids_path.exists() {
        return Err(file.error(format!("its rows have no ids; list them in {}, one to a line", ids_path.display())));
    }
    let ids = read_entities(ids_path, options)?.collect::<Result<Vec<_>>>()?;
    let [height, width] = matrix.shape();
    if ids.len() != height {
        let [own, listed] = [counted(height, "row"), counted(ids.len(), "id")];
        return Err(file.error(format!("it has {own}, and {} has {listed}; give one for each", ids_path.display())));
    }
    memory::check_reading(&file, (size_of::<f32>() * height * width) as f64)?;
    for (row, id) in ids.iter().enumerate() {
        let at_row = |problem| file.clone().error(message!(format!("row {}: ", row + 1), problem));
        rows.add(&id.entity, &matrix.row(row)).map_err(at_row)?;
    }
    Ok(())
}

/// pandas leaves the name of its index empty, and numbers the columns that have none.
fn is_header(cells: &Cells, rows: &FeatureRows) -> bool {
    let is_word = |cell: &str| !cell.is_empty() && !cell.starts_with('[') && cell.parse::<f32>().is_err();
    let names_ids = Keys::of(cells).find(NODE_IDS) == Some(0);
    let counts = cells.iter().skip(1).zip(0..).all(|(cell, number)| cell.parse() == Ok(number));
    let has_names = cells.iter().skip(1).all(is_word) || counts && !rows.is_id(cells.get(0));
    cells.get(0).is_empty() || names_ids || cells.len() > 1 && has_names
}

/// Adds the number in a cell, or each of a list of them. A gap is NaN.
fn push_numbers(cell: &str, vector: &mut Vec<f32>) -> Option<()> {
    let number = |text: &str| match text.trim().trim_matches('"') {
        "" | "null" | "NA" => Some(f32::NAN),
        "true" | "True" => Some(1.0),
        "false" | "False" => Some(0.0),
        digits => digits.parse().ok(),
    };
    let list = cell.strip_prefix('[').and_then(|inside| inside.strip_suffix(']'));
    match list {
        Some(list) => list.split(',').try_for_each(|text| number(text).map(|value| vector.push(value))),
        None => number(cell).map(|value| vector.push(value)),
    }
}

/// Returns the names of the columns of numbers, if it has a header.
fn read_table(path: &Path, options: &ReadOptions, rows: &mut FeatureRows) -> Result<Vec<String>> {
    let mut table = Table::open(path, options, Wanted::VECTORS)?;
    let has_header = table.ahead.front().is_some_and(|row| is_header(&row.cells, rows));
    table.find_header(Some(has_header), |cells| is_header(cells, rows));
    let keys = table.keys().unwrap_or_default();
    // Beside a column of ids, the index only numbers the rows.
    let index_column = keys.find(&["indexlevel0", "unnamed0", ""]);
    let named_column = keys.find(NODE_IDS).or(keys.0.iter().take(2).position(|key| rows.find_set(stem(key)).is_some()));
    let id_column = named_column.or(index_column).unwrap_or(0);
    rows.set = keys.0.get(id_column).and_then(|key| rows.find_set(stem(key)));
    let has_numbers = |&(column, _): &(usize, &str)| column != id_column && Some(column) != index_column;
    let mut vector = Vec::new();
    let mut growth = Growth::default();
    let mut bytes = 0;
    while table.advance()? {
        let id = table.required(id_column, "id")?;
        vector.clear();
        for (_, cell) in table.row.cells.iter().enumerate().filter(has_numbers) {
            push_numbers(cell, &mut vector).ok_or_else(|| {
                table.location().error(format!("{} is not a number; keep only an id and numbers", quoted(cell)))
            })?;
        }
        rows.add(id, &vector).map_err(|problem| table.location().error(problem))?;
        bytes += size_of_val(&vector[..]);
        growth.grow_to(path, bytes)?;
    }
    Ok(table.header_cells().iter().enumerate().filter(has_numbers).map(|(_, name)| name.to_owned()).collect())
}
