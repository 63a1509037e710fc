//! Predictions. All that are waiting are answered together, which is much faster than one by one and gives the same.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use linkwise::edit::{EditableSession, Snapshot};
use linkwise::graph::Cell;
use linkwise::named::RowSink;
use linkwise::session::{AnswerOptions, CheckedQuery, NamedQuery};
use linkwise::{ReadOptions, Session, Watch};
use tokio::sync::oneshot;

use super::{App, Outcome};
use crate::failure::Failure;
use crate::lane::{Lane, MOST_WAITING, Priority, after_panic, go_on_unless};
use crate::parameters::Parameters;
use crate::reply::{JsonRows, Reply};

const PARTS: [&str; 3] = ["head", "relation", "tail"];

pub struct Waiting {
    parameters: Parameters,
    reply: oneshot::Sender<Outcome>,
}

pub async fn predict(app: Arc<App>, parameters: Parameters) -> Outcome {
    if parameters.is_on("explain") || parameters.text("suppose").is_some() {
        // These are slow, and would hold up the others.
        let alone = move |app: &App, snapshot: &Snapshot, watch: Watch| {
            let session = app.supposed.session(snapshot, &parameters, watch)?;
            let options = options(&session, &parameters)?;
            let query = check(&session, &parameters, &options, 0)?;
            Ok(answer(&session, vec![query], &options, watch)?.remove(0))
        };
        return app.answer_in(&app.questions, alone).await;
    }
    let (reply, outcome) = oneshot::channel();
    app.predictions.push(Waiting { parameters, reply })?;
    outcome.await.map_err(|_| after_panic())?
}

pub fn lane(session: Arc<EditableSession>) -> io::Result<Lane<Waiting>> {
    Lane::start(Priority::Usual, move |first: Waiting, queue| {
        let mut by_options = BTreeMap::<String, Vec<Waiting>>::new();
        for waiting in [first].into_iter().chain(queue.try_iter().take(MOST_WAITING)) {
            by_options.entry(waiting.parameters.apart_from(&PARTS)).or_default().push(waiting);
        }
        let snapshot = session.snapshot();
        by_options.into_values().for_each(|alike| answer_alike(&snapshot, alike));
    })
}

fn options(session: &Session, parameters: &Parameters) -> Result<AnswerOptions, Failure> {
    Ok(AnswerOptions {
        k: parameters.count("k"),
        include_known: parameters.is_on("include_known"),
        candidates: session.candidates(parameters.text("type"), None, &ReadOptions::default(), |_| {})?,
        explain: parameters.is_on("explain"),
        descriptions: parameters.is_on("descriptions"),
    })
}

/// The query's line is its position among those that are answered with it.
fn check(
    session: &Session,
    parameters: &Parameters,
    options: &AnswerOptions,
    position: usize,
) -> Result<CheckedQuery, Failure> {
    let [head, relation, tail] = PARTS.map(|part| parameters.text(part).map(str::to_owned));
    let has_relation = relation.is_some() || session.names().graph.relations().len() == 1;
    let is_query = if head.is_some() == tail.is_some() { head.is_some() && relation.is_none() } else { has_relation };
    if !is_query {
        return Err(Failure::bad_request("give two of `head`, `relation` and `tail`"));
    }
    Ok(session.check(NamedQuery { head, relation, tail, line: Some(position as u64) }, options)?)
}

/// Answers requests that differ only in their queries.
fn answer_alike(snapshot: &Snapshot, mut alike: Vec<Waiting>) {
    alike.retain(|waiting| !waiting.reply.is_closed());
    let session = snapshot.session();
    let options = match alike.first().map(|first| options(session, &first.parameters)) {
        None => return,
        Some(Ok(options)) => options,
        Some(Err(failure)) => return alike.into_iter().for_each(|one| _ = one.reply.send(Err(failure.clone()))),
    };
    let mut queries = Vec::new();
    let mut asked = Vec::new();
    for waiting in alike {
        match check(session, &waiting.parameters, &options, queries.len()) {
            Ok(query) => {
                queries.push(query);
                asked.push(waiting);
            }
            Err(failure) => _ = waiting.reply.send(Err(failure)),
        }
    }
    let mut watch = |_, _| go_on_unless(asked.iter().all(|waiting| waiting.reply.is_closed()));
    match answer(session, queries, &options, &mut watch) {
        Ok(lists) => {
            for (waiting, list) in asked.into_iter().zip(lists) {
                _ = waiting.reply.send(Ok(Reply::json(snapshot.version(), list)));
            }
        }
        Err(failure) if asked.len() == 1 => _ = asked.remove(0).reply.send(Err(failure)),
        // One query's failure is not the others'.
        Err(_) => asked.into_iter().for_each(|waiting| answer_alike(snapshot, vec![waiting])),
    }
}

/// A list of rows for each line.
struct ByLine<'a>(Vec<JsonRows<'a>>);

impl RowSink for ByLine<'_> {
    type Error = Failure;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<(), Failure> {
        let mut cells = cells.into_iter();
        let Some(Cell::Integer(line)) = cells.next() else { unreachable!("each query has a line") };
        self.0[line as usize].row(cells)
    }
}

/// Each query's answers, as JSON.
fn answer(
    session: &Session,
    queries: Vec<CheckedQuery>,
    options: &AnswerOptions,
    watch: Watch,
) -> Result<Vec<String>, Failure> {
    let columns = session.prediction_columns(options, false);
    let mut lists = ByLine(queries.iter().map(|_| JsonRows::new(&columns)).collect());
    session.write_predictions(queries.into_iter().map(Ok), options, &mut lists, watch)?;
    Ok(lists.0.into_iter().map(JsonRows::finish).collect())
}
