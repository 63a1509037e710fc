//! The order in which an epoch visits the triples. It is a function of the seed and the epoch's number.

use std::ops::Range;

use linkwise_graph::Side;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::task::Task;
use crate::random::{Purpose, stream};

pub(super) struct Epoch {
    pub number: u64,
    /// Per task, the positions of its examples each shifted above a bit for the end that is asked for.
    examples: Vec<Vec<u32>>,
    /// Each step's task, and its stretch of that task's examples.
    steps: Vec<(usize, Range<usize>)>,
}

pub(super) fn steps_per_epoch(tasks: &[Task], batch_size: usize) -> u64 {
    tasks.iter().map(|task| task.examples.len().div_ceil(batch_size) as u64).sum()
}

impl Epoch {
    pub fn new(tasks: &[Task], batch_size: usize, seed: u64, number: u64) -> Self {
        let (mut random, mut steps) = (stream(seed, Purpose::Order, [number, 0]), Vec::new());
        let shuffled = |(index, task): (usize, &Task)| {
            // Each triple is asked from one end in an even epoch, and from the other in the next.
            let mut sides = stream(seed, Purpose::Sides, [number / 2, index as u64]);
            let with_side = |position: u32| position << 1 | u32::from(sides.random::<bool>() ^ (number % 2 == 1));
            let (len, count) = (task.examples.len(), task.examples.len().div_ceil(batch_size));
            let mut examples: Vec<_> = (0..len as u32).map(with_side).collect();
            examples.shuffle(&mut random);
            // Equal steps, since a last one of a few triples would move the weights as far as any other.
            steps.extend((0..count).map(|step| (index, step * len / count..(step + 1) * len / count)));
            examples
        };
        let examples = tasks.iter().enumerate().map(shuffled).collect();
        steps.shuffle(&mut random);
        Self { number, examples, steps }
    }

    pub fn step(&self, within: usize) -> (usize, Vec<(u32, Side)>) {
        let (task, stretch) = &self.steps[within];
        let examples = self.examples[*task][stretch.clone()].iter();
        (*task, examples.map(|entry| (entry >> 1, Side::BOTH[(entry & 1) as usize])).collect())
    }
}
