//! The column names that are understood. A new export format is a new row here.

use super::row::Cells;

/// The names of the head and tail columns in one kind of file, and whatever else is unusual about it.
pub(super) struct Layout {
    pub name: &'static str,
    pub head: &'static str,
    pub tail: &'static str,
    relation: Option<&'static str>,
    /// Whether the words are so short that they could be ids, and count only beside the relation's.
    terse: bool,
    /// Whether columns with unknown names are properties of the edge, and never its relation.
    pub has_properties: bool,
    /// Whether heads and tails are numbered apart.
    has_two_sets: bool,
}

const fn layout(name: &'static str, head: &'static str, tail: &'static str) -> Layout {
    Layout { name, head, tail, relation: None, terse: false, has_properties: false, has_two_sets: false }
}

/// In order of preference: beside `subject` and `object`, a `source` column says where a fact came from.
const LAYOUTS: &[Layout] = &[
    Layout { relation: Some("relation"), ..layout("PrimeKG", "xindex", "yindex") },
    Layout { has_properties: true, ..layout("Neo4j", ":startid", ":endid") },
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
    layout("Pathway Commons", "participanta", "participantb"),
    Layout { has_two_sets: true, ..layout("MovieLens", "userid", "movieid") },
    Layout { has_two_sets: true, ..layout("", "userid", "itemid") },
    Layout { relation: Some("r"), terse: true, ..layout("", "h", "t") },
    Layout { relation: Some("p"), terse: true, ..layout("", "s", "o") },
];

/// `predicate` comes early because KGX has both it and `relation`.
pub(super) const RELATIONS: &[&str] = &[
    ":type",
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
    "labele",
    "property",
    "interaction",
    "interactiontype",
];
/// Words that often mean the relation, and sometimes something else.
pub(super) const VAGUE_RELATIONS: &[&str] = &["type", "label", "edge", "kind"];

pub(super) const WEIGHTS: &[&str] = &["weight", "edgeweight"];
pub(super) const TIMES: &[&str] = &["time", "timestamp", "ts", "date", "datetime", "year", "createdat", "timeset"];
/// Numbers that may be weights.
pub(super) const QUANTITIES: &[&str] =
    &["value", "score", "count", "rating", "confidence", "probability", "distance", "cost", "strength", "amount"];
/// What exports say about an edge, beside its relation or in place of one.
pub(super) const DETAILS: &[&str] = &["description", "rating", "rank", "combineddegree", "textunitids"];

/// The name and type columns of heads and of tails, in files that carry them beside each triple.
pub(super) const END_NAMES: [&[&str]; 2] = [&["xname", "headname", "sourcename"], &["yname", "tailname", "targetname"]];
pub(super) const END_TYPES: [&[&str]; 2] = [&["xtype", "headtype", "sourcetype"], &["ytype", "tailtype", "targettype"]];

/// The columns that state the sets of ids of heads and of tails, as `split` writes them.
pub(super) const SETS: [&str; 2] = ["headset", "tailset"];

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
pub(super) const NODE_DESCRIPTIONS: &[&str] =
    &["description", "desc", "definition", "def", "abstract", "summary", "overview", "comment", "text"];
pub(super) const NODE_TYPES: &[&str] =
    &[":label", "type", "types", "nodetype", "entitytype", "kind", "category", "class", "labels", "labelv"];

/// Whether a column numbers the rows, weighs them or describes their ends.
pub(super) fn is_bookkeeping(key: &str) -> bool {
    let is_of_an_end = END_NAMES.iter().chain(&END_TYPES).any(|keys| keys.contains(&key));
    let is_number_of_row = ["", "id", ":id", "index", "unnamed0", "humanreadableid"].contains(&key);
    is_of_an_end || is_number_of_row || WEIGHTS.contains(&key) || SETS.contains(&key)
}

/// A column's name without case, spaces and punctuation. Of Neo4j's `name:kind(group)`, the part that matters.
pub(super) fn key(name: &str) -> String {
    // APOC's own columns stand beside properties that may be spelled alike.
    let name = match name {
        "_id" => ":ID",
        "_labels" => ":LABEL",
        "_start" => ":START_ID",
        "_end" => ":END_ID",
        "_type" => ":TYPE",
        _ => name,
    };
    let plain = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    let Some((before, kind)) = name.split_once(':') else { return plain(name) };
    let kind: String = plain(kind.split(['(', '{']).next().unwrap_or(kind));
    match kind.as_str() {
        "id" | "label" | "type" | "startid" | "endid" => format!(":{kind}"),
        "string" | "int" | "long" | "float" | "double" | "boolean" | "date" | "datetime" | "token" => plain(before),
        _ => plain(name),
    }
}

/// What a key is the id of: `movie` for `movieid`.
pub(super) fn stem(key: &str) -> &str {
    key.strip_suffix("id").or_else(|| key.strip_suffix("index")).filter(|stem| !stem.is_empty()).unwrap_or(key)
}

/// The set of ids in a name such as Neo4j's `:START_ID(Reader)`.
pub(super) fn id_group(name: &str) -> Option<&str> {
    let (group, _) = name.split_once('(')?.1.split_once(')')?;
    Some(group).filter(|group| key(name).starts_with(':') && !group.is_empty())
}

impl Layout {
    /// The names that leave no doubt that a column is the relation, best first.
    pub fn relation_words(&self) -> Vec<&'static str> {
        self.relation.iter().chain(RELATIONS).copied().collect()
    }

    fn with_ends(ends: [&str; 2]) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| ends == [layout.head, layout.tail] || ends == [layout.tail, layout.head])
    }

    /// Whether these keys are a known pair.
    pub fn has_ends(ends: [&str; 2]) -> bool {
        Self::with_ends(ends).is_some()
    }

    /// The sets of ids under these keys, if they are known to be two.
    pub fn sets_of(ends: [&str; 2]) -> Option<[&str; 2]> {
        Self::with_ends(ends)?.has_two_sets.then(|| ends.map(stem))
    }
}

/// The keys of a row that may be a header.
#[derive(Default)]
pub(super) struct Keys(pub Vec<String>);

impl Keys {
    pub fn of(cells: &Cells) -> Self {
        Self(cells.iter().map(key).collect())
    }

    /// The column of the first of these names that is present.
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        self.all(names).next()
    }

    /// The column of each of these names that is present, in their order.
    pub fn all<'a>(&'a self, names: &'a [&'a str]) -> impl Iterator<Item = usize> {
        names.iter().filter_map(|name| self.0.iter().position(|key| key == name))
    }

    /// The first layout that the header has both ends of.
    pub fn layout(&self) -> Option<&'static Layout> {
        let has = |name| self.find(&[name]).is_some();
        LAYOUTS
            .iter()
            .find(|layout| has(layout.head) && has(layout.tail) && (!layout.terse || layout.relation.is_some_and(has)))
    }

    /// The layout with these ends, if the header has them.
    pub fn layout_of(&self, head: &str, tail: &str) -> Option<&'static Layout> {
        Layout::with_ends([head, tail]).filter(|_| self.all(&[head, tail]).count() == 2)
    }

    /// The first layout that the header has one end and the relation of, as a file of queries may.
    pub fn half_layout(&self) -> Option<&'static Layout> {
        let fits =
            |layout: &&Layout| self.find(&[layout.head, layout.tail]).is_some() && self.relation(layout).is_some();
        LAYOUTS.iter().filter(|layout| !layout.terse).find(fits)
    }

    /// The column whose name alone speaks most for its being the relation.
    pub fn relation(&self, layout: &Layout) -> Option<usize> {
        self.find(&layout.relation_words()).or_else(|| self.find(VAGUE_RELATIONS))
    }

    /// Whether it has ids and descriptions. Many other tables have too, so that counts only in a file of nodes.
    pub fn describes_ids(&self) -> bool {
        self.find(NODE_IDS).is_some() && self.find(NODE_DESCRIPTIONS).is_some()
    }

    pub fn is_node_header(&self) -> bool {
        let has_names = self.find(NODE_NAMES).is_some();
        let has_types = self.find(NODE_TYPES).is_some();
        // Such as `movieId` beside `title`, and `item` beside `itemLabel`.
        let has_ids = self.find(NODE_IDS).is_some() || self.0.iter().any(|key| key.ends_with("id"));
        let first = self.0.first().map_or("", |key| stem(key));
        let names_first = self.find(&[&format!("{first}name"), &format!("{first}label")]).is_some();
        has_ids && (has_names || has_types) || has_names && has_types || names_first && !first.is_empty()
    }
}

pub(super) fn is_known_header(cells: &Cells) -> bool {
    let keys = Keys::of(cells);
    keys.layout().is_some() || keys.half_layout().is_some() || keys.is_node_header()
}
