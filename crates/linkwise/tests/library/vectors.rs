//! What NodePiece and the tables promise in training and in use.

use std::slice::from_ref;

use linkwise::parameters::Gradient;
use linkwise::train::{Control, Share, Start, Trainer, checkpoint_path};
use linkwise::{Dataset, EntityId, Error, EvalOptions, Graph, Model, PredictOptions, Settings, Side, evaluate, train};
use serde_json::{Value, json};

use crate::support::*;

const MODELS: [&str; 7] = ["nodepiece", "transe", "distmult", "complex", "rotate", "pairre", "autosf"];

pub fn settings(entries: Value) -> Settings {
    let Value::Object(entries) = entries else { unreachable!() };
    Settings::from_entries(entries).unwrap()
}

/// A short run of each way to encode and to score. Few rows are touched by each step.
fn variants() -> [Settings; 5] {
    [
        json!({ "model": "complex", "shared-negatives": 8 }),
        json!({ "model": "rotate", "negatives": 4, "loss": "adversarial" }),
        json!({ "model": "nodepiece", "shared-negatives": 8, "negatives": 2 }),
        json!({ "model": "nodepiece", "encoder": "transformer", "hidden": 8, "anchors-per-node": 2, "decoder": "pairre", "negatives": 2 }),
        json!({ "model": "nodepiece", "encoder": "sum", "decoder": "complex", "respell": 1, "shared-negatives": 8 }),
    ]
    .map(|own| settings(own).or(&settings(json!({ "dim": 8, "batch-size": 16, "max-steps": 20, "validate-every": 7 }))))
}

/// Ten groups of twelve. Each member knows most others of its group, and a tenth of that is held out.
pub fn groups() -> Dataset {
    let pairs = (0..120).flat_map(|a| (0..12).map(move |b| triple(a, 0, a / 12 * 12 + b))).filter(|t| t.head != t.tail);
    let (test, known): (Vec<_>, Vec<_>) = pairs.partition(|fact| (3 * fact.head.0 + 7 * fact.tail.0) % 10 == 1);
    Dataset::new(numbered(120, 1, known), vec![], test)
}

#[test]
fn every_model_learns_with_its_default_recipe() {
    for name in MODELS {
        let model = train(&groups(), &settings(json!({ "model": name, "dim": 16, "epochs": 10 }))).unwrap();
        let mrr = evaluate(&model, &groups(), &EvalOptions::default()).unwrap().figures.metrics.means.mrr;
        // Chance is about 0.05. Most runs pass 0.35, but so few validation triples may choose early weights.
        assert!(mrr > 0.2, "{name} reaches {mrr}");
    }
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let (data, folder) = (planted_rule(100, 0), tempfile::tempdir().unwrap());
    let output = folder.path().join("model");
    for whole in variants() {
        let run = |settings: Settings, start| {
            let trainer = Trainer::new(from_ref(&data), &settings, start).unwrap();
            trainer.run(Some(&output), &mut |_| Control::Continue).unwrap().model.to_bytes()
        };
        let (expected, checkpoint) = (run(whole.clone(), Start::Fresh), checkpoint_path(&output));
        let state = |settings| Trainer::new(from_ref(&data), settings, Start::Resume(&checkpoint)).unwrap().averaged();
        let last = state(&whole).to_bytes();
        run(Settings { max_steps: Some(9), ..whole.clone() }, Start::Fresh);
        assert!(state(&whole).to_bytes() != last);
        assert!(run(whole.clone(), Start::Resume(&checkpoint)) == expected && state(&whole).to_bytes() == last);
    }
}

#[test]
fn the_shares_of_a_step_add_up_to_it() {
    for settings in variants() {
        let mut trainer = Trainer::new(&[planted_rule(100, 0)], &settings, Start::Fresh).unwrap();
        let mut of_share = |index, of| {
            let mut gradient = Gradient::zeros(trainer.weights());
            trainer.gradient(Share { index, of }, &mut gradient).unwrap();
            gradient.to_dense(trainer.weights())
        };
        let sum: Vec<f64> = of_share(0, 2).iter().zip(of_share(1, 2)).map(|(a, b)| f64::from(a + b)).collect();
        assert!(relative_error(&of_share(0, 1), &sum) < 1e-5);
        assert!(of_share(19, 20).iter().all(|&slope| slope == 0.0), "a share without questions");
    }
}

#[test]
fn only_touched_rows_move_and_their_average_is_that_of_every_step() {
    let chosen = settings(json!({ "model": "distmult", "dim": 4, "batch-size": 64, "negatives": 4, "averaging": 0.5 }));
    let mut trainer =
        Trainer::new(&[Dataset::from_graph(random_graph(3000, 2, 6000, 0))], &chosen, Start::Fresh).unwrap();
    let (mut gradient, mut average) = (Gradient::zeros(trainer.weights()), vec![0.0; trainer.weights().values().len()]);
    for step in 1..=12 {
        let before = trainer.weights().clone();
        trainer.gradient(Share::WHOLE, &mut gradient).unwrap();
        trainer.apply(&gradient);
        let moved = (0..before.row_count() as u32).filter(|&row| before.row(row) != trainer.weights().row(row));
        assert_eq!(moved.collect::<Vec<_>>(), gradient.rows().0);
        assert!(gradient.values().is_empty() && (257..=64 * 6 + 4).contains(&gradient.rows().0.len()));
        let kept = (f64::from(step - 1) / f64::from(step)).powi(2);
        for (mean, &weight) in average.iter_mut().zip(trainer.weights().values()) {
            *mean = kept * *mean + (1.0 - kept) * f64::from(weight);
        }
    }
    assert!(relative_error(trainer.averaged().parameters().values(), &average) < 1e-6);
}

#[test]
fn a_stored_model_scores_the_same_however_the_file_is_ordered() {
    let graph = random_graph(60, 3, 200, 0);
    for settings in variants() {
        let model = train(&Dataset::from_graph(graph.clone()), &settings).unwrap();
        let (read, other) = (Model::from_bytes(&model.to_bytes()).unwrap(), reordered(&graph));
        let scores = |model: &Model, graph: &Graph| {
            let mut scores = model.prepare(graph).unwrap().score(graph.triples(), Side::Head).unwrap().into_iter();
            let (entities, relations) = (graph.entities(), graph.relations());
            let named = |fact: &linkwise::Triple| {
                (
                    [entities.text(fact.head), relations.text(fact.relation), entities.text(fact.tail)].join(" "),
                    scores.next(),
                )
            };
            graph.triples().iter().map(named).collect::<std::collections::BTreeMap<_, _>>()
        };
        assert_eq!(scores(&model, &graph), scores(&read, &other));
    }
}

#[test]
fn an_unseen_entity_is_refused_by_name_but_still_ranked() {
    let graph = numbered(31, 1, (0..30).map(|at| triple(at, 0, (at + 1) % 30)).collect());
    let data = Dataset::new(graph.clone(), vec![triple(1, 0, 5)], vec![triple(0, 0, 30)]);
    for settings in variants() {
        let model = train(&data, &settings).unwrap();
        let (mut predictor, options) = (model.prepare(&graph).unwrap(), PredictOptions { k: 99, ..Default::default() });
        let [seen, unseen] = Side::BOTH.map(|side| data.test[0].query(side).0);
        let refusals = [
            predictor.score(&data.test, Side::Tail).unwrap_err(),
            predictor.predict(&[unseen], &options).unwrap_err(),
            model.embedder(&graph).unwrap().embed(&[EntityId(30)]).unwrap_err(),
            model.learner(&graph.with_triples(data.test.clone())).err().unwrap(),
        ];
        assert!(refusals.iter().all(|refusal| refusal.to_string().contains("no vector for 'e30'")));
        // Of the 30 that it has seen, the asked one and its two neighbours are not new.
        assert_eq!(predictor.predict(&[seen], &options).unwrap()[0].len(), 27);
        let evaluation = evaluate(&model, &data, &EvalOptions::default()).unwrap();
        assert_eq!((evaluation.counts.unlearned_entity, evaluation.counts.unlearned_relation), (2, 0));
        let places: Vec<_> = evaluation.ranks.iter().map(|rank| (rank.score, rank.better, rank.tied)).collect();
        assert_eq!(places, [(None, 29, 0), (None, 0, 30)]);
        let strangers = Graph::from_named([("a", "r00", "b")]);
        assert!(model.prepare(&strangers).err().unwrap().to_string().contains("shares no entity"));
    }
}

#[test]
fn entities_with_the_same_tokens_tie_exactly() {
    let graph = numbered(300, 1, (1..300).map(|leaf| triple(0, 0, leaf)).collect());
    for decoder in ["rotate", "pairre"] {
        let chosen = json!({ "model": "nodepiece", "decoder": decoder, "anchors": 1, "anchor-shares": [1, 0, 0], "max-steps": 2 });
        let model = train(&Dataset::from_graph(graph.clone()), &settings(chosen)).unwrap();
        let scores =
            all_scores(&mut model.prepare(&graph).unwrap(), &[graph.triples()[0].query(Side::Tail).0]).remove(0);
        assert!(scores[0] != scores[1] && scores[1..].iter().all(|&score| score == scores[1]));
    }
}

#[test]
fn own_negatives_replace_a_presets_shared_ones() {
    let chosen = settings(json!({ "model": "complex", "preset": "fb15k237", "negatives": 5 }));
    let trainer = Trainer::new(&[groups()], &chosen, Start::Fresh).unwrap();
    assert_eq!((trainer.settings().negatives, trainer.settings().shared_negatives), (Some(5), None));
}

#[test]
fn a_preset_spells_with_no_more_anchors_than_are_given() {
    let chosen = settings(json!({ "model": "nodepiece", "preset": "wn18rr", "anchors": 20 }));
    assert_eq!(Trainer::new(&[groups()], &chosen, Start::Fresh).unwrap().settings().anchors_per_node, Some(20));
}

#[test]
fn settings_that_do_not_fit_are_refused() {
    for (entries, problem) in [
        (json!({ "model": "autosf", "dim": 6 }), "multiple of 4"),
        (json!({ "model": "complex", "norm": "l2" }), "no setting norm"),
        (json!({ "model": "rotate", "n3": 0.1 }), "no setting n3"),
        (json!({ "model": "transe", "hide": "pair" }), "no setting hide"),
        (json!({ "model": "transe", "smoothing": 0.1 }), "`loss = binary`"),
        (json!({ "model": "nodepiece", "heads": 2 }), "no setting heads"),
        (json!({ "model": "nodepiece", "encoder": "transformer", "heads": 0 }), "multiple of heads"),
        (json!({ "model": "nodepiece", "dropout": 1.0 }), "dropout must be"),
        (json!({ "model": "nodepiece", "respell": 1.5 }), "respell must be"),
        (json!({ "model": "nodepiece", "gnn": "compgcn", "respell": 0.5 }), "leave out respell"),
        (json!({ "shared-negatives": "all" }), "no setting shared_negatives"),
    ] {
        let refusal = Trainer::new(&[groups()], &settings(entries), Start::Fresh).err().unwrap();
        assert!(matches!(&refusal, Error::Settings(text) if text.to_string().contains(problem)), "{refusal}");
    }
}

#[test]
fn a_file_whose_tokens_do_not_fit_is_damaged() {
    let bytes = train(&groups(), &variants()[2]).unwrap().to_bytes();
    for (old, new) in
        [("tokens.rows", "tokens.rowz"), ("entities.ids", "entities.idz"), (r#"node\":20"#, r#"node\":19"#)]
    {
        let problem = Model::from_bytes(&crate::storage::replaced(&bytes, old, new)).unwrap_err().to_string();
        assert!(problem.contains("damaged"), "{problem}");
    }
}
