use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::wording::worded;
use anyhow::Result;
use linkwise::model::blend::Role;
use linkwise::named::data_name;
use linkwise::train::{Start, Trained, Trainer, Validation, check_outputs, checkpoint_path};
use linkwise::{Dataset, Model, Settings};
use serde_json::{Value, json};

use crate::args::{Global, ReadArgs, usage};
use crate::members::{kept_members, members_table};
use crate::output::{count, note, note_hidden_file, print, print_json, tell};
use crate::progress::{print_ending, run_to_file, watching};

/// Train a model. Whatever is not set is chosen to suit the graph
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise train facts.tsv -o facts.model
  linkwise train facts -o facts.model --text minilm
  linkwise train facts -o treats.model --target treats --max-time 10m")]
pub struct Train {
    /// A file of triples, a folder of splits, or - for standard input; rulenet and ultra take several
    #[arg(value_name = "DATA", required = true)]
    data: Vec<PathBuf>,
    /// The model file to write. Its checkpoint is kept beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Go on from the checkpoint beside the output
    #[arg(long)]
    resume: bool,
    /// Start from this model's weights, such as pretrained. Unless it adds relations, the result is never worse on
    /// validation
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// Validate on these triples, or not at all [default: the folder's, or some held out of DATA]
    #[arg(long, value_name = "FILE|none")]
    valid: Option<PathBuf>,
    /// A TOML file of settings, named as the flags are. Flags override it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Add a line of JSON to this file for each epoch and each validation
    #[arg(long, value_name = "FILE.jsonl")]
    log: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: ReadArgs,
}

fn listed(settings: &Settings) -> String {
    let is_set = |(_, value): &(String, Value)| *value != json!([]) && *value != json!(false);
    let shown = |(name, value): (String, Value)| format!("{name} {}", value.to_string().trim_matches('"'));
    settings.entries().into_iter().filter(is_set).map(shown).collect::<Vec<_>>().join(", ")
}

impl Train {
    fn valid_file(&self) -> Option<&Path> {
        self.valid.as_deref().filter(|path| *path != "none")
    }

    fn settings(&self, global: &Global) -> Result<Settings> {
        let mut flags = Settings { seed: self.settings.seed.or(global.seed), ..self.settings.clone() };
        if self.valid.is_some() && self.valid_file().is_none() {
            flags.validation_triples = Some(0);
        }
        Ok(flags.over(&self.config.as_ref().map(Settings::read).transpose()?.unwrap_or_default()))
    }

    fn note_unused(&self, settings: &Settings) {
        if self.resume && self.from.is_some() {
            note("--from has no effect: a resumed run goes on from its checkpoint");
        }
        if self.valid_file().is_some() && settings.validation_triples == Some(0) {
            note("--valid only decides which edges are hidden: --validation-triples 0 turns validation off");
        }
        if let Some(word) = self.valid.as_deref().filter(|_| self.valid_file().is_none()) {
            note_hidden_file(word);
            if self.settings.validation_triples.is_some_and(|triples| triples > 0) {
                note("--validation-triples has no effect: --valid none turns validation off");
            }
        }
    }

    fn read(&self, path: &Path) -> Result<Dataset> {
        let data = match self.valid_file() {
            Some(_) if self.data.len() > 1 => {
                return Err(usage("--valid FILE goes with one DATA: put a valid file in each folder"));
            }
            Some(valid) => Dataset::read_with_valid(path, valid, &self.reading.options())?,
            None => Dataset::read(path, &self.reading.options())?,
        };
        data.notes().iter().for_each(note);
        let sizes = [data.train.triples().len(), data.train.entities().len(), data.train.relations().len()].map(count);
        let [triples, entities, relations] = sizes;
        let plural = if data.train.relations().len() == 1 { "" } else { "s" };
        tell(format_args!("{}: {triples} triples, {entities} entities, {relations} relation{plural}", path.display()));
        Ok(data)
    }

    pub fn run(self, global: &Global) -> Result<()> {
        let started = Instant::now();
        let settings = self.settings(global)?;
        let device = global.device()?;
        let checkpoint = checkpoint_path(&self.output);
        check_outputs(&self.output, self.config.as_deref())?;
        self.note_unused(&settings);
        let start = match &self.from {
            _ if self.resume => Start::Resume(&checkpoint),
            Some(model) => Start::From(Box::new(Model::open(model)?)),
            None => Start::Fresh,
        };
        let data = self.data.iter().map(|path| self.read(path)).collect::<Result<Vec<_>>>()?;
        check_outputs(&self.output, data.iter().flat_map(Dataset::paths))?;
        let reading_time = started.elapsed();
        let mut trainer = Trainer::watched(device, &data, &settings, start, &mut watching("encoding texts"))?;
        trainer.count_start_up(reading_time);
        if let Some(log) = &self.log {
            let others = [self.config.as_deref(), self.from.as_deref()].into_iter().flatten();
            trainer.log_to(log, Some(&self.output), data.iter().flat_map(Dataset::paths).chain(others))?;
        }
        drop(data);
        self.data.iter().for_each(|path| trainer.credit(&data_name(path)));
        trainer.notes().iter().map(worded).for_each(tell);
        let settings = trainer.settings().clone();
        if global.verbose {
            trainer.details().iter().map(worded).for_each(tell);
            tell(format_args!("{} parameters; {}", count(trainer.weights().values().len()), listed(&settings)));
        }
        self.report(global, &settings, run_to_file(trainer, &self.output)?)
    }

    fn report(&self, global: &Global, settings: &Settings, trained: Trained) -> Result<()> {
        if global.json {
            return Ok(print_json(&trained.report(settings))?);
        }
        print_ending(&self.output, &trained)?;
        let Some(validation) = &trained.validation else { return Ok(()) };
        print(described(validation))?;
        match trained.model.blend() {
            Some(blend) if global.verbose => print(format_args!("\n{}\n", members_table(blend)))?,
            Some(blend) => print(format_args!("the blend uses {}", kept_members(blend)))?,
            None => {}
        }
        Ok(print(advice_on_time(&trained))?)
    }
}

/// What the validation figure is from, and what stands beside it.
fn described(&Validation { triples, of, baseline, ranks_against_test, auroc, .. }: &Validation) -> String {
    let sample = if triples < of { format!("{} of the ", count(triples)) } else { String::new() };
    let mut text =
        format!("on {sample}{} validation triples, where the popularity baseline has {baseline:.4}", count(of));
    if let Some(auroc) = auroc {
        text += &format!("\nvalidation AUROC {auroc:.4}");
    }
    if ranks_against_test {
        text += "\n`linkwise eval --split valid` gives a higher figure, since here test triples count as wrong answers";
    }
    text
}

fn advice_on_time(trained: &Trained) -> String {
    const REMEDY: &str = "go on with --resume and a higher limit, such as --max-time";
    let has_dropped_network = trained.model.blend().is_some() && trained.model.member(Role::Paths).is_none();
    match trained.was_improving {
        true if has_dropped_network => {
            format!("NBFNet was still improving, and may earn a place with more time: {REMEDY}")
        }
        true => format!("validation was still improving, so more time should help: {REMEDY}"),
        false => "more time is unlikely to help".to_owned(),
    }
}
