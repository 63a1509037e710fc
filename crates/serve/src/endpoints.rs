//! What the API takes. Requests are checked against this, and the OpenAPI description is made from it.

/// The most answers to a query, and the most entities in a list.
const MOST_ANSWERS: usize = 1000;
/// The most rows of `discover` and `audit`, and the most items in a body.
pub const MOST_ROWS: usize = 10_000;
const MOST_PATHS: usize = 50;
pub const MOST_BODY_BYTES: usize = 1 << 20;

pub struct Endpoint {
    pub path: &'static str,
    pub summary: &'static str,
    pub parameters: &'static [Parameter],
    /// The schema of the list that it is posted. None if it is a GET.
    pub body: Option<&'static str>,
    /// The name of its result's schema.
    pub result: &'static str,
}

pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Required,
    /// Text that may be given several times.
    Repeated,
    Switch,
    /// The first is the default.
    OneOf(&'static [&'static str]),
    Count {
        least: usize,
        most: usize,
        default: Option<usize>,
    },
}

const fn parameter(name: &'static str, kind: Kind, help: &'static str) -> Parameter {
    Parameter { name, kind, help }
}

const fn k(default: usize, most: usize, help: &'static str) -> Parameter {
    parameter("k", Kind::Count { least: 1, most, default: Some(default) }, help)
}

const fn get(path: &'static str, result: &'static str, summary: &'static str) -> Endpoint {
    Endpoint { path, summary, parameters: &[], body: None, result }
}

const HEAD: Parameter = parameter("head", Kind::Required, "The head's id or name");
const RELATION: Parameter = parameter("relation", Kind::Required, "The relation's id or name");
const TAIL: Parameter = parameter("tail", Kind::Required, "The tail's id or name");
const SIDE: Parameter = parameter("side", Kind::OneOf(&["tail", "head"]), "The end that is predicted");
const HIDE: Parameter = parameter("hide", Kind::Switch, "Hide each triple that the graph states while it is scored");
const SUPPOSE: Parameter =
    parameter("suppose", Kind::Text, "A JSON list of edits. The answer is as if they were made, and nothing is stored");
const RELATIONS: Parameter =
    parameter("relation", Kind::Repeated, "Only these relations, and not all that the model has learned");
const PROGRESS: Parameter = parameter(
    "progress",
    Kind::Switch,
    "Answer in lines of JSON: any number with `done` and `total`, then one with `result` and `notes`, or an error",
);

pub const HEALTH: Endpoint = get("/api/health", "Health", "Whether the server is up. It needs no token");

pub const OPENAPI: Endpoint = get("/api/openapi.json", "Object", "This description");

pub const OVERVIEW: Endpoint = get("/api/overview", "Overview", "The graph's types and relations, and the model");

pub const SEARCH: Endpoint = Endpoint {
    parameters: &[
        parameter("q", Kind::Text, "Part of a name or an id. Without it, the entities with most facts are listed"),
        parameter("type", Kind::Text, "Only entities of exactly this type"),
        k(10, MOST_ANSWERS, "How many entities to give"),
    ],
    ..get("/api/search", "Entities", "Entities by a part of their name or id, the best match first")
};

pub const ENTITY: Endpoint = Endpoint {
    parameters: &[
        parameter("id", Kind::Required, "Its id or name"),
        k(20, MOST_ANSWERS, "How many facts to give of each relation and side"),
        parameter("offset", Kind::Count { least: 0, most: u32::MAX as usize, default: Some(0) }, "How many to skip"),
    ],
    ..get("/api/entity", "EntityPage", "An entity and its facts")
};

pub const PREDICT: Endpoint = Endpoint {
    parameters: &[
        Parameter { kind: Kind::Text, ..HEAD },
        Parameter { kind: Kind::Text, ..RELATION },
        Parameter { kind: Kind::Text, ..TAIL },
        k(10, MOST_ANSWERS, "How many answers to give"),
        parameter("type", Kind::Text, "Only entities of this type can be answers"),
        parameter("include_known", Kind::Switch, "Also give stated facts, their mirrors, and the asked entity"),
        parameter("explain", Kind::Switch, "Add the path that raises each answer's score most"),
        parameter("descriptions", Kind::Switch, "Add the descriptions of each head and tail"),
        SUPPOSE,
    ],
    ..get("/api/predict", "Rows", "The best answers, given two of head, relation and tail")
};

pub const SCORE: Endpoint = Endpoint {
    parameters: &[HEAD, RELATION, TAIL, SIDE, HIDE, SUPPOSE],
    ..get("/api/score", "Rows", "The score of one triple, in a list")
};

pub const SCORE_MANY: Endpoint = Endpoint {
    parameters: &[SIDE, HIDE, SUPPOSE],
    body: Some("Fact"),
    ..get("/api/score", "Rows", "The scores of many triples, in their order")
};

pub const EXPLAIN: Endpoint = Endpoint {
    parameters: &[
        HEAD,
        RELATION,
        TAIL,
        SIDE,
        parameter("k", Kind::Count { least: 0, most: MOST_PATHS, default: Some(5) }, "How many paths to give"),
        SUPPOSE,
    ],
    ..get("/api/explain", "Explanation", "The paths that raise a triple's score most, and the score without each")
};

pub const DISCOVER: Endpoint = Endpoint {
    parameters: &[
        RELATIONS,
        k(50, MOST_ROWS, "How many facts to give"),
        parameter("head_type", Kind::Text, "Only heads of this type"),
        parameter("tail_type", Kind::Text, "Only tails of this type"),
        parameter(
            "per_entity",
            Kind::Count { least: 1, most: MOST_ROWS, default: None },
            "The most rows of one entity",
        ),
        parameter(
            "budget",
            Kind::Text,
            "About how long to search on two cores, such as 30s; 5m by default, 1h at most",
        ),
        parameter("seed", Kind::Count { least: 0, most: u32::MAX as usize, default: Some(0) }, "The random seed"),
        parameter("explain", Kind::Switch, "Add the path that raises each fact's score most"),
        PROGRESS,
    ],
    ..get("/api/discover", "Rows", "The likeliest facts that the graph lacks")
};

pub const AUDIT: Endpoint = Endpoint {
    parameters: &[RELATIONS, k(50, MOST_ROWS, "How many facts to give"), PROGRESS],
    ..get("/api/audit", "Rows", "The stated facts that the rest of the graph supports least")
};

pub const EVAL: Endpoint = Endpoint {
    parameters: &[PROGRESS],
    ..get("/api/eval", "Evaluation", "How the model ranks up to 500 held-out facts, on the data before any edit")
};

pub const EDIT: Endpoint = Endpoint {
    body: Some("Edit"),
    ..get("/api/edits", "Applied", "Makes all of these edits or none, and answers once they are on the disk")
};

pub const CHANGES: Endpoint = Endpoint {
    parameters: &[k(1000, MOST_ROWS, "How many of each to list")],
    ..get("/api/edits", "Changes", "The entities and facts that have been added and removed, in all")
};

pub const DECISIONS: Endpoint = Endpoint {
    parameters: &[parameter("format", Kind::OneOf(&["json", "tsv", "csv", "xlsx"]), "The format of the list")],
    ..get("/api/decisions", "Rows", "The facts that have been accepted or rejected")
};

pub const ALL: [&Endpoint; 15] = [
    &HEALTH,
    &OPENAPI,
    &OVERVIEW,
    &SEARCH,
    &ENTITY,
    &PREDICT,
    &SCORE,
    &SCORE_MANY,
    &EXPLAIN,
    &DISCOVER,
    &AUDIT,
    &EVAL,
    &EDIT,
    &CHANGES,
    &DECISIONS,
];
