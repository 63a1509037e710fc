//! A job that a message names.

use super::Setting;

/// Something that a user can have done: a command, or a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Job {
    /// Holding triples out.
    Split,
    /// Writing a data set to one file that opens without being parsed.
    Pack,
    /// Getting a published file.
    Download,
    /// Turning a published checkpoint into a model file.
    Import,
    /// Training a model of links.
    Train,
    /// Ranking held-out triples.
    Evaluate,
    /// Answering queries.
    Predict,
    /// Scoring given triples.
    Score,
    /// Finding the paths behind a score.
    Explain,
    /// Any use of a classifier.
    Classify,
    /// Training a classifier.
    TrainClassifier,
}

/// A job, with what to give it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The job.
    pub job: Job,
    /// What it is done to, such as the name of a download.
    pub subject: Option<String>,
    /// A setting to give it.
    pub setting: Option<Setting>,
    /// Whether it is named in passing, so that the program's name can be left out.
    pub is_brief: bool,
}

impl Job {
    /// Its name in Rust.
    pub fn name(self) -> &'static str {
        match self {
            Self::Split => "split",
            Self::Pack => "pack",
            Self::Download => "download",
            Self::Import => "import",
            Self::Train => "train",
            Self::Evaluate => "evaluate",
            Self::Predict => "predict",
            Self::Score => "score",
            Self::Explain => "explain",
            Self::Classify => "classify",
            Self::TrainClassifier => "classify::train",
        }
    }

    /// The job, done to this subject.
    pub fn of(self, subject: impl Into<String>) -> Call {
        Call { subject: Some(subject.into()), ..self.into() }
    }

    /// The job, given this setting.
    pub fn with(self, setting: Setting) -> Call {
        Call { setting: Some(setting), ..self.into() }
    }
}

impl Call {
    /// The same call, [named in passing](Self::is_brief).
    pub fn briefly(self) -> Self {
        Self { is_brief: true, ..self }
    }
}

impl From<Job> for Call {
    fn from(job: Job) -> Self {
        Self { job, subject: None, setting: None, is_brief: false }
    }
}
