//! PNA's degree scalers, folded into the weights: nodes of one degree share `W₀ + s·W₁ + W₂/s`.

use crate::isa::dispatch;
use crate::{Adjacency, Floats, Isa};

/// The amplifying and attenuating factors for a degree, given the mean over all nodes of ln(degree + 1).
pub fn scalers(degree: usize, mean_log_count: f32) -> [f32; 2] {
    // With no edge in the whole graph the mean is zero too.
    let scale = if degree == 0 { 0.0 } else { ((degree + 1) as f32).ln() / mean_log_count };
    [scale, 1.0 / scale.max(0.01)]
}

/// The weights of the pooled statistics for the degree last asked for.
#[derive(Default)]
pub(crate) struct Folded {
    weights: Floats,
    degree: Option<usize>,
}

impl Folded {
    /// Must be called whenever the weights or the visible graph may have changed.
    pub fn forget(&mut self) {
        self.degree = None;
    }

    /// `by_scaler` holds the three matrices in turn or, where no degree is given, the only one.
    pub fn get<'a>(
        &'a mut self,
        isa: Isa,
        by_scaler: &'a [f32],
        adjacency: &Adjacency,
        degree: Option<usize>,
    ) -> &'a [f32] {
        let Some(degree) = degree else { return by_scaler };
        if self.degree.replace(degree) != Some(degree) {
            let [up, down] = adjacency.scalers(degree);
            let len = by_scaler.len() / 3;
            let folded = self.weights.reuse(len);
            let (plain, amplified, attenuated) = (&by_scaler[..len], &by_scaler[len..2 * len], &by_scaler[2 * len..]);
            let weights = folded.iter_mut().zip(plain).zip(amplified).zip(attenuated);
            dispatch!(isa, _simd => {
                for (((folded, plain), amplified), attenuated) in weights {
                    *folded = plain + up * amplified + down * attenuated;
                }
            });
        }
        &self.weights
    }
}

/// Moves the gradient of folded weights into the gradients of the three matrices, leaving zeros.
pub(crate) fn unfold(isa: Isa, folded: &mut [f32], [up, down]: [f32; 2], by_scaler: &mut [f32]) {
    let (plain, rest) = by_scaler.split_at_mut(folded.len());
    let (amplified, attenuated) = rest.split_at_mut(folded.len());
    dispatch!(isa, _simd => {
        for (((folded, plain), amplified), attenuated) in folded.iter_mut().zip(plain).zip(amplified).zip(attenuated) {
            let gradient = std::mem::take(folded);
            *plain += gradient;
            *amplified += up * gradient;
            *attenuated += down * gradient;
        }
    });
}
