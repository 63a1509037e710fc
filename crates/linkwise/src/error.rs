//! What can go wrong, in words that name the cause and the remedy.

use std::path::PathBuf;

use linkwise_graph::message::{Message, message, setting};
use linkwise_kernels::Message as MessageFunction;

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
    #[error("{}", with_remedies(.0))]
    Gpu(linkwise_cuda::Error),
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

impl Error {
    /// What it says, for a front end to put in its own words.
    pub fn message(&self) -> Message {
        match self {
            Self::Data(error) => error.message(),
            Self::Gpu(error) => with_remedies(error),
            other => other.to_string().into(),
        }
    }
}

impl From<&Error> for Message {
    fn from(error: &Error) -> Self {
        error.message()
    }
}

// `#[from]` would make it the error's source, and a report of causes would then tell it twice.
impl From<linkwise_cuda::Error> for Error {
    fn from(error: linkwise_cuda::Error) -> Self {
        Self::Gpu(error)
    }
}

/// A GPU's error, followed by the settings that would get round it.
fn with_remedies(error: &linkwise_cuda::Error) -> Message {
    use linkwise_cuda::Error::{Memory, NoDevice, NoDriver, Unsupported};

    let cpu = setting("device").word("cpu");
    match error {
        NoDriver | NoDevice => message!("{error}, or use ", cpu),
        Memory { .. } => message!("{error}, lower ", setting("dim"), " or ", setting("layers"), ", or use ", cpu),
        Unsupported(_) => message!("{error}: use ", cpu),
        _ => message!("{error}"),
    }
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

pub(crate) fn check_message(message: MessageFunction, dim: usize) -> Result<()> {
    if message == MessageFunction::Rotate && dim % 2 == 1 {
        return Err(Error::Settings(format!("the rotate message pairs numbers up, so dim must be even, not {dim}")));
    }
    Ok(())
}
