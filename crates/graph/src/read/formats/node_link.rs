//! JSON that holds nodes and edges: node-link (NetworkX, D3), KGX, Cytoscape.js, and all of APOC's forms.

use std::path::Path;

use hashbrown::HashSet;
use serde_json::value::RawValue;

use super::document::{DIRECTION, Document, Lines, Sheet, UNDIRECTED};
use super::json::{Record, cell_of, check_depth, invalid_document, starts_with_triple};
use crate::read::source::Text;
use crate::{Error, Location, Result};

const EDGE_LISTS: &[&str] = &["edges", "links", "rels", "relationships"];
/// The keys under which some programs put the whole graph.
const GRAPH_WRAPPERS: &[&str] = &["elements", "graph"];
/// The keys under which some programs put the attributes of a node or an edge.
const ATTRIBUTE_WRAPPERS: &[&str] = &["data", "properties", "attributes", "metadata"];

pub(super) fn starts(text: &str) -> bool {
    let text = text.trim_start();
    let first_element = text.strip_prefix('[').unwrap_or(text);
    match Record::first_of(first_element) {
        Ok((record, _)) if apoc_kind(&record).is_some() => true,
        Ok((record, length)) => {
            let is_alone = text.starts_with('{') && text[length..].trim().is_empty();
            let is_graph = record.get("nodes").is_some() || edge_list(&unwrapped(record)).is_some();
            is_alone && is_graph && !starts_with_triple(text)
        }
        // It is broken, or larger than the text that is at hand.
        Err(_) => {
            let mentions = |key: &&str| text.contains(&format!("\"{key}\""));
            text.starts_with('{') && EDGE_LISTS.iter().chain(&["nodes"]).any(mentions)
        }
    }
}

#[derive(PartialEq)]
enum ApocKind {
    Node,
    Relationship,
}

fn apoc_kind(record: &Record) -> Option<ApocKind> {
    let has_object = |key| record.get(key).is_some_and(|value| value.get().starts_with('{'));
    let is_bare = record.0.len() == 2;
    match record.get("type")?.get() {
        "\"node\"" if is_bare || record.get("labels").is_some() || has_object("properties") => Some(ApocKind::Node),
        "\"relationship\"" if has_object("start") => Some(ApocKind::Relationship),
        _ => None,
    }
}

fn edge_list<'a>(graph: &Record<'a>) -> Option<&'a RawValue> {
    EDGE_LISTS.iter().filter_map(|key| graph.get(key)).find(|list| list.get().starts_with(['[', '{']))
}

/// The object that has the lists of nodes and edges.
fn unwrapped(top: Record) -> Record {
    let inner = || GRAPH_WRAPPERS.iter().filter_map(|key| Record::of(top.get(key)?)).find(|it| edge_list(it).is_some());
    if edge_list(&top).is_some() { top } else { inner().unwrap_or(top) }
}

struct Parser<'a> {
    path: &'a Path,
    lines: Lines<'a>,
    document: Document,
    /// The id of each node, in order, if edges refer to nodes by position.
    id_at: Vec<String>,
    /// The ids of APOC's nodes, which it repeats at the ends of each relationship.
    known_nodes: HashSet<String>,
}

pub(super) fn read(text: Text) -> Result<Document> {
    let path = text.path().to_owned();
    let document = Document::new(&path, text.describe("JSON with nodes and edges"));
    let text = text.whole()?;
    check_depth(&path, &text)?;
    let mut parser =
        Parser { path: &path, lines: Lines::of(&text), document, id_at: Vec::new(), known_nodes: HashSet::new() };
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| invalid_document(&path, &error))?;
        let record = parser.record(value)?;
        if value.get().starts_with('[') {
            record.0.iter().try_for_each(|(_, element)| parser.add_apoc(element))?;
        } else if apoc_kind(&record).is_some() {
            parser.add_apoc(value)?;
        } else {
            parser.add_graph(&unwrapped(record), value)?;
        }
    }
    Ok(parser.document)
}

impl<'a> Parser<'a> {
    fn error(&mut self, at: &RawValue, problem: &str) -> Error {
        Location::line(self.path, self.lines.of_part(at.get())).error(problem)
    }

    fn record(&mut self, value: &'a RawValue) -> Result<Record<'a>> {
        Record::of(value).ok_or_else(|| self.error(value, "expected an object or a list here; correct the file"))
    }

    fn add_graph(&mut self, graph: &Record<'a>, at: &RawValue) -> Result<()> {
        let problem = "the JSON object has no list called edges or links; export the graph in node-link form";
        let edges = edge_list(graph).ok_or_else(|| self.error(at, problem))?;
        let edges = self.record(edges)?.0;
        let nodes = graph.get("nodes").and_then(Record::of).map_or(Vec::new(), |nodes| nodes.0);
        let mut ids = Vec::with_capacity(nodes.len());
        let position =
            |edge, key| Record::of(edge)?.get(key)?.get().parse::<usize>().ok().filter(|&at| at < nodes.len());
        // They are none unless every end is a number that could be one.
        let positions: Option<HashSet<_>> =
            edges.iter().flat_map(|(_, edge)| ["source", "target"].map(|key| position(edge, key))).collect();
        for (index, (key, node)) in nodes.iter().enumerate() {
            let attributes = Record::of(node).map(flattened).unwrap_or(Record(vec![(Some("id".into()), *node)]));
            let text_of = |key: &str| Some(cell_of(attributes.get(key)?).ok()?.into_owned());
            let id = text_of("id").or_else(|| key.clone()).or_else(|| text_of("key"));
            // A node without an id is referred to by its position, or else by its name.
            let id =
                id.or_else(|| text_of("name").filter(|_| positions.is_none())).unwrap_or_else(|| index.to_string());
            self.add_node(&id, &attributes, node)?;
            ids.push(id);
        }
        // D3 and early NetworkX give positions even where nodes have ids.
        let numbers: HashSet<_> = ids.iter().filter_map(|id| id.parse::<usize>().ok()).collect();
        if positions.is_some_and(|positions| !positions.is_subset(&numbers)) {
            self.document.notes.push(Location::file(self.path).note("the edges refer to the nodes by their positions"));
            self.id_at = ids;
        }
        let is_undirected = graph.get("directed").is_some_and(|directed| directed.get() == "false");
        edges.iter().try_for_each(|(_, edge)| self.add_edge(edge, is_undirected))
    }

    fn add_apoc(&mut self, value: &'a RawValue) -> Result<()> {
        let record = self.record(value)?;
        match apoc_kind(&record) {
            Some(ApocKind::Relationship) => self.add_edge(value, false),
            Some(ApocKind::Node) => self.add_apoc_node(value).map(drop),
            None => Err(self.error(value, "this is neither a node nor a relationship, as APOC writes them; remove it")),
        }
    }

    /// Adds a node that is an object with an id, unless it is known, and returns that id.
    fn add_apoc_node(&mut self, value: &'a RawValue) -> Result<String> {
        let attributes = flattened(self.record(value)?);
        let id = attributes.get("id").and_then(|id| cell_of(id).ok());
        let id = id.ok_or_else(|| self.error(value, "the node has no id; give it one"))?.into_owned();
        if self.known_nodes.insert(id.clone()) {
            self.add_node(&id, &attributes, value)?;
        }
        Ok(id)
    }

    fn add_node(&mut self, id: &str, attributes: &Record, at: &RawValue) -> Result<()> {
        let line = self.lines.of_part(at.get());
        self.document.nodes.set("id", id);
        add_attributes(&mut self.document.nodes, attributes, Location::line(self.path, line))?;
        self.document.nodes.end_row(line)
    }

    fn add_edge(&mut self, value: &'a RawValue, is_undirected: bool) -> Result<()> {
        let line = self.lines.of_part(value.get());
        let mut record = self.record(value)?;
        if value.get().starts_with('[') {
            return Err(self.error(value, "an edge must be an object with source and target; or export a table"));
        }
        let is_apoc = apoc_kind(&record) == Some(ApocKind::Relationship);
        if let Some(label) = record.get("label").filter(|_| is_apoc) {
            record.0.retain(|(key, _)| key.as_deref() != Some("label"));
            record.0.insert(0, (Some(":TYPE".into()), label));
        }
        let mut attributes = flattened(record);
        let end_keys = if is_apoc { ["start", "end"] } else { ["source", "target"] };
        for (key, column) in end_keys.into_iter().zip(["source", "target"]) {
            let Some(end) = attributes.get(key) else { continue };
            let id = match end.get().parse::<usize>() {
                _ if end.get().starts_with('{') => self.add_apoc_node(end)?,
                Ok(position) if position < self.id_at.len() => self.id_at[position].clone(),
                _ => continue,
            };
            self.document.edges.set(column, &id);
            attributes.0.retain(|(other, _)| other.as_deref() != Some(key));
        }
        if is_undirected {
            self.document.edges.set(DIRECTION, UNDIRECTED);
        }
        add_attributes(&mut self.document.edges, &attributes, Location::line(self.path, line))?;
        self.document.edges.end_row(line)
    }
}

/// A record's own entries, followed by those that it keeps in an object of attributes.
fn flattened(mut record: Record) -> Record {
    if apoc_kind(&record).is_some() {
        record.0.retain(|(key, _)| key.as_deref() != Some("type"));
    }
    for wrapper in ATTRIBUTE_WRAPPERS {
        if let Some(inner) = record.get(wrapper).filter(|inner| inner.get().starts_with('{')).and_then(Record::of) {
            record.0.retain(|(key, _)| key.as_deref() != Some(wrapper));
            record.0.extend(inner.0);
        }
    }
    record
}

fn add_attributes(sheet: &mut Sheet, attributes: &Record, location: Location) -> Result<()> {
    for (key, value) in &attributes.0 {
        let invalid = |cause| location.clone().error(format!("this is not valid JSON ({cause}); correct it"));
        // APOC's `labels` are a node's types, even beside a property that is called `type`.
        let key = key.as_deref().map_or("", |key| if key == "labels" { ":LABEL" } else { key });
        sheet.set_cell(key, &cell_of(value).map_err(invalid)?, value.get().starts_with(['[', '{']));
    }
    Ok(())
}
