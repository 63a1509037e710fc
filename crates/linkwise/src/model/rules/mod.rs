//! Neural LP (Yang, Yang and Cohen, 2017) and DRUM (Sadeghian, Armandpour, Ding and Wang, 2019): Bellman-Ford over
//! (+, ×), with each step's edge values learned from the query's relation.
//!
//! The two differ only in the controller that turns a relation into attention over the kinds of edge. One walk over
//! the reached entities then scores, learns and explains for both, and [`Model::rules`] reads the attention as rules.

mod attention;
mod drum;
mod edges;
mod extract;
mod guide;
mod lstm;
mod neural_lp;
mod reasoner;
mod walk;

use linkwise_graph::Graph;
use serde::{Deserialize, Serialize};

use attention::Controller;
pub use extract::{Atom, Coverage, Rule};
use reasoner::Reasoner;

use super::{Family, Learner, Model, Scorer};
use crate::error::check_range;
use crate::parameters::Layout;
use crate::{Result, Settings};

macro_rules! rule_learner {
    ($(#[$doc:meta])* $name:ident, $controller:ty) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            /// The real numbers in a relation's vector and in an LSTM's state.
            pub dim: usize,
            /// The steps, and so the edges in the longest rule.
            pub layers: usize,
        }

        impl $name {
            fn controller(&self, model: &Model, layout: &mut Layout) -> $controller {
                Controller::declare(layout, 2 * model.relations.len(), self.dim, self.layers)
            }
        }

        impl Family for $name {
            fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
                check_range("dim", self.dim, 1..=1024)?;
                check_range("layers", self.layers, 1..=16)?;
                self.controller(model, layout);
                Ok(())
            }

            fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
                Ok(Box::new(Reasoner::new(self.controller(model, &mut Layout::default()), model, graph)?))
            }

            fn learner(&self, model: &Model, graph: &Graph) -> Result<Option<Box<dyn Learner>>> {
                Ok(Some(Box::new(Reasoner::new(self.controller(model, &mut Layout::default()), model, graph)?)))
            }

            fn longest_path(&self) -> Option<usize> {
                Some(self.layers)
            }

            fn is_tied_to_relations(&self) -> bool {
                true
            }
        }
    };
}

rule_learner! {
    /// The shape of a Neural LP model: one LSTM, which also chooses the earlier step that each step builds on.
    NeuralLp, neural_lp::Recurrent
}
rule_learner! {
    /// The shape of a DRUM model: three bidirectional LSTMs, each with a chain of steps that may stand still.
    Drum, drum::Bidirectional
}

/// Both learners have a loss of their own, which needs no negatives.
pub(crate) fn defaults(graph: &Graph) -> (Settings, String) {
    let settings = Settings {
        dim: Some(32),
        layers: Some(3),
        // A batch is hidden as a whole, so it must be a small part of the graph.
        batch_size: Some((graph.triples().len() / 20).clamp(1, 64)),
        learning_rate: Some(1e-2),
        ..Settings::default()
    };
    (settings, "rules are learned from the true answers alone, without negatives".to_owned())
}
