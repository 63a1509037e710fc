//! The search for missing facts, against scoring every pair.

use std::collections::HashSet;
use std::time::Duration;

use linkwise::discover::{Basis, DiscoverOptions, Discovery};
use linkwise::graph::split::{SplitOptions, split};
use linkwise::*;
use rand::RngExt;

use crate::blend_scores::{guilds, stored_blend};
use crate::support::*;

fn discover(session: &Session, options: DiscoverOptions) -> Discovery {
    session.discover(&options, &mut unwatched).unwrap()
}

fn first(k: usize) -> DiscoverOptions {
    DiscoverOptions { k, ..DiscoverOptions::default() }
}

fn triples(found: &Discovery) -> Vec<Triple> {
    found.facts.iter().map(|fact| fact.triple).collect()
}

/// Every answer that `predict` calls new, with the mean of its two scores, best first.
fn every_pair(session: &Session, relation: RelationId) -> Vec<(Triple, f32)> {
    let graph = session.names().graph;
    let queries: Vec<Query> =
        graph.entities().iter().map(|(source, _)| Query { source, kind: Kind::new(relation, Side::Tail) }).collect();
    let all = PredictOptions { k: graph.entities().len(), ..PredictOptions::default() };
    let answers = session.model().prepare(graph).unwrap().predict(&queries, &all).unwrap().concat();
    let pairs: Vec<Triple> = answers.iter().map(|answer| answer.triple).collect();
    let from_tails = session.score_many(&pairs, Side::Head, &mut unwatched).unwrap();
    let mut scored: Vec<_> =
        answers.iter().zip(from_tails).map(|(one, other)| (one.triple, (one.score + other) / 2.0)).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored
}

#[test]
fn a_relation_s_list_equals_scoring_every_pair() {
    let graph = random_graph(25, 2, 260, 3);
    let blend_data = Dataset::from_graph(guilds().train);
    for (model, data) in [(nbfnet(small(), &graph, 1), Dataset::from_graph(graph)), (stored_blend(), blend_data)] {
        let session = Session::new(&model, data).unwrap();
        let relation = RelationId(0);
        let found = discover(&session, DiscoverOptions { relations: vec![relation], ..first(60) });
        let mut expected = every_pair(&session, relation);
        let graph = session.names().graph;
        let facts = || graph.triples().iter().filter(|fact| fact.relation == relation);
        let mirrored = facts().filter(|fact| graph.contains(fact.mirror())).count();
        if mirrored == 0 || 2 * mirrored > facts().count() {
            let mut seen = HashSet::new();
            expected.retain(|(fact, _)| seen.insert(fact.mirror().min(*fact)));
        }
        assert!(found.coverage == 1.0 && found.facts.len() == 60);
        for (fact, (_, score)) in found.facts.iter().zip(&expected) {
            let own = expected.iter().find(|(other, _)| [fact.triple, fact.triple.mirror()].contains(other));
            assert!((fact.score - score).abs() < 1e-4 && own.is_some(), "{fact:?} {score}");
        }
    }
}

/// People meet mostly within their clubs, and each meeting is stated both ways. Each also likes some of their club's books.
fn clubs(seed: u64) -> Dataset {
    let mut random = random(seed);
    let mut facts = Vec::new();
    for person in 0..300 {
        for _ in 0..4 {
            let club = if random.random_bool(0.9) { person / 15 } else { random.random_range(0..20) };
            let other = 15 * club + random.random_range(0..15);
            facts.extend([triple(person, 0, other), triple(other, 0, person)].into_iter().filter(|_| other != person));
            facts.push(triple(person, 1, 300 + 6 * club + random.random_range(0..6)));
        }
    }
    let mut data = Dataset::from_graph(numbered(420, 2, facts));
    (0..420).for_each(|id| data.labels.add_entity_type(&format!("e{id}"), if id < 300 { "person" } else { "book" }));
    data
}

fn adamic_adar(data: Dataset) -> Session {
    Session::new(&Model::method("adamic-adar").unwrap(), data).unwrap()
}

fn held_out(seed: u64) -> Dataset {
    split(&clubs(seed), &SplitOptions::default()).unwrap().to_dataset()
}

#[test]
fn a_longer_list_starts_with_a_shorter_one_under_any_option() {
    for session in [adamic_adar(clubs(0)), adamic_adar(held_out(0))] {
        let limited = DiscoverOptions { per_entity: Some(2), ..first(0) };
        let hurried = DiscoverOptions { budget: Duration::from_millis(20), ..first(0) };
        for options in [first(0), limited, hurried] {
            let [short, long] = [15, 200].map(|k| discover(&session, DiscoverOptions { k, ..options.clone() }));
            assert_eq!(short.facts, long.facts[..15]);
            assert!(long.facts.is_sorted_by(|a, b| a.probability >= b.probability));
        }
    }
}

#[test]
fn pairs_are_new_and_well_typed_and_a_symmetric_one_is_listed_once() {
    let data = held_out(0);
    let listed = triples(&discover(&adamic_adar(data.clone()), first(5000)));
    let distinct: HashSet<Triple> = listed.iter().map(|fact| fact.mirror().min(*fact)).collect();
    assert_eq!(distinct.len(), 5000);
    for fact in listed {
        assert!(!data.train.contains(fact) && !data.valid.contains(&fact) && fact.head != fact.tail);
        assert!(fact.head.0 < 300 && (fact.tail.0 < 300) == (fact.relation.0 == 0), "{fact:?}");
    }
}

#[test]
fn lists_of_ends_a_limit_for_each_entity_and_a_budget_narrow_the_search() {
    let session = adamic_adar(clubs(0));
    let heads = Some(vec![EntityId(3), EntityId(40)]);
    let found = discover(&session, DiscoverOptions { heads, relations: vec![RelationId(1)], ..first(1000) });
    let stated =
        session.names().graph.triples().iter().filter(|fact| fact.relation.0 == 1 && [3, 40].contains(&fact.head.0));
    assert_eq!(found.facts.len(), 2 * 120 - stated.count());
    assert!(found.expected.is_none() && found.facts.iter().all(|fact| fact.probability.is_none()));

    let once = triples(&discover(&session, DiscoverOptions { per_entity: Some(1), ..first(100) }));
    assert_eq!(once.iter().flat_map(|fact| [fact.head, fact.tail]).collect::<HashSet<_>>().len(), 200);

    let coverage =
        |millis| discover(&session, DiscoverOptions { budget: Duration::from_millis(millis), ..first(9) }).coverage;
    assert!(0.0 < coverage(30) && coverage(30) < coverage(60) && coverage(60) < 1.0 && coverage(9000) == 1.0);
    assert!(discover(&session, DiscoverOptions { budget: Duration::ZERO, ..first(9) }).facts.is_empty());
}

#[test]
fn a_limit_for_each_entity_equals_going_down_the_whole_list_of_all_relations() {
    let session = adamic_adar(held_out(1));
    let mut seen = HashSet::new();
    let mut expected = triples(&discover(&session, first(usize::MAX)));
    expected.retain(|fact| {
        !seen.contains(&fact.head) && !seen.contains(&fact.tail) && seen.insert(fact.head) & seen.insert(fact.tail)
    });
    assert_eq!(triples(&discover(&session, DiscoverOptions { per_entity: Some(1), ..first(40) })), expected[..40]);
}

#[test]
fn a_listed_entity_is_asked_about_however_small_the_budget() {
    let mut data = clubs(0);
    let others = data.train.triples().iter().filter(|fact| fact.head.0 != 3 || fact.relation.0 == 0);
    data.train = data.train.with_triples(others.copied().collect());
    let options = DiscoverOptions { heads: Some(vec![EntityId(3)]), budget: Duration::from_millis(2), ..first(5) };
    assert_eq!(
        discover(&adamic_adar(data), DiscoverOptions { relations: vec![RelationId(1)], ..options }).facts.len(),
        5
    );
}

#[test]
fn only_a_test_triple_that_the_model_has_not_seen_confirms_a_row() {
    let data = planted_rule(60, 0);
    let found = discover(&adamic_adar(data.clone()), first(usize::MAX));
    assert!(
        found.in_test.unwrap() > 0 && found.facts.iter().all(|fact| fact.is_test == data.test.contains(&fact.triple))
    );
    let whole = Dataset::from_graph(data.train.with_triples([data.train.triples(), &data.test].concat()));
    let model =
        train(&whole, &Settings { dim: Some(4), layers: Some(1), max_steps: Some(1), ..Settings::default() }).unwrap();
    let found = discover(&Session::new(&model, data).unwrap(), first(50));
    assert!(found.has_seen_test && found.in_test.is_none());
}

#[test]
fn the_probabilities_add_up_to_the_held_out_facts_in_the_list() {
    let mut expected = [0.0; 2];
    let mut found = [0.0; 2];
    for seed in 0..6 {
        let data = held_out(seed);
        let tested = discover(&adamic_adar(data.clone()), first(300));
        assert_eq!(tested.expected.unwrap().basis, Basis::Validation(data.valid.len()));
        expected[0] += tested.expected.unwrap().count;
        found[0] += tested.in_test.unwrap() as f64;

        // This graph lacks a tenth of its facts, and does not say which.
        let lacking = data.train.with_triples([data.train.triples(), &data.valid].concat());
        let blind =
            discover(&adamic_adar(Dataset { train: lacking, valid: vec![], test: vec![], ..data.clone() }), first(300));
        assert!(matches!(blind.expected.unwrap().basis, Basis::Hidden(_)));
        expected[1] += blind.expected.unwrap().count;
        found[1] += triples(&blind).iter().filter(|fact| data.test.contains(fact)).count() as f64;
    }
    assert!(
        found.iter().zip(expected).all(|(found, expected)| (0.75..1.3).contains(&(found / expected))),
        "{found:?} {expected:?}"
    );
}

#[test]
fn a_relation_that_lacks_nothing_does_not_lead_the_list() {
    // Each of 120 drugs binds a gene, and treats the disease that the gene causes. Only the first treatment is missing.
    let (gene, disease) = (|drug: u32| 120 + drug % 20, |drug: u32| 140 + drug % 20);
    let causes = (0..20).map(|drug| triple(gene(drug), 0, disease(drug)));
    let binds = (0..120).map(|drug| triple(drug, 1, gene(drug)));
    let treats = (1..120).map(|drug| triple(drug, 2, disease(drug)));
    let data = Dataset::from_graph(numbered(160, 3, causes.chain(binds).chain(treats).collect()));
    let found = discover(&Session::new(&Model::pretrained(), data).unwrap(), first(2));
    assert_eq!(found.facts[0].triple, triple(0, 2, disease(0)));
    assert!(found.facts[0].probability > Some(0.7) && found.facts[1].probability < Some(0.3), "{:?}", found.facts);
}

#[test]
fn missing_facts_that_are_easy_to_find_are_expected_in_full() {
    // Each of 660 drugs binds a gene, and treats the disease that the gene causes. The first 60 treatments are missing.
    let (gene, disease) = (|drug: u32| 660 + drug % 20, |drug: u32| 680 + drug % 20);
    let causes = (0..20).map(|drug| triple(gene(drug), 0, disease(drug)));
    let binds = (0..660).map(|drug| triple(drug, 1, gene(drug)));
    let treats = (60..660).map(|drug| triple(drug, 2, disease(drug)));
    let data = Dataset::from_graph(numbered(700, 3, causes.chain(binds).chain(treats).collect()));
    let found = discover(&Session::new(&Model::pretrained(), data).unwrap(), first(40));
    assert!(triples(&found).iter().all(|fact| (0..60).any(|drug| *fact == triple(drug, 2, disease(drug)))));
    assert!(found.expected.unwrap().count > 30.0, "{:?}", found.expected);
}
