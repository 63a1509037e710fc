//! ULTRA against a dense twin with random weights, and against the authors' scores with theirs.

use std::collections::BTreeSet;

use linkwise::graph::read_columns;
use linkwise::model::ultra::Ultra;
use linkwise::model::{Architecture, Device};
use linkwise::parameters::Gradient;
use linkwise::rank::Ties;
use linkwise::train::{Control, Start, Trainer};
use linkwise::{EvalOptions, Evaluation, Graph, Model, Query, ReadOptions, Settings, Side, Triple, evaluate, families};

use crate::dense::{Weights, assert_slopes, softmax_loss};
use crate::exactness::random_batch;
use crate::support::*;

const SHAPE: Ultra = Ultra { dim: 6, layers: 3 };

fn random_ultra(graph: &Graph, seed: u64) -> Model {
    Model::new(Architecture::Ultra(SHAPE), graph, seed).unwrap()
}

/// Every node's last state. Edges are (sender, row of the vector, receiver).
fn propagate(
    weights: &Weights,
    network: &str,
    boundary: &[Vec<f64>],
    edges: &[(usize, usize, usize)],
    vector: impl Fn(&str, usize) -> Vec<f64>,
) -> Vec<Vec<f64>> {
    (0..SHAPE.layers).fold(boundary.to_vec(), |states, layer| {
        let (prefix, mut sums) = (format!("{network}.layers.{layer}"), boundary.to_vec());
        for &(from, row, to) in edges {
            sums[to]
                .iter_mut()
                .zip(&states[from])
                .zip(vector(&prefix, row))
                .for_each(|((sum, state), weight)| *sum += state * weight);
        }
        states.iter().zip(sums).map(|(state, sum)| weights.update(&prefix, state, &sum)).collect()
    })
}

/// The relation graph comes from all triples, and messages between entities only pass along the visible ones.
fn dense_scores(weights: &Weights, graph: &Graph, hidden: &[Triple], query: Query) -> Vec<f64> {
    let relations = graph.relations().len();
    let both_ways = |triple: &Triple| {
        let [head, relation, tail] = [triple.head.0, triple.relation.0, triple.tail.0].map(|id| id as usize);
        [(head, relation, tail), (tail, relation + relations, head)]
    };
    let edges: Vec<_> = graph.triples().iter().flat_map(both_ways).collect();
    let mut meetings = BTreeSet::new();
    for (a, b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        let types = [a.0 == b.0, a.2 == b.2, a.0 == b.2, a.2 == b.0];
        meetings.extend((0..4).filter(|&kind| types[kind]).map(|kind| (b.1, kind, a.1)));
    }
    let (asked, mut boundary) = (query.kind.relation().0 as usize, vec![vec![0.0; SHAPE.dim]; 2 * relations]);
    boundary[asked].fill(1.0);
    let of_type = |prefix: &str, row: usize| {
        weights.0[&format!("{prefix}.relation.weight")][row * SHAPE.dim..][..SHAPE.dim].to_vec()
    };
    let kinds = propagate(weights, "relation_model", &boundary, &Vec::from_iter(meetings), of_type);

    let vector = &kinds[asked + if query.kind.toward() == Side::Head { relations } else { 0 }];
    let mut boundary = vec![vec![0.0; SHAPE.dim]; graph.entities().len()];
    boundary[query.source.0 as usize].clone_from(vector);
    let visible = graph.triples().iter().filter(|triple| !hidden.contains(triple));
    let against: Vec<_> = visible.flat_map(both_ways).map(|(source, kind, target)| (target, kind, source)).collect();
    let states = propagate(weights, "entity_model", &boundary, &against, |prefix, row| {
        weights.mlp(&format!("{prefix}.relation_projection"), &kinds[row])
    });
    states.iter().map(|state| weights.mlp("entity_model.mlp", &[&state[..], vector].concat())[0]).collect()
}

#[test]
fn random_weights_match_the_dense_twin_in_scores_and_gradients() {
    // The last graph has a hub with more kinds than its row of bits has words.
    for (seed, (nodes, relations, triples)) in (0..).zip([(12, 2, 9), (30, 5, 25), (40, 3, 20), (6, 35, 35)]) {
        let graph = random_graph(nodes, relations, triples, seed);
        let (model, batch) = (random_ultra(&graph, seed), random_batch(&graph, 4, seed));
        let queries: Vec<_> = batch.questions.iter().map(|question| question.query).collect();
        for (query, found) in queries.iter().zip(all_scores(&mut model.prepare(&graph).unwrap(), &queries)) {
            assert!(relative_error(&found, &dense_scores(&Weights::of(&model), &graph, &[], *query)) < 1e-4);
        }
        let mut gradient = Gradient::zeros(model.parameters());
        model.learner(&graph).unwrap().gradient(model.parameters(), &batch, &mut gradient).unwrap();
        assert_slopes(&model, &[gradient], |weights| {
            softmax_loss(&batch, |question| {
                let scores = dense_scores(weights, &graph, &batch.hidden, question.query);
                question.candidates.iter().map(|candidate| scores[candidate.0 as usize]).collect()
            })
        });
    }
}

#[test]
fn hiding_a_path_also_takes_it_out_of_the_relation_graph() {
    let graph = random_graph(8, 6, 16, 1);
    let model = random_ultra(&graph, 0);
    let (mut predictor, mut tested) = (model.prepare(&graph).unwrap(), 0);
    for &asked in graph.triples() {
        let explanation = predictor.explain(asked, Side::Tail, 2).unwrap();
        for path in explanation.paths.iter().chain(&explanation.against) {
            let is_left = |triple: &Triple| *triple != asked && path.steps.iter().all(|step| step.triple != *triple);
            let without = graph.with_triples(graph.triples().iter().copied().filter(is_left).collect());
            assert!(
                (model.prepare(&without).unwrap().score(&[asked], Side::Tail).unwrap()[0] - path.score_without).abs()
                    < 1e-5
            );
            tested += 1;
        }
    }
    assert!(tested > 10);
}

#[test]
fn it_trains_from_scratch_on_several_graphs() {
    let data = [planted_rule(60, 0), families(0..4, 0)];
    let settings = Settings {
        model: "ultra".parse().ok(),
        dim: Some(16),
        layers: Some(2),
        max_steps: Some(300),
        ..Settings::default()
    };
    let model =
        Trainer::new(&data, &settings, Start::Fresh).unwrap().run(None, &mut |_| Control::Continue).unwrap().model;
    let Evaluation { figures, baseline, .. } = evaluate(&model, &families(4..12, 0), &EvalOptions::default()).unwrap();
    assert!(figures.metrics.means.mrr > 4.0 * baseline.metrics.means.mrr, "{figures:?}");
    assert!(
        Trainer::new(&data, &Settings::default(), Start::Fresh).err().unwrap().to_string().contains("one data set")
    );
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn the_published_checkpoint_gives_the_authors_scores() {
    check_published_scores(Device::default());
}

pub fn check_published_scores(device: Device) {
    let (root, data) = (reference(""), reference_data("fb237_v1"));
    let model = Model::import(root.join("checkpoints/ultra_3g.pth")).unwrap().on(device);
    assert_eq!(
        (model.parameters().values().len(), &model.history().trained_on[..2]),
        (168_705, &["FB15k-237".to_owned(), "WN18RR".to_owned()][..])
    );
    let (graph, columns) = (data.answering_graph(), ["head", "relation", "tail", "predicted", "score"]);
    let rows = read_columns(root.join("golden/ultra/ultra_3g-fb237_v1-scores.tsv"), &columns, &ReadOptions::default())
        .unwrap();
    let mut predictor = model.prepare(graph).unwrap();
    let (rows, mut errors): (Vec<Vec<String>>, _) = (rows.map(|row| row.unwrap().cells).collect(), Vec::new());
    let triple = |cells: &&Vec<String>| {
        let [head, tail] = [0, 2].map(|at| graph.entities().get(&cells[at]).unwrap());
        Triple { head, relation: graph.relations().get(&cells[1]).unwrap(), tail }
    };
    for (side, name) in [(Side::Head, "head"), (Side::Tail, "tail")] {
        let rows: Vec<_> = rows.iter().filter(|cells| cells[3] == name).collect();
        let scores = predictor.score(&Vec::from_iter(rows.iter().map(triple)), side).unwrap();
        errors.extend(scores.iter().zip(rows).map(|(score, cells)| (score - cells[4].parse::<f32>().unwrap()).abs()));
    }
    let worst = errors.iter().copied().fold(0.0, f32::max);
    assert!(errors.len() == 160 && worst < 1e-3, "off by {worst}");
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn the_published_checkpoints_give_the_authors_ranks() {
    let published = [
        ("ultra_3g", "fb237_v1", 0.4701),
        ("ultra_3g", "wn18rr_v1", 0.5913),
        ("ultra_4g", "fb237_v1", 0.4999),
        ("ultra_4g", "wn18rr_v1", 0.6652),
    ];
    for (checkpoint, name, expected) in published {
        let (path, data) = (reference(&format!("checkpoints/{checkpoint}.pth")), reference_data(name));
        let options = EvalOptions { ties: Ties::Realistic, ..EvalOptions::default() };
        let found = evaluate(&Model::import(path).unwrap(), &data, &options).unwrap().figures.metrics.means.mrr;
        assert!((found - expected).abs() < 0.002, "{checkpoint} on {name}: {found}");
    }
}

#[test]
fn other_files_are_not_imported() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");
    let problem = |name: &str| Model::import(format!("{stored}/{name}")).unwrap_err().to_string();
    assert!(problem("nbfnet.model").contains("not a checkpoint of ULTRA"));
    assert!(problem("other-shape.pth").contains("linear.weight is F32 of shape [2, 26], not F32 of shape [2, 4]"));
}
