//! Anderson acceleration of a sum of real numbers that is known to converge.
//!
//! The solution is the totals plus whatever the waiting amounts go on to add. That holds after every round, and so also
//! for any blend of rounds whose shares sum to 1. The blend of the last three in which least is waiting skips the slow
//! tail of the series, and the solver's own test still decides when to stop.

/// A blend must leave at most this share of what was waiting, so that it cannot undo the rounds' progress.
const GAIN: f64 = 0.9;

#[derive(Default)]
struct Round {
    totals: Vec<f64>,
    waiting: Vec<f64>,
}

/// The two rounds before this one.
#[derive(Default)]
pub(super) struct Extrapolation([Round; 2]);

impl Extrapolation {
    /// The shares of the earlier rounds that leave the least sum of squares waiting, if they help.
    fn shares(&self, waiting: &[f64]) -> Option<[f64; 2]> {
        let [older, newer] = &self.0;
        let steps =
            waiting.iter().zip(&older.waiting).zip(&newer.waiting).map(|((now, a), b)| (*now, a - now, b - now));
        let [aa, ab, bb, a_now, b_now] = steps.clone().fold([0.0; 5], |sums, (now, a, b)| {
            [sums[0] + a * a, sums[1] + a * b, sums[2] + b * b, sums[3] + a * now, sums[4] + b * now]
        });
        let determinant = aa * bb - ab * ab;
        let shares = [(ab * b_now - bb * a_now) / determinant, (ab * a_now - aa * b_now) / determinant];
        let (before, after) = steps.fold((0.0, 0.0), |sums, (now, a, b)| {
            (sums.0 + now.abs(), sums.1 + (now + shares[0] * a + shares[1] * b).abs())
        });
        // Rounds that lie on one line give shares that are all rounding error.
        (determinant > 1e-10 * aa * bb && after < GAIN * before).then_some(shares)
    }

    pub fn leap(&mut self, totals: &mut [f64], waiting: &mut [f64]) {
        let (shares, [older, newer]) = (self.shares(waiting), &mut self.0);
        for (now, older, newer) in
            [(totals, &mut older.totals, &newer.totals), (waiting, &mut older.waiting, &newer.waiting)]
        {
            let Some([a, b]) = shares else {
                now.clone_into(older);
                continue;
            };
            for ((now, older), newer) in now.iter_mut().zip(older).zip(newer) {
                (*now, *older) = (*now + a * (*older - *now) + b * (newer - *now), *now);
            }
        }
        self.0.swap(0, 1);
    }
}
