//! The least that a model needs, as an example to copy. It learns rules of one edge: for each kind of query, a weight
//! for each kind of edge that joins the asked entity to a candidate.

mod tests;

use std::collections::HashSet;

use linkwise_graph::{EntityId, Graph, Query, Triple};
use serde::{Deserialize, Serialize};

use super::footprint::{Size, Work};
use super::plan::{Usual, VALIDATION_TRIPLES};
use super::{
    Abilities, Architecture, Batch, Choices, Family, Kept, Learner, Model, ModelKind, NewSize, Plan, Planner,
    RelationRows, Scorer, Settings, Situation, Trainable, Visit,
};
use crate::Result;
use crate::parameters::{Gradient, Init, Layout, Parameters};
use crate::recipe::Recipe;

/// Its shape has nothing to choose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Toy {}

impl Family for Toy {
    fn name(&self) -> &'static str {
        ModelKind::Toy.into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: true,
            has_vectors: false,
            follows_edges: true,
            longest_path: Some(1),
            is_pruned: false,
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        1
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        let kinds = 2 * model.relations.len();
        layout.add("rules.weight", &[kinds, kinds], Init::Constant(0.0));
        Ok(())
    }

    fn footprint(&self, graph: &Graph, _: Work) -> f64 {
        4.0 * Size::of(graph).entities
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(OneEdge::new(model, graph)?))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }
}

impl Trainable for Toy {
    fn settings(&self) -> Settings {
        Settings { model: Some(ModelKind::Toy), ..Settings::default() }
    }

    fn new_size(&self, graph: &Graph) -> NewSize {
        NewSize { parameters: Size::of(graph).kinds.powi(2), kept_bytes: 0.0 }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Ok(Box::new(OneEdge::new(model, graph)?))
    }
}

impl Planner for Toy {
    fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let plain = choices.plain_recipe(Usual {
            batch_size: situation.hidden_batch(32),
            learning_rate: 0.1,
            weight_decay: 0.0,
            epochs: Some(5.0),
            validation_triples: VALIDATION_TRIPLES,
            hides_edges: true,
        });
        Ok(Plan::new(
            Architecture::Toy(Self {}),
            Recipe { negatives: Some(choices.negatives().or(16)), ..plain },
            "rules of one edge are learned".to_owned(),
        ))
    }

    fn migrate(stored: &Settings) -> Settings {
        stored.clone()
    }

    fn for_relations(_: Situation) -> Option<Settings> {
        None
    }
}

/// The model on one graph.
struct OneEdge {
    graph: Graph,
    rows: RelationRows,
    kinds: usize,
    /// What scoring uses. Learning is given its weights at every step.
    parameters: Parameters,
}

impl OneEdge {
    fn new(model: &Model, graph: &Graph) -> Result<Self> {
        Ok(Self {
            graph: graph.clone(),
            rows: RelationRows::new(model, graph)?,
            kinds: 2 * model.relations.len(),
            parameters: model.parameters.clone(),
        })
    }

    /// The positions of the weights that add up to a candidate's score.
    fn weights_of(&self, query: Query, candidate: EntityId, hidden: &HashSet<Triple>) -> Vec<usize> {
        let joining = self.graph.kinds_between(query.source, candidate);
        let visible = joining.filter(|&kind| !hidden.contains(&Query { kind, ..query }.triple(candidate)));
        let first = self.rows.directed(query.kind) as usize * self.kinds;
        visible.map(|kind| first + self.rows.directed(kind) as usize).collect()
    }
}

fn sum(parameters: &Parameters, positions: &[usize]) -> f32 {
    positions.iter().map(|&at| parameters.values()[at]).sum()
}

impl Scorer for OneEdge {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        for (index, &query) in queries.iter().enumerate() {
            let score = |(entity, _)| sum(&self.parameters, &self.weights_of(query, entity, &HashSet::new()));
            visit(index, &self.graph.entities().iter().map(score).collect::<Vec<_>>());
        }
        Ok(())
    }
}

impl Learner for OneEdge {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        let hidden = batch.hidden.iter().copied().collect();
        let mut loss = 0.0;
        for (index, question) in batch.questions.iter().enumerate() {
            let used: Vec<_> =
                question.candidates.iter().map(|&entity| self.weights_of(question.query, entity, &hidden)).collect();
            let scores: Vec<f32> = used.iter().map(|positions| sum(parameters, positions)).collect();
            let mut d_scores = vec![0.0; scores.len()];
            loss += batch.question_loss(index, &scores, &mut d_scores);
            for (positions, d_score) in used.iter().zip(d_scores) {
                positions.iter().for_each(|&at| gradient.values_mut()[at] += d_score);
            }
        }
        Ok(loss)
    }
}
