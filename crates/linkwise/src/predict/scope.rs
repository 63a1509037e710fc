//! What a model can be asked on one graph. It is found once, and shared by all predictors for that model and graph.

use linkwise_graph::message::{Job, message, setting};
use linkwise_graph::{EntityId, Graph, Id, Query, RelationId, Side, Triple, printable};

use super::repeats::RepeatsByRelation;
use crate::known::Known;
use crate::model::EntityRows;
use crate::model::calibration::Calibration;
use crate::{Error, Model, Result};

pub(crate) struct Scope {
    pub model: Model,
    pub stated: Known,
    /// The graph without the edges that the model cannot follow.
    pub followed: Graph,
    pub(super) repeats: RepeatsByRelation,
    /// The model's, if it carries to this graph.
    pub(super) calibration: Option<Calibration>,
    /// Per relation of the graph, whether the model can be asked about it.
    answerable: Vec<bool>,
    /// None if the model answers for any entity.
    entities: Option<EntityRows>,
}

impl Scope {
    pub(super) fn new(model: &Model, graph: &Graph, followed: Graph, entities: Option<EntityRows>) -> Self {
        let targets = &model.history.targets;
        let is_answerable = |(_, text): (RelationId, &str)| {
            !model.abilities().is_tied_to_relations
                || model.relations.get(text).is_some()
                    && (targets.is_empty() || targets.iter().any(|target| target == text))
        };
        Self {
            model: model.clone(),
            stated: Known::new(graph, vec![], model.is_undirected()),
            followed,
            calibration: model.calibration.clone().filter(|fit| fit.carries_to(graph)),
            repeats: RepeatsByRelation::new(graph),
            answerable: graph.relations().iter().map(is_answerable).collect(),
            entities,
        }
    }

    pub fn graph(&self) -> &Graph {
        self.stated.graph()
    }

    pub fn can_answer(&self, relation: RelationId) -> bool {
        self.answerable[relation.index()]
    }

    pub fn knows(&self, entity: EntityId) -> bool {
        self.entities.as_ref().is_none_or(|rows| rows.get(entity).is_some())
    }

    pub fn newcomers(&self) -> &[EntityId] {
        self.entities.as_ref().map_or(&[], EntityRows::newcomers)
    }

    /// The entities that the model does not [know](Self::knows).
    pub fn lacking(&self) -> Vec<EntityId> {
        self.entities.iter().flat_map(EntityRows::lacking).collect()
    }

    pub fn has_vectors(&self) -> bool {
        self.entities.is_some()
    }

    /// Fails, with the reason, unless the model has learned to predict this relation.
    pub fn check_relation(&self, relation: RelationId) -> Result<()> {
        if self.can_answer(relation) {
            return Ok(());
        }
        let name = printable(self.graph().relations().text(relation));
        let targets = self.model.history.targets.join("', '");
        let why = if targets.is_empty() {
            message!("its training graph had no such triple, and ", Job::Train.with(setting("from")), " can teach it")
        } else {
            message!("its targets were '{targets}'").printable()
        };
        Err(Error::Unsuitable(message!("the model has not learned to predict '{name}': ", why)))
    }

    /// Fails if the model was taught to predict relations, and so has never compared one entity with another.
    pub fn check_predicts_entities(&self) -> Result<()> {
        if self.model.history.task.is_entity() {
            return Ok(());
        }
        Err(Error::Unsuitable(message!(
            "the model was trained to predict relations: give a head and a tail, or train without ",
            setting("task")
        )))
    }

    /// Fails if the model was taught to predict relations, which it learns with the tail as the predicted end alone.
    pub fn check_side(&self, side: Side) -> Result<()> {
        if side == Side::Tail || self.model.history.task.is_entity() || self.model.is_undirected() {
            return Ok(());
        }
        Err(Error::Unsuitable(message!(
            "the model was trained to predict relations, from the head: leave out ",
            setting("side")
        )))
    }

    /// Fails, with the reason, unless the model can score all these entities.
    pub fn check_entities(&self, entities: impl IntoIterator<Item = EntityId>) -> Result<()> {
        let Some(rows) = &self.entities else { return Ok(()) };
        entities.into_iter().try_for_each(|entity| rows.check(self.graph(), entity))
    }

    pub fn check_queries(&self, queries: &[Query]) -> Result<()> {
        queries.iter().try_for_each(|query| self.check_relation(query.kind.relation()))?;
        self.check_entities(queries.iter().map(|query| query.source))
    }

    pub fn check_triple(&self, triple: Triple) -> Result<()> {
        self.check_relation(triple.relation)?;
        self.check_entities([triple.head, triple.tail])
    }

    /// The error for a score of this query that is NaN or infinite.
    pub fn not_finite(&self, query: Query) -> Error {
        let source = self.graph().entities().text(query.source);
        let relation = self.graph().relations().text(query.kind.relation());
        let query = format!("'{}' with '{}'", printable(source), printable(relation));
        Error::NotFinite(message!(
            "the model gives a score that is not finite for {query}: train it again with a lower ",
            setting("learning_rate")
        ))
    }
}
