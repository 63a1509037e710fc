//! Neural LP and DRUM: scores, gradients and importances against the dense twin, and the rules that they learn.

use linkwise::model::rules::{Atom, Coverage, Drum, NeuralLp, Rule};
use linkwise::model::{Architecture, Batch, ModelKind, Question, WeighedEdge};
use linkwise::parameters::Gradient;
use linkwise::{Dataset, EvalOptions, Graph, Loss, Model, Settings, Side, Triple, evaluate, train};

use crate::rules_dense::DenseRules;
use crate::support::*;

const LEARNERS: [ModelKind; 2] = [ModelKind::NeuralLp, ModelKind::Drum];

/// Both learners, with weights large enough for their attention to be far from even.
fn untrained(graph: &Graph, layers: usize) -> [Model; 2] {
    [Architecture::NeuralLp(NeuralLp { dim: 3, layers }), Architecture::Drum(Drum { dim: 3, layers })].map(|shape| {
        let mut model = Model::new(shape, graph, layers as u64).unwrap();
        model.parameters_mut().values_mut().iter_mut().for_each(|value| *value *= 3.0);
        model
    })
}

fn trained(kind: ModelKind, data: &Dataset, steps: u64) -> Model {
    train(data, &Settings { model: Some(kind), dim: Some(16), max_steps: Some(steps), ..Settings::default() }).unwrap()
}

fn atoms(body: &[(&str, Side)]) -> Vec<Atom> {
    body.iter().map(|&(relation, toward)| Atom { relation: relation.to_owned(), toward }).collect()
}

#[test]
fn scores_match_the_dense_twin() {
    for seed in 0..8 {
        let graph = random_graph(20, 3, 8 + 4 * seed, seed.into());
        let kinds = [Side::Head, Side::Tail].into_iter().cycle();
        let queries: Vec<_> = (0..20).zip(kinds).map(|(id, side)| triple(id, id % 3, id).query(side).0).collect();
        for model in untrained(&graph, 1 + seed as usize % 4) {
            let dense = DenseRules::new(&model, &graph);
            for (&query, scores) in queries.iter().zip(all_scores(&mut model.prepare(&graph).unwrap(), &queries)) {
                assert!(relative_error(&scores, &dense.prediction(query)) < 1e-5);
            }
        }
    }
}

#[test]
fn gradients_match_finite_differences_on_the_graph_without_the_batch() {
    for layers in 1..=3 {
        let graph = random_graph(9, 2, 26, layers as u64);
        let hidden: Vec<Triple> = graph.triples().iter().copied().step_by(4).collect();
        let rest = graph.with_triples(graph.triples().iter().copied().filter(|of| !hidden.contains(of)).collect());
        // The last is a stated fact, so that even a single step has an answer to reach.
        let asked: Vec<_> =
            hidden.iter().chain(&rest.triples()[..1]).flat_map(|of| Side::BOTH.map(|side| of.query(side))).collect();
        let questions = asked.iter().map(|&(query, answer)| Question { query, candidates: vec![answer] }).collect();
        let batch = Batch { questions, hidden, loss: Loss::Softmax, weight: 0.25, ..Batch::default() };
        let loss_of =
            |dense: &DenseRules| -> f64 { asked.iter().map(|&(query, answer)| 0.25 * dense.loss(query, answer)).sum() };
        for model in untrained(&graph, layers) {
            let (mut gradient, mut dense) = (Gradient::zeros(model.parameters()), DenseRules::new(&model, &rest));
            let loss = on_threads(3, || model.learner(&graph)?.gradient(model.parameters(), &batch, &mut gradient));
            assert!(relative_error(&[loss.unwrap()], &[loss_of(&dense)]) < 1e-5);
            for tensor in model.parameters().tensors() {
                let slope = |at: usize| {
                    let [less, more, _] = [-1e-5, 2e-5, -1e-5].map(|step| {
                        dense.tensors.get_mut(&tensor.name).unwrap()[at] += step;
                        loss_of(&dense)
                    });
                    (more - less) / 2e-5
                };
                let sampled = (0..tensor.span.range().len()).step_by(if tensor.shape.len() == 2 { 5 } else { 1 });
                let found: Vec<f32> = sampled.clone().map(|at| gradient[tensor.span][at]).collect();
                let expected: Vec<f64> = sampled.map(slope).collect();
                assert!(expected.iter().any(|slope| slope.abs() > 1e-5), "{} has no effect", tensor.name);
                assert!(relative_error(&found, &expected) < 1e-3, "{}: {found:?} for {expected:?}", tensor.name);
            }
        }
    }
}

#[test]
fn importances_match_finite_differences_with_the_divisors_fixed() {
    let (graph, asked) = (random_graph(10, 2, 40, 3), triple(1, 0, 7));
    for model in untrained(&graph, 3) {
        let (mut dense, (query, answer), mut mattered) = (DenseRules::new(&model, &graph), asked.query(Side::Head), 0);
        let (score, layers) = model.prepare(&graph).unwrap().importances(asked, Side::Head).unwrap();
        assert!((f64::from(score) - dense.prediction(query)[answer.0 as usize]).abs() < 1e-6);
        assert!(dense.prediction(query)[answer.0 as usize] > 0.0);
        for (step, edges) in layers.into_iter().enumerate() {
            for WeighedEdge { from, kind, to, importance } in edges {
                let [less, more] = [-1e-6, 1e-6].map(|change| {
                    dense.nudge = Some((step, (from, kind, to), 1.0 + change));
                    dense.prediction(query)[answer.0 as usize]
                });
                assert!((f64::from(importance) - (more - less) / 2e-6).abs() < 1e-9 + 1e-4 * f64::from(importance));
                mattered += usize::from(importance > 1e-7);
            }
        }
        assert!(mattered > 10, "only {mattered} edges mattered");
    }
}

#[test]
fn a_planted_rule_is_learned_first_explains_and_carries_over_to_other_entities() {
    let data = planted_rule(300, 0);
    for kind in LEARNERS {
        let model = Model::from_bytes(&trained(kind, &data, 300).to_bytes()).unwrap();
        for side in Side::BOTH {
            let first = model.rules("r02", side, 3, None).unwrap().remove(0);
            assert_eq!(first.body, atoms(&[("r00", Side::Tail), ("r01", Side::Tail)]), "{kind} {side:?}");
        }
        let strangers = planted_rule(200, 1);
        assert!(evaluate(&model, &strangers, &EvalOptions::default()).unwrap().figures.metrics.means.mrr > 0.9);
        let mut predictor = model.prepare(&data.train).unwrap();
        let stated = data.train.triples().iter().filter(|triple| triple.relation.0 == 2);
        for &asked in data.test.iter().take(10).chain(stated.take(10)) {
            let explanation = predictor.explain(asked, Side::Tail, 3).unwrap();
            let first = &explanation.paths[0];
            let walked: Vec<_> = first.steps.iter().map(|step| (step.triple.relation.0, step.toward)).collect();
            assert_eq!(walked, [(0, Side::Tail), (1, Side::Tail)], "{kind}: {explanation:?}");
            assert!(first.score_without < explanation.score, "{kind}: {explanation:?}");
            assert!(explanation.paths.iter().flat_map(|path| &path.steps).all(|step| data.train.contains(step.triple)));
        }
    }
}

/// On a ring each entity has one edge of each kind, so no step is rescaled, and an entity's score is the sum of the
/// confidences of the bodies that end at it.
#[test]
fn confidences_add_up_to_the_scores() {
    let graph = numbered(9, 1, (0..9).map(|id| triple(id, 0, (id + 1) % 9)).collect());
    for (model, chains) in untrained(&graph, 3).into_iter().zip([1.0, 3.0]) {
        let query = triple(0, 0, 0).query(Side::Tail).0;
        let (rules, scores) =
            (model.rules("r00", Side::Tail, 99, None).unwrap(), DenseRules::new(&model, &graph).prediction(query));
        assert!(rules.len() == 2 + 4 + 8 && rules.is_sorted_by(|a, b| a.confidence >= b.confidence));
        let end =
            |rule: &Rule| rule.body.iter().map(|atom| if atom.toward == Side::Tail { 1 } else { 8 }).sum::<usize>() % 9;
        for (entity, score) in scores.into_iter().enumerate().skip(1) {
            let sum: f64 = rules.iter().filter(|rule| end(rule) == entity).map(|rule| rule.confidence).sum();
            assert!((sum * chains - score).abs() < 1e-5);
        }
    }
}

#[test]
fn a_graph_leaves_out_the_rules_that_it_cannot_follow_and_changes_no_confidence() {
    let graph = Graph::from_named([
        ("ann", "born", "oslo"),
        ("oslo", "in", "norway"),
        ("bob", "citizen", "norway"),
        ("bob", "born", "oslo"),
    ]);
    for model in untrained(&graph, 2) {
        for side in Side::BOTH {
            let mut expected = model.rules("citizen", side, 99, None).unwrap();
            expected.retain(|rule| rule.coverage(&graph).support > 0);
            assert_eq!(expected.len(), 2);
            assert_eq!(model.rules("citizen", side, 99, Some(&graph)).unwrap(), expected);
        }
    }
}

#[test]
fn coverage_counts_distinct_pairs() {
    let graph = Graph::from_named([
        ("ann", "parent", "cy"),
        ("ann", "parent", "di"),
        ("bob", "parent", "cy"),
        ("bob", "parent", "di"),
        ("ann", "spouse", "bob"),
    ]);
    let rule = |body| Rule { relation: "spouse".to_owned(), body: atoms(body), confidence: 1.0 };
    let coverage = rule(&[("parent", Side::Tail), ("parent", Side::Head)]).coverage(&graph);
    assert_eq!((coverage, coverage.precision()), (Coverage { pairs: 4, support: 1 }, Some(0.25)));
    assert_eq!(rule(&[("absent", Side::Tail)]).coverage(&graph).precision(), None);
}

#[test]
fn training_repeats_and_refuses_settings_that_it_would_ignore() {
    let data = planted_rule(100, 0);
    for kind in LEARNERS {
        let bytes = || on_threads(3, || trained(kind, &data, 10).to_bytes());
        assert!(bytes() == bytes());
        let settings = Settings { model: Some(kind), negatives: Some(8), ..Settings::default() };
        assert!(train(&data, &settings).unwrap_err().to_string().contains("has no setting negatives"));
    }
}
