//! Relation prediction: its training, and its ranks against brute force.

use std::slice::from_ref;

use linkwise::parameters::Gradient;
use linkwise::rank::By;
use linkwise::train::{Share, Start, TaskKind, Trainer};
use linkwise::{Dataset, EvalOptions, Model, PredictOptions, Settings, Side, Triple, evaluate, train};
use serde_json::{Value, json};

use crate::support::*;
use crate::vectors::settings;

fn relation_task(own: Value) -> Settings {
    settings(own).or(&settings(json!({ "task": "relation", "dim": 16 })))
}

/// Six groups of ten. The relation is decided by the groups of both ends, and an eighth of the facts is held out.
fn typed() -> Dataset {
    let pairs = random_graph(60, 1, 900, 0).triples().iter().map(|fact| (fact.head.0, fact.tail.0)).collect::<Vec<_>>();
    let facts = pairs.into_iter().map(|(head, tail)| triple(head, head % 3 * 2 + tail % 2, tail));
    let (test, known): (Vec<_>, Vec<_>) = facts.partition(|fact| (fact.head.0 / 6 + fact.tail.0 / 6) % 8 == 0);
    Dataset::new(numbered(60, 6, known), vec![], test)
}

#[test]
fn every_kind_of_model_learns_to_name_the_relation() {
    let data = typed();
    for own in [
        json!({ "model": "complex" }),
        json!({ "model": "rotate" }),
        json!({ "model": "nodepiece" }),
        json!({ "model": "nodepiece", "gnn": "compgcn", "anchors": 0 }),
        json!({ "model": "nbfnet", "layers": 2 }),
    ] {
        let model = train(&data, &relation_task(own.clone()).or(&settings(json!({ "max-steps": 250 })))).unwrap();
        let found = evaluate(&Model::from_bytes(&model.to_bytes()).unwrap(), &data, &EvalOptions::default()).unwrap();
        let (mrr, popular) = (found.figures.metrics.means.mrr, found.baseline.metrics.means.mrr);
        assert!(found.task == TaskKind::Relation && mrr > popular + 0.15, "{own}: {mrr} against {popular}");
    }
}

#[test]
fn a_step_is_the_cross_entropy_over_the_relations_that_are_not_stated() {
    let graph = random_graph(8, 4, 60, 1);
    let (asked, context): (Vec<Triple>, Vec<Triple>) = graph.triples().iter().partition(|fact| fact.relation.0 < 3);
    let whole = json!({ "target": ["r00", "r01", "r02"], "batch-size": 100, "validation-triples": 0 });
    for own in [json!({ "model": "distmult", "n3": 0.0 }), json!({ "model": "nbfnet", "layers": 2, "hide": "triple" })]
    {
        let data = Dataset::from_graph(graph.clone());
        let mut trainer =
            Trainer::new(&[data], &relation_task(own).or(&settings(whole.clone())), Start::Fresh).unwrap();
        let mut predictor = trainer.averaged().prepare(&graph.with_triples(context.clone())).unwrap();
        let mut expected = 0.0;
        for fact in &asked {
            let rivals =
                (0..3).map(|relation| triple(fact.head.0, relation, fact.tail.0)).filter(|one| !graph.contains(*one));
            let scores = predictor.score(&[vec![*fact], rivals.collect()].concat(), Side::Tail).unwrap();
            expected += (-scores[0]).exp().ln_1p() + scores[1..].iter().map(|score| score.exp().ln_1p()).sum::<f32>();
        }
        let mut gradient = Gradient::zeros(trainer.weights());
        let loss = trainer.gradient(Share::WHOLE, &mut gradient).unwrap();
        assert!((loss - expected / asked.len() as f32).abs() < 1e-4, "{loss} is not {expected} over {}", asked.len());
    }
}

#[test]
fn the_shares_of_a_step_add_up_to_the_whole() {
    let own = relation_task(json!({ "layers": 2, "negatives": 2 }));
    let mut trainer = Trainer::new(from_ref(&typed()), &own, Start::Fresh).unwrap();
    let [whole, first, second] = [Share::WHOLE, Share { index: 0, of: 2 }, Share { index: 1, of: 2 }].map(|share| {
        let mut gradient = Gradient::zeros(trainer.weights());
        trainer.gradient(share, &mut gradient).unwrap();
        gradient.to_dense(trainer.weights())
    });
    let sum: Vec<f64> = first.iter().zip(second).map(|(a, b)| f64::from(a + b)).collect();
    assert!(relative_error(&whole, &sum) < 1e-4);
}

#[test]
fn ranks_are_filtered_and_agree_with_predictions() {
    let all = random_graph(9, 5, 150, 2);
    let part = |number| all.triples().iter().skip(number).step_by(3).copied().collect::<Vec<_>>();
    let data = Dataset::new(all.with_triples(part(0)), part(1), part(2));
    let options = EvalOptions { task: Some(TaskKind::Relation), ..EvalOptions::default() };
    for model in [nbfnet(small(), &data.train, 0), Model::method("degree").unwrap()] {
        let (ranks, mut predictor) =
            (evaluate(&model, &data, &options).unwrap().ranks, model.prepare(&data.train).unwrap());
        assert_eq!(ranks.len(), data.test.len());
        for rank in ranks {
            let everything = PredictOptions { include_known: true, ..PredictOptions::default() };
            let answers = predictor.predict_relation(rank.triple.head, rank.triple.tail, &everything).unwrap();
            let own = answers.iter().find(|answer| answer.triple == rank.triple).unwrap().score;
            let rivals: Vec<f32> =
                answers.iter().filter(|one| !all.contains(one.triple)).map(|one| one.score).collect();
            let count =
                |passes: fn(&f32, &f32) -> bool| rivals.iter().filter(|score| passes(score, &own)).count() as u32;
            assert_eq!([rank.rivals, rank.better, rank.tied], [rivals.len() as u32, count(f32::gt), count(f32::eq)]);
        }
    }
}

#[test]
fn an_unlearned_relation_or_entity_ties_with_all_rivals() {
    let graph = numbered(5, 3, vec![triple(0, 0, 1), triple(1, 1, 2), triple(2, 0, 3)]);
    let data = Dataset::new(graph, vec![], vec![triple(0, 2, 2), triple(4, 0, 1), triple(0, 1, 3)]);
    let own = relation_task(json!({ "model": "complex", "max-steps": 1, "validation-triples": 0 }));
    let found = evaluate(&train(&data, &own).unwrap(), &data, &EvalOptions::default()).unwrap();
    assert_eq!(found.ranks.iter().map(|rank| (rank.rivals, rank.tied)).collect::<Vec<_>>(), [(2, 2), (2, 2), (2, 0)]);
    assert_eq!((found.counts.unlearned_relation, found.counts.unlearned_entity), (1, 1));
}

#[test]
fn what_cannot_go_with_relations_is_refused() {
    let data = typed();
    for (own, problem) in [
        (json!({ "model": "drum" }), "cannot learn to predict relations"),
        (json!({ "loss": "softmax" }), "leave out loss"),
        (json!({ "model": "complex", "shared-negatives": 9 }), "leave out shared_negatives"),
        (json!({ "target": "r00" }), "at least two"),
    ] {
        assert!(train(&data, &relation_task(own)).unwrap_err().to_string().contains(problem));
    }
    let model =
        train(&data, &relation_task(json!({ "model": "complex", "preset": "fb15k237", "max-steps": 1 }))).unwrap();
    let by_side = EvalOptions { by: vec![By::Side], ..EvalOptions::default() };
    assert!(evaluate(&model, &data, &by_side).unwrap_err().to_string().contains("relations are ranked"));
    let asked =
        model.prepare(&data.train).unwrap().predict(&[data.test[0].query(Side::Tail).0], &PredictOptions::default());
    assert!(asked.unwrap_err().to_string().contains("trained to predict relations"));
    let scored = model.prepare(&data.train).unwrap().score(&data.test, Side::Head);
    assert!(scored.unwrap_err().to_string().contains("leave out `side`"));
    let tuning = Trainer::new(from_ref(&data), &Settings::default(), Start::From(Box::new(model))).unwrap();
    assert_eq!(tuning.settings().task, Some(TaskKind::Relation));
}
