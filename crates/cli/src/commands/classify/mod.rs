//! `classify` and its three jobs.

mod eval;
mod predict;
mod train;

use std::path::{Path, PathBuf};

use anyhow::Result;
use linkwise::ReadOptions;
use linkwise::classify::{Classes, Classifier};
use linkwise::named::{ClassSource, Names};

use crate::args::{DataArg, EncoderArg, Global};
use crate::output::note;
use linkwise::Model;

/// Learn the classes of entities from the graph around them, and predict those of others
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise classify train facts.tsv --labels classes.tsv -o classes.model
  linkwise classify eval classes.model facts.tsv --labels held-out.tsv
  linkwise classify predict classes.model facts.tsv --entity Aspirin")]
pub struct Classify {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one per process")]
enum Job {
    Train(train::Train),
    Eval(eval::Eval),
    Predict(predict::Predict),
}

impl Classify {
    pub fn run(self, global: &Global) -> Result<()> {
        global.device()?.require_cpu("classify")?;
        match self.job {
            Job::Train(job) => job.run(global),
            Job::Eval(job) => job.run(global),
            Job::Predict(job) => job.run(global),
        }
    }
}

#[derive(clap::Args)]
struct ClassifierArg {
    /// A file that `linkwise classify train` wrote
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    #[command(flatten)]
    encoder: EncoderArg,
}

impl ClassifierArg {
    fn open(&self) -> Result<Classifier> {
        Ok(self.encoder.give_to(Model::load(&self.model)?)?.try_into()?)
    }
}

/// Where the classes come from.
#[derive(clap::Args)]
struct ClassArgs {
    /// A table of entities and their classes [default: the folder's labels-train, or in eval its labels-test]
    #[arg(long, value_name = "FILE", group = "classes")]
    labels: Option<PathBuf>,
    /// The column of that table that holds the classes, by name or by number from 1
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["types", "relation"])]
    label_column: Option<String>,
    /// Take the entities' types for their classes: those of RDF, or of a node table
    #[arg(long, group = "classes")]
    types: bool,
    /// Take the tails of this relation for the classes of its heads
    #[arg(long, value_name = "RELATION", allow_negative_numbers = true, group = "classes")]
    relation: Option<String>,
}

impl ClassArgs {
    fn options(&self, data: &DataArg) -> ReadOptions {
        ReadOptions { label_column: self.label_column.clone(), ..data.reading.other_file() }
    }

    fn read_file(&self, path: &Path, data: &DataArg) -> Result<Classes> {
        let classes = Classes::read(path, &self.options(data))?;
        classes.notes().iter().for_each(note);
        Ok(classes)
    }

    fn source(&self, data: &DataArg) -> Result<ClassSource> {
        Ok(ClassSource::new(self.labels.clone(), self.types, self.relation.clone(), &data.data)?)
    }

    /// The classes, and the file that they were read from.
    fn read(&self, data: &DataArg, names: Names, split: &str) -> Result<(Classes, Option<PathBuf>)> {
        let (classes, file) = self.source(data)?.read(names, split, &self.options(data))?;
        classes.notes().iter().for_each(note);
        Ok((classes, file))
    }
}
