//! A session: by name, from several threads, and after calls that fail or are cancelled.

use std::ops::ControlFlow;
use std::sync::Barrier;

use linkwise::session::{AnswerOptions, KnownFrom, NamedQuery};
use linkwise::{Dataset, Error, Model, PredictOptions, Session, Side, Triple, Watch, unwatched};
use rayon::prelude::*;

use crate::support::*;

fn model_and_data() -> (Model, Dataset) {
    let data = planted_rule(40, 3);
    (nbfnet(small(), &data.train, 1), data)
}

fn session() -> Session {
    let (model, data) = model_and_data();
    Session::new(&model, data).unwrap()
}

/// Both ends of each relation, for the first entities.
fn queries(entities: u32) -> Vec<NamedQuery> {
    let pairs = (0..entities).flat_map(|entity| ["r00", "r01", "r02"].map(|relation| (format!("e{entity}"), relation)));
    pairs.flat_map(|(entity, id)| [NamedQuery::tails(&entity, id), NamedQuery::heads(id, &entity)]).collect()
}

/// A stated fact that has paths beside it, so that explaining it hides it and then them.
fn implied_fact(session: &Session) -> Triple {
    *session.data().train.triples().iter().find(|fact| fact.relation.0 == 2).unwrap()
}

/// They change if any edge is left hidden.
fn scores_of_all_facts(session: &Session) -> Vec<f32> {
    session.score_many(session.data().train.triples(), Side::Tail, &mut unwatched).unwrap()
}

/// Cancels the call at each of its reports in turn, and checks the session after each. Returns how many there are.
fn cancel_at_each_report(session: &Session, call: impl Fn(Watch) -> Result<(), Error>) -> usize {
    let expected = scores_of_all_facts(session);
    for allowed in 0.. {
        let mut reports = 0;
        let outcome = call(&mut |done, total| {
            assert!(done <= total);
            reports += 1;
            if reports > allowed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        assert_eq!(scores_of_all_facts(session), expected, "after {reports} reports");
        match outcome {
            Ok(()) => return allowed,
            Err(error) => assert!(matches!(error, Error::Interrupted { .. }) && reports == allowed + 1, "{error}"),
        }
    }
    unreachable!("a call makes finitely many reports")
}

#[test]
fn answers_by_name_are_the_predictors() {
    let (model, data) = model_and_data();
    let fact = data.test[0];
    let session = Session::new(&model, data.clone()).unwrap();
    let mut predictor = model.prepare(&data.train).unwrap();
    let [head, relation, tail] = session.names().ids(fact);

    let everything = AnswerOptions { k: 99, include_known: true, ..AnswerOptions::default() };
    let found = session.predict(NamedQuery::tails(head, relation), &everything).unwrap();
    let in_ids = PredictOptions { k: 99, include_known: true, ..PredictOptions::default() };
    let expected = predictor.predict(&[fact.query(Side::Tail).0], &in_ids).unwrap().remove(0);
    assert!(found.iter().map(|one| (one.triple, one.score)).eq(expected.iter().map(|one| (one.triple, one.score))));
    assert_eq!(found.iter().find(|one| one.tail == tail).unwrap().known, Some(KnownFrom::Test));

    let relations = session.predict(NamedQuery::relations(head, tail), &everything).unwrap();
    let score = session.score(head, relation, tail, Side::Tail).unwrap();
    assert_eq!(score, predictor.score(&[fact], Side::Tail).unwrap()[0]);
    assert_eq!(relations.iter().find(|one| one.relation == relation).unwrap().score, score);
    let explanation = session.explain(head, relation, tail, Side::Tail, 3).unwrap();
    assert_eq!(explanation, predictor.explain(fact, Side::Tail, 3).unwrap());
}

#[test]
fn a_call_sees_nothing_of_what_one_in_progress_has_hidden() {
    let session = session();
    let fact = implied_fact(&session);
    let scores = scores_of_all_facts(&session);
    let alone = session.explain_triple(fact, Side::Tail, 3, &mut unwatched).unwrap();
    let mut overlaps = 0;
    let mut score_meanwhile = |_, _| {
        let found = std::thread::scope(|threads| threads.spawn(|| scores_of_all_facts(&session)).join().unwrap());
        assert_eq!(found, scores);
        overlaps += 1;
        ControlFlow::Continue(())
    };
    assert_eq!(session.explain_triple(fact, Side::Tail, 3, &mut score_meanwhile).unwrap(), alone);
    assert!(overlaps > 2);
}

#[test]
fn threads_that_all_ask_at_once_get_the_answers_of_one() {
    const THREADS: usize = 4;
    let session = session();
    let options = AnswerOptions { k: 2, explain: true, ..AnswerOptions::default() };
    let expected = session.predict_many(queries(2), &options, &mut unwatched).unwrap();
    assert!(expected.iter().flatten().any(|prediction| prediction.path.is_some()));
    let all_under_way = Barrier::new(THREADS);
    let ask = || {
        let mut is_first_report = true;
        let mut wait_for_the_others = |_, _| {
            if std::mem::take(&mut is_first_report) {
                all_under_way.wait();
            }
            ControlFlow::Continue(())
        };
        assert_eq!(session.predict_many(queries(2), &options, &mut wait_for_the_others).unwrap(), expected);
    };
    std::thread::scope(|threads| (0..THREADS).for_each(|_| _ = threads.spawn(ask)));
}

#[test]
fn it_can_be_asked_from_the_pool_that_it_works_on() {
    let session = session();
    let best = |query: NamedQuery| session.predict(query, &AnswerOptions::default()).unwrap();
    on_threads(3, || {
        let in_turn: Vec<_> = queries(10).into_iter().map(best).collect();
        assert_eq!(queries(10).into_par_iter().map(best).collect::<Vec<_>>(), in_turn);
    });
}

#[test]
fn a_cancelled_explanation_leaves_no_edge_hidden() {
    let session = session();
    let fact = implied_fact(&session);
    assert!(cancel_at_each_report(&session, |watch| session.explain_triple(fact, Side::Tail, 3, watch).map(drop)) > 2);
    let options = AnswerOptions { k: 2, include_known: true, explain: true, ..AnswerOptions::default() };
    let with_paths = |watch: Watch| session.predict_many(queries(1).into_iter().take(2), &options, watch).map(drop);
    assert!(cancel_at_each_report(&session, with_paths) > 8);
}

#[test]
fn many_queries_and_scores_can_be_cancelled_part_of_the_way() {
    let graph = random_graph(400, 3, 800, 0);
    let session = Session::new(&Model::method("distance").unwrap(), Dataset::from_graph(graph)).unwrap();
    on_threads(1, || {
        let options = AnswerOptions { k: 1, ..AnswerOptions::default() };
        let predict = |watch: Watch| session.predict_many(queries(400), &options, watch);
        assert!(cancel_at_each_report(&session, |watch| predict(watch).map(drop)) > 1);
        let alone = session.predict(queries(400).pop().unwrap(), &options).unwrap();
        assert_eq!(predict(&mut unwatched).unwrap().pop().unwrap(), alone);

        let triples: Vec<Triple> = (0..1200).map(|at| triple(at % 400, at / 400, at % 7)).collect();
        let score = |triples: &[Triple], watch: Watch| session.score_many(triples, Side::Tail, watch);
        assert!(cancel_at_each_report(&session, |watch| score(&triples, watch).map(drop)) > 1);
        let in_parts: Vec<f32> = triples.chunks(100).flat_map(|part| score(part, &mut unwatched).unwrap()).collect();
        assert_eq!(score(&triples, &mut unwatched).unwrap(), in_parts);
    });
}

#[test]
fn mistakes_and_panics_change_no_later_answer() {
    let session = session();
    let expected = scores_of_all_facts(&session);
    let fact = implied_fact(&session);
    let options = AnswerOptions::default();
    assert!(session.predict(NamedQuery::tails("e1x", "r00"), &options).unwrap_err().to_string().contains("e1x"));
    assert!(matches!(session.predict(NamedQuery::default(), &options), Err(Error::Settings(_))));
    assert!(session.explain_triple(fact, Side::Tail, 100_000, &mut unwatched).is_err());
    let mut reports = 0;
    let mut panic_with_edges_hidden = |_, _| {
        reports += 1;
        assert!(reports < 2, "the caller's own bug");
        ControlFlow::Continue(())
    };
    let explain = || session.explain_triple(fact, Side::Tail, 3, &mut panic_with_edges_hidden);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(explain)).is_err());
    assert_eq!(scores_of_all_facts(&session), expected);
}
