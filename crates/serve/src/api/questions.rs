//! Scores and explanations, on the graph as it is or as it is supposed to be.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use linkwise::edit::{Fact, Snapshot};
use linkwise::{Session, Watch};
use serde_json::json;

use super::{App, Outcome};
use crate::failure::Failure;
use crate::parameters::{Parameters, parse_list};
use crate::reply::JsonRows;

/// The session for the last supposition, since a page asks several things about each.
#[derive(Default)]
pub struct Supposed(Mutex<Option<Supposition>>);

struct Supposition {
    version: u64,
    edits: String,
    session: Arc<Session>,
}

impl Supposed {
    /// The session that is to answer a request.
    pub fn session(&self, snapshot: &Snapshot, parameters: &Parameters, watch: Watch) -> Result<Arc<Session>, Failure> {
        let Some(edits) = parameters.text("suppose") else { return Ok(snapshot.session().clone()) };
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| last.version != snapshot.version() || last.edits != edits);
        if let Some(same) = &*last {
            return Ok(same.session.clone());
        }
        let session = snapshot.supposing(&parse_list(edits.as_bytes(), "`suppose`")?, watch)?;
        *last = Some(Supposition { version: snapshot.version(), edits: edits.to_owned(), session: session.clone() });
        Ok(session)
    }
}

fn fact(parameters: &Parameters) -> Fact {
    Fact::new(parameters.word("head"), parameters.word("relation"), parameters.word("tail"))
}

pub async fn score(app: Arc<App>, parameters: Parameters) -> Outcome {
    score_facts(app, vec![fact(&parameters)], parameters).await
}

pub async fn score_many(app: Arc<App>, parameters: Parameters) -> Outcome {
    score_facts(app, parameters.body()?, parameters).await
}

async fn score_facts(app: Arc<App>, facts: Vec<Fact>, parameters: Parameters) -> Outcome {
    app.answer_in(&app.questions, move |app, snapshot, watch| {
        let session = app.supposed.session(snapshot, &parameters, watch)?;
        let find = |fact: &Fact| session.names().triple(&fact.head, &fact.relation, &fact.tail);
        let triples = facts.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let score = if parameters.is_on("hide") { Session::score_hidden } else { Session::score_many };
        let scores = score(&session, &triples, parameters.side(), watch)?;
        JsonRows::of(&session.score_columns(), |rows| session.write_scored(&triples, &scores, rows))
    })
    .await
}

/// The command's JSON, with the `entities` on the paths and the `notes` that it prints above them.
pub async fn explain(app: Arc<App>, parameters: Parameters) -> Outcome {
    app.answer_in(&app.questions, move |app, snapshot, watch| {
        let session = app.supposed.session(snapshot, &parameters, watch)?;
        let names = session.names();
        let Fact { head, relation, tail } = fact(&parameters);
        let triple = names.triple(&head, &relation, &tail)?;
        let explanation = session.explain_triple(triple, parameters.side(), parameters.count("k"), watch)?;
        let steps = explanation.paths.iter().chain(&explanation.against).flat_map(|path| &path.steps);
        let entities = BTreeSet::from_iter(steps.map(|step| step.arrival()).chain([triple.head, triple.tail]));
        let mut whole = names.explanation(&explanation);
        whole["entities"] = entities.into_iter().map(|entity| names.entity_summary(entity)).collect();
        whole["notes"] = json!(names.explanation_notes(&explanation));
        Ok(whole.to_string())
    })
    .await
}
