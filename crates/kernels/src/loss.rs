//! Losses over one query's scores, the true answer's first.

/// Below this a gradient changes nothing, and its products would be denormal, which some CPUs handle very slowly.
const NEGLIGIBLE: f32 = 1e-18;

/// How far a query's scores are from putting its answer first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// NBFNet's published loss: binary cross-entropy, with the negatives weighted by their own softmax.
    Adversarial {
        /// Lower values put more weight on the hardest negatives.
        temperature: f32,
    },
    /// Cross-entropy of a softmax over the answer and its negatives.
    Softmax,
}

impl Loss {
    /// Returns `weight` times the loss, and writes its gradient with respect to each score.
    pub fn evaluate(self, scores: &[f32], weight: f32, gradient: &mut [f32]) -> f32 {
        let loss = match self {
            Loss::Softmax => {
                let log_sum = softmax(scores, 1.0, gradient);
                gradient[0] -= 1.0;
                log_sum - scores[0]
            }
            Loss::Adversarial { temperature } => {
                softmax(&scores[1..], temperature, &mut gradient[1..]);
                gradient[0] = -sigmoid(-scores[0]) / 2.0;
                let mut loss = softplus(-scores[0]);
                for (share, &score) in gradient.iter_mut().zip(scores).skip(1) {
                    loss += *share * softplus(score);
                    *share *= sigmoid(score) / 2.0;
                }
                loss / 2.0
            }
        };
        gradient.iter_mut().for_each(|value| *value = if value.abs() < NEGLIGIBLE { 0.0 } else { *value * weight });
        loss * weight
    }
}

/// Writes the softmax and returns the logarithm of its denominator.
fn softmax(scores: &[f32], temperature: f32, shares: &mut [f32]) -> f32 {
    let top = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    shares.iter_mut().zip(scores).for_each(|(share, score)| *share = ((score - top) / temperature).exp());
    let sum: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= sum);
    top / temperature + sum.ln()
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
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
