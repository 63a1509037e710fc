//! That a probability means what it says, and is left out where it would be made up.

use linkwise::graph::split::{SplitOptions, split};
use linkwise::rank::Reliability;
use linkwise::{Answer, Dataset, EntityId, EvalOptions, Model, PredictOptions, Side, evaluate, train};
use serde_json::json;

use crate::blend_scores::{guilds, stored_blend};
use crate::storage::stored;
use crate::support::*;
use crate::vectors::settings;

fn answers(model: &Model, data: &Dataset, options: PredictOptions) -> Vec<Answer> {
    let query = data.train.triples()[0].query(Side::Tail).0;
    model.prepare(&data.train).unwrap().predict(&[query], &options).unwrap().remove(0)
}

fn guilds_with_a_test() -> Dataset {
    let data = Dataset::from_graph(guilds().train);
    let parts = split(&data, &SplitOptions { valid: 0.15, test: 0.15, ..SplitOptions::default() }).unwrap();
    Dataset::new(data.train.with_triples(parts.train), parts.valid, parts.test)
}

#[test]
fn a_probability_does_not_depend_on_which_answers_are_asked_for() {
    let data = guilds();
    let model = stored_blend();
    let all = answers(&model, &data, PredictOptions { k: 999, ..PredictOptions::default() });
    assert!(all.is_sorted_by(|a, b| a.probability >= b.probability) && all.last().unwrap().probability.is_some());
    let candidates = Some((0..72).step_by(5).map(EntityId).collect());
    for options in [
        PredictOptions { k: 1, ..PredictOptions::default() },
        PredictOptions { candidates, ..PredictOptions::default() },
        PredictOptions { k: 999, include_known: true, ..PredictOptions::default() },
    ] {
        for answer in answers(&model, &data, options) {
            let among_all = all.iter().find(|other| other.triple == answer.triple);
            assert_eq!(answer.probability, among_all.and_then(|other| other.probability), "{answer:?}");
        }
    }
}

#[test]
fn probabilities_add_up_to_about_the_facts_that_were_held_out() {
    let data = guilds_with_a_test();
    for given in [
        json!({ "model": "auto", "dim": 8, "layers": 2, "max-steps": 60 }),
        json!({ "model": "nbfnet", "dim": 8, "layers": 2, "max-steps": 60 }),
        json!({ "model": "complex", "dim": 16, "epochs": 10 }),
    ] {
        let model = Model::from_bytes(&train(&data, &settings(given.clone())).unwrap().to_bytes()).unwrap();
        let mut predictor = model.prepare(&data.train).unwrap();
        let mut queries: Vec<_> = data.test.iter().flat_map(|fact| Side::BOTH.map(|side| fact.query(side).0)).collect();
        queries.sort();
        queries.dedup();
        let listed = predictor.predict(&queries, &PredictOptions::default()).unwrap().concat();
        let expected: f32 = listed.iter().map(|answer| answer.probability.unwrap()).sum();
        let found = listed.iter().filter(|answer| data.test.contains(&answer.triple)).count() as f32;
        assert!((expected / found - 1.0).abs() < 0.4, "{given}: {expected} expected, {found} found");
        let reported = evaluate(&model, &data, &EvalOptions::default()).unwrap().reliability.unwrap();
        assert!(reported.calibration_error < 0.06, "{given}: {reported:?}");
    }
}

#[test]
fn a_model_without_a_fit_has_no_probabilities() {
    let data = guilds();
    let unvalidated = settings(json!({ "dim": 8, "layers": 2, "max-steps": 2, "validation-triples": 0 }));
    let too_few = settings(json!({ "dim": 8, "layers": 2, "max-steps": 2, "validation-triples": 5 }));
    let older = Dataset::read(stored("facts.tsv"), &Default::default()).unwrap();
    for (model, data) in [
        (train(&data, &unvalidated).unwrap(), &data),
        (train(&data, &too_few).unwrap(), &data),
        (Model::method("degree").unwrap(), &data),
        (Model::load(stored("nbfnet.model")).unwrap(), &older),
    ] {
        assert!(!model.has_probabilities());
        assert!(answers(&model, data, PredictOptions::default()).iter().all(|answer| answer.probability.is_none()));
    }
}

#[test]
fn ultras_fit_does_not_carry_to_other_relations() {
    let model =
        train(&guilds(), &settings(json!({ "model": "ultra", "dim": 8, "layers": 2, "max-steps": 2 }))).unwrap();
    let has_probability = |data| answers(&model, &data, PredictOptions::default())[0].probability.is_some();
    assert!(has_probability(guilds()) && !has_probability(planted_rule(40, 0)));
}

#[test]
fn the_calibration_error_is_the_mean_gap_between_bins_and_their_facts() {
    let low = [(0.12, false), (0.18, false), (0.15, true)];
    let high = [(1.0, true)];
    let found = Reliability::new(low.into_iter().chain(high)).unwrap();
    assert_eq!(found.bins.iter().map(|bin| bin.answers).collect::<Vec<_>>(), [3, 1]);
    assert!((found.calibration_error - (1.0 - 0.45) / 4.0).abs() < 1e-6);
    assert!(Reliability::new([]).is_none());
}
