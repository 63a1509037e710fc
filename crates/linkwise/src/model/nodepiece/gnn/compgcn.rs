//! CompGCN: a message is the sender's state composed with its relation's vector, and each direction has its own weights.
//!
//! Where the paper has a batch norm and tanh, this has a layer norm, a ReLU and a residual, so that an entity's vector
//! does not depend on the rest of the batch. The paper's loop relation is absorbed in the weights of the own state.

use linkwise_kernels::{
    Convolution, ConvolutionScratch, Floats, InputGradients, Inputs, LayerTensors, Matrix, Normalised, StateGradients,
    add_scaled,
};
use rayon::prelude::*;

use super::layer::{GraphLayer, LayerInput};
use crate::parameters::{Gradient, Init, Layout, Span};

/// Each worker needs a gradient for all of the input's states, so more would cost more than they save.
const MOST_WORKERS: usize = 8;

#[derive(Default)]
struct Worker {
    scratch: ConvolutionScratch,
    rows: Floats,
    factors: Floats,
    d_states: Floats,
    d_edges: Floats,
}

pub(super) struct CompGcn {
    /// The map of the relation vectors.
    relation: Span,
    /// The weight and bias of the product, and the norm's gain and shift.
    tensors: [Span; 4],
    kernel: Convolution,
    /// The mapped relation vectors, as padded rows.
    edges: Floats,
    workers: Vec<Worker>,
}

fn directions<'a>(input: LayerInput<'a>, edge_vectors: &'a [f32]) -> [Inputs<'a>; 2] {
    input.directions.each_ref().map(|adjacency| Inputs::plain(adjacency, input.states, edge_vectors))
}

/// How many nodes each worker takes. A fixed division keeps sums in a fixed order.
fn share(nodes: &[u32]) -> usize {
    nodes.len().div_ceil(rayon::current_num_threads().min(MOST_WORKERS)).max(1)
}

impl CompGcn {
    pub fn declare(layout: &mut Layout, prefix: &str, dim: usize) -> Self {
        // This bound keeps the relation vectors' length from layer to layer.
        let init = Init::Uniform((3.0 / dim as f32).sqrt());
        let relation = layout.add(format!("{prefix}.relation.weight"), &[dim, dim], init);
        let [weight, bias] = layout.linear(&format!("{prefix}.linear"), 3 * dim, dim);
        let gain = layout.add(format!("{prefix}.norm.weight"), &[dim], Init::Constant(1.0));
        let shift = layout.add(format!("{prefix}.norm.bias"), &[dim], Init::Constant(0.0));
        let (kernel, edges, workers) = Default::default();
        Self { relation, tensors: [weight, bias, gain, shift], kernel, edges, workers }
    }
}

impl GraphLayer for CompGcn {
    fn forward(&mut self, input: LayerInput, states: &mut [f32]) -> Vec<f32> {
        let LayerInput { parameters, shape, nodes, .. } = input;
        let [weight, affine @ ..] = self.tensors.map(|span| &parameters[span]);
        self.kernel.load(shape, LayerTensors { weight, affine });
        let mut relations = vec![0.0; input.relations.len()];
        let map = Matrix::new(&parameters[self.relation], shape.dim());
        Matrix::new(input.relations, shape.dim()).times(map.transposed(), &mut relations);
        shape.pack(&relations, &mut self.edges);

        let (directions, share) = (directions(input, &self.edges), share(nodes));
        self.workers.resize_with(nodes.len().div_ceil(share), Worker::default);
        let shares = nodes.par_chunks(share).zip(states.par_chunks_mut(share * shape.width()));
        self.workers.par_iter_mut().zip(shares).for_each(|(worker, (nodes, states))| {
            let kept = Normalised { rows: worker.rows.reuse(states.len()), factors: worker.factors.reuse(nodes.len()) };
            self.kernel.forward(shape, &directions, nodes, states, kept, &mut worker.scratch);
        });
        relations
    }

    fn backward(
        &mut self,
        input: LayerInput,
        (d_states, mut d_relations): (&[f32], Vec<f32>),
        d_input: &mut [f32],
        gradient: &mut Gradient,
    ) -> Vec<f32> {
        let LayerInput { parameters, shape, nodes, .. } = input;
        let (directions, share) = (directions(input, &self.edges), share(nodes));
        let shares = nodes.par_chunks(share).zip(d_states.par_chunks(share * shape.width()));
        self.workers.par_iter_mut().zip(shares).for_each(|(worker, (nodes, d_states))| {
            let d_tables = StateGradients([worker.d_states.reset(d_input.len()), &mut []]);
            let mut d_inputs = InputGradients::plain(d_tables, worker.d_edges.reset(self.edges.len()));
            let kept = Normalised { rows: &*worker.rows, factors: &*worker.factors };
            self.kernel.backward(shape, &directions, nodes, d_states, kept, &mut d_inputs, &mut worker.scratch);
        });
        for worker in &self.workers {
            add_scaled(d_input, 1.0, &worker.d_states);
            shape.add_unpacked(&worker.d_edges, &mut d_relations);
            let [weight, affine @ ..] = gradient.disjoint(self.tensors);
            worker.scratch.add_gradient_to(shape, LayerTensors { weight, affine });
        }

        let (d_mapped, mut d_before) = (Matrix::new(&d_relations, shape.dim()), vec![0.0; d_relations.len()]);
        d_mapped.transposed().add_times(Matrix::new(input.relations, shape.dim()), &mut gradient[self.relation]);
        d_mapped.times(Matrix::new(&parameters[self.relation], shape.dim()), &mut d_before);
        d_before
    }
}
