use anyhow::Result;
use linkwise::Dataset;
use linkwise::graph::inspect;

use crate::args::{DataArg, Global};
use crate::output::{print, print_json};
use crate::wording::Flags;

/// Show how the data is read, what is in it, and what leaks between its splits
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise inspect edges.csv.gz --nodes nodes.tsv")]
pub struct Inspect {
    #[command(flatten)]
    data: DataArg,
}

impl Inspect {
    pub fn run(self, global: &Global) -> Result<()> {
        // The reader's notes are part of the report, so they are not printed beside it.
        let report = inspect(&Dataset::read(&self.data.data, &self.data.reading.options())?).worded(&Flags);
        Ok(if global.json { print_json(&report) } else { print(report.to_string().trim_end()) }?)
    }
}
