//! The figures of an inspection.

use serde::Serialize;

use crate::FileReport;
use crate::message::{Message, Wording};

/// The report of [`inspect`](crate::inspect()). Figures are those of the training graph unless they say otherwise.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// Distinct triples.
    pub triples: usize,
    /// Entities, with those that occur only in the splits ranked on this graph.
    pub entities: usize,
    /// Relations, with those that occur only in other splits.
    pub relations: usize,
    /// Rows that repeat an earlier triple.
    pub duplicates: usize,
    /// Triples whose head is their tail.
    pub self_loops: usize,
    /// Other triples that are also stored the other way round.
    pub mirrored: usize,
    /// Whether that is so for all of them.
    pub fully_mirrored: bool,
    /// RDF statements about literals that were left out.
    pub literals: usize,
    /// Whether triples have weights.
    pub weighted: bool,
    /// Triples per entity, as head or tail.
    pub degrees: Degrees,
    /// Connected components, whatever the direction of edges. An isolated entity is one.
    pub components: usize,
    /// The entities in the largest component.
    pub largest_component: usize,
    /// The entities that have a name.
    pub named_entities: usize,
    /// The entity types, commonest first.
    pub types: Vec<TypeCount>,
    /// The relations, commonest first.
    pub by_relation: Vec<RelationSummary>,
    /// The relations of which at least half the triples are mirrored.
    pub symmetric_relations: Vec<String>,
    /// Relations that state the same facts in opposite directions.
    pub inverse_relations: Vec<RelationPair>,
    /// Relations that state the same facts in the same direction.
    pub duplicate_relations: Vec<RelationPair>,
    /// The size of the inference graph, if there is one.
    pub inference: Option<InferenceSummary>,
    /// For each held-out split, how much of it the graph gives away.
    pub leakage: Vec<Leakage>,
    /// How each file was read.
    pub files: Vec<FileReport>,
    /// The data set's [notes](crate::Dataset::notes).
    pub notes: Vec<Message>,
    /// They shorten the IRIs of the report for people.
    #[serde(skip)]
    pub prefixes: crate::Prefixes,
}

impl Inspection {
    /// The same report, with its notes in a front end's words.
    pub fn worded(self, wording: &dyn Wording) -> Self {
        Self { notes: self.notes.iter().map(|note| note.worded(wording).into()).collect(), ..self }
    }
}

/// The spread of the entities' degrees.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Degrees {
    /// The lowest.
    pub min: usize,
    /// The middle one.
    pub median: usize,
    /// The mean.
    pub mean: f64,
    /// The highest.
    pub max: usize,
    /// An entity with the highest.
    pub hub: Option<String>,
    /// The entities without an edge.
    pub isolated: usize,
}

/// An entity type and its size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TypeCount {
    /// The type.
    pub name: String,
    /// The entities that have it.
    pub entities: usize,
}

/// One relation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RelationSummary {
    /// Its id.
    pub relation: String,
    /// Its name.
    pub name: Option<String>,
    /// Its triples.
    pub triples: usize,
    /// The share of those that are also stored the other way round.
    pub mirrored_share: f64,
}

impl RelationSummary {
    pub(super) fn is_symmetric(&self) -> bool {
        self.mirrored_share >= 0.5
    }
}

/// Two relations that repeat each other.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RelationPair {
    /// Their ids.
    pub relations: [String; 2],
    /// For each, the share of its triples that the other repeats.
    pub shares: [f64; 2],
}

/// The graph of an inductive data set.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InferenceSummary {
    /// Distinct triples.
    pub triples: usize,
    /// Entities.
    pub entities: usize,
    /// The entities that the training graph has too.
    pub shared_entities: usize,
}

/// A held-out split, compared with the graph on which it is ranked. All figures count its triples.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Leakage {
    /// `valid`, `test` or `inference-valid`.
    pub split: &'static str,
    /// All of them.
    pub triples: usize,
    /// Those that the graph states.
    pub in_graph: usize,
    /// Those that the validation triples of the same graph hold too.
    pub in_valid: usize,
    /// Those that the graph states the other way round.
    pub mirrored: usize,
    /// Those that the graph states under an inverse or duplicate relation.
    pub inverse_or_duplicate: usize,
    /// Those with an entity that has no edge in the graph.
    pub unseen_entity: usize,
    /// Those whose relation has no training triple.
    pub unseen_relation: usize,
    /// Those whose two entities no path of the graph joins, whatever the direction of its edges.
    pub no_path: usize,
}
