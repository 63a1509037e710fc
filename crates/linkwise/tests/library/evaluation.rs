//! One test for each rule of the ranking protocol.

use linkwise::graph::Inference;
use linkwise::model::Device;
use linkwise::model::nbfnet::Nbfnet;
use linkwise::rank::{By, FalseTriples, Metrics, Rank, Separation, Split, Ties};
use linkwise::{Dataset, EntityId, Error, EvalOptions, Graph, Isa, Model, PredictOptions, Side, Triple, evaluate};
use rand::seq::IndexedRandom;

use crate::support::*;

/// A model that gives every entity this score.
fn constant(graph: &Graph, score: f32) -> Model {
    let mut model = nbfnet(small(), graph, 0);
    tensor_mut(&mut model, "mlp.2.weight").fill(0.0);
    tensor_mut(&mut model, "mlp.2.bias").fill(score);
    model
}

/// Eleven entities, of which the last has no edge.
fn chain(valid: Vec<Triple>, test: Vec<Triple>) -> Dataset {
    Dataset::new(numbered(11, 2, (0..9).map(|at| triple(at, 0, at + 1)).collect()), valid, test)
}

fn ranks(data: &Dataset, options: &EvalOptions) -> Vec<f64> {
    let evaluation = evaluate(&constant(&data.train, 1.0), data, options).unwrap();
    evaluation.ranks.iter().map(|rank| rank.value(options.ties)).collect()
}

#[test]
fn a_constant_model_gets_the_middle_rank_and_the_other_rules_get_the_ends() {
    let data = chain(vec![], vec![triple(9, 0, 0)]);
    let with = |ties| ranks(&data, &EvalOptions { ties, ..EvalOptions::default() });
    assert_eq!([Ties::Realistic, Ties::Optimistic, Ties::Pessimistic].map(with), [[6.0; 2], [1.0; 2], [11.0; 2]]);
    let metrics = evaluate(&constant(&data.train, 1.0), &data, &EvalOptions::default()).unwrap().figures.metrics;
    assert_eq!((metrics.means.mr, metrics.tied, metrics.queries), (6.0, 1.0, 2));
}

#[test]
fn the_answers_of_every_split_are_filtered() {
    // (0, r, ?) also has the answers 1 in train, 3 in valid and 4 in test; (?, r, 5) has 4 in train.
    let data = chain(vec![triple(0, 0, 3)], vec![triple(0, 0, 5), triple(0, 0, 4)]);
    let options = EvalOptions { ties: Ties::Pessimistic, ..EvalOptions::default() };
    assert_eq!(ranks(&data, &options)[..2], [8.0, 10.0]);
    assert_eq!(ranks(&data, &EvalOptions { split: Split::Valid, ..options }), [8.0, 10.0]);
}

#[test]
fn an_inductive_test_is_ranked_on_the_inference_graph_with_its_own_filter() {
    let graph = numbered(5, 2, vec![triple(0, 0, 1), triple(2, 0, 3)]);
    let inference = Some(Inference { graph, valid: vec![triple(0, 0, 2)] });
    let data = Dataset { inference, ..chain(vec![triple(0, 0, 3)], vec![triple(0, 0, 4)]) };
    assert_eq!(ranks(&data, &EvalOptions { ties: Ties::Pessimistic, ..EvalOptions::default() }), [3.0, 5.0]);
}

#[test]
fn a_score_that_is_not_finite_is_an_error() {
    let data = chain(vec![], vec![triple(9, 0, 0)]);
    let mut in_a_layer = nbfnet(small(), &data.train, 0);
    tensor_mut(&mut in_a_layer, "layers.1.linear.bias")[0] = f32::NAN;
    let models = [constant(&data.train, f32::NAN), constant(&data.train, f32::INFINITY), in_a_layer];
    for model in Isa::available().into_iter().flat_map(|isa| models.clone().map(|model| model.on(Device::Cpu(isa)))) {
        assert!(matches!(evaluate(&model, &data, &EvalOptions::default()), Err(Error::NotFinite(_))));
        assert!(matches!(model.prepare(&data.train).unwrap().score(&data.test, Side::Tail), Err(Error::NotFinite(_))));
    }
}

#[test]
fn triples_of_the_graph_are_not_test_triples() {
    let (lone, overlapping) = (chain(vec![], vec![]), chain(vec![], vec![triple(0, 0, 1), triple(9, 0, 0)]));
    let model = constant(&lone.train, 1.0);
    assert!(evaluate(&model, &lone, &EvalOptions::default()).unwrap_err().to_string().contains("`split`"));
    let evaluation = evaluate(&model, &overlapping, &EvalOptions::default()).unwrap();
    assert_eq!((evaluation.counts.in_graph, evaluation.ranks.len()), (1, 2));
}

#[test]
fn unseen_entities_and_relations_are_ranked_and_counted() {
    let data = chain(vec![], vec![triple(0, 0, 10), triple(3, 1, 5)]);
    let model = nbfnet(small(), &data.train, 0);
    let all = evaluate(&model, &data, &EvalOptions::default()).unwrap();
    assert_eq!((all.ranks.len(), all.counts.unseen_entity, all.counts.unlearned_relation), (4, 1, 2));
    assert_eq!(all.ranks[2].value(Ties::Realistic), 6.0);
    assert_eq!(
        evaluate(&model, &data, &EvalOptions { seen_only: true, ..EvalOptions::default() }).unwrap().ranks.len(),
        2
    );
}

#[test]
fn candidates_restrict_the_asked_end() {
    let data = chain(vec![], vec![triple(0, 0, 5)]);
    let candidates = Some([5, 1, 7, 8, 7].map(EntityId).to_vec());
    assert_eq!(ranks(&data, &EvalOptions { candidates, ties: Ties::Pessimistic, ..EvalOptions::default() }), [3.0]);
}

#[test]
fn predict_score_and_eval_agree_for_both_directions() {
    let graph = random_graph(60, 3, 200, 1);
    let test = graph.triples()[17];
    let data = Dataset::new(
        graph.with_triples(graph.triples().iter().copied().filter(|other| *other != test).collect()),
        vec![],
        vec![test],
    );
    let model = nbfnet(Nbfnet::default(), &graph, 0);
    let mut predictor = model.prepare(&data.train).unwrap();
    let options = EvalOptions { ties: Ties::Optimistic, ..EvalOptions::default() };
    for rank in evaluate(&model, &data, &options).unwrap().ranks {
        assert_eq!(rank.score, Some(predictor.score(&[test], rank.side).unwrap()[0]));
        // The protocol ranks against the asked entity and against mirrors, which `predict` leaves out by default.
        let everything = PredictOptions { k: 99, include_known: true, ..PredictOptions::default() };
        let mut answers = predictor.predict(&[test.query(rank.side).0], &everything).unwrap().remove(0);
        answers.retain(|answer| !answer.known);
        let answer = answers[rank.better as usize];
        assert_eq!((answer.triple, Some(answer.score), answers.len()), (test, rank.score, rank.rivals as usize + 1));
    }
}

#[test]
fn popularity_and_breakdowns_are_computed_on_the_same_queries() {
    let graph = numbered(6, 1, vec![triple(0, 0, 5), triple(1, 0, 5), triple(2, 0, 4)]);
    let data = Dataset::new(graph, vec![], vec![triple(3, 0, 4)]);
    let options = EvalOptions { by: vec![By::Side, By::Degree], ..EvalOptions::default() };
    let evaluation = evaluate(&Model::method("degree").unwrap(), &data, &options).unwrap();
    // The tail loses to 5 alone. The head loses to 0 and 1, and ties with 4 and 5.
    let mean_ranks =
        |by| evaluation.by[&by].iter().map(|part| (part.group.as_str(), part.metrics.means.mr)).collect::<Vec<_>>();
    assert_eq!(mean_ranks(By::Side), [("head", 4.0), ("tail", 2.0)]);
    assert_eq!(mean_ranks(By::Degree), [("0", 4.0), ("1", 2.0)]);
    assert_eq!(evaluation.baseline.metrics, evaluation.figures.metrics);
}

fn rank(number: u32, rivals: u32, better: u32, tied: u32) -> Rank {
    let mut rank = Rank::unscored(triple(number, 0, 0), Side::Tail, rivals);
    rank.better = better;
    rank.tied = tied;
    rank
}

#[test]
fn sampled_hits_are_the_mean_of_many_draws() {
    let mut random = random(0);
    for (rivals, better, tied) in [(500, 90, 0), (500, 40, 100), (30, 12, 0), (60, 11, 3)] {
        let places: Vec<f64> = (0..rivals)
            .map(|at| {
                if at < better {
                    1.0
                } else if at < better + tied {
                    0.5
                } else {
                    0.0
                }
            })
            .collect();
        let hits = (0..4000).filter(|_| 1.0 + places.sample(&mut random, 49).sum::<f64>() <= 10.0).count();
        let found = Metrics::new(&[rank(0, rivals, better, tied)], Ties::Realistic).means.hits_at_10_of_50;
        assert!((found - hits as f64 / 4000.0).abs() < 0.025, "{found} against {hits} of 4000");
    }
}

#[test]
fn intervals_count_a_triple_once() {
    let ranks: Vec<_> = (0..100).map(|number| rank(number, 50, number % 2 * 20, 0)).collect();
    let interval = |ranks: &[Rank]| Metrics::new(ranks, Ties::Realistic).intervals.hits_at_1;
    assert!((interval(&ranks)[1] - (0.5 + 1.96 * 0.5 / 99f64.sqrt())).abs() < 1e-4);
    assert_eq!(interval(&ranks), interval(&[&ranks[..], &ranks].concat()));
}

#[test]
fn auroc_and_average_precision_follow_their_definitions() {
    let found = Separation::new(&[3.0, 2.0, 1.0], &[2.0, 0.0]);
    assert!((found.auroc - 4.5 / 6.0).abs() < 1e-12);
    assert!((found.average_precision - (1.0 + 2.0 / 3.0 + 3.0 / 4.0) / 3.0).abs() < 1e-12);
    let data = chain(vec![], vec![triple(9, 0, 0)]);
    let with = |false_triples| {
        evaluate(&constant(&data.train, 1.0), &data, &EvalOptions { false_triples, ..EvalOptions::default() })
    };
    assert_eq!(with(FalseTriples::Sampled).unwrap().figures.separation.unwrap().auroc, 0.5);
    assert!(with(FalseTriples::Given(vec![triple(0, 0, 1)])).unwrap_err().to_string().contains("stated as true"));
}

#[test]
fn relations_are_matched_by_name_and_unknown_ones_are_refused() {
    let facts = [("a", "likes", "b"), ("b", "knows", "c"), ("c", "likes", "d")];
    let (graph, reordered) = (Graph::from_named(facts), Graph::from_named([facts[1], facts[2], facts[0]]));
    let model = nbfnet(small(), &graph, 0);
    let score = |graph: &Graph| {
        let [head, tail] = ["a", "c"].map(|text| graph.entities().get(text).unwrap());
        let asked = Triple { head, relation: graph.relations().get("likes").unwrap(), tail };
        model.prepare(graph).unwrap().score(&[asked], Side::Head).unwrap()[0]
    };
    assert!((score(&graph) - score(&reordered)).abs() < 1e-5);
    assert!(model.prepare(&Graph::from_named([("a", "owns", "b")])).err().unwrap().to_string().contains("'owns'"));
}
