//! The work that training takes for each triple, counted on sampled queries. No clock is read, so that a graph gets the
//! same defaults on every machine.
//!
//! The unit is one edge of an exact layer, forward and back. The estimates are for the default shape, and for going
//! back from every negative.

use hashbrown::HashSet;
use linkwise_graph::{EntityId, Graph, Id, Query, Side, Triple};
use linkwise_kernels::{BundleCounts, ParallelEdges};
use rand::RngExt;

use super::{Message, Nbfnet};
use crate::nearby::Neighbours;
use crate::propagate::NODE_COST;
use crate::propagate::pruned::Budget;
use crate::random::{Purpose, stream};

/// The most layers that there is an estimate for.
pub(super) const MOST_LAYERS: usize = 6;
const SAMPLED_QUERIES: usize = 32;
const NEGATIVES: usize = 512;
/// The triples that share a background.
const BATCH: usize = 32;
/// One propagation serves a quarter of a query's answers, up to this many.
const MOST_ANSWERS: usize = 8;
const ANSWERS_PER_HIDDEN: usize = 4;
/// Planning a query and drawing its negatives go through all entities, at about this much each.
const ENTITY_COST: f64 = 0.5;
/// Reducing an edge in a bundle, and going back to it.
const BUNDLED_EDGE_COST: f64 = 0.7;
/// Choosing an edge of a pruned search, with its share of updating and scoring the entities that it reaches.
const PRUNED_EDGE_COST: f64 = 30.0;
/// What a unit takes on two cores with its share of validation, and what a step takes beside its units.
const SECONDS_PER_UNIT: f64 = 1e-8;
const STEP_SECONDS: f64 = 0.004;
const UNREACHED: u8 = u8::MAX;

/// About what a step takes on two cores.
pub(in crate::model) fn step_seconds(shape: &Nbfnet, batch_size: usize, graph: &Graph) -> f64 {
    let estimated_layers = shape.layers.min(MOST_LAYERS);
    let for_each_triple = match shape.prune.on(graph) {
        Some(budget) => pruned(budget) * shape.layers as f64 / MOST_LAYERS as f64,
        None => {
            let exact =
                Exact::within(graph, shape.message, estimated_layers, f64::INFINITY).expect("there is no limit");
            exact.of(estimated_layers) * shape.layers as f64 / estimated_layers as f64
        }
    };
    let width = shape.dim as f64 / Nbfnet::default().dim as f64;
    STEP_SECONDS + SECONDS_PER_UNIT * batch_size as f64 * for_each_triple * width
}

/// The work of a pruned search with the most layers.
pub(super) fn pruned(budget: Budget) -> f64 {
    PRUNED_EDGE_COST * (MOST_LAYERS * budget.edges) as f64
}

/// The work of the exact model.
pub(super) struct Exact {
    /// By the number of layers.
    by_layers: [f64; MOST_LAYERS + 1],
}

/// What the engine pays for a layer's update of each entity.
struct Rows {
    by_entity: Vec<BundleCounts>,
}

impl Rows {
    fn of(graph: &Graph, message: Message) -> Self {
        let mut parallel = ParallelEdges::new(graph.entities().len());
        let count = |entity| parallel.count(graph.edges(entity).iter().map(|edge| edge.target.0));
        let mut by_entity: Vec<BundleCounts> = entities(graph).map(count).collect();
        if !message.reads_bundles() || !by_entity.iter().copied().sum::<BundleCounts>().pay() {
            for row in &mut by_entity {
                *row = BundleCounts { singles: row.singles + row.bundled, ..BundleCounts::default() };
            }
        }
        Self { by_entity }
    }

    /// Layers count from one. In the first, only the source's edges carry anything.
    fn update(&self, entity: usize, layer: usize) -> f64 {
        (NODE_COST + if layer == 1 { 1 } else { self.by_entity[entity].work() }) as f64
    }
}

/// Whether so many edges run side by side that the engine reduces them to bundles.
pub(in crate::model) fn has_bundles(graph: &Graph) -> bool {
    Rows::of(graph, Message::default()).by_entity.iter().any(|row| row.bundled > 0)
}

fn entities(graph: &Graph) -> impl Iterator<Item = EntityId> {
    (0..graph.entities().len()).map(EntityId::from_index)
}

/// Queries and their answers: one from each of `count` stretches of the triples, from each end in turn. Its place in the
/// stretch is drawn, since a fixed stride would see one relation alone in a file that repeats a pattern of rows.
fn sample(graph: &Graph, count: usize) -> impl Iterator<Item = (Query, EntityId)> {
    let mut random = stream(0, Purpose::Estimates, [count as u64, 0]);
    let stretches = graph.triples().chunks(graph.triples().len().div_ceil(count).max(1));
    let query = move |(stretch, side): (&[Triple], Side)| stretch[random.random_range(0..stretch.len())].query(side);
    stretches.zip(Side::BOTH.into_iter().cycle()).map(query)
}

/// Stands for stratified negatives: half are any entities, and half are drawn by degree.
fn negatives(graph: &Graph, count: usize) -> impl Iterator<Item = EntityId> {
    let any = entities(graph).step_by(graph.entities().len().div_ceil(count / 2).max(1));
    any.chain(sample(graph, count / 2).map(|(_, answer)| answer))
}

/// Each entity's hops from the nearest of `starts`, up to `most`.
fn hops(neighbours: &Neighbours, starts: impl Iterator<Item = EntityId>, most: usize) -> Vec<u8> {
    let mut hops = vec![UNREACHED; neighbours.entities()];
    let mut rim: Vec<EntityId> = starts.filter(|start| std::mem::replace(&mut hops[start.index()], 0) != 0).collect();
    for hop in 1..=most as u8 {
        for entity in std::mem::take(&mut rim) {
            neighbours.for_each(entity, |target| {
                if hops[target.index()] == UNREACHED {
                    hops[target.index()] = hop;
                    rim.push(target);
                }
            });
        }
    }
    hops
}

impl Exact {
    /// Gives up once `fewest_layers` are seen to take more than `limit`, which spares a large graph many searches.
    pub fn within(graph: &Graph, message: Message, fewest_layers: usize, limit: f64) -> Option<Self> {
        let queries: Vec<Query> = sample(graph, SAMPLED_QUERIES).map(|(query, _)| query).collect();
        let propagations = |query: Query| {
            let answers = (graph.edges_of_kind(query).len() / ANSWERS_PER_HIDDEN).clamp(1, MOST_ANSWERS);
            1.0 / (answers * queries.len()) as f64
        };
        let passes_over_entities: f64 = queries.iter().copied().map(propagations).sum();
        let mut work = Self { by_layers: [ENTITY_COST * passes_over_entities * graph.entities().len() as f64; _] };
        let is_affordable = |work: &Self| (work.of(fewest_layers) <= limit).then_some(());
        is_affordable(&work)?;

        let rows = Rows::of(graph, message);
        let neighbours = Neighbours::of(graph);
        work.add_background(&rows, &hops(&neighbours, negatives(graph, BATCH * NEGATIVES), MOST_LAYERS - 1));
        is_affordable(&work)?;

        let to_negative = hops(&neighbours, negatives(graph, NEGATIVES), MOST_LAYERS - 1);
        for &query in &queries {
            let from_source = hops(&neighbours, [query.source].into_iter(), MOST_LAYERS);
            work.add_cone(&rows, &from_source, &to_negative, propagations(query));
            is_affordable(&work)?;
        }
        Some(work)
    }

    /// The work with this many layers.
    pub fn of(&self, layers: usize) -> f64 {
        self.by_layers[layers]
    }

    /// The first layer depends on degree alone, and the last is left to the cones.
    fn add_background(&mut self, rows: &Rows, to_negative: &[u8]) {
        for (layers, work) in self.by_layers.iter_mut().enumerate() {
            for (entity, &to_negative) in to_negative.iter().enumerate() {
                for layer in 2..=layers.saturating_sub(to_negative.into()) {
                    let update = if layer < layers { rows.update(entity, layer) } else { 0.0 };
                    *work += (update + BUNDLED_EDGE_COST * rows.by_entity[entity].bundled as f64) / BATCH as f64;
                }
            }
        }
    }

    fn add_cone(&mut self, rows: &Rows, from_source: &[u8], to_negative: &[u8], weight: f64) {
        let reached = from_source.iter().zip(to_negative).enumerate().filter(|(_, (hops, _))| **hops != UNREACHED);
        for (entity, (&from_source, &to_negative)) in reached {
            for (layers, work) in self.by_layers.iter_mut().enumerate() {
                let in_cone = usize::from(from_source).max(1)..=layers.saturating_sub(to_negative.into());
                *work += weight * in_cone.map(|layer| rows.update(entity, layer)).sum::<f64>();
            }
        }
    }
}

/// The share of the triples whose two ends have a third entity as a common neighbour.
pub(super) fn share_within_two_hops(graph: &Graph) -> f64 {
    let closes_triangle = |(query, answer): (Query, EntityId)| {
        let others = |end: EntityId| {
            graph
                .edges(end)
                .iter()
                .map(|edge| edge.target)
                .filter(move |&other| other != query.source && other != answer)
        };
        let mut ends = [query.source, answer];
        ends.sort_by_key(|&end| graph.edges(end).len());
        let beside_smaller: HashSet<EntityId> = others(ends[0]).collect();
        !beside_smaller.is_empty() && others(ends[1]).any(|other| beside_smaller.contains(&other))
    };
    let found: Vec<bool> = sample(graph, 2 * SAMPLED_QUERIES).map(closes_triangle).collect();
    found.iter().filter(|&&found| found).count() as f64 / found.len().max(1) as f64
}
