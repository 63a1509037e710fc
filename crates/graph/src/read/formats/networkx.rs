//! The edge list that NetworkX writes by default: two nodes, and a Python dict of the edge's attributes.

use super::document::Document;
use crate::Result;
use crate::read::source::{Text, line_length};
use crate::text::quoted;

struct Edge<'a> {
    source: &'a str,
    target: &'a str,
    /// What stands between the braces.
    attributes: &'a str,
}

fn edge(line: &str) -> Option<Edge<'_>> {
    let (ends, attributes) = line.strip_suffix('}')?.split_once('{')?;
    let delimiter = ends.chars().next_back().filter(|last| "\t,;| ".contains(*last))?;
    let (source, target) = ends[..ends.len() - 1].split_once(delimiter)?;
    let is_dict = attributes.is_empty() || attributes.starts_with(['\'', '"']);
    is_dict.then_some(Edge { source, target, attributes }).filter(|_| !target.contains(delimiter))
}

fn is_data(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#')
}

pub(super) fn starts(text: &str) -> bool {
    let mut lines = text.split(['\n', '\r']).map(str::trim).filter(|line| is_data(line)).take(20).peekable();
    lines.peek().is_some_and(|first| edge(first).is_some()) && lines.all(|line| line.contains('{'))
}

pub(super) fn read(mut text: Text) -> Result<Document> {
    let mut document = Document::new(text.path(), text.describe("NetworkX edge list"));
    while !text.rest().is_empty() {
        let length = line_length(text.rest());
        text.check_row(length)?;
        let line = text.rest()[..length].trim();
        if is_data(line) {
            let invalid = || {
                let remedy = "if ids hold spaces, write the file with delimiter=\"\\t\"";
                text.location().error(format!("{} is not two nodes and a dict; {remedy}", quoted(line)))
            };
            let Edge { source, target, attributes } = edge(line).ok_or_else(invalid)?;
            document.edges.set("source", source);
            document.edges.set("target", target);
            for entry in split_outside_brackets(attributes, ',').into_iter().filter(|entry| !entry.trim().is_empty()) {
                let [key, value] = split_outside_brackets(entry, ':')[..] else { return Err(invalid()) };
                let is_nested = value.trim_start().starts_with(['[', '{', '(']);
                document.edges.set_cell(&plain(key), &plain(value), is_nested);
            }
            document.edges.end_row(text.line)?;
        }
        text.advance(length, 1)?;
    }
    Ok(document)
}

/// Divides Python source at each mark that is in no string and no brackets.
fn split_outside_brackets(source: &str, mark: char) -> Vec<&str> {
    let mut depth = 0;
    let mut open_quote = None;
    let mut is_escaped = false;
    let is_divider = |c: char| {
        match (open_quote, c) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(quote), _) if c == quote => open_quote = None,
            (None, '\'' | '"') => open_quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) => return c == mark && depth == 0,
            (Some(_), _) => {}
        }
        false
    };
    source.split(is_divider).collect()
}

/// The text of a Python value. NumPy writes its numbers as `np.float64(0.5)`.
fn plain(value: &str) -> String {
    let value = value.trim();
    let inside_call = value.strip_prefix("np.").and_then(|call| call.split_once('(')?.1.strip_suffix(')'));
    let value = inside_call.unwrap_or(value);
    match ['\'', '"'].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote)) {
        Some(string) => string.split("\\\\").map(|part| part.replace("\\'", "'")).collect::<Vec<_>>().join("\\"),
        None if value == "None" => String::new(),
        None => value.to_owned(),
    }
}
