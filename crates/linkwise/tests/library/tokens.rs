//! NodePiece's tokens against a plain search from each node.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use linkwise::model::nodepiece::Tokenizer;
use linkwise::{EntityId, Error, Graph};
use proptest::prelude::*;

use crate::support::*;

fn tokenizer(anchors: usize, anchors_per_node: usize, relations_per_node: usize, shares: [f64; 3]) -> Tokenizer {
    Tokenizer { anchors, anchors_per_node, relations_per_node, anchor_shares: shares.to_vec() }
}

fn searched(graph: &Graph, from: EntityId, anchors: &[EntityId], count: usize) -> Vec<(EntityId, u32)> {
    let (mut hops, mut queue) = (BTreeMap::from([(from, 0)]), VecDeque::from([from]));
    while let Some(entity) = queue.pop_front() {
        let next = hops[&entity] + 1;
        for edge in graph.edges(entity) {
            hops.entry(edge.target).or_insert_with(|| {
                queue.push_back(edge.target);
                next
            });
        }
    }
    let mut found: Vec<_> = anchors.iter().filter_map(|anchor| Some((*anchor, *hops.get(anchor)?))).collect();
    found.sort_by_key(|(_, hops)| *hops);
    found.truncate(count);
    found
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn tokens_equal_a_search_from_each_node(
        entities in 2..400u32, density in 0.3..3.0f64, anchors in 1..40usize, slots in (1..9usize, 0..5usize), seed: u64,
    ) {
        let (graph, slots) = (random_graph(entities, 3, (density * f64::from(entities)) as u32, seed), (slots.0.min(anchors), slots.1));
        let spelling = tokenizer(anchors, slots.0, slots.1, [40.0, 40.0, 20.0]).tokenize(&graph, seed).unwrap();
        let linked: Vec<_> = (0..entities).map(EntityId).filter(|&entity| !graph.edges(entity).is_empty()).collect();
        let (chosen, mut spellings) = (spelling.anchors(), BTreeMap::new());
        prop_assert_eq!(BTreeSet::from_iter(&chosen).len(), anchors.min(linked.len()));
        for &entity in &linked {
            prop_assert_eq!(spelling.nearest(entity), searched(&graph, entity, &chosen, slots.0));
            let own: BTreeSet<_> = graph.edges(entity).iter().map(|edge| edge.kind).collect();
            let kinds = BTreeSet::from_iter(spelling.kinds(entity));
            prop_assert!(kinds.is_subset(&own) && kinds.len() == own.len().min(slots.1));
            *spellings.entry((spelling.nearest(entity), kinds)).or_insert(0) += 1;
        }
        let summary = spelling.summary();
        prop_assert_eq!(summary.unreached, linked.iter().filter(|&&entity| spelling.nearest(entity).is_empty()).count());
        prop_assert_eq!(summary.ambiguous, spellings.values().filter(|&&size| size > 1).sum::<usize>());
    }
}

#[test]
fn anchors_come_by_degree_then_by_pagerank_then_by_chance() {
    let graph = random_graph(200, 2, 300, 1);
    let degree = |entity: usize| graph.edges(EntityId(entity as u32)).len();
    let mut ranks = vec![1.0; 200];
    for _ in 0..200 {
        let received = |entity| graph.edges(EntityId(entity)).iter().map(|edge| edge.target.0 as usize);
        ranks = (0..200)
            .map(|to| 0.15 + 0.85 * received(to).map(|at| ranks[at] / degree(at) as f64).sum::<f64>())
            .collect();
    }
    let anchors = |seed| -> Vec<usize> {
        let spelling = tokenizer(20, 2, 2, [40.0, 40.0, 20.0]).tokenize(&graph, seed).unwrap();
        spelling.anchors().iter().map(|anchor| anchor.0 as usize).collect()
    };
    let (first, second) = (anchors(0), anchors(1));
    for taken in 0..16 {
        let merit = |entity: usize| if taken < 8 { degree(entity) as f64 } else { ranks[entity] };
        let best = (0..200).filter(|entity| !first[..taken].contains(entity)).map(merit).fold(0.0, f64::max);
        assert!(merit(first[taken]) > 0.995 * best, "anchor {taken}");
    }
    assert!(first[..16] == second[..16] && first[16..] != second[16..]);
}

#[test]
fn the_order_of_the_file_and_the_threads_decide_nothing() {
    let graph = random_graph(2000, 5, 5000, 2);
    let spelled = |graph: &Graph| {
        let (spelling, name) =
            (tokenizer(50, 4, 2, [1.0; 3]).tokenize(graph, 7).unwrap(), |id| graph.entities().text(id));
        let tokens = |entity| {
            let anchors = spelling.nearest(entity).into_iter().map(|(anchor, hops)| format!("{} {hops}", name(anchor)));
            let kinds = spelling.kinds(entity).into_iter();
            anchors
                .chain(kinds.map(|kind| format!("{} {:?}", graph.relations().text(kind.relation()), kind.toward())))
                .collect()
        };
        let linked = graph.entities().iter().filter(|(id, _)| !graph.edges(*id).is_empty());
        linked.map(|(id, text)| (text.to_owned(), tokens(id))).collect::<BTreeMap<String, Vec<String>>>()
    };
    assert!(on_threads(1, || spelled(&graph)) == on_threads(3, || spelled(&reordered(&graph))));
}

#[test]
fn distances_stop_counting_on_a_long_chain() {
    let graph = numbered(600, 1, (0..599).map(|at| triple(at, 0, at + 1)).collect());
    let spelling = tokenizer(1, 1, 0, [1.0, 0.0, 0.0]).tokenize(&graph, 0).unwrap();
    assert_eq!(
        [200, 599].map(|entity| spelling.nearest(EntityId(entity))),
        [[(EntityId(1), 199)], [(EntityId(1), 254)]]
    );
}

#[test]
fn impossible_vocabularies_are_refused() {
    let even = [1.0; 3];
    for wrong in
        [tokenizer(2, 3, 1, even), tokenizer(2, 0, 1, even), tokenizer(0, 0, 0, even), tokenizer(2, 1, 1, [0.0; 3])]
    {
        assert!(matches!(wrong.tokenize(&random_graph(9, 1, 9, 0), 0), Err(Error::Settings(_))), "{wrong:?}");
    }
}
