//! Entities that arrive after training.

use linkwise::graph::split::{SplitOptions, split};
use linkwise::model::Architecture;
use linkwise::{Dataset, EntityId, EvalOptions, Graph, Model, PredictOptions, Side, Triple, evaluate, train};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;
use crate::vectors::{groups, settings};

fn trained(graph: &Graph, shape: Value) -> Model {
    let short = json!({ "model": "nodepiece", "dim": 8, "max-steps": 2, "validation-triples": 0 });
    train(&Dataset::from_graph(graph.clone()), &settings(shape).or(&settings(short))).unwrap()
}

fn vector(model: &Model, graph: &Graph, id: &str) -> Vec<f32> {
    model.embedder(graph).unwrap().embed(&[graph.entities().get(id).unwrap()]).unwrap()
}

proptest! {
    #![proptest_config(seeded(12))]

    /// A copy lies as far from every anchor as its original, whose tokens came from spreading over the whole graph.
    #[test]
    fn copies_of_known_entities_get_their_vectors(density in 0.6..2.0f64, slots in 1..6usize, seed: u64) {
        let graph = random_graph(120, 3, (120.0 * density) as u32, seed);
        let model = trained(&graph, json!({ "anchors": 8, "anchors-per-node": slots, "relations-per-node": 6 }));
        let Architecture::Nodepiece(shape) = model.architecture() else { unreachable!() };
        let anchors = shape.tokenizer.tokenize(&graph, 0).unwrap().anchors();
        let is_copied = |entity: EntityId| !entity.0.is_multiple_of(3) && !anchors.contains(&entity);
        let copy = |entity: EntityId| if is_copied(entity) { EntityId(entity.0 + 120) } else { entity };
        let copies = graph.triples().iter().map(|&fact| Triple { head: copy(fact.head), tail: copy(fact.tail), ..fact });
        let newer = reordered(&numbered(240, 3, copies.chain(graph.triples().iter().copied()).collect()));
        let mut before = model.embedder(&graph).unwrap();
        let mut after = model.embedder(&newer).unwrap();
        for entity in before.entities() {
            let later = [entity, copy(entity)].map(|one| newer.entities().get(&format!("e{}", one.0)).unwrap());
            prop_assert_eq!(after.embed(&later).unwrap(), before.embed(&[entity, entity]).unwrap());
        }
        prop_assert_eq!(after.newcomers().len(), before.entities().into_iter().filter(|&one| is_copied(one)).count());
    }
}

#[test]
fn only_a_newcomer_with_something_to_go_by_is_spelled() {
    let known = [("a", "r", "b"), ("b", "r", "c"), ("c", "s", "a"), ("c", "t", "d")];
    let model = trained(&Graph::from_named(known), json!({ "anchors": 2, "relations-per-node": 1 }));
    let new = [
        ("many", "r", "a"),
        ("many", "s", "b"),
        ("c", "t", "many"),
        ("by", "new", "a"),
        ("x", "r", "y"),
        ("p", "new", "q"),
    ];
    let newer = Graph::from_named(known.into_iter().chain(new));
    let (mut predictor, id) = (model.prepare(&newer).unwrap(), |text| newer.entities().get(text).unwrap());
    assert_eq!(predictor.newcomers(), ["many", "by", "x", "y"].map(id));
    assert!(predictor.check_entities([id("p")]).unwrap_err().to_string().contains("links it to a known entity"));
    let fact = Triple { head: id("by"), ..newer.triples()[0] };
    let answers = predictor.predict(&[fact.query(Side::Tail).0], &PredictOptions::default()).unwrap().remove(0);
    let score = predictor.score(&[answers[0].triple], Side::Tail).unwrap()[0];
    assert!(answers.len() == 7 && (score - answers[0].score).abs() < 1e-3);
    assert_eq!(vector(&model, &newer, "many"), vector(&model, &reordered(&newer), "many"));

    let strangers = Graph::from_named([("x", "r", "y")]);
    let without_anchors = trained(&Graph::from_named(known), json!({ "anchors": 0 }));
    assert_eq!(vector(&without_anchors, &strangers, "x"), vector(&without_anchors, &newer, "x"));
    let table = trained(&Graph::from_named(known), json!({ "model": "complex" })).prepare(&newer).unwrap();
    assert!(table.check_entities([id("many")]).unwrap_err().to_string().contains("nodepiece, nbfnet or pretrained"));
}

#[test]
fn held_out_entities_are_ranked_far_better_than_by_degree() {
    let whole = Dataset::from_graph(groups().train);
    let data = split(&whole, &SplitOptions { new_entities: 0.15, ..SplitOptions::default() }).unwrap().to_dataset();
    let model = train(&data, &settings(json!({ "model": "nodepiece", "dim": 16, "epochs": 10 }))).unwrap();
    let evaluation = evaluate(&model, &data, &EvalOptions::default()).unwrap();
    assert_eq!((evaluation.counts.new_entity, evaluation.counts.unlearned_entity), (evaluation.ranks.len(), 0));
    assert!(evaluation.figures.metrics.means.mrr > 0.35 && evaluation.baseline.metrics.means.mrr < 0.15);
}
