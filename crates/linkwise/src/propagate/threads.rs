//! Tasks that threads take as they come free. Only sums across tasks would make the order matter.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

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
