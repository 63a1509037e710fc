//! Columns that say whether a row is a fact.

use super::columns::is_left_out;
use super::layouts::Keys;
use super::table::Table;
use crate::message::{message, setting};
use crate::text::quoted;
use crate::{ReadOptions, Result};

/// Columns in which `true` means that the row is false, as in KGX.
pub(super) const NEGATIONS: &[&str] = &["negated", "isnegated", "isnegative"];
/// Likewise, but only if their values are true and false: `negative` may also hold a sampled entity.
const VAGUE_NEGATIONS: &[&str] = &["negation", "negative"];
/// What R, Python and databases write for a missing value.
const MISSING: &[&str] = &["", "na", "nan", "null", "none", "\\n"];
/// Columns in which `true` means what it says. They count only if their values are true and false.
const AFFIRMATIONS: &[&str] = &["label", "truth", "truthvalue", "istrue", "positive", "ispositive", "exists"];
/// The columns in which annotations of genes and diseases, and SSSOM's mappings, say `NOT`.
const QUALIFIERS: &[&str] = &["qualifier", "predicatemodifier"];

#[derive(Clone, Copy, Debug)]
enum Meaning {
    Affirms,
    Negates,
    Qualifies,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Truth {
    pub column: usize,
    meaning: Meaning,
}

pub(super) fn truth_of(cell: &str) -> Option<bool> {
    let is_any = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    if is_any(&["1", "+1", "1.0", "true", "yes", "positive"]) {
        Some(true)
    } else {
        is_any(&["0", "-1", "0.0", "-1.0", "false", "no", "negative"]).then_some(false)
    }
}

/// Whether a cell in a column of negations denies its row. PostgreSQL and R write `t` and `f`.
pub(super) fn denies(cell: &str) -> Option<bool> {
    let is_any = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    if is_any(MISSING) || is_any(&["f", "n"]) {
        Some(false)
    } else if is_any(&["t", "y"]) {
        Some(true)
    } else {
        truth_of(cell)
    }
}

impl Truth {
    /// The column that [`ReadOptions::truth`] names.
    pub fn chosen(table: &Table, keys: &Keys, options: &ReadOptions) -> Result<Option<Self>> {
        let Some(name) = options.truth.as_deref().filter(|name| !is_left_out(name)) else { return Ok(None) };
        let column = table.column(name)?;
        let negates = keys.all(NEGATIONS).chain(keys.all(VAGUE_NEGATIONS)).any(|other| other == column);
        Ok(Some(Self { column, meaning: if negates { Meaning::Negates } else { Meaning::Affirms } }))
    }

    /// The columns that show by their names and their values that they are such. A fact has to pass them all.
    pub fn find(table: &Table, keys: &Keys, is_free: impl Fn(usize) -> bool) -> Vec<Self> {
        let holds_truths = |&column: &usize| table.all(column, |cell| truth_of(cell).is_some());
        let vague = keys.all(VAGUE_NEGATIONS).filter(|column| table.distinct(*column) == 0 || holds_truths(column));
        let with = |meaning| move |column| Self { column, meaning };
        let negations = keys.all(NEGATIONS).chain(vague).map(with(Meaning::Negates));
        let affirmations = keys.all(AFFIRMATIONS).filter(holds_truths).map(with(Meaning::Affirms));
        let qualifiers = keys.all(QUALIFIERS).map(with(Meaning::Qualifies));
        negations.chain(affirmations).chain(qualifiers).filter(|truth| is_free(truth.column)).collect()
    }

    /// Whether the table's current row is a fact.
    pub fn holds(self, table: &Table) -> Result<bool> {
        let cell = table.row.cells.get(self.column);
        let said = match self.meaning {
            Meaning::Qualifies => Some(!cell.split('|').any(|part| part.eq_ignore_ascii_case("not"))),
            Meaning::Negates => denies(cell).map(|is_negated| !is_negated),
            Meaning::Affirms => truth_of(cell),
        };
        said.ok_or_else(|| {
            let column = self.column + 1;
            let cell = quoted(cell);
            table.location().error(message!(
                "column {column} says which rows are facts, but {cell} is neither true nor false; ",
                "write 1 or 0, or pass ",
                setting("truth").word("-"),
                " to take every row for a fact"
            ))
        })
    }
}
