//! Dividing queries into units of work, between which a job reports its progress and can be cancelled.
//!
//! Sizes follow the model and the graph and never the clock, so the same queries are always answered together.

use linkwise_graph::{Id, Query};

use super::Predictor;
use crate::model::Device;

/// A thread's share of a unit passes over about this many triples and entities: a fraction of a second for NBFNet.
const GRAPH_SIZE_PER_THREAD: usize = 1 << 23;
const MOST_QUERIES_PER_THREAD: usize = 1024;
/// For a pruned search, whose cost does not grow with the graph.
const PRUNED_QUERIES_PER_THREAD: usize = 64;
/// For a model with vectors, which compares many queries with the entities in one matrix product.
const VECTOR_QUERIES_PER_THREAD: usize = 512;
const GPU_QUERIES: usize = 1024;

impl Predictor {
    /// How many queries to rank in one unit.
    pub(crate) fn queries_per_unit(&self) -> usize {
        if !self.is_on_cpu() {
            return GPU_QUERIES;
        }
        let per_thread = if self.scope.has_vectors() {
            VECTOR_QUERIES_PER_THREAD
        } else if self.scope.model.is_pruned() {
            PRUNED_QUERIES_PER_THREAD
        } else {
            let graph_size = self.graph().triples().len() + self.graph().entities().len();
            (GRAPH_SIZE_PER_THREAD / graph_size.max(1)).clamp(1, MOST_QUERIES_PER_THREAD)
        };
        per_thread * rayon::current_num_threads()
    }

    /// The positions of the queries, in an order that keeps together those that share work. Path networks share it
    /// among the queries of one relation, and other models among those of one source.
    pub(super) fn working_order(&mut self, queries: &[Query]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..queries.len()).collect();
        if self.scorer.tracer().is_some() || !self.is_on_cpu() {
            order.sort_by_key(|&position| (queries[position].kind, queries[position].source));
        } else {
            order.sort_by_key(|&position| (queries[position].source.index(), queries[position].kind));
        }
        order
    }

    fn is_on_cpu(&self) -> bool {
        matches!(self.scope.model.device(), Device::Cpu(_))
    }
}
