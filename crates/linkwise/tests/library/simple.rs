//! The simple methods, against their definitions in dense matrices of double precision.

use std::collections::BTreeSet;

use linkwise::graph::Id;
use linkwise::model::Question;
use linkwise::model::simple::SimpleMethod;
use linkwise::{EntityId, Graph, Kind, Model, Query, RelationId, Side};
use rand::RngExt;

use crate::support::{all_scores, numbered, on_threads, random, random_graph, reordered, triple};

type Matrix = Vec<Vec<f64>>;

fn matrix(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|row| (0..columns).map(|column| entry(row, column)).collect()).collect()
}

fn transpose(of: &Matrix) -> Matrix {
    matrix(of[0].len(), of.len(), |row, column| of[column][row])
}

fn product(left: &Matrix, right: &Matrix) -> Matrix {
    matrix(left.len(), right[0].len(), |row, column| left[row].iter().zip(right).map(|(a, b)| a * b[column]).sum())
}

/// (square + penalty · I)⁻¹, by Gauss-Jordan elimination.
fn penalised_inverse(square: &Matrix, penalty: f64) -> Matrix {
    let size = square.len();
    let mut rows = matrix(size, 2 * size, |row, column| match column.checked_sub(size) {
        Some(right) => f64::from(row == right),
        None => square[row][column] + penalty * f64::from(row == column),
    });
    for pivot in 0..size {
        let scaled: Vec<f64> = rows[pivot].iter().map(|entry| entry / rows[pivot][pivot]).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&scaled).for_each(|(entry, other)| *entry -= factor * other);
        }
        rows[pivot] = scaled;
    }
    rows.into_iter().map(|row| row[size..].to_vec()).collect()
}

fn kinds(graph: &Graph) -> Vec<Kind> {
    graph.relations().iter().flat_map(|(relation, _)| Side::BOTH.map(|side| Kind::new(relation, side))).collect()
}

fn queries_of(graph: &Graph, kind: Kind) -> Vec<Query> {
    graph.entities().iter().map(|(source, _)| Query { source, kind }).collect()
}

fn all_queries(graph: &Graph) -> Vec<Query> {
    kinds(graph).into_iter().flat_map(|kind| queries_of(graph, kind)).collect()
}

/// Sources by answers.
fn adjacency(graph: &Graph, kind: Kind) -> Matrix {
    let size = graph.entities().len();
    let fact = |source, answer| Query { source: Id::from_index(source), kind }.triple(Id::from_index(answer));
    matrix(size, size, |source, answer| f64::from(graph.contains(fact(source, answer))))
}

fn scores(name: &str, graph: &Graph, queries: &[Query]) -> Vec<Vec<f32>> {
    all_scores(&mut Model::method(name).unwrap().prepare(graph).unwrap(), queries)
}

fn assert_close(found: &[Vec<f32>], expected: &[Vec<f64>], what: &str) {
    assert_eq!(found.len(), expected.len());
    for (&found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
        let error = (f64::from(found) - expected).abs();
        assert!(error <= 1e-7 + 1e-5 * expected.abs(), "{what}: {found} in place of {expected}");
    }
}

fn assert_defined_by(name: &str, graph: &Graph, definition: impl Fn(Kind) -> Matrix) {
    let expected: Matrix = kinds(graph).into_iter().flat_map(definition).collect();
    assert_close(&scores(name, graph, &all_queries(graph)), &expected, name);
}

/// Sparse and dense ones, with loops, parallel edges, isolated entities, a hub and a relation without triples.
fn graphs() -> Vec<Graph> {
    let star = (1..20).map(|leaf| triple(0, leaf % 2, leaf)).chain([triple(3, 0, 4), triple(5, 1, 7)]).collect();
    vec![
        random_graph(30, 4, 40, 1),
        random_graph(12, 5, 250, 2),
        random_graph(80, 1, 400, 3),
        random_graph(14, 40, 300, 4),
        numbered(22, 3, star),
        numbered(1, 1, vec![triple(0, 0, 0)]),
    ]
}

#[test]
fn shared_neighbours_are_summed_as_defined() {
    for graph in graphs() {
        let size = graph.entities().len();
        let mut neighbours = vec![BTreeSet::new(); size];
        for fact in graph.triples().iter().filter(|fact| fact.head != fact.tail) {
            neighbours[fact.head.index()].insert(fact.tail.index());
            neighbours[fact.tail.index()].insert(fact.head.index());
        }
        let check = |name: &str, weight: fn(f64) -> f64| {
            let sum = |a: usize, b: usize| -> f64 {
                neighbours[a].intersection(&neighbours[b]).map(|&shared| weight(neighbours[shared].len() as f64)).sum()
            };
            assert_defined_by(name, &graph, |_| matrix(size, size, |a, b| if a == b { 0.0 } else { sum(a, b) }));
        };
        check("common-neighbours", |_| 1.0);
        check("adamic-adar", |degree| 1.0 / degree.ln());
        check("resource-allocation", |degree| 1.0 / degree);
    }
}

#[test]
fn pair_ridge_is_ease_on_the_linked_pairs() {
    for graph in graphs() {
        let size = graph.entities().len();
        let links: Vec<Matrix> = kinds(&graph).into_iter().map(|kind| adjacency(&graph, kind)).collect();
        let pairs = matrix(size * size, links.len(), |pair, kind| links[kind][pair / size][pair % size]);
        let no_loops =
            matrix(size * size, links.len(), |pair, kind| pairs[pair][kind] * f64::from(pair / size != pair % size));
        let inverse = penalised_inverse(&product(&transpose(&no_loops), &no_loops), 30.0);
        let weights =
            matrix(links.len(), links.len(), |a, b| if a == b { 0.0 } else { -inverse[a][b] / inverse[b][b] });
        let expected = product(&pairs, &weights);
        assert_defined_by("pair-ridge", &graph, |kind| matrix(size, size, |a, b| expected[a * size + b][kind.index()]));
    }
}

/// The scores, with zeros for pairs that other relations link if none of this relation's pairs is such a pair.
fn without_excluded(graph: &Graph, kind: Kind, scores: Matrix) -> Matrix {
    let others = graph.triples().iter().filter(|fact| fact.relation != kind.relation());
    let linked: BTreeSet<[usize; 2]> =
        others.flat_map(|&fact| [fact, fact.mirror()]).map(|fact| [fact.head.index(), fact.tail.index()]).collect();
    let own = adjacency(graph, kind);
    let is_exclusive = linked.iter().all(|&[a, b]| own[a][b] == 0.0);
    matrix(own.len(), own.len(), |a, b| if is_exclusive && linked.contains(&[a, b]) { 0.0 } else { scores[a][b] })
}

#[test]
fn co_answer_is_the_ridge_of_each_relation() {
    for graph in graphs() {
        assert_defined_by("co-answer", &graph, |kind| {
            let answers = adjacency(&graph, kind);
            let gram = product(&answers, &transpose(&answers));
            let penalty = 1.5 * (graph.relation_size(kind.relation()).max(1) as f64).sqrt();
            without_excluded(&graph, kind, product(&product(&gram, &penalised_inverse(&gram, penalty)), &answers))
        });
    }
}

#[test]
fn a_film_that_was_only_seen_is_not_offered() {
    let likes = [("ann", "likes", "up"), ("bob", "likes", "up"), ("bob", "likes", "it"), ("bob", "likes", "us")];
    let graph = Graph::from_named(likes.into_iter().chain([("ann", "saw", "it")]));
    let entity = |name| graph.entities().get(name).unwrap();
    let query = Query { source: entity("ann"), kind: Kind::new(RelationId(0), Side::Tail) };
    let row = &scores("co-answer", &graph, &[query])[0];
    assert!(row[entity("us").index()] > 0.0);
    assert_eq!(row[entity("it").index()], 0.0);
}

#[test]
fn a_relation_that_is_too_large_for_the_ridge_is_walked() {
    let graph = random_graph(5000, 1, 20_000, 5);
    let count_paths = |query: &Query| {
        let mut sums = vec![0.0; graph.entities().len()];
        for shared in graph.answers(*query) {
            let peers = graph.answers(Query { source: shared, kind: query.kind.inverse() });
            let peer_count = peers.len();
            for answers in peers.map(|peer| graph.answers(Query { source: peer, ..*query })) {
                let weight = 1.0 / (peer_count * answers.len()) as f64;
                answers.for_each(|answer| sums[answer.index()] += weight);
            }
        }
        sums
    };
    let queries: Vec<Query> = all_queries(&graph).into_iter().step_by(250).collect();
    let expected: Matrix = queries.iter().map(count_paths).collect();
    assert!(expected.iter().flatten().any(|&sum| sum > 0.0));
    assert_close(&scores("co-answer", &graph, &queries), &expected, "the walk");
}

#[test]
fn pair_ridge_finds_a_twin_among_thousands_of_relations() {
    let relations = 30_000;
    // One pair has every relation. Ten more have the first and the last, and one has only the first.
    let mut facts: Vec<_> = (0..relations).map(|relation| triple(0, relation, 1)).collect();
    facts.extend((2..12).flat_map(|tail| [triple(0, 0, tail), triple(0, relations - 1, tail)]));
    facts.push(triple(12, 0, 13));
    let query = Query { source: EntityId(12), kind: Kind::new(RelationId(relations - 1), Side::Tail) };
    let row = &scores("pair-ridge", &numbered(14, relations, facts), &[query])[0];
    assert!(row[13] > 0.2 && row[..13].iter().all(|&score| score == 0.0), "{row:?}");
}

#[test]
fn a_few_candidates_score_as_they_do_among_all() {
    let mut random = random(6);
    for graph in graphs() {
        let queries = all_queries(&graph);
        let entities = graph.entities().len() as u32;
        for (method, count) in SimpleMethod::ALL.iter().flat_map(|method| [0, 1, 40].map(|count| (method, count))) {
            let mut predictor = Model::method(method.name()).unwrap().prepare(&graph).unwrap();
            let mut draw = || (0..count).map(|_| EntityId(random.random_range(0..entities))).collect();
            let questions: Vec<_> = queries.iter().map(|&query| Question { query, candidates: draw() }).collect();
            let together = predictor.answer(&questions).unwrap();
            let rows = all_scores(&mut predictor, &queries);
            for ((question, found), row) in questions.iter().zip(together).zip(rows) {
                let expected: Vec<f32> = question.candidates.iter().map(|candidate| row[candidate.index()]).collect();
                assert_eq!(found, expected, "{}", method.name());
                assert_eq!(predictor.answer(std::slice::from_ref(question)).unwrap(), [expected]);
            }
        }
    }
}

#[test]
fn neither_the_order_of_the_file_nor_the_threads_change_a_score() {
    // The last is too sparse for co-answer's ridge.
    for graph in [random_graph(90, 2, 1500, 7), random_graph(14, 40, 900, 8), random_graph(1000, 1, 4000, 9)] {
        let other = reordered(&graph);
        let entity = |id| other.entities().get(graph.entities().text(id)).unwrap();
        let relation = |id| other.relations().get(graph.relations().text(id)).unwrap();
        let queries = all_queries(&graph);
        let translate = |&Query { source, kind }: &Query| Query {
            source: entity(source),
            kind: Kind::new(relation(kind.relation()), kind.toward()),
        };
        let translated: Vec<Query> = queries.iter().map(translate).collect();
        for name in SimpleMethod::ALL.iter().map(|method| method.name()) {
            let expected = on_threads(1, || scores(name, &graph, &queries));
            for (row, expected) in on_threads(3, || scores(name, &other, &translated)).iter().zip(expected) {
                let found: Vec<f32> = graph.entities().iter().map(|(id, _)| row[entity(id).index()]).collect();
                assert_eq!(found, expected, "{name}");
            }
        }
    }
}
