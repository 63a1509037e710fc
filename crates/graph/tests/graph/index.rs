use std::sync::Arc;

use linkwise_graph::{Edge, EntityId, Graph, RelationId, Side, Triple, Vocabulary};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
fn inserting_many_texts_equals_inserting_each() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let texts: Vec<_> = (0..20_000).map(|_| random.random_range(0..5_000).to_string()).collect();
    let mut each = Vocabulary::<EntityId>::default();
    let expected: Vec<_> = texts.iter().map(|text| each.insert(text)).collect();
    assert_eq!(
        Vocabulary::<EntityId>::default().insert_all(&texts.iter().map(String::as_str).collect::<Vec<_>>()),
        expected
    );
}

#[test]
fn a_graph_large_enough_for_threads_has_every_edge_in_order() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut below = |limit| random.random_range(0..limit);
    let mut triples: Vec<_> = (0..150_000)
        .map(|_| Triple { head: EntityId(below(50)), relation: RelationId(below(3)), tail: EntityId(below(9_000)) })
        .collect();
    let (entities, relations) = ((0..10_000).map(|i| i.to_string()).collect(), ["r", "s", "t"].into_iter().collect());
    let graph = Graph::new(Arc::new(entities), Arc::new(relations), triples.clone());
    triples.sort();
    triples.dedup();
    assert!(graph.triples() == triples);
    let directed = triples.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
    let mut expected: Vec<_> =
        directed.map(|(query, target)| (query.source, Edge { kind: query.kind, target })).collect();
    expected.sort();
    assert!(
        graph.entities().iter().flat_map(|(id, _)| graph.edges(id).iter().map(move |&edge| (id, edge))).eq(expected)
    );
}

#[test]
fn weights_follow_their_triples() {
    let graph = Graph::from_named([("a", "r", "b"), ("b", "r", "c")]);
    let [first, second] = [graph.triples()[0], graph.triples()[1]];
    let graph = graph.with_weights([(second, 2.0), (second, 3.0)]);
    assert_eq!(graph.weights(), Some(&[1.0, 2.0][..]));
    let smaller = graph.with_triples(vec![second]);
    assert_eq!((smaller.weight(first), smaller.weight(second)), (None, Some(2.0)));
}
