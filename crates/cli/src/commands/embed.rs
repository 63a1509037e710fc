use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::VectorFile;
use serde_json::json;

use crate::args::{DataArg, Global, ModelArg, check_output, usage};
use crate::output::{count, note, print, print_json};

/// Write the vector of each entity, from a NodePiece or a table model
#[derive(clap::Args)]
#[command(
    mut_args(ModelArg::limited_to("A NodePiece model file, or that of a table such as complex")),
    after_help = "Example:\n  linkwise embed facts.model facts.tsv -o vectors.parquet"
)]
pub struct Embed {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// A .parquet, .tsv, .csv or .xlsx file; or NAME.npy, whose rows' ids go to NAME.ids.tsv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Embed {
    pub fn run(self, global: &Global) -> Result<()> {
        let file = VectorFile::new(&self.output).map_err(|error| usage(&error))?;
        let (model, data, ids) = (self.model.open(global)?, self.data.read()?, file.ids_path());
        for output in ids.iter().chain([&self.output]) {
            check_output(output, data.paths().chain([self.model.model.as_path()]))?;
        }
        let mut embedder = model.embedder(data.answering_graph())?;
        let (written, dim) = (embedder.write(&file)?, embedder.dim());
        let left_out = data.answering_graph().entities().len() - written;
        let new = embedder.newcomers().len();
        model.notes_on(data.answering_graph()).iter().for_each(note);
        embedder.notes(data.answering_graph()).iter().for_each(note);
        if global.json {
            let ids = ids.as_ref().map(|path| path.to_string_lossy());
            return Ok(print_json(
                &json!({ "entities": written, "dim": dim, "new": new, "left_out": left_out, "ids": ids }),
            )?);
        }
        let beside = ids.map(|path| format!(", and their ids to {}", path.display())).unwrap_or_default();
        Ok(print(format_args!("wrote {} vectors of {dim} to {}{beside}", count(written), self.output.display()))?)
    }
}
