//! Link prediction on knowledge graphs without a vector per entity.
//!
//! A [`Dataset`] holds a [`Graph`] and its held-out triples. [`train()`] makes a [`Model`] from one, and [`evaluate`]
//! ranks the held-out triples with it. A [`Session`] predicts, scores and explains by name, on any graph with the
//! model's relations. Under it is the [`Predictor`] that [`Model::prepare`] gives, which does so in ids. All work runs
//! on the current `rayon` thread pool.
//!
//! ```
//! use linkwise::{EvalOptions, Kind, PredictOptions, Query, Settings, Side, evaluate, families, train};
//!
//! // `Dataset::read` reads a file or a folder instead.
//! let settings = Settings { layers: Some(2), max_steps: Some(150), ..Settings::default() };
//! let model = train(&families(0..20, 0), &settings)?;
//!
//! let strangers = families(20..25, 0);
//! assert!(evaluate(&model, &strangers, &EvalOptions::default())?.figures.metrics.means.mrr > 0.6);
//!
//! let graph = &strangers.train;
//! let aunt = strangers.labels.find_relation(graph, "aunt of")?;
//! let query = Query { source: graph.triples()[0].head, kind: Kind::new(aunt, Side::Head) };
//! for answer in &model.prepare(graph)?.predict(&[query], &PredictOptions::default())?[0] {
//!     println!("{} {:.2}", graph.entities().text(answer.triple.head), answer.score);
//! }
//! # Ok::<(), linkwise::Error>(())
//! ```
//!
//! # Cargo features
//!
//! With `default-features = false` the crate has every model, and reads TSV, CSV, JSON, GraphML and the other plain
//! formats, also under gzip. Its API stays the same and every model file opens. A job that needs a feature that is off
//! fails with an error that names the feature.
//!
//! | Feature | On by default | What it adds |
//! |---|---|---|
//! | `archives` | yes | Data sets in zip and tar files |
//! | `compression` | yes | Files under bzip2, xz or zstd |
//! | `download` | yes | Fetching checkpoints, text encoders and data sets |
//! | `parquet` | yes | Reading and writing Parquet |
//! | `pytorch` | yes | Importing ULTRA's PyTorch checkpoints |
//! | `rdf` | yes | N-Triples, N-Quads, Turtle, TriG, RDF/XML and JSON-LD |
//! | `text` | yes | Running a text encoder on the entities' names and descriptions |
//! | `xlsx` | yes | Reading and writing Excel workbooks |
//! | `clap` | no | Taking [`Settings`] from a command line |

// Some helpers serve only parts that can be left out. The full build finds code that nothing uses.
#![cfg_attr(not(all(feature = "pytorch", feature = "text")), allow(dead_code))]

mod affine;
pub mod audit;
mod choices;
pub mod classify;
pub mod discover;
pub mod download;
pub mod edit;
mod error;
pub mod explain;
mod families;
mod hiding;
mod known;
mod leaders;
pub mod model;
pub mod named;
mod nearby;
mod options;
pub mod parameters;
pub mod paths;
mod predict;
mod progress;
mod propagate;
mod random;
pub mod rank;
mod recipe;
mod regression;
mod report;
pub mod selftest;
pub mod session;
mod store;
mod text;
pub mod train;

pub use error::{Error, Result};
pub use families::families;
pub use linkwise_cuda::{Error as GpuError, Gpu};
pub use linkwise_graph as graph;
pub use linkwise_graph::{Dataset, EntityId, Graph, Kind, Message, Query, ReadOptions, RelationId, Side, Triple};
pub use linkwise_graph::{memory, message};
pub use linkwise_kernels::{Isa, Loss};
pub use model::{Model, Settings};
pub use predict::{Answer, Mark, PredictOptions, Predictor};
pub use progress::{Watch, unwatched};
pub use rank::{EvalOptions, Evaluation, evaluate};
pub use session::Session;
pub use store::FORMAT_VERSION;
pub use train::train;

/// Without an early exit, the compiler checks a vector at a time.
fn all_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}
