//! Whether a run fits in memory, and if not, which settings would.

use linkwise_graph::memory::Room;
use linkwise_graph::message::{Message, setting};
use linkwise_graph::{Dataset, Graph};

use crate::Result;
use crate::model::footprint::{Work, halves};
use crate::model::{Architecture, Device, check_parameter_count};
use crate::recipe::{Pool, Recipe, Sampling, Stepping};
use crate::train::trainer::TRAINING_BYTES_PER_PARAMETER;

/// An epoch's order.
const BYTES_PER_EXAMPLE: f64 = 8.0;
/// Each end's place in the strata.
const BYTES_PER_STRATIFIED: f64 = 16.0;
/// A copy of the rows that lose an edge, and the lists of those edges.
const BYTES_PER_DROPPABLE: f64 = 64.0;
/// The least that is worth advising.
const SMALLEST_BATCH: usize = 4;
const FEWEST_NEGATIVES: usize = 8;

/// A run, as far as its memory goes.
#[derive(Clone, Copy)]
pub(super) struct Proposal<'a> {
    pub data: &'a [Dataset],
    pub architecture: &'a Architecture,
    pub recipe: &'a Recipe,
    pub device: Device,
    /// Whether the model has yet to be made.
    pub is_fresh: bool,
}

impl Proposal<'_> {
    fn need_on(self, data: &Dataset) -> f64 {
        let Self { architecture, recipe, device, .. } = self;
        let graph = &data.train;
        let entities = graph.entities().len();
        let shared = match recipe.shared_negatives {
            Some(Pool::Drawn(count)) => count.min(entities),
            Some(Pool::All) => entities,
            None => 0,
        };
        let learning = Work::Learning {
            questions: recipe.stepping.batch_size.min(graph.triples().len()) as f64,
            own: 2.0 + recipe.negatives.unwrap_or(0).min(entities) as f64,
            shared: shared as f64,
        };
        let copies_graph = data.valid.is_empty() && recipe.validation_triples > 0;
        let rest = if copies_graph { Graph::footprint(entities, graph.triples().len()) } else { 0.0 };
        let work: f64 = [learning, Work::Scoring].map(|work| architecture.footprint(graph, work, device)).iter().sum();
        let per_triple = BYTES_PER_EXAMPLE
            + if recipe.sampling == Sampling::Stratified { BYTES_PER_STRATIFIED } else { 0.0 }
            + if recipe.edge_dropout > 0.0 { BYTES_PER_DROPPABLE } else { 0.0 };
        work + rest + self.need_for_respelling(graph) + per_triple * graph.triples().len() as f64
    }

    /// A NodePiece that respells keeps a thinned graph with its tokens while it makes the next.
    fn need_for_respelling(self, graph: &Graph) -> f64 {
        match self.architecture {
            Architecture::Nodepiece(shape) if !shape.has_gnn() && self.recipe.hide.is_some() => {
                let thinned = Graph::footprint(graph.entities().len(), graph.triples().len());
                2.0 * (thinned + shape.tokenizer.footprint(graph))
            }
            _ => 0.0,
        }
    }

    fn need(self) -> Result<f64> {
        let size = self.architecture.family().training()?.new_size(&self.data[0].train);
        check_parameter_count(size.parameters as usize)?;
        let kept = if self.is_fresh { size.kept_bytes } else { 0.0 };
        let work: f64 = self.data.iter().map(|data| self.need_on(data)).sum();
        Ok(kept + TRAINING_BYTES_PER_PARAMETER * size.parameters + work)
    }

    /// For each setting that can make the run fit, the least change that does.
    fn advice(self, room: &Room) -> Result<Vec<Message>> {
        let fits = |changed: Proposal| changed.need().is_ok_and(|bytes| room.holds(bytes));
        let fits_with = |recipe: Recipe| fits(Proposal { recipe: &recipe, ..self });
        let Recipe { stepping, negatives, .. } = *self.recipe;
        let batch_size = halves(stepping.batch_size, SMALLEST_BATCH).find(|&batch_size| {
            fits_with(Recipe { stepping: Stepping { batch_size, ..stepping }, ..self.recipe.clone() })
        });
        let negatives = halves(negatives.unwrap_or(0), FEWEST_NEGATIVES)
            .find(|&count| fits_with(Recipe { negatives: Some(count), ..self.recipe.clone() }));
        let mut advice = Vec::new();
        // A trained model's shape is settled.
        if self.is_fresh {
            for shapes in self.architecture.family().training()?.smaller_shapes() {
                let first =
                    shapes.into_iter().find(|shape| fits(Proposal { architecture: &shape.architecture, ..self }));
                advice.extend(first.map(|shape| shape.advice));
            }
        }
        advice.extend(batch_size.map(|size| setting("batch_size").number(size).into()));
        advice.extend(negatives.map(|count| setting("negatives").number(count).into()));
        Ok(advice)
    }

    /// Fails, before anything large is built, if the run cannot fit.
    pub fn check(self) -> Result<()> {
        let bytes = self.need()?;
        let Some(room) = Room::if_short_of(bytes) else { return Ok(()) };
        Err(room.refuse("training", bytes, self.advice(&room)?).into())
    }
}
