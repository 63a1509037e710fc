//! The weights of a few features under which answers beat their rivals, by a softmax. No weight is negative.

use rayon::prelude::*;

use super::logistic::sigmoid;
use super::newton::{Local, minimise};

/// The pull of each weight toward zero, in units of its feature's spread. It keeps weights finite where every answer wins.
const PULL: f64 = 0.1;

/// One query's candidates, as rows of features. Each answer is set against the rivals alone.
pub(crate) struct Contest {
    pub answers: Vec<f32>,
    pub rivals: Vec<f32>,
}

/// Fitted weights.
pub(crate) struct SoftmaxFit {
    pub weights: Vec<f64>,
    /// The sum of the answers' cross-entropies, with the pull.
    pub loss: f64,
}

fn weighted(row: &[f32], weights: &[f64]) -> f64 {
    row.iter().zip(weights).map(|(&feature, weight)| f64::from(feature) * weight).sum()
}

impl Contest {
    fn has_both_sides(&self) -> bool {
        !self.answers.is_empty() && !self.rivals.is_empty()
    }

    fn loss(&self, weights: &[f64]) -> Local {
        let width = weights.len();
        let scores: Vec<f64> = self.rivals.chunks_exact(width).map(|row| weighted(row, weights)).collect();
        let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        // The rivals' total, and their features' first and second moments, under the softmax.
        let mut moments = Local::zeros(width);
        let mut features = vec![0.0; width];
        for (row, score) in self.rivals.chunks_exact(width).zip(scores) {
            let mass = (score - highest).exp();
            features.iter_mut().zip(row).for_each(|(feature, &value)| *feature = value.into());
            moments.loss += mass;
            moments.add_along(&features, mass, mass);
        }
        let mean: Vec<f64> = moments.gradient.iter().map(|sum| sum / moments.loss).collect();
        let mut local = Local::zeros(width);
        let mut lost = 0.0;
        for row in self.answers.chunks_exact(width) {
            let deficit = highest + moments.loss.ln() - weighted(row, weights);
            let share_lost = sigmoid(deficit);
            local.loss += deficit.max(0.0) + (-deficit.abs()).exp().ln_1p();
            features.iter_mut().zip(mean.iter().zip(row)).for_each(|(gap, (mean, &own))| *gap = mean - f64::from(own));
            local.add_along(&features, share_lost, share_lost * (1.0 - share_lost));
            lost += share_lost;
        }
        // Each answer also curves as the rivals' features vary.
        local.hessian.iter_mut().zip(moments.hessian).for_each(|(entry, sum)| *entry += lost * sum / moments.loss);
        local.add_along(&mean, 0.0, -lost);
        local
    }

    /// The variance of one feature over the candidates.
    fn variance(&self, feature: usize, width: usize) -> f64 {
        let column =
            || self.rivals.iter().chain(&self.answers).skip(feature).step_by(width).map(|&value| f64::from(value));
        let count = column().count() as f64;
        let mean = column().sum::<f64>() / count;
        column().map(|value| (value - mean).powi(2)).sum::<f64>() / count
    }
}

/// The sum of the answers' cross-entropies under these weights.
pub(crate) fn softmax_loss(contests: impl Iterator<Item = Contest>, weights: &[f64]) -> f64 {
    contests.filter(Contest::has_both_sides).map(|contest| contest.loss(weights).loss).sum()
}

/// The search begins at `start`, which has a weight for each feature.
pub(crate) fn fit_softmax(contests: &[Contest], start: Vec<f64>) -> SoftmaxFit {
    let width = start.len();
    let contests: Vec<&Contest> = contests.iter().filter(|contest| contest.has_both_sides()).collect();
    let pull = |feature: usize| {
        let variance =
            contests.iter().map(|contest| contest.variance(feature, width)).sum::<f64>() / contests.len() as f64;
        if variance > 0.0 { PULL * variance } else { PULL }
    };
    let pulls: Vec<f64> = (0..width).map(pull).collect();
    let at = |weights: &[f64]| {
        // They are added in order, so that the number of threads cannot change the sums.
        let each: Vec<Local> = contests.par_iter().map(|contest| contest.loss(weights)).collect();
        let mut local = each.into_iter().fold(Local::zeros(width), Local::plus);
        pulls.iter().enumerate().for_each(|(feature, &pull)| local.add_pull(feature, weights[feature], pull));
        local
    };
    let (weights, loss) = minimise(start, &vec![0.0; width], at);
    SoftmaxFit { weights, loss }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn it_recovers_the_weights_that_chose_the_answers() {
        let planted = [2.0, 0.0, 0.7];
        let mut random = stream(0, Purpose::Sample, [0, 0]);
        let mut contest = || {
            let mut rows: Vec<[f32; 3]> = (0..8).map(|_| [(); 3].map(|()| random.random_range(-2.0..2.0))).collect();
            // The highest of scores with Gumbel noise is a draw from their softmax.
            let noisy: Vec<f64> =
                rows.iter().map(|row| weighted(row, &planted) - (-random.random::<f64>().ln()).ln()).collect();
            let winner = (0..rows.len()).max_by(|&a, &b| noisy[a].total_cmp(&noisy[b])).unwrap();
            Contest { answers: rows.remove(winner).to_vec(), rivals: rows.concat() }
        };
        let contests: Vec<Contest> = (0..4000).map(|_| contest()).collect();
        let found = fit_softmax(&contests, vec![0.0; 3]).weights;
        assert!(found.iter().zip(planted).all(|(found, planted)| (found - planted).abs() < 0.1), "{found:?}");
    }
}
