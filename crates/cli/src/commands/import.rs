use std::path::PathBuf;

use anyhow::Result;
use linkwise::Model;
use serde_json::json;

use crate::args::{Global, check_output};
use crate::output::{count, print, print_json};

/// Turn a PyTorch checkpoint of ULTRA into a model file, without running anything in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise import ultra_4g.pth -o ultra.model")]
pub struct Import {
    /// A .pth file
    checkpoint: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Import {
    pub fn run(self, global: &Global) -> Result<()> {
        check_output(&self.output, [self.checkpoint.as_path()])?;
        let model = Model::import(&self.checkpoint)?;
        model.save(&self.output)?;
        let (name, parameters) = (model.architecture().name(), model.parameters().values().len());
        if global.json {
            return Ok(print_json(
                &json!({ "model": name, "parameters": parameters, "trained_on": model.history().trained_on }),
            )?);
        }
        Ok(print(format_args!("wrote {}: {name}, {} parameters", self.output.display(), count(parameters)))?)
    }
}
