//! Learning from queries whose first and last layers have edge vectors of their own, over one shared background.

use linkwise_graph::Kind;
use linkwise_kernels::Floats;

use super::{Shared, Vectors, Weights};
use crate::model::Batch;
use crate::parameters::{Gradient, Parameters};

/// What one kind of query has in place of the loaded edge vectors.
pub(super) struct OwnEdges {
    kind: Kind,
    /// For each layer, as padded rows.
    pub by_layer: Vec<Option<Floats>>,
    d_vectors: Vectors,
}

impl Shared {
    /// Whether the batch has several groups, and one background can serve them all.
    pub(super) fn joins_groups(&self, batch: &Batch) -> bool {
        let conditioning = &self.weights.conditioning;
        let mut groups = batch.questions.iter().map(|question| conditioning.group(question.query.kind));
        let first = groups.next();
        conditioning.varies_only_at_ends()
            && self.job().may_have_own_edges(0)
            && (batch.one_ended || !self.is_undirected())
            && groups.any(|group| Some(group) != first)
    }
}

impl OwnEdges {
    pub fn new(weights: &mut Weights, parameters: &Parameters, kind: Kind) -> Self {
        let vectors = weights.conditioning.forward(parameters, kind);
        let last = vectors.edges.len() - 1;
        let packed = |(layer, plain): (usize, &Vec<f32>)| {
            (layer == 0 || layer == last).then(|| {
                let mut rows = Floats::default();
                weights.network.shape.pack(plain, &mut rows);
                rows
            })
        };
        Self { kind, by_layer: vectors.edges.iter().enumerate().map(packed).collect(), d_vectors: vectors.zeroed() }
    }

    pub fn add_gradient(&mut self, weights: &Weights, by_layer: &[Option<Vec<f32>>]) {
        for (padded, plain) in by_layer.iter().zip(&mut self.d_vectors.edges) {
            if let Some(padded) = padded {
                weights.network.shape.add_unpacked(padded, plain);
            }
        }
    }

    /// Takes the added gradients back to the parameters.
    pub fn backward(self, weights: &mut Weights, parameters: &Parameters, gradient: &mut Gradient) {
        weights.conditioning.backward(parameters, self.kind, self.d_vectors, gradient);
    }
}
