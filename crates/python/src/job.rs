//! Work on other threads, while the thread that asked for it waits without the GIL.
//!
//! Python runs signal handlers only on its main thread, and callbacks expect their thread's state, such as a notebook's
//! cell or torch's `no_grad`. So a job never touches Python itself: it sends errands to the waiting thread.

use std::any::Any;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use linkwise::train::Saving;
use linkwise::{Error, Result};
use pyo3::prelude::*;

use crate::errors::{exception, raise};
use crate::options::Options;
use crate::pools::Pool;
use crate::wording::worded;

/// How long Ctrl-C can go unnoticed.
const SIGNALS_EVERY: Duration = Duration::from_millis(50);
/// The least time between two reports of an [occasional watch](Caller::occasional_watch).
const PROGRESS_EVERY: Duration = Duration::from_millis(50);
const MOST_THREADS: usize = 1024;

/// A `linkwise._job.Job`: a call's options, and where its notes and progress go.
pub type Listener<'py> = Bound<'py, PyAny>;

type Errand = Box<dyn FnOnce(&Listener) -> PyResult<()> + Send>;

enum Message {
    Errand(Errand),
    Done,
}

#[derive(Default)]
struct Flags {
    is_cancelled: AtomicBool,
    is_awaited: AtomicBool,
    /// A training run's saves, if the job is one.
    saving: OnceLock<Saving>,
}

/// The training runs that were left to end by themselves. Each holds its output until it does.
fn abandoned_runs() -> MutexGuard<'static, Vec<Weak<Flags>>> {
    static RUNS: Mutex<Vec<Weak<Flags>>> = Mutex::new(Vec::new());
    RUNS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A job's way to the thread that waits for it.
#[derive(Clone)]
pub struct Caller {
    messages: Sender<Message>,
    flags: Arc<Flags>,
}

impl Caller {
    /// Has the waiting thread call the listener, and goes on meanwhile.
    pub fn tell(&self, errand: impl FnOnce(&Listener) -> PyResult<()> + Send + 'static) {
        _ = self.messages.send(Message::Errand(Box::new(errand)));
    }

    /// Like [`tell`](Self::tell), but waits for the answer. An exception interrupts the job, and is raised after it.
    pub fn ask<T: Send + 'static>(&self, errand: impl FnOnce(&Listener) -> PyResult<T> + Send + 'static) -> Result<T> {
        let (reply, answer) = channel();
        self.tell(move |listener| errand(listener).map(|value| _ = reply.send(value)));
        answer.recv().map_err(|_| Error::Interrupted { checkpoint: None })
    }

    pub fn note(&self, remark: impl Into<linkwise::Message>) {
        let remark = worded(remark);
        self.tell(move |listener| listener.call_method1("note", (remark,)).map(drop));
    }

    pub fn notes(&self, remarks: impl IntoIterator<Item = impl Into<linkwise::Message>>) {
        remarks.into_iter().for_each(|remark| self.note(remark));
    }

    /// Fails once the caller has given up on the job.
    pub fn check(&self) -> Result<()> {
        if self.flags.is_cancelled.load(Ordering::SeqCst) {
            Err(Error::Interrupted { checkpoint: None })
        } else {
            Ok(())
        }
    }

    /// Shows progress, and fails as [`check`](Self::check) does.
    pub fn count(&self, done: usize, total: usize) -> Result<()> {
        self.tell(move |listener| listener.call_method1("count", (done, total)).map(drop));
        self.check()
    }

    pub fn watch(&self) -> impl FnMut(usize, usize) -> ControlFlow<()> {
        |done, total| if self.count(done, total).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// Like [`watch`](Self::watch), for a job that may be over in less time than showing its progress would take.
    pub fn occasional_watch(&self) -> impl FnMut(usize, usize) -> ControlFlow<()> {
        let mut told_at = Instant::now();
        move |done, total| {
            let outcome = if told_at.elapsed() < PROGRESS_EVERY {
                self.check()
            } else {
                told_at = Instant::now();
                self.count(done, total)
            };
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        }
    }

    /// From now on the job writes files, so an interrupted caller waits for it to end.
    pub fn begin_writing(&self) -> Result<()> {
        self.flags.is_awaited.store(true, Ordering::SeqCst);
        self.check()
    }

    /// Waits until every interrupted run has finished its step and saved, so that it can be resumed.
    pub fn wait_for_abandoned_runs(&self) -> Result<()> {
        while abandoned_runs().iter().any(|flags| flags.strong_count() > 0) {
            self.check()?;
            std::thread::sleep(SIGNALS_EVERY);
        }
        Ok(())
    }

    /// Like [`begin_writing`](Self::begin_writing), for a run whose steps may be long. An interrupted caller gives it a
    /// moment, and after that waits only for a save that is under way.
    pub fn begin_training(&self, saving: Saving) -> Result<()> {
        _ = self.flags.saving.set(saving);
        self.begin_writing()
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or_default()
}

/// Runs a job on a pool of the listener's `threads`.
///
/// On Ctrl-C, or an exception from the listener, the job is told to stop. The exception is raised at once, and the job
/// ends by itself, unless it [is writing](Caller::begin_writing). A second Ctrl-C does not wait for that either.
pub fn run<T: Send + 'static>(
    listener: &Listener,
    job: impl FnOnce(&Options, &Caller) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let py = listener.py();
    let options =
        Options::parse(&listener.getattr("options")?.extract::<String>()?).map_err(|error| raise(py, &error))?;
    let threads = options.count("threads", MOST_THREADS).map_err(|error| raise(py, &error))?;
    let pool = Pool::take(py, threads);
    let pool = pool.map_err(|error| exception(py, "LinkwiseError", &format!("cannot start threads: {error}")))?;
    let (messages, mut inbox) = channel();
    let (finished, outcome) = channel();
    let flags = Arc::<Flags>::default();
    let caller = Caller { messages, flags: flags.clone() };
    pool.threads.spawn(move || {
        _ = finished.send(catch_unwind(AssertUnwindSafe(|| job(&options, &caller))));
        _ = caller.messages.send(Message::Done);
    });
    let mut failure = None;
    let mut failed_at = Instant::now();
    loop {
        let inbox = &mut inbox;
        let served = match py.detach(move || inbox.recv_timeout(SIGNALS_EVERY)) {
            Ok(Message::Done) | Err(RecvTimeoutError::Disconnected) => break,
            Ok(Message::Errand(errand)) if failure.is_none() => errand(listener),
            _ => Ok(()),
        };
        if let Err(error) = served.and_then(|()| py.check_signals()) {
            flags.is_cancelled.store(true, Ordering::SeqCst);
            if failure.is_some() || !flags.is_awaited.load(Ordering::SeqCst) {
                return Err(error);
            }
            failure = Some(error);
            failed_at = Instant::now();
        }
        if let Some(saving) = flags.saving.get().filter(|_| failed_at.elapsed() >= Saving::GRACE)
            && let Some(failure) = failure.take()
        {
            py.detach(|| drop(saving.wait()));
            abandoned_runs().push(Arc::downgrade(&flags));
            return Err(failure);
        }
    }
    // Only here is the job known to be over, and its threads free.
    pool.put_back(py);
    match (outcome.recv().expect("a job sends its outcome before it is done"), failure) {
        (Ok(Err(error)), Some(failure)) if !matches!(error, Error::Interrupted { checkpoint: None }) => {
            listener.call_method1("note", (worded(&error),)).and(Err(failure))
        }
        (_, Some(failure)) => Err(failure),
        (Ok(result), None) => result.map_err(|error| raise(py, &error)),
        (Err(panic), None) => {
            Err(exception(py, "InternalError", &format!("this is a bug in linkwise: {}", panic_text(&*panic))))
        }
    }
}
