//! Questions to a model that has been prepared for a graph.

mod answers;
mod reach;
mod repeats;

use std::sync::OnceLock;

use linkwise_graph::{EntityId, Graph, Id, Query, RelationId, Side, Triple, printable};

pub(crate) use answers::best;
pub use answers::{Answer, Mark, PredictOptions};
use repeats::RepeatsByRelation;

use crate::known::Known;
use crate::model::{EntityRows, Question, Scorer, Visit};
use crate::{Error, Model, Result, all_finite};

/// A model, ready to answer on one graph. It keeps what queries share, so later ones are cheaper than the first.
pub struct Predictor {
    pub(crate) model: Model,
    pub(crate) scorer: Box<dyn Scorer>,
    pub(crate) stated: Known,
    /// The graph without the edges that the model cannot follow.
    pub(crate) followed: Graph,
    repeats: RepeatsByRelation,
    /// Per relation of the graph, whether the model can be asked about it.
    answerable: Vec<bool>,
    /// Whether memory has been found for explanations, which need more than scores.
    pub(crate) can_explain: bool,
    /// None if the model answers for any entity.
    entities: Option<EntityRows>,
}

impl Predictor {
    pub(crate) fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let (family, targets) = (model.family(), &model.history.targets);
        let is_answerable = |(_, text): (RelationId, &str)| {
            !family.is_tied_to_relations()
                || model.relations.get(text).is_some()
                    && (targets.is_empty() || targets.iter().any(|target| target == text))
        };
        let followed = model.followed(graph)?;
        let scorer = model.scorer(&followed)?;
        Ok(Self {
            followed,
            repeats: RepeatsByRelation::default(),
            stated: Known::new(graph, vec![], model.is_undirected()),
            answerable: graph.relations().iter().map(is_answerable).collect(),
            entities: scorer.entity_rows().cloned(),
            scorer,
            can_explain: false,
            model: model.clone(),
        })
    }

    /// The graph on which it answers.
    pub fn graph(&self) -> &Graph {
        self.stated.graph()
    }

    /// Whether the model has learned to predict this relation.
    pub fn can_answer(&self, relation: RelationId) -> bool {
        self.answerable[relation.index()]
    }

    /// Fails, with the reason, unless the model has learned to predict this relation.
    pub fn check(&self, relation: RelationId) -> Result<()> {
        if self.can_answer(relation) {
            return Ok(());
        }
        let (name, targets) =
            (printable(self.graph().relations().text(relation)), self.model.history.targets.join("', '"));
        let why = if targets.is_empty() {
            "its training graph had no such triple, and `linkwise train --from` can teach it".to_owned()
        } else {
            format!("its targets were '{}'", printable(&targets))
        };
        Err(Error::Unsuitable(format!("the model has not learned to predict '{name}': {why}")))
    }

    /// Fails if the model was taught to predict relations, and so has never compared one entity with another.
    pub fn check_predicts_entities(&self) -> Result<()> {
        let problem = "the model was trained to predict relations: give a head and a tail, or train without --task";
        if self.model.history.task.is_entity() { Ok(()) } else { Err(Error::Unsuitable(problem.into())) }
    }

    /// Fails if the model was taught to predict relations, which it learns with the tail as the predicted end alone.
    pub(crate) fn check_side(&self, side: Side) -> Result<()> {
        if side == Side::Tail || self.model.history.task.is_entity() || self.model.is_undirected() {
            return Ok(());
        }
        Err(Error::Unsuitable("the model was trained to predict relations, from the head: leave out --side".into()))
    }

    /// Whether the model can score this entity. A table knows only those that it trained on, and NodePiece also
    /// those that it can spell from their edges in this graph.
    pub fn knows(&self, entity: EntityId) -> bool {
        self.entities.as_ref().is_none_or(|rows| rows.get(entity).is_some())
    }

    /// The entities that a NodePiece model was not trained on, and has spelled from their edges in this graph.
    pub fn newcomers(&self) -> &[EntityId] {
        self.entities.as_ref().map_or(&[], EntityRows::newcomers)
    }

    /// The entities that it does not [know](Self::knows).
    pub(crate) fn lacking(&self) -> Vec<EntityId> {
        self.entities.iter().flat_map(EntityRows::lacking).collect()
    }

    pub(crate) fn has_vectors(&self) -> bool {
        self.entities.is_some()
    }

    pub(crate) fn check_queries(&self, queries: &[Query]) -> Result<()> {
        queries.iter().try_for_each(|query| self.check(query.kind.relation()))?;
        self.check_entities(queries.iter().map(|query| query.source))
    }

    /// Fails, with the reason, unless the model can score all these entities.
    pub fn check_entities(&self, entities: impl IntoIterator<Item = EntityId>) -> Result<()> {
        let Some(rows) = &self.entities else { return Ok(()) };
        entities.into_iter().try_for_each(|entity| rows.check(self.graph(), entity))
    }

    pub(crate) fn not_finite(&self, query: Query) -> Error {
        let (source, relation) =
            (self.graph().entities().text(query.source), self.graph().relations().text(query.kind.relation()));
        let query = format!("'{}' with '{}'", printable(source), printable(relation));
        Error::NotFinite(format!(
            "the model gives a score that is not finite for {query}: train it again with a lower --learning-rate"
        ))
    }

    /// Calls `visit` with each query's position and a score for every entity, from any thread and in any order.
    /// An undirected model scores from the query's end alone. An entity that the model does not [know](Self::knows)
    /// gets `f32::MIN`, and cannot be a query's source.
    pub fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        self.check_queries(queries)?;
        let failed = OnceLock::new();
        self.scorer.rank(queries, &|index, scores| {
            if all_finite(scores) { visit(index, scores) } else { _ = failed.set(index) }
        })?;
        failed.get().map_or(Ok(()), |&index| Err(self.not_finite(queries[index])))
    }

    /// The scores of each question's candidates.
    pub fn answer(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        questions.iter().try_for_each(|question| self.check(question.query.kind.relation()))?;
        self.check_entities(questions.iter().flat_map(|one| one.candidates.iter().copied().chain([one.query.source])))?;
        let scores = self.scorer.score(questions)?;
        scores
            .iter()
            .position(|row| !all_finite(row))
            .map_or(Ok(scores), |index| Err(self.not_finite(questions[index].query)))
    }

    /// Each triple's score when `side` is the end that is predicted. Nothing is hidden from the graph.
    pub fn score(&mut self, triples: &[Triple], side: Side) -> Result<Vec<f32>> {
        self.check_side(side)?;
        let mut asked: Vec<_> = triples.iter().map(|triple| triple.query(side)).zip(0..).collect();
        asked.sort_unstable();
        let question = |run: &[((Query, EntityId), usize)]| Question {
            query: run[0].0.0,
            candidates: run.iter().map(|asked| asked.0.1).collect(),
        };
        let questions: Vec<_> = asked.chunk_by(|a, b| a.0.0 == b.0.0).map(question).collect();
        let mut scores = vec![0.0; triples.len()];
        asked
            .iter()
            .zip(self.answer(&questions)?.into_iter().flatten())
            .for_each(|((_, index), score)| scores[*index] = score);
        Ok(scores)
    }
}
