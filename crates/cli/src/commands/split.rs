use std::path::PathBuf;

use anyhow::Result;
use linkwise::ReadOptions;
use linkwise::graph::split::{Latest, SplitFolder, SplitOptions, split};
use serde_json::json;

use crate::args::{DataArg, Global, usage};
use crate::output::{count, note, print, print_json};

/// Hold out triples for validation and testing, without leaks
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise split facts.tsv -o facts --target treats
  linkwise split ratings.csv -o ratings --time timestamp --per-head")]
pub struct Split {
    #[command(flatten)]
    data: DataArg,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Also replace or remove files of a split in DIR, such as test.tsv, that this command did not write
    #[arg(long)]
    force: bool,
    /// Hold out only this relation; may be repeated
    #[arg(long, value_name = "RELATION", allow_negative_numbers = true)]
    target: Vec<String>,
    /// Test on a graph of entities that training never sees
    #[arg(long)]
    inductive: bool,
    /// Leave this share of the entities out of training, with their edges, and test on some of those edges
    #[arg(long, value_name = "SHARE", conflicts_with = "inductive")]
    new_entities: Option<f64>,
    /// Hold out this share of the entities with all their edges, to test answers from text or features alone
    #[arg(long, value_name = "SHARE", conflicts_with_all = ["inductive", "new_entities", "time", "test"])]
    cold_entities: Option<f64>,
    /// Hold out the latest facts, by this column of numbers or ISO dates
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["inductive", "new_entities"])]
    time: Option<String>,
    /// With --time, hold out the latest facts of each head, and not of the whole file
    #[arg(long, requires = "time")]
    per_head: bool,
    /// Treat all triples between two entities as one edge
    #[arg(long)]
    undirected: bool,
    /// The share for validation
    #[arg(long, visible_alias = "valid-share", value_name = "SHARE", default_value_t = SplitOptions::default().valid)]
    valid: f64,
    /// The share for testing
    #[arg(long, value_name = "SHARE", default_value_t = SplitOptions::default().test)]
    test: f64,
}

impl Split {
    pub fn run(self, global: &Global) -> Result<()> {
        let (&Self { valid, test, inductive, undirected, .. }, seed) = (&self, global.seed.unwrap_or(0));
        let mut options = SplitOptions { valid, test, inductive, undirected, seed, ..SplitOptions::default() };
        options.new_entities = self.new_entities.unwrap_or(0.0);
        options.cold_entities = self.cold_entities.unwrap_or(0.0);
        options.time = self.time.as_ref().map(|_| if self.per_head { Latest::PerHead } else { Latest::Overall });
        options.check().map_err(|error| usage(&error))?;
        let folder = SplitFolder::claim(&self.output)?.force(self.force);
        let data = self.data.read_with(&ReadOptions { time: self.time.clone(), ..self.data.reading.options() })?;
        options.targets =
            self.target.iter().map(|text| data.labels.find_relation(&data.train, text)).collect::<Result<_, _>>()?;
        let parts = split(&data, &options)?;
        parts.notes.iter().for_each(note);
        parts.write_into(&folder)?;
        let sizes = [
            ("train", parts.train.len()),
            ("valid", parts.valid.len()),
            ("test", parts.test.len()),
            ("inference", parts.inference.len()),
            ("inference-valid", parts.inference_valid.len()),
            ("unused", parts.unused.len()),
        ];
        if global.json {
            return Ok(print_json(
                &sizes.iter().map(|(name, size)| (name.to_string(), json!(size))).collect::<serde_json::Map<_, _>>(),
            )?);
        }
        let sizes: Vec<_> =
            sizes.iter().filter(|part| part.1 > 0).map(|(name, size)| format!("{} {name}", count(*size))).collect();
        Ok(print(format_args!("wrote {}: {}", self.output.display(), sizes.join(", ")))?)
    }
}
