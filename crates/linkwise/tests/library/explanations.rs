//! Edge importances, the search for paths, and what hiding a path does.

use linkwise::explain::Explanation;
use linkwise::model::WeighedEdge;
use linkwise::model::nbfnet::{Aggregate, Message, Nbfnet};
use linkwise::{EntityId, Settings, Side, Triple, train};

use crate::dense::{Dense, Nudge};
use crate::support::*;
use crate::training::quick;

#[test]
fn importances_match_finite_differences() {
    let graph = random_graph(12, 2, 24, 3);
    let (asked, mut checked) = (triple(1, 0, 7), 0);
    for (message, aggregate) in
        [(Message::DistMult, Aggregate::Pna), (Message::Rotate, Aggregate::Sum), (Message::DistMult, Aggregate::Max)]
    {
        let model = nbfnet(Nbfnet { message, aggregate, ..small() }, &graph, 0);
        let (mut dense, (query, answer)) = (Dense::new(&model, &graph, &[]), asked.query(Side::Head));
        for (layer, edges) in
            model.prepare(&graph).unwrap().importances(asked, Side::Head).unwrap().1.into_iter().enumerate()
        {
            for WeighedEdge { from, kind, to, importance } in edges {
                let [less, level, more] = [-1e-6, 0.0, 1e-6].map(|step| {
                    dense.nudge = Some(Nudge { layer, edge: (from, kind, to), factor: 1.0 + step });
                    dense.scores(query, &[answer])[0] / 1e-6
                });
                // Where two equal messages share a maximum, the slope differs on the two sides.
                if (more - 2.0 * level + less).abs() < 1e-6 {
                    assert!((f64::from(importance) - (more - less) / 2.0).abs() < 1e-5);
                    checked += usize::from(importance.abs() > 1e-3);
                }
            }
        }
    }
    assert!(checked > 40, "only {checked} edges mattered");
}

/// The highest mean importance of any path that repeats no node.
fn brute_force(layers: &[Vec<WeighedEdge>], visited: &[EntityId], sum: f32, target: EntityId) -> f32 {
    let at = visited[visited.len() - 1];
    if at == target {
        return sum / (visited.len() - 1) as f32;
    }
    let onward = (0..layers.len()).flat_map(|layer| {
        let edges = layers[layer].iter().filter(move |edge| edge.from == at && !visited.contains(&edge.to));
        edges.map(move |edge| {
            brute_force(&layers[layer + 1..], &[visited, &[edge.to]].concat(), sum + edge.importance, target)
        })
    });
    onward.fold(f32::NEG_INFINITY, f32::max)
}

#[test]
fn paths_are_real_and_are_ordered_by_the_score_on_the_graph_without_them() {
    let (mut reasons, mut others) = (0, 0);
    for seed in 0..12 {
        let graph = random_graph(14, 2, 30, seed);
        let (asked, side) = (triple(0, 1, 5), Side::BOTH[seed as usize % 2]);
        let graph = graph.with_triples(graph.triples().iter().copied().filter(|other| *other != asked).collect());
        let model = nbfnet(Nbfnet { layers: 4, undirected: seed % 3 == 0, ..small() }, &graph, seed);
        let mut predictor = model.prepare(&graph).unwrap();
        let explanation = predictor.explain(asked, side, 10).unwrap();
        if !explanation.hidden.is_empty() {
            continue;
        }
        let Explanation { score, paths, against, .. } = &explanation;
        assert_eq!(*score, predictor.score(&[asked], side).unwrap()[0]);
        assert!(
            paths.is_sorted_by_key(|path| path.score_without) && paths.iter().all(|path| path.score_without < *score)
        );
        assert!(against.iter().all(|path| path.score_without > score - 1e-5));
        (reasons, others) = (reasons + paths.len(), others + against.len());
        let (query, answer) = asked.query(side);
        let best = brute_force(&predictor.importances(asked, side).unwrap().1, &[query.source], 0.0, answer);
        // So many are asked for that no path is cut off.
        let all = predictor.explain(asked, side, 200).unwrap();
        let heaviest = all.paths.iter().chain(&all.against).map(|path| path.weight).fold(f32::NEG_INFINITY, f32::max);
        assert!(heaviest == best || (heaviest - best).abs() < 1e-6);
        for path in paths.iter().chain(against) {
            let end = path.steps.iter().fold(query.source, |at, step| {
                assert!(graph.contains(step.triple) && step.triple.query(step.toward).0.source == at);
                step.arrival()
            });
            assert_eq!(end, answer);
            let is_used = |triple: &Triple| {
                path.steps
                    .iter()
                    .any(|step| step.triple == *triple || model.is_undirected() && step.triple.mirror() == *triple)
            };
            let without =
                graph.with_triples(graph.triples().iter().copied().filter(|triple| !is_used(triple)).collect());
            assert!(
                (model.prepare(&without).unwrap().score(&[asked], side).unwrap()[0] - path.score_without).abs() < 1e-5
            );
        }
    }
    assert!(reasons > 10 && others > 10, "{reasons} and {others}");
}

/// The model has two layers. With a third it may as well learn that entities with the same `r00` have the same `r02`.
#[test]
fn a_planted_rule_is_the_first_path_and_hiding_it_lowers_the_score() {
    for seed in 0..3 {
        let data = planted_rule(300, seed);
        let settings = Settings { max_steps: Some(300), layers: Some(2), seed: Some(seed), ..quick() };
        let model = train(&data, &settings).unwrap();
        let mut predictor = model.prepare(&data.train).unwrap();
        let stated = data.train.triples().iter().filter(|triple| triple.relation.0 == 2);
        let mut by_the_rule = 0;
        for &asked in data.test.iter().take(20).chain(stated.take(20)) {
            let explanation = predictor.explain(asked, Side::Tail, 3).unwrap();
            assert!(explanation.paths.iter().all(|path| path.score_without < explanation.score));
            assert_eq!(explanation.hidden.contains(&asked), data.train.contains(asked));
            let steps = explanation.paths.first().map_or(&[][..], |path| &path.steps);
            let walked = steps.iter().map(|step| (step.triple.relation.0, step.toward));
            by_the_rule += usize::from(walked.eq([(0, Side::Tail), (1, Side::Tail)]));
        }
        // Any one training may lean on something else for a few triples.
        assert!(by_the_rule >= 36, "{by_the_rule} of 40 with seed {seed}");
    }
}
