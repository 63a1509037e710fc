//! The rows that one layer wrote, and what it kept for the backward pass.

use std::ops::Range;

use linkwise_kernels::{Floats, Kept, Normalised};

use super::engine::Job;
use super::threads::front;

/// From this many edges to a node, fetching its statistics again takes less time than aggregating them again.
pub(crate) const EDGES_PER_KEPT_NODE: usize = 8;

/// Whether a layer keeps these nodes' statistics for the backward pass.
pub(super) fn keeps_statistics(job: Job, layer: usize, nodes: &[u32]) -> bool {
    let work: usize = nodes.iter().map(|&node| job.adjacency.work(node)).sum();
    !job.only_source_sends(layer) && work >= EDGES_PER_KEPT_NODE * nodes.len()
}

#[derive(Default)]
pub(super) struct Sheet {
    pub states: Floats,
    normalised: Floats,
    factors: Floats,
    pooled: Floats,
}

/// Where a layer writes some of its rows.
pub(super) struct Room<'a> {
    pub states: &'a mut [f32],
    pub kept: Option<Kept<&'a mut [f32]>>,
    nodes: usize,
}

/// Shortens a table of `all` rows to the listed ones, which are in rising order.
pub(super) fn keep_rows(table: &mut Floats, all: usize, rows: &[usize]) {
    let width = table.len() / all.max(1);
    let floats = &mut **table;
    for (place, &row) in rows.iter().enumerate().filter(|(place, row)| place != *row) {
        floats.copy_within(row * width..(row + 1) * width, place * width);
    }
    table.reuse(rows.len() * width);
}

impl Sheet {
    /// Room for the rows of these nodes in a layer. `keep` says that a backward pass will follow.
    pub fn room(&mut self, job: Job, layer: usize, nodes: &[u32], keep: bool) -> Room<'_> {
        let shape = &job.network.shape;
        let kept = keep.then(|| {
            let keeps_pooled = keeps_statistics(job, layer, nodes);
            let rows = self.normalised.reuse(nodes.len() * shape.width());
            Kept {
                normalised: Normalised { rows, factors: self.factors.reuse(nodes.len()) },
                pooled: self.pooled.reuse(if keeps_pooled { nodes.len() * shape.pooled_width() } else { 0 }),
            }
        });
        Room { states: self.states.reuse(nodes.len() * shape.width()), kept, nodes: nodes.len() }
    }

    /// Drops what was kept of all rows but these, which move to the front. The states stay as they are.
    pub fn keep_only(&mut self, rows: &[usize]) {
        let all = self.factors.len();
        for table in [&mut self.normalised, &mut self.factors, &mut self.pooled] {
            keep_rows(table, all, rows);
        }
    }

    /// What was kept of some rows.
    pub fn kept(&self, rows: Range<usize>) -> Kept<&[f32]> {
        let [normalised, factors, pooled] = [&self.normalised, &self.factors, &self.pooled].map(|table| {
            let width = table.len() / self.factors.len().max(1);
            &table[rows.start * width..rows.end * width]
        });
        Kept { normalised: Normalised { rows: normalised, factors }, pooled }
    }
}

impl<'a> Room<'a> {
    /// Splits off the room of the first nodes.
    pub fn split_off(&mut self, nodes: usize) -> Self {
        let all = self.nodes;
        self.nodes -= nodes;
        let take = |table: &mut &'a mut [f32]| front(table, table.len() / all * nodes);
        let kept = self.kept.as_mut().map(|Kept { normalised, pooled }| Kept {
            normalised: Normalised { rows: take(&mut normalised.rows), factors: take(&mut normalised.factors) },
            pooled: take(pooled),
        });
        Self { states: take(&mut self.states), kept, nodes }
    }
}
