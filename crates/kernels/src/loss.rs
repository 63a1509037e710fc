//! Losses over one query's scores, the true answer's first. A rival whose score is −∞ is left out.
//!
//! The loops have no calls and no branches, so that the compiler vectorises them.

use crate::Isa;
use crate::isa::dispatch;

/// Below this a gradient changes nothing, and its products would be denormal, which some CPUs handle very slowly.
const NEGLIGIBLE: f32 = 1e-18;
/// The partial sums that a reduction keeps.
const LANES: usize = 16;

/// How far a query's scores are from putting its answer first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Loss {
    /// NBFNet's published loss: binary cross-entropy, with the negatives weighted by their own softmax.
    Adversarial {
        /// Lower values put more weight on the hardest negatives.
        temperature: f32,
    },
    /// Cross-entropy of a softmax over the answer and its negatives.
    #[default]
    Softmax,
    /// Binary cross-entropy, summed over the answer and its negatives.
    Binary {
        /// The share of the answer's label that is spread evenly over all of them.
        smoothing: f32,
    },
    /// Binary cross-entropy, summed over candidates that are all wrong, the first too.
    Wrong,
}

impl Loss {
    /// Like [`evaluate`](Self::evaluate), with the same result, but faster on long lists.
    pub fn evaluate_on(self, isa: Isa, scores: &[f32], weight: f32, gradient: &mut [f32]) -> f32 {
        dispatch!(isa, _simd => self.compute(scores, weight, gradient))
    }

    /// Returns `weight` times the loss, and writes its gradient with respect to each score.
    pub fn evaluate(self, scores: &[f32], weight: f32, gradient: &mut [f32]) -> f32 {
        self.compute(scores, weight, gradient)
    }

    #[inline(always)]
    fn compute(self, scores: &[f32], weight: f32, gradient: &mut [f32]) -> f32 {
        let loss = match self {
            Loss::Softmax => {
                let log_sum = softmax(scores, 1.0, gradient);
                gradient[0] -= 1.0;
                log_sum - scores[0]
            }
            Loss::Adversarial { temperature } => adversarial(scores, temperature, gradient),
            Loss::Binary { smoothing } => binary(scores, smoothing, gradient),
            Loss::Wrong => wrong(scores, gradient),
        };
        for value in gradient {
            *value = if value.abs() < NEGLIGIBLE { 0.0 } else { *value * weight };
        }
        loss * weight
    }
}

#[inline(always)]
fn adversarial(scores: &[f32], temperature: f32, gradient: &mut [f32]) -> f32 {
    gradient[0] = -sigmoid(-scores[0]) / 2.0;
    let (rivals, shares) = (&scores[1..], &mut gradient[1..]);
    softmax(rivals, temperature, shares);
    let loss = sum_pairs(
        rivals,
        shares,
        #[inline(always)]
        |score, share| share * softplus(score),
    );
    for (share, &score) in shares.iter_mut().zip(rivals) {
        *share *= sigmoid(score) / 2.0;
    }
    (softplus(-scores[0]) + loss) / 2.0
}

#[inline(always)]
fn binary(scores: &[f32], smoothing: f32, gradient: &mut [f32]) -> f32 {
    let label = smoothing / scores.iter().filter(|&&score| score != f32::NEG_INFINITY).count() as f32;
    for (slope, &score) in gradient.iter_mut().zip(scores) {
        *slope = if score == f32::NEG_INFINITY { 0.0 } else { sigmoid(score) - label };
    }
    gradient[0] -= 1.0 - smoothing;
    let loss = sum_pairs(
        scores,
        scores,
        #[inline(always)]
        |score, _| if score == f32::NEG_INFINITY { 0.0 } else { softplus(score) - label * score },
    );
    loss - (1.0 - smoothing) * scores[0]
}

#[inline(always)]
fn wrong(scores: &[f32], gradient: &mut [f32]) -> f32 {
    for (slope, &score) in gradient.iter_mut().zip(scores) {
        *slope = sigmoid(score);
    }
    sum_pairs(
        scores,
        scores,
        #[inline(always)]
        |score, _| softplus(score),
    )
}

/// Writes the softmax and returns the logarithm of its denominator.
#[inline(always)]
pub fn softmax(scores: &[f32], temperature: f32, shares: &mut [f32]) -> f32 {
    let ((whole, rest), mut tops) = (scores.as_chunks::<LANES>(), [f32::MIN; LANES]);
    for scores in whole {
        for (top, &score) in tops.iter_mut().zip(scores) {
            *top = if score > *top { score } else { *top };
        }
    }
    let (top, sharpness) = (tops.iter().chain(rest).copied().fold(f32::MIN, f32::max), temperature.recip());
    for (share, score) in shares.iter_mut().zip(scores) {
        *share = decay((score - top) * sharpness);
    }
    let sum = sum_pairs(shares, scores, |share, _| share);
    // The sum is below one only if every score is left out.
    let scale = sum.max(1.0).recip();
    for share in shares {
        *share *= scale;
    }
    top * sharpness + sum.ln()
}

#[inline(always)]
pub(crate) fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += term(left[lane], right[lane]);
        }
    }
    sums.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}

/// `exp(x)` for `x ≤ 0`, and zero where that is negligible.
#[inline(always)]
fn decay(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts, the first of which multiplies exactly.
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * LN_2.0 - (rounded - ROUNDER) * LN_2.1;
    let series =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    let power = f32::from_bits((rounded.to_bits() << 23).wrapping_add(1f32.to_bits()));
    if x < -60.0 { 0.0 } else { series * power }
}

/// The logistic function, in a form that loops can vectorise.
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    let small = decay(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

#[inline(always)]
fn softplus(x: f32) -> f32 {
    // ln(1 + e) = 2·atanh(e / (2 + e)), whose series is short because its argument is at most a third.
    let small = decay(-x.abs());
    let z = small / (2.0 + small);
    let w = z * z;
    let series = 1.0 + w * (1.0 / 3.0 + w * (0.2 + w * (1.0 / 7.0 + w * (1.0 / 9.0 + w * (1.0 / 11.0)))));
    (if x > 0.0 { x } else { 0.0 }) + 2.0 * z * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn softmax_gradient_matches_finite_differences() {
        let (scores, mut gradient) = ([0.3, -1.2, 2.0, 0.0], [0.0; 4]);
        Loss::Softmax.evaluate(&scores, 0.5, &mut gradient);
        for at in 0..scores.len() {
            let moved = |step: f32| {
                let mut scores = scores;
                scores[at] += step;
                Loss::Softmax.evaluate(&scores, 0.5, &mut [0.0; 4])
            };
            assert!(((moved(0.01) - moved(-0.01)) / 0.02 - gradient[at]).abs() < 1e-4);
        }
    }

    #[test]
    fn the_series_match_the_standard_library() {
        for x in (-5000..5000).map(|step| step as f32 / 100.0) {
            let power = f64::from(x).exp();
            for (found, expected) in [(sigmoid(x), power / (1.0 + power)), (softplus(x), power.ln_1p())] {
                assert!((f64::from(found) / expected - 1.0).abs() < 1e-6, "{found} is not {expected} at {x}");
            }
        }
    }

    #[test]
    fn rivals_that_are_left_out_change_nothing() {
        for loss in [Loss::Softmax, Loss::Adversarial { temperature: 0.5 }, Loss::Binary { smoothing: 0.2 }] {
            for kept in [&[0.5][..], &[0.5, 2.0]] {
                let (mut expected, mut found) = (vec![0.0; kept.len() + 1], vec![9.0; kept.len() + 1]);
                let value = loss.evaluate(kept, 1.0, &mut expected[..kept.len()]);
                assert_eq!(loss.evaluate(&[kept, &[f32::NEG_INFINITY]].concat(), 1.0, &mut found), value);
                assert_eq!(found, expected);
            }
        }
    }

    #[test]
    fn huge_scores_stay_finite_and_a_nan_does_not() {
        for loss in [Loss::Softmax, Loss::Adversarial { temperature: 0.5 }] {
            let mut gradient = [0.0; 3];
            assert!(loss.evaluate(&[-1e4, 1e4, 0.0], 1.0, &mut gradient).is_finite());
            assert!(gradient[0] < 0.0 && gradient[1] > 0.0 && gradient[2] == 0.0);
            assert!(loss.evaluate(&[0.0, f32::NAN, 0.0], 1.0, &mut gradient).is_nan());
            assert!(loss.evaluate(&[1.0], 1.0, &mut gradient[..1]).is_finite());
        }
    }
}
