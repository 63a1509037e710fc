//! Graphs, models and comparisons that several tests share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use linkwise::model::Architecture;
use linkwise::model::nbfnet::Nbfnet;
use linkwise::{Dataset, EntityId, Graph, Model, Predictor, Query, ReadOptions, RelationId, Triple};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Runs a property on the same cases every time.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Default::default()
    }
}

/// A file of the reference material. A test that needs one is marked `ignore`, and `scripts/test` runs it if it can.
pub fn reference(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LINKWISE_REFERENCE").expect("LINKWISE_REFERENCE is not set")).join(path)
}

pub fn reference_data(name: &str) -> Dataset {
    Dataset::read(reference("data").join(name), &ReadOptions::default()).unwrap()
}

pub fn triple(head: u32, relation: u32, tail: u32) -> Triple {
    Triple { head: EntityId(head), relation: RelationId(relation), tail: EntityId(tail) }
}

/// Entities `e0`, `e1`, … and relations `r00`, `r01`, …, which sort in the order of their numbers.
pub fn numbered(entities: u32, relations: u32, triples: Vec<Triple>) -> Graph {
    let entities = (0..entities).map(|id| format!("e{id}")).collect();
    Graph::new(Arc::new(entities), Arc::new((0..relations).map(|id| format!("r{id:02}")).collect()), triples)
}

/// Every relation is used. Loops, parallel edges and isolated nodes occur by chance.
pub fn random_graph(entities: u32, relations: u32, triples: u32, seed: u64) -> Graph {
    let mut random = random(seed);
    let any = |index| triple(random.random_range(0..entities), index % relations, random.random_range(0..entities));
    numbered(entities, relations, (0..triples.max(relations)).map(any).collect())
}

/// Random `r00` and `r01`, and `r02` wherever `r00` and then `r01` lead. A fifth of `r02` is held out as the test.
pub fn planted_rule(entities: u32, seed: u64) -> Dataset {
    let base = random_graph(entities, 2, 2 * entities, seed);
    let of = |relation| base.triples().iter().filter(move |triple| triple.relation.0 == relation);
    let implied = of(0).flat_map(|a| of(1).filter(|b| b.head == a.tail).map(|b| triple(a.head.0, 2, b.tail.0)));
    let implied = numbered(entities, 3, implied.filter(|triple| triple.head != triple.tail).collect());
    let (test, train): (Vec<Triple>, Vec<Triple>) = implied.triples().iter().partition(|triple| triple.head.0 % 5 == 0);
    Dataset::new(implied.with_triples([base.triples(), &train].concat()), vec![], test)
}

pub fn nbfnet(shape: Nbfnet, graph: &Graph, seed: u64) -> Model {
    let has_starts = shape.relation_start;
    let mut model = Model::new(Architecture::Nbfnet(shape), graph, seed).unwrap();
    if has_starts {
        // They begin at zero, which would test nothing.
        let mut random = random(seed);
        tensor_mut(&mut model, "start.weight").fill_with(|| random.random_range(-0.2..0.2));
    }
    model
}

pub fn small() -> Nbfnet {
    Nbfnet { dim: 8, layers: 3, ..Nbfnet::default() }
}

pub fn tensor_mut<'a>(model: &'a mut Model, name: &str) -> &'a mut [f32] {
    let span = model.parameters().tensors().iter().find(|tensor| tensor.name == name).unwrap().span;
    &mut model.parameters_mut().values_mut()[span.range()]
}

pub fn all_scores(predictor: &mut Predictor, queries: &[Query]) -> Vec<Vec<f32>> {
    let rows = Mutex::new(vec![vec![]; queries.len()]);
    predictor.rank(queries, &|index, scores| rows.lock().unwrap()[index] = scores.to_vec()).unwrap();
    rows.into_inner().unwrap()
}

/// The norm of the difference, over the norm of what was expected.
pub fn relative_error(found: &[f32], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let difference: f64 = found.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).powi(2)).sum();
    (difference / expected.iter().map(|value| value * value).sum::<f64>().max(1e-30)).sqrt()
}

pub fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

/// The same facts, as read from a file with its rows in reverse order.
pub fn reordered(graph: &Graph) -> Graph {
    let (entities, relations) = (graph.entities(), graph.relations());
    let named = |fact: &Triple| (entities.text(fact.head), relations.text(fact.relation), entities.text(fact.tail));
    Graph::from_named(graph.triples().iter().rev().map(named))
}
