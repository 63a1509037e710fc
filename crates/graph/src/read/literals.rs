//! Tails that are values and not entities, in tables that write them as RDF or KGTK does.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};

use super::columns::Columns;
use super::layouts::Keys;
use super::row::Shape;
use super::table::Table;
use crate::Labels;

const LABEL_RELATIONS: &[&str] = &[
    "http://www.w3.org/2000/01/rdf-schema#label",
    "<http://www.w3.org/2000/01/rdf-schema#label>",
    "rdfs:label",
    "label",
];

/// The relations that describe an entity, each as an IRI and with its usual prefix. The last is KGTK's.
const DESCRIBING_RELATIONS: &[&str] = &[
    "http://www.w3.org/2004/02/skos/core#definition",
    "skos:definition",
    "http://purl.obolibrary.org/obo/IAO_0000115",
    "obo:IAO_0000115",
    "http://schema.org/description",
    "https://schema.org/description",
    "schema:description",
    "http://purl.org/dc/terms/description",
    "dcterms:description",
    "http://purl.org/dc/elements/1.1/description",
    "dc:description",
    "http://www.w3.org/2000/01/rdf-schema#comment",
    "rdfs:comment",
    "description",
];

/// How a table writes its ids and its values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Terms {
    /// Cells are ids, unless they are unmistakably RDF's literals.
    #[default]
    Plain,
    /// SPARQL's results in TSV, where an IRI stands in angle brackets.
    Sparql,
    /// SPARQL's results in CSV, where nothing marks a literal but that it is no IRI.
    Iris,
    Kgtk,
}

pub(super) struct Literal<'a> {
    pub text: Cow<'a, str>,
    /// Its language tag, which may be empty.
    pub language: &'a str,
}

fn is_bracketed(cell: &str) -> bool {
    cell.starts_with('<') && cell.ends_with('>')
}

fn is_number(cell: &str) -> bool {
    cell.parse().is_ok_and(f64::is_finite)
}

/// Whether a cell has a scheme or a prefix, and no spaces.
fn is_iri(cell: &str) -> bool {
    let is_scheme = |scheme: &str| !scheme.starts_with(|c: char| c.is_ascii_digit());
    cell.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme)) && !cell.contains(char::is_whitespace)
}

/// A text in quotes, with the language or the datatype that follows it.
fn quoted_literal(cell: &str, quote: char) -> Option<Literal<'_>> {
    let (inside, suffix) = cell.strip_prefix(quote)?.rsplit_once(quote)?;
    let is_tag = |tag: &&str| !tag.is_empty() && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let language = suffix.strip_prefix('@').filter(is_tag);
    if language.is_none() && !suffix.is_empty() && !suffix.starts_with("^^") {
        return None;
    }
    // Apart from the apostrophe, the escapes that occur in practice are JSON's.
    let unescaped = || serde_json::from_str(&format!("\"{}\"", inside.replace("\\'", "'"))).ok().map(Cow::Owned);
    let text = inside.contains('\\').then(unescaped).flatten().unwrap_or(Cow::Borrowed(inside));
    Some(Literal { text, language: language.unwrap_or_default() })
}

impl Terms {
    /// For any table that is not one of triples.
    pub fn of_header(table: &Table) -> Self {
        if table.header_cells().get(0).starts_with('?') { Self::Sparql } else { Self::Plain }
    }

    pub fn of(table: &Table, keys: &Keys, columns: &Columns) -> Self {
        let key = |column: usize| keys.0.get(column).map_or("", String::as_str);
        let Some(relation) = columns.relation else { return Self::of_header(table) };
        let is_address = |cell: &str| cell.contains("://") && !is_bracketed(cell);
        let has_iris = table.all(relation, is_address) && table.all(columns.head, is_iri);
        match key(columns.tail) {
            "node2" if key(relation) == "label" => Self::Kgtk,
            "o" | "object" if has_iris && table.header.as_ref().is_some_and(|top| top.line > 0) => Self::Iris,
            _ => Self::of_header(table),
        }
    }

    /// The id in a cell.
    #[inline]
    pub fn id(self, cell: &str) -> &str {
        if self == Self::Sparql && cell.len() > 2 && is_bracketed(cell) { &cell[1..cell.len() - 1] } else { cell }
    }

    /// The name or the type in a cell.
    pub fn text(self, cell: &str) -> Cow<'_, str> {
        let literal = quoted_literal(cell, '"').filter(|_| self == Self::Sparql);
        literal.map_or(Cow::Borrowed(self.id(cell)), |literal| literal.text)
    }

    /// The tail of the table's current row, if it is a literal.
    pub fn literal<'a>(self, table: &'a Table, columns: &Columns) -> Option<Literal<'a>> {
        let row = &table.row;
        let head = row.cells.get(columns.head);
        let tail = row.cells.get(columns.tail);
        if let Some(language) = &row.literal {
            return Some(Literal { text: Cow::Borrowed(tail), language });
        }
        let is_rdf = is_bracketed(head) || self == Self::Sparql && head.starts_with("_:");
        // In a plain table, quotes alone may belong to an id.
        let is_marked = is_rdf || self != Self::Plain || !tail.ends_with('"');
        if let Some(literal) = quoted_literal(tail, '"').filter(|_| is_marked) {
            return Some(literal);
        }
        // A program that quotes every cell means nothing by it.
        let was_quoted = row.is_quoted(columns.tail) && !row.is_quoted(columns.head);
        let is_value = match self {
            Self::Kgtk if let Some(literal) = quoted_literal(tail, '\'') => return Some(literal),
            Self::Kgtk => {
                let is_quantity = tail.ends_with(']') || tail.contains("]Q") || is_number(tail);
                let is_quantity = is_quantity && tail.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
                let is_other = tail.starts_with(['^', '@']) || matches!(tail, "True" | "False");
                // KGTK's own files have tabs. In CSV, quotes only protect a comma.
                let is_text = was_quoted && table.shape == Shape::Text(b'\t');
                is_text || is_other || is_quantity && !is_number(head) || tail.starts_with('+')
            }
            Self::Iris => !tail.is_empty() && !is_iri(tail),
            Self::Plain | Self::Sparql => {
                let is_bare_value = is_number(tail) || matches!(tail, "true" | "false");
                is_rdf && !is_bracketed(tail) && (was_quoted || is_bare_value)
            }
        };
        is_value.then_some(Literal { text: Cow::Borrowed(tail), language: "" })
    }
}

/// Takes names and descriptions from literals. One that is English, or has no language, replaces one that is not.
#[derive(Default)]
pub(super) struct LiteralNames {
    /// The ids whose name is in another language.
    foreign: HashSet<String>,
    /// For each described id, whether that is in another language, and its relation's place among the describing ones.
    descriptions: HashMap<String, (bool, usize)>,
    pub has_any: bool,
}

impl LiteralNames {
    /// Returns whether the statement gives a name or a description.
    pub fn take(&mut self, id: &str, relation: &str, literal: &Literal, labels: &mut Labels) -> bool {
        let is_foreign = !matches!(literal.language.split('-').next(), Some("" | "en"));
        let bare_relation = relation.trim_matches(['<', '>']);
        if let Some(place) = DESCRIBING_RELATIONS.iter().position(|&known| known == bare_relation) {
            if self.descriptions.get(id).is_none_or(|&earlier| (is_foreign, place) < earlier) {
                self.descriptions.insert(id.to_owned(), (is_foreign, place));
                labels.set_entity_description(id, &literal.text);
            }
            return true;
        }
        if !LABEL_RELATIONS.contains(&relation) {
            return false;
        }
        if labels.entity_name(id).is_none() || !is_foreign && self.foreign.remove(id) {
            labels.set_entity_name(id, &literal.text);
            self.foreign.extend(is_foreign.then(|| id.to_owned()));
        }
        self.has_any = true;
        true
    }
}
