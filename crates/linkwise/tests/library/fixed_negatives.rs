//! OGB's protocol, against its own evaluator through `scripts/ogb_fixture.py`.

use std::path::Path;
use std::slice::from_ref;

use linkwise::graph::{FixedNegatives, GenerateOptions, generate};
use linkwise::rank::{Split, Ties};
use linkwise::train::{Control, Start, Trainer};
use linkwise::{Dataset, EntityId, EvalOptions, Model, ReadOptions, Side, evaluate, train};
use serde_json::{Value, json};

use crate::support::*;
use crate::vectors::settings;

#[test]
fn ranks_on_an_ogb_folder_are_those_of_its_evaluator() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/ogb");
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let data = Dataset::read(folder, &ReadOptions::default()).unwrap();
    assert_eq!((data.labels.entity_name("7"), data.labels.relation_name("2")), (Some("Q7"), Some("P2")));
    for side in Side::BOTH {
        let options = EvalOptions { side: Some(side), ..EvalOptions::default() };
        let evaluation = evaluate(&Model::method("degree").unwrap(), &data, &options).unwrap();
        let theirs = |metric: &str| serde_json::from_value::<Vec<f64>>(expected[side.name()][metric].clone()).unwrap();
        let ours: Vec<f32> = evaluation.ranks.iter().map(|rank| rank.value(Ties::Realistic).recip() as f32).collect();
        assert!(relative_error(&ours, &theirs("mrr")) < 1e-7 && evaluation.fixed_negatives == Some(16));
        for (metric, mean) in evaluation.figures.metrics.means.named() {
            if expected[side.name()].get(metric).is_some() {
                assert!((theirs(metric).iter().sum::<f64>() / 30.0 - mean).abs() < 1e-7, "{metric}");
            }
        }
    }
}

#[test]
fn validation_ranks_as_the_evaluator_does() {
    let options = GenerateOptions { relations: 30, negatives: 20, ..GenerateOptions::sized(300, 1500) };
    let data = generate(&options).unwrap().data;
    for model in ["nodepiece", "nbfnet"] {
        let chosen = settings(json!({ "model": model, "dim": 8, "max-steps": 3 }));
        let trainer = Trainer::new(from_ref(&data), &chosen, Start::Fresh).unwrap();
        assert!(trainer.notes().iter().any(|note| note.to_string().contains("against 20 fixed negatives")));
        let trained = trainer.run(None, &mut |_| Control::Continue).unwrap();
        let valid = EvalOptions { split: Split::Valid, ..EvalOptions::default() };
        let evaluation = evaluate(&trained.model, &data, &valid).unwrap();
        assert!((evaluation.figures.metrics.means.mrr - trained.progress.best.unwrap()).abs() < 1e-9);
        let (rank, mut predictor) = (evaluation.ranks[1], trained.model.prepare(&data.train).unwrap());
        let (query, answer) = rank.triple.query(rank.side);
        let scores = all_scores(&mut predictor, &[query]).remove(0);
        let rivals = data.valid_negatives().unwrap().of(rank.triple, rank.side).unwrap();
        let better = rivals.iter().filter(|rival| scores[rival.0 as usize] > scores[answer.0 as usize] + 1e-6);
        assert_eq!((rank.rivals, rank.better as usize), (20, better.count()));
    }
}

#[test]
fn what_a_table_lacks_comes_last() {
    let graph = numbered(32, 1, (0..30).map(|at| triple(at, 0, (at + 1) % 30)).collect());
    let test = vec![triple(0, 0, 30), triple(0, 0, 5)];
    let rivals = [3, 31, 4, 31, 31, 30].map(EntityId);
    let negatives = FixedNegatives::new(&test, &rivals, &rivals).unwrap();
    let data = Dataset::new(graph, vec![], test).with_negatives(None, Some(negatives));
    let model = train(&data, &settings(json!({ "model": "distmult", "dim": 4, "max-steps": 1 }))).unwrap();
    let evaluation = evaluate(&model, &data, &EvalOptions::default()).unwrap();
    let places: Vec<_> = evaluation.ranks.iter().map(|rank| (rank.better, rank.tied)).collect();
    assert_eq!((places, evaluation.counts.unlearned_entity), (vec![(2, 1), (0, 3), (0, 0), (0, 0)], 2));
}
