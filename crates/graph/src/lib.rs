//! Knowledge graphs: names, triples and adjacency. No numerics live here.
//!
//! A [`Vocabulary`] turns the ids in a file into numbers, a [`Triple`] is a fact in those numbers, and a [`Graph`]
//! indexes the facts so that each can be walked from both ends. A [`Dataset`] reads graphs, held-out triples and
//! [`Labels`] from files, and [`split`] holds triples out. Errors and notes are [`Message`]s.
//!
//! ```
//! use linkwise_graph::{Graph, Side};
//!
//! let graph = Graph::from_named([("Oslo", "capital of", "Norway"), ("Bergen", "city in", "Norway")]);
//! let (query, answer) = graph.triples()[0].query(Side::Head);
//! assert_eq!(graph.entities().text(query.source), "Norway");
//! assert_eq!(graph.answers(query).collect::<Vec<_>>(), [answer]);
//! ```
//!
//! The Cargo features `archives`, `compression`, `parquet`, `rdf` and `xlsx` are on by default. Without one, a file of
//! its format is still recognised, and the error names the feature: a module in `left_out/` takes the real one's place.

// Some helpers serve only formats that can be left out. The full build finds code that nothing uses.
#![cfg_attr(not(all(feature = "archives", feature = "parquet", feature = "rdf", feature = "xlsx")), allow(dead_code))]

mod column;
mod components;
mod dataset;
mod editor;
mod error;
mod features;
mod files;
mod generate;
mod graph;
mod id_sets;
mod ids;
mod inspect;
mod labels;
pub mod memory;
pub mod message;
mod negatives;
mod npy;
mod numbered;
mod pack;
#[cfg_attr(not(feature = "parquet"), path = "left_out/parquet_writer.rs")]
mod parquet_writer;
mod patch;
mod prefixes;
mod quoting;
mod read;
pub mod split;
mod table_writer;
mod text;
mod twins;
mod vector_writer;
mod vocabulary;
#[cfg_attr(not(feature = "xlsx"), path = "left_out/workbook_writer.rs")]
mod workbook_writer;

pub use dataset::{Dataset, FileReport, Inference, Parts, Reading, WeightedRow};
pub use editor::Editor;
pub use error::{Error, Location, Result};
pub use features::Features;
pub use files::{FolderClaim, OutputClaim, abandon_outputs, check_output, check_writable, write_atomically};
pub use generate::{GenerateOptions, Generated, generate};
pub use graph::{Edge, Graph};
use id_sets::IdSets;
pub use ids::{EntityId, Id, Kind, Query, RelationId, Side, Triple};
pub use inspect::{Degrees, InferenceSummary, Inspection, Leakage, RelationPair, RelationSummary, TypeCount, inspect};
pub use labels::Labels;
pub use message::Message;
pub use negatives::FixedNegatives;
pub use prefixes::Prefixes;
pub use read::{
    ArrivingQueries, ClassRow, NodeTable, class_file, panic_becomes_error, read_classes, read_false_triples,
};
pub use read::{
    ColumnRow, DEFAULT_RELATION, EntityRow, Frame, QueryRow, ReadOptions, Records, TripleRow, read_columns,
    read_entities, read_queries, read_triples,
};
pub use split::{HeldOut, HoldOut, Latest, Split, SplitFolder, SplitOptions};
pub use table_writer::{Cell, TableFormat, TableWriter};
pub use text::printable;
pub use vector_writer::VectorFile;
pub use vocabulary::Vocabulary;
