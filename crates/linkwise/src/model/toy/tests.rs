//! Its folder and its line in the list give a model everything else.

use crate::model::ModelKind;
use crate::train::{HideRule, Start, Trainer};
use crate::{Dataset, EvalOptions, Graph, Model, PredictOptions, Settings, Side, evaluate, train};

/// Whoever leads a team works in it. The last ten of those facts are the test.
fn teams(other_relation: &str) -> Dataset {
    let facts =
        (0..100).flat_map(|n| ["leads", "works in"].map(|verb| (format!("p{n}"), verb.to_owned(), format!("t{n}"))));
    let others = (0..100).map(|n| (format!("p{n}"), other_relation.to_owned(), format!("t{}", (n * 7 + 3) % 100)));
    let graph = Graph::from_named(facts.chain(others));
    let (test, train) = graph.triples().iter().partition(|triple| {
        let [head, relation, _] = triple.texts(graph.entities(), graph.relations());
        relation == "works in" && head.len() == 3 && head.starts_with("p9")
    });
    Dataset::new(graph.with_triples(train), vec![], test)
}

fn toy() -> Settings {
    // By default a fact that always has another beside it would be hidden with that one.
    Settings { model: Some(ModelKind::Toy), hide: Some(HideRule::Triple), ..Settings::default() }
}

#[test]
fn it_is_trained_saved_loaded_evaluated_and_asked() {
    let data = teams("visits");
    let folder = tempfile::tempdir().unwrap();
    train(&data, &toy()).unwrap().save(folder.path().join("toy")).unwrap();
    let model = Model::load(folder.path().join("toy")).unwrap();
    assert_eq!(model.info()["model"], "toy");
    assert_eq!(evaluate(&model, &data, &EvalOptions::default()).unwrap().figures.metrics.means.mrr, 1.0);
    let (query, _) = data.test[0].query(Side::Tail);
    let answers = model.prepare(&data.train).unwrap().predict(&[query], &PredictOptions::default()).unwrap();
    assert_eq!(answers[0][0].triple, data.test[0]);
}

#[test]
fn what_it_does_not_provide_is_refused_by_name() {
    let data = teams("visits");
    let model = train(&data, &toy()).unwrap();
    let refusals = [
        (train(&data, &Settings { dim: Some(8), ..toy() }).err(), "toy has no setting"),
        (model.embedder(&data.train).err(), "toy has no vector per entity"),
        (
            Trainer::new(&[teams("owns")], &toy(), Start::From(Box::new(model))).err(),
            "toy cannot be given new relations",
        ),
    ];
    for (refusal, expected) in refusals {
        let refusal = refusal.unwrap().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
