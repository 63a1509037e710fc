//! The handlers, and what they share.

mod browsing;
mod edits;
mod jobs;
mod predictions;
mod questions;

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::routing::{MethodFilter, on};
use linkwise::edit::{EditableSession, Snapshot};
use linkwise::{Message, Watch};
use serde_json::json;

use crate::endpoints::{self, Endpoint};
use crate::failure::{AsParameters, Failure, wrong_method};
use crate::lane::{Lane, Priority, Task};
use crate::parameters::Parameters;
use crate::reply::Reply;
use crate::{About, openapi};

type Outcome = Result<Reply, Failure>;

pub struct App {
    session: Arc<EditableSession>,
    about: About,
    /// Plain predictions, which are answered together.
    predictions: Lane<predictions::Waiting>,
    /// Scores, explanations and anything supposed.
    questions: Lane<Task>,
    /// Whatever needs no model.
    lookups: Lane<Task>,
    edits: Lane<Task>,
    /// Work on the whole graph.
    jobs: Lane<Task>,
    supposed: questions::Supposed,
    overview: browsing::LastOverview,
    finished: jobs::Finished,
}

impl App {
    pub fn start(session: EditableSession, about: About) -> io::Result<Self> {
        let session = Arc::new(session);
        let app = Self {
            predictions: predictions::lane(session.clone())?,
            questions: Lane::of_tasks(Priority::Usual)?,
            lookups: Lane::of_tasks(Priority::Usual)?,
            edits: Lane::of_tasks(Priority::Usual)?,
            jobs: Lane::of_tasks(Priority::Low)?,
            supposed: Default::default(),
            overview: Default::default(),
            finished: Default::default(),
            session,
            about,
        };
        // The first search makes the index, and nobody should have to wait for that.
        let snapshot = app.session.snapshot();
        std::thread::Builder::new().spawn(move || snapshot.search("", None, 1))?;
        Ok(app)
    }

    fn wording(&self) -> AsParameters {
        AsParameters(self.about.wording)
    }

    fn worded<'a>(&self, notes: impl IntoIterator<Item = &'a Message>) -> Vec<String> {
        notes.into_iter().map(|note| note.worded(&self.wording())).collect()
    }

    /// The JSON that `answer` gives in this lane, from the snapshot that is current when its turn comes.
    async fn answer_in(
        self: &Arc<Self>,
        lane: &Lane<Task>,
        answer: impl FnOnce(&App, &Snapshot, Watch) -> Result<String, Failure> + Send + 'static,
    ) -> Outcome {
        let app = self.clone();
        lane.run(move |watch| {
            let snapshot = app.session.snapshot();
            Ok(Reply::json(snapshot.version(), answer(&app, &snapshot, watch)?))
        })
        .await
    }
}

async fn health(app: Arc<App>, _: Parameters) -> Outcome {
    Ok(Reply::json(app.session.snapshot().version(), json!({ "status": "ok" })))
}

async fn describe(app: Arc<App>, _: Parameters) -> Outcome {
    Ok(Reply::json(app.session.snapshot().version(), openapi::description()))
}

fn route<Answer: Future<Output = Outcome> + Send + 'static>(
    app: &Arc<App>,
    endpoint: &'static Endpoint,
    handler: fn(Arc<App>, Parameters) -> Answer,
) -> Router {
    let app = app.clone();
    let handle = async move |request: Request| {
        let wording = app.wording();
        let parameters = Parameters::read(endpoint, request).await?;
        handler(app, parameters).await.map_err(|failure| failure.worded(&wording))
    };
    let method = if endpoint.body.is_some() { MethodFilter::POST } else { MethodFilter::GET };
    Router::new().route(endpoint.path, on(method, handle))
}

pub fn router(app: Arc<App>) -> Router {
    let routes: [Router; endpoints::ALL.len()] = [
        route(&app, &endpoints::HEALTH, health),
        route(&app, &endpoints::OPENAPI, describe),
        route(&app, &endpoints::OVERVIEW, browsing::overview),
        route(&app, &endpoints::SEARCH, browsing::search),
        route(&app, &endpoints::ENTITY, browsing::entity),
        route(&app, &endpoints::PREDICT, predictions::predict),
        route(&app, &endpoints::SCORE, questions::score),
        route(&app, &endpoints::SCORE_MANY, questions::score_many),
        route(&app, &endpoints::EXPLAIN, questions::explain),
        route(&app, &endpoints::DISCOVER, jobs::discover),
        route(&app, &endpoints::AUDIT, jobs::audit),
        route(&app, &endpoints::EVAL, jobs::evaluate),
        route(&app, &endpoints::EDIT, edits::apply),
        route(&app, &endpoints::CHANGES, edits::changes),
        route(&app, &endpoints::DECISIONS, edits::decisions),
    ];
    routes.into_iter().fold(Router::new(), Router::merge).method_not_allowed_fallback(wrong_method)
}
