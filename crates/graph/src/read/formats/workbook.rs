//! Excel workbooks. One sheet has the edges, and another may have the nodes.

use std::io::{self, Cursor, Read};
use std::path::Path;

use bytes::Bytes;
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::Wanted;
use super::document::{Document, Sheet};
use super::guard::guarded;
use crate::message::{message, setting};
use crate::read::layouts::Keys;
use crate::read::row::{Row, Tally};
use crate::read::source::Source;
use crate::read::{Growth, MAX_ARCHIVE_FILES, MAX_WORKBOOK_BYTES};
use crate::text::{listed, listed_settings, quoted};
use crate::{Error, Location, Result};

type Workbook = Xlsx<Cursor<Bytes>>;

/// How far down a sheet its header is looked for.
const HEADER_ROWS: usize = 20;
/// A workbook keeps 15 digits of a number, so from here on two ids can become one.
const FIRST_ROUNDED: f64 = 1e15;

struct NamedSheet {
    name: String,
    sheet: Sheet,
    trimmed: Tally,
    rounded: Tally,
}

impl NamedSheet {
    fn has_header(&self, is_header: impl Fn(&Keys) -> bool) -> bool {
        (0..HEADER_ROWS).any(|index| {
            let mut row = Row::default();
            self.sheet.copy_row(index, &mut row) && is_header(&Keys::of(&row.cells))
        })
    }

    fn has_edges(&self) -> bool {
        self.has_header(|keys| keys.layout().is_some())
    }

    fn has_nodes(&self) -> bool {
        self.has_header(Keys::is_node_header) && !self.has_edges()
    }
}

fn invalid(path: &Path) -> impl Fn(String) -> Error {
    move |cause| {
        let remedy = "save the sheet as CSV or, if this is an archive, pass it as DATA with a name that ends in .zip";
        Location::file(path).error(format!("cannot read this as an Excel workbook ({cause}); {remedy}"))
    }
}

pub(super) fn read(source: Source, chosen: Option<&str>, wanted: Wanted) -> Result<Document> {
    let path = &source.path.clone();
    let bytes = source.whole()?;
    check_size(path, bytes.clone())?;
    let mut workbook = guarded(|| Workbook::new(Cursor::new(bytes))).map_err(invalid(path))?;
    let mut listed_sheets = workbook.sheets_metadata().to_vec();
    listed_sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let chosen = chosen.filter(|_| !wanted.nodes);
    if let Some(name) = chosen.filter(|name| !listed_sheets.iter().any(|sheet| sheet.name == *name)) {
        let names = listed(listed_sheets.iter().map(|sheet| quoted(&sheet.name)));
        return Err(Location::file(path).error(format!("there is no sheet {}; choose one of {names}", quoted(name))));
    }
    listed_sheets.retain(|sheet| sheet.visible == SheetVisible::Visible || Some(&*sheet.name) == chosen);
    let mut sheets = Vec::new();
    let mut growth = Growth::default();
    for sheet in listed_sheets {
        sheets.push(read_sheet(path, &mut workbook, sheet.name, &mut growth)?);
    }
    sheets.retain(|named| !named.sheet.is_empty() || Some(&*named.name) == chosen);

    let main = sheets.remove(choose(path, &sheets, chosen, wanted)?);
    let mut document = Document::new(path, format!("Excel workbook, sheet {}", quoted(&main.name)));
    document.edges = main.sheet;
    document.notes.extend(main.trimmed.note(path, "spaces around a cell were removed"));
    let remark = "a number has more than 15 digits, and may have been rounded; store such ids as text";
    document.notes.extend(main.rounded.note(path, remark));
    if let [only] = positions(&sheets, NamedSheet::has_nodes)[..] {
        document.nodes = sheets.remove(only).sheet;
    }
    if !sheets.is_empty() && chosen.is_none() && !wanted.nodes {
        let others = listed(sheets.iter().map(|other| quoted(&other.name)));
        let read = quoted(&main.name);
        let remark = message!("read the sheet {read}, and not {others}; ", setting("sheet"), " chooses another");
        document.notes.push(Location::file(path).note(remark));
    }
    Ok(document)
}

fn positions(sheets: &[NamedSheet], accept: impl Fn(&NamedSheet) -> bool) -> Vec<usize> {
    (0..sheets.len()).filter(|&at| accept(&sheets[at])).collect()
}

/// The sheet that the user names, the only one, or the only one with the header that is wanted.
fn choose(path: &Path, sheets: &[NamedSheet], chosen: Option<&str>, wanted: Wanted) -> Result<usize> {
    let fitting = positions(sheets, |sheet| match chosen {
        Some(name) => sheet.name == name,
        None if sheets.len() == 1 => true,
        None if wanted.nodes => sheet.has_nodes(),
        None => sheet.has_edges(),
    });
    let problem = match fitting[..] {
        [only] => return Ok(only),
        _ if sheets.is_empty() => "the workbook has no visible sheet with data; fill one in".into(),
        _ if wanted.nodes => "it is unclear which sheet has the nodes; save that one as a file of its own".into(),
        _ => {
            let options = listed_settings(sheets.iter().map(|sheet| setting("sheet").text(&sheet.name)));
            message!("it is unclear which sheet has the triples; pass one of ", options)
        }
    };
    Err(Location::file(path).error(problem))
}

/// A workbook is a zip archive, whose own account of its size need not be true.
fn check_size(path: &Path, bytes: Bytes) -> Result<()> {
    let measure = || -> zip::result::ZipResult<u64> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        let stated = archive.decompressed_size().unwrap_or(0);
        if archive.len() > MAX_ARCHIVE_FILES || stated > MAX_WORKBOOK_BYTES.into() {
            return Ok(u64::MAX);
        }
        let mut size = 0;
        for index in 0..archive.len() {
            size += io::copy(&mut archive.by_index(index)?.take(MAX_WORKBOOK_BYTES + 1 - size), &mut io::sink())?;
        }
        Ok(size)
    };
    let size = guarded(measure).map_err(invalid(path))?;
    if size > MAX_WORKBOOK_BYTES {
        let problem = format!("the workbook unpacks to more than the limit of 1 GiB or {MAX_ARCHIVE_FILES} files");
        return Err(Location::file(path).error(problem + "; save the sheet as CSV"));
    }
    crate::memory::check_reading(format_args!("reading {}", Location::file(path)), size as f64)
}

/// Cells are taken one by one, because a whole range would also hold the empty ones between them.
fn read_sheet(path: &Path, workbook: &mut Workbook, name: String, growth: &mut Growth) -> Result<NamedSheet> {
    let mut cells = guarded(|| workbook.worksheet_cells_reader(&name)).map_err(invalid(path))?;
    let mut sheet = Sheet::new(path, &[]);
    let mut trimmed = Tally::default();
    let mut rounded = Tally::default();
    let mut open_row = None;
    while let Some(cell) = guarded(|| cells.next_cell()).map_err(invalid(path))? {
        let (row, column) = cell.get_position();
        let line = u64::from(row) + 1;
        let text = text_of(cell.get_value());
        // Many cells can share one long text, and many sheets one part of the archive.
        growth.grow_by(path, text.len() + size_of::<usize>())?;
        if text.trim().is_empty() {
            continue;
        }
        if let Some(earlier) = open_row.replace(line).filter(|&earlier| earlier != line) {
            sheet.end_row(earlier)?;
        }
        if text.trim().len() < text.len() {
            trimmed.add(line);
        }
        if matches!(cell.get_value(), DataRef::Float(number) if number.abs() >= FIRST_ROUNDED) {
            rounded.add(line);
        }
        // An error such as #N/A is no more an id than a list is.
        sheet.put(column as usize, text.trim(), matches!(cell.get_value(), DataRef::Error(_)));
        sheet.check_row(line)?;
    }
    open_row.map_or(Ok(()), |line| sheet.end_row(line))?;
    Ok(NamedSheet { name, sheet, trimmed, rounded })
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::DateTime(time) => iso_date(time),
        DataRef::Error(error) => error.to_string(),
    }
}

fn iso_date(time: &ExcelDateTime) -> String {
    /// Excel's number for the first day of the year 10000.
    const END_OF_DATES: f64 = 2_958_466.0;
    if time.is_duration() || !(1.0..END_OF_DATES).contains(&time.as_f64()) {
        return time.as_f64().to_string();
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    if [hour, minute, second] == [0; 3] { date } else { format!("{date}T{hour:02}:{minute:02}:{second:02}") }
}
