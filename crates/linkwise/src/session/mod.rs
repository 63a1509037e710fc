//! A data set and a prepared model, which together answer questions by name. See [`Session`].

mod audits;
mod candidates;
mod discoveries;
mod explanations;
mod pool;
mod predictions;
mod queries;
mod scores;

use std::sync::Arc;

use hashbrown::HashMap;
use linkwise_graph::{Dataset, RelationId, Triple};

use candidates::CandidateLists;
use pool::{Pool, Purpose};
pub use predictions::{AnswerOptions, KnownFrom, Prediction};
pub use queries::{CheckedQuery, NamedQuery};

use crate::named::{Names, counted};
use crate::predict::Scope;
use crate::progress::{Watch, unwatched};
use crate::{Message, Model, Result};

/// A data set and a model that is prepared for its [answering graph](Dataset::answering_graph). It predicts, scores and
/// explains by id or by name.
///
/// ```
/// use linkwise::session::{AnswerOptions, NamedQuery};
/// use linkwise::{Dataset, Graph, Model, Session, Side};
///
/// let graph = Graph::from_named([("Ann", "knows", "Bo"), ("Bo", "knows", "Cy"), ("Cy", "knows", "Di")]);
/// // `Model::open` reads a trained model instead.
/// let model = Model::method("ppr").expect("ppr needs no training");
/// let session = Session::new(&model, Dataset::from_graph(graph))?;
///
/// let best_only = AnswerOptions { k: 1, ..AnswerOptions::default() };
/// let answers = session.predict(NamedQuery::tails("Ann", "knows"), &best_only)?;
/// assert_eq!(answers[0].tail, "Cy");
///
/// // A mistake costs nothing, and threads may share the session.
/// assert!(session.predict(NamedQuery::tails("Anne", "knows"), &best_only).is_err());
/// let score = std::thread::scope(|threads| {
///     threads.spawn(|| session.score("Ann", "knows", "Cy", Side::Tail)).join().expect("it does not panic")
/// })?;
/// assert_eq!(score, answers[0].score);
/// # Ok::<(), linkwise::Error>(())
/// ```
///
/// Each call works on the current `rayon` pool, with a [`Predictor`](crate::Predictor) that no other call is using. If
/// all are in use, the session prepares a further one, or fails if there is no memory for it.
///
/// The calls that take a [`Watch`](crate::Watch) report their progress and can be cancelled. A call that fails or is
/// cancelled changes no later answer.
pub struct Session {
    data: Arc<Dataset>,
    /// The data, and if the model can read them, the entities that have text or features and are in no triple.
    data_with_unlinked: Arc<Dataset>,
    scope: Arc<Scope>,
    pool: Pool,
    /// The split of each triple that is held out of the graph.
    held_out: HashMap<Triple, KnownFrom>,
    candidate_lists: Arc<CandidateLists>,
    model_notes: Vec<Message>,
    prediction_notes: Vec<Message>,
}

impl Session {
    /// Prepares the model for the data. Give an `Arc` to share the data with other sessions.
    pub fn new(model: &Model, data: impl Into<Arc<Dataset>>) -> Result<Self> {
        Self::watched(model, data, &mut unwatched)
    }

    /// Like [`new`](Self::new), reporting how many texts have been encoded.
    pub fn watched(model: &Model, data: impl Into<Arc<Dataset>>, watch: Watch) -> Result<Self> {
        let given = data.into();
        let data = model.with_unlinked_entities(&given).map_or_else(|| given.clone(), Arc::new);
        let graph = data.answering_graph();
        let predictor = model.for_data(&data, watch)?.prepare(graph)?;
        let scope = predictor.scope.clone();
        let undirected = graph.relations().iter().filter(|(_, id)| data.labels.is_undirected(id));
        let mut model_notes = model.notes_on(graph);
        model_notes.extend(model.note_on_features(&data));
        model_notes.extend(model.sources().and_then(|_| data.note_on_unlinked()));
        Ok(Self {
            pool: Pool::new(predictor, undirected.map(|(relation, _)| relation).collect()),
            held_out: held_out(&data),
            candidate_lists: Arc::new(CandidateLists::new(Names::of(&data))),
            prediction_notes: [model_notes.clone(), notes_on_answers(&scope)].concat(),
            model_notes,
            scope,
            data: given,
            data_with_unlinked: data,
        })
    }

    /// Like [`new`](Self::new), but fails at once unless there is memory to explain too. Any session can explain: the
    /// difference is that the limit which this error advises is enough for both.
    pub fn for_explaining(model: &Model, data: impl Into<Arc<Dataset>>) -> Result<Self> {
        let data = data.into();
        model.check_room_to_explain(data.answering_graph())?;
        Self::new(model, data)
    }

    /// The data that it was given. If the model reads text or features, [`names`](Self::names) also has the entities
    /// that have some and are in no triple.
    pub fn data(&self) -> &Arc<Dataset> {
        &self.data
    }

    /// The data behind [`names`](Self::names).
    pub(crate) fn answering_data(&self) -> &Dataset {
        &self.data_with_unlinked
    }

    /// A session on an edited copy of the [`answering_data`](Self::answering_data). It keeps what still holds.
    pub(crate) fn on_edited(&self, data: Dataset, watch: Watch) -> Result<Self> {
        let mut session = Self::watched(self.model(), data, watch)?;
        if Arc::ptr_eq(session.scope.graph().shared_entities(), self.scope.graph().shared_entities()) {
            session.candidate_lists = self.candidate_lists.clone();
        }
        Ok(session)
    }

    /// Whether the model has learned to predict the heads and tails of this relation.
    pub fn can_predict(&self, relation: RelationId) -> bool {
        self.scope.check_predicts_entities().is_ok() && self.scope.can_answer(relation)
    }

    /// The model that answers.
    pub fn model(&self) -> &Model {
        &self.scope.model
    }

    /// What the entities and relations of the answering graph are called.
    pub fn names(&self) -> Names<'_> {
        Names::of(&self.data_with_unlinked)
    }

    /// What a reader of any result should know: the parts of the data that the model does not use.
    pub fn model_notes(&self) -> &[Message] {
        &self.model_notes
    }

    /// The [`model_notes`](Self::model_notes), and what else a reader of predictions should know.
    pub fn prediction_notes(&self) -> &[Message] {
        &self.prediction_notes
    }
}

fn held_out(data: &Dataset) -> HashMap<Triple, KnownFrom> {
    let valid = data.inference.as_ref().map_or(&data.valid, |inference| &inference.valid);
    let valid = valid.iter().map(|&triple| (triple, KnownFrom::Valid));
    let test = data.test.iter().map(|&triple| (triple, KnownFrom::Test));
    valid.chain(test).collect()
}

fn notes_on_answers(scope: &Scope) -> Vec<Message> {
    let graph = scope.graph();
    let content = scope.model.reader.content.as_ref();
    let is_unlinked =
        |&(entity, key): &(_, &str)| graph.edges(entity).is_empty() && content.is_some_and(|own| own.has(key));
    let unlinked = content.map_or(0, |_| graph.entities().iter().filter(is_unlinked).count());
    let mut notes = counted([
        (unlinked, "entities without an edge that can be answers by their text or features"),
        (scope.newcomers().len(), "new entities that the model has spelled from their edges"),
        (scope.lacking().len(), "entities that cannot be answers because the model has no vector for them"),
    ]);
    if scope.model.is_pruned() && scope.model.blend().is_none() {
        notes.push("the search is pruned: all entities that it does not reach share one score".into());
    }
    notes
}
