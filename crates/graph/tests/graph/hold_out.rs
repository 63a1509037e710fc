use linkwise_graph::split::{HoldOut, hold_out};
use linkwise_graph::{Graph, Triple};
use proptest::prelude::*;

use crate::common::*;

/// Sixty entities in a ring, linked by a symmetric relation, a pair of inverses, a pair of duplicates and one more.
pub fn ring() -> Graph {
    let link = |relation: &str, from: usize, to: usize| {
        (format!("e{}", from % 60), relation.to_owned(), format!("e{}", to % 60))
    };
    Graph::from_named((0..60).flat_map(|i| {
        [
            link("knows", i, i + 1),
            link("knows", i + 1, i),
            link("parent", i, i + 2),
            link("child", i + 2, i),
            link("likes", i, i + 3),
            link("fond of", i, i + 3),
            link("sees", i, i + 4),
        ]
    }))
}

fn links(graph: &Graph, triple: &Triple) -> bool {
    graph.kinds_between(triple.head, triple.tail).next().is_some()
}

#[test]
fn mirrors_inverses_and_duplicates_stay_together() {
    let graph = ring();
    let split = hold_out(&graph, &HoldOut { share: 0.3, ..Default::default() });
    assert!((126..=127).contains(&split.held.len()));
    assert_eq!(split.shortfall, None);
    let rest = graph.with_triples(split.rest);
    assert!(!split.held.iter().any(|triple| links(&rest, triple)));
}

#[test]
fn the_seed_decides() {
    let held = |seed| hold_out(&ring(), &HoldOut { seed, ..Default::default() }).held;
    assert_eq!(held(1), held(1));
    assert_ne!(held(1), held(2));
}

#[test]
fn targets_are_held_out_with_their_inverses_only() {
    let graph = ring();
    let held = |target| {
        let targets = vec![graph.relations().get(target).unwrap()];
        let mut relations: Vec<_> =
            texts(&graph, &hold_out(&graph, &HoldOut { share: 0.05, targets, ..Default::default() }).held)
                .iter()
                .map(|t| t[1])
                .collect();
        relations.sort_unstable();
        relations
    };
    assert_eq!(held("sees"), ["sees"; 3]);
    assert_eq!(held("parent"), [["child"; 3], ["parent"; 3]].concat());
}

#[test]
fn a_sparse_graph_gives_what_it_can_and_says_why() {
    let graph = Graph::from_named([("a", "r", "b"), ("b", "r", "c"), ("c", "r", "d"), ("e", "r", "f")]);
    let split = hold_out(&graph, &HoldOut { share: 0.75, ..Default::default() });
    assert_eq!(texts(&graph, &split.held), [["b", "r", "c"]]);
    assert_mentions(split.shortfall.unwrap(), &["too sparse to hold out 3 of 4 triples", "after 1"]);
    assert_mentions(split.notes.concat(), &["no path joins the ends of 1 held-out triple"]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn nothing_is_lost_leaked_or_orphaned(
        rows in prop::collection::vec((0..12u8, 0..3u8, 0..12u8), 1..80),
        share in 0.0..1.0,
        at_most in 0..60usize,
        undirected: bool,
    ) {
        let graph = Graph::from_named(rows.iter().map(|(h, r, t)| (h.to_string(), r.to_string(), t.to_string())));
        let split = hold_out(&graph, &HoldOut { share, at_most, undirected, ..Default::default() });
        prop_assert!(split.held.len() <= at_most);
        prop_assert_eq!(texts(&graph, &[&split.rest[..], &split.held].concat()), texts(&graph, graph.triples()));
        let rest = graph.with_triples(split.rest);
        for triple in &split.held {
            prop_assert!(!rest.contains(triple.mirror()));
            prop_assert!(!(undirected && links(&rest, triple)));
            prop_assert!(!rest.edges(triple.head).is_empty() && !rest.edges(triple.tail).is_empty());
            prop_assert!(rest.triples().iter().any(|kept| kept.relation == triple.relation));
        }
    }
}
