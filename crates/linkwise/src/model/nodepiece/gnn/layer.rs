//! What a layer of a graph network must do.

use linkwise_kernels::{Adjacency, Shape, States};

use crate::parameters::{Gradient, Parameters};

/// What a layer reads. States are padded rows, as `shape` lays them out.
#[derive(Clone, Copy)]
pub(super) struct LayerInput<'a> {
    pub parameters: &'a Parameters,
    pub shape: &'a Shape,
    /// The visible edges that arrive at each node: those that run from head to tail, and the inverse ones.
    pub directions: &'a [Adjacency; 2],
    /// The nodes to update.
    pub nodes: &'a [u32],
    /// Those of the nodes and of their neighbours, all in the first table.
    pub states: States<'a>,
    /// [kind of edge, dim]
    pub relations: &'a [f32],
}

pub(super) trait GraphLayer: Send {
    /// Writes a new state for each of the nodes, and returns the relation vectors for the next layer.
    fn forward(&mut self, input: LayerInput, states: &mut [f32]) -> Vec<f32>;

    /// Takes the gradients of what the last call to `forward` wrote and returned. It adds to those of its own weights
    /// and of the input's states, and returns that of the input's relation vectors.
    fn backward(
        &mut self,
        input: LayerInput,
        d_output: (&[f32], Vec<f32>),
        d_input: &mut [f32],
        gradient: &mut Gradient,
    ) -> Vec<f32>;
}
