//! The model that knows entities by what they say: a small network over their texts' vectors and their features.
//!
//! It has no weights for any entity, so it answers for one that it has never seen, and for one that has no edge.

mod learn;
mod network;
mod score;

use linkwise_graph::Graph;
use linkwise_graph::message::{message, setting};
use serde::{Deserialize, Serialize};

use super::content::{Scaling, Sources};
use super::footprint::{FLOAT, Size, Work};
use super::plan::{Usual, VALIDATION_TRIPLES};
use super::stored::{StoredTensor, TensorFile};
use super::vectors::defaults::{SHARED_NEGATIVES, batch_size};
use super::{
    Abilities, Architecture, Choices, Family, Kept, Learner, Model, ModelKind, NewSize, Plan, Planner, Scorer,
    Settings, Situation, Trainable,
};
use crate::parameters::Layout;
use crate::recipe::{Pool, Recipe};
use crate::{Error, Result};
use network::Network;

pub(super) const EPOCHS: f64 = 30.0;
const HIDDEN: usize = 512;
const LEAST_DIM: usize = 64;
const MOST_DIM: usize = 384;
/// The seconds of two cores for a multiplication and an addition in a large product.
const SECONDS_PER_PRODUCT: f64 = 2e-11;

/// The shape of the network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Text {
    /// What it reads.
    pub sources: Sources,
    /// The real numbers in the vectors that are compared.
    pub dim: usize,
    /// The units of the layer that makes a query.
    pub hidden: usize,
}

fn usual_dim(sources: &Sources) -> usize {
    sources.width().clamp(LEAST_DIM, MOST_DIM)
}

/// About how long a step of the defaults takes on two cores.
pub(super) fn step_seconds(sources: &Sources, graph: &Graph) -> f64 {
    let questions = batch_size(graph);
    let shared = graph.entities().len().min(SHARED_NEGATIVES);
    let projecting = 2 * (3 * questions + shared) * sources.input_width();
    let asking = 3 * questions * (2 * HIDDEN + shared);
    SECONDS_PER_PRODUCT * (usual_dim(sources) * (projecting + asking)) as f64 + 1e-3
}

impl Family for Text {
    fn name(&self) -> &'static str {
        ModelKind::Text.into()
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
        4
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        Network::declare(self, model, layout).map(drop)
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        let size = Size::of(graph);
        let per_entity = (self.sources.input_width() + self.dim) as f64;
        let floats = match work {
            Work::Learning { questions, own, shared } => {
                let rows = questions * (own + 1.0) + size.threads * shared;
                3.0 * rows * per_entity + questions * (shared + 6.0 * self.hidden as f64)
            }
            Work::Scoring | Work::Explaining => size.threads * score::floats_held(graph) as f64,
        };
        FLOAT * (size.entities * per_entity + floats)
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(score::TextScorer::new(self, model, graph)?))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }

    fn sources(&self) -> Option<&Sources> {
        Some(&self.sources)
    }

    fn further_tensors<'a>(&self, model: &'a Model) -> Vec<StoredTensor<'a>> {
        Scaling::tensors_of(model)
    }

    fn read_further_tensors(&self, model: &mut Model, file: &TensorFile) {
        Scaling::read_into(model, file);
    }
}

impl Trainable for Text {
    fn settings(&self) -> Settings {
        Settings { model: Some(ModelKind::Text), dim: Some(self.dim), hidden: Some(self.hidden), ..Settings::default() }
    }

    fn new_size(&self, graph: &Graph) -> NewSize {
        let [dim, hidden, inputs] = [self.dim, self.hidden, self.sources.input_width()].map(|size| size as f64);
        let parameters = dim * (inputs + 2.0 * hidden) + Size::of(graph).kinds * (dim + 2.0 * hidden);
        NewSize { parameters, kept_bytes: FLOAT * Size::of(graph).entities * inputs }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Ok(Box::new(learn::TextLearner::new(self, model, graph)?))
    }
}

impl Planner for Text {
    fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        // The encoder has been opened for the situation already. Asking for the setting marks it as used.
        choices.text().or_maybe(None);
        let sources = situation.sources.clone();
        if sources.is_empty() {
            let remedy = message!(setting("text").word("minilm"), " or ", setting("features").file());
            return Err(Error::Settings(message!("the text model has nothing to read: give ", remedy)));
        }
        let mut plain = choices.plain_recipe(Usual {
            batch_size: batch_size(situation.graph()),
            learning_rate: 0.1,
            weight_decay: 0.0,
            epochs: Some(EPOCHS),
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: false,
        });
        plain.stepping.encoder_learning_rate = Some(choices.encoder_learning_rate().or(0.0015));
        let shared_negatives = Some(choices.shared_negatives().or(Pool::Drawn(SHARED_NEGATIVES)));
        let shape = Self { dim: choices.dim().or(usual_dim(&sources)), hidden: choices.hidden().or(HIDDEN), sources };
        Ok(Plan::new(
            Architecture::Text(shape),
            Recipe { shared_negatives, filtered: true, ..plain },
            "entities are known by their text or features".to_owned(),
        ))
    }

    fn migrate(stored: &Settings) -> Settings {
        stored.clone()
    }

    fn for_relations(_: Situation) -> Option<Settings> {
        None
    }
}
