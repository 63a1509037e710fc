//! The propagation engine: NBFNet's layers over only the nodes whose state a query can change and a score can read.
//!
//! A node more than t hops from the source has, after t layers, the state that it would have with no source at all.
//! That *background* is computed once for a group of queries. Each query then recomputes only its *cone*: the nodes
//! within t hops of its source and within T − t hops of a candidate. Gradients that reach the background are summed
//! and sent through it once, so scores and gradients are those of the dense model.
//!
//! Where a cone would hold millions of nodes, a [`pruned`] search picks the edges that the same layers run over.

mod background;
mod bundles;
mod engine;
mod network;
mod node_set;
mod plan;
pub(crate) mod pruned;
mod sheet;
mod starts;
mod summaries;
mod threads;
mod topology;
mod worker;

pub(crate) use engine::{Engine, Job, Request, RequestGradients};
pub(crate) use network::{LayerSpans, Network};
pub(crate) use node_set::ones;
pub(crate) use plan::NODE_COST;
pub(crate) use sheet::EDGES_PER_KEPT_NODE;
pub(crate) use summaries::LOWEST_SUMMARISED_DEGREE;
pub(crate) use threads::for_each;
pub(crate) use topology::Topology;
pub(crate) use worker::Outcome;
