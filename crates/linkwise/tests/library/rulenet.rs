//! RuleNet against finite differences and rebuilt graphs, and the built-in model on graphs that it has never seen.

use linkwise::model::rulenet::RuleNet;
use linkwise::model::{Architecture, Batch, Question};
use linkwise::train::{Control, Start, Trainer};
use linkwise::{EntityId, EvalOptions, Graph, Loss, Model, Query, Settings, Side, Triple, evaluate, families};

use crate::dense::softmax_loss;
use crate::exactness::{gradient_of, random_batch};
use crate::support::*;

fn random_rulenet(graph: &Graph, seed: u64) -> Model {
    let mut shape = RuleNet::default();
    shape.dim = 6;
    shape.layers = 3;
    Model::new(Architecture::RuleNet(shape), graph, seed).unwrap()
}

fn without(graph: &Graph, hidden: &[Triple]) -> Graph {
    graph.with_triples(graph.triples().iter().copied().filter(|triple| !hidden.contains(triple)).collect())
}

#[test]
fn each_tensors_gradient_is_the_slope_of_the_loss() {
    const STEP: f32 = 1e-3;
    let graph = random_graph(14, 3, 45, 0);
    let batch = random_batch(&graph, 6, 0);
    let model = random_rulenet(&graph, 0);
    let (_, gradient) = gradient_of(&model, &graph, &batch);
    for tensor in model.parameters().tensors() {
        let own = &gradient[tensor.span];
        let size = own.iter().map(|value| value * value).sum::<f32>().sqrt();
        // A softmax does not depend on what is added to every score.
        if tensor.name == "mlp.2.bias" {
            continue;
        }
        let loss_at = |step: f32| {
            let mut moved = model.clone();
            tensor_mut(&mut moved, &tensor.name).iter_mut().zip(own).for_each(|(weight, slope)| {
                *weight += step * slope / size;
            });
            gradient_of(&moved, &graph, &batch).0
        };
        let slope = (loss_at(STEP) - loss_at(-STEP)) / (2.0 * STEP);
        assert!((slope - size).abs() < 0.05 * size + 1e-3, "{}: {size} is not {slope}", tensor.name);
    }
}

#[test]
fn ranking_many_queries_gives_the_scores_of_single_triples_whatever_the_order_of_the_rows() {
    // In the sparse graph most entities lie beyond a query's reach, and in the other a kind has more sources than are sampled.
    for graph in [random_graph(150, 2, 90, 1), random_graph(400, 1, 700, 2)] {
        let model = random_rulenet(&graph, 1);
        let queries: Vec<Query> = graph.triples().iter().step_by(17).map(|fact| fact.query(Side::Tail).0).collect();
        let other = reordered(&graph);
        let mut on_other = model.prepare(&other).unwrap();
        for (query, ranked) in queries.iter().zip(all_scores(&mut model.prepare(&graph).unwrap(), &queries)) {
            let entity = |id| other.entities().get(graph.entities().text(id));
            let relation = other.relations().get(graph.relations().text(query.kind.relation())).unwrap();
            let head = entity(query.source).unwrap();
            let linked = (0..).map(EntityId).zip(ranked).filter_map(|(tail, score)| Some((entity(tail)?, score)));
            let (triples, expected): (Vec<_>, Vec<_>) =
                linked.map(|(tail, score)| (Triple { head, relation, tail }, f64::from(score))).unzip();
            assert!(relative_error(&on_other.score(&triples, Side::Tail).unwrap(), &expected) < 1e-4);
        }
    }
}

#[test]
fn a_hidden_path_leaves_the_counts_too() {
    let graph = random_graph(8, 3, 18, 1);
    let model = Model::pretrained();
    let mut predictor = model.prepare(&graph).unwrap();
    let mut tested = 0;
    for &asked in graph.triples() {
        let explanation = predictor.explain(asked, Side::Tail, 2).unwrap();
        for path in explanation.paths.iter().chain(&explanation.against) {
            let hidden = Vec::from_iter(path.steps.iter().map(|step| step.triple).chain([asked]));
            let rebuilt = model.prepare(&without(&graph, &hidden)).unwrap().score(&[asked], Side::Tail).unwrap()[0];
            assert!((rebuilt - path.score_without).abs() < 1e-3);
            tested += 1;
        }
    }
    assert!(tested > 10);
}

#[test]
fn a_training_triple_does_not_vouch_for_itself_through_the_counts() {
    // Each relation has a few facts, so one of them would make a rule out of any path between its ends.
    let graph = random_graph(40, 40, 200, 3);
    let model = Model::pretrained();
    let mut losses = [0.0; 2];
    for &fact in graph.triples().iter().step_by(4) {
        let (query, answer) = fact.query(Side::Tail);
        let rivals = (0..40).map(EntityId).filter(|&entity| !graph.contains(query.triple(entity)));
        let question = Question { query, candidates: [answer].into_iter().chain(rivals).collect() };
        let batch = Batch {
            questions: vec![question],
            hidden: vec![fact],
            loss: Loss::Softmax,
            weight: 1.0,
            ..Batch::default()
        };
        let scores = all_scores(&mut model.prepare(&without(&graph, &[fact])).unwrap(), &[query]).remove(0);
        losses[0] += f64::from(gradient_of(&model, &graph, &batch).0);
        losses[1] +=
            softmax_loss(&batch, |asked| asked.candidates.iter().map(|id| scores[id.0 as usize].into()).collect());
    }
    let [in_training, on_rebuilt] = losses;
    assert!((in_training / on_rebuilt - 1.0).abs() < 0.05, "{losses:?}");
}

#[test]
fn the_built_in_model_finds_rules_that_it_was_never_taught_and_explains_them() {
    let model = Model::open("pretrained").unwrap();
    assert!(model.to_bytes().len() < 1_000_000 && model.history().trained_on.contains(&"WN18RR".to_owned()));
    let planted = planted_rule(200, 0);
    for data in [&planted, &families(0..12, 0)] {
        let mrr = evaluate(&model, data, &EvalOptions::default()).unwrap().figures.metrics.means.mrr;
        assert!(mrr > 0.7, "{mrr}");
    }
    let mut predictor = model.prepare(&planted.train).unwrap();
    let follows_rule = |&&fact: &&Triple| {
        let paths = predictor.explain(fact, Side::Tail, 1).unwrap().paths;
        paths.first().is_some_and(|path| path.steps.iter().map(|step| step.triple.relation.0).eq([0, 1]))
    };
    assert!(planted.test[..20].iter().filter(follows_rule).count() >= 16);
}

#[test]
fn twenty_thousand_relations_at_one_entity_do_not_stop_it() {
    let star = numbered(20_001, 20_000, (0..20_000).map(|relation| triple(0, relation, relation + 1)).collect());
    let scores = Model::pretrained().prepare(&star).unwrap().score(&[triple(0, 5, 9)], Side::Tail).unwrap();
    assert!(scores[0].is_finite());
}

#[test]
fn it_trains_from_scratch_on_several_graphs_and_from_the_built_in_model() {
    let train = |data: &[_], settings: &Settings, start| {
        Trainer::new(data, settings, start).unwrap().run(None, &mut |_| Control::Continue).unwrap().model
    };
    let brief = Settings { max_steps: Some(100), ..Settings::default() };
    let fresh = Settings { model: "rulenet".parse().ok(), layers: Some(2), ..brief.clone() };
    let own = train(&[planted_rule(60, 0), families(0..4, 0)], &fresh, Start::Fresh);
    let tuned = train(&[families(0..4, 0)], &brief, Start::From(Box::new(Model::pretrained())));
    for model in [own, tuned] {
        let evaluation = evaluate(&model, &families(4..12, 0), &EvalOptions::default()).unwrap();
        assert!(evaluation.figures.metrics.means.mrr > 4.0 * evaluation.baseline.metrics.means.mrr);
    }
}

#[test]
fn a_symmetric_fact_is_explained_without_its_mirror() {
    let one_way = random_graph(12, 1, 25, 4);
    let graph = one_way.with_triples(one_way.triples().iter().flat_map(|&fact| [fact, fact.mirror()]).collect());
    let fact = *graph.triples().iter().find(|fact| fact.head != fact.tail).unwrap();
    let model = Model::pretrained();
    let explained = model.prepare(&graph).unwrap().explain(fact, Side::Tail, 1).unwrap().score;
    let rebuilt = model.prepare(&without(&graph, &[fact, fact.mirror()])).unwrap().score(&[fact], Side::Tail).unwrap();
    assert!((explained - rebuilt[0]).abs() < 1e-3);
}

#[test]
fn it_can_be_taught_to_predict_relations_with_no_further_setting() {
    let settings = Settings { task: "relation".parse().ok(), max_steps: Some(2), ..Settings::default() };
    let trainer = Trainer::new(&[families(0..2, 0)], &settings, Start::From(Box::new(Model::pretrained()))).unwrap();
    assert_eq!(trainer.settings().sampling, Some(linkwise::train::Sampling::Uniform));
}

#[test]
fn a_search_among_thousands_of_relations_keeps_to_its_budget() {
    let data = linkwise::Dataset::from_graph(random_graph(30, 3000, 3000, 5));
    let session = linkwise::Session::new(&Model::method("degree").unwrap(), data).unwrap();
    let budget = std::time::Duration::from_millis(2);
    let options = linkwise::discover::DiscoverOptions { k: 10_000, budget, ..Default::default() };
    let found = session.discover(&options, &mut linkwise::unwatched).unwrap();
    assert!(found.coverage < 0.2, "{}", found.coverage);
}
