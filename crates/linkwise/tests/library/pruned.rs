//! The pruned search against its plain twin, and as a model that learns and explains.

use linkwise::model::nbfnet::{Aggregate, Beam, EdgeVectors, Message, Nbfnet};
use linkwise::model::{Architecture, Device, Question, WeighedEdge};
use linkwise::{EntityId, EvalOptions, Graph, Isa, Kind, Model, Query, RelationId, Settings, Side, evaluate, train};
use proptest::prelude::*;
use proptest::sample::select;

use crate::dense::{Dense, Nudge, Weights, assert_slopes, softmax_loss};
use crate::exactness::{gradient_of, random_batch};
use crate::pruned_plain::pruned_scores;
use crate::support::*;
use crate::training::quick;

prop_compose! {
    fn shapes()(
        dim in select(&[6, 18][..]),
        layers in 1..6usize,
        message in select(&[Message::DistMult, Message::Rotate][..]),
        aggregate in select(&[Aggregate::Pna, Aggregate::Pna, Aggregate::Sum, Aggregate::Mean, Aggregate::Max][..]),
        edge_vectors in select(&[EdgeVectors::Table, EdgeVectors::Query, EdgeVectors::Ends][..]),
    ) -> Nbfnet {
        Nbfnet { dim, layers, message, aggregate, edge_vectors, ..Nbfnet::default() }
    }
}

fn budget(graph: &Graph, beam: usize) -> (usize, usize) {
    let nodes = beam.min(graph.entities().len());
    (nodes, (nodes * 2 * graph.triples().len()).div_ceil(graph.entities().len()))
}

/// A random graph in which the first entity also has an edge from half of the others.
fn with_hub(nodes: u32, triples: u32, seed: u64) -> Graph {
    let graph = random_graph(nodes, 3, triples, seed);
    graph.with_triples(graph.triples().iter().copied().chain((0..nodes / 2).map(|node| triple(node, 0, 0))).collect())
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn scores_equal_the_plain_twins(
        shape in shapes(), beam in 1..9usize, nodes in 2..90u32, triples in 20..120u32, seed in 0..1000u64,
    ) {
        let graph = with_hub(nodes, triples, seed);
        let model = nbfnet(Nbfnet { prune: Beam::Entities(beam), ..shape }, &graph, seed);
        let (dense, questions) = (Dense::new(&model, &graph, &[]), random_batch(&graph, 3, seed).questions);
        let queries: Vec<_> = questions.iter().map(|question| question.query).collect();
        let expected: Vec<_> = queries.iter().map(|&query| pruned_scores(&dense, query, budget(&graph, beam))).collect();
        for isa in Isa::available() {
            let mut predictor = model.clone().on(Device::Cpu(isa)).prepare(&graph).unwrap();
            let (ranked, picked) = (all_scores(&mut predictor, &queries), predictor.answer(&questions).unwrap());
            for (index, question) in questions.iter().enumerate() {
                prop_assert!(relative_error(&ranked[index], &expected[index]) < 1e-3);
                let from_ranking: Vec<_> = question.candidates.iter().map(|id| ranked[index][id.0 as usize]).collect();
                prop_assert_eq!(&picked[index], &from_ranking);
            }
        }
    }

    #[test]
    fn gradients_equal_finite_differences_of_the_plain_twin(
        shape in shapes(), beam in 2..9usize, nodes in 6..20u32, triples in 15..35u32, seed in 0..1000u64,
    ) {
        let graph = with_hub(nodes, triples, seed);
        let model = nbfnet(Nbfnet { prune: Beam::Entities(beam), dim: 6, ..shape }, &graph, seed);
        let batch = random_batch(&graph, 3, seed);
        let dense = Dense::new(&model, &graph, &batch.hidden);
        let loss = |weights: &Weights| {
            let mut dense = dense.clone();
            dense.weights = weights.clone();
            softmax_loss(&batch, |Question { query, candidates }| {
                let scores = pruned_scores(&dense, *query, budget(&graph, beam));
                candidates.iter().map(|id| scores[id.0 as usize]).collect()
            })
        };
        let on = |isa| gradient_of(&model.clone().on(Device::Cpu(isa)), &graph, &batch);
        let (losses, gradients): (Vec<_>, Vec<_>) = Isa::available().into_iter().map(on).unzip();
        prop_assert!(losses.iter().all(|&found| (f64::from(found) - loss(&dense.weights)).abs() < 1e-4));
        assert_slopes(&model, &gradients, loss);
    }
}

#[test]
fn importances_match_finite_differences() {
    let (graph, mut checked) = (with_hub(14, 30, 3), 0);
    let model = nbfnet(Nbfnet { prune: Beam::Entities(4), aggregate: Aggregate::Sum, ..small() }, &graph, 0);
    let (mut dense, mut predictor) = (Dense::new(&model, &graph, &[]), model.prepare(&graph).unwrap());
    for asked in (0..14).map(|head| triple(head, 0, 7)) {
        let (query, answer) = asked.query(Side::Head);
        for (layer, edges) in predictor.importances(asked, Side::Head).unwrap().1.into_iter().enumerate() {
            for WeighedEdge { from, kind, to, importance } in edges {
                let [less, more] = [-1e-6, 1e-6].map(|step| {
                    dense.nudge = Some(Nudge { layer, edge: (from, kind, to), factor: 1.0 + step });
                    pruned_scores(&dense, query, budget(&graph, 4))[answer.0 as usize] / 2e-6
                });
                assert!((f64::from(importance) - (more - less)).abs() < 1e-5);
                checked += usize::from(importance.abs() > 1e-3);
            }
        }
    }
    assert!(checked > 20, "only {checked} edges mattered");
}

#[test]
fn the_order_of_a_files_rows_decides_no_tie() {
    // Going by names leaves out the isolated nodes, which would count in PNA's mean.
    let graph = reordered(&with_hub(300, 200, 0));
    let (model, other) = (nbfnet(Nbfnet { prune: Beam::Entities(20), ..small() }, &graph, 0), reordered(&graph));
    let scores = |graph: &Graph| {
        let entity = |number: u32| graph.entities().get(&format!("e{number}")).unwrap();
        let kind = Kind::new(graph.relations().get("r00").unwrap(), Side::Tail);
        let question = |source| Question { query: Query { source, kind }, candidates: (0..150).map(entity).collect() };
        model.prepare(graph).unwrap().answer(&(0..20).map(entity).map(question).collect::<Vec<_>>()).unwrap().concat()
    };
    assert!(scores(&graph).iter().zip(scores(&other)).all(|(a, b)| (a - b).abs() < 1e-5));
}

#[test]
fn a_narrow_search_learns_a_planted_rule_and_explains_by_it() {
    let data = planted_rule(300, 0);
    let settings = Settings { max_steps: Some(300), layers: Some(3), prune: "3%".parse().ok(), ..quick() };
    let model = Model::from_bytes(&train(&data, &settings).unwrap().to_bytes()).unwrap();
    assert!(matches!(model.architecture(), Architecture::Nbfnet(shape) if shape.prune == Beam::Percent(3.0)));
    assert!(evaluate(&model, &data, &EvalOptions::default()).unwrap().figures.metrics.means.mrr > 0.9);
    let mut predictor = model.prepare(&data.train).unwrap();
    let planted = [(RelationId(0), Side::Tail), (RelationId(1), Side::Tail)];
    // It follows from the planted rule that entities with the same `r00` have the same `r02`.
    let through_a_sibling = [(RelationId(0), Side::Tail), (RelationId(0), Side::Head), (RelationId(2), Side::Tail)];
    let mut by_the_rule = 0;
    for &asked in data.test.iter().take(20) {
        let Some(first) = predictor.explain(asked, Side::Tail, 3).unwrap().paths.into_iter().next() else { continue };
        let walked: Vec<_> = first.steps.iter().map(|step| (step.triple.relation, step.toward)).collect();
        by_the_rule += usize::from(walked == planted || walked == through_a_sibling);
        let rest = data.train.triples().iter().filter(|&&other| first.steps.iter().all(|step| step.triple != other));
        let without = data.train.with_triples(rest.copied().collect());
        let expected = model.prepare(&without).unwrap().score(&[asked], Side::Tail).unwrap()[0];
        assert!((first.score_without - expected).abs() < 1e-3);
    }
    assert!(by_the_rule >= 15, "{by_the_rule} of 20");
}

#[test]
fn an_isolated_source_gives_every_other_entity_one_score() {
    let graph = numbered(4, 1, vec![triple(1, 0, 2)]);
    let model = nbfnet(Nbfnet { prune: Beam::Entities(1), ..small() }, &graph, 0);
    let query = Query { source: EntityId(0), kind: Kind::new(RelationId(0), Side::Tail) };
    let scores = all_scores(&mut model.prepare(&graph).unwrap(), &[query]).remove(0);
    assert_eq!(scores[1..], [scores[1]; 3]);
    let explanation = model.prepare(&graph).unwrap().explain(triple(0, 0, 2), Side::Tail, 1).unwrap();
    assert!(explanation.is_pruned && explanation.paths.is_empty());
}

#[test]
fn beams_and_shapes_that_make_no_sense_are_refused() {
    assert!(["0", "0%", "101%", "0.1", "NaN%", "-3", ""].iter().all(|text| text.parse::<Beam>().is_err()));
    let shape = Nbfnet { prune: Beam::Entities(5), undirected: true, ..small() };
    let problem = Model::new(Architecture::Nbfnet(shape), &random_graph(9, 1, 9, 0), 0).unwrap_err();
    assert!(problem.to_string().contains("`undirected = true`"));
}
