//! Scores, loss and gradients against the PyTorch oracle's, at every SIMD level of this CPU.

use linkwise::model::nbfnet::{EdgeVectors, Nbfnet};
use linkwise::model::{Batch, Device, Question};
use linkwise::parameters::Gradient;
use linkwise::{EntityId, Isa, Kind, Loss, Query, RelationId, Side};
use safetensors::{Dtype, SafeTensors};

use crate::support::*;

fn numbers(file: &SafeTensors, name: &str) -> Vec<f64> {
    let tensor = file.tensor(name).unwrap();
    match tensor.dtype() {
        Dtype::F64 => bytemuck::pod_collect_to_vec(tensor.data()),
        Dtype::F32 => bytemuck::pod_collect_to_vec::<_, f32>(tensor.data()).into_iter().map(f64::from).collect(),
        _ => bytemuck::pod_collect_to_vec::<_, i64>(tensor.data()).into_iter().map(|value| value as f64).collect(),
    }
}

fn check(bytes: &[u8], device: Device, label: &str) {
    let file = SafeTensors::deserialize(bytes).unwrap();
    let about = SafeTensors::read_metadata(bytes).unwrap().1.metadata().clone().unwrap();
    let ids = |name| numbers(&file, name).into_iter().map(|id| id as u32).collect::<Vec<_>>();
    let relations: u32 = about["relations"].parse().unwrap();
    let facts = ids("facts").chunks(3).map(|fact| triple(fact[0], fact[1], fact[2])).collect();
    let graph = numbered(about["nodes"].parse().unwrap(), relations, facts);
    let shape = Nbfnet {
        dim: about["dim"].parse().unwrap(),
        layers: about["layers"].parse().unwrap(),
        message: about["message"].parse().unwrap(),
        aggregate: about["aggregate"].parse().unwrap(),
        edge_vectors: about["edge_vectors"].parse().unwrap(),
        readout: about["readout"].parse().unwrap(),
        ..Nbfnet::default()
    };
    let mut model = nbfnet(shape, &graph, 0).on(device);
    let tensors = model.parameters().tensors().to_vec();
    assert_eq!(tensors.len(), file.names().iter().filter(|name| name.starts_with("weight.")).count());
    for name in tensors.iter().map(|tensor| &tensor.name) {
        let values: Vec<f32> =
            numbers(&file, &format!("weight.{name}")).into_iter().map(|value| value as f32).collect();
        tensor_mut(&mut model, name).copy_from_slice(&values);
    }

    let kind = |row: u32| Kind::new(RelationId(row % relations), Side::BOTH[(row / relations) as usize]);
    let query = |(source, row)| Query { source: EntityId(source), kind: kind(row) };
    let queries: Vec<_> = ids("heads").into_iter().zip(ids("relations")).map(query).collect();
    let scores = all_scores(&mut model.prepare(&graph).unwrap(), &queries).concat();
    let worst = scores.iter().zip(numbers(&file, "scores")).map(|(&a, b)| (f64::from(a) - b).abs()).fold(0.0, f64::max);
    assert!(worst < 1e-4, "{label}: a score is off by {worst}");

    let question =
        |(&query, row): (&Query, &[u32])| Question { query, candidates: row.iter().map(|&id| EntityId(id)).collect() };
    let batch = Batch {
        questions: queries.iter().zip(ids("candidates").chunks(9)).map(question).collect(),
        hidden: vec![],
        loss: Loss::Adversarial { temperature: about["temperature"].parse().unwrap() },
        weight: 1.0 / queries.len() as f32,
        ..Batch::default()
    };
    let mut gradient = Gradient::zeros(model.parameters());
    let loss = model.learner(&graph).unwrap().gradient(model.parameters(), &batch, &mut gradient).unwrap();
    assert!(relative_error(&[loss], &numbers(&file, "loss")) < 1e-4, "{label}: the loss");
    for tensor in tensors {
        let error = relative_error(&gradient[tensor.span], &numbers(&file, &format!("gradient.{}", tensor.name)));
        assert!(error < 1e-4, "{label}: the gradient of {} is off by {error}", tensor.name);
    }
}

pub fn check_all_files(device: Device) {
    let files: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/nbfnet")).unwrap().collect();
    assert_eq!(files.len(), 27);
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        check(&std::fs::read(&path).unwrap(), device, &format!("{} on {device}", path.display()));
    }
}

/// Otherwise the tests of every level would pass on the portable code alone.
#[cfg(target_arch = "aarch64")]
#[test]
fn neon_is_the_first_choice_on_arm() {
    assert_eq!(Vec::from_iter(Isa::available().into_iter().map(Isa::name)), ["neon", "portable"]);
}

#[test]
fn all_27_files_match_at_every_simd_level() {
    Isa::available().into_iter().map(Device::Cpu).for_each(check_all_files);
}

#[test]
fn the_selftest_passes_at_every_simd_level() {
    for isa in Isa::available() {
        let checks = linkwise::selftest::selftest(Device::Cpu(isa)).unwrap();
        assert!(checks.len() == 15 && checks.iter().all(|check| check.passed), "{checks:#?}");
    }
}

#[test]
fn the_published_shapes_have_the_published_sizes() {
    let size = |relations, shape| nbfnet(shape, &random_graph(5, relations, 0, 0), 0).parameters().values().len();
    assert_eq!(size(11, Nbfnet::default()), 89_601);
    assert_eq!(size(237, Nbfnet::default()), 190_849);
    assert_eq!(size(237, Nbfnet { edge_vectors: EdgeVectors::Query, ..Nbfnet::default() }), 3_103_105);
    assert_eq!(size(1, Nbfnet { undirected: true, ..Nbfnet::default() }), 84_897);
}
