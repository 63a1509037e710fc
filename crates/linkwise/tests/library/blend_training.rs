//! Making a blend: when it is the default, what it keeps, and that it repeats and resumes.

use std::slice::from_ref;

use linkwise::model::blend::Role;
use linkwise::rank::Split;
use linkwise::train::{Control, Event, Start, Trainer, checkpoint_path};
use linkwise::{Dataset, Error, EvalOptions, Model, Settings, Side, Triple, evaluate, train};
use serde_json::{Value, json};

use crate::blend_scores::{guilds, stored_blend};
use crate::support::*;
use crate::vectors::{groups, settings};

fn quick_blend() -> Settings {
    settings(json!({ "model": "auto", "dim": 8, "layers": 2, "max-steps": 150 }))
}

fn has_tried(model: &Model, role: Role) -> bool {
    model.blend().unwrap().members.iter().any(|member| member.role == role)
}

#[test]
fn the_default_is_a_blend_unless_a_setting_is_about_one_model() {
    let chosen = |given: Value| {
        let trainer = Trainer::new(&[planted_rule(60, 0)], &settings(given), Start::Fresh).unwrap();
        trainer.settings().model.unwrap().to_string()
    };
    for given in [json!({}), json!({ "seed": 3, "max-time": "5m" }), json!({ "target": ["r02"], "epochs": 1 })] {
        assert_eq!(chosen(given), "auto");
    }
    for given in [json!({ "dim": 8 }), json!({ "preset": "published" }), json!({ "validation-triples": 0 })] {
        assert_eq!(chosen(given), "nbfnet");
    }
}

#[test]
fn the_seed_decides_the_blends_file() {
    let bytes = |seed| train(&guilds(), &Settings { seed: Some(seed), ..quick_blend() }).unwrap().to_bytes();
    assert!(bytes(1) == bytes(1) && bytes(1) != bytes(2));
}

#[test]
fn a_blend_is_no_worse_on_validation_than_any_member_and_holds_only_those_with_a_weight() {
    let model = train(&guilds(), &quick_blend()).unwrap();
    let (_, mrr) = model.history().validation.clone().unwrap();
    let members = &model.blend().unwrap().members;
    assert!([Role::Paths, Role::Vectors, Role::Counts].iter().all(|&role| has_tried(&model, role)));
    assert!(members.iter().all(|member| member.validation <= mrr + 0.02), "{mrr}: {members:?}");
    assert!(members.iter().any(|member| !member.is_kept()));
    for role in [Role::Paths, Role::Vectors] {
        let is_kept = members.iter().any(|member| member.role == role && member.is_kept());
        assert_eq!(model.member(role).is_some(), is_kept);
    }
}

#[test]
fn counts_carry_a_blend_whose_network_has_not_learned() {
    let model = train(&groups(), &Settings { max_steps: Some(0), ..quick_blend() }).unwrap();
    let mrr = |model: &Model| evaluate(model, &groups(), &EvalOptions::default()).unwrap().figures.metrics.means.mrr;
    assert!(mrr(&model) >= 0.9 * mrr(&Model::method("adamic-adar").unwrap()));
}

#[test]
fn a_handful_of_validation_triples_cannot_vote_the_network_out() {
    for seed in 0..4 {
        let few = Settings { validation_triples: Some(2), seed: Some(seed), ..quick_blend() };
        let data = Dataset::new(guilds().train, guilds().valid[..2].to_vec(), Vec::new());
        assert!(train(&data, &few).unwrap().member(Role::Paths).is_some());
    }
}

#[test]
fn a_run_that_is_interrupted_at_any_stage_resumes_to_the_same_file() {
    let data = guilds();
    let expected = train(&data, &quick_blend()).unwrap().to_bytes();
    for stage in ["training vectors", "fitting the blend"] {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("model");
        let mut interrupt = |event: Event| match event {
            Event::Finishing(work) if work.starts_with(stage) => Control::Interrupt,
            _ => Control::Continue,
        };
        let first = Trainer::new(from_ref(&data), &quick_blend(), Start::Fresh).unwrap();
        let stopped = first.run(Some(&output), &mut interrupt);
        assert!(matches!(stopped, Err(Error::Interrupted { checkpoint: Some(_) })) && !output.exists(), "{stage}");

        let checkpoint = checkpoint_path(&output);
        let second = Trainer::new(from_ref(&data), &Settings::default(), Start::Resume(&checkpoint)).unwrap();
        second.run(Some(&output), &mut |_| Control::Continue).unwrap();
        assert!(std::fs::read(&output).unwrap() == expected, "{stage}");
        assert!(!folder.path().join("model.checkpoint.vectors-1").exists());
    }
}

#[test]
fn resuming_with_no_time_left_keeps_the_blend_as_good_as_it_was() {
    let data = [guilds()];
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("model");
    let mrr_after = |settings: Settings, start: Start| {
        let trained = Trainer::new(&data, &settings, start).unwrap().run(Some(&output), &mut |_| Control::Continue);
        let options = EvalOptions { split: Split::Valid, ..EvalOptions::default() };
        evaluate(&trained.unwrap().model, &data[0], &options).unwrap().figures.metrics.means.mrr
    };
    let before = mrr_after(quick_blend(), Start::Fresh);
    let after = mrr_after(settings(json!({ "max-time": "1ms" })), Start::Resume(&checkpoint_path(&output)));
    assert!(after > before - 0.04, "{before} became {after}");
}

#[test]
fn a_relation_that_only_the_network_knows_is_answered_without_vectors() {
    let whole = guilds();
    let lost = whole.train.relations().get("r0").unwrap();
    let without = |facts: &[Triple]| facts.iter().copied().filter(|fact| fact.relation != lost).collect::<Vec<_>>();
    let part = Dataset::from_graph(reordered(&whole.train.with_triples(without(whole.train.triples()))));
    let settings = Settings { max_steps: Some(150), ..Settings::default() };
    let trainer = Trainer::new(&[part], &settings, Start::From(Box::new(stored_blend()))).unwrap();
    let model = trainer.run(None, &mut |_| Control::Continue).unwrap().model;
    let fact = *whole.train.triples().iter().find(|fact| fact.relation == lost).unwrap();
    let explanation = model.prepare(&whole.train).unwrap().explain(fact, Side::Tail, 1).unwrap();
    assert!(explanation.members.iter().all(|member| member.role != Role::Vectors));
}

#[test]
fn a_blend_cannot_be_undirected_but_its_network_can_go_on_to_predict_relations() {
    let undirected = Settings { undirected: Some(true), ..quick_blend() };
    assert!(train(&guilds(), &undirected).unwrap_err().to_string().contains("`model = nbfnet`"));
    let relations = settings(json!({ "task": "relation" }));
    let trainer = Trainer::new(&[guilds()], &relations, Start::From(Box::new(stored_blend()))).unwrap();
    assert_eq!(trainer.settings().model.unwrap().to_string(), "nbfnet");
}

#[test]
fn going_on_from_a_blend_gives_a_blend_that_is_no_worse() {
    let data: [Dataset; 1] = [guilds()];
    let one_step = Settings { max_steps: Some(1), ..Settings::default() };
    let trainer = Trainer::new(&data, &one_step, Start::From(Box::new(stored_blend()))).unwrap();
    let model = trainer.run(None, &mut |_| Control::Continue).unwrap().model;
    let mrr = |model: &Model| model.history().validation.clone().unwrap().1;
    assert!(model.blend().is_some() && mrr(&model) >= mrr(&stored_blend()) - 0.005);
}
