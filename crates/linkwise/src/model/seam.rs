//! What a model that has been prepared for a graph can do.

use std::sync::Mutex;

use linkwise_graph::{EntityId, Id, Kind, Query, Triple};

use super::{Batch, EntityRows};
use crate::Result;
use crate::parameters::{Gradient, Parameters};

/// A query with the entities to be scored as its answer. In training the true answer is the first.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// What is asked.
    pub query: Query,
    /// The answers to score.
    pub candidates: Vec<EntityId>,
}

/// Receives a query's position and a score for every entity. It is called from any thread, in any order.
pub(crate) type Visit<'a> = &'a (dyn Fn(usize, &[f32]) + Sync);

/// Like [`Visit`], with a block of the entities and their scores.
pub(crate) type VisitBlock<'a> = &'a (dyn Fn(usize, &[EntityId], &[f32]) + Sync);

/// Scores answers. It is only asked about relations and entities that its model knows.
pub(crate) trait Scorer: Send {
    /// Scores every entity for each query. Queries of one relation are cheapest when they come together.
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()>;

    /// Scores only the given candidates.
    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let queries: Vec<Query> = questions.iter().map(|question| question.query).collect();
        let picked = Mutex::new(vec![Vec::new(); questions.len()]);
        self.rank(&queries, &|index, scores| {
            let row = questions[index].candidates.iter().map(|candidate| scores[candidate.index()]).collect();
            picked.lock().expect("no visitor panics")[index] = row;
        })?;
        Ok(picked.into_inner().expect("no visitor panics"))
    }

    /// None if the model does not reason along paths.
    fn tracer(&mut self) -> Option<&mut dyn Tracer> {
        None
    }

    /// For each query, the score of every entity that its search does not reach. None unless it is a pruned search.
    fn unreached_scores(&mut self, _queries: &[Query]) -> Option<Vec<f32>> {
        None
    }

    /// Which entities it has a vector for. None if it needs no vectors.
    fn entity_rows(&self) -> Option<&EntityRows> {
        None
    }

    /// None unless scores are far cheaper for many queries and a block of entities than for one query and all entities.
    fn sweeper(&mut self) -> Option<&mut dyn Sweeper> {
        None
    }
}

/// Scores a block of entities at a time. A score does not depend on the block that it is in.
pub(crate) trait Sweeper {
    /// What every block needs of the queries.
    fn prepare(&mut self, queries: &[Query]) -> Vec<f32>;

    /// Visits each of those queries once. An entity that the model lacks gets `f32::MIN`.
    fn sweep(&mut self, prepared: &[f32], entities: &[EntityId], visit: VisitBlock);
}

/// An edge along which a query's signal travels, and how much a score depends on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeighedEdge {
    /// The end nearer to the query's source.
    pub from: EntityId,
    /// The relation, and the direction in which it is walked.
    pub kind: Kind,
    /// The end that receives the message.
    pub to: EntityId,
    /// The derivative of the score with respect to a multiplier, equal to one, on the edge's message.
    pub importance: f32,
}

/// What explanations need of a scorer.
pub(crate) trait Tracer {
    /// From now on, scores as on the graph without exactly these triples.
    fn hide(&mut self, triples: &[Triple]);

    /// The answer's score, and for each layer at least every edge that lies on a path to it from the query's source.
    fn weigh(&mut self, query: Query, answer: EntityId) -> (f32, Vec<Vec<WeighedEdge>>);
}

/// Computes gradients on one graph.
pub trait Learner: Send {
    /// Adds the gradient of the batch's loss to `gradient`, and returns that loss.
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32>;
}
