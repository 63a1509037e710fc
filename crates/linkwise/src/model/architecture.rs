//! The list of models. A new one is a folder, and a line in each list here.

use linkwise_graph::Graph;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::degree::Degree;
use super::nbfnet::{self, Nbfnet};
use super::nodepiece::NodePiece;
use super::nodepiece::gnn::{LinkGnn, gnn_defaults};
use super::rules::{self, Drum, NeuralLp};
use super::table::Table;
use super::ultra::{self, Ultra};
use super::vectors::{Parts, Scoring, table_defaults};
use super::{Entities, Learner, Model, Scorer};
use crate::classify::ClassifierShape;
use crate::parameters::Layout;
use crate::paths::Method;
use crate::{Result, Settings};

/// A kind of model with its shape: all that is needed to lay out its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(tag = "model", rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Architecture {
    /// Learned Bellman-Ford.
    Nbfnet(Nbfnet),
    /// Entities spelled with a fixed vocabulary.
    Nodepiece(NodePiece),
    /// A table under TransE.
    Transe(Table),
    /// A table under DistMult.
    Distmult(Table),
    /// A table under ComplEx.
    Complex(Table),
    /// A table under RotatE.
    Rotate(Table),
    /// A table under PairRE.
    Pairre(Table),
    /// A table under AutoSF.
    Autosf(Table),
    /// Two NBFNets with no weights per relation.
    Ultra(Ultra),
    /// The popularity baseline.
    Degree(Degree),
    /// Rules, learned by one LSTM with a memory of its steps.
    NeuralLp(NeuralLp),
    /// Rules, learned by three bidirectional LSTMs.
    Drum(Drum),
    /// The Katz index.
    Katz,
    /// Personalised PageRank.
    Ppr,
    /// The negated length of the shortest path.
    Distance,
    /// The width of the widest path.
    Widest,
    /// The product of the weights along the most reliable path.
    Reliable,
    /// A node classifier, which answers through [`Classifier`](crate::classify::Classifier).
    Classifier(ClassifierShape),
}

impl Architecture {
    /// The name that `--model` or MODEL takes.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub(super) fn method(name: &str) -> Option<Self> {
        [Self::Degree(Degree {}), Self::Katz, Self::Ppr, Self::Distance, Self::Widest, Self::Reliable]
            .into_iter()
            .find(|method| method.name() == name)
    }

    pub(super) fn table(scoring: Scoring, shape: Table) -> Self {
        match scoring {
            Scoring::Transe => Self::Transe(shape),
            Scoring::Distmult => Self::Distmult(shape),
            Scoring::Complex => Self::Complex(shape),
            Scoring::Rotate => Self::Rotate(shape),
            Scoring::Pairre => Self::Pairre(shape),
            Scoring::Autosf => Self::Autosf(shape),
        }
    }

    pub(super) fn family(&self) -> &dyn Family {
        match self {
            Self::Nbfnet(family) => family,
            Self::Nodepiece(shape) if shape.has_gnn() => &LinkGnn,
            Self::Nodepiece(family) => family,
            Self::Transe(family)
            | Self::Distmult(family)
            | Self::Complex(family)
            | Self::Rotate(family)
            | Self::Pairre(family)
            | Self::Autosf(family) => family,
            Self::Ultra(family) => family,
            Self::Degree(family) => family,
            Self::NeuralLp(family) => family,
            Self::Drum(family) => family,
            Self::Katz => &Method::Katz,
            Self::Ppr => &Method::Ppr,
            Self::Distance => &Method::Distance,
            Self::Widest => &Method::Widest,
            Self::Reliable => &Method::Reliable,
            Self::Classifier(family) => family,
        }
    }
}

/// The models that can be trained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ModelKind {
    /// Learned Bellman-Ford.
    #[default]
    Nbfnet,
    /// Entities spelled with a fixed vocabulary.
    Nodepiece,
    /// A table under TransE.
    Transe,
    /// A table under DistMult.
    Distmult,
    /// A table under ComplEx.
    Complex,
    /// A table under RotatE.
    Rotate,
    /// A table under PairRE.
    Pairre,
    /// A table under AutoSF.
    Autosf,
    /// Two NBFNets with no weights per relation.
    Ultra,
    /// Rules, learned by one LSTM with a memory of its steps.
    NeuralLp,
    /// Rules, learned by three bidirectional LSTMs.
    Drum,
}

impl ModelKind {
    /// A value for every setting that this model has of its own, suited to the graph and to what was `chosen` already,
    /// and a sentence on what in the graph decided them. `is_trained` says that the run starts from trained weights.
    pub(crate) fn defaults(self, graph: &Graph, chosen: &Settings, is_trained: bool) -> (Settings, String) {
        match self {
            Self::Nbfnet => nbfnet::defaults(graph, chosen, is_trained),
            Self::Nodepiece => gnn_defaults(graph, chosen),
            Self::Transe => table_defaults(Scoring::Transe, graph, chosen),
            Self::Distmult => table_defaults(Scoring::Distmult, graph, chosen),
            Self::Complex => table_defaults(Scoring::Complex, graph, chosen),
            Self::Rotate => table_defaults(Scoring::Rotate, graph, chosen),
            Self::Pairre => table_defaults(Scoring::Pairre, graph, chosen),
            Self::Autosf => table_defaults(Scoring::Autosf, graph, chosen),
            Self::Ultra => ultra::defaults(graph, is_trained),
            Self::NeuralLp | Self::Drum => rules::defaults(graph),
        }
    }

    /// Whether it scores a vector per entity, and so follows no edges and knows only the entities that it trained on.
    pub(crate) fn has_vectors(self) -> bool {
        self == Self::Nodepiece || self.to_string().parse::<Scoring>().is_ok()
    }
}

/// What each architecture provides.
pub(crate) trait Family {
    /// What a new model keeps of the graph's entities. None if it has no vector per entity.
    fn entities(&self, _graph: &Graph, _seed: u64) -> Result<Option<Entities>> {
        Ok(None)
    }

    /// The ids of a new model's anchors, if it spells each graph afresh and so keeps nothing else of its entities.
    fn anchors(&self, _model: &Model, _graph: &Graph, _seed: u64) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// If its vectors depend on the graph, the table that has those of this one.
    fn table(&self, _model: &Model, _graph: &Graph) -> Result<Option<Model>> {
        Ok(None)
    }

    /// Its encoder and decoder, if it has a vector per entity.
    fn parts(&self, _model: &Model) -> Result<Option<Parts>> {
        Ok(None)
    }

    /// Checks the shape, which may come from a file, and declares the tensors.
    fn declare(&self, _model: &Model, _layout: &mut Layout) -> Result<()> {
        Ok(())
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>>;

    /// None for a method that has nothing to learn.
    fn learner(&self, _model: &Model, _graph: &Graph) -> Result<Option<Box<dyn Learner>>> {
        Ok(None)
    }

    /// Whether it has weights per relation, and so cannot answer for one that it has not seen.
    fn is_tied_to_relations(&self) -> bool;

    fn is_undirected(&self) -> bool {
        false
    }

    /// The most edges in a path that it follows from the asked entity. None if it follows no paths.
    fn longest_path(&self) -> Option<usize>;

    /// Whether it scores by nearness alone, and so puts the asked entity first or nearly so.
    fn favours_source(&self) -> bool {
        false
    }

    /// Whether its scores depend on the weights of a graph's triples.
    fn uses_weights(&self) -> bool {
        false
    }
}
