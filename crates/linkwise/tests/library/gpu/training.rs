//! Whole runs, and what the GPU refuses.

use std::slice::from_ref;

use linkwise::model::Device;
use linkwise::train::{Control, Start, Trainer, checkpoint_path};
use linkwise::{Dataset, Error, Model, Settings, Side, families};
use serde_json::{Value, json};

use super::{cuda, widened};
use crate::support::*;

/// Not a softmax, under which Adam would take full steps along the rounding errors of the last bias.
fn settings(own: Value) -> Settings {
    let common =
        json!({ "dim": 6, "layers": 2, "batch-size": 5, "negatives": 4, "max-steps": 8, "weight-decay": 0.01 });
    let parse = |entries: Value| Settings::from_entries(entries.as_object().unwrap().clone()).unwrap();
    let is_nbfnet = own["model"].is_null();
    parse(own)
        .or(&parse(common))
        .or(&parse(json!({ "loss": "adversarial", "learning-rate": 5e-3, "validation-triples": 0 })))
        .or(&parse(if is_nbfnet { json!({ "optimizer": "adam" }) } else { json!({}) }))
}

fn run(device: Device, data: &[Dataset], settings: &Settings, start: Start, output: Option<&std::path::Path>) -> Model {
    Trainer::on(device, data, settings, start).unwrap().run(output, &mut |_| Control::Continue).unwrap().model
}

/// The two have moved as far from `start`, in the same direction.
fn assert_same_change(start: &[f32], found: &Model, expected: &Model) {
    let change = |model: &Model| Vec::from_iter(model.parameters().values().iter().zip(start).map(|(a, b)| a - b));
    let error = relative_error(&change(found), &widened(&change(expected)));
    assert!(error < 5e-3, "{:?} is off by {error}", found.architecture());
    assert_eq!(found.history().steps, expected.history().steps);
}

fn start_of(data: &[Dataset], settings: &Settings) -> Vec<f32> {
    Trainer::new(data, settings, Start::Fresh).unwrap().weights().values().to_vec()
}

#[test]
fn several_optimiser_steps_match_the_cpus() {
    let data = [planted_rule(30, 0), families(0..1, 0)];
    let cases = [
        (1, json!({})),
        (
            1,
            json!({ "edge-vectors": "query", "message": "rotate", "readout": "all", "validation-triples": 8, "validate-every": 3 }),
        ),
        (1, json!({ "undirected": true, "negatives": 1, "aggregate": "mean" })),
        (1, json!({ "task": "relation", "loss": "binary", "negatives": 2 })),
        (1, json!({ "optimizer": "muon", "answers": 4, "edge-dropout": 0.2 })),
        (2, json!({ "model": "ultra" })),
    ];
    for (graphs, own) in cases {
        let (data, settings) = (&data[..graphs], settings(own));
        let [found, expected] =
            [cuda(), Device::default()].map(|device| run(device, data, &settings, Start::Fresh, None));
        assert_same_change(&start_of(data, &settings), &found, &expected);
    }
}

#[test]
fn a_run_moves_between_the_devices_through_its_checkpoint() {
    let (data, folder) = ([planted_rule(30, 0)], tempfile::tempdir().unwrap());
    let (output, until) = (folder.path().join("run.model"), |steps: u64| settings(json!({ "max-steps": steps })));
    let checkpoint = checkpoint_path(&output);
    run(cuda(), &data, &until(3), Start::Fresh, Some(&output));
    run(Device::default(), &data, &until(6), Start::Resume(&checkpoint), Some(&output));
    run(cuda(), &data, &until(9), Start::Resume(&checkpoint), Some(&output));
    let expected = run(Device::default(), &data, &until(9), Start::Fresh, None);
    assert_same_change(&start_of(&data, &until(9)), &Model::open(&output).unwrap(), &expected);
}

#[test]
fn an_interrupted_run_saves_what_the_gpu_has() {
    let (data, folder, settings) = ([planted_rule(30, 0)], tempfile::tempdir().unwrap(), settings(json!({})));
    let output = folder.path().join("run.model");
    let trainer = Trainer::on(cuda(), &data, &settings, Start::Fresh).unwrap();
    assert!(matches!(trainer.run(Some(&output), &mut |_| Control::Interrupt), Err(Error::Interrupted { .. })));
    let found = run(Device::default(), &data, &settings, Start::Resume(&checkpoint_path(&output)), None);
    assert_same_change(
        &start_of(&data, &settings),
        &found,
        &run(Device::default(), &data, &settings, Start::Fresh, None),
    );
}

#[test]
fn a_run_that_diverges_and_a_nan_weight_are_reported() {
    let data = planted_rule(30, 0);
    let trainer = Trainer::on(cuda(), from_ref(&data), &settings(json!({ "learning-rate": 1e30 })), Start::Fresh);
    assert!(matches!(trainer.unwrap().run(None, &mut |_| Control::Continue), Err(Error::NotFinite(_))));
    for name in ["layers.0.linear.bias", "layers.2.relation.weight", "mlp.0.weight"] {
        let mut model = nbfnet(small(), &data.train, 0).on(cuda());
        tensor_mut(&mut model, name).fill(f32::NAN);
        let scores = model.prepare(&data.train).unwrap().score(&data.train.triples()[..1], Side::Tail);
        assert!(matches!(scores, Err(Error::NotFinite(_))), "{name}");
    }
}

#[test]
fn what_has_no_gpu_path_says_so() {
    let data = planted_rule(30, 0);
    let assert_refused = |error: Option<Error>| {
        let message = error.expect("it ran").to_string();
        assert!(message.contains("has no GPU path: use `device = cpu`"), "{message}");
    };
    let others = <linkwise::model::ModelKind as strum::VariantNames>::VARIANTS.iter();
    // The text model stops sooner, since this data has no text.
    let others =
        others.filter(|name| !["auto", "nbfnet", "ultra", "text"].contains(name)).map(|name| json!({ "model": name }));
    for own in others.chain([json!({ "prune": 10 }), json!({ "relation-start": true }), json!({ "entity-bias": true })])
    {
        let settings = Settings::from_entries(own.as_object().unwrap().clone()).unwrap();
        assert_refused(Trainer::on(cuda(), from_ref(&data), &settings, Start::Fresh).err());
        let model = Trainer::new(from_ref(&data), &settings, Start::Fresh).unwrap().averaged().on(cuda());
        assert_refused(model.prepare(&data.train).err());
        assert!(model.embedder(&data.train).is_err() && model.rule_relations().is_err());
    }
    assert_refused(Model::method("ppr").unwrap().on(cuda()).prepare(&data.train).err());
    let mut predictor = nbfnet(small(), &data.train, 0).on(cuda()).prepare(&data.train).unwrap();
    assert_refused(predictor.explain(data.train.triples()[0], Side::Tail, 1).err());
}
