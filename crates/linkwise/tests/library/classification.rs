//! Node classification: what is learned, what is kept out of the graph, and how it is measured.

use linkwise::classify::{Classes, Classifier, ClassifierSettings};
use linkwise::train::{Control, Event};
use linkwise::{Dataset, EntityId, Error, Graph, Model, ReadOptions};

use crate::storage::stored;
use crate::support::*;

const JOBS: [&str; 3] = ["author", "singer", "painter"];

/// Each person made one thing, and only the kind of that thing's other edge shows their job.
fn facts(prefix: &str) -> Vec<(String, String, String)> {
    let made = |n: usize| (format!("{prefix}p{n}"), "made".to_owned(), format!("{prefix}t{n}"));
    let shown = |n: usize| {
        (format!("{prefix}t{n}"), ["read in", "sung in", "hung in"][n % 3].to_owned(), format!("{prefix}hall"))
    };
    (0..90).flat_map(|n| [made(n), shown(n)]).collect()
}

fn data_of(facts: Vec<(String, String, String)>) -> Dataset {
    Dataset::from_graph(Graph::from_named(facts))
}

fn jobs(prefix: &str, people: std::ops::Range<usize>) -> Classes {
    Classes::from_pairs(people.map(|n| (format!("{prefix}p{n}"), JOBS[n % 3])))
}

fn quick() -> ClassifierSettings {
    ClassifierSettings { dim: Some(16), anchors: Some(0), max_steps: Some(80), ..ClassifierSettings::default() }
}

fn entity(data: &Dataset, id: &str) -> EntityId {
    data.train.entities().get(id).unwrap()
}

#[test]
fn classes_are_learned_from_the_neighbours_and_carry_over_to_strangers() {
    let (data, strangers) = (data_of(facts("")), data_of(facts("new ")));
    let classifier = Classifier::train(&data, &jobs("", 0..60), &quick()).unwrap();
    let classifier = Classifier::try_from(Model::from_bytes(&classifier.model().to_bytes()).unwrap()).unwrap();
    let found = classifier.evaluate(&data, &jobs("", 0..90)).unwrap();
    assert_eq!((found.entities, found.learned_from, found.figures.accuracy), (30, 60, 1.0));
    assert_eq!((found.baseline.accuracy, found.baseline.roc_auc), (1.0 / 3.0, Some(0.5)));
    assert_eq!(classifier.evaluate(&strangers, &jobs("new ", 0..90)).unwrap().figures.accuracy, 1.0);
    assert!(classifier.evaluate(&data, &jobs("", 0..60)).unwrap_err().to_string().contains("cannot test it"));

    let blind = ClassifierSettings { gnn: Some("none".parse().unwrap()), ..quick() };
    let blind = Classifier::train(&data, &jobs("", 0..60), &blind).unwrap();
    assert_eq!(blind.evaluate(&data, &jobs("", 60..90)).unwrap().figures.accuracy, 1.0 / 3.0);
}

#[test]
fn an_entity_can_have_several_classes() {
    let (data, mut classes) = (data_of(facts("")), jobs("", 0..60));
    (0..60).filter(|n| n % 3 > 0).for_each(|n| classes.add(format!("p{n}"), "artist"));
    let classifier =
        Classifier::train(&data, &classes, &ClassifierSettings { max_steps: Some(150), ..quick() }).unwrap();
    let lists = classifier.predict(&data.train, &["p70", "p69", "p70"].map(|id| entity(&data, id)), None).unwrap();
    let mut names: Vec<Vec<&str>> = lists.iter().map(|list| list.iter().map(|one| one.class).collect()).collect();
    names.iter_mut().for_each(|list| list.sort_unstable());
    assert_eq!(names, [vec!["artist", "singer"], vec!["author"], vec!["artist", "singer"]]);
    assert_eq!(classifier.predict(&data.train, &[entity(&data, "p1")], Some(99)).unwrap()[0].len(), 4);
}

#[test]
fn edges_that_state_the_classes_are_seen_neither_in_training_nor_later() {
    let stating = |n: usize| {
        [(format!("p{n}"), "is a".into(), JOBS[n % 3].into()), (JOBS[n % 3].into(), "has".into(), format!("p{n}"))]
    };
    // Whom a person admires is a class too, but seldom their own.
    let admiring = (0..90).map(|n| (format!("p{n}"), "admires".to_owned(), JOBS[n / 3 % 3].to_owned()));
    let plain: Vec<_> = facts("").into_iter().chain(admiring).collect();
    let (clean, leaky) =
        (data_of(plain.clone()), data_of(plain.into_iter().chain((0..90).flat_map(stating)).collect()));
    let settings = ClassifierSettings { anchors: Some(5), ..quick() };
    let [expected, found] = [&clean, &leaky].map(|data| Classifier::train(data, &jobs("", 0..60), &settings).unwrap());
    assert_eq!(found.shape().giveaways.stating, ["has", "is a"]);
    assert!(found.model().parameters() == expected.model().parameters());
    let scores = |data: &Dataset| found.scores(&data.train, &[entity(data, "p80")]).unwrap();
    assert_eq!(scores(&leaky), scores(&clean));

    let chosen =
        ClassifierSettings { keep: Some(vec!["has".into()]), leave_out: Some(vec!["admires".into()]), ..quick() };
    let relations = Classifier::train(&leaky, &jobs("", 0..60), &chosen).unwrap().model().relations().clone();
    assert_eq!(["has", "is a", "admires"].map(|name| relations.get(name).is_some()), [true, false, false]);
}

#[test]
fn stating_edges_are_found_under_other_spellings_and_beside_further_classes() {
    let spellings: [fn(&str) -> String; 3] = [str::to_owned, str::to_uppercase, |job| format!("http://jobs/{job}")];
    for spell in spellings {
        let stating = |n: usize, job: usize| (format!("p{n}"), "is a".to_owned(), spell(JOBS[job % 3]));
        let edges = (0..90).map(|n| stating(n, n)).chain((0..20).map(|n| stating(n, n + 1)));
        let (data, settings) =
            (data_of(edges.chain(facts("")).collect()), ClassifierSettings { max_steps: Some(1), ..quick() });
        assert_eq!(Classifier::train(&data, &jobs("", 0..60), &settings).unwrap().shape().giveaways.stating, ["is a"]);
    }
}

#[test]
fn a_class_with_a_namespace_is_not_taken_for_its_namesake_in_another() {
    let stating = (0..90).map(|n| (format!("p{n}"), "is a".to_owned(), format!("job:{}", n % 3)));
    let namesake = [("p0".to_owned(), "is a".to_owned(), "club:0".to_owned())];
    let data = data_of(stating.chain(namesake).chain(facts("")).collect());
    let classes = Classes::from_pairs((0..60).map(|n| (format!("p{n}"), format!("job:{}", n % 3))));
    let found = Classifier::train(&data, &classes, &ClassifierSettings { max_steps: Some(1), ..quick() }).unwrap();
    assert_eq!(found.shape().giveaways.classes, ["job:0", "job:1", "job:2"]);
}

#[test]
fn figures_match_their_definitions_and_count_what_cannot_be_answered() {
    let data = Dataset::from_graph(random_graph(80, 3, 200, 0));
    let labels =
        |range: std::ops::Range<u32>| Classes::from_pairs(range.map(|n| (format!("e{n}"), JOBS[n as usize % 3])));
    let classifier =
        Classifier::train(&data, &labels(0..40), &ClassifierSettings { max_steps: Some(5), ..quick() }).unwrap();
    let scores = classifier.scores(&data.train, &Vec::from_iter((40..80).map(EntityId))).unwrap();
    let is_of = |row: usize, class: usize| JOBS[(40 + row) % 3] == classifier.classes()[class];
    let (mut area, mut precision) = (0.0, 0.0);
    for class in 0..3 {
        let of = |wanted| {
            (0..40).filter(|&row| is_of(row, class) == wanted).map(|row| scores[3 * row + class]).collect::<Vec<_>>()
        };
        let (own, others) = (of(true), of(false));
        let from = |all: &[f32], least: f32| all.iter().filter(|&&score| score >= least).count() as f64;
        let wins = own.iter().flat_map(|a| others.iter().map(move |b| f64::from(a > b) + f64::from(a == b) / 2.0));
        area += wins.sum::<f64>() / (3 * own.len() * others.len()) as f64;
        let precisions = own.iter().map(|&score| from(&own, score) / (from(&own, score) + from(&others, score)));
        precision += precisions.sum::<f64>() / (3 * own.len()) as f64;
    }
    let found = classifier.evaluate(&data, &labels(40..80)).unwrap().figures;
    assert!(
        (found.roc_auc.unwrap() - area).abs() < 1e-9 && (found.average_precision.unwrap() - precision).abs() < 1e-9
    );

    let mut more = labels(40..90);
    more.add("e41", "dancer");
    let wider = classifier.evaluate(&data, &more).unwrap();
    assert_eq!(
        (wider.entities, wider.absent, wider.unlearned_classes, wider.classes[3].roc_auc),
        (50, 10, 1, Some(0.5))
    );
    assert!((50.0 * wider.figures.accuracy - 40.0 * found.accuracy).abs() < 1e-9);
}

#[test]
fn a_seed_decides_the_weights_and_an_observer_can_end_the_run() {
    let (data, classes) = (data_of(facts("")), jobs("", 0..60));
    let run = |seed, answer| {
        let settings = ClassifierSettings { seed: Some(seed), edge_dropout: Some(0.2), ..quick() };
        let mut observer =
            |event: Event| if matches!(event, Event::Stepped(at) if at.step == 7) { answer } else { Control::Continue };
        Classifier::train_watched(&data, &classes, Some(&jobs("", 50..90)), &settings, &mut observer)
    };
    let [first, again, other] = [0, 0, 1].map(|seed| run(seed, Control::Finish).unwrap().0.model().clone());
    assert!(first.history().steps == 7 && first.to_bytes() == again.to_bytes() && first.to_bytes() != other.to_bytes());
    assert!(matches!(run(0, Control::Interrupt), Err(Error::Interrupted { .. })));
}

#[test]
fn what_cannot_be_learned_is_refused_with_the_reason() {
    let data = data_of(facts(""));
    let problem = |classes: Classes, settings| Classifier::train(&data, &classes, &settings).unwrap_err().to_string();
    assert!(problem(jobs("other ", 0..9), quick()).contains("none of the labelled entities"));
    assert!(problem(Classes::default(), quick()).contains("none of the labelled entities"));
    assert!(problem(jobs("", 0..1), quick()).contains("every labelled entity has the class 'author'"));
    assert!(
        problem(jobs("", 0..9), ClassifierSettings { dropout: Some(f64::NAN), ..quick() }).contains("dropout must be")
    );
    assert!(problem(jobs("", 0..9), ClassifierSettings { dim: Some(0), ..quick() }).contains("dim must be"));
}

#[test]
fn a_stored_classifier_gives_the_scores_that_it_gave() {
    let data = Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap();
    for (name, expected) in [("classifier.model", 0.2767), ("classifier-version-2.model", -1.12552)] {
        let classifier = Classifier::load(stored(name)).unwrap();
        let best = classifier.predict(&data.train, &[entity(&data, "p0")], None).unwrap()[0][0];
        assert!(best.class == "k0" && (best.score - expected).abs() < 1e-4, "{best:?}");
        assert!(classifier.model().prepare(&data.train).err().unwrap().to_string().contains("predicts classes"));
    }
    assert!(Classifier::load(stored("complex.model")).unwrap_err().to_string().contains("predicts links"));
}

#[test]
fn a_stored_checkpoint_goes_on_to_the_weights_that_it_would_have_reached() {
    let data = Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap();
    let classes = Classes::of_relation(&data.train, data.train.relations().get("citizen").unwrap());
    let checkpoint = stored("classifier-4-steps.checkpoint");
    let longer = ClassifierSettings { max_steps: Some(8), ..ClassifierSettings::default() };
    let trainer = Classifier::trainer(&data, &classes, None, &longer, Some(&checkpoint)).unwrap();
    let resumed = trainer.run(None, &mut |_| Control::Continue).unwrap().model;
    let whole = Model::load(stored("classifier-8-steps.model")).unwrap();
    let expected: Vec<f64> = whole.parameters().values().iter().map(|&value| f64::from(value)).collect();
    assert!(relative_error(resumed.parameters().values(), &expected) < 3e-3);
}
