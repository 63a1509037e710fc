//! A queue of limited length, and the threads that work through it one job at a time.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use axum::http::StatusCode;
use linkwise::Watch;
use tokio::sync::oneshot;

use crate::failure::Failure;

/// The most requests that wait in one lane.
pub const MOST_WAITING: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Usual,
    /// Gives way to the other lanes, where the system allows that.
    Low,
}

pub struct Lane<Job> {
    queue: SyncSender<Job>,
}

impl<Job: Send + 'static> Lane<Job> {
    /// `work` is given each job, and the queue in case it can take more at once.
    pub fn start(priority: Priority, work: impl Fn(Job, &Receiver<Job>) + Send + 'static) -> io::Result<Self> {
        let (queue, jobs) = sync_channel(MOST_WAITING);
        // In a shared pool, a thread that waits for part of a short job could take up a long one.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = pool.start_handler(move |_| set_priority(priority)).build().map_err(io::Error::other)?;
        pool.spawn(move || {
            for job in &jobs {
                // A panic drops the way to reply, and the client is told.
                _ = catch_unwind(AssertUnwindSafe(|| work(job, &jobs)));
            }
        });
        Ok(Self { queue })
    }

    pub fn push(&self, job: Job) -> Result<(), Failure> {
        let busy = || Failure::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "too many requests are waiting; try again");
        self.queue.try_send(job).map_err(|_| busy())
    }
}

/// On Linux a thread has a priority of its own.
#[cfg(target_os = "linux")]
fn set_priority(priority: Priority) {
    /// A third of a usual thread's share. With much less, any other busy program would starve a job.
    const NICER_BY: i32 = 5;
    if priority == Priority::Low {
        _ = rustix::process::nice(NICER_BY);
    }
}

#[cfg(not(target_os = "linux"))]
fn set_priority(_: Priority) {}

pub type Task = Box<dyn FnOnce() + Send>;

pub fn go_on_unless(is_abandoned: bool) -> ControlFlow<()> {
    if is_abandoned { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

pub fn after_panic() -> Failure {
    Failure::internal("the server failed while answering; its standard error says why")
}

impl Lane<Task> {
    pub fn of_tasks(priority: Priority) -> io::Result<Self> {
        Self::start(priority, |task, _| task())
    }

    /// When a client leaves, this future is dropped. The work is then never begun, or its `Watch` cancels it.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Watch) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (reply, outcome) = oneshot::channel();
        self.push(Box::new(move || {
            if !reply.is_closed() {
                let outcome = work(&mut |_, _| go_on_unless(reply.is_closed()));
                _ = reply.send(outcome);
            }
        }))?;
        outcome.await.map_err(|_| after_panic())?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use axum::response::IntoResponse;
    use futures_util::FutureExt;

    use super::*;

    fn wait_for<T>(future: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
    }

    #[test]
    fn a_full_queue_refuses_work() {
        let lane = Lane::of_tasks(Priority::Usual).unwrap();
        let (started, has_started) = channel();
        let (_release, released) = channel::<()>();
        assert!(lane.push(Box::new(move || _ = (started.send(()), released.recv()))).is_ok());
        has_started.recv().unwrap();
        assert!((0..MOST_WAITING).all(|_| lane.push(Box::new(|| {})).is_ok()));
        let refusal = lane.push(Box::new(|| {})).err().unwrap().into_response();
        assert_eq!(refusal.status(), StatusCode::SERVICE_UNAVAILABLE);
    }

    #[test]
    fn work_stops_when_nobody_waits_for_it() {
        let lane = Lane::of_tasks(Priority::Usual).unwrap();
        let (started, starts) = channel();
        let endless = |name: &'static str| {
            let started = started.clone();
            let mut future = Box::pin(lane.run(move |watch| {
                started.send(name).unwrap();
                while watch(0, 1).is_continue() {}
                Ok(())
            }));
            assert!(future.as_mut().now_or_never().is_none());
            future
        };
        let running = endless("running");
        assert_eq!(starts.recv().unwrap(), "running");
        drop(endless("waiting"));
        drop(running);
        assert_eq!(wait_for(lane.run(|_| Ok(7))).ok(), Some(7));
        assert!(starts.try_recv().is_err());
    }

    #[test]
    fn a_lane_outlives_a_panic() {
        let lane = Lane::of_tasks(Priority::Usual).unwrap();
        let failure = wait_for(lane.run::<()>(|_| panic!("on purpose"))).err().unwrap();
        assert_eq!(failure.into_response().status(), StatusCode::INTERNAL_SERVER_ERROR);
        assert_eq!(wait_for(lane.run(|_| Ok(7))).ok(), Some(7));
    }
}
