//! How much memory a job may take. Jobs estimate their need before they start, so that one which cannot fit ends with
//! advice at once, and not at the kernel's hand after an hour.

mod ulimit;

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

pub use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};
use ulimit::Ulimit;

use crate::message::{Message, Setting, message, setting};
use crate::{Error, Result};

/// The share of the free memory that a job may take if no limit is set.
const SHARE_OF_FREE: f64 = 0.9;
/// Without a limit, a smaller need than this is not worth asking the system about.
const NEGLIGIBLE: f64 = (32 << 20) as f64;
/// An advised limit is this share higher than the need, and [`ADVICE_SLACK`] bytes more. What a process holds differs from
/// run to run, and grows a little between one check and the next.
const ADVICE_MARGIN: f64 = 0.05;
const ADVICE_SLACK: f64 = (16 << 20) as f64;
const NO_LIMIT: u64 = u64::MAX;

static LIMIT: AtomicU64 = AtomicU64::new(NO_LIMIT);

/// Sets the most memory that this whole process should hold, in bytes. With `None`, which is the default, each job may
/// take most of what is free on the machine and in its container. `ulimit -v` and `ulimit -d` count either way.
pub fn set_limit(bytes: Option<u64>) {
    LIMIT.store(bytes.unwrap_or(NO_LIMIT), Ordering::Relaxed);
}

/// What is left for a job. Sizes are floats, since they are estimates and their factors can be anything.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// What the [limit](set_limit) leaves, or else `spare`.
    left: f64,
    /// What the machine can spare.
    spare: f64,
    held: f64,
    is_limited: bool,
    /// `ulimit -v` and `ulimit -d`, where they are set.
    ulimits: [Option<Ulimit>; 2],
}

impl Room {
    /// The room now, if a job that wants this many bytes might lack it.
    pub fn if_short_of(bytes: f64) -> Option<Self> {
        let limit = LIMIT.load(Ordering::Relaxed);
        let ulimits = Ulimit::current();
        if limit == NO_LIMIT && ulimits.iter().all(Option::is_none) && bytes < NEGLIGIBLE {
            return None;
        }
        let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        let details = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, details);
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let (held, container) = system.process(own).map(|own| (Process::memory(own), own.cgroup_limits()))?;
        // A container's cache of files gives way to a job, so only what its processes hold counts as taken.
        let in_container = container.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
        let spare = SHARE_OF_FREE * system.available_memory().min(in_container) as f64;
        let is_limited = limit != NO_LIMIT;
        let left = if is_limited { limit.saturating_sub(held) as f64 } else { spare };
        Some(Self { left, spare, held: held as f64, is_limited, ulimits }).filter(|room| !room.holds(bytes))
    }

    /// Whether this many bytes fit.
    pub fn holds(&self, bytes: f64) -> bool {
        bytes <= self.left && !self.is_beyond_ulimit(bytes)
    }

    fn is_beyond_ulimit(&self, bytes: f64) -> bool {
        self.ulimits().any(|ulimit| bytes > ulimit.left())
    }

    fn ulimits(&self) -> impl Iterator<Item = Ulimit> {
        self.ulimits.into_iter().flatten()
    }

    /// The error for a `job` that needs more, with the changes that would make it fit.
    pub fn refuse(&self, job: impl Display, bytes: f64, changes: impl IntoIterator<Item = Message>) -> Error {
        self.refuse_first_step(job, bytes, 0.0, changes)
    }

    /// Like [`refuse`](Self::refuse), for a job that will ask for up to `later` more bytes. The limits that the error
    /// advises cover those too.
    pub fn refuse_first_step(
        &self,
        job: impl Display,
        bytes: f64,
        later: f64,
        changes: impl IntoIterator<Item = Message>,
    ) -> Error {
        let wanted = (bytes + later) * (1.0 + ADVICE_MARGIN) + self.held * ADVICE_MARGIN + ADVICE_SLACK;
        let too_low = self.ulimits().filter(|ulimit| wanted > ulimit.left());
        let mut limits: Vec<Message> = too_low.map(|ulimit| ulimit.raised_for(wanted).into()).collect();
        if wanted > self.left {
            let proviso = if wanted > self.spare { " if that much can be freed or swapped" } else { "" };
            limits.push(message!(limit_setting(self.held + wanted), proviso));
        }
        self.error(job, bytes, "", changes.into_iter().chain([Message::join(limits, " and ")]))
    }

    /// The error for reading a job's input. What the job will need is not known before that is read, so the only limit
    /// that is sure to do is all that the machine can spare.
    pub(crate) fn refuse_reading(
        &self,
        input: impl Display,
        bytes: f64,
        changes: impl IntoIterator<Item = Message>,
    ) -> Error {
        let mut limits = Vec::from_iter(self.ulimits().map(|ulimit| Message::from(ulimit.lifted())));
        if bytes > self.spare {
            limits.push("more free memory".into());
        } else if self.is_limited {
            limits.push(limit_setting(self.held + self.spare).into());
        }
        let remark = "; the whole need is known only after reading, so allow all that the machine can spare";
        self.error(input, bytes, remark, changes.into_iter().chain([Message::join(limits, " and ")]))
    }

    fn error(&self, job: impl Display, bytes: f64, remark: &str, changes: impl Iterator<Item = Message>) -> Error {
        let size = |bytes: f64| ByteSize(bytes as u64).display().iec().to_string();
        let cause = match self.ulimits().min_by(|a, b| a.left().total_cmp(&b.left())) {
            Some(ulimit) if ulimit.left() < self.left => message!(ulimit.name(), " leaves ", size(ulimit.left())),
            _ if self.is_limited => message!(setting("max_memory"), " leaves ", size(self.left)),
            _ => message!(size(self.left), " can be spared"),
        };
        let need = size(bytes);
        let changes = Message::join(changes, ", or ");
        Error::Memory(message!(
            "{job} needs about {need} of memory, and ",
            cause,
            "{remark}: it would fit with ",
            changes
        ))
    }
}

/// The setting for a limit of at least this many bytes.
fn limit_setting(bytes: f64) -> Setting {
    let mebibytes = bytes / f64::from(1 << 20);
    let size = if mebibytes < 1024.0 {
        format!("{}MiB", mebibytes.ceil())
    } else {
        format!("{:.1}GiB", (mebibytes / 102.4).ceil() / 10.0)
    };
    setting("max_memory").word(size)
}

/// Like [`check`], for reading a job's input. A small input is always read, so that the job's own check can tell the
/// whole need.
pub fn check_reading(input: impl Display, bytes: f64) -> Result<()> {
    let room = Room::if_short_of(bytes).filter(|room| bytes >= NEGLIGIBLE || room.is_beyond_ulimit(bytes));
    room.map_or(Ok(()), |room| Err(room.refuse_reading(input, bytes, [])))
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
