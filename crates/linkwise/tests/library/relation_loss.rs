//! The further loss of a bilinear table, which asks for each triple's relation.

use linkwise::model::table::Table;
use linkwise::model::vectors::Scoring;
use linkwise::model::{Architecture, Batch, Question, Shaping};
use linkwise::parameters::Gradient;
use linkwise::{EntityId, Graph, Model, Side, Triple};
use rand::RngExt;

use crate::support::*;

const WEIGHT: f32 = 0.7;

fn loss_and_gradient(model: &Model, graph: &Graph, relation_weight: f32) -> (f32, Vec<f32>) {
    let question =
        |fact: &Triple| Question { query: fact.query(Side::Tail).0, candidates: vec![fact.tail, EntityId(0)] };
    let questions = graph.triples().iter().map(question).collect();
    let shaping = Shaping { relation_weight, ..Shaping::default() };
    let batch = Batch { questions, weight: 1.0, shaping, ..Batch::default() };
    let mut gradient = Gradient::zeros(model.parameters());
    let loss = model.learner(graph).unwrap().gradient(model.parameters(), &batch, &mut gradient).unwrap();
    (loss, gradient.to_dense(model.parameters()))
}

/// The cross-entropy among all relations and their inverses, from the model's scores.
fn by_definition(model: &Model, graph: &Graph) -> f64 {
    let mut predictor = model.prepare(graph).unwrap();
    let mut of_fact = |fact: &Triple| {
        let forward: Vec<_> = (0..3).map(|relation| triple(fact.head.0, relation, fact.tail.0)).collect();
        let backward: Vec<_> = (0..3).map(|relation| triple(fact.tail.0, relation, fact.head.0)).collect();
        let scores = [predictor.score(&forward, Side::Tail).unwrap(), predictor.score(&backward, Side::Head).unwrap()];
        let total: f64 = scores.concat().iter().map(|&score| f64::from(score).exp()).sum();
        total.ln() - f64::from(scores[0][fact.relation.0 as usize])
    };
    f64::from(WEIGHT) * graph.triples().iter().map(&mut of_fact).sum::<f64>()
}

#[test]
fn it_matches_its_definition_and_finite_differences() {
    let graph = random_graph(5, 3, 12, 1);
    for scoring in [Scoring::Complex, Scoring::Distmult] {
        let mut model = Model::new(Architecture::Table(Table::new(scoring, 4)), &graph, 0).unwrap();
        let mut random = random(0);
        model.parameters_mut().values_mut().fill_with(|| random.random_range(-1.0..1.0));
        let (plain_loss, plain_gradient) = loss_and_gradient(&model, &graph, 0.0);
        let (loss, gradient) = loss_and_gradient(&model, &graph, WEIGHT);
        assert!((f64::from(loss - plain_loss) - by_definition(&model, &graph)).abs() < 1e-4);

        let slope = |index: usize| {
            let [below, above] = [-0.01, 0.01].map(|step| {
                let mut nudged = model.clone();
                nudged.parameters_mut().values_mut()[index] += step;
                by_definition(&nudged, &graph)
            });
            (above - below) / 0.02
        };
        let expected: Vec<f64> = (0..gradient.len()).map(slope).collect();
        let found: Vec<f32> = gradient.iter().zip(plain_gradient).map(|(both, plain)| both - plain).collect();
        assert!(relative_error(&found, &expected) < 1e-3);
    }
}
