//! The simple method that an evaluation sets beside the model.

use linkwise::graph::{GenerateOptions, Inference, generate};
use linkwise::model::simple::SimpleMethod;
use linkwise::train::TaskKind;
use linkwise::{Dataset, EvalOptions, Evaluation, Graph, Model, Side, Triple, evaluate};

use crate::support::{numbered, reference_data, triple};

/// Two kinds of held-out facts. Only pair ridge finds the first, and only co-answer the second.
struct Facts {
    graph: Graph,
    /// `r01` between entities that `r00` links.
    twins: Vec<Triple>,
    /// `r02` from a user to an item that the rest of the user's club has.
    tastes: Vec<Triple>,
}

fn facts() -> Facts {
    let pairs = |relation| (0..40).map(move |pair| triple(2 * pair, relation, 2 * pair + 1));
    let (twins, kept_twins): (Vec<_>, Vec<_>) = pairs(1).partition(|fact| fact.head.0 % 8 == 0);
    let club_items = |user: u32| (0..5).map(move |item| triple(100 + user, 2, 200 + user / 5 * 5 + item));
    let (tastes, kept_tastes): (Vec<_>, Vec<_>) =
        (0..30).flat_map(club_items).partition(|fact| fact.tail.0 == fact.head.0 + 100);
    Facts { graph: numbered(230, 3, pairs(0).chain(kept_twins).chain(kept_tastes).collect()), twins, tastes }
}

fn beside_degree(data: &Dataset, options: &EvalOptions) -> Evaluation {
    evaluate(&Model::method("degree").unwrap(), data, options).unwrap()
}

fn chosen(data: &Dataset) -> SimpleMethod {
    beside_degree(data, &EvalOptions::default()).best_simple.unwrap().method
}

#[test]
fn validation_triples_choose_the_method_whatever_the_test_holds() {
    let Facts { graph, twins, tastes } = facts();
    assert_eq!(chosen(&Dataset::new(graph.clone(), twins.clone(), tastes.clone())), SimpleMethod::PairRidge);
    assert_eq!(chosen(&Dataset::new(graph, tastes, twins)), SimpleMethod::CoAnswer);
}

#[test]
fn without_validation_triples_some_are_held_out_of_the_graph() {
    let Facts { graph, tastes, .. } = facts();
    let clubs = graph.triples().iter().copied().filter(|fact| fact.relation == tastes[0].relation);
    let data = Dataset::new(graph.with_triples(clubs.collect()), vec![], tastes);
    let best = beside_degree(&data, &EvalOptions::default()).best_simple.unwrap();
    assert_eq!(best.method, SimpleMethod::CoAnswer);
    // The figures are those on the whole graph.
    let alone = evaluate(&best.method.into(), &data, &EvalOptions::default()).unwrap();
    assert_eq!(best.figures.metrics, alone.figures.metrics);
}

#[test]
fn an_inference_graph_chooses_by_its_own_validation_triples() {
    let Facts { graph, twins, tastes } = facts();
    let mut data = Dataset::new(numbered(3, 3, vec![triple(0, 0, 1)]), vec![triple(1, 0, 2)], tastes);
    data.inference = Some(Inference { graph, valid: twins });
    assert_eq!(chosen(&data), SimpleMethod::PairRidge);
}

#[test]
fn its_figures_are_those_of_the_method_under_the_same_options() {
    let shape = GenerateOptions { relations: 30, negatives: 20, ..GenerateOptions::sized(300, 1500) };
    let data = generate(&shape).unwrap().data;
    let some_entities = data.train.entities().iter().map(|(entity, _)| entity).step_by(2).collect();
    for options in [
        EvalOptions::default(),
        EvalOptions { task: Some(TaskKind::Relation), ..EvalOptions::default() },
        EvalOptions { candidates: Some(some_entities), side: Some(Side::Head), ..EvalOptions::default() },
    ] {
        let best = beside_degree(&data, &options).best_simple.unwrap();
        let alone = evaluate(&best.method.into(), &data, &options).unwrap().figures;
        assert_eq!((best.figures.metrics, best.figures.lists), (alone.metrics, alone.lists));
    }
}

#[test]
fn a_note_says_when_the_method_is_as_good_as_the_model() {
    let Facts { graph, tastes, .. } = facts();
    let data = Dataset::new(graph, tastes[..15].to_vec(), tastes[15..].to_vec());
    let is_noted = |name| {
        let model = Model::method(name).unwrap();
        let notes = evaluate(&model, &data, &EvalOptions::default()).unwrap().notes(&model, &EvalOptions::default());
        notes.iter().any(|note| note.to_string().contains("does not beat the best simple method, co-answer"))
    };
    assert!(is_noted("degree") && !is_noted("co-answer"));
}

#[test]
fn a_method_that_would_take_too_long_is_skipped_with_a_note() {
    // Ranking relations asks about all of them for each triple, and co-answer cannot keep so many fitted.
    let fact = |relation: u32, source: u32| triple(source, relation, 250 + (source + relation) % 250);
    let facts = (0..400).flat_map(|relation| (1..250).map(move |source| fact(relation, source)));
    let held_out = |first: u32| (first..first + 40).map(|relation| fact(relation, 0)).collect();
    let data = Dataset::new(numbered(500, 400, facts.collect()), held_out(0), held_out(40));
    let evaluation = beside_degree(&data, &EvalOptions { task: Some(TaskKind::Relation), ..EvalOptions::default() });
    assert!(evaluation.best_simple.is_some() && evaluation.skipped_simple == [SimpleMethod::CoAnswer]);
    let notes = evaluation.notes(&Model::method("degree").unwrap(), &EvalOptions::default());
    assert!(
        notes.iter().any(|note| note.to_string().ends_with("too much time or memory to compare: co-answer")),
        "{notes:?}"
    );
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn the_best_methods_reach_their_figures_on_co_authors_and_films() {
    let tails = EvalOptions { side: Some(Side::Tail), ..EvalOptions::default() };
    let on_co_authors = beside_degree(&reference_data("ca-grqc"), &tails).best_simple.unwrap();
    assert!(on_co_authors.figures.metrics.means.mrr > 0.63, "{on_co_authors:?}");
    let on_films = beside_degree(&reference_data("movielens"), &tails).best_simple.unwrap();
    assert_eq!(on_films.method, SimpleMethod::CoAnswer);
    assert!(on_films.figures.lists.unwrap().means.ndcg_at_10 > 0.08);
}
