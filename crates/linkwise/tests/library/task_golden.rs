//! The GNN, and the losses of relation prediction and of classification, against PyTorch at every SIMD level of this
//! CPU. `scripts/task_fixtures.py` makes the file.

use linkwise::classify::{Classes, Classifier};
use linkwise::model::{Batch, Device, Question};
use linkwise::parameters::Gradient;
use linkwise::{Dataset, EntityId, Graph, Loss, Model, Side};
use serde_json::Value;

use crate::fixtures::*;
use crate::support::*;

const FIXTURES: &[u8] = include_bytes!("../golden/tasks.safetensors");

/// The batches of one step.
fn batches(about: &Value, case: &Value) -> Vec<Batch> {
    let (hidden, shaping, seed) = (triples(about, "hidden"), field(case, "shaping"), field(about, "seed"));
    let batch = |questions, loss| Batch {
        questions,
        loss,
        hidden: hidden.clone(),
        weight: 0.5,
        shaping,
        seed,
        ..Batch::default()
    };
    let under = |flip: u32| {
        let asked =
            hidden.iter().map(|fact| triple(fact.head.0, fact.relation.0 ^ flip, fact.tail.0).query(Side::Tail));
        asked.map(|(query, tail)| Question { query, candidates: vec![tail] }).collect()
    };
    if case["task"] == "entity" {
        return vec![batch(questions(about), Loss::Softmax)];
    }
    vec![batch(under(0), Loss::Binary { smoothing: 0.0 }), batch(under(1), Loss::Wrong)]
}

fn links(about: &Value, case: &Value, model: &Model, graph: &Graph, gradient: &mut Gradient) -> (Vec<f32>, f32) {
    let mut learner = model.learner(graph).unwrap();
    // An earlier step, with other edges hidden, must leave no trace.
    let earlier = Batch { hidden: graph.triples()[..5].to_vec(), ..batches(about, case).remove(0) };
    learner.gradient(model.parameters(), &earlier, &mut gradient.clone()).unwrap();
    let loss =
        batches(about, case).iter().map(|batch| learner.gradient(model.parameters(), batch, gradient).unwrap()).sum();
    let queries: Vec<_> = questions(about).iter().map(|question| question.query).collect();
    (all_scores(&mut model.prepare(graph).unwrap(), &queries).concat(), loss)
}

fn classes(about: &Value, case: &Value, model: &Model, graph: &Graph, gradient: &mut Gradient) -> (Vec<f32>, f32) {
    let classifier = Classifier::try_from(model.clone()).unwrap();
    let pairs = field::<[Vec<(u32, u32)>; 2]>(about, "labels")[usize::from(classifier.shape().multi_label)].clone();
    let labels =
        Classes::from_pairs(pairs.into_iter().map(|(entity, class)| (format!("e{entity}"), format!("c{class}"))));
    let dropout = (case["shaping"]["dropout"].as_f64().unwrap_or(0.0) as f32, field(about, "seed"));
    let loss = classifier.gradient(&Dataset::from_graph(graph.clone()), &labels, dropout, gradient).unwrap();
    (classifier.scores(graph, &Vec::from_iter((0..12).map(EntityId))).unwrap(), loss)
}

fn check(fixture: &Fixture) {
    let &Fixture { about, case, isa, .. } = fixture;
    let graph = numbered(12, 2, triples(about, "facts"));
    let mut model = Model::new(field(case, "shape"), &graph, 0).unwrap().on(Device::Cpu(isa));
    let tensors = model.parameters().tensors().to_vec();
    // A table keeps its entities in the order of their names: e0, e1, e10, e11, e2, …
    let in_table = |name: &str, mut values: Vec<f32>, shift: usize| {
        if name == "entities.weight" {
            let dim = values.len() / 12;
            values[2 * dim..].rotate_right(shift * dim);
        }
        values
    };
    for name in tensors.iter().map(|tensor| &tensor.name) {
        tensor_mut(&mut model, name).copy_from_slice(&in_table(name, fixture.floats(&format!("weight.{name}")), 2));
    }
    let mut gradient = Gradient::zeros(model.parameters());
    let task = if case["task"] == "class" { classes } else { links };
    let (scores, loss) = task(about, case, &model, &graph, &mut gradient);
    fixture.assert_close(&scores, "scores");
    fixture.assert_close(&[loss], "loss");
    let whole = gradient.to_dense(model.parameters());
    for tensor in &tensors {
        let found = in_table(&tensor.name, whole[tensor.span.range()].to_vec(), 8);
        fixture.assert_close(&found, &format!("gradient.{}", tensor.name));
    }
}

#[test]
fn scores_losses_and_gradients_match_pytorch() {
    check_all(FIXTURES, 8, check);
}
