//! The GPU, and the working memory that all passes share.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use bytemuck::Pod;

use crate::driver::Driver;
use crate::memory::Buffer;
use crate::pass::Pass;
use crate::{Error, Result};

static DRIVER: OnceLock<Driver> = OnceLock::new();
/// Allocating waits for the GPU, so one buffer is kept from pass to pass. Whoever holds it is the one that computes.
static WORKSPACE: Mutex<Option<Buffer<u8>>> = Mutex::new(None);

/// The first GPU that `CUDA_VISIBLE_DEVICES` leaves visible.
#[derive(Clone, Copy)]
pub struct Gpu {
    driver: &'static Driver,
    memory_limit: usize,
    poisons: bool,
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

fn workspace() -> MutexGuard<'static, Option<Buffer<u8>>> {
    WORKSPACE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gpu {
    /// Loads the driver and the kernels, unless this process has done so already.
    pub fn open() -> Result<Self> {
        let _only_opener = workspace();
        let driver = match DRIVER.get() {
            Some(driver) => driver,
            None => Driver::open().map(|driver| DRIVER.get_or_init(|| driver))?,
        };
        Ok(Self { driver, memory_limit: usize::MAX, poisons: false })
    }

    /// The name that the driver gives it.
    pub fn name(&self) -> &'static str {
        &self.driver.name
    }

    /// The same GPU, using at most this many bytes beyond the graph, the weights and the optimiser's state.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// The same GPU, filling working memory with NaN before each use, so that a test notices a value left unwritten.
    #[doc(hidden)]
    pub fn with_poison(self) -> Self {
        Self { poisons: true, ..self }
    }

    /// Memory that lasts. It comes before the workspace, which can shrink.
    pub(crate) fn store<T: Pod>(&self, what: &'static str, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::new(self.driver, values.len())?;
        if buffer.is_none() {
            self.release_workspace();
            buffer = Buffer::new(self.driver, values.len())?;
        }
        let Some(mut buffer) = buffer else {
            return Err(Error::Memory { what, needed: size_of_val(values), available: self.driver.free_bytes()? });
        };
        buffer.write(values)?;
        Ok(buffer)
    }

    pub(crate) fn release_workspace(&self) {
        *workspace() = None;
    }

    /// Rehearses `job` to learn how much memory it takes, and then runs it. If it fails with [`Error::Memory`], nothing
    /// has been run.
    pub(crate) fn run<R>(&self, what: &'static str, mut job: impl FnMut(&mut Pass) -> R) -> Result<R> {
        let mut rehearsal = Pass::rehearsal();
        job(&mut rehearsal);
        let (needed, mut workspace) = (rehearsal.peak_bytes(), workspace());
        let held = workspace.as_ref().map_or(0, |buffer| buffer.span.len());
        if needed > held.min(self.memory_limit) {
            // The driver needs some memory of its own.
            let available = ((self.driver.free_bytes()? + held) / 10 * 9).min(self.memory_limit);
            if needed > available {
                return Err(Error::Memory { what, needed, available });
            }
            *workspace = None;
            // The next pass may be a little larger.
            *workspace = Buffer::new(self.driver, (needed + needed / 16).min(available))?;
            if workspace.is_none() {
                return Err(Error::Memory { what, needed, available: self.driver.free_bytes()?.min(needed) });
            }
        }
        let memory = workspace.as_ref().map(|buffer| buffer.span).unwrap_or_default();
        let mut pass = Pass::new(self.driver, memory, self.poisons);
        let result = job(&mut pass);
        pass.finish().map(|()| result)
    }
}
