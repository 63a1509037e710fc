//! The scoring network on top of propagation, and each thread's working memory for it.

use linkwise_graph::Kind;
use linkwise_kernels::{Readout, ReadoutGradient, ReadoutScratch, ReadoutTensors, Shape};

use crate::parameters::{Gradient, Layout, Parameters, Span};

/// Where the readout's weights are stored.
#[derive(Clone, Copy)]
pub(crate) struct ReadoutSpans([Span; 4]);

impl ReadoutSpans {
    /// `width` counts the features and the query's vector.
    pub fn declare(layout: &mut Layout, prefix: &str, width: usize) -> Self {
        let [weight, bias] = layout.linear(&format!("{prefix}.0"), width, width);
        let [out, out_bias] = layout.linear(&format!("{prefix}.2"), width, 1);
        Self([weight, bias, out, out_bias])
    }
}

pub(super) struct Head {
    spans: ReadoutSpans,
    readout: Readout,
}

#[derive(Default)]
pub(super) struct Reader {
    scratch: ReadoutScratch,
    gradient: ReadoutGradient,
    /// A score per entity, for the query at hand.
    pub scores: Vec<f32>,
    /// The scores that entities outside the cone get, and the kind of query that they are for.
    pub unreached: (Option<Kind>, Vec<f32>),
}

impl Reader {
    pub fn forget(&mut self) {
        self.unreached.0 = None;
    }
}

impl Head {
    pub fn new(spans: ReadoutSpans) -> Self {
        Self { spans, readout: Readout::default() }
    }

    pub fn load(&mut self, shape: &Shape, parameters: &Parameters) {
        let [weight, bias, out, out_bias] = self.spans.0.map(|span| &parameters[span]);
        self.readout.load(shape, ReadoutTensors { weight, bias, out, out_bias });
    }

    /// A score per row of features.
    pub fn forward(&self, shape: &Shape, reader: &mut Reader, query: &[f32], features: &[f32]) -> Vec<f32> {
        let mut scores = vec![0.0; features.len() / self.readout.feature_width(shape)];
        self.readout.forward(shape, query, features, &mut scores, &mut reader.scratch);
        scores
    }

    /// Replaces the features with their gradient.
    pub fn backward(
        &self,
        shape: &Shape,
        reader: &mut Reader,
        query: &[f32],
        features: &mut [f32],
        d_scores: &[f32],
        d_query: &mut [f32],
    ) {
        self.readout.backward(shape, query, features, d_scores, d_query, &mut reader.gradient, &mut reader.scratch);
    }

    pub fn reset_gradient(&self, reader: &mut Reader) {
        reader.gradient.reset(&self.readout);
    }

    pub fn add_gradient(&self, shape: &Shape, reader: &Reader, gradient: &mut Gradient) {
        let [weight, bias, out, out_bias] = gradient.disjoint(self.spans.0);
        reader.gradient.add_to(shape, ReadoutTensors { weight, bias, out, out_bias });
    }
}
