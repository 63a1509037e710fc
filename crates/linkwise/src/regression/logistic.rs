//! Logistic regression.

use rayon::prelude::*;

use super::newton::{Local, minimise};

/// The observations that a thread takes at a time. Sums are then in the same order on any number of threads.
const BLOCK: usize = 4096;
/// Beyond this a chance would round to zero.
const LARGEST_LOGIT: f64 = 500.0;

pub(crate) struct Observation<const N: usize> {
    pub features: [f64; N],
    pub is_true: bool,
    /// How many observations it stands for.
    pub weight: f64,
}

/// What is believed of a weight before the data is seen.
#[derive(Clone, Copy)]
pub(crate) struct Prior {
    pub expected: f64,
    pub strength: f64,
    pub least: f64,
}

pub(crate) fn sigmoid(logit: f64) -> f64 {
    (1.0 + (-logit).exp()).recip()
}

fn loss_of<const N: usize>(observations: &[Observation<N>], weights: &[f64], seen: f64) -> Local {
    let mut local = Local::zeros(N);
    for Observation { features, is_true, weight } in observations {
        let logit: f64 = features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum();
        let logit = logit.clamp(-LARGEST_LOGIT, LARGEST_LOGIT);
        let chance = sigmoid(logit);
        let chance_against = sigmoid(-logit);
        let chance_unseen = chance_against + (1.0 - seen) * chance;
        local.loss -= weight * if *is_true { seen * chance } else { chance_unseen }.ln();
        // It is 1 where all that is true is seen. The curvature is the expected one, which is never negative.
        let share_false = chance_against / chance_unseen;
        let slope = (seen * chance - f64::from(*is_true)) * share_false;
        local.add_along(features, weight * slope, weight * seen * chance * chance_against * share_false);
    }
    local
}

pub(crate) fn fit_logistic<const N: usize>(observations: &[Observation<N>], priors: [Prior; N]) -> [f64; N] {
    fit_partly_seen(observations, priors, 1.0)
}

/// The same, where only the share `seen` of what is true has been observed as true.
pub(crate) fn fit_partly_seen<const N: usize>(
    observations: &[Observation<N>],
    priors: [Prior; N],
    seen: f64,
) -> [f64; N] {
    let at = |weights: &[f64]| {
        let blocks: Vec<Local> = observations.par_chunks(BLOCK).map(|block| loss_of(block, weights, seen)).collect();
        let mut local = blocks.into_iter().fold(Local::zeros(N), Local::plus);
        for (index, prior) in priors.iter().enumerate() {
            local.add_pull(index, weights[index] - prior.expected, prior.strength);
        }
        local
    };
    let (weights, _) = minimise(priors.map(|prior| prior.expected).to_vec(), &priors.map(|prior| prior.least), at);
    std::array::from_fn(|index| weights[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With one feature that is 0 or 1, the best fit gives each of the two groups its own share of true outcomes.
    #[test]
    fn it_finds_the_odds_of_two_groups_unless_a_bound_forbids_it() {
        let group = |feature: f64, share: f64| {
            [(true, share), (false, 1.0 - share)].map(|(is_true, share)| Observation {
                features: [1.0, feature],
                is_true,
                weight: 1e4 * share,
            })
        };
        let observations: Vec<_> = group(0.0, 0.6).into_iter().chain(group(1.0, 0.2)).collect();
        let free = Prior { expected: 0.0, strength: 1e-6, least: f64::NEG_INFINITY };
        let [base, slope] = fit_logistic(&observations, [free; 2]);
        assert!((sigmoid(base) - 0.6).abs() < 1e-4 && (sigmoid(base + slope) - 0.2).abs() < 1e-4);
        let [base, slope] = fit_logistic(&observations, [free, Prior { least: 0.0, ..free }]);
        let [of_all, _] = fit_partly_seen(&observations, [free; 2], 0.75);
        assert!((sigmoid(of_all) - 0.8).abs() < 1e-3);
        assert!(slope == 0.0 && (sigmoid(base) - 0.4).abs() < 1e-4);
    }
}
