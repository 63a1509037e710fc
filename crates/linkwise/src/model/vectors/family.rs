//! What makes a model with a vector per entity a [`Family`]: all that differs is its entities and its [`Parts`].

use linkwise_graph::Graph;

use super::Parts;
use super::score::VectorScorer;
use crate::Result;
use crate::model::{Entities, Family, Learner, Model, Scorer};
use crate::parameters::Layout;

pub(crate) trait VectorFamily {
    /// What a new model keeps of the graph's entities.
    fn entities(&self, graph: &Graph, seed: u64) -> Result<Entities>;

    /// Checks the shape, declares the tensors, and returns the encoder and decoder over them.
    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<Parts>;
}

impl<T: VectorFamily> Family for T {
    fn entities(&self, graph: &Graph, seed: u64) -> Result<Option<Entities>> {
        VectorFamily::entities(self, graph, seed).map(Some)
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        self.lay_out(model, layout).map(drop)
    }

    fn parts(&self, model: &Model) -> Result<Option<Parts>> {
        self.lay_out(model, &mut Layout::default()).map(Some)
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(VectorScorer::new(model, graph)?))
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Option<Box<dyn Learner>>> {
        Parts::of(model)?.learner(model, graph).map(Some)
    }

    fn longest_path(&self) -> Option<usize> {
        None
    }

    fn is_tied_to_relations(&self) -> bool {
        true
    }
}
