//! Graphs with a relation that the model lacks.

use linkwise::model::ModelKind;
use linkwise::model::nbfnet::{Beam, EdgeVectors};
use linkwise::model::nodepiece::gnn::GnnKind;
use linkwise::train::{Control, HideRule, Start, Trainer};
use linkwise::{Dataset, EvalOptions, Graph, Model, Settings, Side, Triple, evaluate, train};

use crate::support::*;
use crate::training::quick;

fn every_model() -> Vec<Settings> {
    let of = |model| Settings { model: Some(model), dim: Some(8), max_steps: Some(3), ..Settings::default() };
    let nbfnet = Settings { layers: Some(2), hide: Some(HideRule::Pair), ..of(ModelKind::Nbfnet) };
    let variants = [
        Settings { edge_vectors: Some(EdgeVectors::Query), ..nbfnet.clone() },
        Settings { relation_start: Some(true), entity_bias: Some(true), ..nbfnet.clone() },
        Settings { undirected: Some(true), ..nbfnet.clone() },
        Settings { prune: Some(Beam::Entities(8)), ..nbfnet.clone() },
        Settings { gnn: Some(GnnKind::Compgcn), ..of(ModelKind::Nodepiece) },
        nbfnet,
    ];
    let others = [ModelKind::Nodepiece, ModelKind::Complex, ModelKind::Pairre, ModelKind::Drum, ModelKind::NeuralLp];
    variants.into_iter().chain(others.map(of)).map(|one| Settings { validation_triples: Some(0), ..one }).collect()
}

/// A graph, and the same with one more fact, whose relation is new and lies beside the first triple.
fn before_and_after(relations: u32) -> (Graph, Graph) {
    let mut known = random_graph(30, relations, 120, 0).triples().to_vec();
    // An undirected model of one relation counts a stated loop and its own as one edge, and any other as two.
    known.retain(|fact| fact.head != fact.tail);
    let added = triple(known[0].head.0, relations, known[0].tail.0);
    (numbered(30, relations + 1, known.clone()), numbered(30, relations + 1, [known, vec![added]].concat()))
}

fn scores(model: &Model, graph: &Graph, triples: &[Triple]) -> Vec<f32> {
    let mut predictor = model.prepare(graph).unwrap();
    Side::BOTH.into_iter().flat_map(|side| predictor.score(triples, side).unwrap()).collect()
}

#[test]
fn a_model_answers_as_if_the_unknown_edges_were_not_there_and_says_so() {
    let (before, after) = before_and_after(2);
    for settings in every_model() {
        let model = train(&Dataset::from_graph(before.clone()), &settings).unwrap();
        assert_eq!(scores(&model, &after, before.triples()), scores(&model, &before, before.triples()));
        assert_eq!(
            model.notes_on(&after).iter().any(|note| note.to_string().contains("'r02'")),
            model.entities().is_none()
        );
        let mut predictor = model.prepare(&after).unwrap();
        assert!(
            predictor.score(&[triple(0, 2, 1)], Side::Tail).unwrap_err().to_string().contains("`train` with `from`")
        );
        if settings.model == Some(ModelKind::Nbfnet) {
            let explained = |graph| model.prepare(graph).unwrap().explain(before.triples()[0], Side::Tail, 3).unwrap();
            assert_eq!(explained(&after), explained(&before));
        }
    }
}

#[test]
fn gaining_a_relation_keeps_what_every_model_has_learned() {
    for relations in [1, 3] {
        let (before, after) = before_and_after(relations);
        for settings in every_model() {
            let origin = train(&Dataset::from_graph(before.clone()), &settings).unwrap();
            let unchanged = Settings { max_steps: Some(0), validation_triples: Some(0), ..Settings::default() };
            let start = Start::From(Box::new(origin.clone()));
            let grown = Trainer::new(&[Dataset::from_graph(after.clone())], &unchanged, start).unwrap().averaged();
            let grown = Model::from_bytes(&grown.to_bytes()).unwrap();
            assert!(grown.prepare(&after).unwrap().score(&[triple(0, relations, 1)], Side::Head).is_ok());
            let [old, new] = [&origin, &grown].map(|model| scores(model, &before, before.triples()));
            // A rule learner's attention is a softmax, of which the new kinds of edge take a part.
            let is_softmax = matches!(settings.model, Some(ModelKind::Drum | ModelKind::NeuralLp));
            let error = relative_error(&new, &Vec::from_iter(old.into_iter().map(f64::from)));
            assert!(error < if is_softmax { 1e-3 } else { 1e-5 }, "{settings:?}: {error}");
        }
    }
}

#[test]
fn going_on_from_a_model_learns_the_new_relation() {
    let data = planted_rule(300, 0);
    let others = data.train.triples().iter().copied().filter(|fact| fact.relation.0 < 2);
    let origin = Dataset::from_graph(data.train.with_triples(others.collect()));
    let origin = train(&origin, &Settings { max_steps: Some(20), ..quick() }).unwrap();
    let settings = Settings { max_steps: Some(300), learning_rate: Some(0.02), ..quick() };
    let trainer = Trainer::new(std::slice::from_ref(&data), &settings, Start::From(Box::new(origin))).unwrap();
    let model = trainer.run(None, &mut |_| Control::Continue).unwrap().model;
    assert!(evaluate(&model, &data, &EvalOptions::default()).unwrap().figures.metrics.means.mrr > 0.8);
}

#[test]
fn the_untrained_weights_of_a_new_relation_are_never_what_is_written() {
    let (before, after) = before_and_after(2);
    let origin = train(&Dataset::from_graph(before), &Settings { max_steps: Some(50), ..quick() }).unwrap();
    let harmful = Settings { learning_rate: Some(3.0), max_steps: Some(5), ..quick() };
    let trainer = Trainer::new(&[Dataset::from_graph(after)], &harmful, Start::From(Box::new(origin))).unwrap();
    assert_eq!(trainer.run(None, &mut |_| Control::Continue).unwrap().model.history().steps, 5);
}
