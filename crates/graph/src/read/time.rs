//! The times of facts: numbers, or dates as ISO 8601 writes them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::table::Table;
use crate::Result;
use crate::text::quoted;

/// The seconds since 1970. A time without an offset counts as UTC.
fn seconds_of_date(cell: &str) -> Option<f64> {
    if cell.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    // Databases put a space before the offset, and a month stands for its first day.
    let text = cell.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    let text = if text.len() == "2020-01".len() { text + "-01" } else { text };
    let instant = text.parse::<Timestamp>().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?)).ok()?;
    Some(instant.as_duration().as_secs_f64())
}

pub(super) fn is_date(cell: &str) -> bool {
    seconds_of_date(cell).is_some()
}

/// Reads times as numbers that are in the same order.
#[derive(Default)]
pub(super) struct Clock {
    /// Whether the first time was a date.
    has_dates: Option<bool>,
}

impl Clock {
    /// The time in a column of the table's current row.
    pub fn read(&mut self, table: &Table, column: usize) -> Result<f64> {
        let cell = table.required(column, "time")?;
        let number = cell.parse().ok().filter(|number: &f64| number.is_finite());
        let refuse = |problem| table.location().error(format!("the time {} {problem}", quoted(cell)));
        let time = number.or_else(|| seconds_of_date(cell)).ok_or_else(|| {
            refuse("is neither a number nor an ISO date; write it like 2024-01-31 or 2024-01-31T09:30:00Z")
        })?;
        if *self.has_dates.get_or_insert(number.is_none()) != number.is_none() {
            return Err(refuse("cannot be compared with those above it; write all as numbers, or all as dates"));
        }
        Ok(time)
    }
}
