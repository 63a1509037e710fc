//! The engine's ways for dense graphs, each forced by a graph that calls for it, against the dense twin.

use linkwise::model::nbfnet::{Aggregate, EdgeVectors, Message, Nbfnet, Readout};
use linkwise::model::{Batch, Device, Question};
use linkwise::{EntityId, Graph, Isa, Model, Query, Side, Triple};
use linkwise_kernels::{Adjacency, InEdge};
use rand::RngExt;

use crate::dense::{Dense, Weights, assert_slopes, softmax_loss};
use crate::exactness::{gradient_of, random_batch};
use crate::support::*;

const RELATIONS: u32 = 48;
/// The pairs with parallel edges: a triangle with a loop, and a chain that leads beyond a query's reach.
const PAIRS: [(u32, u32); 9] = [(0, 1), (1, 2), (2, 0), (2, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7)];

/// Most relations link each of the [`PAIRS`], and a few single edges lie among them.
fn with_parallel_edges() -> Graph {
    let mut random = random(0);
    let all = PAIRS.iter().flat_map(|&(head, tail)| (0..RELATIONS).map(move |relation| triple(head, relation, tail)));
    let mut triples: Vec<Triple> = all.filter(|fact| fact.head.0 == 0 || random.random_bool(0.8)).collect();
    triples.extend((0..12).map(|entity| triple(entity, entity, 8 + entity % 5)));
    numbered(14, RELATIONS, triples)
}

/// Rows that are long enough to keep their statistics. The ring's share a degree, and the others' degrees are rare.
fn crowded() -> Graph {
    let ring = (0..40).flat_map(|entity| (1..6).map(move |step| triple(entity, step % 3, (entity + step) % 40)));
    let hubs = (40..46).flat_map(|hub| (0..hub - 32).map(move |spoke| triple(hub, spoke % 3, spoke)));
    numbered(47, 3, ring.chain(hubs).collect())
}

/// Two groups in which everyone knows everyone. A query reads so many edges that it first copies the scattered states.
fn complete() -> Graph {
    let pairs = (0..40).flat_map(|head| (0..head).map(move |tail| (head, tail)));
    let within_groups = pairs.filter(|&(head, tail)| (head < 30) == (tail < 30));
    numbered(40, 3, within_groups.map(|(head, tail)| triple(head, (head + tail) % 3, tail)).collect())
}

const HUBS: u32 = 6;
const FIRST_OUTSIDER: u32 = 66;

/// Sixty members each know four of six hubs, and five outsiders each know a few members. An outsider changes few of a
/// hub's messages in the second layer, and a member changes one in the first.
fn with_hubs() -> Graph {
    let mut random = random(0);
    let known = (HUBS..FIRST_OUTSIDER).flat_map(|member| (0..4).map(move |step| (member, (member + step) % HUBS)));
    let outside = (0..5).flat_map(|at| (0..3 + at).map(move |step| (FIRST_OUTSIDER + at, HUBS + 9 * at + step)));
    let triples = known.chain(outside).map(|(head, tail)| triple(head, random.random_range(0..3), tail));
    numbered(FIRST_OUTSIDER + 5, 3, triples.collect())
}

fn has_bundles(graph: &Graph) -> bool {
    let adjacency = Adjacency::new(graph.entities().len(), |entity, row| {
        let edges = graph.edges(EntityId(entity as u32)).iter();
        row.extend(edges.map(|edge| InEdge { kind: edge.kind.index() as u32, source: edge.target.0 }));
    });
    adjacency.bundled().is_some()
}

/// Every aggregate, the two widths that have loops of their own, and each option that changes what a layer reads.
fn shapes() -> [Nbfnet; 12] {
    [
        Nbfnet { dim: 32, ..small() },
        Nbfnet { dim: 34, layers: 2, ..small() },
        Nbfnet { dim: 64, aggregate: Aggregate::Sum, layers: 2, ..small() },
        Nbfnet { aggregate: Aggregate::Mean, ..small() },
        Nbfnet { aggregate: Aggregate::Max, ..small() },
        Nbfnet { layers: 1, ..small() },
        Nbfnet { relation_start: true, readout: Readout::All, ..small() },
        Nbfnet { undirected: true, layers: 2, ..small() },
        Nbfnet { edge_vectors: EdgeVectors::Query, ..small() },
        Nbfnet { edge_vectors: EdgeVectors::Ends, ..small() },
        Nbfnet { message: Message::Rotate, ..small() },
        Nbfnet { message: Message::TransE, ..small() },
    ]
}

fn on_each_isa(model: &Model) -> impl Iterator<Item = Model> {
    Isa::available().into_iter().map(|isa| model.clone().on(Device::Cpu(isa)))
}

/// Checks the batch's gradient on each instruction set against the slopes of `loss`.
fn assert_gradient(model: &Model, graph: &Graph, batch: &Batch, loss: impl Fn(&Dense) -> f64) {
    let dense = Dense::new(model, graph, &batch.hidden);
    let gradients: Vec<_> = on_each_isa(model).map(|model| gradient_of(&model, graph, batch).1).collect();
    assert_slopes(model, &gradients, |weights: &Weights| {
        let mut dense = dense.clone();
        dense.weights = weights.clone();
        loss(&dense)
    });
}

fn assert_softmax_gradient(model: &Model, graph: &Graph, batch: &Batch) {
    let loss = |dense: &Dense| softmax_loss(batch, |question| dense.scores(question.query, &question.candidates));
    assert_gradient(model, graph, batch, loss);
}

#[test]
fn only_the_graph_with_parallel_edges_is_bundled() {
    assert!(has_bundles(&with_parallel_edges()));
    assert!(!has_bundles(&crowded()));
}

#[test]
fn scores_equal_the_dense_twins_and_do_not_depend_on_the_other_queries() {
    for graph in [with_parallel_edges(), crowded(), complete()] {
        let everyone: Vec<_> = (0..graph.entities().len() as u32).map(EntityId).collect();
        let queries: Vec<Query> = random_batch(&graph, 4, 1).questions.iter().map(|question| question.query).collect();
        for shape in shapes() {
            let model = nbfnet(shape.clone(), &graph, 0);
            let dense = Dense::new(&model, &graph, &[]);
            let expected: Vec<_> = queries.iter().map(|&query| dense.scores_from_one_end(query, &everyone)).collect();
            for model in on_each_isa(&model) {
                let together = all_scores(&mut model.prepare(&graph).unwrap(), &queries);
                assert!(relative_error(&together.concat(), &expected.concat()) < 1e-3, "{shape:?}");
                let alone = all_scores(&mut model.prepare(&graph).unwrap(), &queries[..1]);
                assert_eq!(alone[0], together[0], "{shape:?}");
            }
        }
    }
}

#[test]
fn gradients_equal_finite_differences_of_the_dense_twin() {
    for graph in [with_parallel_edges(), crowded()] {
        for shape in shapes() {
            let model = nbfnet(shape, &graph, 0);
            let mut batch = random_batch(&graph, 2, 2);
            // Queries of one kind share a background under any edge vectors.
            batch.questions[1].query.kind = batch.questions[0].query.kind;
            assert_softmax_gradient(&model, &graph, &batch);
        }
    }
}

#[test]
fn statistics_that_are_corrected_from_the_backgrounds_have_the_dense_twins_loss_and_slopes() {
    let graph = with_hubs();
    let question = |source: u32| Question {
        query: triple(source, 1, 0).query(Side::Tail).0,
        candidates: (0..HUBS + 2).map(|step| EntityId((source + step) % (HUBS + 2))).collect(),
    };
    let outsiders = FIRST_OUTSIDER..FIRST_OUTSIDER + 5;
    let members = HUBS..HUBS + 6;
    let cases = [
        (Nbfnet { dim: 34, layers: 2, ..small() }, outsiders.clone()),
        (small(), outsiders.clone()),
        (Nbfnet { message: Message::Rotate, edge_vectors: EdgeVectors::Query, ..small() }, outsiders.clone()),
        (Nbfnet { edge_vectors: EdgeVectors::Ends, ..small() }, outsiders.clone()),
        (Nbfnet { relation_start: true, ..small() }, outsiders),
        (Nbfnet { relation_start: true, layers: 1, ..small() }, members.clone()),
        (Nbfnet { message: Message::TransE, layers: 2, ..small() }, members),
    ];
    for (shape, sources) in cases {
        let model = nbfnet(shape, &graph, 0);
        let batch =
            Batch { questions: sources.map(question).collect(), markings: vec![], ..random_batch(&graph, 2, 0) };
        let dense = Dense::new(&model, &graph, &batch.hidden);
        let loss = softmax_loss(&batch, |question| dense.scores(question.query, &question.candidates));
        assert!((f64::from(gradient_of(&model, &graph, &batch).0) - loss).abs() < 1e-4);
        assert_softmax_gradient(&model, &graph, &batch);
    }
}

#[test]
fn hiding_may_empty_a_bundle_or_leave_it_one_edge() {
    let graph = with_parallel_edges();
    let from_first = graph.triples().iter().copied().filter(|fact| fact.head.0 == 0 && fact.tail.0 == 1);
    let from_second = graph.triples().iter().copied().filter(|fact| fact.head.0 == 1 && fact.tail.0 == 2);
    let hidden: Vec<Triple> = from_first.chain(from_second.skip(1)).collect();
    let question = |source| Question {
        query: triple(source, 0, 0).query(Side::Tail).0,
        candidates: [1, 2, 0, 7].map(EntityId).to_vec(),
    };
    for questions in [vec![question(0)], vec![question(0), question(2)]] {
        let batch = Batch { questions, markings: vec![], hidden: hidden.clone(), ..random_batch(&graph, 1, 0) };
        assert_softmax_gradient(&nbfnet(small(), &graph, 0), &graph, &batch);
    }
}

#[test]
fn threads_change_nothing_but_rounding() {
    let graph = with_parallel_edges();
    let model = nbfnet(small(), &graph, 0);
    let batch = random_batch(&graph, 8, 0);
    let [one, many] = [1, 3].map(|threads| on_threads(threads, || gradient_of(&model, &graph, &batch).1));
    let one: Vec<f64> = one.values().iter().copied().map(f64::from).collect();
    assert!(relative_error(many.values(), &one) < 1e-4);
}

/// An entity's bias gets the gradient of its score, and so shows which negatives were kept, and with what weight.
#[test]
fn going_back_from_some_negatives_gives_the_gradient_of_just_their_scores() {
    for graph in [with_parallel_edges(), crowded()] {
        let model = nbfnet(Nbfnet { entity_bias: true, ..small() }, &graph, 0);
        let question = |first: u32| Question {
            query: triple(first, 0, 0).query(Side::Tail).0,
            candidates: (first..first + 6).map(EntityId).collect(),
        };
        let batch = Batch {
            questions: vec![question(0), question(6)],
            markings: vec![],
            backward_negatives: Some(2),
            ..random_batch(&graph, 1, 0)
        };
        let gradient = gradient_of(&model, &graph, &batch).1;
        let biases = model.parameters().tensors().iter().find(|tensor| tensor.name == "entities.bias").unwrap();
        let d_biases = &gradient[biases.span];
        assert_eq!(d_biases.iter().filter(|&&value| value != 0.0).count(), 2 * (1 + 2));
        assert!(d_biases.iter().sum::<f32>().abs() < 1e-5);

        let weighted_scores = |dense: &Dense| {
            let d_score = |&entity: &EntityId| f64::from(d_biases[dense.bias_place(entity).unwrap()]);
            let of_question = |Question { query, candidates }: &Question| -> f64 {
                candidates.iter().map(d_score).zip(dense.scores(*query, candidates)).map(|(d, score)| d * score).sum()
            };
            batch.questions.iter().map(of_question).sum()
        };
        assert_gradient(&model, &graph, &batch, weighted_scores);
    }
}
