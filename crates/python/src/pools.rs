//! Thread pools that are kept between calls, since starting threads can take longer than answering a query.
//!
//! A job has its pool to itself. So calls from several Python threads never queue, and a job that was abandoned holds
//! up no other.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::Python;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The pools that have been idle longest are ended while there are more threads than this.
const MOST_IDLE_THREADS: usize = 256;

pub struct Pool {
    pub threads: ThreadPool,
    /// The number of threads that was asked for, if any was.
    size: Option<usize>,
    /// The process in which its threads run.
    process: u32,
}

/// The pool that came back last is last. Asking for the GIL means that no thread can fork while the lock is held.
fn idle_pools(_gil: Python) -> MutexGuard<'static, Vec<Pool>> {
    static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// An idle pool of this size, or else a new one. By default it has a thread for each core.
    pub fn take(py: Python, size: Option<usize>) -> Result<Self, ThreadPoolBuildError> {
        let process = std::process::id();
        let mut idle = idle_pools(py);
        // A forked process has its parent's pools without their threads. Even ending one could wait for such a thread.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(position) = idle.iter().rposition(|pool| pool.size == size) {
            return Ok(idle.remove(position));
        }
        Ok(Self { threads: ThreadPoolBuilder::new().num_threads(size.unwrap_or(0)).build()?, size, process })
    }

    /// Keeps it for a later job. A pool that is dropped instead ends when its job does.
    pub fn put_back(self, py: Python) {
        let mut idle = idle_pools(py);
        idle.push(self);
        let idle_threads = |idle: &[Pool]| idle.iter().map(|pool| pool.threads.current_num_threads()).sum::<usize>();
        while idle.len() > 1 && idle_threads(&idle) > MOST_IDLE_THREADS {
            idle.remove(0);
        }
    }
}
