//! What NodePiece promises with a graph network above it.

use std::slice::from_ref;

use linkwise::graph::Inference;
use linkwise::model::{Architecture, Batch, Question};
use linkwise::parameters::Gradient;
use linkwise::train::{Control, Start, Trainer, checkpoint_path};
use linkwise::{Dataset, EntityId, EvalOptions, Graph, Model, Settings, Side, Triple, evaluate, train};
use serde_json::{Value, json};

use crate::support::*;
use crate::vectors::settings;

/// People who like every work of their own kind, which only the relation to their one other neighbour shows.
fn people(prefix: &str) -> (Graph, Vec<Triple>) {
    let fact = |head: String, relation: &str, tail: String| {
        (format!("{prefix}{head}"), relation.to_owned(), format!("{prefix}{tail}"))
    };
    let (jobs, forms) = (["writes", "sings", "paints", "builds"], ["book", "song", "picture", "house"]);
    let mut facts: Vec<_> = (0..60).map(|n| fact(format!("p{n}"), jobs[n % 4], format!("own{n}"))).collect();
    facts.extend((0..4).map(|kind| fact(format!("w{kind}"), forms[kind], format!("form{kind}"))));
    facts.extend((0..60).map(|n| fact(format!("p{n}"), "likes", format!("w{}", n % 4))));
    let graph = Graph::from_named(facts);
    let likes = graph.triples().iter().filter(|fact| graph.relations().text(fact.relation) == "likes");
    let held: Vec<Triple> = likes.step_by(5).copied().collect();
    (graph.with_triples(graph.triples().iter().filter(|fact| !held.contains(fact)).copied().collect()), held)
}

fn inductive(prefix: &str) -> Dataset {
    let ((train, valid), (graph, test)) = (people("old "), people(prefix));
    let mut data = Dataset::new(train, valid, test);
    data.inference = Some(Inference { graph, valid: vec![] });
    data
}

fn quick(own: Value) -> Settings {
    settings(own).or(&settings(json!({ "model": "nodepiece", "dim": 16, "max-steps": 20 })))
}

fn has_gnn(model: &Model) -> bool {
    matches!(model.architecture(), Architecture::Nodepiece(shape) if shape.has_gnn())
}

#[test]
fn nodepiece_answers_on_a_graph_of_strangers_by_default() {
    let data = inductive("new ");
    let model = train(&data, &quick(json!({ "max-steps": 200 }))).unwrap();
    let model = Model::from_bytes(&model.to_bytes()).unwrap();
    assert!(has_gnn(&model) && model.entities().is_none());
    let tails = evaluate(&model, &data, &EvalOptions { side: Some(Side::Tail), ..EvalOptions::default() }).unwrap();
    assert!(tails.figures.metrics.means.mrr > 0.9 && tails.baseline.metrics.means.mrr < 0.5, "{tails:?}");
    let graph = data.answering_graph();
    assert_eq!(model.embedder(graph).unwrap().entities().len(), graph.entities().len());
}

#[test]
fn it_has_no_gnn_if_the_entities_are_its_own_or_if_it_is_told_so() {
    let plain = train(&inductive("old "), &quick(json!({}))).unwrap();
    assert!(!has_gnn(&plain) && !has_gnn(&train(&inductive("new "), &quick(json!({ "gnn": "none" }))).unwrap()));
    assert!(has_gnn(&train(&inductive("new "), &quick(json!({ "preset": "fb15k237", "max-steps": 1 }))).unwrap()));
    let from = |own| Trainer::new(&[inductive("new ")], &quick(own), Start::From(Box::new(plain.clone())));
    assert!(from(json!({ "gnn": "compgcn" })).err().unwrap().to_string().contains("cannot get one"));
    assert_eq!(from(json!({})).unwrap().settings().gnn, None);
}

#[test]
fn anchors_tie_a_model_to_graphs_that_have_them() {
    let data = inductive("new ");
    let model = train(&data, &quick(json!({ "anchors": 5 }))).unwrap();
    assert!(model.prepare(data.answering_graph()).err().unwrap().to_string().contains("none of the model's anchors"));
}

#[test]
fn a_hidden_edge_shows_in_neither_messages_nor_tokens() {
    for (seed, own) in
        [json!({ "anchors": 0 }), json!({ "anchors": 4 }), json!({ "encoder": "transformer", "hidden": 8 })]
            .into_iter()
            .enumerate()
    {
        let graph = random_graph(30, 4, 50, seed as u64);
        let settings = quick(own).or(&settings(json!({ "gnn": "compgcn", "validation-triples": 0 })));
        let model = train(&Dataset::from_graph(graph.clone()), &settings).unwrap();
        let (hidden, rest) = graph.triples().split_at(6);
        let question = |fact: &Triple| Question {
            query: fact.query(Side::Tail).0,
            candidates: vec![fact.tail, EntityId(7), EntityId(20)],
        };
        let gradient = |graph: &Graph, hidden_now: &[Triple]| {
            let batch = Batch {
                questions: hidden.iter().map(question).collect(),
                hidden: hidden_now.to_vec(),
                weight: 1.0,
                ..Batch::default()
            };
            let mut gradient = Gradient::zeros(model.parameters());
            model.learner(graph).unwrap().gradient(model.parameters(), &batch, &mut gradient).unwrap();
            gradient
        };
        let without = gradient(&graph.with_triples(rest.to_vec()), &[]);
        assert!(gradient(&graph, hidden) == without && gradient(&graph, &[]) != without);
    }
}

#[test]
fn the_order_of_the_file_does_not_change_a_score() {
    let graph = random_graph(30, 6, 120, 0);
    let own = json!({ "gnn": "compgcn", "anchors": 4, "relations-per-node": 2 });
    let model = train(&Dataset::from_graph(graph.clone()), &quick(own)).unwrap();
    let score = |graph: &Graph| {
        let [head, tail] = ["e3", "e4"].map(|id| graph.entities().get(id).unwrap());
        let asked = Triple { head, relation: graph.relations().get("r01").unwrap(), tail };
        model.prepare(graph).unwrap().score(&[asked], Side::Tail).unwrap()[0]
    };
    assert!((score(&graph) - score(&reordered(&graph))).abs() < 1e-4);
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let (data, folder) = (inductive("new "), tempfile::tempdir().unwrap());
    let output = folder.path().join("model");
    let run = |steps: u64, start| {
        let trainer = Trainer::new(from_ref(&data), &quick(json!({ "max-steps": steps })), start).unwrap();
        trainer.run(Some(&output), &mut |_| Control::Continue).unwrap().model.to_bytes()
    };
    let expected = run(20, Start::Fresh);
    assert!(run(9, Start::Fresh) != expected && run(20, Start::Resume(&checkpoint_path(&output))) == expected);
}
