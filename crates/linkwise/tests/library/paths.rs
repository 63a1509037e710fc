//! The classical methods against a listing of every walk, and against values worked out on paper.

use linkwise::paths::{Method, Options, Search};
use linkwise::{Dataset, EntityId, Error, Graph, Kind, Model, Query, ReadOptions, RelationId, Side};
use proptest::prelude::*;

use crate::support::*;

const ENTITIES: u32 = 5;
const METHODS: [Method; 5] = [Method::Katz, Method::Ppr, Method::Distance, Method::Widest, Method::Reliable];

/// From, to and weight.
type Arc = (u32, u32, f64);

/// Each arc has a relation of its own, so arcs between the same entities are parallel.
fn weighted(entities: u32, arcs: &[Arc]) -> Graph {
    let rows: Vec<_> = arcs.iter().zip(0..).map(|(&(from, to, weight), id)| (triple(from, id, to), weight)).collect();
    numbered(entities, arcs.len() as u32, rows.iter().map(|row| row.0).collect()).with_weights(rows)
}

fn walkable(arcs: &[Arc], undirected: bool) -> Vec<Arc> {
    let back = arcs.iter().filter(|arc| undirected && arc.0 != arc.1).map(|&(from, to, weight)| (to, from, weight));
    arcs.iter().copied().chain(back).collect()
}

/// Every walk of at most `hops` arcs from entity 0, as its end and its weights.
fn walks(arcs: &[Arc], hops: usize) -> Vec<(u32, Vec<f64>)> {
    let (mut all, mut done) = (vec![(0, vec![])], 0);
    for _ in 0..hops {
        for at in std::mem::replace(&mut done, all.len())..all.len() {
            let (end, weights) = all[at].clone();
            all.extend(arcs.iter().filter(|arc| arc.0 == end).map(|arc| (arc.1, [&weights[..], &[arc.2]].concat())));
        }
    }
    all
}

fn worth(method: Method, weights: impl Iterator<Item = f64>) -> f64 {
    match method {
        Method::Distance => weights.sum(),
        Method::Widest => weights.fold(f64::INFINITY, f64::min),
        _ => weights.product(),
    }
}

/// The arcs with the values that the method multiplies or adds.
fn valued(method: Method, arcs: &[Arc], beta: f64) -> Vec<Arc> {
    let leaving = |from| arcs.iter().filter(|arc| arc.0 == from).map(|arc| arc.2).sum::<f64>().max(1e-300);
    let value = |&(from, to, weight): &Arc| match method {
        Method::Katz => (from, to, beta * weight),
        Method::Ppr => (from, to, 0.85 * weight / leaving(from)),
        _ => (from, to, weight),
    };
    arcs.iter().map(value).collect()
}

fn scaled(method: Method, values: Vec<f64>) -> Vec<f64> {
    let sum = if method == Method::Ppr { values.iter().sum() } else { 1.0 };
    values.into_iter().map(|value| value / sum).collect()
}

fn brute_force(method: Method, arcs: &[Arc], hops: usize) -> Vec<f64> {
    let walks = walks(arcs, hops);
    let value = |entity| {
        let worths = walks.iter().filter(|walk| walk.0 == entity).map(|walk| worth(method, walk.1.iter().copied()));
        match method {
            Method::Katz | Method::Ppr => worths.sum(),
            Method::Distance => worths.fold(f64::INFINITY, f64::min),
            Method::Widest => worths.fold(f64::NEG_INFINITY, f64::max),
            Method::Reliable => worths.fold(0.0, f64::max),
        }
    };
    scaled(method, (0..ENTITIES).map(value).collect())
}

/// The source's row of I + M + M² + …, which no listing of walks could reach.
fn series(method: Method, entities: u32, arcs: &[Arc]) -> Vec<f64> {
    let start: Vec<f64> = (0..entities).map(|entity| f64::from(entity == 0)).collect();
    let step = |values: Vec<f64>, _| {
        let mut next = start.clone();
        arcs.iter().for_each(|&(from, to, value)| next[to as usize] += values[from as usize] * value);
        next
    };
    scaled(method, (0..400).fold(start.clone(), step))
}

fn is_close(found: f64, expected: f64) -> bool {
    found == expected || (found - expected).abs() < 1e-8 * expected.abs()
}

/// Weights in eighths make sums exact, and ties and zeros common.
fn any_arcs(eighths: std::ops::RangeInclusive<i32>) -> impl Strategy<Value = Vec<Arc>> {
    prop::collection::vec((0..ENTITIES, 0..ENTITIES, eighths.prop_map(|count| f64::from(count) / 8.0)), 0..9)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn values_and_paths_match_every_walk(arcs in any_arcs(0..=8), undirected: bool, max_hops in prop::option::of(0..4usize)) {
        for method in METHODS {
            let options = Options { undirected, max_hops, ..Options::default() };
            let search = Search::new(&weighted(ENTITIES, &arcs), method, &options).unwrap();
            let (found, sums) = (search.run(EntityId(0)).unwrap(), matches!(method, Method::Katz | Method::Ppr));
            let arcs = valued(method, &walkable(&arcs, undirected), search.beta().unwrap_or(0.0));
            let expected = match max_hops {
                None if sums => series(method, ENTITIES, &arcs),
                hops => brute_force(method, &arcs, hops.unwrap_or(ENTITIES as usize - 1)),
            };
            for (entity, expected) in (0..).map(EntityId).zip(expected) {
                prop_assert!(is_close(found.value(entity), expected), "{method}: {} for {expected}", found.value(entity));
                let is_reached = found.reached().any(|reached| reached.0 == entity);
                prop_assert_eq!(found.path(entity).is_some(), is_reached && !sums);
                let Some(path) = found.path(entity) else { continue };
                prop_assert!(path.len() <= max_hops.unwrap_or(ENTITIES as usize - 1));
                prop_assert_eq!(worth(method, path.iter().map(|link| link.weight)), expected);
                let mut at = EntityId(0);
                for link in path {
                    prop_assert!(link.departure() == at && arcs.contains(&(at.0, link.arrival().0, link.weight)));
                    at = link.arrival();
                }
                prop_assert_eq!(at, entity);
            }
        }
    }

    #[test]
    fn negative_weights_fail_exactly_when_a_negative_cycle_is_reached(arcs in any_arcs(-4..=8)) {
        let found = Search::new(&weighted(ENTITIES, &arcs), Method::Distance, &Options::default()).unwrap().run(EntityId(0));
        let [paths, longer] = [ENTITIES - 1, ENTITIES].map(|hops| brute_force(Method::Distance, &arcs, hops as usize));
        match found {
            Ok(found) => {
                prop_assert_eq!(&paths, &longer);
                prop_assert_eq!((0..ENTITIES).map(|entity| found.value(EntityId(entity))).collect::<Vec<_>>(), paths);
            }
            Err(error) => prop_assert!(paths != longer && error.to_string().contains("weighs -"), "{error}"),
        }
    }
}

fn read(text: &str) -> Graph {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("roads.csv"), format!("source,target,weight\n{text}")).unwrap();
    Dataset::read(folder.path().join("roads.csv"), &ReadOptions::default()).unwrap().train
}

fn values(graph: &Graph, method: Method, options: Options) -> Result<Vec<f64>, Error> {
    Ok(Search::new(graph, method, &options)?.run(EntityId(0))?.reached().map(|reached| reached.1).collect())
}

fn scores(method: &str, graph: &Graph) -> Result<Vec<f32>, Error> {
    let mut predictor = Model::method(method).unwrap().prepare(graph)?;
    Ok(all_scores(&mut predictor, &[Query { source: EntityId(0), kind: Kind::new(RelationId(0), Side::Tail) }])
        .remove(0))
}

#[test]
fn rows_with_other_weights_are_parallel_and_exact_repeats_count_once() {
    let graph = read("a,b,3\na,b,2\na,b,2\na,b,4\n");
    assert_eq!(values(&graph, Method::Distance, Options::default()).unwrap(), [0.0, 2.0]);
    assert_eq!(values(&graph, Method::Katz, Options { beta: Some(1.0), ..Options::default() }).unwrap(), [1.0, 9.0]);
    assert_eq!(scores("widest", &graph).unwrap()[1], 4.0);
}

#[test]
fn errors_name_the_line_and_show_the_cycle() {
    let graph = read("a,b,1\nb,c,0.5\nc,d,1.5\nd,b,-3\n");
    let refusal = |method| values(&graph, method, Options::default()).unwrap_err().to_string();
    assert!(refusal(Method::Reliable).contains("roads.csv, line 4: c -> d weighs 1.5"));
    assert!(refusal(Method::Ppr).contains("line 5") && refusal(Method::Katz).contains("line 5"));
    assert!(refusal(Method::Distance).contains("line 5: the negative cycle b -> c -> d -> b weighs -1"));
    assert!(scores("ppr", &graph).unwrap_err().to_string().contains("line 5"));
}

#[test]
fn a_diverging_beta_is_refused_with_one_that_works() {
    // A star with nine points has a spectral radius of 3, far below its largest degree.
    let graph = weighted(10, &(1..10).map(|point| (0, point, 1.0)).collect::<Vec<_>>());
    let katz =
        |beta| values(&graph, Method::Katz, Options { beta: Some(beta), undirected: true, ..Options::default() });
    for beta in [1.0 / 3.0, 0.34, 5.0, 1e308] {
        assert!(katz(beta).unwrap_err().to_string().contains("`beta = 0.3` converges"));
    }
    assert!(is_close(katz(0.3).unwrap()[0], 1.0 / (1.0 - 9.0 * 0.09)));
}

#[test]
fn pagerank_is_accurate_down_to_the_end_of_a_long_tail() {
    for seed in 0..6 {
        let knot = random_graph(60, 1, 200, seed);
        let tail = (60..120).map(|next| (next - 1, next, 1.0));
        let arcs: Vec<Arc> = knot.triples().iter().map(|of| (of.head.0, of.tail.0, 1.0)).chain(tail).collect();
        let options = Options { undirected: seed % 2 == 0, ..Options::default() };
        let found = Search::new(&weighted(120, &arcs), Method::Ppr, &options).unwrap().run(EntityId(0)).unwrap();
        let expected = series(Method::Ppr, 120, &valued(Method::Ppr, &walkable(&arcs, options.undirected), 0.0));
        assert!((0..).zip(expected).all(|(entity, expected)| is_close(found.value(EntityId(entity)), expected)));
    }
}

#[test]
fn far_entities_keep_their_tiny_values() {
    let graph = weighted(200, &(1..200).map(|next| (next - 1, next, 1.0)).collect::<Vec<_>>());
    let found = values(&graph, Method::Katz, Options::default()).unwrap();
    let ranks = values(&graph, Method::Ppr, Options::default()).unwrap();
    assert!(ranks.len() == 200 && ranks.windows(2).all(|pair| is_close(pair[1], 0.85 * pair[0])));
    assert_eq!(found, (0..200).map(|hops| 0.5f64.powi(hops)).collect::<Vec<_>>());
}

#[test]
fn as_models_they_ignore_direction_and_put_the_unreached_last() {
    let graph = weighted(5, &[(1, 0, 0.5), (1, 2, 0.25), (3, 4, 1.0)]);
    assert_eq!(scores("distance", &graph).unwrap()[..3], [0.0, -0.5, -0.75]);
    for method in METHODS {
        let scores = scores(&method.to_string(), &graph).unwrap();
        assert!(scores[1] > scores[2] && scores[2] > scores[3] && scores[3] == scores[4], "{method}: {scores:?}");
    }
}
