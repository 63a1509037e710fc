//! Counting how an answer's score compares with its rivals'.

use std::ops::{Add, Sub};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub rivals: u32,
    /// The rivals with a higher score.
    pub better: u32,
    /// The rivals with the same score.
    pub tied: u32,
}

pub(crate) fn compare(rival_scores: impl Iterator<Item = f32>, score: f32) -> Tally {
    let one = |rival: f32| Tally { rivals: 1, better: u32::from(rival > score), tied: u32::from(rival == score) };
    rival_scores.map(one).fold(Tally::default(), Add::add)
}

impl Add for Tally {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { rivals: self.rivals + other.rivals, better: self.better + other.better, tied: self.tied + other.tied }
    }
}

impl Sub for Tally {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { rivals: self.rivals - other.rivals, better: self.better - other.better, tied: self.tied - other.tied }
    }
}
