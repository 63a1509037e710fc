//! What can go wrong, in words that name the cause and the remedy.

use std::path::PathBuf;

use linkwise_graph::message::{Message, message, setting};
use linkwise_kernels::Message as MessageFunction;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. Its [`message`](Self::message) holds the settings that it names as data.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
pub enum Error {
    /// A data file could not be read, a name was not found, or a file could not be written.
    #[error(transparent)]
    Data(#[from] linkwise_graph::Error),
    /// A model file or a checkpoint cannot be used.
    ModelFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: Message,
    },
    /// A setting is out of range, or does not go with the others.
    Settings(Message),
    /// The model or the data cannot do what was asked.
    Unsuitable(Message),
    /// A score or a loss was NaN or infinite.
    NotFinite(Message),
    /// There is no GPU, or it could not do the job.
    Gpu(linkwise_cuda::Error),
    /// A download failed.
    Download(Message),
    /// The caller's observer asked to stop.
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
            Self::ModelFile { path, problem } => message!(path.display().to_string(), ": ", problem),
            Self::Settings(problem)
            | Self::Unsuitable(problem)
            | Self::NotFinite(problem)
            | Self::Download(problem) => problem.clone(),
            Self::Interrupted { checkpoint: None } => "interrupted".into(),
            Self::Interrupted { checkpoint: Some(path) } => {
                let path = path.display();
                message!("interrupted; the run is saved in {path}: continue it with ", setting("resume").on())
            }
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
    check_quantity(setting(name).briefly(), value, range)
}

/// Refuses any quantity that lies outside its range.
pub(crate) fn check_quantity<T: PartialOrd + std::fmt::Display>(
    quantity: impl Into<Message>,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(Error::Settings(message!(quantity, " must be between {least} and {most}, not {value}")))
}

pub(crate) fn check_message(message: MessageFunction, dim: usize) -> Result<()> {
    if message == MessageFunction::Rotate && dim % 2 == 1 {
        return Err(Error::Settings(message!(
            "the rotate message pairs numbers up, so ",
            setting("dim").briefly(),
            " must be even, not {dim}"
        )));
    }
    Ok(())
}
