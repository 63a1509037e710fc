//! When a run saves, and how a program that must stop at once waits for a save that is under way.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const USUAL_GAP: Duration = Duration::from_secs(30);
/// The gap before long work, which a signal does not wait for.
const SHORT_GAP: Duration = Duration::from_secs(1);
/// A large model's checkpoints come further apart: by this many times what the last one took to write.
const GAP_PER_WRITE: u32 = 20;

/// A run's writing of its files. One step or validation can take long, and cannot be broken off. A program that is told
/// to stop need not wait for it, since the run saves before such work, but should [wait](Self::wait) for a save.
#[derive(Clone, Debug, Default)]
pub struct Saving(Arc<Mutex<()>>);

impl Saving {
    /// How long a run that has been told to stop is given to do so by itself.
    pub const GRACE: Duration = Duration::from_secs(1);

    /// Returns once no file is being written. None is begun while the result is held.
    pub fn wait(&self) -> MutexGuard<'_, ()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The latest checkpoint.
pub(super) struct LastSave {
    ended: Instant,
    pub took: Duration,
}

impl LastSave {
    pub fn since(started: Instant) -> Self {
        Self { ended: Instant::now(), took: started.elapsed() }
    }

    pub fn is_stale(&self, long_work_follows: bool) -> bool {
        let gap = if long_work_follows { SHORT_GAP } else { USUAL_GAP };
        self.ended.elapsed() >= gap.max(GAP_PER_WRITE * self.took)
    }
}
