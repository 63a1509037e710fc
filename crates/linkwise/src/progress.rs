//! How a long job says how far it is, and learns that it should stop.

use std::ops::ControlFlow;

use crate::{Error, Result};

/// Is told how much of how much is done, between short units of work. A job may have several stages, each counted from
/// zero. To cancel the job, return [`ControlFlow::Break`]: it then fails with [`Error::Interrupted`].
pub type Watch<'a, 'b> = &'a mut (dyn FnMut(usize, usize) -> ControlFlow<()> + 'b);

/// The [`Watch`] of a job that shows no progress and is never cancelled. Pass it as `&mut unwatched`.
pub fn unwatched(_done: usize, _total: usize) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Fails if the watcher cancels the job.
pub(crate) fn report(watch: Watch, done: usize, total: usize) -> Result<()> {
    watch(done, total).continue_value().ok_or(Error::Interrupted { checkpoint: None })
}
