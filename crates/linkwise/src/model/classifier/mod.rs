//! A node classifier's weights: an encoder with a graph network, and an affine map from its vectors to the classes.

mod giveaways;
mod network;

use linkwise_graph::Graph;
use linkwise_graph::message::{Job, message};
use serde::{Deserialize, Serialize};

pub use giveaways::Giveaways;
pub(crate) use network::{Example, Network};

use super::footprint::Work;
use super::nodepiece::gnn::{Gnn, Spans};
use super::nodepiece::{INIT, Linear};
use super::vectors::Embedder;
use super::{Abilities, Architecture, Family, Kept, Model, Scorer, Trainable};
use crate::error::check_range;
use crate::parameters::Layout;
use crate::{Error, Result};

/// More classes than this mean that a column of names or numbers was taken for them.
const MOST_CLASSES: usize = 20_000;

/// All that a classifier is, but for its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ClassifierShape {
    /// What makes an entity's vector.
    #[serde(flatten)]
    pub network: Gnn,
    /// The classes, the commonest first.
    pub classes: Vec<String>,
    /// Whether an entity can have several. Each class is then scored alone, and otherwise by a softmax.
    pub multi_label: bool,
    /// The edges that it does not look at.
    pub giveaways: Giveaways,
}

impl ClassifierShape {
    pub(crate) fn of(model: &Model) -> &Self {
        let Architecture::Classifier(shape) = &model.architecture else { unreachable!("a classifier has this shape") };
        shape
    }

    /// The parameters of a new model, counting only the tensors that can be large.
    pub(crate) fn rough_parameters(&self, graph: &Graph) -> f64 {
        self.network.rough_parameters(graph) + (self.network.dim * self.classes.len()) as f64
    }

    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<(Linear, Spans)> {
        check_range("dim", self.network.dim, 1..=1024)?;
        if !(2..=MOST_CLASSES).contains(&self.classes.len()) {
            return Err(Error::Unsuitable(format!(
                "the labels have {} classes, and a classifier takes 2 to {MOST_CLASSES}: check which column holds them",
                self.classes.len()
            ).into()));
        }
        let head = Linear::declare(layout, "head", self.network.dim, self.classes.len());
        let spans = self.network.declare(model, layout, None)?;
        layout.add_rows("relations.weight", 2 * model.relations.len(), self.network.dim, INIT);
        Ok((head, spans))
    }
}

fn not_for_links() -> Error {
    Error::Unsuitable(message!("this model predicts classes, not links: use it with ", Job::Classify))
}

impl Family for ClassifierShape {
    fn name(&self) -> &'static str {
        "classifier"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: true,
            has_vectors: true,
            follows_edges: true,
            longest_path: None,
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        2
    }

    fn kept(&self, graph: &Graph, seed: u64) -> Result<Kept> {
        self.network.anchors(graph, seed).map(Kept::Anchors)
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        self.lay_out(model, layout).map(drop)
    }

    fn footprint(&self, graph: &Graph, _: Work) -> f64 {
        self.network.footprint_with_mlp(graph)
    }

    fn scorer(&self, _: &Model, _: &Graph) -> Result<Box<dyn Scorer>> {
        Err(not_for_links())
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Err(not_for_links())
    }

    fn embedder(&self, _: &Model, _: &Graph) -> Result<Embedder> {
        Err(not_for_links())
    }
}
