//! NodePiece's training on tokens that are found without the step's triples.

use linkwise::model::{Batch, Question};
use linkwise::parameters::Gradient;
use linkwise::train::{Share, Start, Trainer};
use linkwise::{Dataset, EntityId, Graph, Model, Side, Triple};
use serde_json::{Value, json};

use crate::support::*;
use crate::vectors::settings;

/// A ring of 30 with a chord from each of 3 hubs to a third of it. The hubs are the anchors, whatever is hidden. A tail
/// of 4 hangs from the first hub, so that hiding a chord does not change the longest distance to an anchor.
fn wheel() -> Graph {
    let ring = (0..30).map(|at| triple(3 + at, 0, 3 + (at + 1) % 30));
    let spokes = (0..30).map(|at| triple(at / 10, 1, 3 + at));
    let tail = [0, 33, 34, 35].into_iter().zip(33..).map(|(from, to)| triple(from, 0, to));
    numbered(37, 2, ring.chain(spokes).chain(tail).collect())
}

fn gradient_of(model: &Model, graph: &Graph, batch: &Batch) -> Vec<f32> {
    let mut gradient = Gradient::zeros(model.parameters());
    model.learner(graph).unwrap().gradient(model.parameters(), batch, &mut gradient).unwrap();
    gradient.to_dense(model.parameters())
}

#[test]
fn a_step_that_hides_triples_is_that_of_a_model_of_the_graph_without_them() {
    let graph = wheel();
    // Each hub loses a spoke, and so they keep their order. The spokes' ends lose a kind of edge.
    let hidden: Vec<Triple> = (0..3).map(|hub| triple(hub, 1, 3 + 10 * hub + 4)).collect();
    let thinned = graph.with_triples(graph.triples().iter().filter(|fact| !hidden.contains(fact)).copied().collect());
    let question = |fact: &Triple| {
        let (query, answer) = fact.query(Side::Tail);
        Question { query, candidates: vec![answer, EntityId(5), EntityId(20)] }
    };
    let plain = Batch { questions: hidden.iter().map(question).collect(), weight: 1.0, ..Batch::default() };
    let hiding = Batch { hidden: hidden.clone(), ..plain.clone() };
    for encoder in ["mlp", "sum"] {
        let shape = json!({
            "model": "nodepiece", "dim": 4, "hidden": 6, "encoder": encoder, "decoder": "complex",
            "anchors": 3, "anchor-shares": [1, 0, 0], "anchors-per-node": 2, "relations-per-node": 3,
        });
        let new = |graph| Model::new(serde_json::from_value(shape.clone()).unwrap(), graph, 0).unwrap();
        let (whole, expected) = (new(&graph), new(&thinned));
        assert!(whole.parameters() == expected.parameters());
        assert_eq!(gradient_of(&whole, &graph, &hiding), gradient_of(&expected, &thinned, &plain));
        assert_ne!(gradient_of(&whole, &graph, &hiding), gradient_of(&whole, &graph, &plain));
    }
}

fn trainer(graph: Graph, own: Value) -> Trainer {
    let chosen = settings(own).or(&settings(json!({ "model": "nodepiece", "dim": 4, "batch-size": 8 })));
    Trainer::new(&[Dataset::from_graph(graph)], &chosen, Start::Fresh).unwrap()
}

#[test]
fn only_its_share_of_the_steps_is_respelled() {
    let mut runs = [0.0, 0.25].map(|share| trainer(wheel(), json!({ "respell": share, "validation-triples": 0 })));
    let mut gradient = Gradient::zeros(runs[0].weights());
    let mut next_step_differs = || {
        let losses = [1, 0].map(|run| runs[run].gradient(Share::WHOLE, &mut gradient).unwrap());
        runs.iter_mut().for_each(|run| run.apply(&gradient));
        losses[0] != losses[1]
    };
    let respelled: Vec<u32> = (0..8).filter(|_| next_step_differs()).collect();
    assert_eq!(respelled, [3, 7]);
}

#[test]
fn it_is_the_default_for_links_in_a_sparse_graph() {
    let share = |graph, own| trainer(graph, own).settings().respell;
    assert_eq!(share(wheel(), json!({})), Some(0.2));
    assert_eq!(share(wheel(), json!({ "task": "relation" })), Some(0.0));
    assert_eq!(share(random_graph(30, 2, 300, 0), json!({})), Some(0.0));
}

#[test]
fn it_is_not_the_default_for_a_model_that_was_spelled_before() {
    let start = Start::From(Box::new(trainer(wheel(), json!({})).averaged()));
    let going_on = Trainer::new(&[Dataset::from_graph(wheel())], &settings(json!({})), start).unwrap();
    assert_eq!(going_on.settings().respell, Some(0.0));
}

#[test]
fn a_rule_for_hiding_is_refused_without_it() {
    let chosen = settings(json!({ "model": "nodepiece", "respell": 0, "hide": "pair" }));
    let refusal = Trainer::new(&[Dataset::from_graph(wheel())], &chosen, Start::Fresh).err().unwrap();
    assert!(refusal.to_string().contains("only when it respells"), "{refusal}");
}

#[test]
fn a_preset_follows_a_smaller_vocabulary() {
    let anchors = |own: Value| {
        let run = trainer(wheel(), own);
        (run.settings().anchors, run.settings().anchors_per_node)
    };
    assert_eq!(anchors(json!({ "preset": "wn18rr", "anchors": 5 })), (Some(5), Some(5)));
    assert_eq!(anchors(json!({ "preset": "wn18rr", "anchors-per-node": 0 })), (Some(0), Some(0)));
}
