//! Work on the whole graph. A job lasts as long as its request, so closing that cancels it.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use axum::body::Body;
use linkwise::audit::AuditOptions;
use linkwise::discover::DiscoverOptions;
use linkwise::edit::Snapshot;
use linkwise::rank::{Split, evaluate_watched};
use linkwise::{EvalOptions, Message, ReadOptions, RelationId, Session, Watch};
use serde_json::json;
use tokio::sync::mpsc;

use super::{App, Outcome};
use crate::failure::Failure;
use crate::lane::{after_panic, go_on_unless};
use crate::parameters::Parameters;
use crate::reply::{JsonRows, Reply};

const MOST_KEPT: usize = 8;
const LONGEST_BUDGET: Duration = Duration::from_secs(3600);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);
/// The held-out facts that are ranked, which give each share to within a few points.
const EVALUATED: usize = 500;
/// A client that reads slowly misses any further lines of progress.
const MOST_LINES_UNREAD: usize = 16;

struct Findings {
    json: String,
    notes: Vec<Message>,
}

type Work = fn(&Snapshot, &Parameters, Watch) -> Result<Findings, Failure>;

struct Job {
    parameters: Parameters,
    snapshot: Arc<Snapshot>,
    work: Work,
    key: Key,
}

/// What a job's findings depend on.
#[derive(Clone)]
struct Key {
    request: String,
    /// It points nowhere if edits make no difference.
    session: Weak<Session>,
}

/// The latest findings, so that going back to a list does not make it again.
#[derive(Default)]
pub struct Finished(Mutex<VecDeque<(Key, Arc<Findings>)>>);

impl Finished {
    fn kept(&self) -> MutexGuard<'_, VecDeque<(Key, Arc<Findings>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, key: &Key) -> Option<Arc<Findings>> {
        let is_same = |other: &Key| other.request == key.request && other.session.ptr_eq(&key.session);
        self.kept().iter().find(|(other, _)| is_same(other)).map(|(_, findings)| findings.clone())
    }

    fn find_or_run(&self, job: &Job, watch: Watch) -> Result<Arc<Findings>, Failure> {
        if let Some(findings) = self.find(&job.key) {
            return Ok(findings);
        }
        let findings = Arc::new((job.work)(&job.snapshot, &job.parameters, watch)?);
        let mut kept = self.kept();
        kept.push_front((job.key.clone(), findings.clone()));
        kept.truncate(MOST_KEPT);
        Ok(findings)
    }
}

impl Job {
    fn new(app: &App, parameters: Parameters, work: Work) -> Self {
        let snapshot = app.session.snapshot();
        let key = Key { request: parameters.apart_from(&["progress"]), session: Arc::downgrade(snapshot.session()) };
        Self { parameters, snapshot, work, key }
    }

    async fn run(self, app: Arc<App>) -> Outcome {
        let version = self.snapshot.version();
        let ready = app.finished.find(&self.key);
        if self.parameters.is_on("progress") {
            let body = match ready {
                Some(findings) => last_line(&app, Ok(findings)).into(),
                None => self.stream(&app)?,
            };
            return Ok(Reply { version, media_type: "application/x-ndjson", body });
        }
        let shared = app.clone();
        let findings = match ready {
            Some(findings) => findings,
            None => app.jobs.run(move |watch| shared.finished.find_or_run(&self, watch)).await?,
        };
        Ok(Reply::json(version, &findings.json))
    }

    fn stream(self, app: &Arc<App>) -> Result<Body, Failure> {
        let (lines, mut unread) = mpsc::channel(MOST_LINES_UNREAD);
        let place_of_last = lines.clone().try_reserve_owned().expect("the channel is empty");
        let shared = app.clone();
        app.jobs.push(Box::new(move || {
            let mut last_told = None;
            let mut watch = |done, total| {
                if last_told.is_none_or(|at: Instant| at.elapsed() >= PROGRESS_EVERY) {
                    _ = lines.try_send(format!("{}\n", json!({ "done": done, "total": total })));
                    last_told = Some(Instant::now());
                }
                go_on_unless(lines.is_closed())
            };
            if watch(0, 0).is_continue() {
                let outcome = catch_unwind(AssertUnwindSafe(|| shared.finished.find_or_run(&self, &mut watch)));
                place_of_last.send(last_line(&shared, outcome.unwrap_or_else(|_| Err(after_panic()))));
            }
        }))?;
        let next =
            move |context: &mut std::task::Context| unread.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>));
        Ok(Body::from_stream(futures_util::stream::poll_fn(next)))
    }
}

fn last_line(app: &App, outcome: Result<Arc<Findings>, Failure>) -> String {
    match outcome {
        Ok(findings) => format!("{{\"result\":{},\"notes\":{}}}\n", findings.json, json!(app.worded(&findings.notes))),
        Err(failure) => failure.worded(&app.wording()).to_json() + "\n",
    }
}

fn relations(session: &Session, parameters: &Parameters) -> linkwise::Result<Vec<RelationId>> {
    parameters.all("relation").map(|text| session.names().relation(text)).collect()
}

fn budget(parameters: &Parameters) -> Result<Duration, Failure> {
    let Some(text) = parameters.text("budget") else { return Ok(DiscoverOptions::default().budget) };
    let budget = humantime::parse_duration(text).ok().filter(|&budget| budget <= LONGEST_BUDGET);
    budget
        .ok_or_else(|| Failure::bad_request(format!("`budget` must be a time of up to 1h, such as 30s, not {text:?}")))
}

pub async fn discover(app: Arc<App>, parameters: Parameters) -> Outcome {
    let work: Work = |snapshot, parameters, watch| {
        let session = snapshot.session();
        let of_type = |name| session.candidates(parameters.text(name), None, &ReadOptions::default(), |_| {});
        let options = DiscoverOptions {
            k: parameters.count("k"),
            relations: relations(session, parameters)?,
            heads: of_type("head_type")?,
            tails: of_type("tail_type")?,
            per_entity: parameters.optional_count("per_entity"),
            budget: budget(parameters)?,
            seed: parameters.count("seed") as u64,
        };
        let explain = parameters.is_on("explain");
        if explain {
            session.check_explains()?;
        }
        let found = session.discover(&options, watch)?;
        let columns = session.discovery_columns(explain);
        let json = JsonRows::of(&columns, |rows| session.write_discovery(&found, explain, rows, watch))?;
        Ok(Findings { json, notes: found.notes() })
    };
    Job::new(&app, parameters, work).run(app).await
}

pub async fn audit(app: Arc<App>, parameters: Parameters) -> Outcome {
    let work: Work = |snapshot, parameters, watch| {
        let session = snapshot.session();
        let relations = relations(session, parameters)?;
        let options = AuditOptions { k: parameters.count("k"), relations, ..AuditOptions::default() };
        let found = session.audit(&options, watch)?;
        let json = JsonRows::of(&session.audit_columns(), |rows| session.write_audit(&found, rows))?;
        Ok(Findings { json, notes: found.notes() })
    };
    Job::new(&app, parameters, work).run(app).await
}

pub async fn evaluate(app: Arc<App>, parameters: Parameters) -> Outcome {
    let work: Work = |snapshot, _, watch| {
        let data = snapshot.original();
        let model = snapshot.session().model();
        let split = if data.test.is_empty() { Split::Valid } else { Split::Test };
        let options = EvalOptions { split, sample: Some(EVALUATED), ..EvalOptions::default() };
        let evaluation = evaluate_watched(model, data, &options, watch)?;
        Ok(Findings { json: json!(evaluation).to_string(), notes: evaluation.notes(model, &options) })
    };
    let mut job = Job::new(&app, parameters, work);
    job.key.session = Weak::new();
    job.run(app).await
}
