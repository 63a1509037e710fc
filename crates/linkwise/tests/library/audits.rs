//! Stated facts under audit, against graphs that are built without them.

use linkwise::audit::{Audit, AuditOptions};
use linkwise::model::ModelKind;
use linkwise::model::blend::Role;
use linkwise::*;

use crate::blend_scores::{guilds, stored_blend};
use crate::support::*;

fn audit_all(session: &Session) -> Audit {
    session.audit(&AuditOptions { k: usize::MAX, ..AuditOptions::default() }, &mut unwatched).unwrap()
}

fn without(graph: &Graph, fact: Triple) -> Graph {
    graph.with_triples(graph.triples().iter().copied().filter(|&other| other != fact).collect())
}

#[test]
fn an_audit_equals_building_the_graph_without_each_fact() {
    let graph = random_graph(30, 2, 60, 2);
    let model = nbfnet(small(), &graph, 0);
    let session = Session::new(&model, Dataset::from_graph(graph.clone())).unwrap();
    let audit = audit_all(&session);
    assert!(audit.audited == graph.triples().len() && audit.without_evidence > 0);
    assert!(audit.doubts.is_sorted_by_key(|doubt| (!doubt.has_evidence, doubt.score)));
    for doubt in audit.doubts {
        let rest = without(&graph, doubt.triple);
        let mut predictor = model.prepare(&rest).unwrap();
        let mut sum = 0.0;
        for (side, better) in [(Side::Head, doubt.better_head), (Side::Tail, doubt.better_tail)] {
            let (query, answer) = doubt.triple.query(side);
            let own = predictor.score(&[doubt.triple], side).unwrap()[0];
            assert!((session.score_hidden(&[doubt.triple], side, &mut unwatched).unwrap()[0] - own).abs() < 1e-5);
            let mut rivals =
                predictor.predict(&[query], &PredictOptions { k: 30, ..Default::default() }).unwrap().remove(0);
            rivals.retain(|rival| rival.triple != doubt.triple);
            sum += own;
            let best = rivals[0].triple.query(side).1;
            assert_eq!(better, (rivals[0].score > own && doubt.has_evidence).then_some(best), "{answer:?}");
        }
        assert!((doubt.score - sum / 2.0).abs() < 1e-4, "{doubt:?} {sum}");
        let is_alone = |end| rest.edges(end).is_empty();
        assert_eq!(doubt.has_evidence, !is_alone(doubt.triple.head) && !is_alone(doubt.triple.tail));
    }
}

#[test]
fn planted_errors_come_first_when_many_facts_are_hidden_together() {
    let within_clubs =
        (0..600).flat_map(|one| (1..6).map(move |step| triple(one, 0, one / 12 * 12 + (one + step) % 12)));
    let planted: Vec<Triple> = (0..10).map(|error| triple(7 * error, 0, 300 + 29 * error)).collect();
    let graph = numbered(600, 1, within_clubs.chain(planted.iter().copied()).collect());
    let session = Session::new(&Model::method("adamic-adar").unwrap(), Dataset::from_graph(graph)).unwrap();
    let audit = audit_all(&session);
    assert_eq!((audit.audited, audit.without_evidence), (3010, 0));
    assert!(audit.doubts[..10].iter().all(|doubt| planted.contains(&doubt.triple)), "{:?}", &audit.doubts[..10]);
}

#[test]
fn a_mirror_does_not_vouch_for_a_fact_that_has_no_direction() {
    let pairs = [(0, 1), (1, 2), (2, 0), (2, 3)];
    let graph = numbered(4, 1, pairs.iter().flat_map(|&(a, b)| [triple(a, 0, b), triple(b, 0, a)]).collect());
    let audit = audit_all(&Session::new(&Model::method("katz").unwrap(), Dataset::from_graph(graph)).unwrap());
    assert_eq!((audit.audited, audit.without_evidence), (4, 1));

    let once = numbered(4, 1, pairs.iter().map(|&(a, b)| triple(a, 0, b)).collect());
    let model = nbfnet(linkwise::model::nbfnet::Nbfnet { undirected: true, ..small() }, &once, 0);
    let expected =
        model.prepare(&without(&once, triple(0, 0, 1))).unwrap().score(&[triple(1, 0, 0)], Side::Tail).unwrap();
    let session = Session::new(&model, Dataset::from_graph(once)).unwrap();
    assert_eq!(session.score_hidden(&[triple(1, 0, 0)], Side::Tail, &mut unwatched).unwrap(), expected);
}

#[test]
fn what_has_memorised_a_fact_does_not_vouch_for_it() {
    let data = guilds();
    let blend = stored_blend();
    assert!(blend.member(Role::Vectors).is_some());
    let fact = data.train.triples()[5];
    let hidden = Session::new(&blend, data.clone()).unwrap().score_hidden(&[fact], Side::Tail, &mut unwatched).unwrap();
    // Under other ids the blend does without its vectors.
    let strangers = data.train.entities().iter().map(|(_, id)| format!("other {id}")).collect();
    let relations = data.train.relations().clone();
    let renamed = Graph::new(std::sync::Arc::new(strangers), relations.into(), data.train.triples().to_vec());
    let explained = blend.prepare(&renamed).unwrap().explain(fact, Side::Tail, 0).unwrap();
    assert!((hidden[0] - explained.score).abs() < 1e-4, "{hidden:?} {explained:?}");

    let table = Settings { model: Some(ModelKind::Distmult), max_steps: Some(1), dim: Some(4), ..Settings::default() };
    let session = Session::new(&train(&data, &table).unwrap(), data).unwrap();
    assert!(session.audit(&AuditOptions::default(), &mut unwatched).unwrap_err().to_string().contains("by heart"));
}

#[test]
fn the_only_fact_of_a_graph_has_no_evidence_and_an_unstated_one_is_refused() {
    let graph = numbered(2, 1, vec![triple(0, 0, 1)]);
    let methods =
        ["ppr", "katz", "degree", "co-answer", "pair-ridge", "adamic-adar"].map(|name| Model::method(name).unwrap());
    for model in methods.into_iter().chain([nbfnet(small(), &graph, 0)]) {
        let session = Session::new(&model, Dataset::from_graph(graph.clone())).unwrap();
        assert_eq!(audit_all(&session).without_evidence, 1);
        let unstated = AuditOptions { triples: Some(vec![triple(1, 0, 0)]), ..AuditOptions::default() };
        assert!(session.audit(&unstated, &mut unwatched).unwrap_err().to_string().contains("does not state"));
    }
}
