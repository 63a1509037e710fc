//! What can go wrong with a GPU, in words that name the remedy. Remedies that are settings are added by `linkwise`.

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the GPU could not do a job.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver's library is not installed.
    #[error("no CUDA driver was found: install NVIDIA's driver, version 525 or later")]
    NoDriver,
    /// The driver sees no GPU.
    #[error("the CUDA driver found no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES")]
    NoDevice,
    /// The driver could not compile the kernels for its GPU.
    #[error(
        "CUDA could not load the kernels ({0}): they need driver 525 or later, and a GPU of compute capability 6.0 or later"
    )]
    Kernels(String),
    /// Even the smallest piece of a job does not fit.
    #[error(
        "{what} needs {:.1} MiB of GPU memory, and {:.1} MiB can be had: free some",
        mebibytes(*needed), mebibytes(*available)
    )]
    Memory {
        /// The piece.
        what: &'static str,
        /// Its bytes.
        needed: usize,
        /// The bytes that are free.
        available: usize,
    },
    /// The model or the graph is beyond the kernels.
    #[error("{0}, which the GPU's kernels cannot take")]
    Unsupported(String),
    /// A call of the driver failed.
    #[error("CUDA failed in {call}: {problem}")]
    Driver {
        /// The call, or the kernel that was launched.
        call: &'static str,
        /// The driver's words.
        problem: String,
    },
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
