//! Every encoder, scoring function and loss against PyTorch, at every SIMD level of this CPU.
//! `scripts/vector_fixtures.py` makes the file.

use linkwise::model::{Batch, Device, Question, Shared};
use linkwise::parameters::Gradient;
use linkwise::{EntityId, Isa, Kind, Loss, Model, Query, RelationId, Side};
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::*;

const FIXTURES: &[u8] = include_bytes!("../golden/vectors.safetensors");

pub fn field<T: DeserializeOwned>(object: &Value, name: &str) -> T {
    T::deserialize(&object[name]).unwrap()
}

fn batch(about: &Value, case: &Value) -> Batch {
    let entities = |ids: &[u32]| ids.iter().map(|&id| EntityId(id)).collect();
    let question = |row: &Vec<u32>| {
        let kind = Kind::new(RelationId(row[1] % 2), Side::BOTH[row[1] as usize / 2]);
        Question { query: Query { source: EntityId(row[0]), kind }, candidates: entities(&row[2..]) }
    };
    let questions: Vec<_> = field::<Vec<Vec<u32>>>(about, "questions").iter().map(question).collect();
    let loss = match case["loss"].as_str().unwrap() {
        "softmax" => Loss::Softmax,
        "binary" => Loss::Binary { smoothing: field(case, "smoothing") },
        _ => Loss::Adversarial { temperature: field(case, "temperature") },
    };
    let (excluded, lift) = (field(about, "excluded"), field(about, "lift"));
    let shared = Shared { entities: entities(&field::<Vec<u32>>(about, "shared")), excluded, lift };
    Batch {
        weight: 1.0 / questions.len() as f32,
        questions,
        hidden: vec![],
        loss,
        shared: if field(case, "shared") { shared } else { Shared::default() },
        shaping: field(case, "shaping"),
        seed: field(about, "seed"),
    }
}

fn check(about: &Value, number: usize, isa: Isa) {
    let (file, case) = (SafeTensors::deserialize(FIXTURES).unwrap(), &about["cases"][number]);
    let floats = |name: &str| bytemuck::pod_collect_to_vec(file.tensor(&format!("{number}.{name}")).unwrap().data());
    let assert_close = |found: &[f32], name: &str| {
        let error = relative_error(found, &floats(name).into_iter().map(|value: f32| value.into()).collect::<Vec<_>>());
        assert!(error < 1e-4, "{name} is off by {error} with {} in {case}", isa.name());
    };
    let facts = field::<Vec<[u32; 3]>>(about, "facts").into_iter().map(|[h, r, t]| triple(h, r, t));
    let graph = numbered(10, 2, facts.collect());
    let mut model = Model::new(field(case, "shape"), &graph, 0).unwrap().on(Device::Cpu(isa));
    let tensors = model.parameters().tensors().to_vec();
    for name in tensors.iter().map(|tensor| &tensor.name) {
        tensor_mut(&mut model, name).copy_from_slice(&floats(&format!("weight.{name}")));
    }

    let (batch, mut predictor) = (batch(about, case), model.prepare(&graph).unwrap());
    let queries: Vec<_> = batch.questions.iter().map(|question| question.query).collect();
    assert_close(&all_scores(&mut predictor, &queries).concat(), "scores");
    let everyone = |&query| Question { query, candidates: (0..10).map(EntityId).collect() };
    assert_close(&predictor.answer(&queries.iter().map(everyone).collect::<Vec<_>>()).unwrap().concat(), "scores");

    let (mut learner, mut gradient) = (model.learner(&graph).unwrap(), Gradient::zeros(model.parameters()));
    // The second round finds every buffer used.
    for _ in 0..2 {
        gradient.clear();
        assert_close(&[learner.gradient(model.parameters(), &batch, &mut gradient).unwrap()], "loss");
        let whole = gradient.to_dense(model.parameters());
        for tensor in &tensors {
            let (found, name) = (&whole[tensor.span.range()], format!("gradient.{}", tensor.name));
            assert_close(found, &name);
        }
    }
}

#[test]
fn scores_losses_and_gradients_match_pytorch() {
    let metadata = SafeTensors::read_metadata(FIXTURES).unwrap().1.metadata().clone().unwrap();
    let about: Value = serde_json::from_str(&metadata["about"]).unwrap();
    let cases = about["cases"].as_array().unwrap().len();
    assert_eq!(cases, 28);
    for (isa, threads) in Isa::available().into_iter().flat_map(|isa| [(isa, 1), (isa, 3)]) {
        on_threads(threads, || (0..cases).for_each(|number| check(&about, number, isa)));
    }
}
