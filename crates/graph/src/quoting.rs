//! The apostrophe that guards a quoted cell, on which the table writer and the reader must agree.

/// Whether a spreadsheet would run this cell as a formula.
pub(crate) fn is_formula(cell: &str) -> bool {
    let is_number = cell.ends_with(|c: char| c.is_ascii_digit()) && cell.parse::<f64>().is_ok();
    cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number || cell.starts_with(['\t', '\r'])
}

/// Whether this cell, put in quotes, could be mistaken for whole tab-separated rows between two stray quotes.
pub(crate) fn spans_rows(cell: &str) -> bool {
    cell.contains('\t') && cell.contains(['\n', '\r'])
}

/// The text of a quoted cell without its guarding apostrophe, if it has one.
pub(crate) fn unguarded(cell: &str) -> Option<&str> {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest.trim_start_matches('\'')) || spans_rows(rest))
}
