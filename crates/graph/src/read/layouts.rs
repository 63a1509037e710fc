//! The column names that are understood. A new export format is a new row here.

use super::row::Cells;

/// The names of the head and tail columns in one kind of file, and of its relation column if that is unusual.
pub(super) struct Layout {
    pub name: &'static str,
    pub head: &'static str,
    pub tail: &'static str,
    relation: Option<&'static str>,
    /// Whether the words are so short that they could be ids, and count only beside the relation's.
    terse: bool,
}

const fn layout(name: &'static str, head: &'static str, tail: &'static str) -> Layout {
    Layout { name, head, tail, relation: None, terse: false }
}

/// In order of preference: beside `subject` and `object`, a `source` column says where a fact came from.
const LAYOUTS: &[Layout] = &[
    Layout { relation: Some("relation"), ..layout("PrimeKG", "xindex", "yindex") },
    Layout { relation: Some(":type"), ..layout("Neo4j", ":startid", ":endid") },
    Layout { relation: Some("label"), ..layout("KGTK", "node1", "node2") },
    layout("", "head", "tail"),
    layout("", "headid", "tailid"),
    layout("", "headentity", "tailentity"),
    layout("", "subject", "object"),
    layout("", "subjectid", "objectid"),
    layout("", "subj", "obj"),
    layout("", "sourceid", "targetid"),
    layout("", "source", "target"),
    layout("", "sourcenode", "targetnode"),
    layout("", "source", "destination"),
    layout("", "src", "dst"),
    layout("", "src", "tgt"),
    layout("", "from", "to"),
    layout("", "fromid", "toid"),
    layout("", "fromnodeid", "tonodeid"),
    layout("", "startid", "endid"),
    layout("", "startnode", "endnode"),
    layout("", "start", "end"),
    layout("", "entity1", "entity2"),
    layout("", "headname", "tailname"),
    layout("", "headlabel", "taillabel"),
    Layout { relation: Some("r"), terse: true, ..layout("", "h", "t") },
    Layout { relation: Some("p"), terse: true, ..layout("", "s", "o") },
];

/// `predicate` comes first because KGX has both it and `relation`.
const RELATIONS: &[&str] = &[
    "predicate",
    "relation",
    "relationid",
    "predicateid",
    "relationship",
    "rel",
    "pred",
    "metaedge",
    "edgetype",
    "relationtype",
    "relationshiptype",
    "reltype",
    "relationname",
    "relationlabel",
    "edgelabel",
    "property",
    "interaction",
    "type",
    "label",
    "edge",
];

pub(super) const WEIGHTS: &[&str] = &["weight", "edgeweight"];
/// The name and type columns of heads and of tails, in files that carry them beside each triple.
pub(super) const END_NAMES: [&[&str]; 2] = [&["xname", "headname", "sourcename"], &["yname", "tailname", "targetname"]];
pub(super) const END_TYPES: [&[&str]; 2] = [&["xtype", "headtype", "sourcetype"], &["ytype", "tailtype", "targettype"]];

pub(super) const NODE_IDS: &[&str] = &[
    ":id",
    "nodeindex",
    "id",
    "nodeid",
    "entityid",
    "relationid",
    "identifier",
    "entity",
    "node",
    "relation",
    "iri",
    "uri",
];
pub(super) const NODE_NAMES: &[&str] = &["name", "nodename", "entityname", "relationname", "label", "title"];
pub(super) const NODE_TYPES: &[&str] =
    &[":label", "type", "types", "nodetype", "entitytype", "kind", "category", "class", "labels"];

/// A column's name without case, spaces and punctuation. Of Neo4j's `name:kind(group)`, the part that matters.
pub(super) fn key(name: &str) -> String {
    let plain = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    let Some((before, kind)) = name.split_once(':') else { return plain(name) };
    let kind: String = plain(kind.split(['(', '{']).next().unwrap_or(kind));
    match kind.as_str() {
        "id" | "label" | "type" | "startid" | "endid" => format!(":{kind}"),
        "string" | "int" | "long" | "float" | "double" => plain(before),
        _ => plain(name),
    }
}

/// The keys of a row that may be a header.
pub(super) struct Keys(pub Vec<String>);

impl Keys {
    pub fn of(cells: &Cells) -> Self {
        Self(cells.iter().map(key).collect())
    }

    /// The column of the first of these names that is present.
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.0.iter().position(|key| key == name))
    }

    /// The first layout that the header has both ends of.
    pub fn layout(&self) -> Option<&'static Layout> {
        let has = |name| self.find(&[name]).is_some();
        LAYOUTS
            .iter()
            .find(|layout| has(layout.head) && has(layout.tail) && (!layout.terse || layout.relation.is_some_and(has)))
    }

    /// The first layout that the header has one end and the relation of, as a file of queries may.
    pub fn half_layout(&self) -> Option<&'static Layout> {
        let fits =
            |layout: &&Layout| self.find(&[layout.head, layout.tail]).is_some() && self.relation(layout).is_some();
        LAYOUTS.iter().filter(|layout| !layout.terse).find(fits)
    }

    pub fn relation(&self, layout: &Layout) -> Option<usize> {
        self.find(layout.relation.as_slice()).or_else(|| self.find(RELATIONS))
    }

    pub fn is_node_header(&self) -> bool {
        self.find(NODE_IDS).is_some() && self.find(NODE_NAMES).or(self.find(NODE_TYPES)).is_some()
    }
}

pub(super) fn is_known_header(cells: &Cells) -> bool {
    let keys = Keys::of(cells);
    keys.layout().is_some() || keys.half_layout().is_some() || keys.is_node_header()
}
