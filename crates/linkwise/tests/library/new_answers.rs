//! Which answers are left out as not new, and which are marked.

use linkwise::model::Architecture;
use linkwise::model::nbfnet::{Beam, Nbfnet};
use linkwise::model::rules::Drum;
use linkwise::model::table::Table;
use linkwise::model::ultra::Ultra;
use linkwise::model::vectors::Scoring;
use linkwise::{EntityId, Graph, Mark, Model, PredictOptions, Side};

use crate::support::*;

/// Each answer to the query that `e0` asks toward `side`, with its mark.
fn answers(
    model: &Model,
    graph: &Graph,
    (relation, side): (u32, Side),
    include_known: bool,
) -> Vec<(u32, Option<Mark>)> {
    let query = triple(0, relation, 0).query(side).0;
    let options = PredictOptions { k: 999, include_known, ..PredictOptions::default() };
    let found = model.prepare(graph).unwrap().predict(&[query], &options).unwrap().remove(0);
    let mut found: Vec<_> = found.iter().map(|answer| (answer.triple.query(side).1.0, answer.mark)).collect();
    found.sort_by_key(|answer| answer.0);
    found
}

/// In both relations `e1` points to `e0`, and `e0` to `e2`. Only `r01` has a loop and a pair stored both ways.
fn two_habits() -> Graph {
    let common = |relation| [triple(1, relation, 0), triple(0, relation, 2), triple(2, relation, 3)];
    numbered(4, 2, [common(0), common(1)].concat().into_iter().chain([triple(3, 1, 3), triple(3, 1, 2)]).collect())
}

#[test]
fn the_asked_entity_and_mirrors_are_left_out_or_marked_as_the_relation_is_stored() {
    let graph = two_habits();
    let table = Model::new(Architecture::Table(Table::new(Scoring::Complex, 4)), &graph, 0).unwrap();
    let methods = ["ppr", "katz", "distance", "degree"].map(|name| Model::method(name).unwrap());
    let (itself, mirror) = (Some(Mark::Itself), Some(Mark::Mirror));
    for model in methods.into_iter().chain([table, nbfnet(small(), &graph, 0)]) {
        for side in Side::BOTH {
            assert_eq!(answers(&model, &graph, (0, side), false), [(3, None)]);
        }
        assert_eq!(answers(&model, &graph, (1, Side::Tail), false), [(0, itself), (1, mirror), (3, None)]);
        assert_eq!(answers(&model, &graph, (1, Side::Head), false), [(0, itself), (2, mirror), (3, None)]);
        assert_eq!(answers(&model, &graph, (0, Side::Tail), true), [(0, itself), (1, mirror), (2, None), (3, None)]);
    }
}

#[test]
fn one_slip_in_a_large_relation_does_not_bring_its_mirrors_back() {
    let chain = (0..5000).map(|at| triple(at + 1, 0, at));
    let graph = numbered(5001, 1, chain.chain([triple(8, 0, 9)]).collect());
    assert_eq!(answers(&Model::method("distance").unwrap(), &graph, (0, Side::Tail), false)[0].0, 2);
}

#[test]
fn a_predicted_relation_is_new_too() {
    let graph = two_habits();
    let mut predictor = nbfnet(small(), &graph, 0).prepare(&graph).unwrap();
    for (tail, mark) in [(1, Mark::Mirror), (0, Mark::Itself)] {
        let found = predictor.predict_relation(EntityId(0), EntityId(tail), &PredictOptions::default()).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|one| (one.triple.relation.0, one.mark))), [(1, Some(mark))]);
    }
}

/// The hops from `e0` to each entity.
fn distances(graph: &Graph) -> Vec<usize> {
    let mut hops = vec![usize::MAX / 2; graph.entities().len()];
    hops[0] = 0;
    for _ in 0..hops.len() {
        for fact in graph.triples().iter().flat_map(|fact| [*fact, fact.mirror()]) {
            hops[fact.tail.0 as usize] = hops[fact.tail.0 as usize].min(hops[fact.head.0 as usize] + 1);
        }
    }
    hops
}

#[test]
fn every_model_that_follows_paths_marks_exactly_what_it_cannot_reach() {
    let mut marked = 0;
    for seed in 0..8 {
        let graph = random_graph(40, 2, 42, seed);
        let built = |architecture| Model::new(architecture, &graph, seed).unwrap();
        let reaches = [
            (nbfnet(small(), &graph, seed), 3),
            (nbfnet(Nbfnet { layers: 2, undirected: true, ..small() }, &graph, seed), 2),
            (built(Architecture::Ultra(Ultra { dim: 8, layers: 1 })), 1),
            (built(Architecture::Drum(Drum { dim: 8, layers: 2 })), 2),
            (Model::method("ppr").unwrap(), 40),
            (Model::method("degree").unwrap(), usize::MAX),
        ];
        let hops = distances(&graph);
        for (model, reach) in reaches {
            for (entity, mark) in answers(&model, &graph, (0, Side::Tail), false) {
                assert_eq!(mark == Some(Mark::NoPath), hops[entity as usize] > reach, "{:?}", model.architecture());
                marked += usize::from(mark == Some(Mark::NoPath));
            }
        }
    }
    assert!(marked > 100);
}

#[test]
fn a_pruned_search_marks_what_it_did_not_reach_though_the_graph_has_a_path() {
    // The edges of `e1` are more than the search can take.
    let graph = numbered(41, 2, (2..41).map(|leaf| triple(1, 0, leaf)).chain([triple(0, 1, 1)]).collect());
    let model = nbfnet(Nbfnet { layers: 2, prune: Beam::Entities(2), ..small() }, &graph, 0);
    let expected: Vec<_> = (1..41).map(|entity| (entity, (entity > 1).then_some(Mark::NoPath))).collect();
    assert_eq!(answers(&model, &graph, (0, Side::Tail), false), expected);
}
