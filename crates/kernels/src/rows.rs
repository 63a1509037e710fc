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

/// One step of [`Adam`](crate::Adam) for rows that are updated only when a batch touches them.
#[derive(Clone, Copy, Debug)]
pub struct RowAdam {
    size: f32,
    unbias: f32,
    shrink: f32,
}

impl RowAdam {
    const BETAS: (f32, f32) = (0.9, 0.999);
    const EPSILON: f32 = 1e-8;

    /// Step number `step`, counted from one.
    pub fn new(step: u64, rate: f32, decay: f32) -> Self {
        let correction = |beta: f32| (1.0 - f64::from(beta).powf(step as f64)) as f32;
        let unbias = correction(Self::BETAS.1).sqrt().recip();
        Self { size: rate / correction(Self::BETAS.0), unbias, shrink: 1.0 - rate * decay }
    }

    /// Updates a row and its two moments.
    pub fn apply(self, isa: Isa, gradient: &[f32], weights: &mut [f32], mean: &mut [f32], square: &mut [f32]) {
        dispatch!(isa, _simd => self.update(gradient, weights, mean, square))
    }

    #[inline(always)]
    fn update(self, gradient: &[f32], weights: &mut [f32], mean: &mut [f32], square: &mut [f32]) {
        // Denormal moments would be very slow on some CPUs.
        let flush = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
        for ((weight, gradient), (mean, square)) in weights.iter_mut().zip(gradient).zip(mean.iter_mut().zip(square)) {
            *mean = flush(Self::BETAS.0 * *mean + (1.0 - Self::BETAS.0) * gradient);
            *square = flush(Self::BETAS.1 * *square + (1.0 - Self::BETAS.1) * gradient * gradient);
            *weight = *weight * self.shrink - self.size * *mean / (square.sqrt() * self.unbias + Self::EPSILON);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Adam;

    #[test]
    fn a_row_that_is_always_touched_moves_as_under_dense_adam() {
        for isa in Isa::available() {
            let start: Vec<f32> = (0..37).map(|index| (index as f32).sin()).collect();
            let (mut dense, mut expected) = (Adam::new(start.len()), start.clone());
            let (mut own, mut found) = (Adam::new(start.len()), start);
            for step in 1..=5 {
                let gradient: Vec<f32> = expected.iter().map(|weight| 3.0 * weight * weight).collect();
                dense.apply(step, 0.1, 0.05, &gradient, &mut expected);
                RowAdam::new(step, 0.1, 0.05).apply(isa, &gradient, &mut found, &mut own.mean, &mut own.square);
            }
            assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-6));
        }
    }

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
