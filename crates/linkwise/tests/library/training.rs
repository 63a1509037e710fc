//! What a training run promises: it learns, repeats, resumes and loses nothing.

use std::path::Path;
use std::time::Duration;

use linkwise::graph::split::{HoldOut, hold_out};
use linkwise::parameters::Gradient;
use linkwise::train::{Control, Ending, Event, Share, Start, Trained, Trainer, checkpoint_path};
use linkwise::{Dataset, Error, EvalOptions, Model, Result, Settings, Side, evaluate, train};

use crate::hiding::both_ways;
use crate::support::*;

pub fn quick() -> Settings {
    Settings { dim: Some(16), layers: Some(2), negatives: Some(16), batch_size: Some(16), ..Settings::default() }
}

fn epochs(count: f64) -> Settings {
    Settings { epochs: Some(count), validate_every: Some(7), ..quick() }
}

fn run(data: &Dataset, settings: &Settings, start: Start, output: &Path) -> Result<Trained> {
    Trainer::new(std::slice::from_ref(data), settings, start)?.run(Some(output), &mut |_| Control::Continue)
}

fn mrr(model: &Model, data: &Dataset) -> f64 {
    evaluate(model, data, &EvalOptions::default()).unwrap().figures.metrics.means.mrr
}

#[test]
fn the_seed_decides_the_model_file() {
    let data = planted_rule(100, 0);
    let bytes = |seed| train(&data, &Settings { seed: Some(seed), ..epochs(1.0) }).unwrap().to_bytes();
    assert!(bytes(1) == bytes(1) && bytes(1) != bytes(2));
}

#[test]
fn two_epochs_and_two_more_equal_four() {
    let (data, folder) = (planted_rule(100, 0), tempfile::tempdir().unwrap());
    let [parts, whole] = ["parts", "whole"].map(|name| folder.path().join(name));
    let patient = |count| Settings { patience: Some(99), ..epochs(count) };
    run(&data, &patient(2.0), Start::Fresh, &parts).unwrap();
    let more = Settings { epochs: Some(4.0), ..Settings::default() };
    let resumed = run(&data, &more, Start::Resume(&checkpoint_path(&parts)), &parts).unwrap();
    assert_eq!(resumed.progress.epoch, 4.0);
    run(&data, &patient(4.0), Start::Fresh, &whole).unwrap();
    assert!(std::fs::read(&parts).unwrap() == std::fs::read(&whole).unwrap());
    let weights = |path| {
        Trainer::new(std::slice::from_ref(&data), &more, Start::Resume(&checkpoint_path(path)))
            .unwrap()
            .weights()
            .clone()
    };
    assert!(weights(&parts) == weights(&whole));
}

#[test]
fn an_interrupted_run_leaves_the_old_model_and_resumes_exactly() {
    let (data, folder) = (planted_rule(100, 0), tempfile::tempdir().unwrap());
    let expected = train(&data, &epochs(2.0)).unwrap().to_bytes();
    for (name, while_validating) in [("step", false), ("validation", true)] {
        let output = folder.path().join(name);
        std::fs::write(&output, "an older model").unwrap();
        let mut observer = |event: Event| match event {
            Event::Stepped(at) if at.step == 10 && !while_validating => Control::Interrupt,
            Event::Validating(at) if at.step == 14 => Control::Interrupt,
            _ => Control::Continue,
        };
        let trainer = Trainer::new(std::slice::from_ref(&data), &epochs(2.0), Start::Fresh).unwrap();
        assert!(matches!(trainer.run(Some(&output), &mut observer), Err(Error::Interrupted { checkpoint: Some(_) })));
        assert_eq!(std::fs::read(&output).unwrap(), b"an older model");
        let resumed = run(&data, &Settings::default(), Start::Resume(&checkpoint_path(&output)), &output).unwrap();
        assert!(resumed.model.to_bytes() == expected);
    }
}

#[test]
fn a_new_run_sets_an_unfinished_checkpoint_aside() {
    let (data, folder) = (planted_rule(100, 0), tempfile::tempdir().unwrap());
    let output = folder.path().join("model");
    let trainer = Trainer::new(std::slice::from_ref(&data), &epochs(2.0), Start::Fresh).unwrap();
    trainer.run(Some(&output), &mut |_| Control::Interrupt).unwrap_err();
    let unfinished = std::fs::read(checkpoint_path(&output)).unwrap();
    run(&data, &epochs(0.1), Start::Fresh, &output).unwrap();
    assert!(std::fs::read(folder.path().join("model.checkpoint.1")).unwrap() == unfinished);
}

#[test]
fn resuming_refuses_other_data_and_other_settings() {
    let (data, folder) = (planted_rule(100, 0), tempfile::tempdir().unwrap());
    let output = folder.path().join("model");
    let refusal = |data, settings| {
        run(data, &settings, Start::Resume(&checkpoint_path(&output)), &output).unwrap_err().to_string()
    };
    assert!(refusal(&data, quick()).contains("no checkpoint"));
    run(&data, &epochs(0.5), Start::Fresh, &output).unwrap();
    assert!(refusal(&data, Settings { dim: Some(8), ..quick() }).contains("dim is 16"));
    let other = planted_rule(100, 1);
    assert!(refusal(&other, quick()).contains("other data"));
}

#[test]
fn a_diverging_run_fails_and_replaces_nothing() {
    let (data, folder) = (planted_rule(100, 0), tempfile::tempdir().unwrap());
    let output = folder.path().join("model");
    std::fs::write(&output, "an older model").unwrap();
    for (max_steps, validation_triples) in [(50, 10), (1, 10), (1, 0)] {
        let (max_steps, validation_triples) = (Some(max_steps), Some(validation_triples));
        let wild = Settings { learning_rate: Some(1e30), max_steps, validation_triples, ..quick() };
        assert!(matches!(run(&data, &wild, Start::Fresh, &output), Err(Error::NotFinite(_))));
        assert_eq!(std::fs::read(&output).unwrap(), b"an older model");
        assert!(mrr(&Model::load(checkpoint_path(&output)).unwrap(), &data) > 0.0);
    }
}

#[test]
fn an_unwritable_output_is_found_before_the_first_step() {
    let trainer = Trainer::new(&[planted_rule(50, 0)], &quick(), Start::Fresh).unwrap();
    let failed = trainer.run(Some(Path::new("no/such/folder/model")), &mut |_| panic!("a step was taken"));
    assert!(failed.unwrap_err().to_string().contains("cannot write"));
}

#[test]
fn a_stalled_run_ends_with_its_best_model() {
    let (mut results, settings) = (Vec::new(), Settings { patience: Some(2), ..epochs(1000.0) });
    let mut observer = |event: Event| {
        if let Event::Validated(at) = event {
            results.extend(at.validation.map(|result| (at.step, result)));
        }
        Control::Continue
    };
    let trained =
        Trainer::new(&[planted_rule(100, 0)], &settings, Start::Fresh).unwrap().run(None, &mut observer).unwrap();
    assert_eq!(trained.ending, Ending::Stalled);
    let (step, best) = results[results.len() - 3];
    assert!(results.iter().all(|&(_, result)| result <= best));
    assert_eq!(
        (trained.model.history().steps, &trained.model.history().validation),
        (step, &Some(("mrr".into(), best)))
    );
}

#[test]
fn going_on_from_a_model_never_makes_it_worse() {
    let data = planted_rule(200, 0);
    let first = train(&data, &epochs(6.0)).unwrap();
    let harmful = Settings { learning_rate: Some(3.0), epochs: Some(1.0), ..Settings::default() };
    let trainer = Trainer::new(&[data], &harmful, Start::From(Box::new(first.clone()))).unwrap();
    assert!(trainer.run(None, &mut |_| Control::Continue).unwrap().model.parameters() == first.parameters());
}

#[test]
fn the_shares_of_a_step_add_up_to_it() {
    let mut trainer = Trainer::new(&[planted_rule(100, 0)], &quick(), Start::Fresh).unwrap();
    let mut of_share = |index, of| {
        let mut gradient = Gradient::zeros(trainer.weights());
        trainer.gradient(Share { index, of }, &mut gradient).unwrap();
        gradient
    };
    let (whole, first, second) = (of_share(0, 1), of_share(0, 2), of_share(1, 2));
    let sum: Vec<f64> = first.values().iter().zip(second.values()).map(|(a, b)| f64::from(a + b)).collect();
    assert!(relative_error(whole.values(), &sum) < 1e-5);
}

#[test]
fn flags_beat_the_preset_which_beats_the_defaults() {
    let given =
        Settings { preset: Some("published".into()), layers: Some(2), max_steps: Some(3), ..Settings::default() };
    let chosen = Trainer::new(&[planted_rule(50, 0)], &given, Start::Fresh).unwrap().settings().clone();
    assert_eq!((chosen.layers, chosen.batch_size, chosen.seed, chosen.epochs), (Some(2), Some(64), Some(0), None));
    for wrong in [Settings { preset: Some("none".into()), ..quick() }, Settings { layers: Some(0), ..quick() }] {
        assert!(matches!(Trainer::new(&[planted_rule(50, 0)], &wrong, Start::Fresh), Err(Error::Settings(_))));
    }
}

#[test]
fn a_target_is_the_only_relation_that_is_learned() {
    let data = planted_rule(300, 0);
    let model = train(&data, &Settings { target: Some(vec!["r02".into()]), max_steps: Some(100), ..quick() }).unwrap();
    assert!(mrr(&model, &data) > 0.9);
    let refusal = model.prepare(&data.train).unwrap().score(&[triple(0, 0, 1)], Side::Tail).unwrap_err();
    assert!(refusal.to_string().contains("its targets were 'r02'"));
}

#[test]
fn the_twins_of_a_target_are_held_out_with_it_but_not_validated() {
    let data = planted_rule(300, 0);
    let implied = data.train.triples().iter().filter(|triple| triple.relation.0 == 2);
    let twins: Vec<_> = implied.map(|fact| triple(fact.tail.0, 3, fact.head.0)).collect();
    let data = Dataset::from_graph(numbered(300, 4, [data.train.triples(), &twins].concat()));
    let model = train(&data, &Settings { target: Some(vec!["r02".into()]), max_steps: Some(100), ..quick() }).unwrap();
    assert!(model.history().validation.as_ref().unwrap().1 > 0.9);
    assert!(model.history().hiding.pairs().any(|pair| pair == ("r02", "r03", true)));
}

#[test]
fn a_random_graph_stored_both_ways_stays_near_chance() {
    let graph = random_graph(300, 2, 900, 0);
    let graph = graph.with_triples(both_ways(graph.triples()));
    let parts = hold_out(&graph, &HoldOut { share: 0.1, at_most: 999, targets: vec![], undirected: false, seed: 0 });
    let data = Dataset::new(graph.with_triples(parts.rest), vec![], parts.held);
    // Chance is about 0.02.
    assert!(mrr(&train(&data, &Settings { max_steps: Some(200), ..quick() }).unwrap(), &data) < 0.06);
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn defaults_follow_the_reach_of_the_graph() {
    for (name, layers) in [("wn18rr", 6), ("fb15k237", 3)] {
        let data = reference_data(name);
        assert_eq!(Trainer::new(&[data], &Settings::default(), Start::Fresh).unwrap().settings().layers, Some(layers));
    }
}

#[test]
fn a_second_run_with_the_same_output_is_refused_while_the_first_goes_on() {
    let (data, folder) = (planted_rule(50, 0), tempfile::tempdir().unwrap());
    let (output, mut refusals) = (folder.path().join("model"), Vec::new());
    let mut observer = |_: Event| {
        let second = || run(&data, &epochs(0.1), Start::Fresh, &output).is_err();
        refusals.push(std::thread::scope(|scope| scope.spawn(second).join().unwrap()));
        Control::Finish
    };
    Trainer::new(std::slice::from_ref(&data), &quick(), Start::Fresh)
        .unwrap()
        .run(Some(&output), &mut observer)
        .unwrap();
    assert!(!refusals.is_empty() && !refusals.contains(&false));
    run(&data, &epochs(0.1), Start::Fresh, &output).unwrap();
}

#[test]
fn start_up_counts_against_the_time_limit_and_one_step_is_always_taken() {
    let (hour, data) = (Duration::from_secs(3600), planted_rule(50, 0));
    let settings = Settings { max_time: Some(hour), max_steps: Some(20), ..quick() };
    let mut trainer = Trainer::new(&[data], &settings, Start::Fresh).unwrap();
    let before = trainer.weights().clone();
    trainer.count_start_up(hour);
    let trained = trainer.run(None, &mut |_| Control::Continue).unwrap();
    assert_eq!((trained.ending, trained.progress.step), (Ending::Time, 1));
    assert!(*trained.model.parameters() != before);
}

#[test]
fn validation_takes_only_the_triples_that_there_is_time_for() {
    let data = planted_rule(300, 0);
    let validated = |max_time| {
        let settings = Settings { max_time: Some(max_time), max_steps: Some(2), ..quick() };
        let trainer = Trainer::new(std::slice::from_ref(&data), &settings, Start::Fresh).unwrap();
        trainer.run(None, &mut |_| Control::Continue).unwrap().validation.unwrap()
    };
    let (rushed, calm) = (validated(Duration::from_nanos(1)), validated(Duration::from_secs(1 << 20)));
    assert!(rushed.triples == 2 && calm.triples == calm.of && calm.of > 20);
}

#[test]
fn a_number_that_is_not_finite_is_refused_and_not_taken_for_the_default() {
    let settings = Settings { learning_rate: Some(f64::NAN), ..quick() };
    assert!(train(&planted_rule(50, 0), &settings).unwrap_err().to_string().contains("learning_rate"));
}

#[test]
fn an_undirected_model_learns_with_the_usual_recipe_unless_it_is_given_the_papers() {
    let chosen = |settings: Settings| {
        let trainer = Trainer::new(&[planted_rule(50, 0)], &settings, Start::Fresh).unwrap();
        let &Settings { loss, negatives, sampling, optimizer, both_ends, .. } = trainer.settings();
        (loss, negatives, sampling, optimizer, both_ends)
    };
    let undirected = Settings { undirected: Some(true), ..Settings::default() };
    assert_eq!(chosen(undirected.clone()), chosen(Settings::default()));
    let papers = chosen(Settings { both_ends: Some(true), ..undirected.clone() });
    assert_eq!((papers.1, papers), (Some(1), chosen(Settings { loss: papers.0, ..undirected })));
}

#[test]
fn a_run_that_is_resumed_with_more_time_validates_on_more_triples() {
    let (data, folder) = (planted_rule(300, 0), tempfile::tempdir().unwrap());
    let output = folder.path().join("model");
    let rushed = Settings { max_time: Some(Duration::from_nanos(1)), validate_every: Some(1), ..quick() };
    assert_eq!(run(&data, &rushed, Start::Fresh, &output).unwrap().validation.unwrap().triples, 2);
    let calm = Settings { max_steps: Some(3), ..Settings::default() };
    let validation = run(&data, &calm, Start::Resume(&checkpoint_path(&output)), &output).unwrap().validation.unwrap();
    assert_eq!(validation.triples, validation.of);
}
