//! Whether a run fits in memory, and if not, which settings would.

use linkwise_graph::memory::Room;
use linkwise_graph::{Dataset, Graph};
use serde_json::Value;

use super::recipe::{self, Recipe};
use super::{Pool, Sampling, Settings};
use crate::Result;
use crate::model::footprint::Work;
use crate::model::nbfnet::{Beam, DEFAULT_BEAM};
use crate::model::{Architecture, Device, check_parameter_count};

/// The weights, their average, the best ones, those under validation, Adam's two tables and a checkpoint of five.
const COPIES_OF_WEIGHTS: f64 = 11.0;
/// An epoch's order.
const BYTES_PER_EXAMPLE: f64 = 8.0;
/// Each end's place in the strata.
const BYTES_PER_STRATIFIED: f64 = 16.0;
/// A copy of the rows that lose an edge, and the lists of those edges.
const BYTES_PER_DROPPABLE: f64 = 64.0;
/// The settings that shrink a run when they are halved, with the least that is worth suggesting.
const HALVED: [(&str, u64); 4] = [("batch-size", 4), ("negatives", 8), ("dim", 16), ("layers", 2)];

/// `is_fresh` says that the model has yet to be made.
fn need(data: &[Dataset], settings: &Settings, device: Device, is_fresh: bool) -> Result<f64> {
    let (recipe, architecture) = (Recipe::new(settings)?, recipe::architecture(settings)?);
    let of_data = |data: &Dataset| {
        let (graph, entities) = (&data.train, data.train.entities().len());
        let shared = match recipe.shared_negatives {
            Some(Pool::Drawn(count)) => count.min(entities),
            Some(Pool::All) => entities,
            None => 0,
        };
        let learning = Work::Learning {
            questions: recipe.batch_size.min(graph.triples().len()) as f64,
            own: 2.0 + recipe.negatives.unwrap_or(0).min(entities) as f64,
            shared: shared as f64,
        };
        let copies_graph = data.valid.is_empty() && recipe.validation_triples > 0;
        let rest = if copies_graph { Graph::footprint(entities, graph.triples().len()) } else { 0.0 };
        let work: f64 = [learning, Work::Scoring].map(|work| architecture.footprint(graph, work, device)).iter().sum();
        let per_triple = BYTES_PER_EXAMPLE
            + if recipe.sampling == Sampling::Stratified { BYTES_PER_STRATIFIED } else { 0.0 }
            + if recipe.edge_dropout > 0.0 { BYTES_PER_DROPPABLE } else { 0.0 };
        work + rest + per_triple * graph.triples().len() as f64
    };
    let first = &data[0].train;
    let parameters = architecture.rough_parameters(first);
    check_parameter_count(parameters as usize)?;
    let model = if is_fresh { architecture.entities_footprint(first) } else { 0.0 };
    Ok(model + COPIES_OF_WEIGHTS * 4.0 * parameters + data.iter().map(of_data).sum::<f64>())
}

/// For each setting that can shrink a run, ever smaller values.
fn smaller_values(settings: &Settings, is_fresh: bool) -> Vec<(&'static str, Vec<Value>)> {
    let entries = settings.entries();
    let halved = |&(name, least): &(&'static str, u64)| {
        let halves = std::iter::successors(entries.get(name)?.as_u64(), |value| Some(value / 2)).skip(1);
        Some((name, halves.take_while(|&value| value >= least).map(Value::from).collect()))
    };
    // A trained model's shape is settled.
    let mut values: Vec<_> = HALVED[..if is_fresh { 4 } else { 2 }].iter().filter_map(halved).collect();
    let can_prune =
        matches!(recipe::architecture(settings), Ok(Architecture::Nbfnet(shape)) if shape.against_pruning().is_none());
    if is_fresh && can_prune && settings.prune == Some(Beam::Unpruned) {
        values.insert(0, ("prune", vec![DEFAULT_BEAM.into()]));
    }
    values
}

/// Fails, before anything large is built, if a run with these complete settings cannot fit.
pub(super) fn check(data: &[Dataset], settings: &Settings, device: Device, is_fresh: bool) -> Result<()> {
    let bytes = need(data, settings, device, is_fresh)?;
    let Some(room) = Room::if_short_of(bytes) else { return Ok(()) };
    let first_to_fit = |(name, values): (&str, Vec<Value>)| {
        let fits = |value: &Value| {
            let changed = Settings::from_entries([(name.to_owned(), value.clone())].into_iter().collect());
            changed.and_then(|one| need(data, &one.or(settings), device, is_fresh)).is_ok_and(|bytes| room.holds(bytes))
        };
        values.into_iter().find(fits).map(|value| format!("--{name} {value}").into())
    };
    Err(room.refuse("training", bytes, smaller_values(settings, is_fresh).into_iter().filter_map(first_to_fit)).into())
}
