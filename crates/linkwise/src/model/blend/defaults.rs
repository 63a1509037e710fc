//! Which members a blend tries, and how long each is trained.
//!
//! Lengths follow estimates of the work and never the clock, so that a seed still decides the model.

use std::ops::RangeInclusive;

use linkwise_graph::Graph;
use linkwise_graph::message::{message, setting};

use super::Blend;
use crate::model::nbfnet::{self, EdgeVectors, Nbfnet};
use crate::model::nodepiece::has_other_entities;
use crate::model::{Architecture, Choices, ModelKind, Plan, Planner, Settings, Situation, text, vectors};
use crate::recipe::Pool;
use crate::{Error, Result};

/// What NBFNet may take in a run without a limit, in seconds of two cores.
const PATHS_SECONDS: f64 = 540.0;
/// Edge vectors that follow the query gain nothing with few relations, and have 4,096 weights for each.
const RELATIONS_FOR_QUERY_EDGES: RangeInclusive<usize> = 16..=512;
const FEWEST_TRIPLES_FOR_QUERY_EDGES: usize = 15_000;
/// What the vectors may take, as a share of NBFNet's time.
const VECTORS_SHARE: f64 = 0.33;
const USUAL_VECTORS_SECONDS: f64 = VECTORS_SHARE * PATHS_SECONDS;
/// What the vectors may take of a time limit.
const VECTORS_SHARE_OF_LIMIT: f64 = 0.2;
/// Vectors that cannot be trained for this many epochs would add nothing.
const FEWEST_VECTOR_EPOCHS: f64 = 2.0;
const MOST_VECTOR_EPOCHS: f64 = 60.0;
/// The best weight of the N3 penalty differs fivefold between graphs that look alike. Where each gets this many epochs,
/// both a weak and a strong one are tried.
const EPOCHS_TO_COMPARE: f64 = 8.0;
const WEAK_AND_STRONG_N3: [f64; 2] = [0.01, 0.05];
pub(crate) const MOST_VECTOR_RUNS: usize = WEAK_AND_STRONG_N3.len();
const MIDDLE_N3: f64 = 0.025;
/// Above this many entities a table would make the file too large, and NodePiece takes its place.
const MOST_TABLE_ROWS: usize = 200_000;
const TEXT_VALIDATIONS: f64 = 10.0;
const VECTOR_DIM: usize = 200;
const SHARED_NEGATIVES: usize = 2048;
/// The seconds of two cores for each number of a vector, in each comparison with a negative and in each triple's update.
const SECONDS_PER_COMPARED: f64 = 4e-11;
const SECONDS_PER_UPDATED: f64 = 2e-8;

/// How a member other than NBFNet is trained.
#[derive(Clone)]
pub(crate) struct MemberPlan {
    /// The runs, of which the best on validation is taken.
    pub runs: Vec<Settings>,
    /// About how long they take on two cores.
    pub seconds: f64,
}

/// What follows once NBFNet is trained.
#[derive(Clone)]
pub(crate) struct BlendPlan {
    /// None if vectors do not suit the data or the time.
    pub vectors: Option<MemberPlan>,
    /// None if there is no text and there are no features.
    pub text: Option<MemberPlan>,
    /// About how long one of NBFNet's steps takes on two cores.
    pub step_seconds: f64,
}

/// The vectors that can be trained in about this many seconds.
fn vectors_within(seconds: f64, graph: &Graph, seed: u64) -> Option<MemberPlan> {
    let entities = graph.entities().len();
    let per_number = SECONDS_PER_COMPARED * entities.min(SHARED_NEGATIVES) as f64 + SECONDS_PER_UPDATED;
    let epoch_seconds = graph.triples().len() as f64 * VECTOR_DIM as f64 * per_number;
    let affordable_epochs = seconds / epoch_seconds;
    let table = |n3| Settings {
        model: Some(ModelKind::Complex),
        dim: Some(VECTOR_DIM),
        shared_negatives: Some(Pool::Drawn(SHARED_NEGATIVES)),
        n3: Some(n3),
        learning_rate: Some(0.02),
        ..Settings::default()
    };
    let models = if entities > MOST_TABLE_ROWS {
        vec![Settings { model: Some(ModelKind::Nodepiece), ..Settings::default() }]
    } else if affordable_epochs >= 2.0 * EPOCHS_TO_COMPARE {
        Vec::from(WEAK_AND_STRONG_N3.map(table))
    } else {
        vec![table(MIDDLE_N3)]
    };
    let epochs = (affordable_epochs / models.len() as f64).floor().min(MOST_VECTOR_EPOCHS);
    let run = |model| Settings { seed: Some(seed), epochs: Some(epochs), ..model };
    let runs: Vec<Settings> = models.into_iter().map(run).collect();
    (epochs >= FEWEST_VECTOR_EPOCHS).then_some(MemberPlan { seconds: runs.len() as f64 * epochs * epoch_seconds, runs })
}

/// The text member that can be trained in about this many seconds. Untrained, it still ranks by likeness.
fn text_within(seconds: f64, situation: Situation, seed: u64) -> Option<MemberPlan> {
    let graph = situation.graph();
    let step_seconds = text::step_seconds(situation.sources, graph);
    let most_steps = text::EPOCHS * graph.triples().len().div_ceil(vectors::defaults::batch_size(graph)) as f64;
    let steps = (seconds / step_seconds).min(most_steps).ceil().max(1.0);
    let run = Settings {
        model: Some(ModelKind::Text),
        seed: Some(seed),
        max_steps: Some(steps as u64),
        validate_every: Some((steps / TEXT_VALIDATIONS).ceil() as u64),
        ..Settings::default()
    };
    (!situation.sources.is_empty()).then_some(MemberPlan { runs: vec![run], seconds: steps * step_seconds })
}

impl Planner for Blend {
    /// The plan is NBFNet's, with what follows it. So the settings are NBFNet's too.
    fn plan(kind: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let mut plan = Nbfnet::plan(kind, choices, situation)?;
        // The encoder has been opened for the situation already. Asking for the setting marks it as used.
        choices.text().or_maybe(None);
        // Its settings must be in range before work is estimated from them.
        plan.recipe.check()?;
        let Architecture::Nbfnet(shape) = &plan.architecture else { unreachable!("NBFNet plans its own shape") };
        if shape.undirected {
            return Err(Error::Settings(message!(
                "a blend's other members tell a pair's ends apart, so it cannot have ",
                setting("undirected").on(),
                ": use ",
                setting("model").word("nbfnet")
            )));
        }
        let graph = situation.graph();
        let has_targets = !plan.recipe.target.is_empty();
        let step_seconds = nbfnet::step_seconds(shape, plan.recipe.stepping.batch_size, graph);
        let stepping = &mut plan.recipe.stepping;
        let steps_per_epoch = graph.triples().len().div_ceil(stepping.batch_size) as f64;
        let by_epochs = stepping.limits.epochs.map(|epochs| epochs * steps_per_epoch);
        let given_steps =
            by_epochs.into_iter().chain(stepping.limits.max_steps.map(|steps| steps as f64)).reduce(f64::min);
        let member_seconds = if choices.given().has_limit() {
            let by_steps = given_steps.map(|steps| VECTORS_SHARE * steps * step_seconds);
            let by_time = stepping.limits.max_time.map(|time| VECTORS_SHARE_OF_LIMIT * time.as_secs_f64());
            // An epoch of some relations' triples has fewer steps than were counted.
            let by_steps =
                by_steps.map(|seconds| if has_targets { seconds.min(USUAL_VECTORS_SECONDS) } else { seconds });
            by_steps.into_iter().chain(by_time).fold(f64::INFINITY, f64::min)
        } else {
            USUAL_VECTORS_SECONDS
        };
        let text = text_within(member_seconds, situation, stepping.seed);
        // The text member's time comes from NBFNet and from the vectors alike.
        let given_to_text = text.as_ref().map_or(0.0, |text| text.seconds.min(member_seconds) / 2.0);
        if !choices.given().has_limit() {
            stepping.limits.affordable_steps = Some(((PATHS_SECONDS - given_to_text) / step_seconds).ceil() as u64);
        }
        plan.blend = Some(BlendPlan {
            vectors: vectors_within(member_seconds - given_to_text, graph, stepping.seed)
                .filter(|_| !has_other_entities(situation.data)),
            text,
            step_seconds,
        });
        Ok(plan)
    }

    fn for_data(given: &Settings, situation: Situation) -> Settings {
        let graph = situation.graph();
        // These can keep the background from being shared, or have their own edge vectors.
        let is_usual_network = given.message.is_none() && given.relation_start.is_none() && given.preset.is_none();
        let suits_query_edges = is_usual_network && RELATIONS_FOR_QUERY_EDGES.contains(&graph.relations().len())
            && graph.triples().len() >= FEWEST_TRIPLES_FOR_QUERY_EDGES
            // Bundles cannot be shared by queries whose edge vectors differ.
            && !nbfnet::has_bundles(graph);
        Settings { edge_vectors: suits_query_edges.then_some(EdgeVectors::Ends), ..Settings::default() }
    }

    fn migrate(stored: &Settings) -> Settings {
        Nbfnet::migrate(stored)
    }

    fn for_relations(_: Situation) -> Option<Settings> {
        None
    }
}
