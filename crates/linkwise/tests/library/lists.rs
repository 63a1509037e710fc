//! Recall@10 and NDCG@10, against lists that are sorted in full.

use std::collections::{BTreeMap, BTreeSet};

use linkwise::graph::{GenerateOptions, Id, generate};
use linkwise::rank::{By, ListMetrics, Ties};
use linkwise::train::TaskKind;
use linkwise::{Dataset, EntityId, EvalOptions, Model, Query, Side, Triple, evaluate};
use rand::seq::SliceRandom;
use serde_json::json;

use crate::support::{all_scores, random, random_graph};

/// One entry of a list.
#[derive(Clone, Copy)]
struct Entry {
    score: f32,
    is_answer: bool,
}

/// Recall and NDCG of a list. Equal scores keep the order that they have.
fn measure(mut list: Vec<Entry>) -> [f64; 2] {
    list.sort_by(|a, b| b.score.total_cmp(&a.score));
    let answers = list.iter().filter(|entry| entry.is_answer).count();
    let places: Vec<usize> = (1..=10).zip(&list).filter(|(_, entry)| entry.is_answer).map(|(place, _)| place).collect();
    let gain = |place: usize| 1.0 / (1.0 + place as f64).log2();
    let ideal: f64 = (1..=answers.min(10)).map(gain).sum();
    [places.len() as f64 / answers as f64, places.into_iter().map(gain).sum::<f64>() / ideal]
}

/// Compares the means under each rule for ties. Realistic ties are set against many random orders.
fn assert_measured(lists: &[Vec<Entry>], found: impl Fn(Ties) -> ListMetrics) {
    let mut random = random(1);
    for (ties, orders, tolerance) in
        [(Ties::Optimistic, 1, 1e-12), (Ties::Pessimistic, 1, 1e-12), (Ties::Realistic, 200, 4e-3)]
    {
        let mut sums = [0.0; 2];
        for mut list in lists.iter().flat_map(|list| vec![list.clone(); orders]) {
            match ties {
                Ties::Realistic => list.shuffle(&mut random),
                _ => list.sort_by_key(|entry| entry.is_answer == (ties == Ties::Pessimistic)),
            }
            sums.iter_mut().zip(measure(list)).for_each(|(sum, value)| *sum += value);
        }
        let found = found(ties);
        assert_eq!(found.lists, lists.len());
        for ((name, mean), sum) in found.means.named().into_iter().zip(sums) {
            let expected = sum / (orders * lists.len()) as f64;
            assert!((mean - expected).abs() < tolerance, "{name} is {mean} in place of {expected} under {ties:?}");
        }
    }
}

/// So much is held out that some queries have more than ten answers.
fn split_at_random(entities: u32, relations: u32, triples: u32) -> Dataset {
    let whole = random_graph(entities, relations, triples, 2);
    let mut triples = whole.triples().to_vec();
    triples.shuffle(&mut random(3));
    let test = triples.split_off(triples.len() / 2);
    let valid = triples.split_off(triples.len() - 30);
    Dataset::new(whole.with_triples(triples), valid, test)
}

fn is_rival_or_answer(data: &Dataset, triple: Triple) -> bool {
    !data.train.contains(triple) && !data.valid.contains(&triple)
}

#[test]
fn a_query_is_listed_with_all_its_held_out_answers() {
    let data = split_at_random(40, 2, 1500);
    let all: Vec<EntityId> = (0..40).map(EntityId).collect();
    for (name, candidates) in [("degree", &all[..]), ("co-answer", &all[..]), ("common-neighbours", &all[5..30])] {
        let model = Model::method(name).unwrap();
        let ends = data.test.iter().flat_map(|triple| Side::BOTH.map(|side| triple.query(side)));
        let queries: BTreeSet<Query> = ends.filter(|end| candidates.contains(&end.1)).map(|end| end.0).collect();
        let queries = Vec::from_iter(queries);
        let list = |(query, scores): (&Query, Vec<f32>)| {
            let listed = candidates.iter().filter(|&&entity| is_rival_or_answer(&data, query.triple(entity)));
            let is_answer = |entity| data.test.contains(&query.triple(entity));
            listed.map(|&entity| Entry { score: scores[entity.index()], is_answer: is_answer(entity) }).collect()
        };
        let scores = all_scores(&mut model.prepare(&data.train).unwrap(), &queries);
        let lists: Vec<Vec<Entry>> = queries.iter().zip(scores).map(list).collect();
        assert_measured(&lists, |ties| {
            let options = EvalOptions { ties, candidates: Some(candidates.to_vec()), ..EvalOptions::default() };
            evaluate(&model, &data, &options).unwrap().figures.lists.unwrap()
        });
    }
}

#[test]
fn a_pair_is_listed_with_all_its_held_out_relations() {
    let data = split_at_random(10, 30, 900);
    let model = Model::method("degree").unwrap();
    let mut predictor = model.prepare(&data.train).unwrap();
    let mut lists = BTreeMap::new();
    for &held in &data.test {
        let all = data.train.relations().iter().map(|(relation, _)| Triple { relation, ..held });
        let listed: Vec<Triple> = all.filter(|&triple| is_rival_or_answer(&data, triple)).collect();
        let scores = predictor.score(&listed, Side::Tail).unwrap();
        let entry = |(triple, score)| Entry { score, is_answer: data.test.contains(triple) };
        lists.insert([held.head, held.tail], listed.iter().zip(scores).map(entry).collect());
    }
    assert_measured(&Vec::from_iter(lists.into_values()), |ties| {
        let options = EvalOptions { ties, task: Some(TaskKind::Relation), ..EvalOptions::default() };
        evaluate(&model, &data, &options).unwrap().figures.lists.unwrap()
    });
}

#[test]
fn an_answer_with_fixed_negatives_has_a_list_of_its_own() {
    let data = generate(&GenerateOptions { relations: 30, negatives: 40, ..GenerateOptions::sized(300, 1500) });
    let options = EvalOptions { ties: Ties::Pessimistic, sample: Some(20), ..EvalOptions::default() };
    let figures = evaluate(&Model::method("degree").unwrap(), &data.unwrap().data, &options).unwrap().figures;
    let lists = figures.lists.unwrap();
    assert_eq!((lists.lists, lists.means.recall_at_10), (40, figures.metrics.means.hits_at_10));
}

#[test]
fn lists_are_measured_only_where_they_are_whole() {
    let data = split_at_random(40, 2, 600);
    let run = |options| evaluate(&Model::method("degree").unwrap(), &data, &options).unwrap();
    let divided = run(EvalOptions { by: vec![By::Side, By::Degree], ..EvalOptions::default() });
    let tails = run(EvalOptions { side: Some(Side::Tail), ..EvalOptions::default() });
    assert!(tails.figures.lists.is_some() && divided.by[&By::Side][1].lists == tails.figures.lists);
    assert!(divided.by[&By::Degree].iter().all(|group| group.lists.is_none()));
    let sampled = json!(run(EvalOptions { sample: Some(50), ..EvalOptions::default() }));
    assert_eq!(sampled.get("ndcg@10"), Some(&json!(null)));
}
