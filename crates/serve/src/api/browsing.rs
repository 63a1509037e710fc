//! What the graph has: an overview, a search, and one entity's facts.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use linkwise::Session;
use serde_json::{Value, json};

use super::{App, Outcome};
use crate::parameters::Parameters;

/// An overview reads the whole graph, so the last is kept with the session that it is about.
#[derive(Default)]
pub struct LastOverview(Mutex<(Weak<Session>, String)>);

fn describe(app: &App, session: &Session) -> Value {
    let mut overview = session.names().outline();
    for (index, (relation, _)) in session.names().graph.relations().iter().enumerate() {
        overview["relations"][index]["can_predict"] = json!(session.can_predict(relation));
    }
    overview["data"] = json!(app.about.data_name);
    overview["edits_file"] = json!(app.about.edits_name);
    overview["model"] = session.model().info();
    overview["can_explain"] = json!(session.check_explains().is_ok());
    overview["notes"] = json!(app.worded(session.prediction_notes()));
    overview
}

pub async fn overview(app: Arc<App>, _: Parameters) -> Outcome {
    app.answer_in(&app.lookups, |app, snapshot, _| {
        let session = Arc::downgrade(snapshot.session());
        let (described, overview) = &mut *app.overview.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !described.ptr_eq(&session) {
            *overview = describe(app, snapshot.session()).to_string();
            *described = session;
        }
        Ok(overview.clone())
    })
    .await
}

pub async fn search(app: Arc<App>, parameters: Parameters) -> Outcome {
    app.answer_in(&app.lookups, move |_, snapshot, _| {
        let text = parameters.text("q").unwrap_or_default();
        let found = snapshot.search(text, parameters.text("type"), parameters.count("k"));
        let names = snapshot.session().names();
        Ok(Value::from_iter(found.into_iter().map(|entity| names.entity_summary(entity))).to_string())
    })
    .await
}

pub async fn entity(app: Arc<App>, parameters: Parameters) -> Outcome {
    app.answer_in(&app.lookups, move |_, snapshot, _| {
        let names = snapshot.session().names();
        let entity = names.entity(parameters.word("id"))?;
        Ok(names.entity_page(entity, parameters.count("offset"), parameters.count("k")).to_string())
    })
    .await
}
