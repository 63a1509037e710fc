use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use linkwise::classify::{Classifier, ClassifierSettings};
use linkwise::graph::class_file;
use linkwise::named::{Names, data_name};
use linkwise::train::{check_outputs, checkpoint_path};

use super::ClassArgs;
use crate::args::{DataArg, Global};
use crate::output::{note_hidden_file, print_json};
use crate::progress::{print_ending, run_to_file, watching};

/// Train a classifier. The edges that state the classes are kept out of the graph
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise classify train facts.tsv --labels classes.tsv -o classes.model
  linkwise classify train facts.ttl --types --label-share 0.8 -o types.model")]
pub struct Train {
    #[command(flatten)]
    data: DataArg,
    /// The model file to write. Its checkpoint is kept beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Go on from the checkpoint beside the output
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    classes: ClassArgs,
    /// Validate on these labels, or not at all [default: the folder's labels-valid, or some held out]
    #[arg(long, value_name = "FILE|none", conflicts_with = "valid_share")]
    valid: Option<PathBuf>,
    #[command(flatten)]
    settings: ClassifierSettings,
}

impl Train {
    pub fn run(self, global: &Global) -> Result<()> {
        let started = Instant::now();
        let mut settings = ClassifierSettings { seed: self.settings.seed.or(global.seed), ..self.settings };
        let data = self.data.read()?;
        let (classes, file) =
            self.classes.read(&self.data, Names { graph: &data.train, labels: &data.labels }, "train")?;
        let checkpoint = self.resume.then(|| checkpoint_path(&self.output));
        let valid_file = match self.valid {
            Some(word) if word == *"none" => {
                note_hidden_file(&word);
                settings.valid_share = Some(0.0);
                None
            }
            None => self.classes.source(&self.data)?.valid_file(&settings, checkpoint.as_deref())?,
            given => given,
        };
        let valid = valid_file.as_ref().map(|path| self.classes.read_file(path, &self.data)).transpose()?;
        let others = [file, valid_file, class_file(&self.data.data, "test")?];
        check_outputs(&self.output, data.paths().chain(others.iter().flatten().map(PathBuf::as_path)))?;

        let reading_time = started.elapsed();
        let mut trainer = Classifier::watched_trainer(
            &data,
            &classes,
            valid.as_ref(),
            &settings,
            checkpoint.as_deref(),
            &mut watching("encoding texts"),
        )?;
        trainer.count_start_up(reading_time);
        trainer.credit(&data_name(&self.data.data));
        let settings = trainer.settings().clone();
        let trained = run_to_file(trainer, &self.output)?;
        if global.json {
            return Ok(print_json(&Classifier::try_from(trained.model.clone())?.report(&trained, &settings))?);
        }
        Ok(print_ending(&self.output, &trained)?)
    }
}
