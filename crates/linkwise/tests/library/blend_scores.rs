//! How a blend answers: on its own graph, on one with further entities, and on one of other entities.
//!
//! The stored blend has paths, vectors and counts, so nothing here depends on what a training happens to keep. In
//! `guilds` eight relations follow each entity's hidden guild. `learns from` is the inverse of `teaches`, and
//! `inspires` is two steps of it.

use linkwise::model::Question;
use linkwise::model::blend::Role;
use linkwise::{Dataset, EntityId, Graph, Model, PredictOptions, Query, ReadOptions, Side, Triple};

use crate::storage::{replaced, stored};
use crate::support::*;

pub fn guilds() -> Dataset {
    Dataset::read(stored("guilds"), &ReadOptions::default()).unwrap()
}

pub fn stored_blend() -> Model {
    Model::load(stored("blend-version-4.model")).unwrap()
}

fn named_facts(graph: &Graph) -> Vec<(String, String, String)> {
    let entity = |id| graph.entities().text(id).to_owned();
    let named =
        |fact: &Triple| (entity(fact.head), graph.relations().text(fact.relation).to_owned(), entity(fact.tail));
    graph.triples().iter().map(named).collect()
}

/// The same facts in the same order, with the number in each entity's id changed.
fn renamed(graph: &Graph, change: impl Fn(u32) -> u32) -> Graph {
    let rename = |id: String| format!("e{}", change(id[1..].parse().unwrap()));
    Graph::from_named(
        named_facts(graph).into_iter().map(|(head, relation, tail)| (rename(head), relation, rename(tail))),
    )
}

/// The guilds, and a newcomer who is taught by `e1` and knows `e2`.
fn with_newcomer() -> Graph {
    let new =
        [("e1", "teaches", "new"), ("new", "r0", "e2")].map(|(h, r, t)| (h.to_owned(), r.to_owned(), t.to_owned()));
    Graph::from_named(named_facts(&guilds().train).into_iter().chain(new))
}

fn some_queries(graph: &Graph) -> Vec<Query> {
    let facts = graph.triples().iter().step_by(97).chain(graph.triples().last());
    facts.flat_map(|fact| Side::BOTH.map(|side| fact.query(side).0)).collect()
}

fn roles_in_explanation(graph: &Graph, fact: Triple) -> Vec<Role> {
    let explanation = stored_blend().prepare(graph).unwrap().explain(fact, Side::Tail, 1).unwrap();
    explanation.members.iter().map(|member| member.role).collect()
}

#[test]
fn the_stored_blend_gives_the_answer_that_it_gave() {
    let graph = guilds().train;
    let model = stored_blend();
    assert!([Role::Paths, Role::Vectors, Role::Counts].iter().all(|&role| model.member(role).is_some()));
    let query = graph.triples()[0].query(Side::Tail).0;
    let best = model.prepare(&graph).unwrap().predict(&[query], &PredictOptions::default()).unwrap()[0][0];
    assert_eq!(graph.entities().text(best.triple.tail), "e70");
    assert!((best.score - 6.2178).abs() < 1e-3 && (best.probability.unwrap() - 0.99938).abs() < 1e-4, "{best:?}");
    assert!(Model::from_bytes(&model.to_bytes()).unwrap().to_bytes() == model.to_bytes());
}

#[test]
fn a_blend_whose_members_are_not_those_it_lists_is_damaged() {
    let bytes = replaced(&stored_blend().to_bytes(), r#"layers\":2"#, r#"layers\":3"#);
    assert!(Model::from_bytes(&bytes).unwrap_err().to_string().contains("damaged"));
}

#[test]
fn the_parts_of_a_score_are_the_members_weighted_scores() {
    let graph = guilds().train;
    let model = stored_blend();
    let asked = Triple { tail: graph.entities().get("e40").unwrap(), ..graph.triples()[0] };
    let mut predictor = model.prepare(&graph).unwrap();
    let explanation = predictor.explain(asked, Side::Tail, 1).unwrap();
    assert!(explanation.hidden.is_empty());
    for role in [Role::Paths, Role::Vectors] {
        let weight = model.blend().unwrap().members.iter().find(|member| member.role == role).unwrap().weight;
        let alone = model.member(role).unwrap().prepare(&graph).unwrap().score(&[asked], Side::Tail).unwrap()[0];
        let part = explanation.members.iter().find(|part| part.role == role).unwrap();
        assert!((part.score - weight * alone).abs() < 1e-3, "{part:?}");
    }
    let sum: f32 = explanation.members.iter().map(|part| part.score).sum();
    assert!((sum - predictor.score(&[asked], Side::Tail).unwrap()[0]).abs() < 1e-3);
    assert!((sum - explanation.score).abs() < 1e-3);
}

/// The stored blend, in which NBFNet has no say about the heads of `teaches`.
fn blend_with_an_exception() -> Model {
    let exception = r#"{\"relation\":\"teaches\",\"side\":\"head\",\"weight\":0,\"weight-without-vectors\":0}"#;
    let added = format!(r#"\"exceptions\":[{exception}],"#);
    let added = format!("{added:width$}", width = added.len().next_multiple_of(8));
    let mut bytes = replaced(&stored_blend().to_bytes(), r#"\"role\":"#, &format!(r#"{added}\"role\":"#));
    let header_length = u64::from_le_bytes(bytes[..8].try_into().unwrap()) + added.len() as u64;
    bytes[..8].copy_from_slice(&header_length.to_le_bytes());
    Model::from_bytes(&bytes).unwrap()
}

#[test]
fn an_exception_changes_the_scores_of_its_kind_of_query_alone() {
    let graph = guilds().train;
    let asked = Triple { relation: graph.relations().get("teaches").unwrap(), ..graph.triples()[0] };
    let mut usual = stored_blend().prepare(&graph).unwrap();
    let mut excepted = blend_with_an_exception().prepare(&graph).unwrap();
    assert_eq!(usual.score(&[asked], Side::Tail).unwrap(), excepted.score(&[asked], Side::Tail).unwrap());

    let parts = usual.explain(asked, Side::Head, 0).unwrap().members;
    let expected: f32 = parts.iter().filter(|part| part.role != Role::Paths).map(|part| part.score).sum();
    let ranked = all_scores(&mut excepted, &[asked.query(Side::Head).0])[0][asked.head.0 as usize];
    for found in [ranked, excepted.score(&[asked], Side::Head).unwrap()[0]] {
        assert!((found - expected).abs() < 1e-3, "{found} for {expected}");
    }
}

#[test]
fn scoring_some_candidates_agrees_with_ranking_all() {
    for graph in [guilds().train, with_newcomer(), renamed(&guilds().train, |number| number + 100)] {
        let mut predictor = stored_blend().prepare(&graph).unwrap();
        let queries = some_queries(&graph);
        let ranked = all_scores(&mut predictor, &queries);
        let last = graph.entities().len() as u32 - 1;
        for candidates in [vec![EntityId(5), EntityId(2)], vec![EntityId(last), EntityId(0)]] {
            let questions: Vec<_> =
                queries.iter().map(|&query| Question { query, candidates: candidates.clone() }).collect();
            let pick = |row: &Vec<f32>| candidates.iter().map(|one| f64::from(row[one.0 as usize])).collect::<Vec<_>>();
            let expected: Vec<f64> = ranked.iter().flat_map(pick).collect();
            assert!(relative_error(&predictor.answer(&questions).unwrap().concat(), &expected) < 1e-4);
        }
    }
}

#[test]
fn vectors_are_not_used_for_other_entities_that_have_the_same_ids() {
    let strangers = renamed(&guilds().train, |number| number + 100);
    let namesakes = renamed(&guilds().train, |number| (number * 5 + 1) % 73);
    let scores = |graph: &Graph| all_scores(&mut stored_blend().prepare(graph).unwrap(), &some_queries(graph));
    let expected: Vec<f64> = scores(&strangers).concat().into_iter().map(f64::from).collect();
    assert!(relative_error(&scores(&namesakes).concat(), &expected) < 1e-5);
    assert!(relative_error(&scores(&guilds().train).concat(), &expected) > 0.1);
    assert!(!roles_in_explanation(&namesakes, namesakes.triples()[0]).contains(&Role::Vectors));
}

#[test]
fn a_new_entity_can_be_asked_about_and_be_the_answer() {
    let graph = with_newcomer();
    let [newcomer, teacher] = ["new", "e1"].map(|id| graph.entities().get(id).unwrap());
    let fact = Triple { head: newcomer, relation: graph.relations().get("learns from").unwrap(), tail: teacher };
    let mut predictor = stored_blend().prepare(&graph).unwrap();
    for side in Side::BOTH {
        // Another of the teacher's pupils is held out.
        let best_two = PredictOptions { k: 2, ..PredictOptions::default() };
        let best = predictor.predict(&[fact.query(side).0], &best_two).unwrap().remove(0);
        assert!(best.iter().any(|answer| answer.triple == fact && answer.probability.is_some()), "{best:?}");
    }
    assert!(!roles_in_explanation(&graph, fact).contains(&Role::Vectors));
}

#[test]
fn explaining_a_stated_fact_hides_it_from_paths_and_counts_and_then_puts_it_back() {
    let graph = guilds().train;
    let fact = graph.triples()[0];
    let without = graph.with_triples(graph.triples()[1..].to_vec());
    let mut predictor = stored_blend().prepare(&graph).unwrap();
    let before = all_scores(&mut predictor, &some_queries(&graph));
    let explained = predictor.explain(fact, Side::Tail, 2).unwrap().score;
    let expected = stored_blend().prepare(&without).unwrap().score(&[fact], Side::Tail).unwrap()[0];
    assert!((explained - expected).abs() < 1e-3, "{explained} for {expected}");
    assert_eq!(all_scores(&mut predictor, &some_queries(&graph)), before);
}
