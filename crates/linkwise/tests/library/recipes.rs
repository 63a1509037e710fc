//! NBFNet's options for learning sooner, and its two variants.

use linkwise::model::Architecture;
use linkwise::model::nbfnet::Nbfnet;
use linkwise::parameters::Gradient;
use linkwise::train::{Control, Optimizer, Share, Start, Trainer, checkpoint_path};
use linkwise::{Dataset, Error, EvalOptions, Graph, Model, Settings, Side, evaluate, train};
use serde_json::{Value, json};

use crate::support::*;
use crate::training::quick;

fn with(own: Value) -> Settings {
    Settings::from_entries(own.as_object().unwrap().clone()).unwrap().over(&quick())
}

/// Entity 0 answers many queries of `r00`, and has many answers itself.
fn with_hub() -> Dataset {
    let spokes = (1..60).flat_map(|other| [triple(0, 0, other), triple(other, 1, other + 60)]);
    let graph = random_graph(200, 2, 300, 0);
    Dataset::from_graph(graph.with_triples(graph.triples().iter().copied().chain(spokes).collect()))
}

/// The mean loss over the steps of two epochs, for weights that stay as they are.
fn mean_loss(model: &Model, own: Value) -> f32 {
    let settings = Settings { batch_size: Some(4), validation_triples: Some(0), ..with(own) };
    let mut trainer = Trainer::new(&[with_hub()], &settings, Start::From(Box::new(model.clone()))).unwrap();
    let (mut gradient, steps) = (Gradient::zeros(model.parameters()), 2 * with_hub().train.triples().len().div_ceil(4));
    let step = |_| {
        let loss = trainer.gradient(Share::WHOLE, &mut gradient).unwrap();
        gradient.clear();
        trainer.apply(&gradient);
        loss
    };
    (0..steps).map(step).sum::<f32>() / steps as f32
}

#[test]
fn stratified_negatives_and_shared_propagations_estimate_the_loss_over_all_entities() {
    let model = train(&with_hub(), &with(json!({ "max-steps": 60, "validation-triples": 0 }))).unwrap();
    let exact = mean_loss(&model, json!({ "sampling": "uniform", "negatives": 200, "answers": 1 }));
    let near = |own: Value, tolerance: f32| (mean_loss(&model, own) - exact).abs() < tolerance;
    assert!(near(json!({ "sampling": "stratified", "negatives": 200, "answers": 1 }), 1e-4));
    assert!(near(json!({ "sampling": "stratified", "negatives": 40, "answers": 1 }), 0.05));
    assert!(near(json!({ "sampling": "stratified", "negatives": 5, "answers": 1 }), 0.5));
    assert!(near(json!({ "sampling": "uniform", "negatives": 200, "answers": 3 }), 0.15));
    assert!(!near(json!({ "sampling": "uniform", "negatives": 40, "answers": 1 }), 1.0));
}

#[test]
fn every_option_learns_a_planted_rule() {
    let (data, common) = (planted_rule(300, 0), with(json!({ "target": "r02", "max-steps": 100 })));
    let options = [
        json!({ "optimizer": "adam", "sampling": "uniform" }),
        json!({ "optimizer": "muon", "sampling": "stratified", "answers": 8 }),
        json!({ "backward-negatives": 4 }),
        json!({ "edge-dropout": 0.1 }),
        json!({ "relation-start": true }),
        json!({ "entity-bias": true, "learning-rate": 5e-3 }),
    ];
    for own in options {
        let model = Model::from_bytes(&train(&data, &with(own.clone()).or(&common)).unwrap().to_bytes()).unwrap();
        let mrr = evaluate(&model, &data, &EvalOptions::default()).unwrap().figures.metrics.means.mrr;
        assert!(mrr > 0.85, "{own}: {mrr}");
    }
}

#[test]
fn answers_that_share_a_propagation_are_all_hidden() {
    // Nothing but its own edge tells an answer from the other entities. Chance has a loss of about 4.4.
    let settings = with(json!({ "answers": 8, "max-steps": 200, "validation-triples": 0, "layers": 1 }));
    let trainer = Trainer::new(&[Dataset::from_graph(random_graph(120, 1, 4000, 0))], &settings, Start::Fresh).unwrap();
    let loss = trainer.run(None, &mut |_| Control::Continue).unwrap().progress.loss.unwrap();
    assert!((3.5..5.5).contains(&loss), "{loss}");
}

#[test]
fn biases_follow_names_and_a_new_entity_has_none() {
    let graph = random_graph(30, 2, 90, 0);
    let plain = nbfnet(Nbfnet { entity_bias: true, ..small() }, &graph, 0);
    let mut biased = plain.clone();
    // The second in the order of names is e1.
    tensor_mut(&mut biased, "entities.bias").iter_mut().enumerate().for_each(|(row, bias)| *bias = 1.0 + row as f32);
    let other = Graph::from_named([("new", "r00", "e1"), ("e1", "r01", "new")]);
    let [before, after] =
        [plain, biased].map(|model| model.prepare(&other).unwrap().score(other.triples(), Side::Tail).unwrap());
    assert!((after[0] - before[0] - 2.0).abs() < 1e-5 && after[1] == before[1]);
    let refusal = nbfnet(Nbfnet { entity_bias: true, ..small() }, &graph, 0).learner(&other).err().unwrap();
    assert!(refusal.to_string().contains("without `from`"));
}

#[test]
fn added_layers_change_no_score_at_first_and_then_learn() {
    let data = [planted_rule(300, 0)];
    let shallow = train(&data[0], &with(json!({ "target": "r02", "layers": 1, "max-steps": 30 }))).unwrap();
    let start = |layers: usize| {
        let settings = with(json!({ "target": "r02", "layers": layers, "max-steps": 200, "learning-rate": 0.02 }));
        Trainer::new(&data, &settings, Start::From(Box::new(shallow.clone())))
    };
    let scores = |model: &Model| model.prepare(&data[0].train).unwrap().score(&data[0].test, Side::Tail).unwrap();
    let before = Vec::from_iter(scores(&shallow).into_iter().map(f64::from));
    assert!(relative_error(&scores(&start(2).unwrap().averaged()), &before) < 1e-4);
    let deep = start(2).unwrap().run(None, &mut |_| Control::Continue).unwrap().model;
    assert!(matches!(deep.architecture(), Architecture::Nbfnet(Nbfnet { layers: 2, .. })));
    assert!(evaluate(&deep, &data[0], &EvalOptions::default()).unwrap().figures.metrics.means.mrr > 0.9);
    assert!(Trainer::new(&data, &with(json!({ "layers": 1 })), Start::From(Box::new(deep))).is_err());
}

#[test]
fn layers_are_added_before_a_last_one_that_follows_the_query() {
    let data = [planted_rule(60, 0)];
    let shallow = train(&data[0], &with(json!({ "edge-vectors": "ends", "layers": 2, "max-steps": 5 }))).unwrap();
    let deeper = Trainer::new(&data, &with(json!({ "layers": 4 })), Start::From(Box::new(shallow.clone()))).unwrap();
    let scores = |model: &Model| model.prepare(&data[0].train).unwrap().score(&data[0].test, Side::Tail).unwrap();
    let before = Vec::from_iter(scores(&shallow).into_iter().map(f64::from));
    assert!(relative_error(&scores(&deeper.averaged()), &before) < 1e-4);
}

#[test]
fn a_run_resumes_under_the_name_of_a_preset_that_it_has_overridden() {
    let (data, folder) = ([planted_rule(50, 0)], tempfile::tempdir().unwrap());
    let (output, first) = (folder.path().join("model"), with(json!({ "preset": "published", "max-steps": 2 })));
    Trainer::new(&data, &first, Start::Fresh).unwrap().run(Some(&output), &mut |_| Control::Continue).unwrap();
    let again = Settings { preset: first.preset, ..Settings::default() };
    let resumed = Trainer::new(&data, &again, Start::Resume(&checkpoint_path(&output))).unwrap();
    assert_eq!((resumed.settings().layers, resumed.settings().epochs), (Some(2), Some(20.0)));
}

#[test]
fn the_optimiser_and_its_rate_follow_the_other_settings_under_a_preset_too() {
    let chosen = |own: Value| {
        let settings = Settings { preset: Some("wn18rr".into()), ..with(own) };
        let trainer = Trainer::new(&[planted_rule(50, 0)], &settings, Start::Fresh).unwrap();
        (trainer.settings().optimizer.unwrap(), trainer.settings().learning_rate.unwrap())
    };
    assert_eq!(chosen(json!({})), (Optimizer::Muon, 0.02));
    for own in [
        json!({ "dim": 128 }),
        json!({ "undirected": true, "both-ends": true }),
        json!({ "prune": 9 }),
        json!({ "task": "relation" }),
    ] {
        assert_eq!(chosen(own), (Optimizer::Adam, 5e-3));
    }
}

#[test]
fn options_that_cannot_go_together_are_refused() {
    let cases = [
        (json!({ "sampling": "stratified", "loss": "adversarial" }), "`loss = softmax`"),
        (json!({ "relation-start": true, "prune": 10 }), "`relation_start"),
        (json!({ "entity-bias": true, "prune": 10 }), "`entity_bias"),
        (json!({ "entity-bias": true, "undirected": true }), "`entity_bias"),
        (json!({ "answers": 2, "task": "relation" }), "answers"),
        (json!({ "sampling": "stratified", "task": "relation" }), "leave out sampling"),
        (json!({ "answers": 0 }), "answers"),
        (json!({ "edge-dropout": 1.0 }), "edge_dropout"),
        (json!({ "optimizer": "muon", "model": "ultra" }), "optimizer"),
    ];
    for (own, word) in cases {
        let refusal = Trainer::new(&[planted_rule(50, 0)], &with(own), Start::Fresh).err();
        assert!(
            matches!(&refusal, Some(Error::Settings(message)) if message.to_string().contains(word)),
            "{refusal:?}"
        );
    }
}

#[test]
fn relation_starts_learn_slowly_enough_to_leave_the_query_audible() {
    let settings = Settings { relation_start: Some(true), max_steps: Some(20), ..quick() };
    let mut model = train(&planted_rule(40, 0), &Settings { validation_triples: Some(0), ..settings }).unwrap();
    let largest = tensor_mut(&mut model, "start.weight").iter().fold(0.0, |most: f32, value| most.max(value.abs()));
    assert!(largest > 0.0 && largest < 0.02, "{largest}");
}

#[test]
fn an_undirected_model_learns_from_isolated_ends_if_validation_has_them() {
    let ring = numbered(32, 1, (0..30).map(|at| triple(at, 0, (at + 1) % 30)).collect());
    let skips = |undirected, valid| {
        let chosen = Settings { undirected: Some(undirected), ..Settings::default() };
        let data = Dataset::new(ring.clone(), vec![triple(0, 0, 2), valid], vec![]);
        Trainer::new(&[data], &chosen, Start::Fresh).unwrap().settings().skip_isolated
    };
    assert_eq!(skips(true, triple(5, 0, 31)), Some(false));
    assert_eq!(skips(true, triple(5, 0, 7)), Some(true));
    assert_eq!(skips(false, triple(5, 0, 31)), Some(true));
}
