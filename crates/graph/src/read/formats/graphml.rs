//! GraphML, as NetworkX, igraph, Gephi, Cytoscape, yEd, TinkerPop and APOC write it. Nested graphs are merged.

use std::path::Path;

use hashbrown::HashMap;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::document::{DIRECTION, Document, Lines, UNDIRECTED};
use crate::read::source::Text;
use crate::read::{MAX_COLUMNS, MAX_DEPTH};
use crate::{Error, Location, Result};

/// The name of an attribute is copied for each of its values, so a long one would let a small file fill the memory.
const MAX_NAME_BYTES: usize = 1024;

pub(super) fn starts(text: &str) -> bool {
    let top = text[..text.floor_char_boundary(4096)].trim_start();
    top.starts_with('<') && top.contains("<graphml")
}

/// The attributes of an element, followed by the data inside it.
#[derive(Default)]
struct Values(Vec<[String; 2]>);

impl Values {
    /// Fails past the limit, for the element that starts on this line.
    fn add(&mut self, name: String, value: String, path: &Path, line: u64) -> Result<()> {
        if self.0.len() == MAX_COLUMNS {
            let problem = format!("the element has more than the limit of {MAX_COLUMNS} attributes; remove some");
            return Err(Location::line(path, line).error(problem));
        }
        self.0.push([name, value]);
        Ok(())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|[key, _]| key == name).map(|[_, value]| value.as_str())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Key,
    Default,
    Graph,
    Node,
    Edge,
    Data,
    /// The text that yEd draws on a node or an edge.
    Label,
    Other,
}

/// An element that has not closed yet.
struct Element {
    tag: Tag,
    line: u64,
    values: Values,
    text: String,
}

/// The value of an attribute for the nodes or edges that do not give one.
struct DefaultValue {
    /// `node`, `edge` or `all`.
    domain: String,
    name: String,
    value: String,
}

struct Parser<'a> {
    path: &'a Path,
    document: Document,
    open: Vec<Element>,
    /// The name of each attribute, by the id that its data refers to.
    names: HashMap<String, String>,
    defaults: Vec<DefaultValue>,
}

pub(super) fn read(text: Text) -> Result<Document> {
    let path = text.path().to_owned();
    let document = Document::new(&path, text.describe("GraphML"));
    let text = text.whole()?;
    let mut parser = Parser { path: &path, document, open: Vec::new(), names: HashMap::new(), defaults: Vec::new() };
    let mut lines = Lines::of(&text);
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    loop {
        let line = lines.at(reader.buffer_position() as usize);
        match reader.read_event().map_err(|cause| invalid(&path, line, cause))? {
            Event::Start(start) => parser.start(&start, line)?,
            Event::End(_) => parser.end()?,
            Event::Text(piece) => parser.add_text(&piece.xml10_content()),
            Event::CData(piece) => parser.add_text(&piece.xml10_content()),
            // Only XML's own entities are known, so none can name a file or grow.
            Event::GeneralRef(name) => {
                parser.add_text(&unescape(&format!("&{};", &*name)).map_err(|cause| invalid(&path, line, cause))?);
            }
            Event::Eof if parser.open.is_empty() => return Ok(parser.document),
            Event::Eof => return Err(Location::line(&path, line).error("the XML never closes; it may be cut off")),
            _ => {}
        }
    }
}

fn invalid(path: &Path, line: u64, cause: impl std::fmt::Display) -> Error {
    Location::line(path, line).error(format!("this is not valid GraphML ({cause}); correct it or export it again"))
}

impl Parser<'_> {
    fn start(&mut self, start: &BytesStart, line: u64) -> Result<()> {
        let refuse = |problem: String| Err(Location::line(self.path, line).error(problem));
        if self.open.len() == MAX_DEPTH {
            return refuse(format!("elements are nested deeper than the limit of {MAX_DEPTH}; flatten the graph"));
        }
        let is_in_data = self.open.iter().any(|element| element.tag == Tag::Data);
        let tag = match start.local_name().as_ref() {
            "graphml" => Tag::Other,
            _ if self.open.is_empty() => return Err(invalid(self.path, line, "its root element is not graphml")),
            "NodeLabel" | "EdgeLabel" => Tag::Label,
            _ if is_in_data => Tag::Other,
            "key" => Tag::Key,
            "default" => Tag::Default,
            "graph" => Tag::Graph,
            "node" => Tag::Node,
            "edge" => Tag::Edge,
            "data" => Tag::Data,
            "hyperedge" => {
                return refuse("a hyperedge is not a triple; make it a node with an edge to each end".into());
            }
            _ => Tag::Other,
        };
        let mut values = Values::default();
        for attribute in start.attributes().take_while(|_| tag != Tag::Other) {
            let attribute = attribute.map_err(|cause| invalid(self.path, line, cause))?;
            let value =
                attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|cause| invalid(self.path, line, cause))?;
            values.add(attribute.key.as_ref().to_owned(), value.into_owned(), self.path, line)?;
        }
        self.open.push(Element { tag, line, values, text: String::new() });
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if let Some(Element { tag: Tag::Data | Tag::Label | Tag::Default, text: own, .. }) = self.open.last_mut() {
            own.push_str(text);
        }
    }

    fn end(&mut self) -> Result<()> {
        let Some(Element { tag, line, values, text }) = self.open.pop() else { return Ok(()) };
        match tag {
            Tag::Key => {
                if let (Some(id), Some(name)) = (values.get("id"), attribute_name(&values)) {
                    if name.len() > MAX_NAME_BYTES {
                        let problem = "the name of this attribute is longer than the limit of 1 KiB; shorten it";
                        return Err(Location::line(self.path, line).error(problem));
                    }
                    self.names.insert(id.to_owned(), name.to_owned());
                }
            }
            Tag::Default => self.add_default(text.trim(), line)?,
            Tag::Data => {
                let key = values.get("key").unwrap_or_default();
                let name = self.names.get(key).map_or(key, String::as_str).to_owned();
                self.add_value(name, text.trim())?;
            }
            Tag::Label => self.add_value("label".into(), text.trim())?,
            Tag::Node | Tag::Edge => self.add_row(tag, &values, line)?,
            Tag::Graph | Tag::Other => {}
        }
        Ok(())
    }

    fn add_default(&mut self, value: &str, line: u64) -> Result<()> {
        let Some(Element { tag: Tag::Key, values: key, .. }) = self.open.last() else { return Ok(()) };
        if self.defaults.len() == MAX_COLUMNS {
            let problem = format!("there are more than the limit of {MAX_COLUMNS} attributes; remove some");
            return Err(Location::line(self.path, line).error(problem));
        }
        self.defaults.push(DefaultValue {
            domain: key.get("for").unwrap_or("all").to_owned(),
            name: attribute_name(key).unwrap_or_default().to_owned(),
            value: value.to_owned(),
        });
        Ok(())
    }

    /// Gives a value to the node or the edge that is open. Those of a graph are of no use.
    fn add_value(&mut self, name: String, value: &str) -> Result<()> {
        let owner = self.open.iter_mut().rfind(|element| matches!(element.tag, Tag::Graph | Tag::Node | Tag::Edge));
        let Some(owner) = owner.filter(|owner| owner.tag != Tag::Graph) else { return Ok(()) };
        owner.values.add(name, value.to_owned(), self.path, owner.line)
    }

    fn add_row(&mut self, tag: Tag, values: &Values, line: u64) -> Result<()> {
        let (sheet, domain, required) = match tag {
            Tag::Node => (&mut self.document.nodes, "node", &["id"][..]),
            _ => (&mut self.document.edges, "edge", &["source", "target"][..]),
        };
        for name in required {
            let value = values.get(name).filter(|value| !value.is_empty());
            sheet.set(name, value.ok_or_else(|| invalid(self.path, line, format!("the {domain} has no {name}")))?);
        }
        let graph = self.open.iter().rfind(|element| element.tag == Tag::Graph);
        let is_undirected = match values.get("directed") {
            Some(directed) => matches!(directed, "false" | "0"),
            None => graph.is_some_and(|graph| graph.values.get("edgedefault") == Some(UNDIRECTED)),
        };
        if tag == Tag::Edge && is_undirected {
            sheet.set(DIRECTION, UNDIRECTED);
        }
        for [name, value] in values.0.iter().filter(|[name, _]| name != "directed" && !required.contains(&&**name)) {
            let column = match name.as_str() {
                // APOC's `labels` are a node's types, even beside a property that is called `type`.
                "labels" => ":LABEL",
                // NetworkX writes the key of an edge in a multigraph as its id.
                "id" => "key",
                name => name,
            };
            sheet.set(column, value);
        }
        for default in self.defaults.iter().filter(|default| default.domain == domain || default.domain == "all") {
            sheet.set(&default.name, &default.value);
            sheet.check_row(line)?;
        }
        sheet.end_row(line)
    }
}

fn attribute_name(key: &Values) -> Option<&str> {
    key.get("attr.name").or_else(|| key.get("id"))
}
