//! Sharing tasks out: as threads come free or, where sums across tasks make the order matter, in fixed turns.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use linkwise_kernels::Adjacency;
use rayon::prelude::*;

use super::plan::{NODE_COST, node_cost};

/// Pieces per thread. Taking turns evens out what the cost estimate misses between hubs and leaves.
const TURNS: usize = 8;
/// Below this, handing a piece to another thread takes longer than doing it.
const SMALLEST_PIECE: usize = 200 * NODE_COST;

pub(super) fn in_order<R>(mut results: Vec<(usize, R)>) -> Vec<R> {
    results.sort_unstable_by_key(|(task, _)| *task);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs the tasks, each with one of the `locals`, and returns their results in order.
pub(crate) fn for_each<L: Send, R: Send>(
    locals: Vec<L>,
    tasks: usize,
    run: impl Fn(&mut L, usize) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < tasks);
    let results = locals.into_par_iter().take(tasks).flat_map_iter(|mut local| {
        std::iter::from_fn(take).map(|task| (task, run(&mut local, task))).collect::<Vec<_>>()
    });
    in_order(results.collect())
}

/// Runs each task with a fixed one of the `locals`, so that every sum is taken in the same order in every run.
pub(super) fn deal<L: Send, T: Send>(locals: &mut [L], tasks: impl Iterator<Item = T>, run: impl Fn(&mut L, T) + Sync) {
    let mut hands: Vec<Vec<T>> = locals.iter().map(|_| Vec::new()).collect();
    tasks.enumerate().for_each(|(index, task)| hands[index % locals.len()].push(task));
    hands.retain(|hand| !hand.is_empty());
    locals.par_iter_mut().zip(hands).for_each(|(local, hand)| hand.into_iter().for_each(|task| run(local, task)));
}

/// Splits off the part of a table that the next task writes.
pub(super) fn front<'a>(floats: &mut &'a mut [f32], len: usize) -> &'a mut [f32] {
    floats.split_off_mut(..len).expect("the tasks' parts lie in the table")
}

/// Cuts a layer's nodes into stretches of about equal cost. The cuts depend on nothing but the arguments.
pub(super) fn pieces(adjacency: &Adjacency, nodes: &[u32], threads: usize) -> Vec<Range<usize>> {
    let cost = |node: u32| node_cost(adjacency, node);
    let total: usize = nodes.iter().map(|&node| cost(node)).sum();
    let turns = (total / (threads * SMALLEST_PIECE)).clamp(1, TURNS);
    let share = total.div_ceil(threads * turns).max(SMALLEST_PIECE);
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut spent = 0;
    for (index, &node) in nodes.iter().enumerate() {
        spent += cost(node);
        if spent >= share * (pieces.len() + 1) || index + 1 == nodes.len() {
            pieces.push(start..index + 1);
            start = index + 1;
        }
    }
    pieces
}
