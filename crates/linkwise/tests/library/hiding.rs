//! What a run decides to hide beside each training triple.

use linkwise::train::{HideRule, Hiding, Start, Trainer};
use linkwise::{Dataset, Graph, Model, Settings, Side, Triple, train};
use rand::RngExt;

use crate::support::*;
use crate::training::quick;

fn start(data: &Dataset, validation_triples: usize, start: Start) -> Model {
    let settings = Settings { validation_triples: Some(validation_triples), ..quick() };
    Trainer::new(std::slice::from_ref(data), &settings, start).unwrap().averaged()
}

fn decided(data: &Dataset, validation_triples: usize) -> Hiding {
    start(data, validation_triples, Start::Fresh).history().hiding.clone()
}

pub fn both_ways(triples: &[Triple]) -> Vec<Triple> {
    triples.iter().flat_map(|triple| [*triple, triple.mirror()]).collect()
}

#[test]
fn mirrors_are_hidden_only_if_validation_lacks_them() {
    let graph = random_graph(300, 1, 600, 0);
    let (rest, held) = graph.triples().split_at(550);
    let hidden = |train: Vec<Triple>, valid: Vec<Triple>, validation_triples| {
        decided(&Dataset::new(graph.with_triples(train), valid, vec![]), validation_triples).pairs().count()
    };
    let with_mirrors: Vec<_> = both_ways(rest).into_iter().chain(held.iter().map(|triple| triple.mirror())).collect();
    for validation_triples in [50, 0] {
        assert_eq!(hidden(both_ways(rest), both_ways(held), validation_triples), 1);
        assert_eq!(hidden(with_mirrors.clone(), held.to_vec(), validation_triples), 0);
    }
}

#[test]
fn a_run_with_little_or_no_validation_hides_what_one_with_it_does() {
    let graph = random_graph(600, 1, 1500, 0);
    for mirrored in [1380, 500] {
        let (both, once) = graph.triples().split_at(mirrored);
        let data = Dataset::from_graph(graph.with_triples([&both_ways(both), once].concat()));
        let usual = decided(&data, 1000);
        assert_eq!(Vec::from_iter(usual.pairs()), [("r00", "r00", true)]);
        assert_eq!([decided(&data, 0), decided(&data, 2)], [usual.clone(), usual]);
    }
}

#[test]
fn a_run_keeps_what_its_origin_hid_unless_the_data_has_validation_triples() {
    // A third of the training pairs have both relations, and no validation pair has.
    let graph = random_graph(600, 2, 1500, 0);
    let (rest, held) = graph.triples().split_at(1300);
    let doubled = |fact: &Triple| triple(fact.head.0, 1 - fact.relation.0, fact.tail.0);
    let train = graph.with_triples(rest.iter().copied().chain(rest.iter().step_by(3).map(doubled)).collect());
    let origin = start(&Dataset::new(train.clone(), held.to_vec(), vec![]), 1000, Start::Fresh);
    let has_pair = |hiding: &Hiding| hiding.pairs().any(|pair| pair == ("r00", "r01", false));
    let lone = Dataset::from_graph(train.clone());
    assert!(has_pair(&origin.history().hiding) && !has_pair(&decided(&lone, 0)));
    let continued = |data: &Dataset, triples| start(data, triples, Start::From(Box::new(origin.clone())));
    assert!(has_pair(&continued(&lone, 0).history().hiding));
    let beside_edges = Dataset::new(train, rest.iter().skip(1).step_by(3).map(doubled).collect(), vec![]);
    assert!(!has_pair(&continued(&beside_edges, 1000).history().hiding));
}

#[test]
fn thousands_of_relations_on_one_pair_give_a_small_file_and_are_all_hidden() {
    let facts = (0..4000).map(|relation| ("a".to_owned(), format!("r{relation}"), "b".to_owned()));
    let graph = Graph::from_named(facts);
    for hide in [HideRule::Auto, HideRule::Pair] {
        let settings = Settings { dim: Some(2), layers: Some(1), hide: Some(hide), ..Settings::default() };
        let model = Trainer::new(&[Dataset::from_graph(graph.clone())], &settings, Start::Fresh).unwrap().averaged();
        let bytes = model.to_bytes();
        assert!(bytes.len() < 1 << 20);
        let mut predictor = Model::from_bytes(&bytes).unwrap().prepare(&graph).unwrap();
        assert_eq!(predictor.explain(graph.triples()[3999], Side::Tail, 0).unwrap().hidden.len(), 4000);
    }
}

#[test]
fn twins_are_found_among_the_many_relations_of_a_dense_graph() {
    // Dense enough to be sampled: each pair has about 50 of 100 relations, and `r100` is the inverse of `r00`.
    let pairs = (0..110).flat_map(|head| (0..head).map(move |tail| (head, tail)));
    let mut random = random(0);
    let mut facts: Vec<Triple> =
        pairs.flat_map(|(head, tail)| (0..100).map(move |id| triple(head, id, tail))).collect();
    facts.retain(|_| random.random());
    let (held, rest): (Vec<Triple>, Vec<Triple>) = facts.into_iter().partition(|_| random.random_ratio(1, 20));
    let [held, rest] = [held, rest].map(|facts| {
        let twins = facts.iter().filter(|fact| fact.relation.0 == 0).map(|fact| triple(fact.tail.0, 100, fact.head.0));
        twins.chain(facts.iter().copied()).collect::<Vec<_>>()
    });
    let hiding = decided(&Dataset::new(numbered(110, 101, rest), held, vec![]), 1000);
    assert_eq!(Vec::from_iter(hiding.pairs()), [("r00", "r100", true), ("r100", "r00", true)]);
}

/// Half of the entities are leaves, which hiding their one edge isolates.
#[test]
fn an_entity_without_an_edge_does_not_become_everyones_first_answer() {
    let ring = (0..1000).flat_map(|at| (1..4).map(move |step| triple(at, 0, (at + step) % 1000)));
    let leaves = (0..1000).map(|at| triple(at, 0, 1000 + at));
    let graph = numbered(2001, 1, both_ways(&ring.chain(leaves).collect::<Vec<_>>()));
    let settings = Settings { max_steps: Some(150), validation_triples: Some(0), ..quick() };
    let model = train(&Dataset::from_graph(graph.clone()), &settings).unwrap();
    let scores = model.prepare(&graph).unwrap().score(&[triple(0, 0, 2000), triple(0, 0, 4)], Side::Tail).unwrap();
    assert!(scores[0] < scores[1], "{scores:?}");
}
