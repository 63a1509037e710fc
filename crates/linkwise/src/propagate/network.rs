//! A stack of layers: its place in the parameter store, and its weights laid out for the kernels.

use linkwise_kernels::{Aggregate, Floats, Layer, LayerGradient, LayerTensors, Shape};
use rayon::prelude::*;

use crate::parameters::{Gradient, Init, Layout, Parameters, Span};

/// Where one layer's own weights are stored.
#[derive(Clone, Copy)]
pub(crate) struct LayerSpans([Span; 4]);

impl LayerSpans {
    pub fn declare(layout: &mut Layout, prefix: &str, dim: usize, aggregate: Aggregate) -> Self {
        let inputs = dim * (1 + aggregate.statistics() * aggregate.scalers());
        let [weight, bias] = layout.linear(&format!("{prefix}.linear"), inputs, dim);
        let gain = layout.add(format!("{prefix}.layer_norm.weight"), &[dim], Init::Constant(1.0));
        let shift = layout.add(format!("{prefix}.layer_norm.bias"), &[dim], Init::Constant(0.0));
        Self([weight, bias, gain, shift])
    }
}

/// What the engine runs.
pub(crate) struct Network {
    pub shape: Shape,
    pub(super) layers: Vec<Layer>,
    /// Per layer, a padded row for each kind of edge.
    pub(super) edge_vectors: Vec<Floats>,
    /// A padded row for each kind of edge, which the boundaries of the nodes that have it hold. It may be empty.
    pub(super) start_vectors: Floats,
    /// How many of the last layers make up a node's features.
    pub(super) read_layers: usize,
    spans: Vec<LayerSpans>,
}

impl Network {
    pub fn new(shape: Shape, spans: Vec<LayerSpans>, read_layers: usize) -> Self {
        let layers = spans.iter().map(|_| Layer::default()).collect();
        let edge_vectors = spans.iter().map(|_| Floats::default()).collect();
        Self { shape, layers, edge_vectors, start_vectors: Floats::default(), read_layers, spans }
    }

    pub fn depth(&self) -> usize {
        self.layers.len()
    }

    /// The floats in one node's features.
    pub fn feature_width(&self) -> usize {
        self.read_layers * self.shape.width()
    }

    pub fn load(&mut self, parameters: &Parameters) {
        self.layers.par_iter_mut().zip(&self.spans).for_each(|(layer, spans)| {
            let [weight, affine @ ..] = spans.0.map(|span| &parameters[span]);
            layer.load(&self.shape, LayerTensors { weight, affine });
        });
    }

    /// Takes each layer's [kind, dim] vectors.
    pub fn set_edge_vectors(&mut self, by_layer: &[impl AsRef<[f32]>]) {
        by_layer.iter().zip(&mut self.edge_vectors).for_each(|(plain, rows)| self.shape.pack(plain.as_ref(), rows));
    }

    /// Takes a [kind, dim] table.
    pub fn set_start_vectors(&mut self, plain: &[f32]) {
        self.shape.pack(plain, &mut self.start_vectors);
    }

    pub(super) fn add_gradient(&self, layer: usize, packed: &LayerGradient, gradient: &mut Gradient) {
        let [weight, affine @ ..] = gradient.disjoint(self.spans[layer].0);
        packed.add_to(&self.shape, LayerTensors { weight, affine });
    }
}
