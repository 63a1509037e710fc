//! Knowledge graphs: names, triples and adjacency. No numerics live here.
//!
//! A [`Vocabulary`] turns the ids in a file into numbers, a [`Triple`] is a fact in those numbers, and a [`Graph`]
//! indexes the facts so that each can be walked from both ends.
//!
//! ```
//! use linkwise_graph::{Graph, Side};
//!
//! let graph = Graph::from_named([("Oslo", "capital of", "Norway"), ("Bergen", "city in", "Norway")]);
//! let (query, answer) = graph.triples()[0].query(Side::Head);
//! assert_eq!(graph.entities().text(query.source), "Norway");
//! assert_eq!(graph.answers(query).collect::<Vec<_>>(), [answer]);
//! ```

mod graph;
mod ids;
mod vocabulary;

pub use graph::{Edge, Graph};
pub use ids::{EntityId, Id, Kind, Query, RelationId, Side, Triple};
pub use vocabulary::Vocabulary;
