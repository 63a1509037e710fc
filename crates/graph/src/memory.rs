//! How much memory a job may take. Jobs estimate their need before they start, so that one which cannot fit ends with
//! advice at once, and not at the kernel's hand after an hour.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

pub use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// The share of the free memory that a job may take if no limit is set.
const SHARE_OF_FREE: f64 = 0.9;
/// Without a limit, a smaller need than this is not worth asking the system about.
const NEGLIGIBLE: f64 = (32 << 20) as f64;
const NO_LIMIT: u64 = u64::MAX;

static LIMIT: AtomicU64 = AtomicU64::new(NO_LIMIT);

/// Sets the most memory that this whole process should hold, in bytes. With `None`, which is the default, each job may
/// take most of what is free on the machine and in its container.
pub fn set_limit(bytes: Option<u64>) {
    LIMIT.store(bytes.unwrap_or(NO_LIMIT), Ordering::Relaxed);
}

/// What is left for a job. Sizes are floats, since they are estimates and their factors can be anything.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    left: f64,
    held: f64,
    is_limited: bool,
}

impl Room {
    /// The room now, if a job that wants this many bytes might lack it.
    pub fn if_short_of(bytes: f64) -> Option<Self> {
        let limit = LIMIT.load(Ordering::Relaxed);
        if limit == NO_LIMIT && bytes < NEGLIGIBLE {
            return None;
        }
        let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        let details = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, details);
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let (held, container) = system.process(own).map(|own| (Process::memory(own), own.cgroup_limits()))?;
        // A container's cache of files gives way to a job, so only what its processes hold counts as taken.
        let in_container = container.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
        let free = SHARE_OF_FREE * system.available_memory().min(in_container) as f64;
        let is_limited = limit != NO_LIMIT;
        let left = if is_limited { limit.saturating_sub(held) as f64 } else { free };
        (left < bytes).then_some(Self { left, held: held as f64, is_limited })
    }

    /// Whether this many bytes fit.
    pub fn holds(&self, bytes: f64) -> bool {
        bytes <= self.left
    }

    /// The error for a `job` that needs more, with the changes that would make it fit.
    pub fn refuse(&self, job: impl Display, bytes: f64, changes: impl IntoIterator<Item = String>) -> Error {
        let size = |bytes: f64| ByteSize(bytes as u64).display().iec();
        let (left, whole) = (size(self.left), size((self.held + bytes) * 1.05).to_string().replace(' ', ""));
        let (cause, last_resort) = if self.is_limited {
            (format!("--max-memory leaves {left}"), format!("--max-memory {whole}"))
        } else {
            (format!("{left} can be spared"), format!("--max-memory {whole} if that much can be freed or swapped"))
        };
        let changes: Vec<String> = changes.into_iter().chain([last_resort]).collect();
        let (need, changes) = (size(bytes), changes.join(", or "));
        Error::Memory(format!("{job} needs about {need} of memory, and {cause}: it would fit with {changes}"))
    }
}

/// Fails unless a `job` can take this many more bytes.
pub fn check(job: impl Display, bytes: f64) -> Result<()> {
    Room::if_short_of(bytes).map_or(Ok(()), |room| Err(room.refuse(job, bytes, [])))
}

/// The `wanted` size of a block, halved until what it adds to the `least` takes at most half of the room beside that.
pub fn block_size(wanted: usize, least: usize, bytes: impl Fn(usize) -> f64) -> usize {
    let with_margin = |size: usize| 2.0 * bytes(size) - bytes(least.min(wanted));
    let Some(room) = Room::if_short_of(with_margin(wanted)) else { return wanted };
    let halved = std::iter::successors(Some(wanted), |size| Some(size / 2)).take_while(|&size| size > least);
    halved.into_iter().find(|&size| room.holds(with_margin(size))).unwrap_or(least.min(wanted))
}
