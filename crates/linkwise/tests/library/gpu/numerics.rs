//! Scores and gradients, against the oracle's, the ULTRA authors' and the CPU's.

use linkwise::model::nbfnet::{Aggregate, EdgeVectors, Nbfnet};
use linkwise::model::ultra::Ultra;
use linkwise::model::{Architecture, Batch, Device, Question};
use linkwise::{EntityId, Error, GpuError, Graph, Loss, Model};
use proptest::prelude::*;
use proptest::sample::select;

use super::{cuda, gpu, widened};
use crate::exactness::{gradient_of, random_batch, shapes};
use crate::support::*;

#[test]
fn all_27_golden_files_match() {
    crate::golden::check_all_files(cuda());
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn ultras_published_checkpoint_gives_the_authors_scores() {
    crate::ultra::check_published_scores(cuda());
}

fn assert_as_on_the_cpu(model: &Model, device: Device, graph: &Graph, batch: &Batch) {
    let queries: Vec<_> = batch.questions.iter().map(|question| question.query).collect();
    let [found, expected] = [device, Device::default()].map(|device| {
        let model = model.clone().on(device);
        let (mut predictor, (loss, gradient)) = (model.prepare(graph).unwrap(), gradient_of(&model, graph, batch));
        let scored = predictor.answer(&batch.questions).unwrap().concat();
        (all_scores(&mut predictor, &queries).concat(), scored, loss, gradient)
    });
    let label = format!("{:?}", model.architecture());
    for (found, expected) in [(&found.0, &expected.0), (&found.1, &expected.1), (&vec![found.2], &vec![expected.2])] {
        assert_eq!(found.len(), expected.len());
        let worst = found.iter().zip(expected).map(|(a, b)| (a - b).abs() / b.abs().max(1.0)).fold(0.0, f32::max);
        assert!(worst < 1e-3, "{label}: a score or the loss is off by {worst}");
    }
    let norm = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
    for tensor in model.parameters().tensors() {
        let (own, other) = (&found.3[tensor.span], &expected.3[tensor.span]);
        let difference = norm(&Vec::from_iter(own.iter().zip(other).map(|(a, b)| a - b)));
        // Under a softmax, the gradient of the last bias is nothing but rounding.
        assert!(difference < 2e-3 * norm(other) + 1e-5, "{label}: {} is off by {difference}", tensor.name);
    }
}

/// Random triples, and one entity with more edges than two segments hold.
fn with_hub(entities: u32) -> Graph {
    let spokes = (1..entities).flat_map(|other| [triple(other, 0, 0), triple(0, other % 3, other)]);
    let graph = random_graph(entities, 3, entities, 0);
    graph.with_triples(graph.triples().iter().copied().chain(spokes).collect())
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_option_gives_the_cpus_scores_and_gradients(
        shape in shapes(), nodes in 2..40u32, triples in 1..70u32, relations in 1..4u32, questions in 1..7usize,
        loss in select(&[Loss::Softmax, Loss::Adversarial { temperature: 0.5 }, Loss::Binary { smoothing: 0.1 }][..]),
        seed in 0..1000u64,
    ) {
        let graph = random_graph(nodes, relations, triples, seed);
        let model = nbfnet(Nbfnet { dim: shape.dim.min(34), layers: shape.layers.min(4), ..shape }, &graph, seed);
        assert_as_on_the_cpu(&model, cuda(), &graph, &Batch { loss, one_ended: seed % 2 == 0, ..random_batch(&graph, questions, seed) });
    }
}

#[test]
fn an_undirected_model_learns_from_one_end_or_both_as_on_the_cpu() {
    let graph = random_graph(20, 2, 50, 0);
    let model = nbfnet(Nbfnet { undirected: true, ..small() }, &graph, 0);
    for one_ended in [false, true] {
        assert_as_on_the_cpu(&model, cuda(), &graph, &Batch { one_ended, ..random_batch(&graph, 3, 0) });
    }
}

#[test]
fn ultra_gives_the_cpus_scores_and_gradients() {
    for (dim, graph) in [(6, random_graph(30, 5, 45, 0)), (17, with_hub(140)), (8, random_graph(6, 35, 60, 0))] {
        let model = Model::new(Architecture::Ultra(Ultra { dim, layers: 3 }), &graph, 0).unwrap();
        assert_as_on_the_cpu(&model, cuda(), &graph, &random_batch(&graph, 6, 0));
    }
}

#[test]
fn hubs_are_split_and_joined_under_every_aggregate() {
    let graph = with_hub(200);
    for aggregate in [Aggregate::Pna, Aggregate::Sum, Aggregate::Mean, Aggregate::Max] {
        let mut batch = random_batch(&graph, 5, 0);
        batch.questions[0].query.source = EntityId(0);
        // A whole segment of the hub's is hidden.
        batch.hidden.extend((1..200).map(|other| triple(other, 0, 0)));
        assert_as_on_the_cpu(&nbfnet(Nbfnet { aggregate, ..small() }, &graph, 0), cuda(), &graph, &batch);
    }
}

#[test]
fn sizes_on_either_side_of_the_kernels_tiles_work() {
    let query = Nbfnet { edge_vectors: EdgeVectors::Query, ..small() };
    // Shape, entities, relations, questions: odd and wide rows, more queries than a word has bits, more rows than a
    // stretch, and a sum that is shared between blocks.
    let cases = [
        (Nbfnet { dim: 1, ..small() }, 9, 2, 2),
        (Nbfnet { dim: 5, ..small() }, 9, 2, 2),
        (Nbfnet { edge_vectors: EdgeVectors::Ends, ..small() }, 9, 2, 3),
        (Nbfnet { dim: 133, layers: 2, ..small() }, 9, 2, 2),
        (small(), 60, 2, 35),
        (query, 20, 70, 3),
    ];
    for (shape, entities, relations, questions) in cases {
        let graph = random_graph(entities, relations, entities, 0);
        assert_as_on_the_cpu(&nbfnet(shape, &graph, 0), cuda(), &graph, &random_batch(&graph, questions, 0));
    }
}

#[test]
fn a_graph_with_no_edges_and_questions_with_no_candidates_are_answered() {
    let graph = random_graph(5, 2, 6, 0);
    let (model, mut questions) = (nbfnet(small(), &graph, 0), random_batch(&graph, 2, 0).questions);
    questions[0].candidates.clear();
    let answer = |device, questions: &[Question]| {
        model.clone().on(device).prepare(&graph.with_triples(vec![])).unwrap().answer(questions).unwrap()
    };
    assert!(answer(cuda(), &[]).is_empty() && answer(cuda(), &questions[..1]) == [Vec::<f32>::new()]);
    let [found, expected] = [cuda(), Device::default()].map(|device| answer(device, &questions).concat());
    assert!(found.len() == 3 && relative_error(&found, &widened(&expected)) < 1e-5);
}

#[test]
fn a_score_does_not_depend_on_its_batch_or_on_the_order_of_threads() {
    let graph = with_hub(200);
    let mut predictor = nbfnet(small(), &graph, 0).on(cuda()).prepare(&graph).unwrap();
    let questions = random_batch(&graph, 6, 0).questions;
    let queries: Vec<_> = questions.iter().map(|question| question.query).collect();
    let together = all_scores(&mut predictor, &queries);
    for ((query, question), row) in queries.iter().zip(&questions).zip(together) {
        assert_eq!(all_scores(&mut predictor, &[*query])[0], row);
        let picked: Vec<_> = question.candidates.iter().map(|candidate| row[candidate.0 as usize]).collect();
        assert_eq!(predictor.answer(std::slice::from_ref(question)).unwrap(), [picked]);
    }
}

#[test]
fn batches_and_single_questions_split_themselves_to_fit() {
    let graph = random_graph(60, 3, 120, 0);
    let mut batch = random_batch(&graph, 9, 0);
    batch.questions[4].candidates.extend((0..3000).map(|at| EntityId(at % 60)));
    let mut undirected = batch.clone();
    undirected.questions[4].candidates.truncate(12);
    let ultra = Model::new(Architecture::Ultra(Ultra { dim: 8, layers: 2 }), &graph, 0).unwrap();
    let both_ways = nbfnet(Nbfnet { undirected: true, ..small() }, &graph, 0);
    let within = |kibibytes: usize| Device::Cuda(gpu().with_memory_limit(kibibytes << 10));
    for (model, batch) in [(nbfnet(small(), &graph, 0), &batch), (ultra, &batch), (both_ways, &undirected)] {
        // One query of the NBFNet takes 60 KiB.
        assert_as_on_the_cpu(&model, within(160), &graph, batch);
        let error = model.on(within(4)).prepare(&graph).unwrap().answer(&batch.questions).unwrap_err();
        assert!(matches!(error, Error::Gpu(GpuError::Memory { what: "one query", available: 4096, .. })), "{error}");
    }
}
