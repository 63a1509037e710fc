//! Anderson acceleration of a linear iteration that is known to converge.
//!
//! Of all blends of the last three sweeps, the one whose changes cancel best skips the slow tail of the series.

/// A blend is taken only if its change is at most this share of the last sweep's.
const GAIN: f64 = 0.9;
/// Changes smaller than this are mostly rounding, since the source's value is at least 1.
const NOISE: f64 = 1e-13;

/// The values after a sweep, and how much it changed each.
#[derive(Default)]
struct Sweep {
    values: Vec<f64>,
    changes: Vec<f64>,
}

/// The two sweeps before this one.
#[derive(Default)]
pub(super) struct Extrapolation([Sweep; 2]);

impl Extrapolation {
    /// The shares of the earlier sweeps that leave the least sum of squared changes, if they help.
    fn shares(&self, changes: &[f64]) -> Option<[f64; 2]> {
        let [older, newer] = &self.0;
        let steps =
            changes.iter().zip(&older.changes).zip(&newer.changes).map(|((now, a), b)| (*now, a - now, b - now));
        let [aa, ab, bb, a_now, b_now, squares] = steps.fold([0.0; 6], |sums, (now, a, b)| {
            let terms = [a * a, a * b, b * b, a * now, b * now, now * now];
            std::array::from_fn(|at| sums[at] + terms[at])
        });
        let determinant = aa * bb - ab * ab;
        let shares = [(ab * b_now - bb * a_now) / determinant, (ab * a_now - aa * b_now) / determinant];
        let left = squares + shares[0] * a_now + shares[1] * b_now;
        // Sweeps that lie on one line give shares that are all rounding error.
        (determinant > 1e-10 * aa * bb && squares > NOISE * NOISE && left < GAIN * GAIN * squares).then_some(shares)
    }

    pub fn leap(&mut self, values: &mut [f64], changes: &[f64]) {
        let (shares, [older, newer]) = (self.shares(changes), &mut self.0);
        if let Some([a, b]) = shares {
            for ((now, older), newer) in values.iter_mut().zip(&mut older.values).zip(&newer.values) {
                (*now, *older) = (*now + a * (*older - *now) + b * (newer - *now), *now);
            }
        } else {
            values.clone_into(&mut older.values);
        }
        changes.clone_into(&mut older.changes);
        self.0.swap(0, 1);
    }
}
