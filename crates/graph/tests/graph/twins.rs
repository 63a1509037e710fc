//! Inverse and duplicate relations, however many relations link one pair.

use std::collections::HashSet;

use linkwise_graph::split::{HoldOut, hold_out};
use linkwise_graph::{Dataset, Graph, Triple, inspect};
use proptest::prelude::*;

use crate::common::*;

type Row = (String, String, String);

fn row(head: usize, relation: impl ToString, tail: usize) -> Row {
    (format!("e{head}"), relation.to_string(), format!("e{tail}"))
}

/// `parent` and `child` are inverses on 20 pairs of a ring. Eighteen of those pairs have `crowd` other relations too.
fn crowded_ring(crowd: usize) -> Graph {
    let twins = (0..20).flat_map(|at| [row(at, "parent", at + 1), row(at + 1, "child", at)]);
    let others = (0..18).flat_map(|at| (0..crowd).map(move |relation| row(at, relation, at + 1)));
    let spokes = (0..=20).map(|at| row(at, "near", 100));
    Graph::from_named(twins.chain(others).chain(spokes))
}

#[test]
fn twins_are_found_though_most_of_their_triples_are_in_crowds() {
    for crowd in [300, 1100] {
        let graph = crowded_ring(crowd);
        let inverses = inspect(&Dataset::from_graph(graph.clone())).inverse_relations;
        let found = inverses.iter().find(|pair| pair.relations == ["parent", "child"]).unwrap();
        assert_eq!(found.shares, [1.0, 1.0]);

        let [parent, child] = ["parent", "child"].map(|id| graph.relations().get(id).unwrap());
        let parts = hold_out(&graph, &HoldOut { share: 0.9, targets: vec![parent], ..Default::default() });
        let rest = graph.with_triples(parts.rest);
        let held: Vec<_> = parts.held.iter().filter(|triple| triple.relation == parent).collect();
        assert_eq!(held.len(), 18);
        assert!(!held.iter().any(|triple| rest.contains(Triple { relation: child, ..triple.mirror() })));
        assert_eq!(parts.notes.iter().any(|note| note.to_string().contains("held out together")), crowd == 1100);
    }
}

/// Comparing each with each would take 2 × 10¹⁰ steps, and listing them hundreds of gigabytes.
#[test]
fn any_number_of_relations_may_link_one_pair() {
    let crowd = (0..200_000).map(|relation| row(0, relation, 1));
    let graph = Graph::from_named(crowd.chain((0..30).map(|at| row(at, "next", (at + 1) % 30))));
    let parts = hold_out(&graph, &HoldOut { at_most: 1, ..Default::default() });
    assert_eq!(texts(&graph, &parts.held)[0][1], "next");
    assert_eq!(inspect(&Dataset::from_graph(graph)).triples, 200_030);
}

#[test]
fn a_leak_is_counted_where_twins_meet_only_in_crowds() {
    let graph = Graph::from_named((0..3).flat_map(|at| (0..1100).map(move |relation| row(at, relation, at + 1))));
    let (held, rest) = graph.triples().split_first().unwrap();
    let mut rest = rest.to_vec();
    let inverse = graph.relations().get("1").unwrap();
    rest.iter_mut().filter(|triple| triple.relation == inverse).for_each(|triple| *triple = triple.mirror());
    let report = inspect(&Dataset::new(graph.with_triples(rest), vec![], vec![*held]));
    assert_eq!(report.leakage[0].inverse_or_duplicate, 1);
}

/// The rule as the manual states it.
fn are_twins(graph: &Graph, a: &Triple, b: &Triple) -> bool {
    let opposite = a.head != b.head;
    let is_repeated = |triple: &&Triple| {
        let copy = Triple { relation: b.relation, ..**triple };
        if opposite { copy.head != copy.tail && graph.contains(copy.mirror()) } else { graph.contains(copy) }
    };
    let shared = graph.triples().iter().filter(|triple| triple.relation == a.relation).filter(is_repeated).count();
    let [one, other] = [a, b].map(|triple| shared as f64 / graph.relation_size(triple.relation) as f64);
    if opposite { one.max(other) >= 0.8 || one.min(other) >= 0.5 } else { one.min(other) >= 0.8 }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_twin_of_a_held_triple_stays(rows in prop::collection::vec((0..5usize, 0..6usize, 0..5usize), 1..70), seed: u64) {
        let graph = Graph::from_named(rows.into_iter().map(|(head, relation, tail)| row(head, relation, tail)));
        let parts = hold_out(&graph, &HoldOut { share: 0.4, seed, ..Default::default() });
        let ends = |triple: &Triple| HashSet::from([triple.head, triple.tail]);
        for held in &parts.held {
            let mut beside = parts.rest.iter().filter(|kept| ends(kept) == ends(held));
            prop_assert!(!beside.any(|kept| are_twins(&graph, held, kept)));
        }
    }
}
