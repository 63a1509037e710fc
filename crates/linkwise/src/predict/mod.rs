//! Questions, in ids, to a model that has been prepared for a graph.

mod answers;
mod hidden;
mod lists;
mod reach;
mod repeats;
mod scope;
mod scores;
mod sweep;
mod symmetric;
mod tally;
mod units;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use linkwise_graph::{EntityId, Graph, Query, RelationId};

pub use answers::{Answer, Mark, PredictOptions};
pub(crate) use hidden::Hider;
pub(crate) use scope::Scope;
pub(crate) use sweep::QUERIES_PER_SWEEP;
pub(crate) use symmetric::{Symmetric, is_mostly_mirrored};
pub(crate) use tally::{Tally, compare};

use crate::model::calibration::Calibration;
use crate::model::footprint::Work;
use crate::model::{Question, Scorer, Visit};
use crate::{Model, Result, all_finite};

/// A model, ready to answer on one graph, for one caller at a time. It keeps what queries share, so later ones are
/// cheaper than the first. A [`Session`](crate::Session) answers by name, and for several callers at once.
pub struct Predictor {
    pub(crate) scope: Arc<Scope>,
    pub(crate) scorer: Box<dyn Scorer>,
    /// The relations whose mirrors are the same facts, however they are stored.
    undirected: HashSet<RelationId>,
    /// Whether memory has been found for explanations, which need more than scores.
    pub(crate) can_explain: bool,
}

impl Model {
    /// Makes ready to answer on a graph.
    pub fn prepare(&self, graph: &Graph) -> Result<Predictor> {
        self.check_room(graph, Work::Scoring)?;
        Predictor::new(self, graph)
    }
}

impl Predictor {
    pub(crate) fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let followed = model.followed(graph)?;
        let scorer = model.scorer(&followed)?;
        let scope = Arc::new(Scope::new(model, graph, followed, scorer.entity_rows().cloned()));
        Ok(Self { scope, scorer, undirected: HashSet::new(), can_explain: false })
    }

    /// A further predictor for the model and the graph of an earlier one. The caller checks that there is memory.
    pub(crate) fn sharing(scope: Arc<Scope>) -> Result<Self> {
        let scorer = scope.model.scorer(&scope.followed)?;
        Ok(Self { scope, scorer, undirected: HashSet::new(), can_explain: false })
    }

    /// The graph on which it answers.
    pub fn graph(&self) -> &Graph {
        self.scope.graph()
    }

    /// Whether the model has learned to predict this relation.
    pub fn can_answer(&self, relation: RelationId) -> bool {
        self.scope.can_answer(relation)
    }

    /// Whether the model can score this entity. A table knows only those that it trained on, and NodePiece also
    /// those that it can spell from their edges in this graph.
    pub fn knows(&self, entity: EntityId) -> bool {
        self.scope.knows(entity)
    }

    /// Whether its answers to this query have a [probability](Answer::probability).
    pub fn has_probabilities(&self, query: Query) -> bool {
        self.calibration(query).is_some()
    }

    fn calibration(&self, query: Query) -> Option<&Calibration> {
        self.scorer.calibration(query).or(self.scope.calibration.as_ref())
    }

    /// The entities that a NodePiece model was not trained on, and has spelled from their edges in this graph.
    pub fn newcomers(&self) -> &[EntityId] {
        self.scope.newcomers()
    }

    /// Fails, with the reason, unless the model can score all these entities.
    pub fn check_entities(&self, entities: impl IntoIterator<Item = EntityId>) -> Result<()> {
        self.scope.check_entities(entities)
    }

    /// Calls `visit` with each query's position and a score for every entity, from any thread and in any order.
    /// An undirected model scores from the query's end alone. An entity that the model does not [know](Self::knows)
    /// gets `f32::MIN`, and cannot be a query's source.
    pub fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        self.scope.check_queries(queries)?;
        let failed = OnceLock::new();
        self.scorer.rank(queries, &|index, scores| {
            if all_finite(scores) { visit(index, scores) } else { _ = failed.set(index) }
        })?;
        failed.get().map_or(Ok(()), |&index| Err(self.scope.not_finite(queries[index])))
    }

    /// The scores of each question's candidates.
    pub fn answer(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        questions.iter().try_for_each(|question| self.scope.check_relation(question.query.kind.relation()))?;
        self.check_entities(questions.iter().flat_map(|one| one.candidates.iter().copied().chain([one.query.source])))?;
        let scores = self.scorer.score(questions)?;
        match scores.iter().position(|row| !all_finite(row)) {
            Some(index) => Err(self.scope.not_finite(questions[index].query)),
            None => Ok(scores),
        }
    }
}
