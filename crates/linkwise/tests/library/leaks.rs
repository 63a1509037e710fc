//! A model that was trained on its test triples is found out, and its file still does not list them.

use linkwise::graph::split::{SplitOptions, split};
use linkwise::model::ModelKind;
use linkwise::rank::Split;
use linkwise::train::{Control, Event, Start, Trained, Trainer};
use linkwise::{Dataset, EvalOptions, Graph, Model, ReadOptions, Settings, Triple, evaluate, train};

use crate::storage::stored;
use crate::support::*;

/// What a model remembers does not depend on how long it trains.
fn brief(model: ModelKind) -> Settings {
    Settings { model: Some(model), dim: Some(8), max_steps: Some(1), ..Settings::default() }
}

fn split_with(graph: &Graph, seed: u64) -> Dataset {
    let whole = Dataset::from_graph(graph.clone());
    split(&whole, &SplitOptions { seed, ..SplitOptions::default() }).unwrap().to_dataset()
}

fn is_refused(model: &Model, data: &Dataset) -> bool {
    let outcome = evaluate(model, data, &EvalOptions { sample: Some(3), ..EvalOptions::default() });
    outcome.inspect_err(|error| assert!(error.to_string().contains("train it on this split"), "{error}")).is_err()
}

#[test]
fn training_before_the_split_or_on_another_split_is_refused_and_on_this_one_is_not() {
    for seed in 0..4 {
        let graph = random_graph(150, 3, 900, seed);
        let (data, other) = (split_with(&graph, 0), split_with(&graph, 1));
        let reordered = split_with(&reordered(&graph), 2);
        for kind in [ModelKind::Complex, ModelKind::Nodepiece, ModelKind::Nbfnet, ModelKind::Drum] {
            let saved = |data: &Dataset| Model::from_bytes(&train(data, &brief(kind)).unwrap().to_bytes()).unwrap();
            let (of_whole, of_split) = (saved(&Dataset::from_graph(graph.clone())), saved(&data));
            assert!(is_refused(&of_whole, &data) && is_refused(&of_whole, &reordered), "{kind}");
            assert!(is_refused(&of_split, &other) && !is_refused(&of_split, &data), "{kind}");
            assert!(
                evaluate(&of_split, &other, &EvalOptions { split: Split::Valid, ..EvalOptions::default() }).is_err()
            );
        }
    }
}

#[test]
fn even_one_test_triple_is_found_out_if_the_whole_file_was_trained_on() {
    let graph = random_graph(10, 1, 20, 0);
    let model = train(&Dataset::from_graph(graph.clone()), &brief(ModelKind::Nbfnet)).unwrap();
    let (test, rest) = graph.triples().split_at(1);
    let data = Dataset::new(graph.with_triples(rest.to_vec()), vec![], test.to_vec());
    assert!(is_refused(&model, &data));
    assert!(is_refused(&go_on(model, &data, &brief(ModelKind::Nbfnet)).0.model, &data));
}

#[test]
fn a_partial_leak_is_estimated_and_triples_that_came_later_are_measured() {
    let graph = random_graph(400, 3, 6000, 0);
    let every = |residue: usize| graph.triples().iter().copied().skip(residue).step_by(6).collect::<Vec<Triple>>();
    let (later, early) = (every(0), (1..6).flat_map(every).collect::<Vec<_>>());
    let settings = Settings { validation_triples: Some(0), ..brief(ModelKind::Complex) };
    let model = train(&Dataset::from_graph(graph.with_triples(early.clone())), &settings).unwrap();
    let (leaked, rest) = early.split_at(250);
    let tested_on = |test: Vec<Triple>| Dataset::new(graph.with_triples(rest.to_vec()), vec![], test);
    assert!(!is_refused(&model, &tested_on(later.clone())));
    let mixed = tested_on([leaked, &later].concat());
    assert!(is_refused(&model, &mixed));
    let options = EvalOptions { allow_leak: true, sample: Some(3), ..EvalOptions::default() };
    let evaluation = evaluate(&model, &mixed, &options).unwrap();
    assert!((evaluation.trained_on_share.unwrap() - 0.2).abs() < 0.06);
    assert!(evaluation.notes(&model, &options).iter().any(|note| note.to_string().contains("flatter")));
}

#[test]
fn a_model_remembers_what_its_origin_learned_and_an_undirected_one_both_ways() {
    let graph = random_graph(400, 1, 4000, 0);
    let data = split_with(&graph, 0);
    let undirected = Settings { undirected: Some(true), ..brief(ModelKind::Nbfnet) };
    let turned = graph.with_triples(graph.triples().iter().skip(1).map(|triple| triple.mirror()).collect());
    let origin = train(&Dataset::from_graph(turned), &undirected).unwrap();
    assert!(is_refused(&go_on(origin, &data, &undirected).0.model, &data));
}

#[test]
fn the_file_has_at_most_four_bits_for_a_triple_and_stops_growing() {
    let added_bytes = |triples| {
        let data = Dataset::from_graph(random_graph(3000, 1, triples, 0));
        let settings = Settings { layers: Some(1), validation_triples: Some(0), ..brief(ModelKind::Nbfnet) };
        let trained = train(&data, &settings).unwrap();
        let untrained = Model::new(trained.architecture().clone(), &data.train, 0).unwrap();
        trained.to_bytes().len() - untrained.to_bytes().len()
    };
    // Text takes four bytes for three, and the sketch has a few other fields.
    assert!(added_bytes(3000) < 3000 * 2 / 3 + 200 && added_bytes(60_000) < 3000);
}

fn go_on(origin: Model, data: &Dataset, settings: &Settings) -> (Trained, Vec<String>) {
    let mut notes = Vec::new();
    let mut observer = |event: Event| {
        notes.extend(if let Event::Note(note) = event { Some(note.to_string()) } else { None });
        Control::Continue
    };
    let trainer = Trainer::new(std::slice::from_ref(data), settings, Start::From(Box::new(origin))).unwrap();
    (trainer.run(None, &mut observer).unwrap(), notes)
}

#[test]
fn going_on_again_and_again_adds_only_one_sketch_to_a_model_without_entities() {
    let graph = random_graph(150, 3, 900, 0);
    let first = |count: usize| Dataset::from_graph(graph.with_triples(graph.triples()[..count].to_vec()));
    let settings = Settings { validation_triples: Some(0), ..brief(ModelKind::Nbfnet) };
    let origin = train(&first(800), &settings).unwrap();
    let last = (801..810).fold(origin.clone(), |model, count| go_on(model, &first(count), &settings).0.model);
    assert!(last.to_bytes().len() < origin.to_bytes().len() + 700 && is_refused(&last, &split_with(&graph, 0)));
}

#[test]
fn short_runs_on_other_data_do_not_hide_what_was_learned_first() {
    let graph = random_graph(150, 3, 900, 0);
    for kind in [ModelKind::Complex, ModelKind::Nbfnet] {
        let settings = Settings { validation_triples: Some(0), ..brief(kind) };
        let origin = train(&Dataset::from_graph(graph.with_triples(graph.triples()[1..].to_vec())), &settings).unwrap();
        let other = |seed| Dataset::from_graph(random_graph(150, 3, 900, seed));
        let last = (1..6).fold(origin, |model, seed| go_on(model, &other(seed), &settings).0.model);
        assert!(is_refused(&last, &split_with(&graph, 0)), "{kind}");
    }
}

#[test]
fn validation_on_triples_that_the_starting_model_has_learned_is_dropped_or_flagged() {
    let data = Dataset::from_graph(random_graph(300, 3, 4000, 0));
    for (kind, keeps_validation) in [(ModelKind::Complex, false), (ModelKind::Nbfnet, true)] {
        let warns = |notes: &[String]| notes.iter().any(|note| note.contains("starting model was trained on"));
        let of_all = train(&data, &Settings { validation_triples: Some(0), ..brief(kind) }).unwrap();
        let (trained, notes) = go_on(of_all, &data, &brief(kind));
        assert!(warns(&notes) && trained.validation.is_some() == keeps_validation, "{kind}");
        let (trained, notes) = go_on(train(&data, &brief(kind)).unwrap(), &data, &brief(kind));
        assert!(!warns(&notes) && trained.validation.is_some(), "{kind}");
    }
}

/// `complex-with-sketch.model` was trained on all of `facts.tsv`, as the older `complex.model` was.
#[test]
fn a_stored_sketch_still_tells_and_an_older_file_is_measured() {
    let graph = Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap().train;
    let (test, rest) = graph.triples().split_at(graph.triples().len() / 2);
    for rest in [rest, &rest[1..]] {
        let data = Dataset::new(graph.with_triples(rest.to_vec()), vec![], test.to_vec());
        assert!(is_refused(&Model::load(stored("complex-with-sketch.model")).unwrap(), &data));
        assert!(!is_refused(&Model::load(stored("complex.model")).unwrap(), &data));
    }
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn ultra_says_when_it_has_seen_the_graphs_source() {
    let options = EvalOptions { sample: Some(1), ..EvalOptions::default() };
    let cases = [
        ("ultra_3g", "fb237_v1", Some("Freebase")),
        ("ultra_3g", "wn18rr_v1", Some("WordNet")),
        ("ultra_3g", "codex-s", Some("Wikidata")),
        ("ultra_3g", "nell_v2", None),
        ("ultra_4g", "nell_v2", Some("NELL")),
        ("ultra_4g", "umls", None),
    ];
    for (checkpoint, data, source) in cases {
        let model = Model::import(reference(&format!("checkpoints/{checkpoint}.pth"))).unwrap();
        let notes = evaluate(&model, &reference_data(data), &options).unwrap().notes(&model, &options);
        let said = notes.iter().find(|note| note.to_string().contains("not zero-shot"));
        assert_eq!(said.is_some(), source.is_some(), "{checkpoint} on {data}");
        assert!(said.zip(source).is_none_or(|(said, source)| said.to_string().contains(source)));
    }
}
