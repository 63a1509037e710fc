//! What a model that has been prepared for a graph can do.

use std::sync::{Mutex, OnceLock};

use linkwise_graph::{EntityId, Id, Kind, Query, Triple};

use super::blend::Role;
use super::calibration::Calibration;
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
        self.score_by_ranking(questions)
    }

    /// The same, by scoring every entity.
    fn score_by_ranking(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let queries: Vec<Query> = questions.iter().map(|question| question.query).collect();
        let picked = Mutex::new(vec![Vec::new(); questions.len()]);
        self.rank(&queries, &|index, scores| {
            let row = questions[index].candidates.iter().map(|candidate| scores[candidate.index()]).collect();
            picked.lock().expect("no visitor panics")[index] = row;
        })?;
        Ok(picked.into_inner().expect("no visitor panics"))
    }

    /// Every entity's score for one query.
    fn all_scores(&mut self, query: Query) -> Result<Vec<f32>> {
        let row = OnceLock::new();
        self.rank(&[query], &|_, scores| _ = row.set(scores.to_vec()))?;
        Ok(row.into_inner().expect("a scorer visits every query"))
    }

    /// What gives this query's probabilities, if that depends on the query and is not the model's own.
    fn calibration(&self, _query: Query) -> Option<&Calibration> {
        None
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
    /// The derivative of the score with respect to a multiplier, equal to one, on the edge's message. A RuleNet
    /// adds the edge's share of what its rules give the answer.
    pub importance: f32,
}

/// One member's part in a blend's score.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// The member's kind of model.
    pub member: &'static str,
    /// What it knows.
    pub role: Role,
    /// Its part. The members' parts add up to the score.
    pub score: f32,
    /// How far that is above its mean part for all entities. This is what sets the answer apart.
    pub lead: f32,
}

/// What explanations need of a scorer.
pub(crate) trait Tracer {
    /// From now on, scores as on the graph without exactly these triples.
    fn hide(&mut self, triples: &[Triple]);

    /// The answer's score, and for each layer at least every edge that lies on a path to it from the query's source.
    fn weigh(&mut self, query: Query, answer: EntityId) -> (f32, Vec<Vec<WeighedEdge>>);

    /// Like [`hide`](Self::hide), for whatever else in a blend reads the graph.
    fn withhold(&mut self, _triples: &[Triple]) -> Result<()> {
        Ok(())
    }

    /// The members' parts in an answer's score, the greatest lead first. Only a blend has any.
    fn contributions(&mut self, _query: Query, _answer: EntityId) -> Result<Vec<Contribution>> {
        Ok(Vec::new())
    }
}

/// Computes gradients on one graph.
pub trait Learner: Send {
    /// Adds the gradient of the batch's loss to `gradient`, and returns that loss.
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32>;
}
