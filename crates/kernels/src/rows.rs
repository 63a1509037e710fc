//! Element-wise work on single rows of a table, in plain loops that the compiler vectorises for each instruction set.

use crate::Isa;
use crate::isa::dispatch;

/// `sum += values`
pub fn add(isa: Isa, sum: &mut [f32], values: &[f32]) {
    dispatch!(isa, _simd => for (sum, value) in sum.iter_mut().zip(values) {
        *sum += value;
    })
}

/// Adds the listed rows of a table, whose rows are as long as `sum`.
pub fn add_rows(isa: Isa, sum: &mut [f32], table: &[f32], rows: &[u32]) {
    let (width, (fours, rest)) = (sum.len(), rows.as_chunks::<4>());
    let row = |row: u32| &table[row as usize * width..][..width];
    fours.iter().for_each(|four| add_four(isa, sum, four.map(row)));
    rest.iter().for_each(|&one| add(isa, sum, row(one)));
}

fn add_four(isa: Isa, sum: &mut [f32], [a, b, c, d]: [&[f32]; 4]) {
    dispatch!(isa, _simd => for (sum, ((a, b), (c, d))) in sum.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d))) {
        *sum += (a + b) + (c + d);
    })
}

/// Moves `mean` toward `values`, keeping this share of the gap.
pub fn blend(isa: Isa, mean: &mut [f32], kept: f32, values: &[f32]) {
    dispatch!(isa, _simd => for (mean, value) in mean.iter_mut().zip(values) {
        *mean = value + kept * (*mean - value);
    })
}

/// Dropout whose masks are a function of a key, so that none is stored and the backward pass is the same call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dropout {
    /// The share of the values that become zero.
    pub rate: f32,
    /// What decides the masks.
    pub key: u32,
}

/// Chris Wellons's `lowbias32` permutation.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}

impl Dropout {
    /// It changes nothing.
    pub const NONE: Self = Self { rate: 0.0, key: 0 };

    /// An independent dropout for each label.
    pub fn at(self, label: u32) -> Self {
        Self { key: scramble(scramble(self.key) ^ label), ..self }
    }

    /// Zeroes some values, and scales the others up to keep the mean.
    pub fn apply(self, isa: Isa, values: &mut [f32]) {
        if self.rate == 0.0 {
            return;
        }
        let (threshold, gain) = ((f64::from(self.rate) * 2f64.powi(32)) as u32, (1.0 - self.rate).recip());
        dispatch!(isa, _simd => for (index, value) in values.iter_mut().enumerate() {
            *value *= if scramble(self.key.wrapping_add(index as u32)) < threshold { 0.0 } else { gain };
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropout_drops_its_share_and_labels_are_independent() {
        let dropped = |label| {
            let mut values = vec![1.0; 40_000];
            Dropout { rate: 0.25, key: 7 }.at(label).apply(Isa::preferred(), &mut values);
            assert!((values.iter().sum::<f32>() / 40_000.0 - 1.0).abs() < 0.02);
            values.into_iter().map(|value| value == 0.0)
        };
        let in_both = dropped(0).zip(dropped(1)).filter(|&(first, second)| first && second).count();
        assert!((2300..2700).contains(&in_both), "{in_both} is not a sixteenth");
    }
}
