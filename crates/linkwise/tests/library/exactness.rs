//! The background-and-cone algorithm against the dense twin, on random graphs with hidden edges.

use linkwise::model::nbfnet::{Aggregate, EdgeVectors, Message, Nbfnet, Readout};
use linkwise::model::{Batch, Device, Marking, Question};
use linkwise::parameters::Gradient;
use linkwise::{EntityId, Graph, Isa, Loss, Model, Side};
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;

use crate::dense::{Dense, Weights, assert_slopes, softmax_loss};
use crate::support::*;

prop_compose! {
    pub fn shapes()(
        dim in select(&[4, 6, 18, 34, 60][..]),
        layers in 1..6usize,
        message in select(&[Message::DistMult, Message::TransE, Message::Rotate][..]),
        aggregate in select(&[Aggregate::Pna, Aggregate::Pna, Aggregate::Sum, Aggregate::Mean, Aggregate::Max][..]),
        edge_vectors in select(&[EdgeVectors::Table, EdgeVectors::Query, EdgeVectors::Ends][..]),
        readout in select(&[Readout::Last, Readout::All][..]),
        undirected in proptest::bool::weighted(0.2),
    ) -> Nbfnet {
        Nbfnet { dim, layers, message, aggregate, edge_vectors, readout, undirected, ..Nbfnet::default() }
    }
}

prop_compose! {
    /// Also with the options that only the exact model has, and only on a CPU.
    fn variants()(shape in shapes(), start in proptest::bool::weighted(0.4), bias in proptest::bool::weighted(0.4)) -> Nbfnet {
        Nbfnet { relation_start: start, entity_bias: bias && !shape.undirected, ..shape }
    }
}

/// Biases start at zero, where leaving them out would go unnoticed.
fn biased(shape: Nbfnet, graph: &Graph, seed: u64) -> Model {
    let (mut model, mut random) = (nbfnet(shape.clone(), graph, seed), random(seed));
    if shape.entity_bias {
        tensor_mut(&mut model, "entities.bias").fill_with(|| random.random_range(-1.0..1.0));
    }
    model
}

pub fn random_batch(graph: &Graph, questions: usize, seed: u64) -> Batch {
    let mut random = random(seed);
    let hidden: Vec<_> =
        (0..questions).map(|_| graph.triples()[random.random_range(0..graph.triples().len())]).collect();
    let question = |triple: &linkwise::Triple| {
        let (query, answer) = triple.query(Side::BOTH[random.random_range(0..2)]);
        let mut any = || EntityId(random.random_range(0..graph.entities().len() as u32));
        Question { query, candidates: vec![answer, any(), any()] }
    };
    let questions: Vec<_> = hidden.iter().map(question).collect();
    let marking = |_| {
        let answers = random.random_range(1..3);
        Marking { answers, lifts: (answers..3).map(|_| random.random_range(0.0..2.0)).collect() }
    };
    Batch {
        markings: questions.iter().map(marking).collect(),
        questions,
        hidden,
        loss: Loss::Softmax,
        weight: 0.5,
        ..Batch::default()
    }
}

pub fn gradient_of(model: &Model, graph: &Graph, batch: &Batch) -> (f32, Gradient) {
    let (mut learner, mut gradient) = (model.learner(graph).unwrap(), Gradient::zeros(model.parameters()));
    // An earlier batch must leave nothing behind.
    learner.gradient(model.parameters(), &random_batch(graph, 2, 99), &mut gradient).unwrap();
    gradient.clear();
    (learner.gradient(model.parameters(), batch, &mut gradient).unwrap(), gradient)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn scores_equal_the_dense_twins(
        shape in variants(), nodes in 2..70u32, triples in 1..90u32, relations in 1..4u32, seed in 0..1000u64,
    ) {
        let graph = random_graph(nodes, relations, triples, seed);
        let model = biased(shape.clone(), &graph, seed);
        let (dense, questions) = (Dense::new(&model, &graph, &[]), random_batch(&graph, 3, seed).questions);
        let queries: Vec<_> = questions.iter().map(|question| question.query).collect();
        let everyone: Vec<_> = (0..nodes).map(EntityId).collect();
        for isa in Isa::available() {
            let mut predictor = model.clone().on(Device::Cpu(isa)).prepare(&graph).unwrap();
            let [lone, together] = [1, 3].map(|count| predictor.answer(&questions[..count]).unwrap());
            for (question, found) in questions.iter().zip(&together).chain(questions.iter().zip(&lone)) {
                let expected = dense.scores(question.query, &question.candidates);
                prop_assert!(found.iter().zip(expected).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-3));
            }
            for count in [1, 3, 1].into_iter().filter(|_| !shape.undirected) {
                for (query, found) in queries.iter().zip(all_scores(&mut predictor, &queries[..count])) {
                    prop_assert!(relative_error(&found, &dense.scores(*query, &everyone)) < 1e-3);
                }
            }
        }
    }

    #[test]
    fn gradients_equal_finite_differences_of_the_dense_twin(
        shape in variants(), nodes in 2..40u32, triples in 1..50u32, relations in 1..4u32,
        questions in 1..4usize, seed in 0..1000u64,
    ) {
        let graph = random_graph(nodes, relations, triples, seed);
        let model = biased(Nbfnet { dim: shape.dim.min(18), ..shape }, &graph, seed);
        let batch = random_batch(&graph, questions, seed);
        let dense = Dense::new(&model, &graph, &batch.hidden);
        let loss = |weights: &Weights| {
            let mut dense = dense.clone();
            dense.weights = weights.clone();
            softmax_loss(&batch, |question| dense.scores(question.query, &question.candidates))
        };
        let on = |isa| gradient_of(&model.clone().on(Device::Cpu(isa)), &graph, &batch);
        let (losses, gradients): (Vec<_>, Vec<_>) = Isa::available().into_iter().map(on).unzip();
        prop_assert!(losses.iter().all(|&found| (f64::from(found) - loss(&dense.weights)).abs() < 1e-4));
        assert_slopes(&model, &gradients, loss);
    }
}

#[test]
fn a_one_ended_step_of_an_undirected_model_has_the_loss_and_the_slopes_of_its_ranking_scores() {
    let graph = random_graph(20, 2, 50, 0);
    let model = nbfnet(Nbfnet { undirected: true, ..small() }, &graph, 0);
    let batch = Batch { one_ended: true, ..random_batch(&graph, 3, 0) };
    let dense = Dense::new(&model, &graph, &batch.hidden);
    let loss = |weights: &Weights| {
        let mut dense = dense.clone();
        dense.weights = weights.clone();
        softmax_loss(&batch, |question| dense.scores_from_one_end(question.query, &question.candidates))
    };
    let (found, gradient) = gradient_of(&model, &graph, &batch);
    assert!((f64::from(found) - loss(&dense.weights)).abs() < 1e-4);
    assert_slopes(&model, &[gradient], loss);
}

/// Large enough that every layer of the background is cut into pieces.
#[test]
fn threads_change_nothing_but_rounding() {
    let graph = random_graph(3000, 3, 9000, 0);
    for (questions, relation_start) in [(1, false), (16, false), (1, true), (16, true)] {
        let model = nbfnet(Nbfnet { relation_start, ..small() }, &graph, 0);
        let batch = random_batch(&graph, questions, 0);
        let [one, many] = [1, 5].map(|threads| on_threads(threads, || gradient_of(&model, &graph, &batch).1));
        assert!(
            relative_error(many.values(), &one.values().iter().map(|&value| f64::from(value)).collect::<Vec<_>>())
                < 1e-4
        );
        let queries: Vec<_> = batch.questions.iter().map(|question| question.query).collect();
        let [one, many] =
            [1, 5].map(|threads| on_threads(threads, || all_scores(&mut model.prepare(&graph).unwrap(), &queries)));
        assert_eq!(one, many);
    }
}
