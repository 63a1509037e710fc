//! What can go wrong, in words that name the cause and the remedy.

use std::path::PathBuf;

use linkwise_kernels::Message;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A data file could not be read, a name was not found, or a file could not be written.
    #[error(transparent)]
    Data(#[from] linkwise_graph::Error),
    /// A model file or a checkpoint cannot be used.
    #[error("{}: {problem}", path.display())]
    ModelFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A setting is out of range, or does not go with the others.
    #[error("{0}")]
    Settings(String),
    /// The model or the data cannot do what was asked.
    #[error("{0}")]
    Unsuitable(String),
    /// A score or a loss was NaN or infinite.
    #[error("{0}")]
    NotFinite(String),
    /// There is no GPU, or it could not do the job.
    #[error(transparent)]
    Gpu(#[from] linkwise_cuda::Error),
    /// A download failed.
    #[error("{0}")]
    Download(String),
    /// The caller's observer asked to stop.
    #[error("interrupted{}", checkpoint.as_ref().map(|path| format!("; the run is saved in {}: continue it with --resume", path.display())).unwrap_or_default())]
    Interrupted {
        /// Where an interrupted training run was saved.
        checkpoint: Option<PathBuf>,
    },
}

/// Refuses a setting that lies outside its range.
pub(crate) fn check_range<T: PartialOrd + std::fmt::Display>(
    name: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Settings(format!("{name} must be between {} and {}, not {value}", range.start(), range.end())))
}

pub(crate) fn check_message(message: Message, dim: usize) -> Result<()> {
    if message == Message::Rotate && dim % 2 == 1 {
        return Err(Error::Settings(format!("the rotate message pairs numbers up, so dim must be even, not {dim}")));
    }
    Ok(())
}
