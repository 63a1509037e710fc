use std::path::{Path, PathBuf};

use anyhow::Result;
use linkwise::Dataset;
use linkwise::graph::class_file;
use serde_json::json;

use crate::args::{DataArg, Global, check_output};
use crate::output::{count, note, print, print_json};

/// Write the data to one file that every command opens at once, without parsing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise pack facts -o facts.pack")]
pub struct Pack {
    #[command(flatten)]
    data: DataArg,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Pack {
    pub fn run(self, global: &Global) -> Result<()> {
        check_output(&self.output, [self.data.data.as_path()])?;
        let data = self.data.read()?;
        check_output(&self.output, data.paths())?;
        data.pack(&self.output)?;
        if let Some(labels) = class_file(&self.data.data, "train")? {
            note(format!("files of classes are not packed: give classify --labels {}", labels.display()));
        }
        report(global, &data, &[&self.output])
    }
}

/// Says what was written.
pub fn report(global: &Global, data: &Dataset, outputs: &[&Path]) -> Result<()> {
    let graph = &data.train;
    let (triples, entities, relations) = (graph.triples().len(), graph.entities().len(), graph.relations().len());
    let (valid, test) = (data.valid.len(), data.test.len());
    if global.json {
        return Ok(print_json(
            &json!({ "triples": triples, "entities": entities, "relations": relations, "valid": valid, "test": test }),
        )?);
    }
    let outputs = outputs.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" and ");
    let [triples, entities, relations, valid, test] = [triples, entities, relations, valid, test].map(count);
    Ok(print(format_args!(
        "wrote {outputs}: {triples} triples, {entities} entities, {relations} relations, {valid} valid, {test} test"
    ))?)
}
