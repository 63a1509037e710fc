//! The end of a layer: the norm, the ReLU and the residual.

use std::ops::Range;

use super::Needed;
use crate::memory::{Matrix, Span};
use crate::pass::Pass;

const WARP: usize = 32;
const ROWS_PER_SUM: usize = 256;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Norm {
    needed: Needed,
    /// The product goes here, and is replaced with its normalised rows.
    pub rows: Matrix,
    factors: Span<f32>,
    gain: Span<f32>,
    shift: Span<f32>,
    dim: u32,
    lanes: u32,
}

#[repr(C)]
struct Normalise {
    norm: Norm,
    states: Matrix,
    next: Matrix,
}

#[repr(C)]
struct NormGradient {
    norm: Norm,
    d_next: Matrix,
    d_product: Matrix,
    d_gain: Span<f32>,
    d_shift: Span<f32>,
}

impl Norm {
    /// `affine` is where the gain and the shift lie among the parameters.
    pub fn new(pass: &mut Pass, needed: Needed, rows: usize, dim: usize, affine: [&Range<usize>; 2]) -> Self {
        let [gain, shift] = affine.map(|range| pass.weights.part(range));
        let (dim, lanes) = (dim as u32, (gain.len() / 4).next_power_of_two().min(WARP) as u32);
        Self { needed, rows: pass.matrix(rows, gain.len()), factors: pass.take(rows), gain, shift, dim, lanes }
    }

    fn threads(&self) -> usize {
        self.rows.rows() * self.lanes as usize
    }

    /// `next` may be `states`.
    pub fn forward(self, pass: &mut Pass, states: Matrix, next: Matrix) {
        pass.launch("normalise", self.threads(), &Normalise { norm: self, states, next });
    }

    /// Returns the gradient of the product, and adds to those of the gain and the shift.
    pub fn backward(self, pass: &mut Pass, affine: [&Range<usize>; 2], d_next: Matrix) -> Matrix {
        let d_product = pass.matrix(self.rows.rows(), self.rows.columns());
        let [d_gain, d_shift] = affine.map(|range| pass.gradient.part(range));
        let arguments = NormGradient { norm: self, d_next, d_product, d_gain, d_shift };
        pass.launch("normalise_back", self.threads(), &arguments);
        let threads = self.rows.rows().div_ceil(ROWS_PER_SUM) * self.rows.columns() / 4;
        pass.launch("norm_weight_gradient", threads, &arguments);
        d_product
    }
}
