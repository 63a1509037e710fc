//! A seeded graph for benchmarks, by default of ogbl-wikikg2's size: `world` says who the entities are, and `facts`
//! links them.

mod facts;
mod folder;
mod world;

use std::sync::Arc;

use hashbrown::HashSet;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use facts::{INSTANCE_OF, NAMED_RELATIONS};
use world::World;

use crate::message::message;
use crate::pack::Tags;
use crate::read::{MAX_RELATIONS, MAX_TRIPLES};
use crate::{Dataset, Edge, EntityId, Error, FixedNegatives, Graph, Result, Side, Triple};

/// The size of a generated data set.
#[derive(Clone, Debug)]
pub struct GenerateOptions {
    /// The entities. Each has an edge.
    pub entities: usize,
    /// The triples of the training graph.
    pub triples: usize,
    /// The relations.
    pub relations: usize,
    /// The validation triples. There are as many test triples.
    pub held_out: usize,
    /// The fixed negatives of each end of a held-out triple, or 0 for none.
    pub negatives: usize,
    /// The same seed gives the same data, with any number of threads.
    pub seed: u64,
}

impl Default for GenerateOptions {
    fn default() -> Self {
        Self::scaled(1.0)
    }
}

impl GenerateOptions {
    /// ogbl-wikikg2's relations, and this multiple of its entities and triples.
    pub fn scaled(factor: f64) -> Self {
        let [entities, triples] = [2_500_604.0, 16_109_182.0].map(|count: f64| (count * factor).round() as usize);
        Self::sized(entities, triples)
    }

    /// ogbl-wikikg2's relations and negatives, and a 50th of the triples, up to 20,000, in each held-out split.
    pub fn sized(entities: usize, triples: usize) -> Self {
        Self { entities, triples, relations: 535, held_out: (triples / 50).min(20_000), negatives: 500, seed: 0 }
    }

    /// Fails if no graph has this size.
    pub fn check(&self) -> Result<()> {
        let within = |name: &str, value: usize, least: usize, most: usize| match (least..=most).contains(&value) {
            true => Ok(()),
            false => Err(Error::Invalid(message!("the {name} must number between {least} and {most}, not {value}"))),
        };
        within("entities", self.entities, 200, MAX_TRIPLES / 3)?;
        within("triples", self.triples, 3 * self.entities, MAX_TRIPLES.min(20 * self.entities))?;
        within("relations", self.relations, NAMED_RELATIONS + 8, MAX_RELATIONS)?;
        within("held-out triples", self.held_out, 1, self.triples / 10)?;
        within("negatives", self.negatives, 0, (1 << 28) / self.held_out)
    }
}

/// A generated data set. Its entities' ids are the numbers from 0 up.
#[non_exhaustive]
pub struct Generated {
    /// The graph, its splits, its types and its negatives.
    pub data: Dataset,
}

/// What the numbers are for.
#[derive(Clone, Copy)]
enum Purpose {
    World,
    Hubs,
    Rule,
    Ordinary,
    HoldOut,
    Negatives,
}

/// An independent generator for each seed, purpose and position.
fn stream(seed: u64, purpose: Purpose, position: [usize; 2]) -> ChaCha8Rng {
    let words = [seed, purpose as u64, position[0] as u64, position[1] as u64];
    ChaCha8Rng::from_seed(bytemuck::cast(words.map(u64::to_le_bytes)))
}

/// Makes a graph with heavy-tailed degrees, skewed relations, types, communities and planted rules.
pub fn generate(options: &GenerateOptions) -> Result<Generated> {
    options.check()?;
    let beside = 64.0 * options.entities as f64 + 32.0 * (options.held_out * options.negatives) as f64;
    crate::memory::check("generating", Graph::footprint(options.entities, options.triples) + beside)?;
    let world = World::new(options.entities, options.seed);
    let mut triples = facts::draw(&world, options, options.triples + 2 * options.held_out);
    let mut valid = hold_out(&mut triples, 2 * options.held_out, options.seed);
    let entities = (0..options.entities).map(|number| number.to_string()).collect();
    let graph = Graph::new(Arc::new(entities), Arc::new(facts::relations(options.relations)), triples);
    let (held, test): (HashSet<Triple>, _) = (valid.iter().copied().collect(), valid.split_off(options.held_out));
    let [for_valid, for_test] = [(0, &valid), (1, &test)].map(|(split, triples)| {
        let [tails, heads] = Side::BOTH.map(|side| negatives(&graph, &held, triples, (split, side), options));
        FixedNegatives::new(triples, &heads, &tails).ok()
    });
    let (names, types) = (world.type_names(), world.types());
    let types = Tags::new(&graph, |entity| [names[usize::from(types[entity.0 as usize])].as_str()]);
    let mut data = Dataset::new(graph, valid, test).with_negatives(for_valid, for_test);
    data.labels.add_packed(None, Some(types));
    Ok(Generated { data })
}

/// Takes out random triples. Every entity keeps the edge to its class.
fn hold_out(triples: &mut Vec<Triple>, count: usize, seed: u64) -> Vec<Triple> {
    let (mut random, mut held) = (stream(seed, Purpose::HoldOut, [0, 0]), Vec::with_capacity(count));
    while held.len() < count {
        let at = random.random_range(0..triples.len() as u64) as usize;
        if triples[at].relation != INSTANCE_OF {
            held.push(triples.swap_remove(at));
        }
    }
    held
}

/// For one end of each triple, random entities that do not make it true.
fn negatives(
    graph: &Graph,
    held: &HashSet<Triple>,
    triples: &[Triple],
    (split, side): (usize, Side),
    options: &GenerateOptions,
) -> Vec<EntityId> {
    let draw = |(row, triple): (usize, &Triple)| {
        let mut random = stream(options.seed, Purpose::Negatives, [2 * split + side as usize, row]);
        let (query, entities) = (triple.query(side).0, options.entities as u32);
        let stated = graph.edges_of_kind(query);
        let is_wrong = move |&target: &EntityId| {
            stated.binary_search(&Edge { kind: query.kind, target }).is_err() && !held.contains(&query.triple(target))
        };
        std::iter::repeat_with(move || EntityId(random.random_range(0..entities)))
            .filter(is_wrong)
            .take(options.negatives)
    };
    triples.par_iter().enumerate().flat_map_iter(draw).collect()
}
