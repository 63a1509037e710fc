//! Graphs too large for a table of vectors, whose entities are scored a block at a time.

use std::ops::ControlFlow;
use std::slice::from_ref;

use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::train::{Control, Start, Trainer};
use linkwise::{Dataset, EntityId, Error, EvalOptions, Model, PredictOptions, Session, Side, Triple};
use linkwise::{evaluate, train, unwatched};
use serde_json::json;

use crate::support::*;
use crate::vectors::settings;

/// Most entities hang from a hub, and so tie under NodePiece. The last has no edge.
fn hubs(entities: u32) -> Dataset {
    let leaves = (5..entities - 1).map(|leaf| triple(leaf, 0, leaf % 5));
    let links = (0..300).map(|at| triple(at * 107, 1, at * 61 + 9));
    let test = vec![triple(20_001, 0, 2), triple(107, 1, 32_900), triple(214, 1, entities - 1), triple(107, 1, 8)];
    Dataset::new(numbered(entities, 2, leaves.chain(links).collect()), vec![triple(107, 1, 17_000)], test)
}

#[test]
fn ranks_and_best_answers_are_those_of_whole_rows_of_scores() {
    let data = hubs(33_000);
    let whole = data.train.with_triples([data.train.triples(), &data.valid, &data.test].concat());
    let shape = json!({ "model": "nodepiece", "dim": 512, "hidden": 4, "anchors": 40, "anchors-per-node": 2 });
    let short = json!({ "max-steps": 1, "batch-size": 4, "negatives": 2, "validation-triples": 0 });
    let model = train(&data, &settings(shape).or(&settings(short))).unwrap();
    let mut predictor = model.prepare(&data.train).unwrap();
    let some: Vec<EntityId> = (0..33_000).filter(|id| id % 3 != 1).map(EntityId).collect();
    let queries: Vec<_> = data.test.iter().flat_map(|fact| Side::BOTH.map(|side| fact.query(side).0)).collect();
    let queries: Vec<_> = queries.into_iter().filter(|query| predictor.knows(query.source)).collect();
    let rows = all_scores(&mut predictor, &queries);

    for candidates in [None, Some(some.clone())] {
        let options = EvalOptions { candidates: candidates.clone(), ..EvalOptions::default() };
        let ranks = evaluate(&model, &data, &options).unwrap().ranks;
        assert!(ranks.iter().any(|rank| rank.score.is_some() && rank.tied > 1000));
        for rank in ranks {
            let (query, answer) = rank.triple.query(rank.side);
            let Some(at) = queries.iter().position(|asked| *asked == query) else { continue };
            let (own, is_rival) = (rows[at][answer.0 as usize], |entity: &u32| {
                !whole.contains(query.triple(EntityId(*entity))) && (candidates.is_none() || entity % 3 != 1)
            });
            let rivals: Vec<f32> = (0..33_000).filter(is_rival).map(|entity| rows[at][entity as usize]).collect();
            let count = |holds: fn(&f32, &f32) -> bool| rivals.iter().filter(|rival| holds(rival, &own)).count() as u32;
            let score = Some(own).filter(|&score| score > f32::MIN);
            assert_eq!(rank.score, score);
            assert_eq!([rank.rivals, rank.better, rank.tied], [rivals.len() as u32, count(f32::gt), count(f32::eq)]);
        }
    }

    let is_new =
        |fact: Triple| fact.head != fact.tail && !data.train.contains(fact) && !data.train.contains(fact.mirror());
    let lists = predictor.predict(&queries, &PredictOptions { k: 50, ..PredictOptions::default() }).unwrap();
    for ((query, row), list) in queries.iter().zip(&rows).zip(lists) {
        let facts = (0..32_999).map(|entity| (query.triple(EntityId(entity)), row[entity as usize]));
        let mut facts: Vec<_> = facts.filter(|fact| is_new(fact.0)).collect();
        facts.sort_by(|a, b| b.1.total_cmp(&a.1));
        assert_eq!(list.iter().map(|answer| (answer.triple, answer.score)).collect::<Vec<_>>(), facts[..50]);
    }
    let listed: Vec<_> = (0..32_999).rev().map(|entity| queries[0].triple(EntityId(entity))).collect();
    let expected: Vec<f64> = rows[0][..32_999].iter().rev().map(|&score| score.into()).collect();
    assert!(relative_error(&predictor.score(&listed, Side::Tail).unwrap(), &expected) < 1e-4);

    // Even one query can be cancelled, between two blocks of entities.
    let session = Session::new(&model, data.clone()).unwrap();
    let query = NamedQuery::tails("e107", "r01");
    let options = AnswerOptions::default();
    let before = session.predict(query.clone(), &options).unwrap();
    let mut allowed = 0..2;
    let mut stop_part_way = |_, _| allowed.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let cancelled = session.predict_many([query.clone()], &options, &mut stop_part_way);
    assert!(matches!(cancelled, Err(Error::Interrupted { .. })));
    assert_eq!(session.predict(query, &options).unwrap(), before);
}

#[test]
fn a_large_graph_validates_on_a_sample() {
    let data = hubs(200_010);
    let chosen = json!({ "model": "distmult", "dim": 2, "max-steps": 2, "batch-size": 64, "negatives": 8 });
    let trainer = Trainer::new(from_ref(&data), &settings(chosen), Start::Fresh).unwrap();
    assert!(trainer.notes().iter().any(|note| note.to_string().contains("against 500 random negatives")));
    let best = trainer.run(None, &mut |_| Control::Continue).unwrap().progress.best.unwrap();
    assert!(best >= 1.0 / 501.0, "{best}");
}

#[test]
fn kept_vectors_give_the_answers_of_a_sweep_on_a_graph_with_newcomers() {
    let data = hubs(33_000);
    let shape = json!({ "model": "nodepiece", "dim": 512, "hidden": 4, "anchors": 40, "anchors-per-node": 2 });
    let short = json!({ "max-steps": 1, "batch-size": 4, "negatives": 2, "validation-triples": 0 });
    let model = train(&data, &settings(shape).or(&settings(short))).unwrap();
    let later = numbered(33_001, 2, [data.train.triples(), &[triple(32_999, 1, 70)]].concat());
    let answers = |model: &Model| {
        let session = Session::new(model, Dataset::from_graph(later.clone())).unwrap();
        let queries = [NamedQuery::tails("e107", "r01"), NamedQuery::heads("r00", "e32999")];
        let options = AnswerOptions { k: 40_000, ..AnswerOptions::default() };
        let lists = session.predict_many(queries, &options, &mut unwatched).unwrap();
        lists.concat().iter().map(|answer| (answer.triple, answer.score)).collect::<Vec<_>>()
    };
    let mut encoded = 0;
    let mut count = |_, total| {
        encoded = total;
        ControlFlow::Continue(())
    };
    let mut keeping = model.keeping_vectors(&mut count, |note| panic!("{note}")).unwrap();
    assert_eq!(encoded, 32_999);
    assert!(answers(&keeping) == answers(&model));

    // Vectors that were made from other weights are not used.
    let mut changed = model;
    for model in [&mut keeping, &mut changed] {
        model.parameters_mut().values_mut().iter_mut().for_each(|value| *value *= 2.0);
    }
    assert!(answers(&keeping) == answers(&changed));
}
