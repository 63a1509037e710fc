//! A batch's gradient, group by group: the steps that the exact and the pruned search have in common.

use linkwise_graph::{Kind, Triple};

use super::{Vectors, Weights};
use crate::model::Batch;
use crate::parameters::{Gradient, Parameters};

/// The questions of a batch that share their [`Vectors`].
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub parameters: &'a Parameters,
    pub batch: &'a Batch,
    /// Their positions in the batch.
    pub members: &'a [usize],
}

/// What a group's questions leave for the parameters that the search does not hold.
pub(super) struct Learned {
    /// The sum of their losses.
    pub loss: f32,
    /// The gradient of each query vector that they used, as a padded row.
    pub d_queries: Vec<(Kind, Vec<f32>)>,
}

/// A way to run questions through a network, forward and back.
pub(super) trait Backpropagation {
    fn weights(&mut self) -> &mut Weights;

    /// Whether it can run these questions as one group, though their vectors differ.
    fn joins_groups(&self, _batch: &Batch) -> bool {
        false
    }

    /// Hides the triples, and starts new sums for the gradients of the layers and the readout.
    fn start_batch(&mut self, hidden: &[Triple]);

    /// Runs a group whose vectors are loaded, and adds to the gradients of its edge and start vectors.
    fn learn_group(&mut self, group: Group, d_vectors: &mut Vectors, gradient: &mut Gradient) -> Learned;

    /// Adds the sums that [`start_batch`](Self::start_batch) began to the gradient.
    fn finish_batch(&mut self, gradient: &mut Gradient);
}

/// Adds a batch's gradient to `gradient`, and returns its loss.
pub(super) fn add_gradient(
    search: &mut impl Backpropagation,
    parameters: &Parameters,
    batch: &Batch,
    gradient: &mut Gradient,
) -> f32 {
    search.weights().load(parameters);
    search.start_batch(&batch.hidden);
    let mut loss = 0.0;
    let mut groups = search.weights().groups(batch.questions.iter().map(|question| question.query.kind));
    if search.joins_groups(batch) {
        groups = vec![groups.concat()];
    }
    for members in groups {
        let kind = batch.questions[members[0]].query.kind;
        let mut d_vectors = search.weights().enter(parameters, kind).zeroed();
        let learned = search.learn_group(Group { parameters, batch, members: &members }, &mut d_vectors, gradient);
        search.weights().backward(parameters, d_vectors, &learned.d_queries, gradient);
        loss += learned.loss;
    }
    search.finish_batch(gradient);
    loss
}
