use linkwise_graph::split::{HoldOut, SplitOptions, hold_out, split};
use linkwise_graph::{Dataset, Graph, Triple};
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
    assert_mentions(joined(&split.notes), &["no path joins the ends of 1 held-out triple"]);
}

fn numbered(edges: impl Iterator<Item = (usize, usize)>) -> Dataset {
    let triples = edges.map(|(head, tail)| (head.to_string(), "r".to_owned(), tail.to_string()));
    Dataset::from_graph(Graph::from_named(triples))
}

#[test]
fn one_long_cycle_gives_the_whole_share() {
    let data = numbered((0..500).map(|at| (at, (at + 1) % 500)));
    let parts = split(&data, &SplitOptions::default()).unwrap();
    assert_eq!([parts.train.len(), parts.valid.len(), parts.test.len()], [400, 50, 50]);
    assert_mentions(joined(&parts.notes), &["no path joins the ends of 50 test triples"]);
}

#[test]
fn self_loops_get_no_more_than_their_share() {
    let data = numbered((0..999).map(|at| (at, at + 1)).chain((0..60).map(|at| (16 * at, 16 * at))));
    let loops_in_test = |seed| {
        let parts = split(&data, &SplitOptions { seed, ..Default::default() }).unwrap();
        assert_eq!(parts.test.len(), 106);
        parts.test.iter().filter(|triple| triple.head == triple.tail).count()
    };
    // A tenth of the loops, twenty times over, is 120.
    let loops: usize = (0..20).map(loops_in_test).sum();
    assert!((90..150).contains(&loops), "{loops}");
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
