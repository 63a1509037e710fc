//! NodePiece's defaults, and when it gets a graph network.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{Dataset, Graph};
use linkwise_kernels::{Aggregate, Message};

use super::gnn::GnnKind;
use super::{EncoderKind, NodePiece, Tokenizer};
use crate::model::plan::{Usual, VALIDATION_TRIPLES};
use crate::model::vectors::defaults::{self, Decoding};
use crate::model::vectors::{Norm, Scoring};
use crate::model::{Architecture, Choices, Model, ModelKind, Plan, Planner, Settings, Situation};
use crate::recipe::Recipe;
use crate::{Error, Result};

/// An inference graph is of other entities if the training graph has less than this share of them.
const LEAST_SHARED: f64 = 0.1;
/// A GNN's step costs a pass over the graph whatever its batch, so an epoch has few. With so much of the graph hidden,
/// the model also cannot learn its entities by heart.
const GNN_STEPS_PER_EPOCH: usize = 3;
/// The triples for each entity below which respelling is the default.
const RESPELLED_BELOW: usize = 3;
const MOST_RESPELLED_TRIPLES: usize = 200_000;
const USUAL_RESPELLING: f64 = 0.2;

pub(crate) fn has_other_entities(data: &Dataset) -> bool {
    data.inference.as_ref().map(|inference| inference.graph.entities()).is_some_and(|entities| {
        let shared = entities.iter().filter(|(_, id)| data.train.entities().get(id).is_some()).count();
        (shared as f64) < LEAST_SHARED * entities.len() as f64
    })
}

fn shape(choices: &mut Choices, graph: &Graph) -> NodePiece {
    let gnn = choices.gnn().or_maybe(None);
    let has_gnn = gnn.is_some_and(|kind| kind != GnnKind::None);
    let suited = Tokenizer::suited(graph, choices.given());
    let kinds = if has_gnn { 12.min(2 * graph.relations().len()) } else { suited.relations_per_node };
    let tokenizer = Tokenizer {
        anchors: choices.anchors().or(suited.anchors),
        anchors_per_node: choices.anchors_per_node().or(suited.anchors_per_node),
        relations_per_node: choices.relations_per_node().or(kinds),
        anchor_shares: choices.anchor_shares().or(suited.anchor_shares),
    };
    let dim = choices.dim().or(64);
    let encoder = choices.encoder().or(EncoderKind::Mlp);
    let is_transformer = encoder == EncoderKind::Transformer;
    let decoder = choices.decoder().or(Scoring::Rotate);
    NodePiece {
        dim,
        tokenizer,
        encoder,
        hidden: choices.hidden().or(match encoder {
            EncoderKind::Mlp => dim.saturating_mul(2),
            EncoderKind::Transformer => 512,
            EncoderKind::Sum => 64,
        }),
        layers: (has_gnn || is_transformer).then(|| choices.layers().or(if has_gnn { 3 } else { 2 })),
        heads: is_transformer.then(|| choices.heads().or(4)),
        decoder,
        norm: defaults::norm(decoder, Norm::L2, choices),
        gnn,
        message: has_gnn.then(|| choices.message().or(Message::DistMult)),
        // A mean hides how popular an entity is, which decides many answers.
        aggregate: has_gnn.then(|| choices.aggregate().or(Aggregate::Sum)),
    }
}

/// Respelling helps where an edge decides much of its ends' tokens, and it costs a pass over the graph. A model to
/// start from may have its tokens from another graph, and this one would spell its entities quite differently.
fn usual_respelling(situation: Situation, given: &Settings) -> f64 {
    if situation.start.is_some() {
        return 0.0;
    }
    let graph = situation.graph();
    let triples = graph.triples().len();
    let is_sparse = triples < RESPELLED_BELOW * graph.entities().len();
    let predicts_entities = given.task.is_none_or(|task| task.is_entity());
    if is_sparse && triples <= MOST_RESPELLED_TRIPLES && predicts_entities { USUAL_RESPELLING } else { 0.0 }
}

fn recipe(shape: &NodePiece, choices: &mut Choices, situation: Situation) -> Recipe {
    let graph = situation.graph();
    let has_gnn = shape.has_gnn();
    let usual_share = usual_respelling(situation, choices.given());
    // A GNN would see the triples themselves, so it hides them in every step.
    let hiding_share = if has_gnn { 1.0 } else { choices.respell().or(usual_share) };
    let usual = if has_gnn {
        Usual {
            batch_size: (graph.triples().len() / GNN_STEPS_PER_EPOCH).clamp(1, 1 << 14),
            learning_rate: 0.02,
            weight_decay: 0.1,
            epochs: Some(200.0),
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: true,
        }
    } else {
        Usual {
            batch_size: defaults::batch_size(graph),
            learning_rate: 0.05,
            weight_decay: 0.0,
            epochs: Some(defaults::EPOCHS),
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: hiding_share > 0.0,
        }
    };
    let shared_negatives = if has_gnn { 512 } else { defaults::SHARED_NEGATIVES };
    // Under the sum encoder, anchors are as free to learn their triples by heart as a table's entities are.
    let n3 = if shape.encoder == EncoderKind::Sum { 0.03 } else { 0.0 };
    let decoding = Decoding { scoring: shape.decoder, norm: shape.norm, dim: shape.dim, shared_negatives, n3 };
    let mut recipe = defaults::recipe(decoding, usual, choices);
    recipe.hiding_share = hiding_share;
    recipe.shaping.dropout = choices.dropout().or(if has_gnn { 0.3 } else { 0.1 }) as f32;
    recipe.stepping.encoder_learning_rate = Some(choices.encoder_learning_rate().or(if has_gnn { 5e-3 } else { 2e-3 }));
    recipe
}

fn check_hiding(shape: &NodePiece, recipe: &Recipe, given: &Settings) -> Result<()> {
    if shape.has_gnn() && given.respell.is_some() {
        let problem = message!("a GNN hides the asked triples in every step: leave out ", setting("respell").briefly());
        return Err(Error::Settings(problem));
    }
    if recipe.hiding_share == 0.0 && given.hide.is_some() {
        return Err(Error::Settings(message!(
            "nodepiece hides edges only when it respells: set ",
            setting("respell").briefly(),
            " above 0, or leave out ",
            setting("hide").briefly()
        )));
    }
    Ok(())
}

fn reason(shape: &NodePiece) -> String {
    let anchors = shape.tokenizer.anchors;
    let spelling = format!("{anchors} anchors and the relations spell every entity");
    match (shape.has_gnn(), anchors) {
        (false, _) => spelling,
        (true, 0) => "a GNN follows the edges, and the relations alone spell every entity, so the model answers on any graph that has them".to_owned(),
        (true, _) => format!("a GNN follows the edges, and {spelling}"),
    }
}

impl Planner for NodePiece {
    fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let shape = shape(choices, situation.graph());
        if let Some(Architecture::Nodepiece(trained)) = situation.start.map(Model::architecture)
            && shape.has_gnn()
            && !trained.has_gnn()
        {
            return Err(Error::Settings(message!(
                "the model to start from has no GNN, and cannot get one: leave out ",
                setting("gnn").briefly()
            )));
        }
        let recipe = recipe(&shape, choices, situation);
        check_hiding(&shape, &recipe, choices.given())?;
        let reason = reason(&shape);
        Ok(Plan::new(Architecture::Nodepiece(shape), recipe, reason))
    }

    fn migrate(stored: &Settings) -> Settings {
        let has_gnn = stored.gnn.is_some_and(|kind| kind != GnnKind::None);
        stored.or(&Settings { respell: (!has_gnn).then_some(0.0), ..Settings::default() })
    }

    fn for_relations(_: Situation) -> Option<Settings> {
        Some(defaults::for_relations())
    }

    /// To answer on a graph of other entities it needs a graph network, and can use no anchors. A model to start from
    /// has its shape already.
    fn for_data(given: &Settings, situation: Situation) -> Settings {
        if situation.start.is_some() || given.gnn == Some(GnnKind::None) || !has_other_entities(situation.data) {
            return Settings::default();
        }
        let no_anchors = given.anchors.is_none().then_some(0);
        Settings {
            gnn: Some(GnnKind::Compgcn),
            anchors: no_anchors,
            anchors_per_node: no_anchors,
            ..Settings::default()
        }
    }
}
