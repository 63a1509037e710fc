//! Models that read features. Text differs only in where its vectors come from, which the command's tests cover.

use linkwise::classify::{Classes, Classifier, ClassifierSettings};
use linkwise::graph::split::{SplitOptions, split};
use linkwise::model::blend::Role;
use linkwise::model::{Batch, ModelKind, Question, Shared};
use linkwise::parameters::Gradient;
use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::*;
use rand::RngExt;

use crate::support::*;

const COLOURS: u32 = 12;
const THINGS: u32 = 180;

/// A thing goes with the next few of the next colour. Its features show its colour, in units that differ widely.
/// The entity after the last has features and no edge, and those below `bare` have edges and no features.
fn colours(bare: u32) -> Dataset {
    let facts =
        (0..THINGS).flat_map(|from| [0, 2, 5].map(|turn| triple(from, 0, (from + 1 + turn * COLOURS) % THINGS)));
    let mut data = Dataset::from_graph(numbered(THINGS, 1, facts.collect()));
    let ids: Vec<String> = (bare..=THINGS).map(|thing| format!("e{thing}")).collect();
    let value = |thing: u32, colour: u32| f32::from(thing % COLOURS == colour) * 10f32.powi(colour as i32 - 5);
    let values: Vec<f32> =
        (bare..=THINGS).flat_map(|thing| (0..COLOURS).map(move |colour| value(thing, colour))).collect();
    data.set_features(&ids, &values).unwrap();
    data
}

fn scrambled(data: &Dataset) -> Model {
    let shape = Settings { model: Some(ModelKind::Text), dim: Some(5), hidden: Some(7), ..Settings::default() };
    let mut model = train(data, &Settings { max_steps: Some(1), validation_triples: Some(0), ..shape }).unwrap();
    let mut random = random(1);
    model.parameters_mut().values_mut().iter_mut().for_each(|value| *value = random.random_range(-0.5..0.5));
    model
}

fn batch(facts: &[(Triple, Side)], shared: &[u32]) -> Batch {
    let question = |&(fact, side): &(Triple, Side)| {
        let (query, answer) = fact.query(side);
        Question { query, candidates: vec![answer, EntityId(100)] }
    };
    let shared = Shared { entities: shared.iter().copied().map(EntityId).collect(), ..Shared::default() };
    Batch {
        questions: facts.iter().map(question).collect(),
        shared,
        loss: Loss::Softmax,
        weight: 0.5,
        ..Batch::default()
    }
}

fn loss_and_gradient(model: &Model, graph: &Graph, batch: &Batch) -> (f32, Vec<f32>) {
    let mut gradient = Gradient::zeros(model.parameters());
    let loss = model.learner(graph).unwrap().gradient(model.parameters(), batch, &mut gradient).unwrap();
    (loss, gradient.to_dense(model.parameters()))
}

#[test]
fn the_gradient_equals_finite_differences_on_any_number_of_threads() {
    let data = colours(3);
    let model = scrambled(&data);
    let facts = [(triple(0, 0, 25), Side::Tail), (triple(7, 0, 8), Side::Head), (triple(1, 0, 26), Side::Head)];
    let batch = batch(&facts, &[2, 40, 41, 42, 43]);
    let slope = |at: usize| {
        let [above, below] = [1e-3, -1e-3].map(|step| {
            let mut moved = model.clone();
            moved.parameters_mut().values_mut()[at] += step;
            f64::from(loss_and_gradient(&moved, &data.train, &batch).0)
        });
        (above - below) / 2e-3
    };
    let expected: Vec<f64> = (0..model.parameter_count()).map(slope).collect();
    for threads in [1, 3] {
        let (_, found) = on_threads(threads, || loss_and_gradient(&model, &data.train, &batch));
        assert!(relative_error(&found, &expected) < 0.01, "{}", relative_error(&found, &expected));
    }
}

/// `e0` has no features, and borrows its neighbours'. The answer's must not be among them.
#[test]
fn the_loss_is_that_of_the_scores_on_the_graph_without_the_fact() {
    let data = colours(3);
    let model = scrambled(&data);
    let fact = triple(0, 0, 25);
    let rest = data.train.with_triples(data.train.triples().iter().copied().filter(|&other| other != fact).collect());
    for side in Side::BOTH {
        let (query, answer) = fact.query(side);
        let scores = &all_scores(&mut model.prepare(&rest).unwrap(), &[query])[0];
        let total: f64 = [answer.0, 100, 40, 41].iter().map(|&at| f64::from(scores[at as usize]).exp()).sum();
        let expected = 0.5 * (total.ln() - f64::from(scores[answer.0 as usize]));
        let (found, _) = loss_and_gradient(&model, &data.train, &batch(&[(fact, side)], &[40, 41]));
        assert!((f64::from(found) - expected).abs() < 1e-3, "{found} {expected}");
    }
}

fn quick_blend(data: &Dataset) -> Model {
    let shape = Settings { model: Some(ModelKind::Auto), dim: Some(8), layers: Some(2), ..Settings::default() };
    train(data, &Settings { max_steps: Some(600), batch_size: Some(16), ..shape }).unwrap()
}

fn assert_answers_about_the_new_thing(model: &Model) {
    let session = Session::new(model, colours(0)).unwrap();
    let options = AnswerOptions { k: 12, ..AnswerOptions::default() };
    let colour = |id: &str| id[1..].parse::<u32>().unwrap() % COLOURS;
    let answers = session.predict(NamedQuery::tails("e180", "r00"), &options).unwrap();
    assert!(answers.iter().all(|answer| colour(answer.tail) == 1), "{answers:?}");
    let answers = session.predict(NamedQuery::tails("e11", "r00"), &AnswerOptions { k: 20, ..options }).unwrap();
    let new = answers.iter().find(|answer| answer.tail == "e180").expect("it is an answer");
    assert!((session.score("e11", "r00", "e180", Side::Tail).unwrap() - new.score).abs() < 1e-4);
    let members = session.explain("e11", "r00", "e180", Side::Tail, 1).unwrap().members;
    assert_eq!(members.iter().map(|member| member.role).collect::<Vec<_>>(), [Role::Text]);
}

#[test]
fn a_blend_answers_about_entities_without_an_edge_and_with_them() {
    let source = colours(0);
    let data = split(&source, &SplitOptions { cold_entities: 0.1, ..Default::default() }).unwrap().to_dataset();
    let model = Model::from_bytes(&quick_blend(&data).to_bytes()).unwrap();
    let evaluation = evaluate(&model, &data, &EvalOptions::default()).unwrap();
    assert!(evaluation.figures.metrics.means.mr < 20.0, "{:?}", evaluation.figures.metrics.means);
    assert!(evaluation.baseline.metrics.means.mr > 60.0);
    assert_answers_about_the_new_thing(&model);
}

fn stored_with_features(name: &str) -> Model {
    Model::load(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)).unwrap()
}

/// The samples were trained on [`colours`], and are never made again.
#[test]
fn the_stored_models_that_read_features_still_answer() {
    assert_answers_about_the_new_thing(&stored_with_features("features-version-4.model"));
    let data = colours(0);
    let classifier = Classifier::try_from(stored_with_features("classes-features-version-4.model")).unwrap();
    let classifier = classifier.for_data(&data, &mut unwatched).unwrap();
    assert_eq!(classifier.predict(&data.train, &[EntityId(173)], None).unwrap()[0][0].class, "c5");
}

#[test]
fn a_model_refuses_data_without_its_features_or_with_others() {
    let model = Model::from_bytes(&scrambled(&colours(0)).to_bytes()).unwrap();
    let mut data = Dataset::from_graph(colours(0).train);
    assert!(model.prepare(&data.train).err().unwrap().to_string().contains("for_data"));
    let refusal = |data: &Dataset| Session::new(&model, data.clone()).err().unwrap().to_string();
    assert!(refusal(&data).contains("features of 12 numbers, and the data has none"));
    data.set_features(&["e1"], &[1.0, 2.0]).unwrap();
    assert!(refusal(&data).contains("these have 2"));
}

/// Every thing has the same kinds of edge, so only its features tell its class.
#[test]
fn a_classifier_learns_from_features() {
    let data = colours(0);
    let classes = |things: std::ops::Range<u32>| {
        Classes::from_pairs(things.map(|n| (format!("e{n}"), format!("c{}", n % COLOURS))))
    };
    let settings = ClassifierSettings { anchors: Some(0), dim: Some(8), ..ClassifierSettings::default() };
    let trained = Classifier::train(&data, &classes(0..120), &settings).unwrap();
    let classifier = Classifier::try_from(Model::from_bytes(&trained.model().to_bytes()).unwrap()).unwrap();
    assert!(classifier.evaluate(&data, &classes(120..THINGS)).unwrap().figures.accuracy > 0.95);
    let wider = classifier.model().with_unlinked_entities(&data).unwrap();
    let classifier = classifier.for_data(&wider, &mut unwatched).unwrap();
    assert_eq!(classifier.predict(&wider.train, &[EntityId(THINGS)], None).unwrap()[0][0].class, "c0");
}
