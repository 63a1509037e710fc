//! Newton's method for a convex loss of a few weights, each of which has a least value.

const MOST_STEPS: usize = 30;
/// A step is halved until it lowers the loss, at most this often.
const MOST_HALVINGS: usize = 20;
/// The rounds of coordinate descent that solve for a step.
const ROUNDS: usize = 200;
/// A step that gains less than this ends the search. Losses are sums of logarithms of likelihoods.
const LEAST_GAIN: f64 = 1e-3;

/// A loss at one point, with its first and second derivatives.
#[derive(Clone)]
pub(super) struct Local {
    pub loss: f64,
    pub gradient: Vec<f64>,
    /// [weight, weight]
    pub hessian: Vec<f64>,
}

impl Local {
    pub fn zeros(weights: usize) -> Self {
        Self { loss: 0.0, gradient: vec![0.0; weights], hessian: vec![0.0; weights * weights] }
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.loss += other.loss;
        self.gradient.iter_mut().zip(other.gradient).for_each(|(sum, term)| *sum += term);
        self.hessian.iter_mut().zip(other.hessian).for_each(|(sum, term)| *sum += term);
        self
    }

    /// Adds `slope · direction` to the gradient, and `curvature · direction · directionᵀ` to the Hessian.
    pub fn add_along(&mut self, direction: &[f64], slope: f64, curvature: f64) {
        let rows = self.hessian.chunks_exact_mut(direction.len()).zip(&mut self.gradient);
        for ((row, gradient), &own) in rows.zip(direction) {
            *gradient += slope * own;
            row.iter_mut().zip(direction).for_each(|(entry, other)| *entry += curvature * own * other);
        }
    }

    /// Adds `strength / 2` times the square of one weight's distance from its expected value.
    pub fn add_pull(&mut self, weight: usize, distance: f64, strength: f64) {
        self.loss += strength / 2.0 * distance * distance;
        self.hessian[weight * (self.gradient.len() + 1)] += strength;
        self.gradient[weight] += strength * distance;
    }

    /// The step to the lowest point of the quadratic that it describes, within the bounds.
    fn step(&self, weights: &[f64], least: &[f64]) -> Vec<f64> {
        let mut step = vec![0.0; weights.len()];
        for _ in 0..ROUNDS {
            for (at, row) in self.hessian.chunks_exact(weights.len()).enumerate() {
                let slope = self.gradient[at] + row.iter().zip(&step).map(|(entry, step)| entry * step).sum::<f64>();
                step[at] = (step[at] - slope / row[at]).max(least[at] - weights[at]);
            }
        }
        step
    }
}

/// The best weights, and their loss. The loss must curve upward along every weight, as a pull on each ensures.
pub(super) fn minimise(start: Vec<f64>, least: &[f64], at: impl Fn(&[f64]) -> Local) -> (Vec<f64>, f64) {
    let mut weights = start;
    let mut local = at(&weights);
    for _ in 0..MOST_STEPS {
        let step = local.step(&weights, least);
        let try_length = |halvings: usize| {
            let length = 0.5f64.powi(halvings as i32);
            let moved: Vec<f64> = weights.iter().zip(&step).map(|(weight, step)| weight + length * step).collect();
            let there = at(&moved);
            (there.loss <= local.loss).then_some((moved, there))
        };
        let Some((moved, there)) = (0..MOST_HALVINGS).find_map(try_length) else { break };
        let gain = local.loss - there.loss;
        weights = moved;
        local = there;
        if gain < LEAST_GAIN {
            break;
        }
    }
    (weights, local.loss)
}
