//! Models, and the one seam through which the trainer, the evaluator and the model file reach them all.

mod architecture;
mod batch;
pub mod blend;
pub(crate) mod calibration;
pub mod classical;
pub(crate) mod classifier;
pub mod content;
pub mod degree;
mod device;
mod entities;
mod family;
pub(crate) mod footprint;
mod gpu;
mod grow;
mod list;
pub mod nbfnet;
mod network;
pub mod nodepiece;
mod plan;
mod relations;
pub mod rulenet;
pub mod rules;
mod seam;
mod settings;
pub mod simple;
mod sketch;
pub(crate) mod stored;
pub mod table;
pub mod text;
mod thinning;
#[cfg(test)]
mod toy;
pub mod ultra;
pub mod vectors;

use std::sync::Arc;

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{EntityId, Graph, RelationId, Vocabulary};
use serde::{Deserialize, Serialize};

pub use batch::{Batch, Marking, Shared};
pub use device::Device;
pub(crate) use entities::{Entities, EntityRows};
pub(crate) use family::{Abilities, Alternative, Family, Kept, NewSize, Trainable, nothing_to_learn};
pub(crate) use gpu::GpuNetwork;
pub use list::{Architecture, ModelKind};
pub(crate) use plan::{Plan, Planner, Situation};
pub(crate) use relations::{RelationRows, UnknownRelations};
pub use seam::{Contribution, Learner, Question, WeighedEdge};
pub(crate) use seam::{Scorer, Sweeper, Tracer, Visit, VisitBlock};
pub(crate) use settings::Choices;
pub use settings::Settings;
pub(crate) use sketch::Sketch;

use crate::hiding::Hiding;
use crate::parameters::{Layout, Parameters};
use crate::random::{Purpose, stream};
pub use crate::recipe::Shaping;
use crate::recipe::TaskKind;
use crate::{Error, Result};

/// Training keeps several copies of the weights, so this many take some 50 GB.
const MOST_PARAMETERS: usize = 1 << 31;

/// What a model remembers of its training.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct History {
    /// The data sets that it has learned from, by name.
    pub trained_on: Vec<String>,
    /// The optimiser steps behind these weights.
    pub steps: u64,
    /// The part of a triple that it was taught to predict.
    #[serde(skip_serializing_if = "TaskKind::is_entity")]
    pub task: TaskKind,
    /// The only relations that it was taught to predict, or none if it was taught all.
    pub targets: Vec<String>,
    /// Which edges were hidden along with each training triple.
    pub hiding: Hiding,
    /// The measure that chose these weights, and its value.
    pub validation: Option<(String, f64)>,
}

/// A method of scoring triples, with whatever it has learned. It holds no triples.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) architecture: Architecture,
    pub(crate) relations: Vocabulary<RelationId>,
    pub(crate) entities: Option<Arc<Entities>>,
    /// Further entities, which only a model that is being prepared for a newer graph has.
    pub(crate) newcomers: Option<Arc<nodepiece::Newcomers>>,
    /// Its entities' vectors, if it was asked to [keep them](Self::keeping_vectors).
    pub(crate) kept_vectors: Option<Arc<vectors::KeptVectors>>,
    /// The format of the file that it was read from.
    pub(crate) read_as: Option<u64>,
    pub(crate) anchors: Vec<String>,
    pub(crate) parameters: Parameters,
    pub(crate) history: History,
    /// What it remembers of its training triples. Older files and imported checkpoints have none.
    pub(crate) sketches: Vec<Sketch>,
    /// Whether its training began in a release that held out validation triples by
    /// [`first_hold_out`](linkwise_graph::split::first_hold_out). Any other choice would be of triples that it has learned.
    pub(crate) has_first_hold_out: bool,
    /// What turns its scores into probabilities, if that was fitted. A blend keeps its own in its shape.
    pub(crate) calibration: Option<calibration::Calibration>,
    /// The models that a blend has kept.
    pub(crate) members: Vec<Model>,
    pub(crate) reader: content::Reader,
    pub(crate) device: Device,
}

/// The relations that have edges. They are sorted, so that the order of a file's rows does not decide which weights a
/// relation starts with.
fn used_relations(graph: &Graph) -> Vec<RelationId> {
    let mut relations: Vec<_> =
        graph.relations().iter().map(|(id, _)| id).filter(|&id| graph.relation_size(id) > 0).collect();
    relations.sort_unstable_by_key(|&id| graph.relations().text(id));
    relations
}

pub(crate) fn check_parameter_count(count: usize) -> Result<()> {
    if count <= MOST_PARAMETERS {
        return Ok(());
    }
    Err(Error::Settings(message!(
        "the model would have about {count} parameters, and the limit is {MOST_PARAMETERS}: lower ",
        setting("dim")
    )))
}

impl Model {
    /// An untrained model for the relations that have edges in `graph`.
    pub fn new(architecture: Architecture, graph: &Graph, seed: u64) -> Result<Self> {
        let relations =
            if architecture.family().abilities().is_tied_to_relations { used_relations(graph) } else { vec![] };
        let names = relations.into_iter().map(|id| graph.relations().text(id)).collect();
        let mut model = Self::without_weights(architecture, names);
        match model.family().kept(graph, seed)? {
            Kept::Nothing => {}
            Kept::Entities(entities) => model.entities = Some(entities.into()),
            Kept::Anchors(anchors) => model.anchors = anchors,
        }
        model.parameters = Parameters::initial(model.layout()?, &mut stream(seed, Purpose::Weights, [0, 0]));
        Ok(model)
    }

    /// The method that needs no training and has this name, if there is one.
    pub fn method(name: &str) -> Option<Self> {
        Architecture::method(name).map(|architecture| Self::without_weights(architecture, Vocabulary::default()))
    }

    pub(crate) fn without_weights(architecture: Architecture, relations: Vocabulary<RelationId>) -> Self {
        Self {
            architecture,
            relations,
            entities: None,
            newcomers: None,
            kept_vectors: None,
            read_as: None,
            anchors: Vec::new(),
            parameters: Parameters::default(),
            history: History::default(),
            sketches: Vec::new(),
            has_first_hold_out: false,
            calibration: None,
            members: Vec::new(),
            reader: content::Reader::default(),
            device: Device::default(),
        }
    }

    /// The tensors that the architecture needs for this model's relations.
    pub(crate) fn layout(&self) -> Result<Layout> {
        let mut layout = Layout::default();
        self.family().declare(self, &mut layout)?;
        check_parameter_count(layout.len())?;
        Ok(layout)
    }

    pub(crate) fn family(&self) -> &dyn Family {
        self.architecture.family()
    }

    pub(crate) fn abilities(&self) -> Abilities {
        self.family().abilities()
    }

    /// The same model, computing on another device.
    pub fn on(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The kind of model and its shape.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The relations that it has weights for.
    pub fn relations(&self) -> &Vocabulary<RelationId> {
        &self.relations
    }

    /// The entities that it was trained on and has a vector for, or none if it needs no vectors and answers for any entity.
    pub fn entities(&self) -> Option<&Vocabulary<EntityId>> {
        self.entities.as_deref().filter(|_| self.abilities().has_vectors).map(|entities| &entities.names)
    }

    /// The weights. A blend has none of its own: see [`member`](Self::member).
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// How many weights it has, with those of a blend's members.
    pub fn parameter_count(&self) -> usize {
        self.parameters.values().len() + self.members.iter().map(Self::parameter_count).sum::<usize>()
    }

    /// Each tensor's name, shape and values. In a blend, a name begins with its member's and a dot.
    pub fn named_tensors(&self) -> Vec<(String, &[usize], &[f32])> {
        let own =
            self.parameters.tensors().iter().map(|one| (one.name.clone(), &one.shape[..], &self.parameters[one.span]));
        let of_members = self.members.iter().flat_map(|member| {
            let prefix = member.architecture.name();
            member
                .named_tensors()
                .into_iter()
                .map(move |(name, shape, values)| (format!("{prefix}.{name}"), shape, values))
        });
        own.chain(of_members).collect()
    }

    /// The weights, to be changed. The model then has no probabilities, since those were fitted to the old weights.
    pub fn parameters_mut(&mut self) -> &mut Parameters {
        self.calibration = None;
        &mut self.parameters
    }

    /// What it remembers of its training.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Whether it scores a pair the same from both ends.
    pub fn is_undirected(&self) -> bool {
        self.abilities().is_undirected
    }

    /// Whether it is a search that reaches only some of the entities.
    pub fn is_pruned(&self) -> bool {
        self.abilities().is_pruned
    }

    /// Where it computes.
    pub fn device(&self) -> Device {
        self.device
    }

    pub(crate) fn scorer(&self, graph: &Graph) -> Result<Box<dyn Scorer>> {
        match self.device {
            // A blend puts each of its members where that can run.
            Device::Cuda(gpu) if self.members.is_empty() => GpuNetwork::new(gpu, self, graph)?.scorer(&self.parameters),
            _ => self.family().scorer(self, graph),
        }
    }

    /// Makes ready to compute gradients on a graph.
    pub fn learner(&self, graph: &Graph) -> Result<Box<dyn Learner>> {
        match self.device {
            Device::Cpu(_) => self.family().training()?.learner(self, graph),
            Device::Cuda(gpu) => GpuNetwork::new(gpu, self, graph)?.learner(),
        }
    }

    /// What a user should know if the graph has weights and the model does not use them.
    pub(crate) fn note_on_weights(&self, graph: &Graph) -> Option<Message> {
        let name = self.architecture.name();
        (graph.weights().is_some() && !self.abilities().uses_weights).then(|| {
            message!(
                "{name} does not use the weight column: every row counts as a fact, so leave out those that should not"
            )
        })
    }
}
