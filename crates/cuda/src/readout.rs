//! From states to scores.

use crate::memory::Matrix;
use crate::ops::{Ending, Linear, Picks, Rows};
use crate::pass::Pass;

/// A score is the first of a row of this many floats, the shortest that a product gives.
pub(crate) const SCORE_WIDTH: usize = 4;

/// Affine, ReLU, affine.
pub(crate) struct Mlp(pub [Linear; 2]);

/// A forward pass of an [`Mlp`].
#[derive(Clone, Copy)]
pub(crate) struct Activations {
    pub inputs: Matrix,
    hidden: Matrix,
    pub outputs: Matrix,
}

impl Mlp {
    pub fn forward(&self, pass: &mut Pass, inputs: Matrix) -> Activations {
        let hidden = self.0[0].apply(pass, inputs, Ending::SetRelu);
        Activations { inputs, hidden, outputs: self.0[1].apply(pass, hidden, Ending::Set) }
    }

    /// Adds to `d_inputs`, and to the gradients of its own weights.
    pub fn backward(&self, pass: &mut Pass, kept: Activations, d_outputs: Matrix, d_inputs: Matrix) {
        pass.scope(|pass| {
            let d_hidden = pass.matrix(kept.hidden.rows(), kept.hidden.columns());
            self.0[1].backward(
                pass,
                Rows::default(),
                [kept.hidden, d_hidden],
                d_outputs,
                Ending::SetGated(kept.hidden),
            );
            self.0[0].backward(pass, Rows::default(), [kept.inputs, d_inputs], d_hidden, Ending::Add);
        });
    }
}

/// The pairs of a query and a candidate that are scored.
pub(crate) struct Pairs {
    pub count: usize,
    /// The row of each pair's state or, in an undirected network, its two rows, each with a factor of a half.
    pub ends: Vec<Picks>,
    pub queries: Picks,
}

impl Pairs {
    /// Every row of the states.
    pub fn all(count: usize) -> Self {
        Self { count, ends: vec![Picks::cycle()], queries: Picks::cycle() }
    }

    /// For each pair, its state in each of the layers that are read, and then its query's vector.
    pub fn features(&self, pass: &mut Pass, read: &[Matrix], queries: Matrix) -> Matrix {
        let width = queries.columns();
        let features = pass.matrix(self.count, (read.len() + 1) * width);
        for (index, &states) in read.iter().enumerate() {
            self.ends[0].gather(pass, states, features.strip(index, width));
            self.ends[1..].iter().for_each(|end| end.gather_adding(pass, states, features.strip(index, width)));
        }
        self.queries.gather(pass, queries, features.strip(read.len(), width));
        features
    }
}
