//! OBO ontologies. Terms are nodes, and `is_a`, `instance_of` and `relationship` are edges. Imports are not followed.

use super::document::Document;
use crate::read::source::{Text, line_length};
use crate::text::{counted, quoted};
use crate::{Location, Result};

/// Tags that relate terms without stating one triple.
const LOGICAL_TAGS: &[&str] = &["intersection_of", "union_of", "disjoint_from", "equivalent_to"];

struct Edge {
    line: u64,
    relation: String,
    target: String,
}

/// The lines under one heading, such as `[Term]`.
#[derive(Default)]
struct Stanza {
    heading: String,
    line: u64,
    id: String,
    name: String,
    definition: String,
    namespace: String,
    is_obsolete: bool,
    edges: Vec<Edge>,
}

pub(super) fn read(mut text: Text) -> Result<Document> {
    let mut document = Document::new(text.path(), text.describe("OBO"));
    let mut stanza = Stanza::default();
    let mut obsolete_terms = 0;
    let mut logical_lines = 0;
    let mut imports = 0;
    loop {
        let length = line_length(text.rest());
        text.check_row(length)?;
        let line = text.rest()[..length].trim();
        if length == 0 || line.starts_with('[') {
            let next = Stanza { heading: value_of(line), line: text.line, ..Stanza::default() };
            obsolete_terms += usize::from(stanza.is_obsolete);
            std::mem::replace(&mut stanza, next).add_to(&mut document, &text)?;
        } else if !line.is_empty() && !line.starts_with('!') {
            let invalid = |form| text.location().error(format!("{} is not valid OBO; write {form}", quoted(line)));
            let (tag, value) = line.split_once(':').ok_or_else(|| invalid("a tag, a colon and a value"))?;
            match tag {
                "id" => stanza.id = value_of(value),
                "name" => stanza.name = value_of(value),
                "def" => stanza.definition = quoted_start(value),
                "namespace" => stanza.namespace = value_of(value),
                "is_obsolete" => stanza.is_obsolete = value_of(value) == "true",
                "is_a" | "instance_of" | "relationship" => {
                    let value = value_of(value);
                    let mut words = value.split_whitespace();
                    let relation = if tag == "relationship" { words.next() } else { Some(tag) };
                    let (relation, target) =
                        relation.zip(words.next()).ok_or_else(|| invalid("the id of its target"))?;
                    stanza.edges.push(Edge { line: text.line, relation: relation.into(), target: target.into() });
                }
                "import" => imports += 1,
                _ => logical_lines += usize::from(LOGICAL_TAGS.contains(&tag)),
            }
        }
        if length == 0 {
            break;
        }
        text.advance(length, 1)?;
    }
    for (count, noun) in [(obsolete_terms, "obsolete term"), (logical_lines, "logical axiom"), (imports, "import")] {
        if count > 0 {
            document.notes.push(Location::file(text.path()).note(format!("left out {}", counted(count, noun))));
        }
    }
    Ok(document)
}

impl Stanza {
    fn add_to(self, document: &mut Document, text: &Text) -> Result<()> {
        if self.heading == "[Typedef]" && !self.name.is_empty() && self.name != self.id {
            document.relation_names.push([self.id, self.name]);
            return Ok(());
        }
        if !matches!(self.heading.as_str(), "[Term]" | "[Instance]") || self.is_obsolete {
            return Ok(());
        }
        if self.id.is_empty() {
            return Err(Location::line(text.path(), self.line).error("the term has no id; give it one"));
        }
        document.nodes.set("id", &self.id);
        document.nodes.set("name", &self.name);
        document.nodes.set("description", &self.definition);
        document.nodes.set("type", &self.namespace);
        document.nodes.end_row(self.line)?;
        for edge in self.edges {
            document.edges.set("source", &self.id);
            document.edges.set("relation", &edge.relation);
            document.edges.set("target", &edge.target);
            document.edges.end_row(edge.line)?;
        }
        Ok(())
    }
}

fn unescaped(letter: char) -> char {
    if matches!(letter, 'n' | 't' | 'W') { ' ' } else { letter }
}

/// The text in the quotes that a value starts with. Its sources follow them.
fn quoted_start(raw: &str) -> String {
    let mut text = String::new();
    let mut chars = raw.trim().strip_prefix('"').unwrap_or(raw.trim()).chars();
    while let Some(c) = chars.next().filter(|&c| c != '"') {
        text.extend(if c == '\\' { chars.next().map(unescaped) } else { Some(c) });
    }
    text
}

/// A value without its escapes, its `! comment` and its `{qualifiers="..."}`.
fn value_of(raw: &str) -> String {
    let mut value = String::new();
    let mut chars = raw.chars();
    let last_qualifier = raw.rfind("=\"").unwrap_or(0);
    while let Some(c) = chars.next() {
        let starts_word = value.ends_with(char::is_whitespace);
        // Chemical names hold braces that are not escaped.
        let has_qualifier_ahead = raw.len() - chars.as_str().len() <= last_qualifier;
        match c {
            '\\' => value.extend(chars.next().map(unescaped)),
            '!' if starts_word => break,
            '{' if starts_word && has_qualifier_ahead => break,
            _ => value.push(c),
        }
    }
    value.trim().to_owned()
}
