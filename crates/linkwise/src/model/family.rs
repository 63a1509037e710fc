//! What every model provides. The trainer, the evaluator and the model file see nothing else of it.
//!
//! No default here can give a wrong result unnoticed. Each refuses the job by name, only withholds advice, or leaves a
//! file that is refused when it is opened.

use linkwise_cuda::Design;
use linkwise_graph::Graph;
use linkwise_graph::message::{Message, message};

use super::content::Sources;
use super::device::no_gpu_path;
use super::footprint::Work;
use super::gpu::Kinds;
use super::stored::{StoredTensor, TensorFile};
use super::vectors::Embedder;
use super::{Architecture, Entities, Learner, Model, Scorer, Settings};
use crate::parameters::Layout;
use crate::{Error, Result};

/// What callers must know of a model to treat it rightly. It has no default, so each model answers every question.
#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    /// Whether it has weights per relation, and so cannot answer for one that it has not seen.
    pub is_tied_to_relations: bool,
    /// Whether it scores by comparing a vector per entity, so that its cost follows the candidates and not the graph.
    pub has_vectors: bool,
    /// Whether its answers depend on the edges of the graph at hand. A table has only what it has learned, and
    /// NodePiece spells a new entity from whichever edges it knows.
    pub follows_edges: bool,
    /// The most edges in a path that it follows from the asked entity. None if it follows no paths.
    pub longest_path: Option<usize>,
    /// Whether it is a search that reaches only some of the entities.
    pub is_pruned: bool,
    /// Whether it scores a pair the same from both ends.
    pub is_undirected: bool,
    /// Whether it scores by nearness alone, and so puts the asked entity first or nearly so.
    pub favours_source: bool,
    /// Whether its scores depend on the weights of a graph's triples.
    pub uses_weights: bool,
}

/// What a new model keeps of its training graph's entities.
pub(crate) enum Kept {
    Nothing,
    Entities(Box<Entities>),
    /// The ids of its anchors, if it spells each graph afresh.
    Anchors(Vec<String>),
}

/// A kind of model with its shape.
pub(crate) trait Family {
    /// The name that users and model files know it by.
    fn name(&self) -> &'static str;

    fn abilities(&self) -> Abilities;

    /// The oldest version of the model file that holds it.
    fn format_version(&self) -> u64;

    fn kept(&self, graph: &Graph, seed: u64) -> Result<Kept>;

    /// Checks the shape, which may come from a file, and declares the weights.
    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()>;

    /// The least memory that the work takes on a CPU, in bytes, beside the model and the graph.
    fn footprint(&self, graph: &Graph, work: Work) -> f64;

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>>;

    /// Fails, with the reason, unless it learns to predict links.
    fn training(&self) -> Result<&dyn Trainable>;

    /// What it reads of each entity beside its edges. Without saying so here, it is given none of it.
    fn sources(&self) -> Option<&Sources> {
        None
    }

    /// What its file holds beside its weights and what it has [`Kept`].
    fn further_tensors<'a>(&self, _model: &'a Model) -> Vec<StoredTensor<'a>> {
        Vec::new()
    }

    /// Reads those back. Whatever is missing is found when the weights are [declared](Self::declare).
    fn read_further_tensors(&self, _model: &mut Model, _file: &TensorFile) {}

    fn embedder(&self, _model: &Model, _graph: &Graph) -> Result<Embedder> {
        let name = self.name();
        Err(Error::Unsuitable(message!("{name} has no vector per entity: train nodepiece, or a table such as complex")))
    }

    fn gpu_design(&self, _model: &Model, _graph: &Graph) -> Result<(Design, Kinds)> {
        Err(no_gpu_path(self.name()))
    }

    /// Another model to advise where this one does not fit in memory.
    fn lighter_model(&self) -> Option<Alternative> {
        None
    }
}

/// Another shape, and the words in which it is advised.
pub(crate) struct Alternative {
    pub architecture: Architecture,
    pub advice: Message,
}

/// The size of a model that has yet to be made.
pub(crate) struct NewSize {
    /// Counting only the tensors that can be large.
    pub parameters: f64,
    /// The memory for what it keeps of the entities, and for making that.
    pub kept_bytes: f64,
}

/// What training needs of a model.
pub(crate) trait Trainable {
    /// The settings that give this shape. A run that starts from it must agree with them.
    fn settings(&self) -> Settings;

    fn new_size(&self, graph: &Graph) -> NewSize;

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>>;

    /// Whether its tensors are laid out as `grow.rs` needs, so that a trained model can be given further relations.
    fn can_add_relations(&self) -> bool {
        false
    }

    /// The trained model with more layers, which change no score yet. None if it cannot have them.
    fn deepened(&self, _model: &Model, _layers: usize, _seed: u64) -> Result<Option<Model>> {
        Ok(None)
    }

    /// For each setting that can make it take less memory, ever smaller shapes.
    fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
        Vec::new()
    }
}

/// The reason why a method that needs no training gets none.
pub(crate) fn nothing_to_learn(method: &dyn Family) -> Error {
    Error::Unsuitable(format!("{} has nothing to learn: use it as it is", method.name()).into())
}
