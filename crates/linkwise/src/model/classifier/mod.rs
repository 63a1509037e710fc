//! A node classifier's weights: an encoder with a graph network, and an affine map from its vectors to the classes.

mod giveaways;
mod network;

use linkwise_graph::Graph;
use linkwise_graph::message::{Job, message};
use serde::{Deserialize, Serialize};

pub use giveaways::Giveaways;
pub(crate) use network::{Example, Network};

use super::content::{Scaling, Sources};
use super::footprint::{FLOAT, Work};
use super::nodepiece::gnn::{Gnn, Spans};
use super::nodepiece::{INIT, Linear};
use super::stored::{StoredTensor, TensorFile};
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
    /// The text and the features that it reads, beside the graph.
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    pub sources: Sources,
}

impl ClassifierShape {
    pub(crate) fn of(model: &Model) -> &Self {
        let Architecture::Classifier(shape) = &model.architecture else { unreachable!("a classifier has this shape") };
        shape
    }

    /// The parameters of a new model, counting only the tensors that can be large.
    pub(crate) fn rough_parameters(&self, graph: &Graph) -> f64 {
        self.network.rough_parameters(graph) + (self.read_out_width() * self.classes.len()) as f64
    }

    /// The numbers that an entity's classes are read from: the network's vector, and then its text and features.
    pub(crate) fn read_out_width(&self) -> usize {
        self.network.dim + self.sources.input_width()
    }

    fn lay_out(&self, model: &Model, layout: &mut Layout) -> Result<(Linear, Spans)> {
        check_range("dim", self.network.dim, 1..=1024)?;
        if !(2..=MOST_CLASSES).contains(&self.classes.len()) {
            return Err(Error::Unsuitable(format!(
                "the labels have {} classes, and a classifier takes 2 to {MOST_CLASSES}: check which column holds them",
                self.classes.len()
            ).into()));
        }
        self.sources.check()?;
        let head = Linear::declare(layout, "head", self.read_out_width(), self.classes.len());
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
        if self.sources.is_empty() { 2 } else { 4 }
    }

    fn kept(&self, graph: &Graph, seed: u64) -> Result<Kept> {
        self.network.anchors(graph, seed).map(Kept::Anchors)
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        self.lay_out(model, layout).map(drop)
    }

    fn footprint(&self, graph: &Graph, _: Work) -> f64 {
        self.network.footprint_with_mlp(graph) + 2.0 * FLOAT * (graph.entities().len() * self.sources.width()) as f64
    }

    fn sources(&self) -> Option<&Sources> {
        Some(&self.sources).filter(|sources| !sources.is_empty())
    }

    fn further_tensors<'a>(&self, model: &'a Model) -> Vec<StoredTensor<'a>> {
        Scaling::tensors_of(model)
    }

    fn read_further_tensors(&self, model: &mut Model, file: &TensorFile) {
        Scaling::read_into(model, file);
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
