//! Affine maps of many rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Needed;
use crate::memory::{Matrix, Span};
use crate::pass::Pass;
use crate::topology::Topology;

const STRETCH: usize = 512;
const LONG: usize = 64;
const SHORT: usize = 32;
/// A gradient that sums more terms than this is shared between blocks. Only that of a query's vector does.
const MOST_TERMS: usize = 32 * SHORT;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Stretch {
    first: u32,
    count: u32,
    scalers: [f32; 2],
}

/// The rows that a product covers. The default is all of them, under weights that do not depend on degree.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Rows {
    stretches: Span<Stretch>,
    needed: Needed,
}

impl Rows {
    /// Every node's rows, cut wherever the degree changes.
    pub fn by_degree(pass: &mut Pass, topology: &Topology, queries: usize) -> Self {
        let (mut stretches, mut start) = (Vec::new(), 0);
        for run in &topology.runs {
            let end = start + run.nodes * queries;
            let count = |first: usize| (end - first).min(STRETCH) as u32;
            let stretch = |first| Stretch { first: first as u32, count: count(first), scalers: run.scalers };
            stretches.extend((start..end).step_by(STRETCH).map(stretch));
            start = end;
        }
        Self { stretches: pass.upload(&stretches), needed: Needed::default() }
    }

    pub fn only(self, needed: Needed) -> Self {
        Self { needed, ..self }
    }

    fn stretches(&self, matrix: Matrix) -> usize {
        if self.stretches.len() > 0 { self.stretches.len() } else { matrix.rows().div_ceil(STRETCH) }
    }
}

#[repr(C)]
struct Weights {
    values: Span<f32>,
    inputs: u32,
    outputs: u32,
    scalers: u32,
}

/// What becomes of a product.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Set,
    SetRelu,
    /// It goes back through the ReLU that had this output.
    SetGated(Matrix),
    Add,
}

#[repr(C)]
struct Product {
    rows: Rows,
    from: Matrix,
    to: Matrix,
    weights: Weights,
    bias: Span<f32>,
    gate: Matrix,
    ending: u32,
    is_backward: u32,
    terms: u32,
}

#[repr(C)]
struct WeightGradient {
    rows: Rows,
    inputs: Matrix,
    d_outputs: Matrix,
    d_weights: Weights,
    d_bias: Span<f32>,
}

/// Where an affine map lies among the parameters.
pub(crate) struct Linear {
    /// [scaler, input, output]
    pub weights: Range<usize>,
    /// It is empty if there is none.
    pub bias: Range<usize>,
    pub inputs: usize,
    pub outputs: usize,
    pub scalers: usize,
}

impl Linear {
    fn within(&self, parameters: Span<f32>) -> Weights {
        let [inputs, outputs, scalers] = [self.inputs, self.outputs, self.scalers].map(|size| size as u32);
        Weights { values: parameters.part(&self.weights), inputs, outputs, scalers }
    }

    fn multiply(&self, pass: &mut Pass, rows: Rows, [from, to]: [Matrix; 2], ending: Ending, is_backward: bool) {
        let all_terms = from.columns().next_multiple_of(SHORT);
        let (ending, gate, terms) = match ending {
            Ending::Set => (0, Matrix::default(), all_terms),
            Ending::SetRelu => (1, Matrix::default(), all_terms),
            Ending::SetGated(gate) => (2, gate, all_terms),
            // Blocks add in any order, which a score must not depend on.
            Ending::Add => (3, Matrix::default(), if is_backward { all_terms.min(MOST_TERMS) } else { all_terms }),
        };
        let product = Product {
            rows,
            from,
            to,
            weights: self.within(pass.weights),
            bias: if is_backward { Span::default() } else { pass.weights.part(&self.bias) },
            gate,
            ending,
            is_backward: is_backward.into(),
            terms: terms as u32,
        };
        let blocks = rows.stretches(to) * all_terms.div_ceil(terms) * to.columns().div_ceil(SHORT);
        pass.launch_blocks("multiply", blocks, &product);
    }

    pub fn forward(&self, pass: &mut Pass, rows: Rows, inputs: Matrix, outputs: Matrix, ending: Ending) {
        assert_eq!([inputs.columns(), outputs.columns(), outputs.rows()], [self.inputs, self.outputs, inputs.rows()]);
        self.multiply(pass, rows, [inputs, outputs], ending, false);
    }

    /// The map of all rows, in new memory.
    pub fn apply(&self, pass: &mut Pass, inputs: Matrix, ending: Ending) -> Matrix {
        let outputs = pass.matrix(inputs.rows(), self.outputs);
        self.forward(pass, Rows::default(), inputs, outputs, ending);
        outputs
    }

    /// Adds to the gradients of the weights and the bias. `ending` says what becomes of that of the inputs.
    pub fn backward(
        &self,
        pass: &mut Pass,
        rows: Rows,
        [inputs, d_inputs]: [Matrix; 2],
        d_outputs: Matrix,
        ending: Ending,
    ) {
        let (d_weights, d_bias) = (self.within(pass.gradient), pass.gradient.part(&self.bias));
        let blocks = rows.stretches(inputs) * self.inputs.div_ceil(LONG) * self.outputs.div_ceil(SHORT);
        pass.launch_blocks("weight_gradient", blocks, &WeightGradient { rows, inputs, d_outputs, d_weights, d_bias });
        self.multiply(pass, rows, [d_outputs, d_inputs], ending, true);
    }
}
