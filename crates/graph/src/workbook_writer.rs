//! A table as an Excel workbook. Texts are stored as texts, so none is ever a formula, a date or a number.

use std::io;

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::Cell;

/// In pixels.
const WIDEST_COLUMN: u32 = 420;

/// The rows so far. A workbook is an archive, so it is written only once it is whole.
pub(crate) struct Sheet {
    sheet: Worksheet,
    rows: u32,
}

fn refusal(error: XlsxError) -> io::Error {
    io::Error::other(match error {
        XlsxError::RowColumnLimitError => "a workbook holds 1,048,576 rows of 16,384 columns; write csv".to_owned(),
        XlsxError::MaxStringLengthExceeded => "a workbook's cell holds 32,767 characters; write csv".to_owned(),
        other => other.to_string(),
    })
}

impl Sheet {
    pub fn new(columns: &[&str]) -> io::Result<Self> {
        let mut sheet = Worksheet::new();
        sheet.write_row_with_format(0, 0, columns.iter().copied(), &Format::new().set_bold()).map_err(refusal)?;
        sheet.set_freeze_panes(1, 0).map_err(refusal)?;
        Ok(Self { sheet, rows: 1 })
    }

    pub fn add_row(&mut self, cells: &[Cell]) -> io::Result<()> {
        for (column, cell) in (0..).zip(cells) {
            let written = match *cell {
                Cell::Text(text) => self.sheet.write_string(self.rows, column, text),
                Cell::Integer(number) => self.sheet.write_number(self.rows, column, number as f64),
                // Widening would add digits that the number does not have.
                Cell::Single(number) => {
                    self.sheet.write_number(self.rows, column, number.to_string().parse().unwrap_or(f64::NAN))
                }
                Cell::Number(number) => self.sheet.write_number(self.rows, column, number),
                Cell::Empty => continue,
            };
            written.map_err(refusal)?;
        }
        self.rows += 1;
        Ok(())
    }

    pub fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        self.sheet.set_autofit_max_width(WIDEST_COLUMN).autofit();
        let mut workbook = Workbook::new();
        workbook.push_worksheet(self.sheet);
        workbook.save_to_buffer().map_err(refusal)
    }
}
