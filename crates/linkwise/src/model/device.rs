//! Where a model computes.

use linkwise_cuda::Gpu;
use linkwise_graph::message::{Message, message, setting};
use linkwise_kernels::Isa;

use crate::{Error, Result};

/// Where a model computes. Model files and checkpoints do not record it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Device {
    /// The threads of the current `rayon` pool, with this instruction set.
    Cpu(Isa),
    /// An NVIDIA GPU. It trains and scores NBFNet and ULTRA, and refuses any other job.
    Cuda(Gpu),
}

impl Device {
    /// The first GPU that CUDA can see. Fails if there is no driver or no GPU.
    pub fn cuda() -> Result<Self> {
        Ok(Self::Cuda(Gpu::open()?))
    }

    /// The instruction set for the work that is done on the CPU.
    pub(crate) fn isa(self) -> Isa {
        if let Self::Cpu(isa) = self { isa } else { Isa::preferred() }
    }

    /// Fails unless this is the CPU, on behalf of a model or a job that can run nowhere else.
    pub fn require_cpu(self, what: &str) -> Result<()> {
        if let Self::Cpu(_) = self { Ok(()) } else { Err(no_gpu_path(what)) }
    }
}

pub(super) fn no_gpu_path(what: impl Into<Message>) -> Error {
    Error::Unsuitable(message!(what, " has no GPU path: use ", setting("device").word("cpu")))
}

impl Default for Device {
    fn default() -> Self {
        Self::Cpu(Isa::preferred())
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cpu(isa) => write!(formatter, "cpu ({})", isa.name()),
            Self::Cuda(gpu) => write!(formatter, "cuda ({})", gpu.name()),
        }
    }
}
