//! Generalised Bellman-Ford: one solver for every path problem that a semiring describes.
//!
//! An entity's value is the sum (⊕), over the walks from a source to it, of the product (⊗) of each walk's edge values.
//! A [`Search`] runs one of the five built-in [`Method`]s:
//!
//! ```
//! use linkwise::Graph;
//! use linkwise::paths::{Method, Options, Search};
//!
//! let graph = Graph::from_named([("Oslo", "train", "Malmö"), ("Malmö", "ferry", "Lübeck")]);
//! let [oslo, lubeck] = ["Oslo", "Lübeck"].map(|name| graph.entities().get(name).unwrap());
//! let found = Search::new(&graph, Method::Distance, &Options::default())?.run(oslo)?;
//! assert_eq!(found.value(lubeck), 2.0);
//! assert_eq!(found.path(lubeck).unwrap().len(), 2);
//! # Ok::<(), linkwise::Error>(())
//! ```
//!
//! # A semiring of your own
//!
//! Implement [`Semiring`], and give a [`Solver`] the value of each of a graph's [`Links`]. This one finds the length
//! of the shortest paths and how many there are.
//!
//! ```
//! use linkwise::Graph;
//! use linkwise::paths::{Links, Semiring, Solver};
//!
//! struct CountShortest;
//!
//! impl Semiring for CountShortest {
//!     /// A length, and the number of walks that have it.
//!     type Value = (u32, u64);
//!     const ZERO: (u32, u64) = (u32::MAX, 0);
//!     const ONE: (u32, u64) = (0, 1);
//!
//!     fn add(a: (u32, u64), b: (u32, u64)) -> (u32, u64) {
//!         if a.0 == b.0 { (a.0, a.1 + b.1) } else { a.min(b) }
//!     }
//!
//!     fn multiply(a: (u32, u64), b: (u32, u64)) -> (u32, u64) {
//!         (a.0.saturating_add(b.0), a.1 * b.1)
//!     }
//! }
//!
//! let graph = Graph::from_named([("a", "to", "b"), ("a", "to", "c"), ("b", "to", "d"), ("c", "to", "d")]);
//! let [a, d] = ["a", "d"].map(|name| graph.entities().get(name).unwrap());
//! let solver = Solver::<CountShortest>::new(Links::undirected(&graph), |_link| (1, 1));
//! assert_eq!(solver.solve(a, None)?.value(d), (2, 2));
//! # Ok::<(), linkwise::paths::Unsettled>(())
//! ```

mod extrapolate;
mod katz;
mod links;
mod methods;
mod semiring;
mod solver;
mod sweeps;

pub use links::{Link, Links};
pub use methods::{Method, Options, Search};
pub use semiring::{MaxMin, MaxProduct, MinPlus, Semiring, SumProduct};
pub use solver::{Solution, Solver, Unsettled};
