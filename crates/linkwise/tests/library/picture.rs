//! The SVG of an explanation.

use linkwise::explain::Explanation;
use linkwise::graph::Labels;
use linkwise::model::nbfnet::Nbfnet;
use linkwise::{Graph, Side};

use crate::support::*;

fn explained(graph: &Graph, [head, tail]: [u32; 2], k: usize) -> Explanation {
    let model = nbfnet(Nbfnet { layers: 4, ..small() }, graph, 0);
    let mut explanation = model.prepare(graph).unwrap().explain(triple(head, 0, tail), Side::Tail, 10 * k).unwrap();
    // The model is untrained, and any paths will do for a picture.
    explanation.paths.append(&mut explanation.against);
    explanation.paths.truncate(k);
    explanation
}

/// Left, top, right and bottom of each box with a label.
fn boxes(svg: &str) -> Vec<[f64; 4]> {
    let corners = |rest: &str| {
        let numbers: Vec<f64> = rest.split('"').skip(1).step_by(2).take(4).map(|text| text.parse().unwrap()).collect();
        [numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3]]
    };
    svg.split("</title><rect").skip(1).map(corners).collect()
}

#[test]
fn long_names_on_crossing_paths_never_overlap() {
    let mut drawn = 0;
    for seed in 0..10 {
        let (graph, mut labels) = (random_graph(8, 3, 24, seed), Labels::default());
        graph
            .entities()
            .iter()
            .for_each(|(entity, id)| labels.set_entity_name(id, &id.repeat(1 + 9 * entity.0 as usize)));
        let explanation = explained(&graph, [0, 5], 8);
        let svg = explanation.to_svg(&graph, &labels);
        let boxes = boxes(&svg);
        assert!(boxes.len() > explanation.paths.len());
        drawn += explanation.paths.len();
        for (index, a) in boxes.iter().enumerate() {
            assert!(
                a[0] > 0.0 && boxes[..index].iter().all(|b| a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1])
            );
        }
        let steps = explanation.paths.iter().flat_map(|path| &path.steps);
        let downward = steps.clone().filter(|step| step.toward == Side::Tail).count();
        assert_eq!(
            [svg.matches("l-6 -10").count(), svg.matches("l-6 10").count()],
            [downward, steps.count() - downward]
        );
    }
    assert!(drawn > 50, "only {drawn} paths were drawn");
}

#[test]
fn names_stay_text() {
    let name = "<script>&\u{1b}\u{ffff}";
    let graph = Graph::from_named([("a", name, name), (name, name, "b")]);
    let svg = explained(&graph, [0, 2], 1).to_svg(&graph, &Labels::default());
    assert!(svg.contains("<title>&lt;script&gt;&amp;\\u{1b}\u{fffd}</title>"));
    assert!(!svg.contains("<script") && !svg.contains(['\u{1b}', '\u{ffff}']));
}

#[test]
fn a_picture_without_paths_says_so() {
    let graph = numbered(4, 1, vec![triple(0, 0, 1), triple(2, 0, 3)]);
    let svg = explained(&graph, [0, 3], 5).to_svg(&graph, &Labels::default());
    assert!(svg.contains("No path of at most 4 edges") && boxes(&svg).is_empty());
}

#[test]
fn paths_that_speak_against_an_answer_are_drawn_only_under_a_warning() {
    let graph = Graph::from_named([("a", "r", "b"), ("b", "r", "c")]);
    let mut explanation = explained(&graph, [0, 2], 1);
    let warns =
        |explanation: &Explanation| explanation.to_svg(&graph, &Labels::default()).contains("No path speaks for");
    assert!(!warns(&explanation));
    std::mem::swap(&mut explanation.paths, &mut explanation.against);
    assert!(warns(&explanation));
}
