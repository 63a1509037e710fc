//! Every encoder, scoring function and loss against PyTorch, at every SIMD level of this CPU.
//! `scripts/vector_fixtures.py` makes the file.

use linkwise::model::{Batch, Device, Question, Shared};
use linkwise::parameters::Gradient;
use linkwise::{EntityId, Loss, Model};
use serde_json::Value;

use crate::fixtures::*;
use crate::support::*;

const FIXTURES: &[u8] = include_bytes!("../golden/vectors.safetensors");

fn batch(about: &Value, case: &Value) -> Batch {
    let questions = questions(about);
    let loss = match case["loss"].as_str().unwrap() {
        "softmax" => Loss::Softmax,
        "binary" => Loss::Binary { smoothing: field(case, "smoothing") },
        _ => Loss::Adversarial { temperature: field(case, "temperature") },
    };
    let (excluded, lift) = (field(about, "excluded"), field(about, "lift"));
    let shared =
        Shared { entities: field::<Vec<u32>>(about, "shared").into_iter().map(EntityId).collect(), excluded, lift };
    Batch {
        weight: 1.0 / questions.len() as f32,
        questions,
        loss,
        shared: if field(case, "shared") { shared } else { Shared::default() },
        shaping: field(case, "shaping"),
        seed: field(about, "seed"),
        ..Batch::default()
    }
}

fn check(fixture: &Fixture) {
    let &Fixture { about, case, isa, .. } = fixture;
    let graph = numbered(10, 2, triples(about, "facts"));
    let mut model = Model::new(field(case, "shape"), &graph, 0).unwrap().on(Device::Cpu(isa));
    let tensors = model.parameters().tensors().to_vec();
    for name in tensors.iter().map(|tensor| &tensor.name) {
        tensor_mut(&mut model, name).copy_from_slice(&fixture.floats(&format!("weight.{name}")));
    }

    let (batch, mut predictor) = (batch(about, case), model.prepare(&graph).unwrap());
    let queries: Vec<_> = batch.questions.iter().map(|question| question.query).collect();
    fixture.assert_close(&all_scores(&mut predictor, &queries).concat(), "scores");
    let everyone = |&query| Question { query, candidates: (0..10).map(EntityId).collect() };
    fixture
        .assert_close(&predictor.answer(&queries.iter().map(everyone).collect::<Vec<_>>()).unwrap().concat(), "scores");

    let (mut learner, mut gradient) = (model.learner(&graph).unwrap(), Gradient::zeros(model.parameters()));
    // The second round finds every buffer used.
    for _ in 0..2 {
        gradient.clear();
        fixture.assert_close(&[learner.gradient(model.parameters(), &batch, &mut gradient).unwrap()], "loss");
        let whole = gradient.to_dense(model.parameters());
        for tensor in &tensors {
            let (found, name) = (&whole[tensor.span.range()], format!("gradient.{}", tensor.name));
            fixture.assert_close(found, &name);
        }
    }
}

#[test]
fn scores_losses_and_gradients_match_pytorch() {
    check_all(FIXTURES, 30, check);
}
